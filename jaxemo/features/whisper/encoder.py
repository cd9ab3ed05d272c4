"""Whisper's encoder, for a clip of any length up to 30 s.

Submodules have the names that they have in the published weights.
"""

import functools

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp

STRIDE = 2  # spectrogram frames per step of the encoder
MOST_STEPS = 1500

# Accelerators would otherwise multiply in less than float32.
_Dense = functools.partial(nn.Dense, precision="highest")
_Conv = functools.partial(nn.Conv, kernel_size=(3,), padding=1, precision="highest")
_LayerNorm = functools.partial(nn.LayerNorm, epsilon=1e-5, use_fast_variance=False)
_gelu = functools.partial(nn.gelu, approximate=False)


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
    def __call__(self, mel: jax.Array, mask: jax.Array) -> jax.Array:
        """Encodes one clip.

        Args:
            mel: (frames, bands).
            mask: (frames,), false in the padding at the end, which changes no real step.

        Returns:
            (layers, steps, width), with a step for every `STRIDE` frames.
        """
        chex.assert_shape(mel, (len(mask), self.bands))
        x = _gelu(_Conv(self.width, name="conv1")(mel * mask[:, None]))
        x = _gelu(_Conv(self.width, strides=STRIDE, name="conv2")(x * mask[:, None]))
        states = [x + nn.Embed(MOST_STEPS, self.width, name="embed_positions").embedding[: len(x)]]
        for index in range(max(self.layers)):
            block = Block(self.heads, self.hidden, name=f"layers.{index}")
            states.append(block(states[-1], mask[::STRIDE]))
        if self.depth in self.layers:
            states[-1] = _LayerNorm(name="layer_norm")(states[-1])
        return jnp.stack([states[layer] for layer in self.layers])


class Block(nn.Module):
    """Self-attention, then a perceptron, each normalised first and added to its input."""

    heads: int
    hidden: int

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array) -> jax.Array:
        """Maps (steps, width) and a (steps,) mask to (steps, width)."""
        attention = Attention(self.heads, name="self_attn")
        x += attention(_LayerNorm(name="self_attn_layer_norm")(x), mask)
        hidden = _gelu(_Dense(self.hidden, name="fc1")(_LayerNorm(name="final_layer_norm")(x)))
        return x + _Dense(x.shape[1], name="fc2")(hidden)


class Attention(nn.Module):
    """Multi-head self-attention to the steps that a mask keeps."""

    heads: int

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array) -> jax.Array:
        """Maps (steps, width) and a (steps,) mask to (steps, width)."""
        steps, width = x.shape
        query, key, value = (
            _Dense(width, use_bias=name != "k_proj", name=name)(x).reshape(steps, self.heads, -1)
            for name in ("q_proj", "k_proj", "v_proj")
        )
        mixed = nn.dot_product_attention(query, key, value, mask=mask, precision="highest")
        return _Dense(width, name="out_proj")(mixed.reshape(steps, width))
