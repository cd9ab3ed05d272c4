"""What all trials of a fold share: the scaling of features and ratings, and the reduction."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxemo.studies.continuous.design import Design
from jaxemo.studies.continuous.protocol import Protocol
from jaxemo.studies.continuous.reduction import Strips, fit_reduction
from jaxemo.studies.normalise import Normalisation, Scaler, fit_scalers
from jaxemo.transfer.base import Domain

_WIDE_CONTEXT = 10
_STRIP = 256  # features that are scaled at a time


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
        if self.reduction is not None:
            scaled = jnp.matmul(scaled, self.reduction, precision="highest")
        return _with_context(scaled, recordings, self.context)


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
    taught, held_out, tested = (design.per_second(each[fold]) for each in design.folds)
    in_target = design.per_second(design.in_target)
    source = taught & ~in_target
    target = in_target & (taught if protocol.together else True) if in_target.any() else source
    scaler, scaled = _normalise(design, fold, source, target, normalise, protocol.clip)
    mean, deviation = _moments(design.ratings[taught])
    targets = np.where((taught | held_out)[:, None], (design.ratings - mean) / deviation, np.nan)
    recordings, groups = map(design.per_second, (np.arange(len(design.lengths)), design.groups))
    if wide := design.features.shape[1] > protocol.wide:
        # A regression needs no stopping, so it also learns from what a blind run holds out.
        untested = np.where(tested[:, None], np.nan, targets)
        reduction, inputs = fit_reduction(
            scaled, untested, recordings, groups, sets=design.sets, columns=protocol.reduce
        )
    else:
        reduction, inputs = None, np.hstack(list(scaled()))
    context = _WIDE_CONTEXT * wide if protocol.context is None else protocol.context
    inputs = np.asarray(_with_context(inputs, recordings, context))
    front = Front(scaler, reduction, mean, deviation, context)
    return front, Seen(inputs, targets.astype(np.float32), source, target)


def _normalise(
    design: Design,
    fold: int,
    source: np.ndarray,
    target: np.ndarray,
    kind: Normalisation,
    clip: float,
) -> tuple[Scaler, Strips]:
    """Returns the scaler of the corpus that is scored, and the scaled features of all seconds."""
    boundary = design.lengths[~design.in_target].sum()
    sides = [(slice(boundary), source)]
    if design.in_target.any():
        sides.append((slice(boundary, None), target))
    speakers = design.per_second(design.speakers)
    counts = [int(speakers[side].max()) + 1 for side, _ in sides]
    # A new speaker is scaled by their own rows, which must not include a copy of a scored one.
    in_fold = design.per_second(np.any([each[fold] for each in design.folds], axis=0))
    speakers = np.where(in_fold, speakers, -1)

    def domains() -> Iterator[list[Domain]]:
        for strip in np.hsplit(design.features, range(_STRIP, design.features.shape[1], _STRIP)):
            parts = [(strip[side], mask[side], speakers[side]) for side, mask in sides]
            yield [Domain(*jax.device_put(each)) for each in parts]

    of_strips = [_fit_scalers(each, kind, (counts[0], counts[-1]), clip) for each in domains()]

    def scaled() -> Iterator[np.ndarray]:
        for scalers, parts in zip(of_strips, domains(), strict=True):
            yield np.vstack(list(map(_scale, scalers, parts)))

    of_scored = [scalers[-1] for scalers in of_strips]
    return jax.tree.map(lambda *strips: np.hstack(strips), *of_scored), scaled


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _fit_scalers(
    domains: list[Domain], kind: Normalisation, speakers: tuple[int, int], clip: float
) -> list[Scaler]:
    scalers = fit_scalers(kind, domains[0], domains[-1], speakers)
    return [each.replace(clip=clip) for each in scalers[: len(domains)]]


@jax.jit
def _scale(scaler: Scaler, domain: Domain) -> jax.Array:
    return scaler(domain.features, domain.speakers)


@functools.partial(jax.jit, static_argnames="context")
def _with_context(rows: jax.Array, recordings: jax.Array, context: int) -> jax.Array:
    if not context:
        return rows
    near = jnp.arange(len(rows))[:, None] + jnp.arange(-context, context + 1)
    inside = (near >= 0) & (near < len(rows)) & (recordings[near] == recordings[:, None])
    return jnp.hstack([rows, rows[near].mean(axis=1, where=inside[..., None])])


def _moments(ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mean and deviation of each dimension. One that never varies is not scaled."""
    rated = np.ma.masked_invalid(ratings)
    deviation = rated.std(axis=0).filled(0)
    varies = rated.ptp(axis=0).filled(0) > 0
    return rated.mean(axis=0).filled(0), np.where(varies, deviation, 1)
