"""Hydra's config groups. Each file of corpus/ is offered as a ``source`` and as a ``target``."""

from pathlib import Path

import yaml
from hydra.core.config_store import ConfigStore

CORPORA = {
    path.stem: yaml.safe_load(path.read_bytes())
    for path in (Path(__file__).parent / "corpus").glob("*.yaml")
}

# Hydra imports this package before it looks for a group in it.
for _name, _config in CORPORA.items():
    for _group in ("source", "target"):
        ConfigStore.instance().store(_name, _config, _group, provider="jaxemo")
