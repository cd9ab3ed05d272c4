from pathlib import Path

import numpy as np
import pytest

from jaxemo.audio import Segment
from jaxemo.recordings.passages import arrange
from jaxemo.recordings.rules import bridged, windows

PATH = Path("a.wav")
ODDS = {
    "s": (0.98, 0.01, 0.01, 0),
    "m": (0.01, 0.98, 0.01, 0),
    "n": (0.01, 0.01, 0.98, 0),
    ".": (0, 0, 0, 1),
    "?": (0, 0.3, 0.7, 0),  # strange music, or noise
    "v": (0.7, 0.3, 0, 0),  # vocals, or speech over music
}
LETTERS = {"speech": "s", "music": "m", "noise": "n", "silence": "."}


def arranged(seconds, *speech):
    odds = np.array([ODDS[each] for each in seconds])
    return arrange(Segment(PATH), odds, [Segment(PATH, *each) for each in speech])


@pytest.mark.parametrize(
    ("seconds", "speech", "expected"),
    [
        ("??mm??????", [], "mmmmmmmmmm"),
        ("n????n", [], "nnnnnn"),
        ("mmnnnmm", [], "mmmmmmm"),
        ("mmnnnnmm", [], "mmnnnnmm"),
        ("nmm.mmnn", [], "nmm.mmnn"),
        ("mmmmssmmmm", [(4, 6)], "mmmmssmmmm"),
        ("mvvvvvvm", [(1, 7)], "mssssssm"),
        (".ss.n", [(0.9, 3.3)], ".sssn"),
        ("...", [(0.9, 1.05)], "s.."),
        ("nn", [(2.1, 2.4)], "ns"),
    ],
)
def test_each_second_is_named(seconds, speech, expected):
    _, passages, sounds, *_ = arranged(seconds, *speech)
    assert "".join(LETTERS[each] for each in sounds) == expected
    covered = [(int(second), each.kind) for each in passages for second in each.seconds]
    assert covered == [(at, each) for at, each in enumerate(sounds) if each in ("speech", "music")]


def test_a_second_goes_to_the_stretch_that_fills_most_of_it():
    first, second = arranged("sssss", (0.7, 2.3), (2.6, 5)).passages
    assert (first.seconds.tolist(), first.rows(2).tolist()) == ([0, 1], [0, 0])
    assert (second.seconds.tolist(), second.rows(2).tolist()) == ([2, 3, 4], [0, 0, 1])


def test_only_short_gaps_are_bridged():
    contents = arranged(".ss.ssnnnmm.", (1, 3), (4, 6))
    assert [each.segment[1:3] for each in bridged(contents, 2)] == [(0, 6), (9, None)]


@pytest.mark.parametrize("seconds", [1, 10, 11, 29, 10_801])
def test_windows_cover_a_segment_evenly(seconds):
    parts = windows(Segment(PATH, 7.0, 7.0 + seconds), seconds, 10)
    lengths = np.array([each.end - each.start for each in parts])
    assert lengths.sum() == seconds and lengths.max() <= 10 and np.ptp(lengths) <= 1
    assert [each.start for each in parts[1:]] == [each.end for each in parts[:-1]]
