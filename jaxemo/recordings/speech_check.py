"""A second opinion on the detector's speech, from the encoder's features.

The detector hears a voice in some cries and other sounds. The encoder was made to recognise words,
so its features tell those from speech far better, and they have been computed anyway.
"""

from typing import NamedTuple

import numpy as np

from jaxemo.recordings.passages import Passage, Segmented

_NEAR = 5  # seconds. Beside speech, a laugh or a murmur belongs to the conversation.


class SpeechCheck(NamedTuple):
    """A linear test of a passage's features, which is above 0 for speech. Checkpoints store it.

    Attributes:
        weights: (features,).
        offset: What is added to their product with the features.
    """

    weights: np.ndarray
    offset: float

    def apply(self, recording: Segmented) -> Segmented:
        """Drops the passages that fail and have no speech near them. With none left, it is noise.

        A passage that the user gave or labelled always stays.
        """
        is_speech = list(map(self._passes, recording.passages))
        starts, ends = np.array(list(map(_times, recording.passages))).T
        kept = [
            each
            for each, start, end in zip(recording.passages, starts, ends, strict=True)
            if ((starts < end + _NEAR) & (ends > start - _NEAR) & is_speech).any()
        ]
        return recording._replace(passages=kept or [Passage(recording.source, "noise")])

    def score(self, passage: Passage) -> float:
        """Returns the test's value for a passage that has its features."""
        return float(passage.values @ self.weights + self.offset)

    def _passes(self, passage: Passage) -> bool:
        if passage.values is None or passage.is_given or passage.label:
            return True
        return self.score(passage) > 0


def _times(passage: Passage) -> tuple[float, float]:
    return passage.segment.start, np.inf if passage.segment.end is None else passage.segment.end
