"""The public corpora. Each has a loader in this package and a definition in conf/corpus."""

import importlib.util
from pathlib import Path
from typing import Any

import yaml


def _read_definitions() -> dict[str, dict[str, Any]]:
    spec = importlib.util.find_spec("jaxemo.conf")  # importing it would import Hydra
    assert spec and spec.origin
    paths = (Path(spec.origin).parent / "corpus").glob("*.yaml")
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in paths}


# For each file in conf/corpus, the loader's name as ``_target_``, and the loader's arguments.
DEFINITIONS = _read_definitions()


def is_named(place: str | Path) -> bool:
    """Says whether a place is a corpus's name. A folder of the same name is written ``./name``."""
    return isinstance(place, str) and place != "custom" and place in DEFINITIONS
