"""Praat's analyses, and speech rate and prosody, which build on them."""

import numpy as np
import pytest

from experiments import psychoacoustic_peers as peers
from jaxemo.audio import resample
from jaxemo.features.psychoacoustic import praat
from jaxemo.features.psychoacoustic.blocks import SPEECH_RATE
from jaxemo.features.psychoacoustic.prosody import prosody, stylise
from jaxemo.features.psychoacoustic.speech_rate import speech_rate, syllables
from tests.features.psychoacoustic.sounds import sound, sung

READERS = ("198-209", "3436-172162", "5703-47212")


def as_analysed(audio):
    """Resamples to an odd length, which puts frames on samples and leaves no ties to rounding."""
    samples = resample(audio, SPEECH_RATE).samples
    return sound(samples[1 - len(samples) % 2 :], SPEECH_RATE)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("floor", [50, 100])
def test_intensity_agrees_with_praat(clip, reader, floor):
    pytest.importorskip("parselmouth")
    audio = as_analysed(clip(reader))
    expected = peers.praat_sound(audio).to_intensity(floor)
    level = praat.intensity(audio, expected.xs(), floor=floor)
    np.testing.assert_allclose(level, expected.values[0], atol=0.04)


@pytest.mark.parametrize("reader", READERS)
def test_intensity_is_near_that_of_praat_at_the_files_own_rate(clip, reader):
    pytest.importorskip("parselmouth")
    expected = peers.praat_sound(clip(reader)).to_intensity(100)
    level = praat.intensity(clip(reader), expected.xs())
    np.testing.assert_allclose(level, expected.values[0], atol=0.15)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("own_rate", "flips", "share"), [(False, 2, 0.996), (True, 3, 0.995)])
def test_pitch_agrees_with_praat(clip, reader, own_rate, flips, share):
    pytest.importorskip("parselmouth")
    audio = clip(reader) if own_rate else as_analysed(clip(reader))
    theirs, ours = peers.praat_sound(audio).to_pitch(0.01), praat.pitch(audio)
    expected = theirs.selected_array["frequency"]
    np.testing.assert_allclose(ours.times, theirs.xs())
    assert np.sum(ours.valid != (expected > 0)) <= flips  # Praat refines peaks by a sinc
    voiced = ours.valid & (expected > 0)
    cents = 1200 * np.log2(ours.values[voiced] / expected[voiced])
    assert np.mean(abs(cents) < 10) >= share


def test_sounding_erases_short_sounds_before_it_fills_short_pauses():
    loud = np.array([c == "#" for c in "###.###..#..###"])
    mask = praat.sounding(loud, 0.1, min_pause=0.3, min_sound=0.2)
    assert "".join(np.where(mask, "#", ".")) == "#######.....###"


@pytest.mark.parametrize(("reader", "count"), [*zip(READERS, (56, 59, 47), strict=True)])
def test_syllables_are_those_that_praat_finds(clip, reader, count):
    ours = syllables(clip(reader))
    assert len(ours) == count
    pytest.importorskip("parselmouth")
    assert ours == pytest.approx(peers.praat_syllables(clip(reader)), abs=0.02)


def test_four_syllables_a_second():
    audio = sung([150] * 40)
    assert speech_rate(audio).values[:7] == pytest.approx(240)
    assert len(syllables(audio, silence_db=None)) == 39  # the last never counts


def test_unvoiced_bursts_are_no_syllables():
    noise = np.random.default_rng(0).normal(0, 0.1, 48_000)
    assert not speech_rate(
        sound(noise * np.sin(np.arange(48_000) / 1300) ** 2, 16_000)
    ).values.any()


@pytest.mark.parametrize(
    ("reader", "nuclei", "median"), [*zip(READERS, (55, 63, 51), (216, 144, 77), strict=True)]
)
def test_nuclei_of_read_speech(clip, reader, nuclei, median):
    """The counts and the median pitches are those of Prosogram 3.01."""
    frames = prosody(clip(reader))
    assert len(praat.runs(frames.valid)) == pytest.approx(nuclei, abs=1)
    assert np.median(frames.values[frames.valid]) == pytest.approx(12 * np.log2(median), abs=0.3)


def test_prosody_follows_the_notes():
    notes = np.array([120, 150, 180, 140] * 2)
    frames = prosody(sung(notes))
    assert len(praat.runs(frames.valid)) == len(notes)
    heard = np.interp((np.arange(len(notes)) + 0.5) / 4, frames.times, frames.values)
    assert heard == pytest.approx(12 * np.log2(notes), abs=0.05)


@pytest.mark.parametrize(("glide", "heard"), [(1, 0), (1.55, 0), (1.65, 1.65), (3, 3), (-3, -3)])
def test_a_glide_of_200_ms_is_heard_from_1_6_semitones(glide, heard):
    contour = stylise(150 * 2 ** np.linspace(0, glide / 12, 41))
    assert 12 * np.log2(contour[-1] / contour[0]) == pytest.approx(heard)


def test_a_rise_and_fall_keeps_its_turn():
    f0 = np.interp(np.arange(61), [0, 25, 60], [120, 180, 110])
    wobble = np.sin(2 * np.pi * np.arange(61) / 5)
    assert stylise(f0 + wobble) == pytest.approx(f0)
