import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from jaxemo.corpora import custom
from jaxemo.corpora.tables import matrix
from jaxemo.errors import JaxemoError

FEATURES = np.arange(36).reshape(12, 3) / 4
LABELS = ["Angry", "sad", "neutral"] * 4
TABLE = pd.DataFrame(FEATURES, columns=["f0", "rms energy", "zcr[1]"]).assign(emotion=LABELS)
OPENSMILE = """% a comment
@relation openSMILE_features

@attribute name string
@ATTRIBUTE frameTime numeric
@attribute f0 numeric
@attribute 'rms energy' numeric
@attribute zcr[1] numeric
@attribute class {Angry,sad,neutral}

@data

""" + "".join(f"'it\\'s, {a}',0,{a:e},{b},{c},{label}\n" for a, b, c, label in TABLE.values)
WRITERS = {
    "plain.csv": lambda path: TABLE.to_csv(path),
    "german.csv": lambda path: TABLE.to_csv(path, sep=";", decimal=",", index=False),
    "book.xlsx": lambda path: TABLE.to_excel(path),
    "opensmile.arff": lambda path: path.write_text(OPENSMILE),
    "named.npz": lambda path: np.savez(path, features=FEATURES, labels=LABELS),
    "bytes.npz": lambda path: np.savez(path, X=FEATURES, y=np.array(LABELS, "S")),
    "padded.mat": lambda path: scipy.io.savemat(path, {"mine": FEATURES, "label": LABELS}),
    "columns.mat": lambda path: scipy.io.savemat(
        path, {"fea": scipy.sparse.csc_array(FEATURES.T), "gnd": np.array(LABELS, object)}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows_in_their_order(tmp_path, name):
    WRITERS[name](tmp_path / name)
    corpus = custom.load(tmp_path / name)
    assert_array_equal([each.features for each in corpus.recordings], FEATURES)
    assert [each.label for each in corpus.recordings] == LABELS
    assert corpus.feature_names in [("f0", "rms energy", "zcr[1]"), ("x1", "x2", "x3")]
    assert {each.path for each in corpus.recordings} == {None}


def test_names_speakers_and_numbered_classes_stay_with_their_rows(tmp_path):
    extras = {"files": ["b", "a"], "speakers": [3.0, 4.0], "feature_names": ["p", "q", "r"]}
    np.savez(tmp_path / "m.npz", X=FEATURES[:2], y=[2.0, np.nan], **extras)
    corpus = custom.load(tmp_path / "m.npz")
    rows = [(e.name, e.speaker, e.label, e.features[0]) for e in corpus.recordings]
    assert rows == [("a", "4", None, 0.75), ("b", "3", "2", 0)]
    assert corpus.feature_names == ("p", "q", "r")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": FEATURES, "b": FEATURES}, r"one matrix .* it holds: a \(12, 3\), b \(12, 3\)"),
        ({"X": FEATURES, "y": LABELS[:5]}, r"`y` has the shape \(5,\), not 12 values"),
        ({"X": FEATURES, "y": np.eye(12, 4)}, r"`y` has the shape \(12, 4\)"),
        ({"X": [[1, 2], [3, np.nan]]}, "row 2: column 2 is not finite"),
        ({"X": FEATURES[:2], "files": ["a", "a"]}, "row 2: repeats row 1, for a"),
        ({"X": FEATURES, "feature_names": ["p", "q", "p"]}, "has the feature 'p' twice"),
    ],
)
def test_a_matrix_that_cannot_be_used_says_why(tmp_path, arrays, cause):
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(JaxemoError, match=cause):
        custom.load(tmp_path / "m.npz")


def test_a_pickle_in_a_matrix_is_not_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "m.npz", X=FEATURES[:1], y=np.array([Toucher()]))
    with pytest.raises(JaxemoError, match="holds Python objects"):
        custom.load(tmp_path / "m.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["named.npz", "padded.mat"])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_cut_off_matrix_is_refused(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(JaxemoError, match=f"{name}: is damaged"):
        custom.load(path)


@pytest.mark.parametrize("name", ["named.npz", "padded.mat"])
def test_a_matrix_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(matrix, "MAX_BYTES", 100)
    WRITERS[name](tmp_path / name)
    with pytest.raises(JaxemoError, match="the limit is"):
        custom.load(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400), "save it with -v7"),
        ("m.arff", "@attribute f numeric\n@data\n{0 1}\n", "is sparse ARFF"),
        ("m.arff", "f,g\n1,2\n", "has no @data line"),
        ("m.arff", "@data\n1,2\n", "has no @attribute"),
        ("m.arff", "@attribute f numeric\n@data\n1\n?\n", r"row 4: f '\?' is blank"),
    ],
)
def test_forms_that_are_not_read_are_named(put, name, content, cause):
    with pytest.raises(JaxemoError, match=cause):
        custom.load(put(name, content))


@pytest.mark.parametrize(
    ("name", "beside", "vector"),
    [("cve", "cve_label", "label"), ("cve_feature", "CVE_labels", "cve_label")],
)
def test_labels_may_lie_beside_a_matrix(tmp_path, name, beside, vector):
    scipy.io.savemat(path := tmp_path / f"{name}.mat", {"feature": FEATURES.T})
    with pytest.raises(JaxemoError, match="no label column"):
        custom.load(path).check_labels()
    scipy.io.savemat(tmp_path / f"{beside}.mat", {vector: np.arange(12)[:, None] % 2 + 1})
    corpus = custom.load(path)
    assert [each.label for each in corpus.recordings] == ["1", "2"] * 6
    assert f"label from '{beside}.mat'" in corpus.reading
    scipy.io.savemat(tmp_path / f"{beside}.mat", {vector: [1, 2]})
    with pytest.raises(JaxemoError, match=rf"`{beside}\.mat` has the shape \(1, 2\)"):
        custom.load(path)
