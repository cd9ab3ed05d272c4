import dataclasses
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
import soundfile

from jaxemo.audio import read, resample
from jaxemo.errors import JaxemoError
from jaxemo.features.psychoacoustic import FEATURES, Psychoacoustic, TimeSeries, praat
from jaxemo.features.psychoacoustic.dissonance import dissonance
from jaxemo.features.psychoacoustic.loudness import loudness_and_sharpness
from jaxemo.features.psychoacoustic.melody import melody
from jaxemo.features.psychoacoustic.roughness import roughness
from jaxemo.features.psychoacoustic.spectrum import flux_and_centroid
from jaxemo.features.psychoacoustic.tempo import tempo
from tests.features.psychoacoustic.sounds import RATE, clock, cut, harmonics, sound, sung

ALL = Psychoacoustic()
TUNE = sung([220, 262, 330, 294] * 5)


def assert_alike(actual, expected, but=()):
    """The tolerances that docs/features.md states."""
    for name, ours, theirs in zip(FEATURES, actual.T, expected.T, strict=True):
        if name in but:
            continue
        error = abs(ours - theirs)
        if name in ("melody", "prosody"):
            assert np.mean(error < 0.5) >= 0.9, name
        elif name in ("tempo", "speech_rate"):
            assert np.mean(error <= 0.02 * theirs) >= 0.9, name
        else:
            assert error.max() <= 0.01 * theirs.max(), name


@pytest.mark.parametrize("name", ["tune", "Vibe_Ace", "198-209"])
def test_the_way_a_sound_is_saved_does_not_matter(request, tmp_path, name):
    audio = TUNE if name == "tune" else cut(request.getfixturevalue("clip")(name), 0, 10)

    def saved(rate, channels, subtype):
        samples = np.tile(resample(audio, rate).samples[:, None], channels)
        soundfile.write(tmp_path / "sound.wav", samples, rate, subtype)
        return ALL.per_second(read(tmp_path / "sound.wav"))

    expected = saved(44_100, 1, "FLOAT")
    assert_alike(saved(48_000, 1, "PCM_24"), expected)
    assert_alike(saved(44_100, 2, "PCM_16"), expected)


@pytest.mark.parametrize("name", ["trumpet", "3436-172162", "Vibe_Ace"])
def test_a_sound_that_fades_into_the_rounding_of_16_bits(clip, name):
    audio = cut(resample(clip(name), RATE), 0, 30)
    rounded = sound(np.floor(audio.samples * 2**15) / 2**15)
    exact, changed = (ALL.per_second(each) for each in (audio, rounded))
    heard = [2 * cut(audio, k, k + 1).samples.var() > 1e-4 for k in range(audio.seconds)]
    centroid, melody = FEATURES.index("centroid"), FEATURES.index("melody")
    error = abs(changed - exact)[heard]
    assert error[:, centroid].max() <= 0.02 * exact[heard, centroid].max()
    assert np.mean(error[:, melody] < 0.5) >= 0.8
    assert_alike(changed, exact, but=("centroid", "melody"))


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_low_rates_agree_on_a_sound_that_fits_in_them(rate):
    assert_alike(ALL.per_second(resample(TUNE, rate)), ALL.per_second(TUNE))


def test_a_dc_offset_changes_nothing():
    assert_alike(ALL.per_second(sound(TUNE.samples + 0.3)), ALL.per_second(TUNE))


@pytest.mark.parametrize("constant", [0, 0.25])
def test_silence_is_all_zeros(constant):
    assert not ALL.per_second(sound(np.full(2 * RATE, constant))).any()
    assert not ALL.per_utterance(sound(np.full(RATE, constant))).any()


def test_dither_has_no_pace_or_pitch():
    dither = np.random.default_rng(0).triangular(-1, 0, 1, 4 * RATE).round() / 2**15
    assert not Psychoacoustic(FEATURES[-4:]).per_second(sound(dither)).any()


@pytest.mark.parametrize(
    "audio",
    [cut(TUNE, 0, 0.2), cut(TUNE, 0.1, 0.11), sound([0.5]), sound(np.sign(TUNE.samples[:RATE]))],
    ids=["0.2 s", "10 ms", "one sample", "clipped"],
)
def test_awkward_sounds_give_finite_values(audio):
    seconds, whole = ALL.per_second(audio), ALL.per_utterance(audio)
    assert (seconds.shape, whole.shape) == ((1, 10), (20,))
    assert seconds.dtype == whole.dtype == np.float32
    assert np.isfinite([*seconds[0], *whole]).all()


def test_a_pause_of_a_minute_is_silent_and_bridged():
    pause = np.concatenate([TUNE.samples, np.zeros(60 * RATE), TUNE.samples])
    values = ALL.per_second(sound(pause))
    middle = dict(zip(FEATURES, values[8:62].T, strict=True))
    assert np.isfinite(values).all()
    np.testing.assert_allclose(values[8:62, :6], 0, atol=1e-20)
    assert not middle["speech_rate"].any()
    assert middle["tempo"] == pytest.approx(120, rel=0.02)
    for contour in ("melody", "prosody"):
        assert middle[contour] == pytest.approx(12 * np.log2(270), abs=4)
    np.testing.assert_allclose(values[65:, 0], values[:5, 0], rtol=0.01)


def test_no_file_is_levelled():
    loudness = Psychoacoustic(("loudness", "dissonance"))
    quiet = sound(TUNE.samples / 10)
    assert (loudness.per_second(quiet)[:, 0] < loudness.per_second(TUNE)[:, 0] / 2).all()
    raised = dataclasses.replace(loudness, full_scale_db=114).per_second(quiet)
    np.testing.assert_allclose(raised, loudness.per_second(TUNE), rtol=1e-3)


@pytest.mark.parametrize(("name", "hop"), [("loudness", 88), ("flux", 1024), ("dissonance", 4410)])
def test_a_delay_moves_the_frames_across_the_seams_unchanged(name, hop):
    noise = np.pad(np.random.default_rng(0).normal(0, 0.05, 3 * RATE), RATE // 2)
    noise[noise != 0] -= noise[noise != 0].mean()
    early, late = (
        Psychoacoustic((name,)).frames(sound(np.pad(noise, (delay, 0))))[name].values
        for delay in (0, 5 * hop)
    )
    np.testing.assert_allclose(late[5:], early, atol=1e-3 * early.max())


def test_steady_pitch_has_no_seams():
    frames = Psychoacoustic(("melody", "prosody")).frames(sound(harmonics(220 + 0 * clock(4))))
    for times, values, _ in frames.values():
        assert values[(times > 0.1) & (times < 3.9)] == pytest.approx(12 * np.log2(220), abs=0.01)


def test_a_long_file_resampled_in_pieces_gives_the_same_frames():
    """The extractor resamples a short file whole. A model that is given the file takes pieces."""
    audio = resample(sound(np.tile(TUNE.samples, 6)), 48_000)  # longer than a chunk
    names = [name for name in FEATURES if name not in ("speech_rate", "prosody")]
    whole = Psychoacoustic(names).frames(audio)
    pieces = dict(zip(("loudness", "sharpness"), loudness_and_sharpness(audio), strict=True))
    pieces |= dict(zip(("flux", "centroid"), flux_and_centroid(audio), strict=True))
    pieces |= {model.__name__: model(audio) for model in (roughness, dissonance, tempo, melody)}
    pairs = {name: (pieces[name].values, whole[name].values) for name in names}
    # Speech rate and prosody read the audio only through these two.
    both, times = (audio, resample(audio, 16_000)), praat.frame_times(audio, 0.064, 0.01)
    pairs["pitch"] = [praat.pitch(each).values for each in both]
    pairs["intensity"] = [praat.intensity(each, times) for each in both]
    for name, (values, expected) in pairs.items():
        np.testing.assert_allclose(values, expected, atol=1e-3 * expected.max(), err_msg=name)


def test_new_lengths_do_not_recompile(caplog):
    ALL.per_utterance(TUNE)
    with jax.log_compiles():
        for length in np.linspace(0.2, 3, 8):
            ALL.per_utterance(resample(cut(TUNE, 0, length), 22_050))
        assert not caplog.records
        jax.jit(lambda x: -x)(0)
    assert caplog.records


def test_threads_do_not_disturb_each_other():
    sounds = [cut(TUNE, start, start + 1) for start in (0, 0.3, 0.6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(ALL.per_utterance, sounds))
    np.testing.assert_array_equal(together, [ALL.per_utterance(each) for each in sounds])


def test_a_domain_takes_the_papers_eight():
    music, speech = ALL.for_domain("music"), ALL.for_domain("speech")
    assert music.features == (*FEATURES[:6], "tempo", "melody")
    assert speech.features == (*FEATURES[:6], "speech_rate", "prosody")
    assert music.for_domain("speech") == speech


def test_only_the_chosen_features_are_computed(monkeypatch):
    monkeypatch.delattr("jaxemo.features.psychoacoustic.extractor.melody")
    speech = ALL.for_domain("speech")
    assert tuple(speech.frames(cut(TUNE, 0, 1))) == speech.names("second")


def test_seconds_average_valid_frames_and_bridge_gaps():
    valid = np.array([True, True, False, False, True])
    seconds = TimeSeries.of(np.array([1.1, 1.9, 1.95, 2.5, 3]), np.arange(5), valid).each_second(5)
    assert seconds.values.tolist() == [0, 0.5, 0, 4, 0]
    assert seconds.bridged().tolist() == [0.5, 0.5, 2.25, 4, 4]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["pitch"]}, "must be one of loudness, .* not 'pitch'"),
        ({"features": []}, "at least one feature"),
        ({"features": ["flux", "flux"]}, "each once"),
        ({"full_scale_db": float("nan")}, "full_scale_db must be above 0"),
        ({"dissonance_model": "sethares"}, "aures, hutchinson_knopoff"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(JaxemoError, match=message):
        Psychoacoustic(**settings)
