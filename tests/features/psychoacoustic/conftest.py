import functools

import pytest

from jaxemo.audio import read


@pytest.fixture(scope="session")
def checks(data_root):
    folder = data_root / "feature-checks"
    if not folder.is_dir():
        pytest.skip(f"needs the clips in {folder}")
    return folder


@pytest.fixture(scope="session")
def clip(checks):
    """Reads the recording whose name has the given part."""

    @functools.cache
    def find(part):
        (path,) = [p for p in checks.glob(f"*/*{part}*") if p.suffix in (".ogg", ".flac")]
        return read(path)

    return find
