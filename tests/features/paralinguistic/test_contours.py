import numpy as np
import pytest
from scipy import ndimage, signal, stats

from jaxemo.features.paralinguistic.contours import FUNCTIONALS, Contours

FRAMES = np.r_[3:40, 55, 80:130, 310:330]
VALUES = np.random.default_rng(0).gamma(2, size=(len(FRAMES), 3)).astype(np.float32)
CONTOURS = Contours(FRAMES, VALUES)


@pytest.mark.parametrize("column", range(3))
def test_functionals_match_scipy(column):
    x = VALUES[:, column].astype(float)
    line = stats.linregress(FRAMES, x)
    errors = x - line.intercept - line.slope * FRAMES
    p1, q1, q2, q3, p99 = np.percentile(x, [1, 25, 50, 75, 99])
    expected = {
        "argmax": FRAMES[x.argmax()],
        "argmin": FRAMES[x.argmin()],
        "mean": x.mean(),
        "slope": line.slope,
        "offset": line.intercept,
        "fit_mae": np.abs(errors).mean(),
        "fit_mse": (errors**2).mean(),
        "sd": x.std(),
        "skewness": stats.skew(x),
        "kurtosis": stats.kurtosis(x, fisher=False),
        **{"q1": q1, "q2": q2, "q3": q3, "p1": p1, "p99": p99, "p1_to_p99": p99 - p1},
        **{"q1_to_q2": q2 - q1, "q2_to_q3": q3 - q2, "q1_to_q3": stats.iqr(x)},
        "above75": np.mean((x - x.min()) / np.ptp(x) > 0.75),
        "above90": np.mean((x - x.min()) / np.ptp(x) > 0.9),
    }
    found = dict(zip(FUNCTIONALS, CONTOURS.functionals()[column], strict=True))
    assert found == pytest.approx(expected)


def test_filters_treat_each_run_alone():
    runs = np.split(VALUES, [37, 38, 88])
    means = [ndimage.uniform_filter1d(run, 3, axis=0, mode="nearest") for run in runs]
    slopes = [signal.savgol_filter(run, 5, 1, deriv=1, axis=0, mode="nearest") for run in runs]
    np.testing.assert_allclose(CONTOURS.smoothed().values, np.vstack(means), atol=1e-5)
    np.testing.assert_allclose(CONTOURS.deltas().values, np.vstack(slopes), atol=1e-5)


def test_a_constant_has_no_spread_or_shape():
    constant = Contours(np.arange(77), np.full((77, 1), 0.1, np.float32))
    found = dict(zip(FUNCTIONALS, constant.smoothed().functionals()[0], strict=True))
    assert [found[name] for name in ("sd", "skewness", "kurtosis", "slope", "above75")] == [0] * 5


def test_each_second_takes_its_own_frames():
    rows = CONTOURS.each_second(4)
    for second in (0, 1, 3):
        own = VALUES[second == FRAMES // 100]
        np.testing.assert_allclose(rows[second, ::2], own.mean(axis=0), rtol=1e-5)
        np.testing.assert_allclose(rows[second, 1::2], own.std(axis=0), rtol=1e-5)
    assert not rows[2].any()
