import contextlib
import errno
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.errors import JaxemoError
from jaxemo.features import cache
from jaxemo.features.cache import Recipe, extract, extract_all
from jaxemo.features.combined import Combined
from jaxemo.features.function import SoundFunction
from jaxemo.output.files import digest
from tests.toys import Crossings, write_tone

RECIPE = Recipe(Crossings(), "utterance")


@pytest.fixture(autouse=True)
def computed(monkeypatch, tmp_path):
    """The files whose features were computed and not read from the cache."""
    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path / "cache"))
    paths, checked = [], Recipe.checked
    monkeypatch.setattr(
        Recipe, "checked", lambda self, p, *a: paths.append(p.path) or checked(self, p, *a)
    )
    return paths


def test_the_same_content_is_computed_once_whatever_its_name(tmp_path, computed):
    first, second = (extract(write_tone(tmp_path / name), RECIPE) for name in ("a.wav", "b.wav"))
    np.testing.assert_array_equal(first, second)
    assert len(computed) == 1


def test_a_changed_file_of_the_same_size_and_date_is_computed_again(tmp_path):
    path = write_tone(tmp_path / "a.wav", 440)
    before, stat = extract(path, RECIPE), path.stat()
    os.utime(write_tone(path, 880), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert extract(path, RECIPE)[1] == pytest.approx(2 * before[1], rel=0.01)


@pytest.mark.parametrize("clock", [0, 10**15])
def test_a_file_that_changes_while_it_is_read_is_refused_old_or_new(tmp_path, monkeypatch, clock):
    path, take = write_tone(tmp_path / "a.wav", 440), audio.Reader.take
    os.utime(path, (1, 1))
    monkeypatch.setattr(audio.memo, "_COARSEST_CLOCK", clock)
    assert (audio.settled_stamp(Segment(path)) is None) == bool(clock)
    with monkeypatch.context() as patch, pytest.raises(JaxemoError, match="changed while"):
        patch.setattr(audio.Reader, "take", lambda *a: write_tone(path, 880) and take(*a))
        extract(path, RECIPE)
    assert not list((tmp_path / "cache").rglob("*.npz"))


def test_a_settled_file_is_hashed_once(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(audio.memo, "_COARSEST_CLOCK", 0)
    monkeypatch.setattr(audio.memo, "digest", lambda path: calls.append(path) or digest(path))
    extract(path := write_tone(tmp_path / "a.wav"), RECIPE)
    assert calls == [path]


def test_an_entry_is_an_npz_file_and_one_from_numpy_is_read(tmp_path, computed):
    values = extract(path := write_tone(tmp_path / "a.wav"), RECIPE)
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    np.testing.assert_array_equal(np.load(entry)["values"], values)
    np.savez(entry, values=2 * values)
    np.testing.assert_array_equal(extract(path, RECIPE), 2 * values)


def test_every_setting_and_the_version_are_in_the_key(monkeypatch):
    others = Recipe(Crossings(2.0), "utterance"), Recipe(Crossings(), "second")
    keys = {each.key("x") for each in (RECIPE, *others, Recipe(Crossings(), "utterance", 4000.0))}
    monkeypatch.setattr(Crossings, "version", 2)
    assert len(keys | {RECIPE.key("x")}) == 5


@pytest.mark.parametrize("damage", ["cut", "flipped", "pickled"])
def test_a_damaged_entry_is_computed_again(tmp_path, computed, damage):
    path = write_tone(tmp_path / "a.wav")
    values = extract(path, RECIPE)
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    content = entry.read_bytes()
    if damage == "pickled":
        np.savez(entry, values=np.array([print], object))
    else:
        flipped = content.replace(values.tobytes(), (-values).tobytes())
        entry.write_bytes(content[:100] if damage == "cut" else flipped)
    np.testing.assert_array_equal(extract(path, RECIPE), values)
    assert len(computed) == 2


def test_parallel_jobs_extract_each_file_once(tmp_path, computed):
    paths = [write_tone(tmp_path / f"{hertz}.wav", hertz) for hertz in range(200, 1000, 100)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: extract_all(paths, RECIPE), range(3)))
    assert sorted(computed) == sorted(paths)


def test_all_bad_files_are_named_together(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    paths = [tmp_path / "text.wav", write_tone(tmp_path / "good.wav"), tmp_path / "absent.wav"]
    with pytest.raises(JaxemoError, match=r"(?s)text\.wav.*absent\.wav"):
        extract_all(paths, RECIPE)


@pytest.fixture
def talk(tmp_path):
    """A file of 20 s of noise in two channels, and its samples."""
    samples = np.random.default_rng(0).integers(-9999, 9999, (20 * 16000, 2), np.int16)
    soundfile.write(tmp_path / "talk.flac", samples, 16000)
    return tmp_path / "talk.flac", samples


@pytest.mark.parametrize("recipe", [RECIPE, Recipe(Crossings(), "second", 4000.0)])
def test_a_segment_gives_what_its_samples_give_as_a_file(tmp_path, talk, recipe):
    path, samples = talk
    times = [(17.5, None), (0, 0.25), (3.1, 12.3), (3.1, 4), (19, 20.05), (0, None), (0, 0.25)]
    segments = [Segment(path, *each, channel) for each in times for channel in (None, 0, 1)]
    for each, values in zip(segments, extract_all(segments, recipe), strict=True):
        part = samples[round(each.start * 16000) : each.end and round(each.end * 16000)]
        alone = part if each.channel is None else part[:, each.channel]
        soundfile.write(tmp_path / "alone.wav", alone, 16000)
        np.testing.assert_array_equal(values, extract(tmp_path / "alone.wav", recipe))


def test_a_file_is_hashed_and_decoded_once_for_all_segments_and_sets(talk, monkeypatch):
    calls, decode = [], audio.decoding.blocks

    def counted(*arguments):
        calls.append("decoded")
        yield from decode(*arguments)

    monkeypatch.setattr(audio.memo, "digest", lambda path: calls.append("hashed") or digest(path))
    monkeypatch.setattr(audio.decoding, "blocks", counted)
    segments = [Segment(talk[0], start, start + 1.5) for start in range(18, -1, -1)]
    for _ in range(2):
        extract_all(segments, Recipe(Combined({"a": Crossings(), "b": Crossings(2.0)}), "second"))
    assert calls == ["hashed", "decoded"]


def test_a_segment_is_known_by_its_content_and_its_place(tmp_path):
    first, second = (write_tone(tmp_path / name) for name in ("a.wav", "b.wav"))
    assert cache.identity(Segment(first)) == cache.identity(first) == digest(first)
    places = [(0, None), (0, 1), (0.5, 1), (0.5, None), (0, None, 0)]
    keys = [[cache.identity(Segment(path, *each)) for each in places] for path in (first, second)]
    assert keys[0] == keys[1] and len(set(keys[0])) == len(places)
    assert cache.identity(Segment(write_tone(first, seconds=2), 0, 1)) not in keys[0]


def test_a_bad_segment_is_named_and_costs_no_other(talk):
    causes = {
        Segment(talk[0], 19, 21): "@19-21: is past the end of its file, which lasts 20.00 s",
        Segment(talk[0], 20): "@20-: is past the end",
        Segment(talk[0], 2, 1): "@2-1: must start at 0 s or later",
        Segment(talk[0], -1, 1): "@-1-1: must start at 0 s or later",
        Segment(talk[0], channel=2): "#2: has no channel 2",
    }
    *bad, good = cache.extract_each([*causes, Segment(talk[0], 5, 6)], RECIPE)
    assert good.shape == (2,)
    with pytest.raises(JaxemoError) as early:
        audio.check_all(causes)
    for error, cause in zip(bad, causes.values(), strict=True):
        assert cause in str(error) and cause in str(early.value)


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_cache_that_cannot_be_written_or_locked_costs_only_time(tmp_path, monkeypatch, code):
    path = write_tone(tmp_path / "a.wav")
    expected = extract(path, RECIPE)
    monkeypatch.setenv("JAXEMO_CACHE", str(path / "cache"))
    np.testing.assert_array_equal(extract(path, RECIPE), expected)

    def no_locks(*_):
        raise OSError(code, "No locks available")

    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path / "unlocked"))
    monkeypatch.setattr("fcntl.flock", no_locks)
    np.testing.assert_array_equal(extract(path, RECIPE), expected)
    assert list((tmp_path / "unlocked").rglob("*.npz"))


def test_the_segments_of_one_file_are_worked_on_side_by_side(talk, monkeypatch):
    meeting, describe = threading.Barrier(3, timeout=30), Crossings.per_utterance

    def together(self, sound):
        meeting.wait()
        return describe(self, sound)

    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr("filelock.FileLock", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr(Crossings, "per_utterance", together)
    assert len(extract_all([Segment(talk[0], n, n + 1) for n in range(6)], RECIPE)) == 6


def test_a_second_set_of_features_costs_no_second_decoding(talk, monkeypatch):
    both = Combined({"one": Crossings(), "other": Crossings(2.0)})
    recipe, calls, decode = Recipe(both, "second", 2000.0), [], audio.decoding.blocks
    expected = np.hstack([each.compute(Segment(talk[0])) for each in recipe.parts])
    monkeypatch.setattr(audio.decoding, "blocks", lambda *a: calls.append(1) or decode(*a))
    (found,) = cache.extract_each([talk[0]], recipe)
    np.testing.assert_array_equal(found, expected)
    assert len(calls) == 1


def test_a_held_recording_is_not_decoded_again_until_it_changes(talk, monkeypatch, tmp_path):
    (path, samples), held, calls, decode = talk, audio.Held(), [], audio.decoding.blocks
    parts = [Segment(path, 3.1, 4), Segment(path, 19, 20.05), Segment(path, 1, 2, channel=1)]
    expected = list(map(RECIPE.compute, parts))
    monkeypatch.setattr(audio.decoding, "blocks", lambda *a: calls.append(1) or decode(*a))
    cache.extract_each([path, Segment(path, channel=1)], RECIPE, held=held)
    *found, late = cache.extract_each([*parts, Segment(path, 19, 21)], RECIPE, held=held)
    np.testing.assert_array_equal(found, expected)
    assert len(calls) == 1 and "@19-21: is past the end" in str(late)
    soundfile.write(path, samples // 4, 16000)
    (changed,) = cache.extract_each(parts[:1], RECIPE, held=held)
    np.testing.assert_array_equal(changed, RECIPE.compute(parts[0]))
    assert (changed != expected[0]).any()


def test_no_more_is_held_than_there_is_room_for(monkeypatch, tmp_path):
    monkeypatch.setattr(audio.held, "_MOST_BYTES", 4 * 250)
    held, whole = audio.Held(), Segment(tmp_path / "a.wav")
    for content in "abc":
        held.offer(whole, content, audio.Audio(np.ones(100), 1000))
    assert [held.cut(whole, each) is not None for each in "abc"] == [True, True, False]


def test_the_sound_between_far_segments_is_not_held_for_a_slower_thread(tmp_path, monkeypatch):
    path, done = write_tone(tmp_path / "a.wav", seconds=300), threading.Event()
    early, late = Segment(path, 0, 1), Segment(path, 299, 300)
    take = audio.Reader.take

    def late_first(reader, segment):
        assert segment == late or done.wait(60)
        found = take(reader, segment)
        done.set()
        return found

    monkeypatch.setattr(audio.Reader, "take", late_first)
    monkeypatch.setattr("filelock.FileLock", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    tracemalloc.start()
    found = extract_all([early, late], RECIPE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(
        np.array(found)[:, 1], Crossings().per_utterance(audio.read(path))[1], rtol=0.01
    )
    assert peak < 4 * 16000 * 300 / 4


def test_any_keyed_function_of_sound_is_cached(tmp_path):
    calls = []

    class Every(SoundFunction):
        code, settings = ("every", 1), None

        def __init__(self, step):
            self.settings = step

        def each(self, sounds):
            calls.append(self.settings)
            return [each.samples[:: self.settings] for each in sounds]

    samples, _ = soundfile.read(path := write_tone(tmp_path / "a.wav"), dtype="float32")
    for step in (100, 7, 100):
        np.testing.assert_array_equal(extract(path, Every(step)), samples[::step])
    assert calls == [100, 7]


@pytest.mark.parametrize(("pieces", "expected"), [(2, [2]), (4, [4]), (16, [8, 8])])
def test_little_sound_is_not_shared_out_among_threads(tmp_path, monkeypatch, pieces, expected):
    sizes = []

    class Batched(SoundFunction):
        code, batch_seconds = ("batched", 1), 60

        def each(self, sounds):
            sizes.append(len(sounds))
            return [each.samples[:1] for each in sounds]

    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 16000 * pieces)
    soundfile.write(path := tmp_path / "a.wav", noise, 16000)
    extract_all([Segment(path, each, each + 1) for each in range(pieces)], Batched())
    assert sizes == expected
