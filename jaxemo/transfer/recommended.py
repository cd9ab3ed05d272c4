"""Self-training that finds out the target's class shares and does not assume them even.

The source is reduced to a ridge classifier and a few statistics. Their scores suggest the target's
class shares. Then each target row is labelled again and again by a ridge that is fitted to all the
other target rows, so that no row confirms itself, and drawn towards the source's classifier.
docs/methods.md says on which data the constants were chosen.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.training.settings import count, number
from jaxemo.transfer.base import Domain, Fit, Method, Side
from jaxemo.transfer.inputs import Labels
from jaxemo.transfer.linalg import centre, precise, principal_axes, reciprocal
from jaxemo.transfer.ridge import factorise
from jaxemo.transfer.shares import Geometry, balance, check_shares, expected_shares, with_stated

_FOLDS = 5
# With so many rows, the target's own evidence counts as much as the source's.
_ROWS_FOR_SPREAD = 20
_ROWS_FOR_SELF_TRAINING = 28
_ROWS_FOR_SPEAKER = 3
# Squared distances between two domains' means, over the source's variance: of other speakers of the
# same corpus, and the least of another corpus.
_NEAR, _FAR = 0.05, 0.15
# The SD of the shift in another corpus's scores, which grows with its distance beyond the second.
_SHIFT_SD, _VERY_FAR = 0.7, 0.5
_SELF_TRAINING_SPREAD = 3.5  # of the logits
_FAR_TEMPERATURE = 2.6  # a classifier is too sure of itself in another corpus
_USUAL_ODDS = 2.0  # without which it gives another corpus's neutral speech an emotion 2 times in 3
_DISTILLING_PENALTY = 1e-3
_LEAST_PROBABILITY = 1e-3


class Scaling(NamedTuple):
    """The (features,) mean and gain of one domain."""

    mean: jax.Array
    gain: jax.Array

    def __call__(self, rows: jax.Array) -> jax.Array:
        """Centres and scales (rows, features)."""
        return (rows - self.mean) * self.gain


class Summary(NamedTuple):
    """All that `Recommended` needs of a source. Nothing in it describes a single recording.

    Attributes:
        scaling: To rows of mean square length 1, about the mean of the classes' means.
        variances: (features,), of the scaled rows.
        classifier: (features, classes), from scaled rows to scores.
        class_means: (classes, features), of the scaled rows, and zero for a class with none.
        geometry: Of the scores for rows that the classifier was not fitted on.
        present: (classes,), whether it has rows of each.
    """

    scaling: Scaling
    variances: jax.Array
    classifier: jax.Array
    class_means: jax.Array
    geometry: Geometry
    present: jax.Array

    @precise
    def scores(self, rows: jax.Array) -> jax.Array:
        """Returns (rows, classes): estimates of each probability less an even one."""
        return self.scaling(rows) @ self.classifier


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

    def transform(self, rows: jax.Array, side: Side) -> jax.Array:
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
        speaker_share: How much of each known speaker's mean is removed. All of it would also remove
            the emotion of a speaker who mostly has one.
        usual: The class that real recordings most often have.
        shares: The share that the target is known to have of some or all classes, by name.
        classes: The name of each column of the labels. A study fills it in, and so does a call
            whose labels are names.
    """

    deterministic: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True
    has_classifier: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True

    source_ridge: float = number(1.0, positive=True)
    ridge: float = number(0.6, positive=True)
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
    def summarise(self, source: Domain, labels: jax.Array) -> Summary:
        """Fits the source's classifier to one-hot (rows, classes), weighing all classes alike."""
        labels = _equal_classes(labels * source.mask[:, None])
        weights, present = labels.sum(axis=1), labels.any(axis=0)
        outputs = (labels > 0) - present / present.sum()
        rows, mean = centre(jnp.asarray(source.features), source.mask)
        middle = weights @ rows / weights.sum()
        variances = weights @ (rows - middle) ** 2 / weights.sum()
        gain = jnp.sqrt(reciprocal(variances.sum()))
        scaling = Scaling(mean + middle, jnp.full_like(mean, gain))
        rows = _without_speakers(scaling, source, self.speaker_share)
        held_out = _held_out(rows, weights, outputs, source.speakers, self.source_ridge)
        return Summary(
            scaling,
            gain**2 * variances,
            factorise(rows, weights, self.source_ridge).solve(outputs),
            labels.T @ rows * reciprocal(labels.sum(axis=0))[:, None],
            Geometry.of(held_out, labels),
            present,
        )

    @jax.jit
    @precise
    def adapt(self, source: Summary, target: Domain) -> Adapted:
        """Labels the target's rows, and returns the linear map that gives those labels."""
        mask, scaling = target.mask, _with_spread_of(source, target)
        distance = _distance(source, source.scaling(scaling.mean), mask.sum())
        remote = jnp.clip(distance, _NEAR, _FAR) / _FAR
        temperature = 1 / (1 - remote * (1 - 1 / _FAR_TEMPERATURE))
        stated = jnp.where(source.present, self._stated(len(source.present)), 0)
        scores = jnp.where(mask[:, None], source.scores(target.features), 0)

        # One row says nothing of its domain, and a domain like the source needs no guess.
        usual = np.array([each == self.usual for each in self._names(len(stated))])
        logits = source.geometry.logits(scores) / temperature + remote * usual * math.log(
            _USUAL_ODDS
        )
        counted = jax.nn.softmax(logits, where=stated != 0).mean(axis=0, where=mask[:, None]) + 1e-9
        # Calm shrinks the features' spread, but so does a narrow band. Half of it is undone.
        spread = scaling(target.features) @ source.classifier + source.scores(scaling.mean)
        shift_sd = _SHIFT_SD * jnp.sqrt(remote) * jnp.maximum(distance / _VERY_FAR, 1)
        guessed = expected_shares(
            (scores + spread) / 2,
            mask,
            source.geometry,
            usual=usual,
            stated=stated,
            shift_sd=shift_sd,
        )
        doubt = remote * (mask.sum() - 1) / (mask.sum() + 1)
        shares = with_stated(doubt * guessed + (1 - doubt) * counted, stated)

        rows = _without_speakers(scaling, target, self.speaker_share)
        logits, rough = _self_train(rows, mask, source, shares, self.ridge, self.rounds)
        probabilities = balance(logits / temperature, shares, mask)
        weights, offsets = _distil(scaling, target, probabilities, rough / temperature)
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


def _equal_classes(labels: jax.Array) -> jax.Array:
    """Weighs one-hot rows so that all classes count the same, and rows count 1 on average."""
    counts = labels.sum(axis=0)
    return labels * reciprocal(counts) * counts.sum() / (counts > 0).sum()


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
    axes = principal_axes(source.class_means, len(source.present) - 1)[0]
    variance = 1 - (source.class_means**2).sum() / source.present.sum()
    distance = ((mean - axes @ (mean @ axes)) ** 2).sum() / variance - 1 / rows
    # With hardly more features than classes there is nowhere else to look.
    measurable = (variance > 0.25) & (rows > 2)
    return jnp.where(measurable, distance, _FAR)


def _without_speakers(scaling: Scaling, domain: Domain, share: float) -> jax.Array:
    """Returns scaled rows less a share of how far their speaker's mean is from the domain's."""
    rows = jnp.where(domain.mask[:, None], scaling(domain.features), 0)
    speakers = jnp.where(domain.mask, domain.speakers, -1)
    slots = jnp.searchsorted(jnp.sort(speakers), speakers)  # ids may exceed the number of rows
    sums = jax.ops.segment_sum(centre(rows, domain.mask)[0], slots, len(rows))
    counts = jnp.bincount(slots, length=len(rows))[:, None]
    means = (sums / (counts + _ROWS_FOR_SPEAKER))[slots]
    return rows - share * jnp.where(speakers[:, None] >= 0, means, 0)


def _held_out(
    rows: jax.Array, weights: jax.Array, outputs: jax.Array, speakers: jax.Array, penalty: float
) -> jax.Array:
    """Scores each source row by a classifier that has not seen its speaker, or else that row."""
    used = weights > 0
    by_speaker = used & (speakers >= 0) & (speakers != speakers[used.argmax()])
    # Rows take turns within each class, so that no fold takes all of one.
    turns = (jnp.cumsum((outputs > 0) & used[:, None], axis=0) * (outputs > 0)).sum(axis=1)
    folds = jnp.where(by_speaker.any() & (speakers >= 0), speakers, turns) % _FOLDS

    def score(fold: jax.Array) -> jax.Array:
        classifier = factorise(rows, weights * (folds != fold), penalty).solve(outputs)
        return rows @ classifier * (folds == fold)[:, None]

    return jax.lax.map(score, jnp.arange(_FOLDS)).sum(axis=0)


def _self_train(
    rows: jax.Array,
    mask: jax.Array,
    source: Summary,
    shares: jax.Array,
    penalty: float,
    rounds: int,
) -> tuple[jax.Array, jax.Array]:
    """Returns the centred rows' (rows, classes) logits, and a map that roughly gives them."""
    ridge = factorise(rows, mask, penalty)
    leverages, scores = ridge.leverages()[:, None], rows @ source.classifier
    start = source.classifier @ source.geometry.whitening @ source.geometry.means.T
    trust = (mask.sum() - 1) / (mask.sum() + _ROWS_FOR_SELF_TRAINING)

    def relabel(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        soft = centre(balance(state[0], shares, mask), mask)[0]
        own = source.classifier + ridge.solve(soft - scores)
        left_out = (rows @ own - leverages * soft) / (1 - leverages)
        variance = (centre(left_out, mask)[0] ** 2).mean(where=mask[:, None])
        gain = trust * _SELF_TRAINING_SPREAD * jnp.sqrt(reciprocal(variance))
        return gain * left_out + (1 - trust) * rows @ start, gain * own + (1 - trust) * start

    return jax.lax.fori_loop(0, rounds, relabel, (rows @ start, start))


def _distil(
    scaling: Scaling, target: Domain, probabilities: jax.Array, rough: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Corrects a rough map as little as it takes to give these probabilities, with no speakers."""
    rows = jnp.where(target.mask[:, None], scaling(target.features), 0)
    logits, offsets = centre(jnp.log(probabilities + _LEAST_PROBABILITY), target.mask)
    ridge = factorise(rows, target.mask, _DISTILLING_PENALTY)
    return rough + ridge.solve(logits - rows @ rough), offsets
