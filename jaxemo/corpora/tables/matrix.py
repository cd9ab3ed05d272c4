"""Feature matrices in .npz and .mat files. Reading them runs no code from them."""

import dataclasses
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads its parts on first use

from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus, Recording, listed, numbered
from jaxemo.corpora.labels import plain, spell_alike
from jaxemo.corpora.patterns import Pattern
from jaxemo.corpora.tables import leaks
from jaxemo.corpora.tables.columns import RATINGS, USUAL, Columns, describe
from jaxemo.corpora.tables.locating import find_files
from jaxemo.corpora.tables.rated import bounded
from jaxemo.corpora.tables.segments import read_segments
from jaxemo.corpora.tables.table import Table
from jaxemo.errors import JaxemoError, raise_together

SUFFIXES = (".npz", ".mat")
MAX_BYTES = 4 * 2**30

_FEATURES = ("features", "x", "fts", "fea", "feas", "data", "feature")
_USUAL = {role: USUAL[role] for role in ("file", "start", "end", "label", "speaker", *RATINGS)}
_USUAL["label"] = ["labels", "label", "y", "gnd", *USUAL["label"]]


def read_matrix(
    path: Path, corpus: Corpus, columns: Columns, pattern: Pattern | None = None
) -> Corpus:
    """Fills a corpus with the rows of a feature matrix.

    Args:
        path: Holds ``features`` (or ``X``, or just one matrix). It may hold ``feature_names``, and
            vectors that are named like a manifest's columns. The labels of ``X.mat`` may lie in
            ``X_label.mat``.
        corpus: An empty corpus that gives the name, the domain and the ratings' declared scale.
        columns: What the user said about its vectors.
        pattern: Where its vector of files holds speakers or labels, if it does.
    """
    columns.allow_only(_USUAL, "a matrix")
    try:
        arrays = _arrays(path)
        headers, roles = tuple(arrays), columns.assign(list(arrays), _USUAL)
        features = _features(arrays, roles.values())
        for edge in {"start", "end"} & {*roles} - {*columns.given}:
            if "file" not in roles or arrays[roles[edge]].size != arrays[roles["file"]].size:
                del roles[edge]  # it cuts no file
        if "label" not in roles and "label" not in columns.given and (beside := _label_file(path)):
            roles["label"], arrays[beside.name] = beside.name, _sole_vector(beside)
        if any(len(features) != arrays[name].size == features.shape[1] for name in roles.values()):
            features = features.T  # MATLAB code often keeps a sample in each column
        count, width = features.shape
        cells = {role: _texts(arrays, name, count) for role, name in roles.items()}
        names = [f"x{number}" for number in numbered(width)]
        names = _texts(arrays, "feature_names", width) if "feature_names" in arrays else names
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise JaxemoError(f"has the feature {repeated[0]!r} twice")
        table = Table(path, pd.DataFrame(cells, range(1, count + 1), dtype=object))
        rows = _rows(table, corpus.scale, pattern)
    except JaxemoError as error:
        raise JaxemoError(f"{path}: {error}") from None
    rows = rows.join(_segments(table, roles))
    raise_together(f"Cannot use {path}", _problems(features, rows.name.tolist()))
    if not rows.label.any():
        table.raise_problems()

    kept, problems = leaks.screen(
        names, features, rows.drop(columns=["speaker", "file", "segment"])
    )
    kept = [] if problems else kept
    unused = [n for n, a in arrays.items() if a.size == count and n not in roles.values()]
    others = pd.DataFrame({n: _texts(arrays, n, count) for n in unused}, rows.index, dtype=object)
    doubted = "speaker" not in columns.given and not rows.speaker.any()
    candidates = {name: others[name] for name in leaks.may_name_people(others) if doubted}
    places = {role: repr(name) for role, name in roles.items()}
    places |= dict.fromkeys(pattern.fields, "the pattern") if pattern else {}
    used = tuple(names[place] for place in kept)
    corpus = dataclasses.replace(
        corpus,
        scale=corpus.scale if "arousal" in rows and not table.problems else None,
        feature_names=used,
        feature_problems=tuple(f"{path}: {cause}" for cause in problems),
        rating_problems=tuple(f"{path}, row {row}: {cause}" for row, cause in table.problems),
        possible_speakers=leaks.possible_speakers(candidates, rows, None),
        headers=headers,
        reading=describe(corpus.name, places, [*unused, *names]),
        feature_reading=describe(corpus.name, places, [*unused, *names], used),
    )
    features = features if len(kept) == width else features[:, kept]
    return corpus.with_recordings(map(_recording, rows.to_dict("records"), features))


def _rows(table: Table, scale: tuple[float, float] | None, pattern: Pattern | None) -> pd.DataFrame:
    """Returns each row's speaker, label and ratings, and records faults of the last."""
    if sum(each in table for each in DIMENSIONS) == 1:
        raise JaxemoError("needs both arousal and valence, or neither")
    rows = bounded(table, [each for each in RATINGS if each in table], scale)
    files = table.cells.file if "file" in table else numbered(len(rows))
    found = pattern.require(files) if pattern else {}
    if pattern and (unmatched := [name for name in files if name not in found]):
        raise JaxemoError(f"its file {unmatched[0]} does not fit the pattern {pattern.text}")
    for role, tidy in (("speaker", plain), ("label", str)):
        from_pattern = pattern and role in pattern.fields
        rows[role] = (
            [tidy(found[n][role]) for n in files] if from_pattern else table.text(role, tidy)
        )
    return rows.assign(label=spell_alike(rows.label))


def _segments(table: Table, roles: Mapping[str, str]) -> pd.DataFrame:
    """Returns each row's ``name``, ``file`` and ``segment``, by which splits know its recording."""
    if "file" not in table:
        names = numbered(len(table.cells))
        return pd.DataFrame({"name": names, "file": names, "segment": None}, table.cells.index)
    table = dataclasses.replace(table, problems=[])
    rows = read_segments(table, roles, find_files(table, search=True), measured=False)
    table.raise_problems()
    return rows.drop(columns="seconds")


def _recording(row: Mapping[str, Any], features: np.ndarray) -> Recording:
    rated = ratings.constant([row[each] for each in DIMENSIONS], 1) if "arousal" in row else None
    dominance = None if np.isnan(row.get("dominance", np.nan)) else row["dominance"]
    speaker, label = row["speaker"] or None, row["label"] or None
    own = features if features.size else None
    path, *part = row["segment"] or [None]
    return Recording(row["name"], path, speaker, label, rated, own, dominance, *part)


def _label_file(path: Path) -> Path | None:
    """Returns the file beside a matrix that holds its labels, as UTCL's authors keep them."""
    stem = re.escape(re.sub(r"(?i)[_-](features?|fea|data)$", "", path.stem))
    like = re.compile(rf"{stem}([_-](features?|fea|data))?[_-]?labels?{path.suffix}", re.IGNORECASE)
    found = sorted(each for each in path.parent.iterdir() if like.fullmatch(each.name))
    if len(found) > 1:
        raise JaxemoError(f"could have its labels in {found[0].name} or {found[1].name}: keep one")
    return found[0] if found else None


def _sole_vector(path: Path) -> np.ndarray:
    try:
        arrays = _arrays(path)
        name = Columns({}).assign(list(arrays), _USUAL).get("label")
        if not name and len(arrays) != 1:
            raise JaxemoError(f"needs one vector named `labels`; it holds {listed(arrays)}")
    except JaxemoError as error:
        raise JaxemoError(f"its labels' file {path.name} {error}") from None
    return arrays[name or next(iter(arrays))]


def _arrays(path: Path) -> dict[str, np.ndarray]:
    """Returns the file's arrays by their names in lower case."""
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
            with np.load(path, allow_pickle=False) as stored:
                arrays = dict(stored)
        else:
            _check_size(
                sum(8 * np.prod(shape, dtype=float) for _, shape, _ in scipy.io.whosmat(path))
            )
            arrays = scipy.io.loadmat(path)
    except NotImplementedError:
        raise JaxemoError("is in MATLAB's HDF5 format: save it with -v7") from None
    except (
        OSError,
        EOFError,
        MemoryError,
        ValueError,
        IndexError,
        TypeError,
        zlib.error,
        zipfile.BadZipFile,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise JaxemoError(
            f"is damaged, or holds Python objects: save text with astype(str) ({error})"
        ) from None
    return {
        name.casefold(): array.toarray() if scipy.sparse.issparse(array) else np.asarray(array)
        for name, array in arrays.items()
        if not name.startswith("__")
    }


def _check_size(size: float) -> None:
    if size > MAX_BYTES:
        raise JaxemoError(f"holds {size / 2**30:.1f} GiB; the limit is {MAX_BYTES >> 30} GiB")


def _features(arrays: Mapping[str, np.ndarray], taken: Collection[str]) -> np.ndarray:
    matrices = {
        name: array
        for name, array in arrays.items()
        if array.ndim == 2 and array.size and array.dtype.kind in "biuf" and name not in taken
    }
    named = [name for name in _FEATURES if name in matrices]
    choices = named or [name for name, array in matrices.items() if min(array.shape) > 1]
    if len(choices) != 1:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise JaxemoError(f"needs one matrix of numbers named `features`; it holds: {found}")
    with np.errstate(over="ignore"):
        return matrices[choices[0]].astype(np.float32)


def _texts(arrays: Mapping[str, np.ndarray], name: str, count: int) -> list[str]:
    if arrays[name].size != count:
        raise JaxemoError(f"`{name}` has the shape {arrays[name].shape}, not {count} values")
    return [_text(cell) for cell in arrays[name].ravel()]


def _text(cell: np.ndarray) -> str:
    value = np.ravel(cell)[0] if np.size(cell) else ""  # a MATLAB cell holds an array
    if isinstance(value, np.floating):
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def _problems(features: np.ndarray, names: Sequence[str]) -> list[str]:
    problems, first = [], dict[str, int]()
    for row, (name, values) in enumerate(zip(names, features, strict=True), start=1):
        if first.setdefault(name, row) != row:
            problems.append(f"row {row}: repeats row {first[name]}, for {name}")
        if not np.isfinite(values).all():
            problems.append(f"row {row}: column {np.isfinite(values).argmin() + 1} is not finite")
    return problems
