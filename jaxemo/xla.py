"""The one setting of XLA that jaxemo wants. The commands make it, and a program may."""

import os
import sys
import warnings

# XLA's CPU runtime dispatches each operation of a loop's step on its own, which for a dozen units
# costs more than the arithmetic. A loop whose step touches fewer bytes than this is one kernel.
_OPTION = "--xla_backend_extra_options"
_SMALL_LOOPS = f"{_OPTION}=xla_cpu_small_while_loop_byte_threshold=65536"


def fuse_small_loops() -> None:
    """Makes small recurrent nets train about 4 times as fast on a CPU, by editing ``XLA_FLAGS``.

    XLA reads its flags once, so call this before JAX first computes. Afterwards it only warns.
    """
    if fuses_small_loops():
        return
    bridge = sys.modules.get("jax._src.xla_bridge")  # JAX has no public way to ask
    if bridge and bridge.backends_are_initialized():
        warnings.warn(
            "JAX has computed already, so fuse_small_loops() comes too late", stacklevel=2
        )
    else:
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {_SMALL_LOOPS}".strip()


def fuses_small_loops() -> bool:
    """Tells whether that was done, or the user has set those options in their own way."""
    return _OPTION in os.environ.get("XLA_FLAGS", "")
