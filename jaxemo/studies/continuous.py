"""Arousal and valence for each second. The defaults are those of Coutinho et al. (2014)."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxemo import metrics
from jaxemo.corpora.corpus import DIMENSIONS, Corpus
from jaxemo.corpora.joined import join_utterances
from jaxemo.corpora.labels import select_classes
from jaxemo.models import Regressor
from jaxemo.studies import dimensional
from jaxemo.studies.dataset import Dataset, Outcome
from jaxemo.studies.fitted import Fitted
from jaxemo.studies.protocol import mean
from jaxemo.studies.study import Sources, Study
from jaxemo.training import Training

# Rated recordings that are typically shorter than this are utterances, and are joined.
_UTTERANCE_SECONDS = 8
_UNIT_SCALE = (-1.0, 1.0)


@dataclasses.dataclass(frozen=True)
class Protocol(dimensional.Protocol):
    """The settings of ``study=continuous``, which are those that every study has."""

    unit = "second"

    training: Training = dataclasses.field(default_factory=Training)
    _: dataclasses.KW_ONLY
    wide: int | None = 64
    reduce: int | None = 8
    method_rows: int | None = 2000

    def select(
        self, corpus: Corpus, label_map: Mapping[str, str], join: Mapping[str, Any] | None
    ) -> Corpus:
        """Joins utterances into long recordings, if there are settings for that."""
        lengths = [len(each.ratings) for each in corpus.recordings if each.ratings is not None]
        if lengths:
            has_speakers = any(each.speaker for each in corpus.recordings)
            utterances = has_speakers and float(np.median(lengths)) < _UTTERANCE_SECONDS
        else:
            utterances = any(each.label for each in corpus.recordings)
        if not (utterances and join):
            return corpus
        return join_utterances(corpus if lengths else select_classes(corpus, (), label_map), **join)

    def task(self, sources: Sequence[Corpus], target: Corpus | None) -> "Curves":
        """Returns the task on the last corpus's scale."""
        return Curves(DIMENSIONS, super().task(sources, target).scale)


@dataclasses.dataclass(frozen=True)
class Curves(dimensional.Ratings):
    """Ratings with a row for each second."""

    name = "curves"

    def targets(self, dataset: Dataset) -> np.ndarray:
        """Returns a rating, or NaN, for each second that has features."""
        parts = [np.full((len(each), 2), np.nan) for each in dataset.features]
        for part, recording in zip(parts, dataset.corpus.recordings, strict=True):
            if recording.ratings is not None:
                part[: len(recording.ratings)] = recording.ratings[: len(part)]
        return self.rescaled(np.concatenate(parts), dataset.corpus)

    def table(self, outputs: np.ndarray, voters: np.ndarray) -> pd.DataFrame:
        """Returns the time, and the mean and deviation over the trials."""
        deviation = np.sqrt(mean((outputs - mean(outputs, voters)) ** 2, voters))
        spread = pd.DataFrame(deviation, columns=self.names).add_suffix("_sd")
        return super().table(outputs, voters).join(spread).reset_index(names="time")

    def describe(self, fitted: Fitted) -> tuple[pd.DataFrame, dict[str, pd.DataFrame], list[str]]:
        """Counts the time from each segment's start."""
        predictions, details, notes = super().describe(fitted)
        details[self.name] = details[self.name].assign(time=fitted.rows.time)
        return predictions.assign(time=fitted.rows.time), details, notes

    def _scores(self, ratings: Any, values: Any, segments: Any, span: float) -> dict[str, float]:
        return metrics.continuous_scores(ratings, values, segments, span=span)

    def _notes(self, fitted: Fitted, table: pd.DataFrame) -> Iterator[str]:
        yield from super()._notes(fitted, table)
        for name in self.names:
            rated = table.dropna(subset=f"{name}_rating")
            values = rated[f"{name}_rating"].to_numpy(), rated[name].to_numpy()
            if (
                len(rated)
                and (
                    flat := np.isnan(metrics.agreement(*values, pd.factorize(rated.file)[0]).r)
                ).any()
            ):
                yield (
                    f"In {flat.sum()} of {len(flat)} recordings the rated or predicted {name} is "
                    "constant, so r and r2 leave them out."
                )


def run(
    source: Sources,
    target: Dataset | None = None,
    *,
    protocol: Protocol | None = None,
    **settings: Any,
) -> Outcome:
    """Runs a `Study` of each second, which takes the other settings, by default the paper's."""
    given = {key: value for key, value in settings.items() if value is not None}
    settings = {"model": Regressor(), "normalise": "source"} | given
    return Study(protocol or Protocol(), **settings).run(source, target)


def pool(*datasets: Dataset) -> Dataset:
    """Joins corpora, such as music and speech, into one on a scale of -1 to 1.

    As one source, they are cross-validated by speaker or piece, and scaled together. Features are
    matched by position. Names gain their corpus's as a prefix, and speakers their cast's.
    """
    corpora, task, rows = [each.corpus for each in datasets], Curves(DIMENSIONS, _UNIT_SCALE), []
    for corpus, dataset in zip(corpora, datasets, strict=True):
        ends = np.cumsum([len(each) for each in dataset.features])
        curves = np.split(task.targets(dataset), ends[:-1])
        for each, ratings, features in zip(
            corpus.recordings, curves, dataset.features, strict=True
        ):
            speaker = each.speaker and f"{corpus.cast or corpus.name}/{each.speaker}"
            name = f"{corpus.name}/{each.name}"
            rows.append(
                (dataclasses.replace(each, name=name, speaker=speaker, ratings=ratings), features)
            )
    recordings, all_features = zip(*sorted(rows, key=lambda row: row[0].order), strict=True)
    joined = Corpus(
        "+".join(each.name for each in corpora),
        "+".join(sorted({each.domain for each in corpora})),
        recordings,
        _UNIT_SCALE if all(each.scale for each in corpora) else None,
        notes=tuple(dict.fromkeys(note for each in corpora for note in each.notes)),
    )
    return Dataset(joined, all_features, datasets[0].names, datasets[0].sets)
