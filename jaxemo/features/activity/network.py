"""A small stack of dilated convolutions that tells speech, music and other sound apart."""

import functools
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import traverse_util

from jaxemo.features.activity.frames import level, shifted

WEIGHTS = Path(__file__).with_name("weights.safetensors")
CONTEXT = 64  # frames on each side that matter

_RANGE = 70  # dB under the loudest frame nearby, at which a band counts as empty


class Network(nn.Module):
    """Maps what `describe` gives, and its ``clips``, to (frames, 3) logits."""

    width: int = 64
    dilations: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 3)

    @nn.compact
    def __call__(self, bands: jax.Array, cues: jax.Array, clips: jax.Array) -> jax.Array:
        """Sees levels only against the loudest frame nearby, so that gain cannot matter."""
        bands = jnp.maximum(bands - loudest_nearby(level(bands), clips), -_RANGE) / 15 + 2.5
        change = (bands - shifted(bands, clips, 1)) * shifted(jnp.ones_like(bands), clips, 1)
        state = nn.Dense(self.width)(jnp.hstack([bands, 3 * change, cues]))
        for dilation in self.dilations:
            normal = nn.RMSNorm(use_scale=False)(state)
            taps = [shifted(normal, clips, dilation), normal, shifted(normal, clips, -dilation)]
            hidden = nn.relu(nn.Dense(self.width)(jnp.hstack(taps)))
            state += nn.Dense(self.width, kernel_init=nn.initializers.normal(0.03))(hidden)
        return nn.Dense(3)(nn.RMSNorm(use_scale=False)(state))


def loudest_nearby(levels: jax.Array, clips: jax.Array) -> jax.Array:
    """Returns (frames, 1), the highest level within `CONTEXT` of each frame and in its clip."""
    times = jnp.arange(len(clips))
    near = (abs(times[:, None] - times) <= CONTEXT) & (clips[:, None] == clips)
    return jnp.where(near, levels, -jnp.inf).max(axis=1, keepdims=True)


def save(parameters: Any, path: Path) -> None:
    """Writes parameters in half precision."""
    flat = traverse_util.flatten_dict(parameters, sep="/")
    path.write_bytes(safetensors.numpy.save({k: np.asarray(v, "f2") for k, v in flat.items()}))


@functools.cache
def bundled() -> Any:
    """Returns the parameters that experiments/train_detector.py made."""
    flat = {k: v.astype(np.float32) for k, v in safetensors.numpy.load_file(WEIGHTS).items()}
    return jax.device_put(traverse_util.unflatten_dict(flat, sep="/"))
