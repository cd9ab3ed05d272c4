import numpy as np
import pytest
from sklearn import linear_model

from jaxemo.models import Ridge


@pytest.mark.parametrize("features", [7, 300])
@pytest.mark.parametrize("penalty", [None, 3.0])
def test_it_is_scikit_learns_on_the_unmasked_rows(features, penalty):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(60, 2))
    rows = 2 + causes @ rng.normal(size=(2, features)) + 2 * rng.normal(size=(60, features))
    labels, mask = 5 + causes + [0.2, 1.0] * rng.normal(size=(60, 2)), np.arange(60) % 5 > 0
    choices = np.logspace(-3, 3, 37) * rows[mask].var(axis=0).sum()
    peer = linear_model.RidgeCV(choices, alpha_per_target=True)
    peer = (linear_model.Ridge(penalty) if penalty else peer).fit(rows[mask], labels[mask])
    fitted = Ridge(penalty).fit(np.where(mask[:, None], rows, np.nan), labels, mask)
    np.testing.assert_allclose(fitted.scores(rows), peer.predict(rows), atol=2e-3)
