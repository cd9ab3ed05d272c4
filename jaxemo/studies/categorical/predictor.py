"""The trials of a categorical study as one ensemble with calibrated probabilities."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import scipy.special

from jaxemo.studies.categorical.pipeline import Front, Head

_SHARPNESSES = np.geomspace(1e-2, 1e3, 200)


@dataclasses.dataclass(frozen=True, eq=False)
class Ensemble:
    """Every trial's pipeline, stacked on a leading axis.

    Attributes:
        fronts: The first stages.
        heads: The second stages.
        classes: The order of the scores.
        sharpness: What scores are multiplied by before the softmax.
        names: The target's recordings.
        speakers: (recordings,) their speaker ids.
        tested: (trials, recordings) whether a trial scored a recording.
    """

    fronts: Front
    heads: Head
    classes: tuple[str, ...]
    sharpness: float
    names: tuple[str, ...]
    speakers: np.ndarray
    tested: np.ndarray

    def predict(self, name: str, features: np.ndarray) -> pd.DataFrame:
        """Returns one row with the label and the probability of each class.

        The trials that scored a recording of this name vote on it, or all trials if none did.
        """
        speaker, voters = -1, np.zeros((len(self.tested), 1), bool)
        if name in self.names:
            row = self.names.index(name)
            speaker, voters = self.speakers[row], self.tested[:, [row]]
        scores = _scores(self.fronts, self.heads, features[None], np.array([speaker], np.int32))
        return self.table(np.asarray(scores), voters | ~voters.any())

    def table(self, scores: np.ndarray, voters: np.ndarray) -> pd.DataFrame:
        """Returns such a row for each row of (trials, rows, classes) scores, by `vote`."""
        shares = vote(scores, voters, self.sharpness)
        table = pd.DataFrame(shares, columns=[f"p_{each}" for each in self.classes])
        table.insert(0, "label", np.array(self.classes)[shares.argmax(axis=1)])
        return table


def vote(scores: np.ndarray, voters: np.ndarray, sharpness: float) -> np.ndarray:
    """Averages the probabilities of (trials, rows, classes) over the (trials, rows) voters."""
    shares = scipy.special.softmax(sharpness * scores.astype(float), axis=-1)
    return np.einsum("trc,tr->rc", shares, voters) / np.maximum(voters.sum(axis=0), 1)[:, None]


def calibrate(scores: np.ndarray, labels: np.ndarray) -> float:
    """Returns the sharpness under which held-out (rows, classes) scores best predict the labels."""
    rows = len(labels)
    shares = scipy.special.softmax(_SHARPNESSES[:, None, None] * scores.astype(float), axis=-1)
    right = shares[:, np.arange(rows), labels]
    # Platt's soft targets: a few rows that are all right are no ground for certainty.
    doubt = 1 / (rows + 2)
    tiny = np.finfo(np.float32).tiny  # a class that a fold lacks has probability 0
    fit = (1 - doubt) * np.log(right + tiny) + doubt * np.log(shares + tiny).mean(axis=-1)
    return float(_SHARPNESSES[fit.sum(axis=1).argmax()])


@jax.jit
def _scores(fronts: Front, heads: Head, rows: jax.Array, speakers: jax.Array) -> jax.Array:
    def trial(front: Front, head: Head) -> jax.Array:
        return head.scores(front(rows, speakers, "target"), "target")

    return jax.vmap(trial)(fronts, heads)
