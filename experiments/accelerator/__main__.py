"""Holds the accelerator to the CPU, and then times it, beside PyTorch if that is installed."""

import argparse
import os
import tempfile
from pathlib import Path

# Or JAX would take most of the card's memory from PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import pandas as pd

import jaxemo
from experiments.accelerator import agreement, speed


def main() -> None:
    """Prints both tables, and fails if a result differs from the CPU's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try it on a CPU")
    small = parser.parse_args().small
    jaxemo.fuse_small_loops()
    if jax.default_backend() == "cpu" and not small:
        parser.error("JAX finds no accelerator: install the cuda or the tpu extra")
    print(f"{jax.device_count()} x {jax.devices()[0].device_kind}, JAX {jax.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["JAXEMO_CACHE"] = scratch  # so that no feature comes from another device
        errors = agreement.errors(Path(scratch))
        print(errors.to_string(float_format="{:.1e}".format), flush=True)
        times = pd.DataFrame(speed.measure(Path(scratch), small=small))
    times["ratio"] = times.peer_s / times.ours_s
    print(times.drop(columns="target").to_string(index=False, float_format="{:.3g}".format))
    if len(wrong := errors[~(errors <= agreement.TOLERANCE)]):
        raise SystemExit(f"These differ from the CPU's results: {', '.join(wrong.index)}")


if __name__ == "__main__":
    main()
