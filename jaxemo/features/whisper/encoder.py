"""Whisper's encoder, for clips of any length up to 30 s.

Parameters have the names and the axes that they have in the published weights.
"""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxemo.features.pretrained.layers import Attention, Convolution, LayerNorm, Linear, gelu
from jaxemo.features.pretrained.packing import positions, same_clip

STRIDE = 2  # spectrogram frames per step of the encoder
MOST_STEPS = 1500


class Encoder(nn.Module):
    """Two convolutions, then transformer blocks.

    Attributes:
        bands: Mel bands of the input.
        width: Units in each layer.
        heads: Attention heads.
        hidden: Units inside a block's perceptron.
        depth: Blocks in the whole encoder.
        layers: Those to return. Layer 0 is the input of the first block and layer k the output of
            the k-th, normalised if that is the last. Later blocks have no parameters and never run.
    """

    bands: int
    width: int
    heads: int
    hidden: int
    depth: int
    layers: tuple[int, ...]

    @nn.compact
    def __call__(self, mel: jax.Array, clips: jax.Array) -> jax.Array:
        """Encodes one clip, or several that lie end to end. None changes another.

        Args:
            mel: (frames, bands).
            clips: (frames,), true in the one clip and false in the padding after it. Several clips
                are numbered, as for `packing.Network`.

        Returns:
            (layers, steps, width), with a step for every `STRIDE` frames.
        """
        chex.assert_shape(mel, (len(clips), self.bands))
        real, clips = (clips > 0)[:, None], clips[::STRIDE]
        x = gelu(Convolution(self.width, name="conv1")(mel * real))
        x = gelu(Convolution(self.width, STRIDE, name="conv2")(x * real))
        places = self.param(
            "embed_positions.weight", nn.initializers.zeros, (MOST_STEPS, self.width)
        )
        states, mask = [x + jnp.take(places, positions(clips), 0, mode="clip")], same_clip(clips)
        for index in range(max(self.layers)):
            states.append(Block(self.heads, self.hidden, name=f"layers.{index}")(states[-1], mask))
        if self.depth in self.layers:
            states[-1] = LayerNorm(name="layer_norm")(states[-1])
        return jnp.stack([states[layer] for layer in self.layers])


class Block(nn.Module):
    """Self-attention, then a perceptron, each normalised first and added to its input."""

    heads: int
    hidden: int

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array) -> jax.Array:
        """Maps (steps, width) and a (steps, steps) mask to (steps, width)."""
        attention = Attention(self.heads, key_bias=False, name="self_attn")
        x += attention(LayerNorm(name="self_attn_layer_norm")(x), mask)
        hidden = gelu(Linear(self.hidden, name="fc1")(LayerNorm(name="final_layer_norm")(x)))
        return x + Linear(x.shape[1], name="fc2")(hidden)
