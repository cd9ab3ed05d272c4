"""What both studies do around a transfer method: list its settings, and word its faults."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import jax
import numpy as np


def settings_of(grid: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    """Returns every combination of a grid's values. An empty grid has one: the defaults."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def fault_notes(faults: Mapping[str, jax.Array]) -> Iterator[str]:
    """Yields each sentence that applies to some trial, given a flag for every trial."""
    for sentence, flags in faults.items():
        if np.any(flags):
            yield f"{sentence.rstrip('.')} (in {np.sum(flags)} of {np.size(flags)} trials)."
