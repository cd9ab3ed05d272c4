"""Holds the accelerator to the CPU, and then times it, beside PyTorch if that is installed."""

import argparse
import os
import tempfile
from pathlib import Path

# Or JAX would take most of the card's memory from PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax

import jaxemo
from experiments.accelerator import agreement, speed


def main() -> None:
    """Prints each result as it comes, and fails if one differs from the CPU's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        help="agreement, lstm, utcl or encoder; with PyTorch and full sizes, dann or lora",
    )
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try it on a CPU")
    options = parser.parse_args()
    jaxemo.configure_xla()
    if jax.default_backend() == "cpu" and not options.small:
        parser.error("JAX finds no accelerator: install the cuda or the tpu extra")
    print(f"{jax.device_count()} x {jax.devices()[0].device_kind}, JAX {jax.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["JAXEMO_CACHE"] = scratch  # so that no feature comes from another device
        jobs = speed.jobs(Path(scratch), small=options.small)
        names = ["agreement", *jobs]
        if unknown := set(options.only) - set(names):
            parser.error(f"Choose from {', '.join(names)}, not {', '.join(unknown)}")
        for name in options.only or names:
            if name == "agreement":
                _hold_to_cpu(Path(scratch))
                continue
            for each in jobs[name]():
                print(
                    f"{each.name}: {each.ours_s:.3g} s, and {each.compile_s:.3g} to compile. "
                    f"{each.peer}: {each.peer_s:.3g} s. Ratio {each.peer_s / each.ours_s:.3g}",
                    flush=True,
                )


def _hold_to_cpu(scratch: Path) -> None:
    errors = agreement.errors(scratch)
    print(errors.to_string(float_format="{:.1e}".format), flush=True)
    if len(wrong := errors[~(errors <= agreement.TOLERANCE)]):
        raise SystemExit(f"These differ from the CPU's results: {', '.join(wrong.index)}")


if __name__ == "__main__":
    main()
