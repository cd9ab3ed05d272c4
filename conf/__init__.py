"""Hydra's config groups. Each file of corpus/ is offered as a ``source`` and as a ``target``."""

from hydra.core.config_store import ConfigStore

from jaxemo.corpora.named import DEFINITIONS

# Hydra imports this package before it looks for a group in it.
for _name, _config in DEFINITIONS.items():
    for _group in ("source", "target"):
        ConfigStore.instance().store(_name, _config, _group, provider="jaxemo")
