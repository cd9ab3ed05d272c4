"""Where jaxemo keeps its files, and how it writes them so that a failure loses nothing."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from jaxemo.errors import JaxemoError


def cache_folder() -> Path:
    """Returns ``$JAXEMO_CACHE``, or else the user's cache folder for jaxemo."""
    return Path(os.environ.get("JAXEMO_CACHE") or platformdirs.user_cache_path("jaxemo"))


def data_folder() -> Path:
    """Returns where named corpora lie: ``$JAXEMO_DATA``, or else a folder in the cache."""
    return Path(os.environ.get("JAXEMO_DATA") or cache_folder() / "corpora")


def digest(path: Path) -> str:
    """Returns the SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Refuses a place where a file, or a folder, cannot be written. Call it before long work."""
    place = path.resolve()
    nearest = next(each for each in (place, *place.parents) if each.exists())
    if nearest.is_dir() != (folder or nearest != place):
        kind = "folder" if nearest.is_dir() else "file"
        raise JaxemoError(f"Cannot write {path}: {nearest} is a {kind}")
    if not os.access(nearest, os.W_OK):
        raise JaxemoError(f"Cannot write {path}: {nearest} is read-only")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of ``path`` only if the block succeeds.

    Readers never see a part of the new content. The scratch path may be made a file or a folder.
    """
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if path.exists():  # what was private stays private
            shutil.copymode(path, draft)
        if draft.is_dir() and path.is_dir():  # a rename cannot replace a folder that has content
            path.rename(Path(scratch) / f"{path.name}.earlier")
        draft.replace(path)


def copy_verified(origin: Path, digests: Mapping[str, str], destination: Path) -> None:
    """Copies files by their relative names, or none and raises `ValueError` if one has changed."""
    with tempfile.TemporaryDirectory(dir=destination) as scratch:
        for name, expected in digests.items():
            (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(origin / name, copy)
            if digest(copy) != expected:
                raise ValueError(f"{origin / name} has changed")
        for each in list(Path(scratch).iterdir()):
            each.rename(destination / each.name)


def write_text(path: Path, text: str) -> None:
    """Writes UTF-8 atomically."""
    with atomic(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")
