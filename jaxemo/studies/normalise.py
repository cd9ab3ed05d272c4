"""Z-scoring by the source's statistics, by each corpus's own, or by each speaker's."""

from typing import Literal

import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.transfer.base import Domain

Normalisation = Literal["source", "corpus", "speaker"]

CLIP = 5.0
# A deviation this small beside the mean is float32 rounding of a constant.
_CONSTANT = 1e-6
# Fewer rows than this say more about the emotions than about the speaker.
_FEWEST_SPEAKER_ROWS = 4


class Scaler(struct.PyTreeNode):
    """Frozen statistics: a row for each speaker, if any, and a last row for the whole domain.

    Attributes:
        mean: (speakers + 1, features).
        gain: (speakers + 1, features), one over the deviation, or 0 for a constant feature.
        clip: The largest z-score, of either sign.
    """

    mean: jax.Array
    gain: jax.Array
    clip: float = struct.field(pytree_node=False, default=CLIP)

    def __call__(self, rows: jax.Array, speakers: jax.Array | int = -1) -> jax.Array:
        """Returns clipped z-scores of (..., features). Speaker -1 takes the whole domain's."""
        row = speakers if len(self.mean) > 1 else -1
        return jnp.clip((rows - self.mean[row]) * self.gain[row], -self.clip, self.clip)


def fit_scaler(domain: Domain, speakers: int = 0) -> Scaler:
    """Takes statistics from the unmasked rows, for the domain and for each of its speakers.

    A speaker with no unmasked row is new, and is scaled by their own masked rows, whose labels play
    no part. Padding must therefore have speaker -1.
    """
    features, mask, ids = domain
    whole = _statistics(features, mask, jnp.zeros_like(ids), 1)
    if not speakers:
        return whole
    counted = mask | (jax.ops.segment_sum(mask.astype(int), ids, speakers)[ids] == 0)
    each = _statistics(features, counted, ids, speakers)
    enough = jax.ops.segment_sum(counted.astype(int), ids, speakers) >= _FEWEST_SPEAKER_ROWS
    return jax.tree.map(
        lambda own, shared: jnp.concatenate([jnp.where(enough[:, None], own, shared), shared]),
        each,
        whole,
    )


def fit_scalers(
    kind: Normalisation, source: Domain, target: Domain, speakers: tuple[int, int]
) -> tuple[Scaler, Scaler]:
    """Returns the scalers of the source and the target, given how many speakers each has."""
    if kind == "source":
        return (fit_scaler(source),) * 2
    if kind == "corpus":
        return fit_scaler(source), fit_scaler(target)
    return fit_scaler(source, speakers[0]), fit_scaler(target, speakers[1])


def _statistics(features: jax.Array, mask: jax.Array, groups: jax.Array, count: int) -> Scaler:
    members = jax.nn.one_hot(groups, count, dtype=features.dtype).T * mask
    shares = members / jnp.maximum(members.sum(axis=1, keepdims=True), 1)
    features = jnp.where(mask[:, None], features, 0)
    rough = jnp.matmul(shares, features, precision="highest")
    # The second pass removes the rounding of the first, so that a constant has no deviation.
    offsets = jnp.where(mask[:, None], features - rough[groups], 0)
    rest = jnp.matmul(shares, offsets, precision="highest")
    variance = jnp.matmul(shares, offsets**2, precision="highest") - rest**2
    deviation = jnp.sqrt(jnp.maximum(variance, 0))
    varies = deviation > _CONSTANT * jnp.abs(rough)
    return Scaler(rough + rest, jnp.where(varies, 1 / deviation, 0))
