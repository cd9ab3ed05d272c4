"""One trial as a pure function of a key and data, and many trials by vmap."""

import os

from jaxemo.training.regression import Training, train
from jaxemo.training.sequences import Frames, buckets
from jaxemo.training.trainer import Batches, Trained, fit, minibatches
from jaxemo.training.trials import map_trials

__all__ = [
    "Batches",
    "Frames",
    "Trained",
    "Training",
    "buckets",
    "fit",
    "map_trials",
    "minibatches",
    "train",
]

# XLA's CPU runtime dispatches each operation of a loop's step on its own, which for a dozen units
# costs more than the arithmetic. A loop whose step touches fewer bytes than this is one kernel.
# There is no way to ask for that per program, and XLA reads its flags when JAX first computes.
_OPTION = "--xla_backend_extra_options"
SMALL_LOOPS = f"{_OPTION}=xla_cpu_small_while_loop_byte_threshold=65536"

if _OPTION not in (_flags := os.environ.get("XLA_FLAGS", "")):
    os.environ["XLA_FLAGS"] = f"{_flags} {SMALL_LOOPS}".strip()
