"""Measures the time and memory of every transfer method, at the usual size and far above it.

    python -m experiments.method_scale [METHOD ...] [--size ROWSxFEATURES ...]

Each fit has a process of its own. Its memory is that process's peak, with JAX and the data.
"""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import jax

from experiments.benchmarks.harness import peak_gb, timed
from experiments.benchmarks.inputs import speech_like
from jaxemo.cli.configs import build, shipped
from jaxemo.errors import JaxemoError

METHODS = ["pca", "coral", "tca", "tjm", "tlda", "jda", "bda", "dtlc", "jdsc"]
METHODS += ["utcl", "utcl_orthogonal", "dae", "recommended"]
# The training parts of two corpora after PCA, ten times as many rows, and those before PCA.
SIZES = ("900x150", "9000x150", "9000x1582")
LARGEST = ("utcl", "50000x1582")
COLUMNS = "method,size,compile_s,fit_s,fit_cpu_s,peak_gb,stored_mb"


def measure(name: str, size: str) -> str:
    """Returns one line of the table."""
    rows, features = map(int, size.split("x"))
    method = build(shipped("method", name))
    source, labels, target = speech_like(rows, features)
    method.check(len(source.mask), len(target.mask), features)
    arguments = jax.device_put((method, jax.random.key(0), source, labels, target))
    del source, target
    program, compiling = timed(lambda: jax.jit(type(method).fit).lower(*arguments).compile())
    start = time.process_time()
    fit, seconds = timed(lambda: program(*arguments))
    in_cpu = time.process_time() - start
    stored = sum(each.nbytes for each in jax.tree.leaves(fit))
    figures = compiling, seconds, in_cpu, peak_gb(), stored / 1e6
    return ",".join([name, size, *(f"{each:.3g}" for each in figures)])


def main() -> None:
    """Prints the table as CSV."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--size", nargs="+")
    asked = parser.parse_args()
    cases = [(name, size) for size in asked.size or SIZES for name in asked.methods or METHODS]
    if not (asked.methods or asked.size):
        cases.append(LARGEST)
    print(COLUMNS)
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for case in cases:
            try:
                print(pool.submit(measure, *case).result(), flush=True)
            except JaxemoError as refusal:
                print(refusal, file=sys.stderr)


if __name__ == "__main__":
    main()
