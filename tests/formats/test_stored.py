"""What a release stored opens in every later one. Never rewrite a fixture: add a migration."""

from pathlib import Path

import pandas as pd
import pytest

from jaxemo import report
from jaxemo.recordings.predict import load_model
from jaxemo.studies import checkpoint
from tests.formats.write import predictions

pytestmark = pytest.mark.parametrize(
    "stored",
    [Path(__file__).parent / str(n + 1) for n in range(checkpoint.FORMAT)],
    ids=lambda path: path.name,
)


def test_every_kind_of_pipeline_predicts_what_it_did(stored):
    model = checkpoint.load(stored / "every_part")
    assert (model.recipe.bandwidth, len(model.recipe.names)) == (8000, 1582)
    found, expected = predictions(model.predictor), pd.read_csv(stored / "expected.csv")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, False, atol=1e-4)


def test_run_folders_give_their_models_and_a_report(stored, tmp_path):
    found = predictions({"dae": load_model(stored / "runs/dae").predictor})
    expected = pd.read_csv(stored / "expected.csv").query("run == 'dae'")
    assert found.arousal.tolist() == pytest.approx(expected.arousal.tolist(), abs=1e-4)
    assert not report.merge([stored / "runs"], tmp_path).failures
    assert set(pd.read_csv(tmp_path / "results.csv").study) == {"categorical", "continuous"}
