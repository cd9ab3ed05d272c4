"""What all trials of a fold share: the scaling of features and ratings, and the reduction."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.studies.continuous.design import Design
from jaxemo.studies.continuous.protocol import Protocol
from jaxemo.studies.continuous.reduction import fit_reduction
from jaxemo.studies.normalise import Normalisation, Scaler, fit_scalers
from jaxemo.transfer.base import Domain

_WIDE_CONTEXT = 10


class Front(struct.PyTreeNode):
    """The way from one corpus's features to a net's inputs, and from its outputs to ratings.

    Attributes:
        scaler: The corpus's normalisation.
        reduction: (features, fewer), or None for features that are narrow enough.
        mean: (2,), that of the training ratings.
        deviation: (2,), theirs too.
        context: If not 0, each input is followed by its mean over so many seconds either side.
    """

    scaler: Scaler
    reduction: np.ndarray | None
    mean: np.ndarray
    deviation: np.ndarray
    context: int = struct.field(pytree_node=False)

    @jax.jit
    def __call__(self, scaled: jax.Array, recordings: jax.Array) -> jax.Array:
        """Maps normalised (seconds, features) to the method's input, given each one's recording."""
        rows = scaled
        if self.reduction is not None:
            rows = jnp.matmul(scaled, self.reduction, precision="highest")
        if not self.context:
            return rows
        near = jnp.arange(len(rows))[:, None] + jnp.arange(-self.context, self.context + 1)
        inside = (near >= 0) & (near < len(rows)) & (recordings[near] == recordings[:, None])
        return jnp.hstack([rows, rows[near].mean(axis=1, where=inside[..., None])])


class Seen(NamedTuple):
    """All seconds as one fold sees them.

    Attributes:
        inputs: (seconds, features), normalised and reduced.
        targets: (seconds, 2), standardised, and NaN unless the fold may learn from or stop on them.
        source: (seconds,) bool, the source's rows that a transfer method may fit on.
        target: (seconds,) bool, the target's.
    """

    inputs: np.ndarray
    targets: np.ndarray
    source: np.ndarray
    target: np.ndarray


def fit_front(
    design: Design, fold: int, *, normalise: Normalisation, protocol: Protocol
) -> tuple[Front, Seen]:
    """Fits a fold's front. Returns the one for the corpus that is scored, and all that it gives."""
    taught, held_out, _ = (design.per_second(each[fold]) for each in design.folds)
    in_target, speakers = design.per_second(design.in_target), design.per_second(design.speakers)
    source = taught & ~in_target
    target = in_target & (taught if protocol.together else True) if in_target.any() else source
    sides = [~in_target, in_target if in_target.any() else ~in_target]
    domains = [
        Domain(design.features[side], mask[side], speakers[side])
        for side, mask in zip(sides, (source, target), strict=True)
    ]
    counts = tuple(int(each.speakers.max()) + 1 for each in domains)
    inputs = np.empty_like(design.features)
    scalers, scaled = _scale(*domains, kind=normalise, speakers=counts, clip=protocol.clip)
    for side, rows in zip(sides, scaled, strict=True):
        inputs[side] = rows

    mean, deviation = _moments(design.ratings[taught])
    targets = np.where((taught | held_out)[:, None], (design.ratings - mean) / deviation, np.nan)
    recordings, reduction = design.per_second(np.arange(len(design.lengths))), None
    if wide := inputs.shape[1] > protocol.wide:
        learnt = inputs[taught], targets[taught], recordings[taught]
        reduction = fit_reduction(*learnt, columns=protocol.reduce)
    context = _WIDE_CONTEXT * wide if protocol.context is None else protocol.context
    front = Front(jax.device_get(scalers[1]), reduction, mean, deviation, context)
    return front, Seen(
        np.asarray(front(inputs, recordings)), targets.astype(np.float32), source, target
    )


@functools.partial(jax.jit, static_argnames=("kind", "speakers", "clip"))
def _scale(
    source: Domain, target: Domain, *, kind: Normalisation, speakers: tuple[int, int], clip: float
) -> tuple[list[Scaler], list[jax.Array]]:
    scalers = [each.replace(clip=clip) for each in fit_scalers(kind, source, target, speakers)]
    pairs = zip(scalers, (source, target), strict=True)
    return scalers, [scaler(domain.features, domain.speakers) for scaler, domain in pairs]


def _moments(ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mean and deviation of each dimension. One that never varies is not scaled."""
    rated = np.ma.masked_invalid(ratings)
    deviation = rated.std(axis=0).filled(0)
    varies = rated.ptp(axis=0).filled(0) > 0
    return rated.mean(axis=0).filled(0), np.where(varies, deviation, 1)
