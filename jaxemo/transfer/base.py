"""The contract of a transfer method.

Rows are samples. Methods and their fits are pytrees whose sizes are static fields and whose
weights are leaves, so `Method.fit` works under ``jit`` and ``vmap``, and a sweep over weights
compiles once.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

import jax
from flax import struct

from jaxemo.errors import JaxemoError

Side = Literal["source", "target"]


class Domain(NamedTuple):
    """The rows of one corpus.

    Attributes:
        features: (rows, features), finite.
        mask: (rows,) bool. Rows where it is false have no influence on a fit.
        speakers: (rows,) int32 ids from 0, or -1 where unknown.
    """

    features: jax.Array
    mask: jax.Array
    speakers: jax.Array


def _checking_side(transform: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    @functools.wraps(transform)
    def checked(fit: "Fit", rows: jax.Array, side: Side) -> jax.Array:
        if side not in get_args(Side):
            raise JaxemoError(f"side={side!r} is not 'source' or 'target'")
        return transform(fit, rows, side)

    return checked


class Fit(struct.PyTreeNode):
    """What a method has learnt. Checkpoints store it, so static fields hold plain values only."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "transform" in vars(cls):  # here, so that users' own fits refuse a slip too
            cls.transform = _checking_side(cls.transform)  # type: ignore[method-assign]

    def transform(self, rows: jax.Array, side: Side) -> jax.Array:
        """Maps (rows, features) of either domain, seen or not, to (rows, dimension), row by row."""
        raise NotImplementedError

    def scores(self, rows: jax.Array) -> jax.Array:
        """Scores target rows as (rows, classes), if the method has a classifier of its own."""
        raise NotImplementedError

    def history(self) -> jax.Array | None:
        """Returns the objective at the start and after each iteration, if the method has one."""
        return None

    def feature_weights(self) -> jax.Array | None:
        """Returns (features,), how much each input counts, if the method selects features."""
        return None

    def faults(self) -> dict[str, jax.Array]:
        """Maps a sentence for the report to a flag that says whether it applies to this fit."""
        return {}


class Method(struct.PyTreeNode):
    """The settings of a transfer method.

    Attributes:
        needs_classes: Whether `fit` reads the source's classes, which rules out continuous studies.
        has_classifier: Whether the fit has `Fit.scores`, which ``model=own`` uses.
        calibrated: Whether those are log probabilities, which a study then leaves as they are.
    """

    needs_classes: ClassVar[bool] = False
    has_classifier: ClassVar[bool] = False
    calibrated: ClassVar[bool] = False

    def fit(self, key: jax.Array, source: Domain, labels: jax.Array, target: Domain) -> Fit:
        """Learns a common space for two domains.

        Args:
            key: The only source of randomness.
            source: The labelled domain.
            labels: The source's one-hot classes (rows, classes), or its ratings (rows, 2).
            target: The unlabelled domain.
        """
        raise NotImplementedError

    def for_classes(self, classes: Sequence[str]) -> Self:
        """Returns the method for labels whose columns have these names, if it cares about them."""
        return self

    def check(self, source_rows: int, target_rows: int, features: int) -> None:
        """Raises a `JaxemoError`, before tracing, if the settings or the sizes cannot work."""
