"""What a benchmark returns, and how it measures time and memory."""

import resource
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax

T = TypeVar("T")


class Timing(NamedTuple):
    """One job, done by jaxemo and by a peer. Times are wall-clock seconds.

    Attributes:
        name: The job.
        peer: What else did it.
        ours_s: jaxemo's time once compiled.
        peer_s: The peer's time, scaled up if it did only a share of the work.
        compile_s: How much longer jaxemo's first call took.
        target: The ratio to reach, if there is one.
    """

    name: str
    peer: str
    ours_s: float
    peer_s: float
    compile_s: float
    target: float | None = None


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Returns the result of the work and the seconds that it took."""
    start = time.perf_counter()
    result = jax.block_until_ready(work())
    return result, time.perf_counter() - start


def cold_and_warm(work: Callable[[], T]) -> tuple[T, float, float]:
    """Does the work twice. Returns its result, the second time, and the first time's excess."""
    _, cold = timed(work)
    result, warm = timed(work)
    return result, warm, max(0.0, cold - warm)


def peak_gb() -> float:
    """Returns the most memory that this process has held."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9
