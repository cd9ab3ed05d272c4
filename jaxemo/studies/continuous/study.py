"""The continuous study, from datasets to an outcome."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import flax.linen as nn
import jax
import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.errors import JaxemoError
from jaxemo.models.regressor import Regressor
from jaxemo.studies.continuous import tables
from jaxemo.studies.continuous.design import Design, design
from jaxemo.studies.continuous.front import fit_front
from jaxemo.studies.continuous.predictor import COLUMNS, Ensemble, Team, within
from jaxemo.studies.continuous.protocol import Protocol
from jaxemo.studies.continuous.trials import Result, fit_trials
from jaxemo.studies.dataset import Dataset, Outcome
from jaxemo.studies.methods import fault_notes, settings_of
from jaxemo.studies.normalise import Normalisation
from jaxemo.transfer.base import Method, Side
from jaxemo.transfer.none import NoTransfer

T = TypeVar("T")


def run(
    source: Dataset,
    target: Dataset | None = None,
    *,
    method: Method | None = None,
    grid: Mapping[str, Sequence[float]] | None = None,
    model: nn.Module | None = None,
    normalise: Normalisation = "source",
    selection: str = "blind",
    trials: int = 20,
    seed: int = 0,
    protocol: Protocol | None = None,
) -> Outcome:
    """Trains on the source and scores the target, or cross-validates if there is no target.

    Args:
        source: Rated recordings. `pool` makes one source of several corpora.
        target: The recordings to predict, which need no ratings.
        method: The transfer method, by default none.
        grid: Values of the method's fields. Each fold takes those with its lowest held-out loss.
        model: The net, by default the paper's LSTM.
        normalise: Whose statistics scale the features.
        selection: ``blind`` holds out training recordings. ``oracle`` uses the test set instead.
        trials: The number of trials in each fold.
        seed: Settles the folds and the trials.
        protocol: The other settings, by default the paper's.
    """
    method, net, protocol = method or NoTransfer(), model or Regressor(), protocol or Protocol()
    _check(source, target, method=method, normalise=normalise, protocol=protocol)
    plan = design(source, target, protocol=protocol, oracle=selection == "oracle", seed=seed)
    folds = range(len(plan.folds.tested))
    fitted = [fit_front(plan, fold, normalise=normalise, protocol=protocol) for fold in folds]
    fronts, seen = [each[0] for each in fitted], _stack([each[1] for each in fitted])

    settings = settings_of(grid or {})
    fixed: Any = {"net": net, "protocol": protocol, "trials": trials, "seed": seed}
    results = _stack(
        [fit_trials(plan, seen, method=method.replace(**s), **fixed) for s in settings]
    )
    # Each fold chooses for itself, since another fold's held-out set may be this one's test set.
    merits = np.sort(_losses(results), axis=-1)[..., : protocol.best]
    merits = np.ma.masked_invalid(merits).mean(axis=-1).filled(np.inf)
    chosen = merits.argmin(axis=0)
    result = jax.tree.map(lambda each: each[chosen, folds], results)

    side: Side = "target" if target else "source"
    of_folds = [jax.tree.map(lambda each, at=fold: each[at], result) for fold in folds]
    teams = [
        Team(front, each.transfer, each.trained.weights, net, side)
        for front, each in zip(fronts, of_folds, strict=True)
    ]
    outcome = _outcome(target or source, plan, teams, result, best=protocol.best)
    if grid:
        table = pd.DataFrame(settings).assign(held_out_loss=merits.mean(axis=1))
        outcome.details["grid"] = table.assign(chosen=np.isin(table.index, chosen))
    return outcome


def _check(
    source: Dataset, target: Dataset | None, *, method: Method, normalise: str, protocol: Protocol
) -> None:
    if method.needs_classes:
        raise JaxemoError(
            f"{type(method).__name__} needs emotion classes, which a continuous study lacks"
        )
    if protocol.together and target is None:
        raise JaxemoError("study.together=true needs a source and a target")
    datasets = filter(None, (source, target))
    if normalise == "speaker" and all((each.speaker_ids() < 0).all() for each in datasets):
        raise JaxemoError("normalise=speaker needs speakers, and no recording has one")


def _stack(trees: list[T]) -> T:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _losses(result: Result) -> np.ndarray:
    """Returns each trial's held-out loss, or infinity if it diverged."""
    return np.where(result.trained.diverged, np.inf, result.trained.loss)


def _outcome(
    dataset: Dataset, plan: Design, teams: list[Team], result: Result, *, best: int
) -> Outcome:
    losses, scale = _losses(result), dataset.corpus.scale
    sound = np.isfinite(losses)
    if not sound.any(axis=1).all():
        raise JaxemoError("Every trial of a fold diverged: lower study.training.learning_rate")
    scored = np.asarray(plan.folds.tested.any(axis=0))
    names = [each.name for each in dataset.corpus.recordings]
    folds, speakers = plan.folds.tested.argmax(axis=0)[scored], plan.speakers[scored]
    ranked = [np.argsort(each, kind="stable")[: np.isfinite(each).sum()] for each in losses]
    ensemble = Ensemble(
        tuple(team.take(order[:best]) for team, order in zip(teams, ranked, strict=True)),
        {n: (int(f), int(s)) for n, f, s in zip(names, folds, speakers, strict=True)},
        scale,
    )
    seconds = tables.seconds(
        names, plan.lengths[scored], folds, plan.ratings[plan.per_second(scored)]
    )
    values = np.vstack(list(map(ensemble.curves, names, dataset.features)))
    curves = seconds.join(pd.DataFrame(values, columns=COLUMNS))
    curves = curves[["file", "time", "fold", *COLUMNS, *seconds.columns[3:]]]
    placed = jax.device_put(teams)
    heard = map(Team.hear, (placed[fold] for fold in folds), dataset.features, speakers)
    each = np.where(sound[seconds.fold].T[..., None], np.concatenate(list(heard), axis=1), np.nan)
    means = np.array([team.front.mean for team in teams])[seconds.fold]
    baseline = tables.scores(seconds, {"mean": means}).query("fold == 'all'")
    return Outcome(
        tables.scores(seconds, {**dict(enumerate(within(each, scale))), "ensemble": values[:, :2]}),
        curves[["file", "time", *DIMENSIONS]],
        ensemble,
        {
            "baseline": baseline[["metric", "value"]],
            "curves": curves,
            "learning": tables.learning(result.trained),
        },
        (*plan.notes, *_notes(dataset, result), *tables.without_r(curves)),
    )


def _notes(dataset: Dataset, result: Result) -> Iterator[str]:
    if all(each.ratings is None for each in dataset.corpus.recordings):
        yield f"{dataset.corpus.name} has no ratings, so there are predictions but no scores."
    left_out = {"Training diverged, so the trial is left out.": result.trained.diverged}
    yield from fault_notes(left_out | result.faults)
