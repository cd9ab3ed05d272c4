import numpy as np
import pandas as pd
import pytest

from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.features import tonal
from jaxemo.features.tonal import FEATURES, Tonal

RATE = 16_000
# I, IV, V, I, in semitones above the tonic.
CADENCES = {
    "major": [(0, 4, 7), (0, 5, 9), (2, 7, 11), (0, 4, 7)],
    "minor": [(0, 3, 7), (0, 5, 8), (2, 7, 11), (0, 3, 7)],
}


def played(chords, tonic=261.63, partials=5):
    """A second of each chord."""
    time, numbers = np.arange(RATE) / RATE, np.arange(1, partials + 1)
    hertz = tonic * 2 ** (np.array(chords) / 12)
    waves = np.sin(2 * np.pi * time[:, None, None, None] * hertz[..., None] * numbers)
    return Audio(0.05 * (waves @ (1 / numbers)).sum(axis=2).T.ravel().astype(np.float32), RATE)


def seconds(sound):
    return pd.DataFrame(Tonal().per_second(sound), columns=FEATURES)


@pytest.mark.parametrize("semitones", [-14, -5, 0, 0.3, 0.5, 2.7, 6])
def test_a_cadence_has_its_mode_in_any_key_and_tuning(semitones):
    major, minor = (seconds(played(c, 261.63 * 2 ** (semitones / 12))) for c in CADENCES.values())
    assert major.key_mode.min() > 0.05 > -0.05 > minor.key_mode.max()
    assert np.sign(major.chord_mode).tolist() == [1, 1, 1, 1]
    assert np.sign(minor.chord_mode).tolist() == [-1, -1, 1, -1]
    assert min(major.key_clarity.min(), minor.key_clarity.min()) > 0.8


def test_a_triad_of_sines_has_the_correlations_that_follow_from_its_notes():
    # The nearest minor triad shares two of three notes: (2 - 9/12) / (3 - 9/12).
    found = seconds(played([(0, 4, 7)] * 3, 440, partials=1)).iloc[1]
    assert found.chord_clarity == pytest.approx(1, abs=0.01)
    assert found.chord_mode == pytest.approx(1 - 5 / 9, abs=0.03)


def test_a_change_of_key_shows_when_it_happens():
    mode = seconds(played(CADENCES["major"] * 4 + CADENCES["minor"] * 4)).key_mode
    assert mode[:12].min() > 0 > mode[20:].max()


def test_noise_is_less_clear_than_music():
    noise = Audio(0.1 * np.random.default_rng(0).standard_normal(8 * RATE, np.float32), RATE)
    assert seconds(noise).chord_clarity.mean() < 0.7 < seconds(played([(0, 4, 7)])).chord_clarity[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda clip: Audio(clip.samples / 30, RATE),
        lambda clip: Audio(clip.samples + 0.2, RATE),
        lambda clip: audio.resample(clip, 44_100),
        lambda clip: audio.resample(clip, 8000),
    ],
    ids=["gain", "offset", "44.1 kHz", "8 kHz"],
)
def test_the_recorder_changes_nothing(change):
    clip = played(CADENCES["minor"])
    np.testing.assert_allclose(seconds(change(clip)), seconds(clip), atol=0.01)


def test_silence_is_zero_and_does_not_dilute_an_utterance():
    clip = played(CADENCES["major"])
    padded = Audio(np.pad(clip.samples, 3 * RATE), RATE)
    assert not seconds(padded).iloc[[0, 1, 8, 9]].any(axis=None)
    np.testing.assert_allclose(Tonal().per_utterance(padded), seconds(clip).mean(), atol=0.03)


@pytest.mark.parametrize("samples", [[0.5], [0.0] * 9000, [0.3] * 30_000, [3e4, -3e4, 0] * 999])
def test_odd_audio_gives_correlations(samples):
    clip = Audio(np.array(samples, np.float32), RATE)
    assert seconds(clip).shape == (clip.seconds, 4)
    assert (np.abs(Tonal().per_utterance(clip)) <= 1).all()


def test_the_key_model_is_essentias():
    essentia = pytest.importorskip("essentia.standard")
    peer = essentia.Key(profileType="temperley", usePolyphony=False, useThreeChords=False)
    profiles = np.random.default_rng(0).random((50, 12), np.float32)
    modes, clarities = tonal.mode_and_clarity(profiles, "key")
    _, scales, strengths, _ = zip(*map(peer, profiles), strict=True)
    assert np.where(modes > 0, "major", "minor").tolist() == list(scales)
    np.testing.assert_allclose(clarities, strengths, atol=1e-5)


def test_real_pieces_have_their_published_modes(data_root):
    """GuitarSet's clip is in E flat major, and Brahms's fifth Hungarian dance begins in minor."""
    folder = data_root / "feature-checks"
    guitar, dance = (next(folder.glob(f"*/{name}")) for name in ("*-Eb_*.flac", "brahms*.ogg"))
    guitar, dance = (seconds(audio.read(path)).key_mode[:10].mean() for path in (guitar, dance))
    assert guitar > 0 > dance
