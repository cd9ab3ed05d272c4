import jax
import numpy as np
import pytest

from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.features.paralinguistic.frames import RATE
from tests.features.paralinguistic.voices import steady

EXTRACTOR = Paralinguistic()
PAUSE = np.zeros(RATE, np.float32)
TWO_NOTES = Audio(np.concatenate([steady(120), PAUSE, PAUSE, PAUSE, steady(200, 2)]), RATE)
NOISE = np.random.default_rng(0).normal(size=9000)


def named(clip, unit):
    values = EXTRACTOR.per_second(clip).T if unit == "second" else EXTRACTOR.per_utterance(clip)
    return dict(zip(EXTRACTOR.names(unit), values, strict=True))


def test_an_utterance_has_1582_values_under_the_right_names():
    values = named(TWO_NOTES, "utterance")
    assert len(values) == 1582
    expected = {"f0_q1": 120, "f0_q3": 200, "f0_envelope_q2": 120, "f0_onsets": 2, "duration": 6}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert values["f0_delta_q2"] == pytest.approx(0, abs=0.05)
    assert values["loudness_p1"] == 0


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_each_second_has_its_own_pitch_at_any_rate(rate):
    f0 = named(audio.resample(TWO_NOTES, rate), "second")["f0_mean"]
    assert f0[[0, 2, 4, 5]] == pytest.approx([120, 0, 200, 200], rel=0.01)


def test_new_lengths_compile_nothing(caplog):
    EXTRACTOR.per_utterance(TWO_NOTES)
    with jax.log_compiles():
        for seconds in np.geomspace(0.01, 30, 12):
            clip = Audio(steady(150, seconds), RATE)
            EXTRACTOR.per_utterance(clip)
            assert EXTRACTOR.per_second(clip).shape == (clip.seconds, 76)
        assert not caplog.records
        jax.jit(lambda x: -x)(0)
    assert caplog.records


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [8000, 48000])
@pytest.mark.parametrize(
    "samples",
    [
        pytest.param([0.5], id="one sample"),
        pytest.param(0 * NOISE, id="silence"),
        pytest.param(0 * NOISE + 0.3, id="constant"),
        pytest.param(1e-30 * NOISE, id="tiny"),
        pytest.param(np.arange(9000) == 4000, id="click"),
        pytest.param([1, -1] * 4000, id="highest tone"),
        pytest.param(np.sign(np.sin(np.arange(9000) / 10)), id="clipped"),
        pytest.param(2**15 * steady(150), id="unscaled"),
    ],
)
def test_odd_audio_gives_finite_values(samples, rate):
    clip = Audio(np.array(samples, np.float32), rate)
    for values in (EXTRACTOR.per_utterance(clip), EXTRACTOR.per_second(clip)):
        assert values.dtype == np.float32
        assert np.isfinite(values).all()
