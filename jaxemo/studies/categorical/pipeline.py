"""One trial of the categorical study, as pure functions of a key and data.

A trial has two stages. The first, which normalises and reduces, is shared by every method and
setting. The second fits the transfer method and the classifier.
"""

import dataclasses
from typing import Protocol as Interface

import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.studies.categorical.protocol import Protocol
from jaxemo.studies.normalise import Normalisation, Scaler, fit_scalers
from jaxemo.transfer.base import Domain, Fit, Method, Side
from jaxemo.transfer.linalg import unit_rows
from jaxemo.transfer.none import Identity
from jaxemo.transfer.pca import PCA


class Scorer(Interface):
    """A fitted classifier."""

    def scores(self, rows: jax.Array) -> jax.Array:
        """Returns (rows, classes). The largest score is the prediction."""


class Classifier(Interface):
    """The settings of a classifier, as a pytree."""

    def fit(self, rows: jax.Array, labels: jax.Array, mask: jax.Array) -> Scorer:
        """Fits (rows, dimension) to one-hot (rows, classes), ignoring masked rows."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Plan:
    """What is static about a study's trials.

    Attributes:
        protocol: The study's settings.
        normalise: Whose statistics scale the features.
        speakers: The number of speakers in the source and in the target.
        widths: The most training rows that any trial has in the source and in the target.
    """

    protocol: Protocol
    normalise: Normalisation
    speakers: tuple[int, int]
    widths: tuple[int, int]


class Front(struct.PyTreeNode):
    """The first stage: a scaler for each side, and the reduction that both share."""

    scalers: dict[str, Scaler]
    reduction: Fit

    def __call__(self, rows: jax.Array, speakers: jax.Array, side: Side) -> jax.Array:
        """Maps (rows, features) to what the method is given."""
        return self.reduction.transform(self.scalers[side](rows, speakers), side)

    def apply(self, domain: Domain, side: Side) -> Domain:
        """Maps a whole domain."""
        return domain._replace(features=self(domain.features, domain.speakers, side))


class Head(struct.PyTreeNode):
    """The second stage: the transfer, and a classifier unless the transfer has its own."""

    transfer: Fit
    classifier: Scorer | None
    unit_length: bool = struct.field(pytree_node=False)

    def embed(self, rows: jax.Array, side: Side) -> jax.Array:
        """Maps the first stage's rows to the common space."""
        embedded = self.transfer.transform(rows, side)
        return unit_rows(embedded) if self.unit_length else embedded

    def scores(self, rows: jax.Array, side: Side) -> jax.Array:
        """Returns (rows, classes) for the first stage's rows."""
        if self.classifier is None:
            return self.transfer.scores(rows)
        return self.classifier.scores(self.embed(rows, side))


def fit_front(key: jax.Array, source: Domain, target: Domain, *, plan: Plan) -> Front:
    """Fits the first stage on the unmasked rows."""
    protocol = plan.protocol
    fitted = fit_scalers(plan.normalise, source, target, plan.speakers)
    scalers = [scaler.replace(clip=protocol.clip) for scaler in fitted]
    scaling = Front({"source": scalers[0], "target": scalers[1]}, Identity())
    if not protocol.reduce:
        return scaling
    no_labels = jnp.zeros((len(source.mask), 0))
    source, no_labels, target = _training_rows(source, no_labels, target, plan)
    scaled = scaling.apply(source, "source"), no_labels, scaling.apply(target, "target")
    return scaling.replace(reduction=PCA(dimension=protocol.reduce).fit(key, *scaled))


def fit_head(
    key: jax.Array,
    source: Domain,
    labels: jax.Array,
    target: Domain,
    *,
    method: Method,
    model: Classifier | None,
    plan: Plan,
) -> Head:
    """Fits the second stage on the first's unmasked rows. A model of None is the method's own."""
    source, labels, target = _training_rows(source, labels, target, plan)
    head = Head(method.fit(key, source, labels, target), None, plan.protocol.unit_length)
    if model is None:
        return head
    classifier = model.fit(head.embed(source.features, "source"), labels, source.mask)
    return head.replace(classifier=classifier)


def _training_rows(
    source: Domain, labels: jax.Array, target: Domain, plan: Plan
) -> tuple[Domain, jax.Array, Domain]:
    """Drops the masked rows that are not needed as padding, so that fits do not pay for them."""
    in_source = jnp.argsort(~source.mask, stable=True)[: plan.widths[0]]
    in_target = jnp.argsort(~target.mask, stable=True)[: plan.widths[1]]
    source, labels = jax.tree.map(lambda each: each[in_source], (source, labels))
    return source, labels, jax.tree.map(lambda each: each[in_target], target)
