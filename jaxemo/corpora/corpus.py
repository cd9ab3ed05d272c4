"""What every loader returns."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxemo.audio import Segment
from jaxemo.errors import JaxemoError

DIMENSIONS = ("arousal", "valence")


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """One utterance, piece or long recording.

    Attributes:
        name: Its entry in the ``file`` column of tables. Unique within the corpus.
        path: Its audio, or None if it comes with features only.
        speaker: Who speaks or sings, if known.
        label: Its emotion class, if it has one.
        ratings: (seconds, 2) arousal and valence. Row k covers k to k + 1 s and is NaN if unrated.
        features: Precomputed, as (features,) or as (seconds, features) in step with the ratings.
        dominance: Its rating on that dimension as a whole, if it has one.
        start: Where it starts in its file, in seconds. Ratings and features count from there.
        end: Where it ends, or None at the file's end.
        channel: Its channel, counted from 0, or None for the mean of all.
    """

    name: str
    path: Path | None = None
    speaker: str | None = None
    label: str | None = None
    ratings: np.ndarray | None = None
    features: np.ndarray | None = None
    dominance: float | None = None
    start: float = 0.0
    end: float | None = None
    channel: int | None = None

    @property
    def segment(self) -> Segment | None:
        """Its audio, if it has any."""
        return Segment(self.path, self.start, self.end, self.channel) if self.path else None

    @property
    def group(self) -> str:
        """What a split must keep on one side: the speaker, or else the recording itself."""
        return self.speaker or self.name


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """Recordings in a fixed order that depends on their names alone.

    Attributes:
        name: Its name in tables.
        domain: ``music`` or ``speech``.
        recordings: The recordings.
        scale: The lowest and the highest possible rating, or None if ratings have no fixed scale.
        feature_names: The columns of the recordings' precomputed features.
        cast: Corpora with the same cast use the same speaker ids for the same people.
        notes: Sentences that a report must show, such as that the data are synthetic.
        feature_problems: Why a table's columns could not serve as precomputed features. They are
            an error only for a run that needs those features.
        possible_speakers: If its table names no speaker, the unused columns that could hold one.
    """

    name: str
    domain: str
    recordings: tuple[Recording, ...]
    scale: tuple[float, float] | None = None
    feature_names: tuple[str, ...] = ()
    cast: str | None = None
    notes: tuple[str, ...] = ()
    feature_problems: tuple[str, ...] = ()
    possible_speakers: tuple[str, ...] = ()

    def check_groups(self) -> None:
        """Refuses a split by speaker or piece while an unused column might name the speakers."""
        if self.possible_speakers:
            raise JaxemoError(
                f"{self.name} names no speaker, but {', '.join(self.possible_speakers)} could be "
                "one. Name the column with columns.speaker=HEADER, or say columns.speaker=null."
            )

    def with_recordings(self, recordings: Iterable[Recording], *notes: str) -> "Corpus":
        """Returns this corpus with other recordings, sorted by name, and with further notes."""
        ordered = tuple(sorted(recordings, key=lambda each: each.name))
        return dataclasses.replace(self, recordings=ordered, notes=(*self.notes, *notes))

    def summary(self) -> str:
        """Returns one line with the counts per class and the number of rated seconds."""
        parts = [f"{len(self.recordings)} recordings"]
        if speakers := {each.speaker for each in self.recordings if each.speaker}:
            parts.append(f"{len(speakers)} speakers")
        classes = collections.Counter(each.label for each in self.recordings if each.label)
        parts += [f"{count} {label}" for label, count in sorted(classes.items())]
        if rated := [each.ratings for each in self.recordings if each.ratings is not None]:
            parts.append(f"{np.isfinite(np.concatenate(rated)).all(axis=1).sum()} rated seconds")
        return f"{self.name}: {', '.join(parts)}"
