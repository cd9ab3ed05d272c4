import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS

TICKS = 20  # a second; random stamps lie on this grid, so that a sum over ticks is exact
HOLD_SECONDS = 10  # as docs/data.md says
SEEDS = range(25)


def random_trace(rng):
    """Returns ticks and values in no order, with bursts, long pauses and blanks."""
    ticks = rng.choice([1, 2, 7, 20, 45, 300], rng.integers(1, 40)).cumsum() - 1
    values = np.where(rng.random(len(ticks)) < 0.1, nan, rng.normal(size=len(ticks)))
    return rng.permutation(ticks), values


def tick_by_tick(ticks, values, *, held):
    """Plays a trace back and averages what stands at each tick."""
    stamps, current, since, rows = dict(zip(ticks, values, strict=True)), nan, 0, []
    for start in range(0, max(ticks) + 1, TICKS):
        if not held or start - since >= HOLD_SECONDS * TICKS:
            current = nan
        standing = []
        for tick in range(start, start + TICKS):
            if tick in stamps:
                current, since = stamps[tick], tick
            standing += [] if np.isnan(current) else [current]
        rows.append(np.mean(standing) if standing else nan)
    return rows


def traces(recording, rater, times, values):
    times, values = np.asarray(times, float), np.asarray(values, float)
    return [ratings.Trace(recording, rater, each, times, values) for each in DIMENSIONS]


@pytest.mark.parametrize("seed", SEEDS)
def test_resampling_agrees_with_playing_the_trace_back(seed):
    ticks, values = random_trace(np.random.default_rng(seed))
    for resample, held in [(ratings.per_second, False), (ratings.held_per_second, True)]:
        found = resample(ticks / TICKS, values[:, None])[:, 0]
        assert_allclose(found, tick_by_tick(ticks, values, held=held), atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_delay_of_whole_seconds_drops_as_many_rows(seed):
    rng = np.random.default_rng(seed)
    ticks, values = random_trace(rng)
    delay = int(rng.integers(min(ticks.max() // TICKS, 60) + 1))
    for resample in (ratings.per_second, ratings.held_per_second):
        moved = resample(ratings.earlier(ticks / TICKS, delay), values[:, None])
        assert_allclose(moved, resample(ticks / TICKS, values[:, None])[delay:], atol=1e-9)


def test_a_delay_longer_than_the_trace_leaves_nothing_rated():
    times = ratings.earlier(np.array([0.0, 1.0]), 5)
    for resample in (ratings.per_second, ratings.held_per_second):
        assert np.isnan(resample(times, np.ones((2, 1)))).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_how_a_rater_uses_the_scale_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    raw, stretched = [], []
    for rater in "xyz":
        gain, offset = rng.uniform(0.1, 50), rng.normal(0, 50)
        for recording in "ab":
            ticks, values = random_trace(rng)
            raw += traces(recording, rater, ticks / TICKS, values)
            stretched += traces(recording, rater, ticks / TICKS, gain * values + offset)
    expected, found = ratings.average_raters(raw), ratings.average_raters(stretched[::-1])
    for recording in "ab":
        assert_allclose(found[recording], expected[recording], atol=1e-5)


def test_a_rater_is_standardised_over_all_that_they_rated():
    found = ratings.average_raters(
        traces("a", "x", [0, 1], [1, 1]) + traces("b", "x", [0, 1], [3, 3])
    )
    assert (found["a"].tolist(), found["b"].tolist()) == ([[-1, -1]] * 2, [[1, 1]] * 2)


def test_a_second_is_the_mean_of_those_who_rated_it_and_ever_moved():
    early, late = traces("a", "x", [0, 1], [0, 2]), traces("a", "y", [1, 2], [5, 9])
    asleep = traces("a", "z", [0, 1, 2], [0.1] * 3)
    assert ratings.average_raters(early + late + asleep)["a"][:, 0].tolist() == [-1, 0, 1]
