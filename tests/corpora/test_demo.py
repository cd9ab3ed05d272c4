import numpy as np
import pytest

from jaxemo import audio
from jaxemo.corpora import demo
from jaxemo.output.files import digest


def level(samples):
    return np.log(samples.std(axis=-1))


def treble(recording):
    sound = audio.read(recording.path)
    power = abs(np.fft.rfft(sound.samples)) ** 2
    return power[np.fft.rfftfreq(len(sound.samples), 1 / sound.rate) > 250].sum() / power.sum()


@pytest.mark.parametrize("make", [demo.speech, demo.music])
def test_arousal_can_be_heard_second_by_second(make):
    corpus = make(recordings=3, seconds=15)
    levels = [level(audio.read(each.path).samples.reshape(15, -1)) for each in corpus.recordings]
    rated = np.concatenate([each.ratings for each in corpus.recordings])
    assert np.corrcoef(np.concatenate(levels), rated[:, 0])[0, 1] > 0.6
    assert abs(rated).max() <= 1
    assert "synthetic" in corpus.notes[0]


@pytest.mark.parametrize("make", [demo.studio, demo.phone])
def test_anger_is_louder_than_sadness(make):
    corpus = make(speakers=2, takes=2)
    assert corpus.summary().endswith("2 speakers, 4 anger, 4 happiness, 4 neutral, 4 sadness")
    anger, sadness = (
        np.mean([level(audio.read(e.path).samples) for e in corpus.recordings if e.label == label])
        for label in ("anger", "sadness")
    )
    assert anger > sadness + np.log(2)


def test_the_phone_has_lost_the_bass_that_the_studio_has():
    studio, phone = (make(speakers=2, takes=2).recordings for make in (demo.studio, demo.phone))
    assert 1 - np.mean(list(map(treble, studio))) > 3 * (1 - np.mean(list(map(treble, phone))))


def test_the_seed_settles_every_byte_whatever_the_cache_holds(tmp_path, monkeypatch):
    def made(seed=0):
        return [each.path for each in demo.music(recordings=3, seconds=2, seed=seed).recordings]

    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path))
    gone, cut, kept = made()
    digests, written = list(map(digest, made())), kept.stat().st_mtime_ns
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:5000])
    assert list(map(digest, made())) == digests
    assert kept.stat().st_mtime_ns == written
    assert not set(map(digest, made(seed=1))) & set(digests)
