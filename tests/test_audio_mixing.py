"""The mix to mono is the mean of the channels, except where that would lose speech."""

import functools
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy import signal

from jaxemo import audio
from jaxemo.audio import Segment, mixing
from jaxemo.corpora import synthesis
from tests.films import RATE, film

SECONDS = 6
TIME = np.arange(SECONDS * RATE) / RATE
SILENCE = np.zeros(len(TIME), "f")


@functools.cache
def voice(seed=0):
    speaker = synthesis.Voice(pitch=130 + 37 * seed, pace=4.5, brightness=0.8, level=-26)
    said = synthesis.speak(np.random.default_rng(seed), speaker, np.zeros((120, 2)))
    return np.float32(said[said != 0][: len(TIME)])


def noise(seed, decibels=0):
    """White noise, at a level against that of a voice."""
    scale = voice().std() * 10 ** (decibels / 20)
    return np.float32(np.random.default_rng(seed).normal(0, scale, len(TIME)))


def during(start, end):
    return (start <= TIME) & (end > TIME)


def mixed(*channels, centre=None):
    return audio.mix(np.float32(np.column_stack(channels)), RATE, centre)


def gain(mix, part, where=slice(None)):
    """The factor with which a mix holds a part."""
    return mix[: len(part)][where] @ part[where] / (part[where] @ part[where])


def likeness(mix, part):
    """The highest correlation at any delay, since an encoder may add one."""
    return signal.correlate(mix, part).max() / np.linalg.norm(mix) / np.linalg.norm(part)


@pytest.mark.parametrize("span", [(0, 6), (3.0037, 6), (0, 1.2345), (2.0111, 2.1222)])
def test_an_inverted_copy_is_turned_back_to_the_sample(span):
    other = np.where(during(*span), -voice(), voice())
    np.testing.assert_array_equal(mixed(voice(), other), voice())


@pytest.mark.parametrize(("scale", "decibels"), [(0.3, -40), (2, -20), (1, -6)])
@pytest.mark.parametrize("span", [(0, 6), (2, 2.4)])
def test_an_inversion_is_found_at_unequal_gains_and_under_noise(scale, decibels, span):
    inverted = during(*span)
    other = scale * np.where(inverted, -voice(), voice())
    mix = mixed(voice() + noise(1, decibels) + 0.05, other + noise(2, decibels))
    for where in inverted, slice(None):
        assert gain(mix - 0.025, voice(), where) == pytest.approx((1 + scale) / 2, rel=0.06)


@pytest.mark.parametrize("codec", ["libmp3lame", "aac", "libopus"])
def test_an_inversion_is_found_after_a_lossy_codec(tmp_path, codec):
    channels = np.c_[voice(), np.where(TIME % 2 < 0.7, -voice(), voice())]
    path = film(tmp_path / "a.mka", {"samples": channels, "layout": "stereo"}, codec=codec)
    left = audio.read(Segment(path, channel=0)).samples
    assert gain(audio.read(path).samples, left) == pytest.approx(1, abs=0.03)


def test_a_tone_and_pairs_of_channels_do_not_cancel():
    tone = 0.3 * np.sin(2 * np.pi * 440 * TIME)
    assert gain(mixed(tone + noise(1, -20), -tone + noise(2, -20)), tone) > 0.99
    np.testing.assert_allclose(mixed(voice(), voice(), -voice(), -voice()), voice(), atol=1e-7)


def reverberant(seed):
    room = noise(seed)[:4000] * np.exp(-np.arange(4000) / 800)
    return signal.fftconvolve(voice(), room)[: len(TIME)]


ORDINARY = {
    "dual mono": lambda: (voice(), voice()),
    "a call": lambda: (voice(), voice(1)),
    "one side": lambda: (voice(), SILENCE),
    "a faint inverted echo": lambda: (voice(), -0.1 * voice()),
    "microphones apart": lambda: (voice(), np.roll(voice(), 60)),
    "a hall": lambda: (reverberant(1), reverberant(2)),
    "opposite offsets": lambda: (noise(1, -40) + 0.1, noise(2, -40) - 0.1),
    "six microphones": lambda: [voice(each) for each in range(6)],
    "eight, of which the fourth is off": lambda: [
        voice(each) * during(0.75 * each, 0.75 * each + 0.75) * (each != 3) for each in range(8)
    ],
    "a film with a silent centre": lambda: (voice(), voice(), SILENCE, SILENCE, noise(1), noise(2)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_channels_give_exactly_their_mean(name):
    channels = np.float32(ORDINARY[name]())
    np.testing.assert_array_equal(mixed(*channels), sum(channels) / np.float32(len(channels)))


def surround(layout):
    """A voice in the centre, bass in the LFE, and louder noise in every other channel."""
    special = {"FC": voice() * (TIME % 3 > 1.2), "LFE": 0.2 * np.sin(2 * np.pi * 50 * TIME)}
    channels = [special.get(name, noise(at, 3)) for at, name in enumerate(layout.split("+"))]
    return np.column_stack(channels), special["FC"]


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mkv", "aac", "FL+FR+FC+LFE+BL+BR"),
        ("a.mp4", "aac", "FL+FR+FC+LFE+BL+BR+SL+SR"),
        ("a.webm", "libopus", "FL+FR+FC+LFE+BL+BR"),
        ("a.flac", "flac", "FL+FR+FC+LFE+SL+SR"),
        ("a.wav", "pcm_s16le", "FL+FR+FC+SL+SR"),
        ("a.mov", "pcm_s16le", "FL+FC+FR+SL+SR+LFE"),
        ("no layout.mkv", "pcm_s16le", "FL+FR+FC+LFE+BL+BR"),
        ("no layout.aiff", "pcm_s16be", "FL+FR+FC+LFE+BL+BR+SL+SR"),
    ],
)
def test_a_film_is_mixed_to_its_centre(tmp_path, name, codec, layout):
    channels, dialogue = surround(layout)
    path = film(tmp_path / name, {"samples": channels, "layout": layout}, codec=codec)
    assert likeness(audio.read(path).samples, dialogue) > 0.9
    assert not audio.has_distinct_channels(path)


def test_a_broadcast_that_turns_from_stereo_to_surround_is_mixed_to_its_centre(tmp_path):
    channels, dialogue = surround(layout := "FL+FR+FC+LFE+BL+BR")
    stereo = {"samples": np.c_[voice(1), voice(1)], "layout": "stereo"}
    parts = [stereo, {"samples": channels, "layout": layout}]
    content = b"".join(film(tmp_path / "a.aac", each, codec="aac").read_bytes() for each in parts)
    (tmp_path / "joined.aac").write_bytes(content)
    assert likeness(audio.read(Segment(tmp_path / "joined.aac", 6.2)).samples, dialogue) > 0.9


def test_a_film_keeps_the_speech_that_is_not_in_its_centre():
    front, centre = voice(1) * during(3.5, 6), voice() * during(0, 1)
    late = mixed(front, front, centre, SILENCE, SILENCE, SILENCE, centre=2)
    np.testing.assert_allclose(late, (2 * front + centre) / 6, atol=1e-7)
    turns = [voice(each) * during(each, each + 1) + noise(each, -40) for each in range(6)]
    mix = mixed(*turns, centre=2)
    assert [gain(mix, each) for each in turns] == pytest.approx([1 / 6] * 6, rel=0.02)


def test_a_centre_that_holds_only_hiss_does_not_fade_the_speech_of_the_front():
    front, hiss = voice() * (TIME % 3 > 1.8), [noise(each, -35) for each in range(6)]
    mix = mixed(front + hiss[0], front + hiss[1], *hiss[2:], centre=2)
    assert gain(mix, front) == pytest.approx(2 / 6, rel=0.01)


def long_and_flipping(repeats):
    sound = np.tile(voice(), repeats)
    signs = np.where(np.arange(len(sound)) / RATE % 6.6 < 0.9, -1, 1)
    hiss = np.random.default_rng(0).normal(0, 0.01, (len(sound), 2))
    return np.float32(np.c_[sound, signs * sound] + hiss)


def test_files_segments_and_blocks_of_any_size_give_the_mix_of_the_array(tmp_path):
    samples = long_and_flipping(8)
    expected = audio.mix(samples, RATE)
    for size in (997, len(samples)):
        blocks = np.split(samples, range(size, len(samples), size))
        streamed = np.concatenate([mono for _, mono in mixing.with_mix(blocks, RATE)])
        np.testing.assert_array_equal(streamed, expected)
    soundfile.write(path := tmp_path / "a.wav", samples, RATE, "FLOAT")
    for start, end in (0, 48), (0.5, 0.75), (19.5, 20.5), (40, 47):
        found = audio.read(Segment(path, start, end)).samples
        np.testing.assert_array_equal(found, expected[int(start * RATE) : int(end * RATE)])


def test_the_memory_for_a_segment_does_not_grow_with_its_file(tmp_path):
    peaks = []
    for repeats in (15, 45):
        soundfile.write(path := tmp_path / f"{repeats}.wav", long_and_flipping(repeats), RATE)
        tracemalloc.start()
        audio.read(Segment(path, SECONDS * repeats - 1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("length", [1, 2, 321])
@pytest.mark.parametrize("channels", [2, 6])
def test_a_few_samples_are_mixed(length, channels):
    samples = np.tile(voice()[:length, None], channels)
    np.testing.assert_allclose(audio.mix(samples, RATE), voice()[:length], atol=1e-7)


@pytest.mark.parametrize("codec", ["pcm_s16le", "aac", "libopus"])
def test_only_channels_that_differ_are_distinct(tmp_path, codec):
    def is_distinct(name, *channels):
        track = {"samples": np.column_stack(channels), "layout": "stereo"}
        return audio.has_distinct_channels(film(tmp_path / f"{name}.mka", track, codec=codec))

    assert not is_distinct("copies", voice(), voice())
    assert not is_distinct("inverted", voice(), -0.5 * voice())
    assert is_distinct("call", voice() + 0.3 * voice(1), voice(1) + 0.3 * voice())
    assert not audio.has_distinct_channels(Segment(tmp_path / "call.mka", channel=1))


def test_a_long_call_that_opens_in_dual_mono_has_distinct_channels(tmp_path):
    left, right = np.tile(voice(), 30), np.r_[np.tile(voice(), 25), np.tile(voice(1), 5)]
    soundfile.write(tmp_path / "call.wav", np.c_[left, right], RATE)
    soundfile.write(tmp_path / "mono.wav", left, RATE)
    assert audio.has_distinct_channels(tmp_path / "call.wav")
    assert not audio.has_distinct_channels(tmp_path / "mono.wav")
