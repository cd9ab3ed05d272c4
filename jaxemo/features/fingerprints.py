"""The acoustic fingerprints of whole files, through the feature cache."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from jaxemo import audio
from jaxemo.audio import Audio, Segment
from jaxemo.audio.fingerprint import FRAME_RATE, fingerprint
from jaxemo.features.cache import Recipe, extract_each
from jaxemo.features.extractor import Extractor, Unit

_TILE = 120  # seconds of a long file that are in memory at a time


def whole_of(segment: Segment) -> Segment:
    """Returns all the sound of the file, channel and track from which a segment is cut."""
    return segment._replace(start=0.0, end=None)


def fingerprints(segments: Iterable[Segment]) -> dict[Segment, np.ndarray]:
    """Returns the `fingerprint` of the `whole_of` each segment.

    A part of a file that cannot be read counts as silence, since no segment may need that part.
    """
    tiles = {
        whole: _tiles(whole, extent.duration)
        for whole, extent in audio.inspect(map(whole_of, segments)).items()
        if isinstance(extent, audio.Extent)
    }
    every = [tile for each in tiles.values() for tile in each]
    recipe = Recipe(_Fingerprint(), "second")
    results = extract_each(every, recipe, on_note=lambda _: None, description="Looking for copies")
    silence = np.zeros((_TILE * FRAME_RATE, 2), np.float32)
    frames = {
        tile: result if isinstance(result, np.ndarray) else silence
        for tile, result in zip(every, results, strict=True)
    }
    return {whole: np.vstack([frames[tile] for tile in each]) for whole, each in tiles.items()}


def _tiles(whole: Segment, seconds: float) -> list[Segment]:
    starts = [float(number * _TILE) for number in range(max(1, round(seconds / _TILE)))]
    ends = [*starts[1:], None]
    return [whole._replace(start=start, end=end) for start, end in zip(starts, ends, strict=True)]


@dataclasses.dataclass(frozen=True)
class _Fingerprint(Extractor):
    """Lets the cache hold a fingerprint's frames."""

    version = 1

    def names(self, unit: Unit) -> tuple[str, ...]:
        return "code", "amplitude"

    def per_second(self, audio: Audio) -> np.ndarray:
        return fingerprint(audio)

    per_utterance = per_second
