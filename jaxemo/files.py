"""Where jaxemo keeps its files, and how it writes them so that a failure loses nothing."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of ``path`` only if the block succeeds.

    Readers never see a part of the new content. The scratch path may be made a file or a folder.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if draft.is_dir() and path.is_dir():  # a rename cannot replace a folder that has content
            path.rename(Path(scratch) / f"{path.name}.earlier")
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    """Writes UTF-8 atomically."""
    with atomic(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")
