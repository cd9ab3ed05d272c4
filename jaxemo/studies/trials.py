"""Fitting a sequence of steps in many trials at once. It knows no step by its type."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxemo.progress import track
from jaxemo.steps import Fitted, Keys, Rows, Split, Step, Trial
from jaxemo.studies.calibration import Calibration
from jaxemo.training import map_trials

Steps = tuple[Step, ...]
Fits = tuple[Fitted, ...]


class Data(NamedTuple):
    """What all trials of a study are given.

    Attributes:
        rows: The features of all rows. A trial's split says which of them are in the target.
        targets: (rows, outputs). A trial first blanks the targets that it may not read.
        speakers: (rows,) ids, or -1.
        seed: Settles the trials' keys.
    """

    rows: Rows
    targets: Any
    speakers: Any
    seed: Any


class Trials(NamedTuple):
    """What sets trials apart. All leaves lead with (folds, trials), or have 1 where all agree.

    Attributes:
        fold: The number of the trial's fold, which is a part of its key.
        number: Its number within the fold, which is the other part.
        split: Masks over the segments.
        moments: The map from standardised targets to the targets, by the training set.
        layouts: What `Step.layout` returned for each step.
        earlier: The two indices of the fits of earlier steps that it goes on from.
    """

    fold: Any
    number: Any
    split: Split
    moments: Calibration
    layouts: tuple[Any, ...] = ()
    earlier: tuple[Any, ...] = ()


def fit_steps(
    variants: Sequence[Steps], data: Data, trials: Trials, earlier: Fits = (), *, score: bool
) -> list[Fits]:
    """Fits several variants of a sequence of steps in every trial, as one program.

    Args:
        variants: Sequences that differ only in their weights.
        data: The rows and their targets.
        trials: The trials.
        earlier: The fitted steps that come before these, as this function returned them.
        score: Whether the last step's `Fitted.values` must be there.

    Returns:
        The fits of each variant. Their leaves lead with (folds, trials).
    """
    if any(each.values is not None for each in earlier):
        data = data._replace(rows=data.rows.replace(values=None, states=None))  # they may be large
    shape = np.broadcast_shapes(*(each.shape[:2] for each in jax.tree.leaves(trials)))

    def flatten(leaf: np.ndarray) -> np.ndarray:
        return np.broadcast_to(leaf, (*shape, *leaf.shape[2:])).reshape(-1, *leaf.shape[2:])

    flat, shared = jax.tree.map(flatten, trials), (list(variants), data, earlier)
    function = _fit_and_score if score else _fit
    if all(step.is_traceable for step in variants[0]):
        fits = map_trials(function, flat, shared, progress=track)
    else:
        each = [function(take(flat, at), shared) for at in range(len(flat.fold))]
        fits = jax.tree.map(lambda *leaves: np.stack(leaves), *each)
    fits = jax.tree.map(lambda leaf: leaf.reshape(*shape, *leaf.shape[1:]), fits)
    # Each variant is copied out, so that keeping the best does not keep all the others.
    return [
        jax.tree.map(functools.partial(np.take, indices=at, axis=2), fits)
        for at in range(len(variants))
    ]


def columns_after(earlier: Fits, data: Data) -> int:
    """Returns the number of columns that fitted steps give the next step."""
    values = jax.eval_shape(
        lambda *both: _through(take(both[0], (0, 0)), both[1]), earlier, data.rows
    )
    return values.values.shape[1]


def take(tree: Any, index: Any) -> Any:
    """Indexes every leaf of a pytree."""
    return jax.tree.map(operator.itemgetter(index), tree)


def _fit(own: Trials, shared: tuple[list[Steps], Data, Fits], score: bool = False) -> Fits:
    """Returns one trial's fits, with a leading axis of variants."""
    variants, data, earlier = shared
    key = functools.reduce(jax.random.fold_in, (own.fold, own.number), jax.random.key(data.seed))
    split = take(own.split, data.rows.segments)
    targets = (data.targets - own.moments.offset) / own.moments.scale
    targets = jnp.where((split.train | split.validation)[:, None], targets, jnp.nan)
    trial = Trial(Keys(*jax.random.split(key, 3)), split, targets, data.speakers)
    inputs = _through(take(earlier, own.earlier), data.rows.replace(in_target=split.target))
    fit_first = variants[0][0].sharing(inputs, trial._replace(layout=own.layouts[0]))

    def fit_variant(steps: Steps) -> Fits:
        rows, fits = inputs, [fit_first(steps[0])]
        for step, layout in zip(steps[1:], own.layouts[1:], strict=True):
            rows = _through(fits[-1:], rows)
            fits.append(step.fit(rows, trial._replace(layout=layout)))
        if score:
            fits[-1] = fits[-1]._replace(values=_through(fits[-1:], rows).values)
        return tuple(fits)

    if len(variants) == 1:
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], fit_variant(variants[0]))
    # The variants run in turn, since a vmap would make every solver wait for the slowest.
    return jax.lax.map(fit_variant, jax.tree.map(lambda *weights: jnp.array(weights), *variants))


_fit_and_score = functools.partial(_fit, score=True)


def _through(fits: Sequence[Fitted], rows: Rows) -> Rows:
    """Returns a study's own rows after some fitted steps."""
    held = [at for at, each in enumerate(fits) if each.values is not None]
    for each in fits[max(held, default=0) :]:
        rows = rows.replace(
            values=each.transform.apply(rows) if each.values is None else each.values
        )
    return rows
