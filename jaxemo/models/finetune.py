"""Low-rank adaptation (Hu et al., ICLR 2022) of an encoder's upper blocks, under a pooling head."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.encoder import Encoder, Parameters
from jaxemo.features.pretrained.layers import einsum
from jaxemo.features.pretrained.packing import same_clip
from jaxemo.features.pretrained.pooling import pool
from jaxemo.models.mlp import MLP

ADAPTERS = "adapters"  # their name among the parameters, beside the head's layers
Adapters = dict[str, dict[str, jax.Array]]

_TINY = 1e-12  # the root of a variance of 0 has no gradient


class Blocks(struct.PyTreeNode):
    """The upper blocks of an encoder, which are frozen. All trials share them.

    Attributes:
        parameters: The encoder's.
        encoder: The module, with the layers that are pooled.
        start: The layer that they take.
        unit_states: Whether each state is scaled to an RMS of 1 before pooling.
    """

    parameters: Parameters
    encoder: Encoder = struct.field(pytree_node=False)
    start: int = struct.field(pytree_node=False)
    unit_states: bool = struct.field(pytree_node=False, default=False)

    def pooled(self, states: jax.Array, clips: jax.Array, frozen: jax.Array) -> jax.Array:
        """Returns each clip's features, with those of the layers above the start made anew.

        Args:
            states: (steps, width) of clips that lie end to end.
            clips: (steps,), each one's number from 0, or -1 in the padding.
            frozen: (clips, layers * 2 * width), their features as they were extracted.
        """
        layers = self.encoder.layers
        arguments = states, same_clip(clips), range(self.start, max(layers))
        outputs: Any = self.encoder.apply(self.parameters, *arguments, method="transform")
        columns = jnp.split(frozen, len(layers), axis=1)
        for place, layer in enumerate(layers):
            if layer > self.start:
                own = outputs[layer - self.start - 1]
                if self.unit_states:
                    own /= jnp.sqrt((own**2).mean(axis=-1, keepdims=True))
                _, mean, variance = pool(own[None], clips, len(frozen))
                columns[place] = jnp.hstack([mean[:, 0], jnp.sqrt(variance[:, 0] + _TINY)])
        return jnp.hstack(columns)

    def joined(self, features: jax.Array, steps: Any, segments: Any, count: int) -> jax.Array:
        """Returns the features of so many segments, as if each one's windows were pooled together.

        Args:
            features: (windows, layers * 2 * width).
            steps: (windows,), how many each has.
            segments: (windows,), the one that it is from.
            count: The number of segments. One with no steps gets zeros.
        """
        totals = jnp.maximum(jax.ops.segment_sum(steps, segments, count), 1)
        shares = (steps / totals[segments])[:, None, None]
        means, deviations = jnp.unstack(
            features.reshape(len(features), -1, 2, self.encoder.width), axis=2
        )
        mean = jax.ops.segment_sum(shares * means, segments, count)
        spreads = deviations**2 + (means - mean[segments]) ** 2
        variance = jax.ops.segment_sum(shares * spreads, segments, count)
        return jnp.stack([mean, jnp.sqrt(variance)], axis=2).reshape(count, -1)


class FineTune(MLP):
    """An `MLP` on an encoder's features, which are trained with it. Called, it is that head alone.

    A study then replaces the head by its linear model, fitted to the tuned features.

    Attributes:
        blocks: How many are adapted, up to the deepest layer that is pooled.
        rank: That of the update to each of their attention's four projections.
        alpha: The update is multiplied by this over the rank. Under Adam that sets how fast the
            encoder learns beside the head.
        crop: Each training step takes so many seconds from a random place in a segment, or all of
            it for 0. Whole segments cost more, and the blocks learn them by heart.
    """

    hidden: Sequence[int] = ()
    blocks: int = 4
    rank: int = 8
    alpha: float = 2.0
    crop: float = 1.0

    def __post_init__(self) -> None:
        if self.rank < 1 or not all(0 <= each < math.inf for each in (self.alpha, self.crop)):
            raise JaxemoError(
                "Fine-tuning needs a rank from 1, and an alpha and a crop from 0, not "
                f"rank={self.rank}, alpha={self.alpha} and crop={self.crop}"
            )
        super().__post_init__()

    @nn.nowrap
    def adapters(self, key: jax.Array, blocks: Blocks) -> Adapters:
        """Returns the first factors of each update, whose product is zero."""
        names = ["/".join(each[1:-1]) for each in blocks.encoder.projections(blocks.start)]
        width = blocks.encoder.width
        downs = jax.random.normal(key, (len(names), width, self.rank)) / math.sqrt(width)
        return {
            name: {"down": down, "up": jnp.zeros_like(down.T)}
            for name, down in zip(names, downs, strict=True)
        }

    @nn.nowrap
    def features(self, adapters: Adapters, blocks: Blocks, *row: jax.Array) -> jax.Array:
        """Returns `Blocks.pooled` of a row, under the updates.

        They are added to the projections' outputs. Added to the weights, they would cost each trial
        a copy of those, and of their gradient.
        """

        def update(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
            factors = adapters.get("/".join(context.module.path))
            if factors is None or context.method_name != "__call__":
                return call(*args, **kwargs)
            # Or else XLA transposes the states for this factor's gradient, and not the factor.
            down = jax.lax.optimization_barrier(factors["down"].T)
            low = einsum("ti,ri->tr", args[0], down) * self.alpha / self.rank
            return call(*args, **kwargs) + einsum("tr,ro->to", low, factors["up"])

        with nn.intercept_methods(update):
            return blocks.pooled(*row)
