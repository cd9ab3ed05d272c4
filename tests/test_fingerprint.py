import itertools

import numpy as np
import pytest

from jaxemo import audio
from jaxemo.audio import Audio
from jaxemo.audio.fingerprint import FRAME_RATE, find_matches, fingerprint
from tests.toys import RATE, babble, write_mp3


def matches(*sounds):
    each = (e if isinstance(e, Audio) else Audio(np.float32(e), RATE) for e in sounds)
    return list(find_matches(list(map(fingerprint, each))))


@pytest.mark.parametrize(("start", "end"), [(0, 64000), (1237, 63000), (30011, 47000)])
def test_a_part_is_found_at_its_place_whatever_its_gain_and_rate(start, end):
    whole = babble(0, 4)
    part = audio.resample(Audio(-0.05 * whole[start:end], RATE), 44100)
    found = matches(babble(1, 4), whole, babble(2, 4), part)
    assert found and {(each.first, each.second, each.is_complete) for each in found} == {
        (1, 3, True)
    }
    assert np.mean([-each.shift for each in found]) / FRAME_RATE == pytest.approx(
        start / RATE, abs=0.03
    )


def test_an_mp3_and_overlapping_windows_are_complete_matches(tmp_path):
    whole = babble(0, 7)
    encoded = audio.read(write_mp3(tmp_path / "a.mp3", whole[3 * RATE :]))
    found = matches(whole[: 4 * RATE + 77], encoded)
    assert found and all(each.is_complete for each in found)
    assert not matches(whole[: 3 * RATE], encoded)


def test_a_jingle_is_an_excerpt_and_makes_no_two_recordings_one():
    jingle = babble(9, 2)
    found = matches(np.r_[jingle, babble(1, 8)], np.r_[babble(2, 3), jingle, babble(3, 6)])
    assert found and not any(each.is_complete for each in found)
    assert found[0].frames[-1] / FRAME_RATE == pytest.approx(2, abs=0.5)


def test_shared_silence_hum_and_background_noise_are_no_match():
    times, noise = np.arange(5 * RATE) / RATE, np.random.default_rng(0).normal(size=5 * RATE)
    for background in 0 * times, 0.01 * np.sin(2 * np.pi * 400 * times), 0.003 * noise:
        voices = [np.pad(babble(seed, 2), (2 * RATE, RATE)) + background for seed in range(6)]
        assert not any(each.is_complete for each in matches(*voices))
    assert not matches(0 * times, 0 * times, np.sin(3000 * times), np.sin(3000 * times) / 2)


def test_every_one_of_many_copies_is_in_a_chain_of_matches():
    whole = babble(0, 3)
    found = matches(*(whole[37 * number :] for number in range(30)))
    assert {each.second for each in found} == set(range(1, 30))


def test_real_mp3s_are_found_and_other_takes_of_a_sentence_are_not(data_root, tmp_path):
    sounds = [audio.read(each) for each in sorted((data_root / "emodb").rglob("??a01*"))]
    copies = [
        audio.read(write_mp3(tmp_path / f"{number}.mp3", each.samples[811:]))
        for number, each in itertools.islice(enumerate(sounds), 10)
    ]
    pairs = {(each.first, each.second) for each in matches(*sounds, *copies)}
    assert pairs == {(number, len(sounds) + number) for number in range(10)}


def test_a_loud_jingle_before_quiet_speech_makes_no_copies():
    found = matches(*(np.r_[babble(9, 1.5), 0.08 * babble(seed, 8)] for seed in range(4)))
    assert found and not any(each.is_complete for each in found)
