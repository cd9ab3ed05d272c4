"""Self-training that finds out the target's class shares and does not assume them even.

A ridge classifier of the source labels the target. Then each target row is labelled again and again
by a ridge fitted to the source and to all the other target rows, so that no row confirms itself.
This runs under each guess at the class shares, and the results are averaged by the guesses'
weights. docs/adapt.md says on which data the constants were chosen.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.corpora.labels import canonical
from jaxemo.errors import JaxemoError
from jaxemo.transfer.base import Domain, Fit, Method, Side
from jaxemo.transfer.checks import check_counts, check_weights
from jaxemo.transfer.linalg import centre, precise, reciprocal
from jaxemo.transfer.ridge import Ridge, factorise
from jaxemo.transfer.shares import (
    Guesses,
    balance,
    prior_guesses,
    remoteness,
    weigh_guesses,
    with_stated,
)

_FOLDS = 5
# With so many rows, the target's own evidence counts as much as the source's.
_ROWS_FOR_SPREAD = 20
_ROWS_FOR_SELF_TRAINING = 30
_ROWS_FOR_SPEAKER = 3
# Of the softmax over scores of unit spread.
_SOURCE_TEMPERATURE, _OWN_TEMPERATURE = 1 / 2, 1 / 3
# Self-training is too sure of itself in another corpus, so log probabilities shrink by this share.
_SOFTENING = 0.25
_DISTILLING_PENALTY = 1e-3
_LEAST_PROBABILITY = 1e-3


class Scaling(NamedTuple):
    """The (features,) mean and gain of one domain."""

    mean: jax.Array
    gain: jax.Array

    def __call__(self, rows: jax.Array) -> jax.Array:
        """Centres and scales (rows, features)."""
        return (rows - self.mean) * self.gain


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
    """The recipe of ``jaxemo adapt``. Give it rows that are all scaled by the source's statistics.

    Attributes:
        source_ridge: The penalty of the source's classifier, on rows of mean square length 1.
        ridge: That of the self-trained one.
        rounds: Of self-training.
        speaker_share: How much of each known speaker's mean is removed. All of it would also remove
            the emotion of a speaker who mostly has one.
        usual: The class that real recordings most often have.
        shares: The share that the target is known to have of some or all classes, by name.
        classes: The name of each column of the labels. A study fills it in.
    """

    deterministic: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True
    has_classifier: ClassVar[bool] = True
    calibrated: ClassVar[bool] = True

    source_ridge: float = 1.0
    ridge: float = 0.3
    rounds: int = struct.field(pytree_node=False, default=8)
    speaker_share: float = 0.5
    usual: str | None = struct.field(pytree_node=False, default="neutral")
    shares: Mapping[str, float] = struct.field(default_factory=dict)
    classes: tuple[str, ...] = struct.field(pytree_node=False, default=())

    @jax.jit
    @precise
    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Adapted:
        """Labels the target's rows, and returns the linear map that gives those labels."""
        labels = _equal_classes(labels * source.mask[:, None])
        weights, present = labels.sum(axis=1), labels.any(axis=0)
        outputs = (labels > 0) - present / present.sum()
        scalings = _scalings(source, weights, target)
        known = _without_speakers(scalings["source"], source, self.speaker_share)
        unknown = _without_speakers(scalings["target"], target, self.speaker_share)

        classifier = factorise(known, weights, self.source_ridge).solve(outputs)
        held_out = _held_out(known, weights, outputs, source.speakers, self.source_ridge)
        shift = scalings["source"](scalings["target"].mean)
        remote = remoteness(known, labels, shift, target.mask.sum())
        stated = jnp.where(present, self._stated(len(present)), 0)
        guesses = prior_guesses(
            np.array([each == self.usual for each in self._names(len(present))])
        )
        guesses = weigh_guesses(
            guesses._replace(shares=with_stated(guesses.shares, stated)),
            (unknown + shift) @ classifier,
            target.mask,
            held_out=held_out,
            labels=labels,
            remote=remote,
        )
        guesses = guesses._replace(shares=with_stated(guesses.shares, stated))

        both = jnp.concatenate([known, unknown]), jnp.concatenate([weights, target.mask])
        probabilities, rough = _self_train(
            factorise(*both, self.ridge), outputs, classifier, target.mask, guesses, self.rounds
        )
        weights, offsets = _distil(scalings["target"], target, probabilities, rough)
        sure = 1 - _SOFTENING * remote
        return Adapted(scalings, sure * weights, jnp.where(stated == 0, -jnp.inf, sure * offsets))

    def for_classes(self, classes: Sequence[str]) -> Self:
        """Notes the classes, to which `usual` and `shares` refer in any word form."""
        return self.replace(
            classes=tuple(map(canonical, classes)),
            usual=self.usual and canonical(self.usual),
            shares={canonical(name): share for name, share in self.shares.items()},
        )

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Refuses settings that are out of range, and shares that cannot all be true."""
        check_counts(self, "rounds")
        check_weights(self, "source_ridge", "ridge", positive=True)
        check_weights(self, "speaker_share", most=1)
        if unknown := [str(name) for name in self.shares if name not in self.classes]:
            raise JaxemoError(
                f"There is a share for {', '.join(unknown)}, but the classes are "
                f"{', '.join(self.classes)}"
            )
        values = list(self.shares.values())
        if not all(isinstance(each, int | float) and 0 <= each <= 1 for each in values):
            raise JaxemoError(f"Each share is a number from 0 to 1, not {dict(self.shares)}")
        too_few = values and len(values) == len(self.classes) and sum(values) < 0.95
        if too_few or sum(values) > 1.05:  # which allows for rounding
            raise JaxemoError(f"The shares add up to {sum(values):g}, and all classes make 1")

    def _names(self, count: int) -> tuple[str, ...]:
        return self.classes or ("",) * count

    def _stated(self, count: int) -> jax.Array:
        return jnp.array([self.shares.get(name, jnp.nan) for name in self._names(count)], float)


def _equal_classes(labels: jax.Array) -> jax.Array:
    """Weighs one-hot rows so that all classes count the same, and rows count 1 on average."""
    counts = labels.sum(axis=0)
    return labels * reciprocal(counts) * counts.sum() / (counts > 0).sum()


def _scalings(source: Domain, weights: jax.Array, target: Domain) -> dict[str, Scaling]:
    """Centres both domains, and gives each target feature the spread that it has in the source."""
    known, source_mean = centre(jnp.asarray(source.features), source.mask)
    unknown, target_mean = centre(jnp.asarray(target.features), target.mask)
    variances = (known**2).sum(axis=0) / source.mask.sum()
    scatters = (unknown**2).sum(axis=0) + _ROWS_FOR_SPREAD * variances
    ratios = variances * reciprocal(scatters / (target.mask.sum() + _ROWS_FOR_SPREAD))
    gains = jnp.sqrt(reciprocal(variances.sum()) * jnp.stack([jnp.ones_like(ratios), ratios]))
    return {
        "source": Scaling(source_mean + weights @ known / weights.sum(), gains[0]),
        "target": Scaling(target_mean, gains[1]),
    }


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
    # Rows are dealt within each class, so that no fold takes all of one.
    turns = (jnp.cumsum((outputs > 0) & used[:, None], axis=0) * (outputs > 0)).sum(axis=1)
    folds = jnp.where(by_speaker.any() & (speakers >= 0), speakers, turns) % _FOLDS

    def score(fold: jax.Array) -> jax.Array:
        classifier = factorise(rows, weights * (folds != fold), penalty).solve(outputs)
        return rows @ classifier * (folds == fold)[:, None]

    return jax.lax.map(score, jnp.arange(_FOLDS)).sum(axis=0)


def _self_train(
    ridge: Ridge,
    outputs: jax.Array,
    classifier: jax.Array,
    mask: jax.Array,
    guesses: Guesses,
    rounds: int,
) -> tuple[jax.Array, jax.Array]:
    """Returns the target's (rows, classes) probabilities, and a rough map to their logs."""
    rows, leverages = ridge.rows[len(outputs) :], ridge.leverages()[len(outputs) :, None]
    trust = mask.sum() / (mask.sum() + _ROWS_FOR_SELF_TRAINING)

    def gain(scores: jax.Array) -> jax.Array:
        return jnp.sqrt(reciprocal((centre(scores, mask)[0] ** 2).mean(where=mask[:, None])))

    start = gain(rows @ classifier) / _SOURCE_TEMPERATURE * classifier

    def under(shares: jax.Array) -> tuple[jax.Array, jax.Array]:
        def relabel(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            soft = centre(state[0], mask)[0]
            own = ridge.solve(jnp.concatenate([outputs, soft]))
            left_out = (rows @ own - leverages * soft) / (1 - leverages)
            scale = trust * gain(left_out) / _OWN_TEMPERATURE
            logits = scale * left_out + (1 - trust) * rows @ start
            return balance(logits, shares, mask), scale * own + (1 - trust) * start

        return jax.lax.fori_loop(0, rounds, relabel, (balance(rows @ start, shares, mask), start))

    posterior = jax.nn.softmax(guesses.log_weights)
    probabilities, maps = jax.vmap(under)(guesses.shares)
    return jnp.tensordot(posterior, probabilities, 1), jnp.tensordot(posterior, maps, 1)


def _distil(
    scaling: Scaling, target: Domain, probabilities: jax.Array, rough: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Corrects a rough map as little as it takes to give these probabilities, with no speakers."""
    rows = jnp.where(target.mask[:, None], scaling(target.features), 0)
    logits, offsets = centre(jnp.log(probabilities + _LEAST_PROBABILITY), target.mask)
    ridge = factorise(rows, target.mask, _DISTILLING_PENALTY)
    return rough + ridge.solve(logits - rows @ rough), offsets
