"""Where jaxemo keeps its files, and how it writes them so that a failure loses nothing."""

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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of ``path`` only if the block succeeds.

    Readers see the earlier file or the whole new one. The scratch path may also be made a folder,
    provided that ``path`` does not exist yet.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
