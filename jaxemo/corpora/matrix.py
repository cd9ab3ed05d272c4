"""Feature matrices in .npz and .mat files. Reading them runs no code from them."""

import dataclasses
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import scipy  # loads its parts on first use

from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.corpora.labels import canonical, plain
from jaxemo.corpora.manifest import numbered
from jaxemo.errors import JaxemoError, raise_together

SUFFIXES = (".npz", ".mat")
MAX_BYTES = 4 * 2**30

_FEATURES = ("features", "x", "fts", "fea", "feas", "data")
_LABELS = ("labels", "label", "y", "gnd", "emotion", "class")
_SPEAKERS = ("speakers", "speaker")
_FILES = ("files", "file")


def read_matrix(path: Path, corpus: Corpus) -> Corpus:
    """Fills a corpus with the rows of a feature matrix.

    Args:
        path: Holds ``features`` (or ``X``, or just one matrix), and may hold ``labels`` (or ``y``),
            ``speakers``, ``files`` and ``feature_names``.
        corpus: An empty corpus that gives the name and the domain.
    """
    try:
        arrays = _arrays(path)
        features = _features(arrays)
        labels = _texts(arrays, _LABELS)
        if labels and len(features) != len(labels) == features.shape[1]:
            features = features.T  # MATLAB code often keeps a sample in each column
        count, width = features.shape
        labels = _texts(arrays, _LABELS, count) or [""] * count
        speakers = _texts(arrays, _SPEAKERS, count) or [""] * count
        names = _texts(arrays, _FILES, count) or numbered(count)
        columns = _texts(arrays, ["feature_names"], width) or [f"x{n}" for n in numbered(width)]
        if repeated := [name for name, times in Counter(columns).items() if times > 1]:
            raise JaxemoError(f"has the feature {repeated[0]!r} twice")
    except JaxemoError as error:
        raise JaxemoError(f"{path}: {error}") from None
    raise_together(f"Cannot use {path}", _problems(features, names))
    recordings = (
        Recording(name, None, plain(speaker) or None, canonical(label) or None, features=row)
        for name, speaker, label, row in zip(names, speakers, labels, features, strict=True)
    )
    filled = corpus.with_recordings(recordings)
    return dataclasses.replace(filled, scale=None, feature_names=tuple(columns))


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


def _features(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    matrices = {
        name: array
        for name, array in arrays.items()
        if array.ndim == 2 and array.size and array.dtype.kind in "biuf" and name not in _LABELS
    }
    named = [name for name in _FEATURES if name in matrices]
    choices = named or [name for name, array in matrices.items() if min(array.shape) > 1]
    if len(choices) != 1:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise JaxemoError(f"needs one matrix of numbers named `features`; it holds: {found}")
    with np.errstate(over="ignore"):
        return matrices[choices[0]].astype(np.float32)


def _texts(
    arrays: Mapping[str, np.ndarray], names: Sequence[str], count: int | None = None
) -> list[str]:
    """Returns the first of the named vectors that is present, as text, or else nothing."""
    name = next((name for name in names if name in arrays), None)
    if name is None:
        return []
    if count is not None and arrays[name].size != count:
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
