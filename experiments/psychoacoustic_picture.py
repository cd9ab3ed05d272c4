"""Draws all ten features of one synthetic clip, for docs/features.md."""

import functools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from jaxemo.audio import Audio
from jaxemo.corpora import synthesis
from jaxemo.features.psychoacoustic import Psychoacoustic
from jaxemo.report import drawing

OUTPUT = Path(__file__).parents[1] / "docs" / "psychoacoustic.png"
PART_SECONDS = 12
UNITS = {
    "loudness": "sone",
    "sharpness": "acum",
    "dissonance": "asper",
    "centroid": "Hz",
    "tempo": "beats/min",
    "speech_rate": "syllables/min",
    "melody": "semitones",
    "prosody": "semitones",
}


def music_then_speech() -> Audio:
    """Returns a tune that grows rougher, then a voice that grows louder, faster and higher."""
    rng, ramp = np.random.default_rng(0), np.linspace(-0.6, 0.6, 10 * PART_SECONDS)
    instrument = synthesis.Voice(pitch=330, pace=2, brightness=0.6, level=-24)
    speaker = synthesis.Voice(pitch=140, pace=4, brightness=0.8, level=-26)
    music = synthesis.play(rng, instrument, np.column_stack([0 * ramp, -ramp]))
    speech = synthesis.speak(rng, speaker, np.column_stack([ramp, np.full_like(ramp, 0.8)]))
    return Audio(np.concatenate([music, speech], dtype=np.float32), synthesis.RATE)


def draw(audio: Audio, figure: Figure) -> None:
    """Gives each feature a panel, with its valid frames and its value in each second."""
    extractor = Psychoacoustic()
    frames, seconds = extractor.frames(audio), extractor.per_second(audio)
    figure.set_size_inches(8, 6.4)
    panels = figure.subplots(5, 2, sharex=True)
    for axes, name, column in zip(panels.flat, frames, seconds.T, strict=True):
        times, values, valid = frames[name]
        axes.axvspan(PART_SECONDS, audio.duration, color="0.94")
        axes.plot(times, np.where(valid, values, np.nan), color="C5", linewidth=0.7, label="frames")
        axes.stairs(column, baseline=None, color="black", zorder=3, label="each second")
        axes.set(title=f"{name} ({UNITS.get(name, 'no unit')})", xlim=(0, audio.duration))
    figure.supxlabel("Seconds: music, then speech (shaded)", fontsize="medium")
    drawing.legend(figure)


if __name__ == "__main__":
    drawing.save(functools.partial(draw, music_then_speech()), [OUTPUT])
    Image.open(OUTPUT).convert("RGB").quantize(32).save(OUTPUT, optimize=True)  # a quarter the size
