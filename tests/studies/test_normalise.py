import numpy as np
import pytest
from scipy.stats import zscore

from jaxemo.studies.normalise import Scale, fit_scaler
from jaxemo.transfer.base import Domain


def domain(seed, rows=30):
    rng = np.random.default_rng(seed)
    features = rng.normal(5, 3, (rows, 4)).astype(np.float32)
    return Domain(features, rng.random(rows) < 0.8, np.arange(rows, dtype=np.int32) % 3)


@pytest.mark.parametrize("seed", range(5))
def test_masked_rows_play_no_part(seed):
    features, mask, speakers = domain(seed)
    scaler = fit_scaler(Domain(np.where(mask[:, None], features, 1e9), mask, speakers))
    np.testing.assert_allclose(scaler(features[mask]), zscore(features[mask]), atol=1e-5)


def test_each_kind_takes_the_statistics_that_it_names():
    source, target = domain(0), domain(1)
    rows, ours, theirs = target.features, target.features[target.mask], source.features[source.mask]
    own = target.features[target.mask & (target.speakers == 1)]
    both = Domain(*map(np.concatenate, zip(source, target, strict=True)))
    corpora = np.repeat([0, 1], 30)
    for kind, sample in {"source": theirs, "corpus": ours, "speaker": own}.items():
        scale = Scale.by(kind, corpora, both.speakers + 3 * corpora)
        scaler = scale.scaler(both.features, both.mask, used=True, target=corpora == 1)
        scaled = scaler(rows, scale.statistics()[31])
        np.testing.assert_allclose(scaled, (rows - sample.mean(0)) / sample.std(0), atol=1e-5)
        new = theirs if kind == "source" else ours
        np.testing.assert_allclose(scaler(rows), (rows - new.mean(0)) / new.std(0), atol=1e-5)


def test_a_new_speaker_is_scaled_by_their_own_rows():
    features, _, speakers = domain(0)
    new = speakers == 2
    scaled = fit_scaler(Domain(features, ~new, speakers), 3)(features, speakers)
    np.testing.assert_allclose(scaled[new], zscore(features[new]), atol=1e-5)


def test_constants_give_zero_and_outliers_are_clipped():
    features, mask, speakers = domain(0)
    features[:, 0] = 1234.567
    scaled = fit_scaler(Domain(features, mask, speakers))(np.full((1, 4), 1e6, np.float32))
    assert scaled.tolist() == [[0, 5, 5, 5]]
