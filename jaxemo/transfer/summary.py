"""Reduces labelled rows to a ridge classifier and a few statistics, for `Recommended`.

A summary can start from an earlier one. The classifier is then fitted to what the earlier one gets
wrong, and each statistic is a mean in which the earlier one counts as a fixed number of rows.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxemo.transfer.base import Domain
from jaxemo.transfer.geometry import ClassMoments, Geometry
from jaxemo.transfer.linalg import centre, precise, principal_axes, reciprocal
from jaxemo.transfer.ridge import factorise

_FOLDS = 5
# With so many rows, their own evidence counts as much as what was known before them.
_ROWS_FOR_SPEAKER = 3
_ROWS_FOR_CLASS = 25
_ROWS_FOR_DOMAIN = 100
_ROWS_FOR_VARIANCE = 2
# Until held-out rows say otherwise, the classes explain this share of the variance of the scores,
# and the rows vary in about so many directions.
_EXPLAINED, _DIRECTIONS = 0.4, 40
_APART = 0.25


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
        fragility: How much the classifier suffers in another domain. It is 1 for one that may have
            met a single domain, and 0 for one that was fitted on many, as the bundled ones were.
        centred_bonus: (features, classes), or None. It is what a second classifier adds to
            `centred_logits`, if one was fitted with each of many domains centred on itself.
    """

    scaling: Scaling
    variances: jax.Array
    classifier: jax.Array
    class_means: jax.Array
    geometry: Geometry
    present: jax.Array
    fragility: jax.Array | float = 1.0
    centred_bonus: jax.Array | None = None

    @precise
    def scores(self, rows: jax.Array) -> jax.Array:
        """Returns (rows, classes): estimates of each probability less an even one."""
        return self.scaling(rows) @ self.classifier

    @precise
    def centred_logits(self) -> jax.Array:
        """Returns the (features, classes) map from a domain's centred rows to their logits."""
        logits = self.classifier @ self.geometry.whitening @ self.geometry.means.T
        return logits if self.centred_bonus is None else logits + self.centred_bonus

    def without_classes(self, rows: jax.Array) -> jax.Array:
        """Takes from scaled (..., features) the directions in which the classes differ."""
        axes = principal_axes(self.class_means, len(self.present) - 1)[0]
        return rows - rows @ axes @ axes.T


def summarise(
    source: Domain,
    labels: jax.Array,
    prior: Summary | None,
    *,
    penalty: float,
    speaker_share: float,
) -> Summary:
    """Does what `Recommended.summarise` does, with that method's two settings."""
    labels = _equal_classes(labels * source.mask[:, None])
    weights, members = labels.sum(axis=1), (labels > 0).astype(labels.dtype)
    start, moments = _moved(prior, source, labels) if prior else _blank(source, labels)
    rows = jnp.where(source.mask[:, None], start.scaling(source.features), 0)
    rows = without_speakers(rows, source, members, speaker_share)
    counts, known = labels.sum(axis=0), start.present
    present, prior_rows = known | (counts > 0), _ROWS_FOR_CLASS * known
    sums = labels.T @ rows + prior_rows[:, None] * start.class_means
    class_means = sums * reciprocal(counts + prior_rows)[:, None]

    # A new class lies where the known classes' scores put its rows, and gets its own score too.
    is_new, count = present & ~known, present.sum()
    means = jnp.where(known[:, None], moments.means, class_means @ start.classifier)
    codes = (jnp.eye(len(known)) - 1 / count) * present[:, None] * is_new
    first_scores = rows @ start.classifier
    # The known classes that have rows are also drawn further apart than the prior has them.
    has_rows = counts > 0
    apart = (jnp.eye(len(known)) - 1 / has_rows.sum()) * has_rows[:, None] * (has_rows & known)
    residuals = members @ (means + _EXPLAINED * codes + _APART * apart) - first_scores
    correction = factorise(rows, weights, penalty).solve(residuals)
    held_out = _held_out(rows, weights, residuals, members, source.speakers, penalty)

    # The size of the correction tells how much its scores will vary, until held-out rows do.
    squares = weights @ held_out**2 + _ROWS_FOR_VARIANCE * (correction**2).sum(axis=0) / _DIRECTIONS
    variance = squares @ is_new * reciprocal(is_new.sum() * (weights.sum() + _ROWS_FOR_VARIANCE))
    variance *= count**2 / (count - 1)  # over the variance of a code
    corrected = _corrected(ClassMoments(means, moments.within), start, correction * known)
    expected = ClassMoments(
        corrected.means + jnp.sqrt(_EXPLAINED * variance) * codes,
        corrected.within + (1 - _EXPLAINED) * variance / count * jnp.diag(~known),
    )
    found = expected.updated(first_scores + held_out, labels, _ROWS_FOR_CLASS * present)
    classifier, geometry = start.classifier + correction, Geometry.of(found)
    fragility = prior.fragility if prior else jnp.ones((), rows.dtype)
    bonus = prior.centred_bonus if prior else None
    if bonus is not None:
        bonus = jnp.pad(bonus, ((0, 0), (0, len(known) - bonus.shape[1])))
    return Summary(
        start.scaling, start.variances, classifier, class_means, geometry, present, fragility, bonus
    )


def nearness(summary: Summary, rows: jax.Array, target: jax.Array) -> jax.Array:
    """Returns about 1 if some rows come from a target's domain, and about 0 if from another.

    It is how far the rows' mean has moved from the summary's in the direction of the target's mean,
    without the directions in which the classes differ.

    Args:
        summary: Of earlier sources.
        rows: (rows, features).
        target: (target rows, features).
    """
    means = jnp.stack([summary.scaling(each.mean(axis=0)) for each in (rows, target)])
    own, wanted = summary.without_classes(means)
    return own @ wanted * reciprocal(wanted @ wanted)


def without_speakers(
    rows: jax.Array, domain: Domain, members: jax.Array, share: float
) -> jax.Array:
    """Takes from each row a share of its speaker's mean, as far as their classes do not explain it.

    Args:
        rows: (rows, features), the domain's scaled rows, with zeros for padding.
        domain: Gives the mask and the speakers.
        members: (rows, classes), each row's label or its probabilities.
        share: From 0 to 1.
    """
    members = members * domain.mask[:, None]
    residuals = rows - members @ (members.T @ rows * reciprocal(members.sum(axis=0))[:, None])
    speakers = jnp.where(domain.mask, domain.speakers, -1)
    slots = jnp.searchsorted(jnp.sort(speakers), speakers)  # ids may exceed the number of rows
    sums = jax.ops.segment_sum(residuals, slots, len(rows))
    counts = jnp.bincount(slots, length=len(rows))[:, None]
    means = (sums / (counts + _ROWS_FOR_SPEAKER))[slots]
    return rows - share * jnp.where(speakers[:, None] >= 0, means, 0)


class _Start(NamedTuple):
    """The fields of a `Summary` before the classifier is fitted, with zeros for the new classes."""

    scaling: Scaling
    variances: jax.Array
    classifier: jax.Array
    class_means: jax.Array
    present: jax.Array


def _equal_classes(labels: jax.Array) -> jax.Array:
    """Weighs one-hot rows so that all classes count the same, and rows count 1 on average."""
    counts = labels.sum(axis=0)
    return labels * reciprocal(counts) * counts.sum() / (counts > 0).sum()


def _blank(source: Domain, labels: jax.Array) -> tuple[_Start, ClassMoments]:
    """Returns a start that knows no class, with the rows' own scaling."""
    weights, classes = labels.sum(axis=1), labels.shape[1]
    rows, mean = centre(jnp.asarray(source.features), source.mask)
    middle = weights @ rows / weights.sum()
    variances = weights @ (rows - middle) ** 2 / weights.sum()
    gain, zeros = jnp.sqrt(reciprocal(variances.sum())), jnp.zeros((len(mean), classes), rows.dtype)
    scaling = Scaling(mean + middle, jnp.full_like(mean, gain))
    start = _Start(scaling, gain**2 * variances, zeros, zeros.T, jnp.zeros(classes, bool))
    return start, ClassMoments(*jnp.zeros((2, classes, classes), rows.dtype))


def _moved(prior: Summary, source: Domain, labels: jax.Array) -> tuple[_Start, ClassMoments]:
    """Returns the prior with room for the new classes, and its mean moved towards the rows'."""
    weights, new = labels.sum(axis=1), (0, labels.shape[1] - len(prior.present))
    rows, mean = centre(jnp.asarray(source.features), source.mask)
    class_means = jnp.pad(prior.class_means, (new, (0, 0)))
    expected = labels.sum(axis=0) @ class_means / weights.sum()
    offset = prior.scaling(mean + weights @ rows / weights.sum()) - expected
    offset *= weights.sum() / (weights.sum() + _ROWS_FOR_DOMAIN) * reciprocal(prior.scaling.gain)
    scaling = prior.scaling._replace(mean=prior.scaling.mean + offset)
    classifier, present = jnp.pad(prior.classifier, ((0, 0), new)), jnp.pad(prior.present, new)
    moments = ClassMoments(*(jnp.pad(each, new) for each in prior.geometry.moments()))
    return _Start(scaling, prior.variances, classifier, class_means, present), moments


def _corrected(moments: ClassMoments, start: _Start, correction: jax.Array) -> ClassMoments:
    """Returns the moments of a start's scores once (features, classes) are added to its classifier.

    Part of the correction only mixes the earlier scores, and the rest adds noise to them. If that
    noise were not expected, a target of one class would seem to hold several.
    """
    earlier = start.class_means @ start.classifier
    mixing = jnp.linalg.pinv(earlier, rtol=1e-3) @ start.class_means @ correction
    noise, gain = correction - start.classifier @ mixing, jnp.eye(len(mixing)) + mixing
    within = gain.T @ moments.within @ gain + noise.T @ noise / _DIRECTIONS
    return ClassMoments(moments.means @ gain, within)


def _held_out(
    rows: jax.Array,
    weights: jax.Array,
    outputs: jax.Array,
    members: jax.Array,
    speakers: jax.Array,
    penalty: float,
) -> jax.Array:
    """Scores each source row by a classifier that has not seen its speaker, or else that row."""
    used = weights > 0
    by_speaker = used & (speakers >= 0) & (speakers != speakers[used.argmax()])
    # Rows take turns within each class, so that no fold takes all of one.
    turns = (members.cumsum(axis=0) * members).sum(axis=1).astype(int)
    folds = jnp.where(by_speaker.any() & (speakers >= 0), speakers, turns) % _FOLDS

    def score(fold: jax.Array) -> jax.Array:
        classifier = factorise(rows, weights * (folds != fold), penalty).solve(outputs)
        return rows @ classifier * (folds == fold)[:, None]

    return jax.lax.map(score, jnp.arange(_FOLDS)).sum(axis=0)
