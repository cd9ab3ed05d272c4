"""One run of either study, from corpora to an outcome."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.joined import join_utterances
from jaxemo.corpora.labels import select_classes
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.files import digest
from jaxemo.progress import say
from jaxemo.studies import categorical, continuous
from jaxemo.studies.checkpoint import Checkpoint
from jaxemo.studies.dataset import Dataset, Outcome, Predictor, with_features
from jaxemo.studies.normalise import Normalisation
from jaxemo.transfer.base import Method

# Speech corpora hold no more than this, though some are saved at a higher rate.
SPEECH_BANDWIDTH = 8000.0
# Rated recordings that are typically shorter than this are utterances, and are joined.
_UTTERANCE_SECONDS = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """Everything that ``jaxemo run`` is told.

    Attributes:
        protocol: The settings of one of the two studies, which also say which it is.
        source: The labelled corpus.
        target: The corpus to score, or None to cross-validate a continuous study in its source.
        extractor: The features, or None for the corpora's precomputed ones.
        method: The transfer method.
        model: The net or the classifier, or None for the method's own classifier.
        normalise: Whose statistics scale the features.
        grid: The values of the method's fields to select among.
        selection: ``blind``, or ``oracle`` to select on test labels as the papers do.
        trials: The number of trials.
        seed: Settles all that is random.
        bandwidth: The frequency in Hz to which audio is limited, ``auto``, or None for no limit.
        label_map: From a corpus's label to the class that it counts as.
        join: The ``points`` and ``seconds`` with which a continuous study joins utterances.
    """

    protocol: categorical.Protocol | continuous.Protocol
    source: Corpus
    target: Corpus | None
    extractor: Extractor | None
    method: Method
    model: Any
    normalise: Normalisation
    grid: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    selection: str = "blind"
    trials: int = 20
    seed: int = 0
    bandwidth: float | str | None = "auto"
    label_map: Mapping[str, str] = dataclasses.field(default_factory=dict)
    join: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.normalise not in get_args(Normalisation):
            raise JaxemoError(f"normalise={self.normalise} is not source, corpus or speaker")
        if self.selection not in ("blind", "oracle"):
            raise JaxemoError(f"selection={self.selection} is not blind or oracle")
        if not isinstance(self.trials, int) or self.trials < 1:
            raise JaxemoError(f"trials={self.trials} is not a whole number from 1 up")
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**31:
            raise JaxemoError(f"seed={self.seed} is not a whole number from 0 to {2**31 - 1}")
        if not isinstance(self.bandwidth, int | float) and self.bandwidth not in ("auto", None):
            raise JaxemoError(f"bandwidth={self.bandwidth} is not auto, null or a number of Hz")
        if not isinstance(self.label_map, Mapping):
            raise JaxemoError("A label map is written like +label_map.excitement=happiness")
        fields = {field.name for field in dataclasses.fields(self.method)}
        if wrong := [key for key, values in self.grid.items() if key not in fields or not values]:
            raise JaxemoError(f"method.grid needs the method's fields, each with values: {wrong}")
        is_classifier = self.model is None or hasattr(self.model, "fit")
        if is_classifier != (self.unit == "utterance"):
            raise JaxemoError(
                "study=categorical takes model=svm, nearest or own, and study=continuous takes "
                "model=lstm or srn"
            )

    @property
    def unit(self) -> Unit:
        """What a row of features describes."""
        return "utterance" if isinstance(self.protocol, categorical.Protocol) else "second"


class Prepared(NamedTuple):
    """A job's data.

    Attributes:
        datasets: The source's, then the target's if there is one. The last is the one scored.
        recipe: How the last one's features were extracted, or None if they were precomputed.
    """

    datasets: tuple[Dataset, ...]
    recipe: Recipe | None


def prepare(job: Job) -> Prepared:
    """Selects or joins the recordings, and gets their features."""
    corpora = [_for_study(corpus, job) for corpus in (job.source, job.target) if corpus]
    for corpus in corpora:
        say(corpus.summary())
    if job.extractor is None:
        return Prepared(_precomputed(corpora, job.unit), None)
    _check_audio(corpora)
    shared = shared_bandwidth(corpora)
    bandwidth = shared if isinstance(job.bandwidth, str) else job.bandwidth and float(job.bandwidth)
    datasets = []
    for corpus in corpora:
        recipe = Recipe(job.extractor.for_domain(corpus.domain), job.unit, bandwidth)
        datasets.append(with_features(corpus, recipe))
    return Prepared(tuple(datasets), recipe)


def run(job: Job, prepared: Prepared) -> tuple[Outcome, Checkpoint]:
    """Runs the job's study."""
    source, target = (*prepared.datasets, None)[:2]
    study: Any = categorical if job.unit == "utterance" else continuous
    shared = ("method", "grid", "model", "normalise", "selection", "trials", "seed", "protocol")
    outcome = study.run(source, target, **{name: getattr(job, name) for name in shared})
    return outcome, checkpoint_of(outcome.predictor, prepared.datasets[-1].corpus, prepared.recipe)


def checkpoint_of(predictor: Predictor, scored: Corpus, recipe: Recipe | None) -> Checkpoint:
    """Returns a predictor with all that it needs to hear audio and to know what it has scored."""
    if recipe is None:
        return Checkpoint(predictor, None, None, {})
    names = {digest(each.path): each.name for each in scored.recordings if each.path}
    return Checkpoint(predictor, recipe, recipe.extractor.version, names)


def shared_bandwidth(corpora: Sequence[Corpus]) -> float:
    """Returns the bandwidth that all files have."""
    limits = [SPEECH_BANDWIDTH] if any(each.domain == "speech" for each in corpora) else []
    return min(limits + [audio.sample_rate(path) / 2 for path in _paths(corpora)])


def _check_audio(corpora: Sequence[Corpus]) -> None:
    for corpus in corpora:
        if not all(each.path for each in corpus.recordings):
            raise JaxemoError(f"{corpus.name} has features but no audio: use features=precomputed")
    audio.check_all(_paths(corpora))


def _paths(corpora: Sequence[Corpus]) -> list[Path]:
    return [each.path for corpus in corpora for each in corpus.recordings if each.path]


def _for_study(corpus: Corpus, job: Job) -> Corpus:
    if isinstance(job.protocol, categorical.Protocol):
        return select_classes(corpus, job.protocol.classes, job.label_map)
    lengths = [len(each.ratings) for each in corpus.recordings if each.ratings is not None]
    if lengths:
        has_speakers = any(each.speaker for each in corpus.recordings)
        utterances = has_speakers and float(np.median(lengths)) < _UTTERANCE_SECONDS
    else:
        utterances = any(each.label for each in corpus.recordings)
    if not (utterances and job.join and job.extractor):
        return corpus
    corpus = corpus if lengths else select_classes(corpus, (), job.label_map)
    return join_utterances(corpus, **job.join, seed=job.seed)


def _precomputed(corpora: Sequence[Corpus], unit: Unit) -> tuple[Dataset, ...]:
    """Returns the corpora's own features, matched by name and in the source's order."""
    names, datasets = corpora[0].feature_names, []
    for corpus in corpora:
        raise_together(f"{corpus.name}'s columns cannot be features", corpus.feature_problems)
        features = [each.features for each in corpus.recordings if each.features is not None]
        if not corpus.feature_names or len(features) < len(corpus.recordings):
            raise JaxemoError(f"{corpus.name} has no precomputed features")
        if features[0].ndim != (1 if unit == "utterance" else 2):
            raise JaxemoError(f"This study needs a row for each {unit}, which {corpus.name} lacks")
        odd = sorted(set(names) ^ set(corpus.feature_names))
        raise_together("Only one of the corpora has these features", odd)
        place = {name: column for column, name in enumerate(corpus.feature_names)}
        order = np.array([place[name] for name in names])
        datasets.append(Dataset(corpus, tuple(each[..., order] for each in features), names))
    return tuple(datasets)
