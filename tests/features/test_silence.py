import numpy as np
import pytest

from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features.silence import Silence

RATE = 16000
NOISE = np.random.default_rng(0).normal(size=RATE).astype(np.float32)
BURSTS = NOISE * (np.arange(RATE) % 4000 < 1200)


@pytest.mark.parametrize(
    ("samples", "silent"),
    [
        (0 * NOISE, True),
        (0 * NOISE + 0.3, True),
        (10 ** (-60 / 20) * NOISE, True),
        (10 ** (-60 / 20) * BURSTS, False),
        (10 ** (-30 / 20) * NOISE, False),
    ],
    ids=["zeros", "offset", "faint hiss", "faint bursts", "loud hiss"],
)
def test_what_counts_as_silence(samples, silent):
    assert Silence().per_utterance(Audio(samples, RATE)) == silent


def test_each_second_is_judged_alone():
    samples = np.concatenate([0.1 * NOISE, 0 * NOISE, 0.1 * NOISE[:12000]])
    assert Silence().per_second(Audio(samples, RATE)).ravel().tolist() == [0, 1, 0]


def test_quiet_acted_speech_is_not_silence_even_12_db_down(data_root):
    sad = sorted((data_root / "ravdess").rglob("03-01-04-01-01-01-*"))
    sounds = [audio.read(path) for path in sad]
    assert len(sounds) == 24
    assert not any(Silence().per_utterance(Audio(each.samples / 4, each.rate)) for each in sounds)
