"""Self-training that finds out the target's class shares and does not assume them even.

The source is reduced to a ridge classifier and a few statistics. Their scores suggest the target's
class shares. Then each target row is labelled again and again by a ridge that is fitted to all the
other target rows, so that no row confirms itself.
docs/methods.md says on which data the constants were chosen.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.training.settings import count, number
from jaxemo.transfer.base import Domain, Fit, Method, Side
from jaxemo.transfer.inputs import Labels
from jaxemo.transfer.linalg import centre, precise, reciprocal
from jaxemo.transfer.ridge import factorise
from jaxemo.transfer.self_training import self_train
from jaxemo.transfer.shares import balance, check_shares, weigh_guesses
from jaxemo.transfer.summary import Scaling, Summary, summarise, without_speakers

# With so many rows, the target's own spread counts as much as the source's.
_ROWS_FOR_SPREAD = 8
# Squared distances between two domains' means, over the source's variance: of other speakers of the
# same corpus, the least of another corpus, and that beyond which the offset grows with distance.
_NEAR, _FAR, _VERY_FAR = 0.03, 0.1, 1.0
_DISTILLING_PENALTY = 1e-3
_LEAST_PROBABILITY = 1e-3


class Adapted(Fit):
    """A fitted `Recommended`.

    Attributes:
        scalings: That of each side.
        weights: (features, classes), from scaled target rows to log probabilities.
        offsets: (classes,), minus infinity for a class that cannot occur.
    """

    scalings: dict[str, Scaling]
    weights: jax.Array
    offsets: jax.Array

    def transform(self, rows: jax.Array, side: Side = "target") -> jax.Array:
        """Centres (rows, features), and gives those of the target the source's spread."""
        return self.scalings[side](rows)

    @precise
    def scores(self, rows: jax.Array) -> jax.Array:
        """Returns (rows, classes) log probabilities, up to a constant in each row."""
        return self.transform(rows, "target") @ self.weights + self.offsets


class Recommended(Method):
    """The recipe of ``label`` and ``adapt``. Give it rows scaled by the source's statistics.

    Attributes:
        source_ridge: The penalty of the source's classifier, on rows of mean square length 1.
        ridge: The penalty of the self-trained classifier.
        rounds: The number of rounds of self-training.
        speaker_share: The share of each known speaker's mean that is removed, as far as the
            speaker's classes do not explain that mean.
        usual: The class that real recordings most often have.
        shares: The share that the target is known to have of some or all classes, by name.
        classes: The name of each column of the labels. A study fills it in, and so does a call
            whose labels are names.
    """

    deterministic: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True
    has_classifier: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True

    source_ridge: float = number(0.6, positive=True)
    ridge: float = number(0.3, positive=True)
    rounds: int = count(10)
    speaker_share: float = number(0.5, most=1)
    usual: str | None = struct.field(pytree_node=False, default="neutral")
    shares: Mapping[str, float] = struct.field(default_factory=dict)
    classes: tuple[str, ...] = struct.field(pytree_node=False, default=())

    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Adapted:
        """Summarises the source, and adapts that to the target."""
        return self.adapt(self.summarise(source, labels), target)

    @jax.jit
    @precise
    def summarise(self, source: Domain, labels: jax.Array, prior: Summary | None = None) -> Summary:
        """Fits the source's classifier, weighing all classes alike.

        Args:
            source: The labelled rows.
            labels: (rows, classes), one-hot. A row may be multiplied by a weight.
            prior: The summary of earlier sources with these features, whose classes are the first
                of ``labels``. The rows move it as far as their number justifies.
        """
        return summarise(
            source, labels, prior, penalty=self.source_ridge, speaker_share=self.speaker_share
        )

    @jax.jit
    @precise
    def adapt(self, source: Summary, target: Domain, labels: jax.Array | None = None) -> Adapted:
        """Labels the target's rows, and returns the linear map that gives those labels.

        Args:
            source: What `summarise` gave.
            target: The rows to label.
            labels: (rows, classes), one-hot for any row whose class is known, and zeros elsewhere.
        """
        mask, scaling = target.mask, _with_spread_of(source, target)
        stated = jnp.where(source.present, self._stated(len(source.present)), 0)
        labels = jnp.zeros((len(mask), len(stated))) if labels is None else labels
        distance = _distance(source, source.scaling(scaling.mean), mask.sum())
        remoteness = distance.clip(_NEAR, _FAR) / _FAR * jnp.maximum(distance / _VERY_FAR, 1) ** 2
        whitened = source.scores(target.features) @ source.geometry.whitening
        guesses = weigh_guesses(
            jnp.where(mask[:, None], whitened, 0),
            mask,
            source.geometry.means,
            allowed=(labels > 0) | ~labels.any(axis=1, keepdims=True),
            usual=np.array([each == self.usual for each in self._names(len(stated))]),
            stated=stated,
            remoteness=remoteness,
            fragility=source.fragility,
            spread=jnp.sqrt(jnp.nanmean((source.scaling.gain / scaling.gain) ** 2)),
        )
        rows = jnp.where(mask[:, None], scaling(target.features), 0)
        start, shares = source.centred_logits(), guesses.weights @ guesses.shares
        rows = without_speakers(
            rows, target, balance(rows @ start, shares, mask), self.speaker_share
        )
        logits, rough = self_train(
            rows, mask, labels, start, shares, penalty=self.ridge, rounds=self.rounds
        )
        each_guess = jax.vmap(balance, (None, 0, None))(logits, guesses.shares, mask)
        probabilities = jnp.tensordot(guesses.weights, each_guess, 1)
        weights, offsets = _distil(scaling, target, probabilities, rough)
        scalings = {"source": source.scaling, "target": scaling}
        return Adapted(scalings, weights, jnp.where(stated == 0, -jnp.inf, offsets))

    def for_classes(self, classes: Sequence[str], key: Callable[[str], str] = str.casefold) -> Self:
        """Notes the classes, to which `usual` and `shares` refer."""
        if not isinstance(self.shares, Mapping):
            raise JaxemoError(f"shares must map each class to its share, not {self.shares!r}")
        shares = {key(str(name)): share for name, share in self.shares.items()}
        if len(shares) < len(self.shares):
            raise JaxemoError(f"A class has two shares among {', '.join(map(str, self.shares))}")
        usual = self.usual and key(self.usual)
        return self.replace(classes=tuple(map(key, map(str, classes))), usual=usual, shares=shares)

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses settings that are out of range, and shares that cannot all be true."""
        super().check(source_rows, target_rows, features)
        self._check_names()
        check_shares(self.shares, len(self.classes))

    def _for_labels(self, labels: Labels) -> tuple[Self, jax.Array]:
        """Keeps the order of any `classes` that the user gave."""
        if not (self.classes and labels.names):
            return self.for_classes(self.classes or labels.names or ()), labels.matrix
        method = self.for_classes(self.classes)
        columns = np.equal.outer([each.casefold() for each in labels.names], method.classes)
        if (columns.sum(axis=1) != 1).any():
            raise JaxemoError(
                f"The labels are {', '.join(labels.names)}, but the classes are "
                f"{', '.join(method.classes)}"
            )
        return method, labels.matrix @ columns

    def _check_names(self) -> None:
        if self.shares and not self.classes:
            raise JaxemoError(
                "The shares are by name, but the classes have no names: give labels that are "
                "names, or name the columns of the labels with classes="
            )
        if unknown := [str(name) for name in self.shares if name not in self.classes]:
            raise JaxemoError(
                f"There is a share for {', '.join(unknown)}, but the classes are "
                f"{', '.join(self.classes)}"
            )

    def _names(self, columns: int) -> tuple[str, ...]:
        self._check_names()  # `fit` can be called without `check`, and must not ignore a share
        if self.classes and len(self.classes) != columns:
            raise JaxemoError(f"The labels have {columns} classes, but classes={self.classes}")
        return self.classes or ("",) * columns

    def _stated(self, columns: int) -> jax.Array:
        return jnp.array([self.shares.get(name, jnp.nan) for name in self._names(columns)], float)


def _with_spread_of(source: Summary, target: Domain) -> Scaling:
    """Centres the target, and gives each feature the spread that it has in the source."""
    rows, mean = centre(jnp.asarray(target.features), target.mask)
    scatters = ((source.scaling.gain * rows) ** 2).sum(axis=0) + _ROWS_FOR_SPREAD * source.variances
    ratios = source.variances * reciprocal(scatters / (target.mask.sum() + _ROWS_FOR_SPREAD))
    return Scaling(mean, source.scaling.gain * jnp.sqrt(ratios))


def _distance(source: Summary, mean: jax.Array, rows: jax.Array) -> jax.Array:
    """Returns how far a target is from the source, on the scale of `_NEAR` and `_FAR`.

    It looks at the mean of so many rows only where the classes do not differ, so that the target's
    shares play no part.
    """
    variance = 1 - (source.class_means**2).sum() / source.present.sum()
    distance = (source.without_classes(mean) ** 2).sum() / variance - 1 / rows
    # With hardly more features than classes there is nowhere else to look.
    measurable = (variance > 0.25) & (rows > 2)
    return jnp.where(measurable, distance, _FAR)


def _distil(
    scaling: Scaling, target: Domain, probabilities: jax.Array, rough: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Corrects a rough map as little as it takes to give these probabilities, with no speakers."""
    rows = jnp.where(target.mask[:, None], scaling(target.features), 0)
    logits, offsets = centre(jnp.log(probabilities + _LEAST_PROBABILITY), target.mask)
    ridge = factorise(rows, target.mask, _DISTILLING_PENALTY)
    return rough + ridge.solve(logits - rows @ rough), offsets
