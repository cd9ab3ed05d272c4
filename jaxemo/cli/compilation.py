"""JAX's settings for a command. The library leaves them to the program that imports it."""

import jax

from jaxemo.files import cache_folder


def keep_compiled_programs() -> None:
    """Turns on JAX's persistent compilation cache, unless the user has placed one already."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
