"""JAX's settings for a command. The library leaves them to the program that imports it."""

import tempfile
import warnings
from contextlib import suppress

import jax

from jaxemo.files import cache_folder


def keep_compiled_programs() -> None:
    """Turns on JAX's compilation cache, unless the user has placed one or it cannot be written."""
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")  # as when full
    if not jax.config.values["jax_compilation_cache_dir"]:
        with suppress(OSError):
            (folder := cache_folder() / "compiled").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
