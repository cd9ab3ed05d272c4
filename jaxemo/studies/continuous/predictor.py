"""The best trials of a continuous study as one ensemble."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import pandas as pd
from flax import struct

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.studies.continuous.front import Front
from jaxemo.transfer.base import Fit, Side

COLUMNS = (*DIMENSIONS, *(f"{each}_sd" for each in DIMENSIONS))

# Recordings are padded to one of a few lengths, each compiled once.
_SHORTEST = 16
_GROWTH = 4


class Team(struct.PyTreeNode):
    """Some trials of one fold.

    Attributes:
        front: What they share.
        transfers: Their transfer methods' fits, on a leading axis.
        weights: Their nets' variables, likewise.
        net: The net.
        side: The domain for which they predict.
    """

    front: Front
    transfers: Fit
    weights: Any
    net: nn.Module = struct.field(pytree_node=False)
    side: Side = struct.field(pytree_node=False)

    def take(self, members: np.ndarray) -> "Team":
        """Returns a team of some of the members."""
        fits, weights = jax.tree.map(lambda each: each[members], (self.transfers, self.weights))
        return self.replace(transfers=fits, weights=weights)

    def hear(self, features: np.ndarray, speaker: int = -1) -> np.ndarray:
        """Returns each member's (members, seconds, 2) ratings for one recording."""
        length = _SHORTEST
        while length < len(features):
            length *= _GROWTH
        padded = np.pad(features.astype(np.float32), [(0, length - len(features)), (0, 0)])
        heard = _hear(self, padded, np.arange(length) < len(features), np.int32(speaker))
        return np.asarray(heard, float)[:, : len(features)]


@dataclasses.dataclass(frozen=True, eq=False)
class Ensemble:
    """The best trials of every fold.

    Attributes:
        teams: One for each fold.
        scored: By name, the fold that scored a recording and its speaker's id.
        scale: The limits of the ratings, to which the mean is held, or None.
    """

    teams: tuple[Team, ...]
    scored: dict[str, tuple[int, int]]
    scale: tuple[float, float] | None

    def predict(self, name: str, features: np.ndarray) -> pd.DataFrame:
        """Returns the time, and the mean and deviation over the trials, for each second.

        A recording of this name gets the fold that scored it, and any other gets all folds.
        """
        return pd.DataFrame(self.curves(name, features), columns=COLUMNS).reset_index(names="time")

    def curves(self, name: str, features: np.ndarray) -> np.ndarray:
        """Returns the (seconds, 4) values of `predict`."""
        fold, speaker = self.scored.get(name, (None, -1))
        teams = self._placed if fold is None else [self._placed[fold]]
        each = np.concatenate([team.hear(features, speaker) for team in teams])
        return np.hstack([within(each.mean(axis=0), self.scale), each.std(axis=0)])

    @functools.cached_property
    def _placed(self) -> tuple[Team, ...]:
        return jax.device_put(self.teams)


def within(ratings: np.ndarray, scale: tuple[float, float] | None) -> np.ndarray:
    """Holds predictions to the limits of a scale, if there is one."""
    return np.clip(ratings, *scale) if scale else ratings


@jax.jit
def _hear(team: Team, features: jax.Array, real: jax.Array, speaker: jax.Array) -> jax.Array:
    inputs = team.front(team.front.scaler(features, speaker), real)

    def member(transfer: Fit, weights: Any) -> Any:
        return team.net.apply(weights, transfer.transform(inputs, team.side))

    return team.front.mean + team.front.deviation * jax.vmap(member)(team.transfers, team.weights)
