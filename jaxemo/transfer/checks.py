"""The refusals that `Method.check` makes, worded alike for every method."""

import math
import numbers

from jaxemo.errors import JaxemoError
from jaxemo.transfer.base import Method

# A search for neighbours compares every pair of rows, though it holds few pairs at a time.
MOST_ROWS_TO_SEARCH = 100_000


def check_counts(method: Method, *names: str) -> None:
    """Refuses a setting that is not a whole number from 1 up."""
    for name in names:
        value = getattr(method, name)
        if not isinstance(value, numbers.Integral) or int(value) < 1:
            raise JaxemoError(f"method.{name} must be a whole number from 1 up, not {value!r}")


def check_weights(
    method: Method, *names: str, positive: bool = False, most: float = math.inf
) -> None:
    """Refuses a setting that is not a finite number from 0, or above 0, up to ``most``."""
    for name in names:
        value = getattr(method, name)
        finite = hasattr(value, "__float__") and math.isfinite(value)
        if not (finite and 0 <= value <= most) or (positive and value == 0):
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
