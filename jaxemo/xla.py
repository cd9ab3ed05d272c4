"""The settings of XLA that jaxemo wants. The commands make them, and a program may."""

import os
import sys
import warnings

_FLAGS = {
    # XLA's CPU runtime dispatches each operation of a loop's step on its own, which for a dozen
    # units costs more than the arithmetic. A loop whose step touches fewer bytes is one kernel.
    "--xla_backend_extra_options": "xla_cpu_small_while_loop_byte_threshold=65536",
    # Trying out a GPU's kernels takes longer than most runs, so products go straight to cuBLAS.
    "--xla_gpu_autotune_level": "0",
    "--xla_gpu_enable_triton_gemm": "false",
}


def configure_xla() -> None:
    """Speeds up recurrent nets on a CPU, and compiling on a GPU, by adding to ``XLA_FLAGS``.

    A flag that is there already is kept. XLA reads its flags once, so call this before JAX first
    computes. Afterwards it only warns.
    """
    given = os.environ.get("XLA_FLAGS", "")
    if not (missing := [f"{name}={value}" for name, value in _FLAGS.items() if name not in given]):
        return
    bridge = sys.modules.get("jax._src.xla_bridge")  # JAX has no public way to ask
    if bridge and bridge.backends_are_initialized():
        warnings.warn("JAX has computed already, so configure_xla() comes too late", stacklevel=2)
    else:
        os.environ["XLA_FLAGS"] = " ".join([given, *missing]).strip()
