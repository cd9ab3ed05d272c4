"""The one model type, and the one route from audio to a table."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import scipy  # loads its parts on first use

from jaxemo.audio import Samples, Segment, duration, identity
from jaxemo.corpora.annotations.turn import Turn
from jaxemo.corpora.labels import canonical
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.function import SoundFunction
from jaxemo.features.pretrained.extractor import Pretrained
from jaxemo.recordings import columns
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import Detection, detect_all
from jaxemo.recordings.extraction import Predicted, with_states, with_values
from jaxemo.recordings.given import at_turns
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.passages import Passage, Segmented
from jaxemo.recordings.pieces import Joiner, in_pieces
from jaxemo.recordings.rules import Rule, Stretches
from jaxemo.recordings.speech_check import SpeechCheck
from jaxemo.recordings.vocals import without_vocals
from jaxemo.studies.ensemble import Ensemble

_CONVERSATION = 20  # seconds. A longer recording is taken to be real talk, and not one utterance.


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A rule for segmenting, a recipe of features and a fitted predictor.

    `read` takes audio to the features of passages. `predict` or `adapt` takes those to a table.

    Attributes:
        rule: How a recording is cut into passages.
        recipe: The features, or None if the predictor was fitted on precomputed ones.
        extractor_version: The version of the extractor that the predictor was fitted with.
        predictor: A study's ensemble, or a labeller, which can also adapt.
        classes: For a labeller, the table's classes. They include any that the detector decides.
        scored: The name of each segment that a study scored, by the `identity` of its content.
        smoothing: For a predictor of seconds that has no memory, the SD in seconds of the Gaussian
            that smooths its outputs. With 0, a recording's passages are predicted as one sequence.
        music: The model that takes the passages of music, if this one is for speech alone.
        vocals: What tells a song's vocals, which go to `music`, from a speaker over music.
        joiner: What ends a stretch where the voice changes. With it, speech is encoded in pieces.
        check: What takes the emotion from sounds that the detector mistook for speech.
        scrap: A passage with fewer seconds of speech than this gets less certain probabilities.
    """

    rule: Rule
    recipe: Recipe | None
    extractor_version: int | None
    predictor: Ensemble | Labeller
    classes: tuple[str, ...] = ()
    scored: dict[str, str] = dataclasses.field(default_factory=dict)
    smoothing: float = 0
    music: "Model | None" = None
    vocals: SpeechCheck | None = None
    joiner: Joiner | None = None
    check: SpeechCheck | None = None
    scrap: float = 0

    @property
    def per_second(self) -> bool:
        """Whether each second gets a row, and not each passage."""
        return self._checked_recipe().unit == "second"

    def with_encoder(self, folder: str | Path) -> Self:
        """Returns the model with its encoder read from a folder that holds the same weights."""
        recipe = self._checked_recipe()
        names = [each.model for each in recipe.extractor.parts() if isinstance(each, Pretrained)]
        if not names:
            raise JaxemoError(f"This model uses no pretrained encoder, so it cannot use {folder}")
        if (extractor := recipe.extractor.with_weights(Path(folder))) is recipe.extractor:
            raise JaxemoError(
                f"{folder} holds other weights than this model was fitted with: {', '.join(names)}"
            )
        recipe = dataclasses.replace(recipe, extractor=extractor)
        music = self.music and self.music.with_encoder(folder)
        return dataclasses.replace(self, recipe=recipe, music=music)

    def with_classes(self, classes: str | Sequence[str]) -> Self:
        """Returns a labeller's model for some of its classes, spelled as given, or for ``all``."""
        if not isinstance(self.predictor, Labeller):
            raise JaxemoError("The classes of this model cannot be chosen")
        names = [classes] if isinstance(classes, str) else list(classes)
        labeller = self.predictor.using(self.predictor.classes if names == ["all"] else names)
        sounds = tuple(each for each in self.classes if each not in self.predictor.classes)
        return dataclasses.replace(self, predictor=labeller, classes=labeller.in_use + sounds)

    def read(
        self,
        sources: Sequence[Segment],
        log: Log,
        *,
        channels: bool = False,
        turns: Mapping[Path | Samples, Sequence[Turn]] | None = None,
    ) -> Iterable[Segmented]:
        """Segments recordings and extracts their features. Bad recordings go to the log.

        Args:
            sources: The recordings.
            log: Takes the problems and the notes.
            channels: Whether each channel is segmented by itself.
            turns: The user's own segments of some files, which take the place of the rule's.
        """
        recipe = self._checked_recipe()
        given = {each: turns[each.path] for each in sources if turns and each.path in turns}
        detections = detect_all([e for e in sources if e not in given], log, channels=channels)
        if self.vocals:
            detections = without_vocals(detections, recipe, self.vocals, log)
        found = {each.source: self.segment(each) for each in detections}
        found |= at_turns(given, log, channels=channels)
        return self.extract([found[each] for each in dict.fromkeys(sources) if each in found], log)

    def segment(self, detection: Detection) -> Segmented:
        """Applies the rule. A recording that the model's study scored stays whole, as it was."""
        found, source = self.rule(detection), detection.source
        found = in_pieces(found, detection) if self.joiner else found
        if not (self.scored and (name := self.scored.get(identity(source)))):
            return found
        whole = Passage(source, "", [source], np.arange(len(found.sounds)))
        return found._replace(passages=[whole], name=name)

    def extract(self, recordings: Sequence[Segmented], log: Log) -> Iterable[Segmented]:
        """Gives the passages their values. Iterate once: hidden states are fetched on the way."""
        if self.music:
            recordings = with_values(recordings, self.music._function(), log, "music")
        recordings = with_values(recordings, self._function(), log, joiner=self.joiner)
        recordings = list(map(self.check.apply, recordings)) if self.check else recordings
        return with_states(recordings, self._checked_recipe(), log)

    def adapt(
        self,
        recordings: Sequence[Segmented],
        shares: Mapping[str, float] | None = None,
        *,
        channels: bool = False,
    ) -> tuple[pd.DataFrame, Self]:
        """Adapts to the recordings of one domain. Returns their table, and the adapted model.

        Args:
            recordings: With their features.
            shares: The share that the passages are expected to have of some or all `classes`.
            channels: Whether each channel of each recording is a speaker.
        """
        if not isinstance(self.predictor, Labeller):
            raise JaxemoError("This model cannot adapt: use predict")
        speakers = [
            _speaker(each, passage, channels)
            for each in recordings
            for passage in each.passages
            if passage.values is not None
        ]
        features = [row for each in recordings for row in each.features]
        labels = [e.label for each in recordings for e in each.passages if e.values is not None]
        shares = _among(shares or {}, self.predictor.in_use)
        talk = sum(len(e.features) for e in recordings if duration(e.source.whole) >= _CONVERSATION)
        outputs, adapted = self.predictor.adapt(
            features, speakers, shares, labels=labels, talk=talk / max(len(features), 1)
        )
        return self._rows(recordings, outputs), dataclasses.replace(self, predictor=adapted)

    def predict(self, recordings: Iterable[Segmented]) -> pd.DataFrame:
        """Returns the table of recordings that have their features, each predicted by itself."""
        if self.per_second:
            recordings = list(recordings)
            return columns.curves(recordings, list(map(self._curves, recordings)))
        done, outputs = [], []
        for each in recordings:
            done.append(each._replace(states=None))
            outputs += [self._outputs(each)] if each.features else []
        return self._rows(done, pd.concat(outputs or [self._no_outputs()]))

    def _outputs(self, recording: Segmented) -> pd.DataFrame:
        features = np.vstack(recording.features)
        return self.predictor.predict(recording.name, features, recording.states)

    def _curves(self, recording: Segmented) -> list[np.ndarray]:
        """Returns the (seconds, columns) outputs of each passage."""
        if self.smoothing or not recording.features:
            music = self.music or self
            models = (music if each.kind == "music" else self for each in recording.passages)
            return list(map(smoothed, recording.features, (each.smoothing for each in models)))
        ends = np.cumsum(list(map(len, recording.features)))
        return np.split(self._outputs(recording)[columns.CURVES].to_numpy(), ends[:-1])

    def _no_outputs(self) -> pd.DataFrame:
        """Returns the predictor's columns, with no rows."""
        if isinstance(self.predictor, Labeller):
            return self.predictor.adapt([])[0]
        task = self.predictor.task
        return task.table(np.ones((1, 0, len(task.names))), np.ones((1, 0), bool))

    def _rows(self, recordings: Sequence[Segmented], outputs: pd.DataFrame) -> pd.DataFrame:
        timed = isinstance(self.rule, Stretches) and not self.rule.keep_utterances
        if self.scrap:
            seconds = [
                e.part_seconds.sum()
                for each in recordings
                for e in each.passages
                if e.values is not None
            ]
            outputs = softened(outputs, np.minimum(np.divide(seconds, self.scrap), 1) ** 0.5)
        return columns.rows(recordings, outputs, self.classes, timed=timed)

    def _function(self) -> SoundFunction:
        """Returns what the cache computes. A predictor without memory is applied right there."""
        if self.smoothing and isinstance(self.predictor, Ensemble):
            return Predicted(self._checked_recipe(), self.predictor)
        return self._checked_recipe()

    def _checked_recipe(self) -> Recipe:
        """Returns the recipe, if it still gives the features that the predictor was fitted on."""
        if self.recipe is None:
            raise JaxemoError(
                "This model was fitted on precomputed features, so it cannot take audio"
            )
        extractor = self.recipe.extractor
        if extractor.version != self.extractor_version:
            raise JaxemoError(
                f"This model was fitted on version {self.extractor_version} of the "
                f"{type(extractor).__name__} features, and this is version {extractor.version}: "
                "fit it again"
            )
        return self.recipe


def smoothed(values: np.ndarray, seconds: float) -> np.ndarray:
    """Returns the Gaussian mean over time of a passage's (seconds, columns), clipped to -1 to 1."""
    padded = np.column_stack([values, np.ones(len(values))])
    sums = scipy.ndimage.gaussian_filter1d(padded, seconds, axis=0, mode="constant")
    return np.clip(sums[:, :-1] / sums[:, -1:], -1, 1)


def softened(outputs: pd.DataFrame, powers: np.ndarray) -> pd.DataFrame:
    """Raises each row's probabilities to its power, and makes them add up to 1 again."""
    raised = outputs.filter(regex="^p_").pow(powers, axis=0)
    return outputs.assign(**raised.div(raised.sum(axis=1), axis=0))


def _speaker(recording: Segmented, passage: Passage, channels: bool) -> Hashable:
    """Returns who speaks, if that is known. A diariser's names hold within one recording only."""
    if channels and not passage.speaker:
        return recording.source.whole, passage.segment.channel
    return recording.speaker or (passage.speaker and (recording.source.whole, passage.speaker))


def _among(shares: Mapping[str, float], classes: Sequence[str]) -> dict[str, float]:
    """Returns the shares of a predictor's classes in what the detector's own classes leave."""
    known = set(map(canonical, classes))
    left = 1 - sum(share for name, share in shares.items() if canonical(name) not in known)
    return {n: share / left for n, share in shares.items() if canonical(n) in known and left > 0}
