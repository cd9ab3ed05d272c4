"""Low-rank adaptation (Hu et al., ICLR 2022) of an encoder's upper blocks, under a perceptron."""

import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.encoder import Encoder, Parameters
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


class FineTune(MLP):
    """An `MLP` on an encoder's features, which are trained with it. Called, it is that head alone.

    Attributes:
        blocks: How many are adapted, up to the deepest layer that is pooled.
        rank: That of the update to each of their attention's four projections.
        alpha: The update is multiplied by this over the rank. Under Adam that sets how fast the
            encoder learns beside the head.
        crop: Each training step takes a random span of a segment, without up to about this share
            of it. On whole segments the blocks only learn them by heart.
    """

    blocks: int = 4
    rank: int = 8
    alpha: float = 2.0
    crop: float = 0.6

    def __post_init__(self) -> None:
        if self.rank < 1 or not 0 <= self.alpha < math.inf or not 0 <= self.crop < 1:
            raise JaxemoError(
                "Fine-tuning needs a rank from 1, an alpha from 0 and a crop in [0, 1), not "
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
            low = jnp.matmul(args[0], factors["down"], precision="highest") * self.alpha / self.rank
            return call(*args, **kwargs) + jnp.matmul(low, factors["up"], precision="highest")

        with nn.intercept_methods(update):
            return blocks.pooled(*row)
