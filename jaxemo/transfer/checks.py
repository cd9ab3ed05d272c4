"""The refusals that `Method.check` makes, worded alike for every method. Traced settings pass."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxemo.errors import JaxemoError
from jaxemo.transfer.base import Method
from jaxemo.transfer.inputs import is_traced

# A search for neighbours compares every pair of rows, though it holds few pairs at a time.
MOST_ROWS_TO_SEARCH = 100_000


def is_number(value: Any, kind: type = np.floating) -> bool:
    """Returns whether a value is one integer or one number of this kind, in any array library."""
    if not (np.isscalar(value) or getattr(value, "shape", None) == ()):
        return False
    return any(jnp.issubdtype(np.asarray(value).dtype, each) for each in (np.integer, kind))


def check_counts(method: Method, *names: str) -> None:
    """Refuses a setting that is not a whole number from 1 up."""
    for name in names:
        value = getattr(method, name)
        if not is_traced(value) and not (is_number(value, np.integer) and int(value) >= 1):
            raise JaxemoError(f"method.{name} must be a whole number from 1 up, not {value!r}")


def check_weights(
    method: Method, *names: str, positive: bool = False, most: float = math.inf
) -> None:
    """Refuses a setting that is not a finite number from 0, or above 0, up to ``most``."""
    for name in names:
        value = getattr(method, name)
        if is_traced(value):
            continue
        number = float(value) if is_number(value) else math.nan
        if not (math.isfinite(number) and 0 <= number <= most) or (positive and number == 0):
            low = "above 0" if positive else "of 0 or more"
            high = f" and at most {most:g}" if most < math.inf else ""
            raise JaxemoError(f"method.{name} must be a number {low}{high}, not {value!r}")


def check_rows(method: Method, rows: int, most: int = MOST_ROWS_TO_SEARCH) -> None:
    """Refuses more rows than a method whose cost is quadratic can handle."""
    if rows > most:
        raise JaxemoError(
            f"{type(method).__name__} compares every pair of rows and takes at most {most:,}, but "
            f"the two domains have {rows:,}. Use fewer, or method=tca, tjm or coral"
        )
