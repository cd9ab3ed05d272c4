import subprocess
import sys

# In a process of its own, as it changes JAX's settings and how warnings are shown.
PROGRAM = """
import sys
import warnings
import jax
import numpy as np
from jaxemo.cli.compilation import keep_compiled_programs
from jaxemo.output.files import cache_folder

keep_compiled_programs()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("/cache_hits")))

def loaded(size):
    jax.clear_caches()
    hits.clear()
    assert jax.jit(lambda x: 2 * x)(np.ones(size)).tolist() == [2] * size
    return any(hits)

assert not loaded(3)
(entry,) = cache_folder().glob("compiled/*-cache")
assert not loaded(4)
for length in (100, 0, 100):
    entry.write_bytes(entry.read_bytes()[:length])
    assert not loaded(3)
    assert loaded(3), "The entry was not replaced"
    assert loaded(4), "Another entry of the program was lost"

if sys.platform == "linux":  # a limit on the size of files stands for a full disk
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert not loaded(5)
    assert len(list(cache_folder().glob("compiled/*-cache"))) == 2, "A part of an entry was left"
warnings.warn("Other warnings are shown")
"""


def test_a_truncated_entry_is_replaced_without_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXEMO_CACHE", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "compilation cache" not in result.stderr
    assert "Other warnings are shown" in result.stderr
