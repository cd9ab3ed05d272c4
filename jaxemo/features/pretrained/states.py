"""What fine-tuning needs of a recording: an encoder's features, and its states lower down."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features.extractor import Extractor, Unit
from jaxemo.features.pretrained.extractor import Pretrained


class _Utterances(Extractor):
    def per_second(self, audio: Audio) -> np.ndarray:
        raise JaxemoError(
            "An encoder is fine-tuned to a target for each segment, not for each second"
        )


@dataclasses.dataclass(frozen=True)
class States(_Utterances):
    """An encoder's named features, followed in the same vector by states that `split` takes out.

    Attributes:
        features: The encoder, and the layers that it pools.
        blocks: The states are the input of so many blocks, which end at its deepest layer.
    """

    features: Pretrained
    blocks: int

    def __post_init__(self) -> None:
        if not isinstance(self.features, Pretrained):
            raise JaxemoError("model=finetune needs an encoder: features=whisper or wav2vec2")
        if not 1 <= self.blocks <= (deepest := max(self.features.layers)):
            raise JaxemoError(
                f"model.blocks={self.blocks} is not from 1 to {deepest}, the deepest of "
                "features.layers"
            )

    @property
    def version(self) -> int:  # type: ignore[override]
        """Rises with that of either part."""
        return self.features.version + _Steps.version

    @property
    def layer(self) -> int:
        """That of the states."""
        return max(self.features.layers) - self.blocks

    @property
    def rate(self) -> float:
        """States in a second."""
        return self.features.frame_rate / self.features.encoder.stride

    def names(self, unit: Unit) -> tuple[str, ...]:
        """Returns those of the features. The states have none."""
        return self.features.names(unit)

    def per_utterance(self, audio: Audio) -> np.ndarray:
        """Returns a vector whose length depends on the recording's."""
        return np.hstack([each.per_utterance(audio) for each in self.parts()])

    def split(self, values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Returns such a vector's features, and the (steps, width) states of each window."""
        width = self.features.encoder.width
        named = 2 * width * len(self.features.layers)
        features, (count,), rest = np.split(values, [named, named + 1])
        lengths, states = np.split(rest, [int(count)])
        return features, np.split(states.reshape(-1, width), lengths.astype(int).cumsum()[:-1])

    def with_weights(self, folder: Path) -> Self:
        """Offers the folder to the encoder."""
        features = self.features.with_weights(folder)
        return self if features is self.features else dataclasses.replace(self, features=features)

    def parts(self) -> tuple[Extractor, ...]:
        """Returns the features, which are cached as in any other run, and the states."""
        lower = dataclasses.replace(self.features, layers=(self.layer,), unit_states=False)  # type: ignore[call-arg]
        return self.features, _Steps(lower, lower.version)


@dataclasses.dataclass(frozen=True)
class _Steps(_Utterances):
    """The number of windows, the steps in each, and all their states at an encoder's one layer."""

    version = 1
    batch_seconds = Pretrained.batch_seconds
    encoder: Pretrained
    encoder_version: int  # for the cache's key

    def names(self, unit: Unit) -> tuple[str, ...]:
        return ()

    def per_utterance(self, audio: Audio) -> np.ndarray:
        return self.each([audio], "utterance")[0]

    def each(self, sounds: Sequence[Audio], unit: Unit) -> list[np.ndarray]:
        if unit == "second":
            return super().each(sounds, unit)
        return [
            np.hstack(
                [len(windows), *(e.shape[1] for e in windows), *(e.ravel() for e in windows)],
                dtype=np.float32,
            )
            for windows in self.encoder.states(sounds)
        ]
