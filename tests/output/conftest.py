import errno
import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    """Renames as Windows does: `rename` replaces nothing, and `replace` only a file."""
    rename, replace = os.rename, os.replace

    def strict_rename(origin, destination):
        if os.path.lexists(destination):
            raise FileExistsError(errno.EEXIST, "Cannot create a file that already exists")
        rename(origin, destination)

    def strict_replace(origin, destination):
        if Path(destination).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(origin, destination)

    monkeypatch.setattr(os, "rename", strict_rename)
    monkeypatch.setattr(os, "replace", strict_replace)
