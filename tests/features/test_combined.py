import numpy as np
import pytest

from jaxemo import audio
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract
from jaxemo.features.combined import Combined
from jaxemo.features.psychoacoustic import Psychoacoustic
from jaxemo.features.tonal import Tonal
from tests.toys import Crossings, write_tone

BOTH = Combined({"toy": Crossings(), "tonal": Tonal()})


@pytest.mark.parametrize("unit", ["second", "utterance"])
def test_the_sets_stand_side_by_side_and_share_their_cache(unit, tmp_path, monkeypatch):
    path, recipe = write_tone(tmp_path / "a.wav", seconds=3), Recipe(BOTH, unit)
    expected = np.hstack([extract(path, Recipe(each, unit)) for each in (Crossings(), Tonal())])
    np.testing.assert_array_equal(recipe.compute(path), expected)
    monkeypatch.delattr(audio.Reader, "take")
    np.testing.assert_array_equal(extract(path, recipe), expected)
    assert (len(recipe.names), recipe.names[-1]) == (expected.shape[-1], "tonal_chord_clarity")


def test_each_set_follows_the_domain():
    pace = Combined({"heard": Psychoacoustic(("tempo",)), "absent": None})
    assert pace.for_domain("speech").names("second") == ("heard_speech_rate",)


def test_a_new_version_of_one_set_retires_checkpoints(monkeypatch):
    before = BOTH.version
    monkeypatch.setattr(Tonal, "version", Tonal.version + 1)
    assert BOTH.version > before


@pytest.mark.parametrize(
    ("sets", "message"),
    [({"a": None}, "one or more"), ([Tonal()], "under a name"), ({"a": False}, "sets.a=False")],
)
def test_anything_but_named_extractors_is_refused(sets, message):
    with pytest.raises(JaxemoError, match=message):
        Combined(sets)
