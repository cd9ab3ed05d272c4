"""The categorical study from features to scores."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import jax
import joblib
import numpy as np
import pandas as pd

from jaxemo.errors import JaxemoError
from jaxemo.models.svm import SVM
from jaxemo.progress import track
from jaxemo.studies.categorical import tables
from jaxemo.studies.categorical.design import Design, class_numbers, design
from jaxemo.studies.categorical.pipeline import Classifier, Front
from jaxemo.studies.categorical.predictor import Ensemble, calibrate, vote
from jaxemo.studies.categorical.protocol import Protocol
from jaxemo.studies.categorical.trials import Result, fit_fronts, fit_heads
from jaxemo.studies.dataset import Dataset, Outcome
from jaxemo.studies.methods import fault_notes, settings_of
from jaxemo.studies.normalise import Normalisation
from jaxemo.transfer.base import Method
from jaxemo.transfer.none import NoTransfer

# Predictions have collapsed if one class takes this share of them.
_COLLAPSE = 0.9

# The latest first stage and no-transfer row, which a sweep over methods would otherwise repeat.
_latest: dict[str, tuple[Front, Result]] = {}


def run(
    source: Dataset,
    target: Dataset | None,
    *,
    method: Method,
    model: Classifier | None,
    grid: Mapping[str, Sequence[float]] | None = None,
    normalise: Normalisation = "corpus",
    selection: str = "blind",
    trials: int = 20,
    seed: int = 0,
    protocol: Protocol | None = None,
) -> Outcome:
    """Fits on the labelled source and the unlabelled target, and labels the target's test part.

    Args:
        source: Every recording has one of the protocol's classes.
        target: Its labels, if it has any, serve only for scores and for ``selection="oracle"``.
        method: The transfer method, with the settings of a blind run.
        model: The classifier, or None for the method's own.
        grid: The values of the method's fields among which an oracle run chooses.
        normalise: Whose statistics scale the features.
        selection: ``blind``, or ``oracle`` for the grid's setting with the best mean test score.
        trials: The number of splits.
        seed: Settles the splits and the method's keys.
        protocol: The classes and the splits. By default the paper's.

    Returns:
        The outcome. Its details always hold ``baseline``, the same trials without transfer.
    """
    protocol = protocol or Protocol()
    if target is None:
        raise JaxemoError("A categorical study needs a target, such as target=ravdess_speech")
    _check(source, target, protocol=protocol, normalise=normalise, selection=selection)
    if model is None and not method.has_classifier:
        raise JaxemoError(f"{type(method).__name__} has no classifier of its own: use model=svm")
    method = method.for_classes(protocol.classes)
    if model is None and method.calibrated:
        protocol = dataclasses.replace(protocol, calibrate=False)
    plan = design(source, target, protocol=protocol, normalise=normalise, trials=trials, seed=seed)
    settings = settings_of(grid or {}) if selection == "oracle" else [{}]
    for setting in settings:
        given = min(len(source.names), protocol.reduce or len(source.names))
        method.replace(**setting).check(*plan.data.plan.widths, given)

    fronts, baseline = _fronts_and_baseline(plan, SVM() if model is None else model)
    labels = class_numbers(target, protocol)
    result, searched = baseline, list[float]()
    for setting in track(settings, f"Fitting {type(method).__name__}", len(settings)):
        if not isinstance(method, NoTransfer):
            fitted = method.replace(**setting)
            result = fit_heads(plan.trials, fronts, plan.data, method=fitted, model=model)
        score = _mean_score(result, plan, labels) if selection == "oracle" else 0.0
        if not searched or score > max(searched):
            best, chosen = result, setting
        searched.append(score)

    outcome = _outcome(source, target, plan, fronts=fronts, result=best, baseline=baseline)
    if chosen:
        outcome.details["grid"] = pd.DataFrame(settings).assign(
            **{protocol.oracle_metric: searched}, chosen=[each is chosen for each in settings]
        )
    return outcome


def label(
    source: Dataset, target: Dataset, *, method: Method, classes: Sequence[str]
) -> tuple[pd.DataFrame, Ensemble]:
    """Fits a calibrated method once, on every row, and labels the whole target.

    Returns:
        ``file,label,p_<class>...``, and the pipeline that gave it.
    """
    protocol = Protocol(classes, "whole", calibrate=False)
    plan = design(
        source, target, protocol=protocol, normalise="source", trials=1, seed=0, testing=False
    )
    fronts = fit_fronts(plan.trials, plan.data)
    result = fit_heads(
        plan.trials, fronts, plan.data, method=method.for_classes(classes), model=None
    )
    ensemble = _ensemble(target, plan, fronts=fronts, result=result)
    table = ensemble.table(np.asarray(result.target_scores), plan.tested)
    table.insert(0, "file", ensemble.names)
    return table, ensemble


def _check(
    source: Dataset, target: Dataset, *, protocol: Protocol, normalise: str, selection: str
) -> None:
    labels = class_numbers(source, protocol)
    if (labels < 0).any() or len(set(labels)) < 2:
        raise JaxemoError(
            f"Each recording of the source needs one of the classes {', '.join(protocol.classes)}, "
            f"and two or more must occur. Found {source.corpus.summary()}"
        )
    if selection == "oracle" and (class_numbers(target, protocol) < 0).all():
        raise JaxemoError(f"selection=oracle needs labels, and {target.corpus.name} has none")
    for dataset in (source, target):
        if normalise == "speaker" and (dataset.speaker_ids() < 0).all():
            raise JaxemoError(f"normalise=speaker needs speakers: {dataset.corpus.name} has none")


def _fronts_and_baseline(plan: Design, model: Classifier) -> tuple[Front, Result]:
    leaves, structure = jax.tree.flatten((plan.data, plan.trials, model))
    key = joblib.hash((leaves, str(structure), id(type(model))))
    if (found := _latest.get(key)) is None:
        _latest.clear()
        fronts = fit_fronts(plan.trials, plan.data)
        found = fronts, fit_heads(plan.trials, fronts, plan.data, method=NoTransfer(), model=model)
        _latest[key] = found
    return found


def _guesses(result: Result, plan: Design) -> np.ndarray:
    """Returns (trials, target rows) class numbers."""
    return np.asarray(result.target_scores[: len(plan.tested)]).argmax(axis=-1)


def _broken(result: Result) -> bool:
    """Tells whether a fit failed. Minus infinity is only a class that a trial never saw."""
    return not np.isfinite(np.max(result.target_scores, axis=-1)).all()


def _mean_score(result: Result, plan: Design, labels: np.ndarray) -> float:
    if _broken(result):
        return -np.inf
    protocol = plan.data.plan.protocol
    scores = tables.scores(labels, _guesses(result, plan), plan.tested, protocol.classes)
    return scores[scores.metric == protocol.oracle_metric].value.mean()


def _sharpness(result: Result, plan: Design) -> float:
    """Calibrates on the source speakers that the extra trials left out."""
    scores = np.asarray(result.source_scores[len(plan.tested) :])[plan.left_out]
    labels = np.asarray(plan.data.labels).argmax(axis=1)[plan.left_out.nonzero()[1]]
    usable = np.isfinite(scores.max(axis=1))
    return calibrate(scores[usable], labels[usable]) if usable.any() else 1.0


def _ensemble(target: Dataset, plan: Design, *, fronts: Front, result: Result) -> Ensemble:
    if _broken(result):
        raise JaxemoError("The method gave scores that are not finite: try smaller weights")
    fronts, heads = jax.tree.map(lambda each: each[: len(plan.tested)], (fronts, result.head))
    classes = tuple(plan.data.plan.protocol.classes)
    names = tuple(each.name for each in target.corpus.recordings)
    sharpness = _sharpness(result, plan)
    return Ensemble(fronts, heads, classes, sharpness, names, target.speaker_ids(), plan.tested)


def _outcome(
    source: Dataset,
    target: Dataset,
    plan: Design,
    *,
    fronts: Front,
    result: Result,
    baseline: Result,
) -> Outcome:
    ensemble = _ensemble(target, plan, fronts=fronts, result=result)
    classes, tested, guesses = ensemble.classes, plan.tested, _guesses(result, plan)
    labels = class_numbers(target, plan.data.plan.protocol)
    fronts, result = jax.tree.map(lambda each: each[: len(tested)], (fronts, result))
    voted = vote(np.asarray(result.target_scores), tested, ensemble.sharpness).argmax(axis=1)
    with_ensemble = np.vstack([guesses, voted]), np.vstack([tested, tested.any(axis=0)])
    trial_names = [*range(len(tested)), "ensemble"]
    details = {
        "recordings": tables.recordings(target),
        "baseline": tables.predictions(target, _guesses(baseline, plan), tested, classes),
        **tables.diagnostics(source, target, plan, fronts=fronts, result=result),
    }
    return Outcome(
        tables.scores(labels, *with_ensemble, classes, trial_names),
        tables.predictions(target, *with_ensemble, classes, trial_names),
        ensemble,
        details,
        (*plan.notes, *_notes(source, target, plan, result)),
    )


def _notes(source: Dataset, target: Dataset, plan: Design, result: Result) -> Iterator[str]:
    classes, trials = plan.data.plan.protocol.classes, len(plan.tested)
    for dataset in (source, target):
        present = {each.label for each in dataset.corpus.recordings}
        if present == {None}:
            yield f"{dataset.corpus.name} has no labels, so there are predictions but no scores."
        elif absent := [name for name in classes if name not in present]:
            yield f"{dataset.corpus.name} has no recording of {', '.join(absent)}."
    votes = (np.eye(len(classes))[_guesses(result, plan)] * plan.tested[..., None]).sum(axis=1)
    if (collapsed := votes.max(axis=1) >= _COLLAPSE * votes.sum(axis=1)).any():
        yield (
            f"Predictions collapse in {collapsed.sum()} of {trials} trials: one class, mostly "
            f"{classes[votes[collapsed].sum(axis=0).argmax()]}, takes {_COLLAPSE:.0%} or more."
        )
    yield from fault_notes(result.faults)
