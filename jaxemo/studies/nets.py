"""A net as a study's model: how its data are laid out, and one trial of it."""

from typing import Any, Self

import jax
import numpy as np
from flax import struct

from jaxemo.models import Network
from jaxemo.studies.splits import Split
from jaxemo.training import Adaptation, Frames, Trained, Training, buckets, train
from jaxemo.training.packs import Tuning
from jaxemo.training.regression import predict
from jaxemo.training.sequences import Bucket
from jaxemo.transfer.alignment import Alignment
from jaxemo.transfer.base import Method

# Those to train on, to validate on, to adapt to and to score.
Sequences = tuple[tuple[Bucket, ...], ...]


class Net(struct.PyTreeNode):
    """A module with all that its trials share.

    Attributes:
        module: The model.
        training: Its settings.
        alignment: The method, if that takes part in the training.
    """

    module: Any = struct.field(pytree_node=False)
    training: Training
    alignment: Alignment | None = None

    def under(self, method: Method) -> Self:
        """Returns the net as it trains with a method."""
        return self.replace(alignment=method) if isinstance(method, Alignment) else self

    def sequences(self, lengths: np.ndarray, split: Split) -> Sequences:
        """Lays out the (..., segments) masks of segments that have so many rows."""
        choices = split.train, split.validation, split.domains()[1], split.test
        return tuple(buckets(lengths, each) for each in choices)

    def fit(
        self, key: jax.Array, frames: Frames, split: Split, sequences: Sequences
    ) -> tuple[Network, Trained, jax.Array]:
        """Returns a trained net, its losses, and its (rows, outputs) scores of the test set."""
        trained = self._train(key, frames, split, sequences)
        network = Network(self.module, trained.weights)
        scores = predict(network, frames.inputs, sequences[-1])
        return network, trained._replace(weights=None), scores

    def _train(
        self,
        key: jax.Array,
        frames: Frames,
        split: Split,
        sequences: Sequences,
        tuning: Tuning | None = None,
    ) -> Trained:
        (*learnt, unlabelled, _), adaptation = sequences, None
        if method := self.alignment:  # shots are of the target, so they are not set against it
            adaptation = Adaptation(method.loss, method.warmup, ~split.target, unlabelled)
        settings: Any = {"training": self.training, "adaptation": adaptation, "tuning": tuning}
        return train(key, frames, *learnt, net=self.module, **settings)
