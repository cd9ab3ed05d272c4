"""No split puts a speaker, a recording or a sound on both of its sides."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from jaxemo.audio import Audio, Reader
from jaxemo.audio.fingerprint import fingerprint
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.corpora.joined import join_utterances
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.studies import Dataset, categorical, dimensional, with_features
from jaxemo.studies.groups import find_groups
from tests.toys import CLASSES, RATE, Crossings, babble, splits_of, write_mp3, write_tone

SPLITS = ["random", "speaker", "whole"]


def windows(name, files=12, *, prefix=None, starts=range(5), speaker=lambda file, start: None):
    """Overlapping windows of files that are not on disk. Each file has one class and one voice."""
    prefix, recordings, features = prefix or name, [], []
    for file in range(files):
        voice = np.random.default_rng([file, *prefix.encode()]).normal(size=20)
        for start in starts:
            path, label = Path(f"{prefix}{file:02}.wav"), CLASSES[file % 4]
            cut = {"start": start, "end": start + 4}
            who = speaker(file, start)
            recordings.append(Recording(f"{path}@{start}-{start + 4}", path, who, label, **cut))
            features.append(voice + np.random.default_rng([file, start]).normal(size=20) / 4)
    names = tuple(map(str, range(20)))
    return Dataset(Corpus(name, "speech", tuple(recordings)), tuple(features), names)


def sides(datasets, splits, key):
    """Yields what each trial trains on, validates on and scores, as sets of a recording's field."""
    values = np.array([getattr(e, key) for data in datasets for e in data.corpus.recordings])
    for at in np.ndindex(splits.test.shape[:2]):
        yield [
            set(values[mask[at]]) - {None}
            for mask in (splits.train, splits.validation, splits.test)
        ]


def assert_apart(datasets, splits, key):
    for train, validation, test in sides(datasets, splits, key):
        assert test and not (train & test or validation & test or train & validation)


def dataset_of(name, paths, **fields):
    recordings = [
        Recording(f"{each.name}/{number}", each, label=CLASSES[number % 4], **fields)
        for number, each in enumerate(paths)
    ]
    return with_features(
        Corpus(name, "speech", tuple(recordings)), Recipe(Crossings(), "utterance")
    )


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("people", [None, 6])
def test_shots_come_from_other_speakers_or_else_other_recordings(split, people):
    target = windows("t", 24, speaker=lambda file, _: people and f"p{file // 4}")
    both = windows("s"), target
    protocol = categorical.Protocol(split=split)
    splits, _ = splits_of(protocol, both[:1], target, shots=3, trials=6, validation="train")
    assert_apart(both, splits, "speaker" if people else "path")
    assert ((splits.train & splits.target)[0, :6].sum(axis=1) == 12).all()


def test_shots_of_a_single_speaker_come_from_other_recordings_and_one_recording_is_refused():
    both = windows("s"), windows("t", speaker=lambda *_: "ann")
    assert_apart(both, splits_of(categorical.Protocol(), both[:1], both[1], shots=2)[0], "path")
    with pytest.raises(JaxemoError, match="the target has no others"):
        splits_of(categorical.Protocol(), both[:1], windows("t", 1), shots=1)


def test_shots_take_nothing_from_a_fold_of_a_cross_validation():
    data = windows("s", speaker=lambda file, _: f"p{file // 4}")
    without, some = (splits_of(categorical.Protocol(), [data], shots=n)[0] for n in (0, 2))
    np.testing.assert_array_equal(without, some)


def test_a_row_with_a_blank_speaker_stays_with_its_file_and_that_files_speaker():
    data = windows("s", 24, speaker=lambda file, start: None if start % 2 else f"p{file // 4}")
    splits, units = splits_of(categorical.Protocol(), [data], validation="train")
    assert units.tolist() == np.repeat(range(6), 20).tolist()
    assert_apart([data], splits, "path")


def test_speakers_who_share_a_recording_share_a_fold_and_a_chain_of_all_is_explained():
    pairs = windows("s", speaker=lambda file, start: f"p{file // 4}-{start % 2}")
    assert (
        splits_of(categorical.Protocol(), [pairs])[1].tolist() == np.repeat(range(3), 20).tolist()
    )
    interviews = windows("s", speaker=lambda file, start: f"p{file}" if start else "host")
    with pytest.raises(JaxemoError, match=r"13 speakers make 1 group.*source\.speakers"):
        splits_of(categorical.Protocol(), [interviews])


@pytest.mark.parametrize("split", SPLITS)
def test_windows_of_one_file_in_two_tables_are_on_one_side(split):
    both = windows("even", prefix="x", starts=[0, 2]), windows("odd", 6, prefix="x", starts=[1, 3])
    splits, _ = splits_of(categorical.Protocol(split=split), both[:1], both[1], trials=5)
    assert_apart(both, splits, "path")


def test_a_source_that_is_all_scored_is_refused_with_an_example():
    even, odd = windows("even", prefix="x", starts=[0]), windows("odd", prefix="x", starts=[1])
    with pytest.raises(JaxemoError, match=r"same recordings, such as x00.wav@0-4 and x00.wav@1-5"):
        splits_of(categorical.Protocol(split="whole"), [even], odd)


def test_a_split_by_speaker_trains_on_no_scored_speaker_of_another_corpus():
    both = [windows(name, speaker=lambda file, _: f"p{file // 2}") for name in "st"]
    both = [dataclasses.replace(e, corpus=dataclasses.replace(e.corpus, cast="c")) for e in both]
    splits, _ = splits_of(categorical.Protocol(split="speaker"), both[:1], both[1], trials=5)
    assert_apart(both, splits, "speaker")


def test_random_labels_score_at_chance_with_shots():
    outcome = categorical.run(windows("s"), windows("t", 48), shots=10, trials=4)
    assert outcome.scores.query("metric == 'uar'").value.mean() < 0.45


def test_repeated_rows_are_dealt_together_but_rows_of_zeros_join_no_speakers():
    rows = np.random.default_rng(0).normal(size=(6, 20))
    assert (
        find_groups([Dataset.from_arrays(np.tile(rows, (3, 1)))]).units.tolist() == [*range(6)] * 3
    )
    rows[::2] = 0
    groups = find_groups([Dataset.from_arrays(rows, speakers=["a", "a", "b", "b", "c", "c"])])
    assert groups.units.tolist() == [0, 0, 1, 1, 2, 2] and len(set(groups.copies[::2])) == 1


def test_parts_and_other_encodings_are_the_recording_that_they_come_from(tmp_path):
    sounds, wholes, others = [babble(seed, 6) for seed in range(4)], [], []
    for number, sound in enumerate(sounds):
        soundfile.write(path := tmp_path / f"{number}.flac", sound, RATE)
        wholes.append(path)
    soundfile.write(tmp_path / "part.wav", sounds[0][50_001:80_000] / 3, RATE)
    soundfile.write(tmp_path / "new.wav", babble(7, 3), RATE)
    others = [tmp_path / "part.wav", write_mp3(tmp_path / "1.mp3", sounds[1]), tmp_path / "new.wav"]
    # The first second of each whole file overlaps none of the other rows.
    datasets = dataset_of("a", wholes, end=1.0), dataset_of("b", others, start=1.2)
    assert find_groups(datasets).recordings.tolist() == [0, 1, 2, 3, 0, 1, 4]


def test_parts_of_a_byte_copy_are_one_recording_even_without_a_fingerprint(tmp_path):
    tones = [write_tone(tmp_path / f"{hertz}.wav", hertz, seconds=2) for hertz in (411, 523)]
    copy = Path(shutil.copy(tones[1], tmp_path / "copy.wav"))
    datasets = dataset_of("a", tones, end=0.9), dataset_of("b", [copy], start=1.0)
    assert find_groups(datasets).recordings.tolist() == [0, 1, 1]


def test_an_announcement_in_every_call_is_a_copy_and_leaves_the_calls_apart(tmp_path):
    rows = []
    for number in range(3):
        sound = np.r_[np.zeros(99 * number), babble(9, 2), babble(number, 8)]
        soundfile.write(path := tmp_path / f"{number}.wav", sound, RATE)
        rows += [
            Recording(f"{number}-{start}", path, start=start, end=start + 2) for start in (0, 3, 6)
        ]
    data = with_features(Corpus("calls", "speech", tuple(rows)), Recipe(Crossings(), "utterance"))
    groups = find_groups([data])
    assert groups.units.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert np.flatnonzero(groups.copies == groups.copies[0]).tolist() == [0, 3, 6]


def test_joined_recordings_stay_with_the_files_that_they_were_cut_from(tmp_path):
    rows = []
    for number in range(3):
        soundfile.write(path := tmp_path / f"{number}.wav", babble(number, 8), RATE)
        rows += [
            Recording(f"{number}-{at}", path, label=CLASSES[at], start=2 * at, end=2 * at + 2)
            for at in range(4)
        ]
    points = dict.fromkeys(CLASSES, (0, 0))
    joined = join_utterances(Corpus("c", "speech", tuple(rows)), points=points, seconds=4, seed=0)
    groups = find_groups([with_features(joined, Recipe(Crossings(), "second"))])
    assert groups.units.tolist() == [0, 0, 1, 1, 2, 2]


def test_episodes_that_start_and_end_with_one_jingle_stay_apart_but_join_their_copies(tmp_path):
    jingle, paths = babble(9, 2), [tmp_path / f"{number}.wav" for number in range(4)]
    for number, path in enumerate(paths):
        sound = np.r_[jingle, babble(number % 3, 8), jingle]
        soundfile.write(path, sound[100 * (number // 3) :], RATE)
    assert find_groups([dataset_of("a", paths)]).recordings.tolist() == [0, 1, 2, 0]


def test_a_source_with_one_long_file_of_each_class_keeps_every_class():
    both = windows("s", 4), windows("t")
    splits, _ = splits_of(categorical.Protocol(), both[:1], both[1], trials=3)
    assert [train for train, *_ in sides(both, splits, "label")] == [set(CLASSES)] * 3


def test_validation_shares_no_recording_with_the_training_rows_of_another_source():
    sources = windows("a", prefix="x", starts=[0, 2]), windows("b", 9, prefix="x", starts=[1, 3])
    target = windows("t")
    splits, _ = splits_of(categorical.Protocol(split="whole"), sources, target, validation="train")
    assert splits.validation.any()
    assert_apart([*sources, target], splits, "path")


def test_no_scored_label_changes_the_shots_if_a_class_runs_short():
    def draw(labels):
        target = Dataset.from_arrays(rows, labels, speakers=np.arange(40) // 4)
        protocol = categorical.Protocol(split="whole")
        splits, _ = splits_of(protocol, [windows("s")], target, shots=1)
        return splits.train[0, 0, -40:], splits.test[0, 0, -40:]

    rows, labels = np.random.default_rng(0).normal(size=(40, 20)), np.resize(CLASSES[:3], 40)
    shots, test = draw(labels)
    np.testing.assert_array_equal(draw(np.where(test, CLASSES[3], labels)), (shots, test))


def test_the_coverage_of_ratings_counts_all_that_the_ensemble_scores():
    rows = np.random.default_rng(0).normal(size=(2, 30, 4))
    both = [Dataset.from_arrays(each, ratings=each[:, :2]) for each in rows]
    outcome = dimensional.run(*both, protocol=dimensional.Protocol(split="random"), trials=3)
    assert 9 < outcome.details["coverage"].scored.item() == len(outcome.predictions) < 30


def test_a_short_file_is_decoded_once_for_its_features_and_its_fingerprint(tmp_path, monkeypatch):
    soundfile.write(path := tmp_path / "a.wav", sound := babble(20, 2), RATE, "FLOAT")
    taken, take = [], Reader.take
    monkeypatch.setattr(Reader, "take", lambda *each: taken.append(each) or take(*each))
    (frames,) = dataset_of("a", [path]).fingerprints.values()
    assert len(taken) == 1
    np.testing.assert_array_equal(frames, fingerprint(Audio(sound, RATE)))
