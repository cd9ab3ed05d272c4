import dataclasses

import numpy as np
import pytest
import soundfile

import jaxemo
from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.features import Recipe
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import Detection
from jaxemo.recordings.passages import find_passages
from jaxemo.recordings.predict import load_model, predict
from jaxemo.recordings.speech_check import SpeechCheck
from jaxemo.recordings.vocals import without_vocals
from tests.recordings.voices import RATE, Pitch

# The toy check takes a low voice for a speaker and a high one for a singer. ? is a doubtful voice.
HERTZ = {"s": 100, "?": 190, "v": 300}
CHECK = SpeechCheck(np.array([-1.0, 0]), np.log(175))
ODDS = {"m": (0, 1, 0, 0), "n": (0, 0, 1, 0)} | dict.fromkeys(HERTZ, (1, 0, 0, 0))


@pytest.mark.parametrize(
    ("seconds", "decibels_above", "expected"),
    [
        ("mmvvmvvm", 0, "mmmmmmmm"),
        ("mmssmssm", 0, "mmssmssm"),
        ("mmvvmvvm", 15, "mmssmssm"),
        ("nnvvnvvn", 0, "nnssnssn"),  # with no music around it, even a singer gets the speech head
        ("mvvvm?mvvvm", 0, "mmmmmmmmmmm"),
        ("msssm?msssm", 0, "msssmsmsssm"),
        ("sssmmmmmmmmvvv", 0, "sssmmmmmmmmmmm"),
    ],
)
def test_a_voice_in_music_is_judged_with_its_neighbours(
    seconds, decibels_above, expected, tmp_path
):
    tones = [np.sin(2 * np.pi * HERTZ.get(e, 50) * np.arange(RATE) / RATE) for e in seconds]
    soundfile.write(path := tmp_path / "a.wav", np.hstack(tones) / 2, RATE)
    frames = np.repeat([(*ODDS[e], -30.0 + decibels_above * (e in HERTZ)) for e in seconds], 50, 0)
    detection = Detection(Segment(path), len(seconds), {None: frames.copy()})
    (found,) = without_vocals([detection], Recipe(Pitch(), "second"), CHECK, Log())
    assert "".join(each[0] for each in find_passages(found).sounds) == expected
    np.testing.assert_array_equal(detection.frames[None], frames)


def test_real_songs_keep_the_music_head(data_root):
    """The detector hears speech in each, and the check was not fitted on any."""
    songs = [data_root / f"deam-excerpts/audio/{number}.opus" for number in (375, 420, 690, 1410)]
    model = load_model()
    table = predict(songs, dataclasses.replace(model, vocals=None)).table
    assert (table.sound == "speech").groupby(table.file).any().all()
    assert set(predict(songs, model).table.sound) == {"music"}


def test_a_reader_over_a_song_keeps_the_speech_head(data_root):
    paths = "feature-checks/librosa-clips/3436-172162-0000.ogg", "deam-excerpts/audio/420.opus"
    voice, song = (audio.resample(audio.read(data_root / e), RATE).samples for e in paths)
    mixed = voice[: len(song)] / voice.std() + 0.4 * song / song.std()
    table = jaxemo.predict(mixed / 30, rate=RATE)
    assert (table.sound == "speech").mean() >= 0.8
