"""Writes docs/api.md from the docstrings.

python -m experiments.api_reference
"""

import importlib
import inspect
import re
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs/api.md"
# A package stands for its `__all__`, unless names are given.
PUBLIC = {
    "jaxemo": "",
    "jaxemo.audio": "Audio Segment limit_bandwidth read resample",
    "jaxemo.corpora": "",
    "jaxemo.corpora.download": "download",
    "jaxemo.features": "",
    "jaxemo.features.activity": "Activity detect",
    "jaxemo.finetune": "",
    "jaxemo.metrics": "categorical_scores continuous_scores",
    "jaxemo.models": "",
    "jaxemo.recordings": "",
    "jaxemo.recordings.adapt": "adapt",
    "jaxemo.recordings.features": "features",
    "jaxemo.recordings.label": "label",
    "jaxemo.recordings.predict": "predict",
    "jaxemo.report": "merge",
    "jaxemo.steps": "FeatureLearner Fitted Pipeline Rows Split Step Transform Trial",
    "jaxemo.studies": "",
    "jaxemo.studies.categorical": "Protocol run",
    "jaxemo.studies.checkpoint": "load save",
    "jaxemo.studies.continuous": "Protocol run",
    "jaxemo.studies.dimensional": "Protocol run",
    "jaxemo.studies.folder": "find read",
    "jaxemo.studies.job": "prepare run",
    "jaxemo.studies.normalise": "Scaler fit_scaler",
    "jaxemo.training": "",
    "jaxemo.transfer": "",
    "jaxemo.transfer.utcl_updates": "objective update_graph update_p update_q",
}
INTRODUCTION = """\
# Python API

<!-- Made from the docstrings by `python -m experiments.api_reference`. -->

`help(name)` gives the rest of each docstring. Rows are samples, and sequences are (time, features).
Bad input raises `jaxemo.errors.JaxemoError`. Importing changes no global state. Methods, models and
the trainer work under `jit` and `vmap`. Names that are not in the manual may change.
"""
_FLAX_FIELDS = ("parent", "name")


def signature(thing: Any) -> str:
    """Returns the parameters without types, and with only the defaults that are plain values."""
    is_module = hasattr(thing, "init_with_output")
    parameters = [
        each.replace(annotation=each.empty, default=_plain(each.default))
        for each in inspect.signature(thing).parameters.values()
        if not (is_module and each.name in _FLAX_FIELDS)
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def _plain(default: Any) -> Any:
    is_plain = isinstance(default, int | float | str | None) or default is inspect.Parameter.empty
    return default if is_plain else ...


def first_sentence(thing: Any) -> str:
    """Returns the start of its docstring, which it must have."""
    line = thing.__doc__.strip().splitlines()[0].replace("``", "`")
    return re.split(r"(?<=\.) (?=[A-Z`])", line)[0]


def page() -> str:
    """Returns the whole reference."""
    lines = [INTRODUCTION]
    for place, names in PUBLIC.items():
        module = importlib.import_module(place)
        lines.append(f"## {place}\n")
        for name in names.split() or module.__all__:
            thing = getattr(module, name)
            lines.append(f"- `{name}{signature(thing)}`: {first_sentence(thing)}")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
