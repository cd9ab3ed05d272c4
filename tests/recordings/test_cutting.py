import tracemalloc

import numpy as np
import pytest
import soundfile

from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.corpora import synthesis
from jaxemo.errors import JaxemoError
from jaxemo.features.activity import crosstalk
from jaxemo.features.activity.detector import Detector, detect_with_levels
from jaxemo.features.activity.spans import speech_spans
from jaxemo.recordings.batch import Log
from jaxemo.recordings.cutting import Stretch, cut, detect_all
from jaxemo.recordings.rules import Stretches, Trimmed
from tests.films import film

RATE = 16_000
TURNS = [(1, 3), (4.5, 7), (9, 11)]


def talk(turns, seed=0, seconds=12):
    """Returns a synthetic voice, without pauses of its own, at the given times."""
    rng, sound = np.random.default_rng(seed), np.zeros(seconds * RATE)
    voice = synthesis.Voice(pitch=130 + 50 * seed, pace=4.5, brightness=0.8, level=-26)
    for start, end in turns:
        said = synthesis.speak(rng, voice, np.zeros((60, 2)))
        span = slice(int(start * RATE), int(end * RATE))
        sound[span] = said[said != 0][: span.stop - span.start]
    return sound


def written(path, *channels):
    sound = np.column_stack(channels)
    soundfile.write(path, sound + np.random.default_rng(0).normal(0, 3e-4, sound.shape), RATE)
    return path


def times(source, channel=None, **options):
    found, problems, _ = cut([source], **options)
    assert not problems
    parts = [each.segment for each in found[Segment.of(source)] if each.kind == "speech"]
    return [(each.start, each.end) for each in parts if each.channel == channel]


def test_a_file_or_a_part_of_one_is_cut_at_its_pauses(tmp_path):
    path = written(tmp_path / "a.wav", talk(TURNS))
    np.testing.assert_allclose(times(path), TURNS, atol=0.15)
    found = times(Segment(path, 5.003, 10.007))
    np.testing.assert_allclose(found, [(5, 7), (9, 10)], atol=0.15)
    assert found[0][0] >= 5.003 and found[-1][1] <= 10.007
    assert np.array_equal(np.round(found, 2), found)


def test_one_source_needs_no_list(tmp_path):
    path = written(tmp_path / "a.wav", talk(TURNS))
    for source in (str(path), path, Segment(path)):
        found, problems, _ = cut(source)
        assert len(found[Segment(path)]) == len(TURNS) and not problems


def test_tiles_leave_no_seam(tmp_path):
    path = written(
        tmp_path / "a.wav", np.roll(np.tile(talk(TURNS), 8), -6 * RATE)
    )  # speech at 60 s
    frames = detect_with_levels(audio.read(path))
    expected = np.divide(speech_spans(frames[:, :-1], frames[:, -1]), 50)
    np.testing.assert_allclose(times(path), expected, atol=0.021)


def test_a_source_without_speech_is_one_stretch_of_its_kind(tmp_path):
    rng = np.random.default_rng(0)
    tune = synthesis.play(rng, synthesis.Voice(330, 2.4, 0.62, -25), np.zeros((40, 2)))
    sounds = {"silence": np.zeros(RATE), "noise": rng.normal(0, 0.05, RATE), "music": tune}
    paths = {kind: written(tmp_path / f"{kind}.wav", each, each) for kind, each in sounds.items()}
    expected = [(Segment(path), [Stretch(Segment(path), kind)]) for kind, path in paths.items()]
    for channels in (False, True):
        assert list(cut(list(paths.values()), channels=channels)[0].items()) == expected


@pytest.mark.parametrize(("leak", "delay"), [(0, 0), (0.3, 0), (0.03, 0), (0.1, 0.2)])
def test_a_leak_from_the_other_side_is_not_speech(tmp_path, leak, delay):
    turns = [(1, 3), (8, 10.5)], [(4.5, 7)]
    left, right = talk(turns[0]), talk(turns[1], seed=1)
    echoes = [leak * np.roll(each, int(delay * RATE)) for each in (right, left)]
    path = written(tmp_path / "call.wav", left + echoes[0], right + echoes[1])
    for channel, expected in enumerate(turns):
        np.testing.assert_allclose(times(path, channel, channels=True), expected, atol=0.2)


def test_a_leak_that_sinks_into_the_lines_noise_is_still_a_leak():
    # Loud words, faint words and a pause on one side, and then the other side's answer.
    voices = np.repeat([[1, 0.03, 0, 0], [0, 0, 0, 0.1]], 100, axis=1)
    speech = np.repeat([[1, 1, 0, 0], [1, 1, 0, 1]], 100, axis=1)
    levels = 10 * np.log10(voices + 0.01 * voices[::-1] + 0.01)
    marked = crosstalk.leaks(speech, levels)
    assert marked[1, :200].all() and not marked[0, :200].any() and not marked[1, 300:].any()


def test_a_quiet_side_that_talks_at_the_same_time_is_kept(tmp_path):
    path = written(tmp_path / "call.wav", talk(TURNS), 0.15 * talk(TURNS, seed=1))
    for channel in (0, 1):
        np.testing.assert_allclose(times(path, channel, channels=True), TURNS, atol=0.2)


@pytest.mark.parametrize(
    ("gain", "delay", "suffix"), [(1, 0, "wav"), (1.1, 0, "mp3"), (0.7, 40, "ogg")]
)
def test_one_sound_on_both_channels_is_cut_once(tmp_path, gain, delay, suffix):
    path = written(tmp_path / f"a.{suffix}", voice := talk(TURNS), gain * np.roll(voice, delay))
    np.testing.assert_allclose(times(path, 0, channels=True), TURNS, atol=0.2)
    assert not times(path, 1, channels=True)


def test_sides_that_share_an_announcement_keep_their_own_speech(tmp_path):
    shared, turns = talk([(1, 4)], seed=2), ([(6, 8)], [(9, 11)])
    path = written(tmp_path / "a.wav", shared + talk(turns[0]), shared + talk(turns[1], seed=1))
    found = [times(path, channel, channels=True) for channel in (0, 1)]
    np.testing.assert_allclose(sorted(found[0] + found[1]), [(1, 4), (6, 8), (9, 11)], atol=0.2)


def test_a_bad_source_gets_the_readers_error_and_costs_no_other(tmp_path):
    good = written(tmp_path / "good.wav", voice := talk(TURNS))
    (text := tmp_path / "text.wav").write_text("not sound")
    (short := tmp_path / "short.wav").write_bytes(good.read_bytes()[:9000])
    soundfile.write(
        spoilt := tmp_path / "spoilt.wav", np.r_[np.tile(voice, 8), np.nan], RATE, "FLOAT"
    )
    bad = [text, short, spoilt, tmp_path / "none.wav", Segment(good, 20), Segment(good, channel=1)]
    found, problems, _ = cut([*bad, good])
    assert list(found) == [Segment(good)]
    for source, problem in zip(bad, problems, strict=True):
        with pytest.raises(JaxemoError) as error:
            audio.read(source)
        assert problem == str(error.value)


def test_stretches_and_utterances_keep_their_track(tmp_path):
    path = film(tmp_path / "a.mkv", {"samples": talk(TURNS[:1])}, {"samples": talk(TURNS)})
    found, _, notes = cut([path, second := Segment(path, track=1)])
    assert [len(found[each]) for each in (Segment(path), second)] == [1, 3]
    assert {each.segment.track for each in found[second]} == {1}
    assert "--track" in notes[0]
    (detection,) = detect_all([second], Log())
    (whole,) = Stretches(("speech", "music"))(detection).passages  # with which nothing is cut
    assert (whole.segment, whole.parts) == (second, [second])
    assert [each.segment.track for each in Trimmed(True, pause=1.7)(detection).passages] == [1, 1]


def test_an_interrupted_run_picks_up_its_finished_tiles(tmp_path, monkeypatch):
    path, calls = written(tmp_path / "a.wav", np.zeros(4 * 60 * RATE)), []

    def counted(self, sounds):
        calls.append(sounds)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return [np.zeros((each.seconds * 50, 5)) for each in sounds]

    monkeypatch.setattr(Detector, "each", counted)
    with pytest.raises(KeyboardInterrupt):
        cut([path])
    assert cut([path]) == cut([path])
    assert len(calls) == 4 + 1


def test_a_long_file_is_never_held_whole(tmp_path, monkeypatch):
    with soundfile.SoundFile(path := tmp_path / "long.wav", "w", RATE, 1) as file:
        for _ in range(minutes := 30):
            file.write(np.zeros(60 * RATE, np.int16))
    monkeypatch.setattr(Detector, "each", lambda _, s: [np.zeros((s[0].seconds * 50, 5))])
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    tracemalloc.start()
    (detection,) = detect_all([path], Log())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(detection.frames[None]) == minutes * 60 * 50
    assert peak < 4 * minutes * 60 * RATE / 3
