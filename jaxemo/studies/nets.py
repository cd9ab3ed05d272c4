"""A net as a study's model: how its data are laid out, and one trial of it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.states import States
from jaxemo.models import FineTune, Network
from jaxemo.models.finetune import Adapters, Blocks
from jaxemo.studies.pipeline import frozen_blocks
from jaxemo.studies.splits import Split
from jaxemo.studies.stack import Stack
from jaxemo.training import Adaptation, Frames, Trained, Training, buckets, train
from jaxemo.training.packs import Pack, Tuning, packs
from jaxemo.training.regression import predict
from jaxemo.training.sequences import Bucket
from jaxemo.transfer.alignment import Alignment

Sequences = tuple[tuple[Bucket, ...], ...]

_PRODUCTS = jax.checkpoint_policies.dots_saveable


class Front(NamedTuple):
    """The steps before the model, for features that change while it trains.

    Attributes:
        features: (rows, features), as they were extracted.
        embed: From new features of some rows, and those rows' numbers, to the model's inputs.
    """

    features: jax.Array
    embed: Callable[[jax.Array, jax.Array], jax.Array]


class Windows(NamedTuple):
    """What a fine-tuned net is given besides features.

    Attributes:
        blocks: The frozen blocks.
        states: (all steps, width), their input in every window of every segment, end to end.
        steps: (windows,), how many each has.
        segments: (windows,), the one that it is from.
    """

    blocks: Blocks
    states: Any
    steps: Any
    segments: Any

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
        return cls(frozen_blocks(encoder), np.concatenate(windows), steps, segments)


class Net(struct.PyTreeNode):
    """A module with all that its trials share.

    Attributes:
        module: The model.
        training: Its settings.
        windows: The states, if it is fine-tuned.
        alignment: The method, if that takes part in the training.
    """

    module: Any = struct.field(pytree_node=False)
    training: Training
    windows: Windows | None = None
    alignment: Alignment | None = None

    @classmethod
    def of(cls, module: nn.Module, training: Training, data: Stack) -> Self:
        """Returns the net for some data, with as many outputs as they need if it names none."""
        if getattr(module, "outputs", 0) is None:
            module = module.clone(outputs=data.targets.shape[1])
        tuned = isinstance(module, FineTune)
        return cls(module, training, Windows.of(data, module.blocks) if tuned else None)

    def sequences(self, lengths: np.ndarray, *choices: np.ndarray) -> Sequences:
        """Lays out each (..., segments) choice of segments, which have so many rows."""
        if self.windows is None:
            return tuple(buckets(lengths, each) for each in choices)
        return tuple((each,) for each in packs(self.windows.steps, self.windows.segments, *choices))

    def fit(
        self, key: jax.Array, frames: Frames, split: Split, sequences: Sequences, front: Front
    ) -> tuple[Network, Trained, jax.Array]:
        """Returns a trained net, its losses, and its (rows, outputs) scores of the test set."""
        (*learnt, test, unlabelled), adaptation, tuning = sequences, None, None
        if method := self.alignment:  # shots are of the target, so they are not set against it
            adaptation = Adaptation(method.loss, method.warmup, ~split.target, unlabelled)
        if self.windows:
            key, start_key = jax.random.split(key)
            adapters = self.module.adapters(start_key, self.windows.blocks)
            inputs = functools.partial(self._inputs, self.windows, front)
            tuning = Tuning(adapters, inputs, self.module.crop)
        settings: Any = {"training": self.training, "adaptation": adaptation, "tuning": tuning}
        trained = train(key, frames, *learnt, net=self.module, **settings)
        network = Network(self.module, trained.weights)
        scores = predict(network, frames.inputs, test, tuning=tuning)
        return network, trained._replace(weights=None), scores

    def _inputs(self, windows: Windows, front: Front, adapters: Adapters, pack: Pack) -> jax.Array:
        # Keeping only the products for the gradient saves a quarter of the memory, at no cost.
        @functools.partial(jax.checkpoint, policy=_PRODUCTS, prevent_cse=False)
        def of_row(row: tuple[jax.Array, ...]) -> jax.Array:
            return self.module.features(adapters, windows.blocks, *row)

        frozen = jnp.asarray(front.features)[pack.starts.reshape(-1, pack.slots)]
        # A CPU is fastest on one row, which stays in its cache.
        together = None if jax.default_backend() == "cpu" else len(frozen)
        features = jax.lax.map(of_row, (*pack.states(windows.states), frozen), batch_size=together)
        return front.embed(jax.lax.collapse(features, 0, 2), pack.starts)[:, None]
