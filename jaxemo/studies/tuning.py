"""A fine-tuned encoder as a study's model: its adapters are trained, and make new features."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.states import States
from jaxemo.models import FineTune, Network
from jaxemo.models.finetune import ADAPTERS, Adapters, Blocks
from jaxemo.models.svm import Hyperplanes
from jaxemo.studies.nets import Net, Sequences
from jaxemo.studies.pipeline import frozen_blocks
from jaxemo.studies.splits import Split
from jaxemo.studies.stack import Stack
from jaxemo.training import Frames, Trained
from jaxemo.training.packs import Pack, Tuning, packs
from jaxemo.transfer.linalg import unit_rows

_PRODUCTS = jax.checkpoint_policies.dots_saveable
_LONG_ROW = 128  # steps


class Windows(NamedTuple):
    """What a fine-tuned net is given besides features.

    Attributes:
        blocks: The frozen blocks.
        states: (all steps, width), their input in every window of every segment, end to end.
        steps: (windows,), how many each has.
        segments: (windows,), the one that it is from.
        rate: Steps in a second.
    """

    blocks: Blocks
    states: Any
    steps: Any
    segments: Any
    rate: float

    @classmethod
    def of(cls, data: Stack, count: int) -> Self:
        """Gathers the datasets' states, which must lie so many blocks deep in one encoder."""
        encoder, *others = {each.encoder for each in data.datasets}
        if others or not isinstance(encoder, States) or encoder.blocks != count:
            raise JaxemoError(f"All datasets must be of one States(encoder, blocks={count})")
        found = [encoder.split(each)[1] for dataset in data.datasets for each in dataset.features]
        windows = [window for each in found for window in each]
        segments = np.repeat(np.arange(len(found)), list(map(len, found)))
        steps = np.array(list(map(len, windows)))
        return cls(frozen_blocks(encoder), np.concatenate(windows), steps, segments, encoder.rate)


class Tuned(NamedTuple):
    """A trained encoder, whose features go through the pipeline in place of the frozen ones.

    Attributes:
        module: The settings.
        adapters: What was learnt.
        trained: The losses.
        features: (segments, features).
        linear: The settings of the model that ends the pipeline.
    """

    module: FineTune
    adapters: Adapters
    trained: Trained
    features: jax.Array
    linear: Any

    def network(self, planes: Hyperplanes) -> Network:
        """Returns the adapters with that model, once it is fitted, as their head."""
        head = {"kernel": planes.weights.T, "bias": planes.intercepts}
        parameters = {ADAPTERS: self.adapters, "Dense_0": head}
        return Network(self.module.clone(hidden=()), {"params": parameters})


class TunedNet(Net):
    """A `FineTune`, whose head only teaches the adapters.

    That head has seen crops alone, and none of the validation set, so a linear model succeeds it.

    Attributes:
        windows: The states.
        linear: The settings of that model, such as an `SVM`.
    """

    windows: Windows = struct.field(kw_only=True)
    linear: Any = struct.field(kw_only=True)

    def sequences(self, lengths: np.ndarray, split: Split) -> Sequences:
        """Lays out crops to learn from, and then the whole of each segment in use."""
        windows = self.windows.steps, self.windows.segments
        crop = math.ceil(self.module.crop * self.windows.rate)
        crops = packs(*windows, split.train, split.validation, split.domains()[1], crop=crop)
        return tuple((each,) for each in (*crops, *packs(*windows, split.used())))

    def tune(
        self,
        key: jax.Array,
        frozen: Frames,
        split: Split,
        sequences: Sequences,
        scaler: Callable[[jax.Array, jax.Array], jax.Array],
    ) -> Tuned:
        """Trains the adapters, given a way to scale some segments' features by their numbers."""

        def of_crops(adapters: Adapters, pack: Pack) -> jax.Array:
            rows = scaler(self._of_slots(adapters, frozen.inputs, pack), pack.starts)
            # At an RMS of 1, a linear head keeps ahead of the blocks under one learning rate.
            return (unit_rows(rows) * math.sqrt(rows.shape[1]))[:, None]

        key, start_key = jax.random.split(key)
        tuning = Tuning(self.module.adapters(start_key, self.windows.blocks), of_crops)
        trained = self._train(key, frozen, split, sequences, tuning)
        adapters, (whole,) = trained.weights["params"][ADAPTERS], sequences[-1]
        features = self._of_segments(adapters, frozen.inputs, whole.chunks())
        return Tuned(self.module, adapters, trained._replace(weights=None), features, self.linear)

    def _of_segments(self, adapters: Adapters, frozen: jax.Array, chunks: Any) -> jax.Array:
        """Returns the tuned features of each segment, from batches of all its windows."""
        features = jax.lax.map(functools.partial(self._of_slots, adapters, frozen), chunks)
        windows = jax.lax.collapse(features, 0, 2), chunks.steps.ravel(), chunks.starts.ravel()
        return self.windows.blocks.joined(*windows, len(frozen))

    def _of_slots(self, adapters: Adapters, frozen: jax.Array, pack: Pack) -> jax.Array:
        """Returns the tuned features of each slot."""

        # Keeping only the products for the gradient saves a quarter of the memory, at no cost.
        @functools.partial(jax.checkpoint, policy=_PRODUCTS, prevent_cse=False)
        def of_row(row: tuple[jax.Array, ...]) -> jax.Array:
            return self.module.features(adapters, self.windows.blocks, *row)

        frozen = jnp.asarray(frozen)[pack.starts.reshape(-1, pack.slots)]
        # A CPU is fastest on one long row, which stays in its cache.
        is_alone = jax.default_backend() == "cpu" and pack.size >= _LONG_ROW
        rows = *pack.states(self.windows.states), frozen
        features = jax.lax.map(of_row, rows, batch_size=None if is_alone else len(frozen))
        return jax.lax.collapse(features, 0, 2)
