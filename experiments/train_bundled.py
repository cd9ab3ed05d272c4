"""Trains a model that ships with `jaxemo predict`, and prints its scores in docs/model-card.md.

    python -m experiments.train_bundled distilled|whisper|psychoacoustic SONGS.csv...

Each SONGS.csv is a manifest of DEAM excerpts. The speech lies under $JAXEMO_DATA.
"""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import ridge_heads
from experiments.bundling import bundle
from jaxemo import configure_xla, metrics
from jaxemo.cli.configs import shipped
from jaxemo.corpora import custom
from jaxemo.corpora.corpus import DIMENSIONS, Corpus
from jaxemo.corpora.joined import join_utterances
from jaxemo.corpora.named import crema_d, emodb, ravdess
from jaxemo.features.cache import Recipe
from jaxemo.features.psychoacoustic.levelled import Levelled
from jaxemo.models.cells import SRN
from jaxemo.models.regressor import Regressor
from jaxemo.output.files import data_folder
from jaxemo.recordings.predict import BUNDLED, BUNDLED_FOLDER
from jaxemo.studies import checkpoint, continuous
from jaxemo.studies.dataset import with_features
from jaxemo.studies.job import SPEECH_BANDWIDTH
from jaxemo.studies.outcome import Outcome
from jaxemo.training.regression import Training

# Dissonance told the corpus and the pitch of the voice more than the emotion.
FEATURES = tuple(name for name in Levelled().features if name != "dissonance")
TRAINING = Training(
    optimiser="adam", learning_rate=0.003, batch=16, epochs=200, patience=15, shift=0.5
)
PROTOCOL = continuous.Protocol(TRAINING, folds=5, held_out_share=0.15, best=2, context=5)
NET = Regressor(SRN(units=24), layers=1)
TRIALS = 4


def alone_and_joined(corpus: Corpus) -> Iterator[Corpus]:
    """Yields half of the recordings as they are and half joined, since people bring both.

    The emotion of an excerpt or an utterance is steady. Only joined ones teach how it changes.
    """
    join = partial(join_utterances, points=shipped("join", "default")["points"], seed=0)
    order = np.random.default_rng(0).permutation(len(corpus.recordings))
    one, other = (
        corpus.with_recordings(corpus.recordings[at] for at in order[n::2]) for n in (0, 1)
    )
    forms = {
        "alone": one
        if corpus.scale
        else join(one, seconds=1),  # which only rates each by its class
        "joined": join(other, seconds=30),
    }
    people = corpus.cast or corpus.name  # which keeps a speaker's two halves in one fold
    for form, half in forms.items():
        yield dataclasses.replace(half, name=f"{corpus.name} {form}", cast=people)


def pooled(corpora: Sequence[Corpus]) -> Corpus:
    """Joins corpora that are rated from -1 to 1, so that they are scaled and split as one."""
    recordings = [
        dataclasses.replace(
            each,
            name=f"{corpus.name}/{each.name}",
            speaker=each.speaker and f"{corpus.cast}/{each.speaker}",
        )
        for corpus in corpora
        for each in corpus.recordings
    ]
    return Corpus("all", "speech", (), (-1.0, 1.0)).with_recordings(recordings)


def scores(outcome: Outcome) -> pd.DataFrame:
    """Returns each corpus's pooled scores, from the nets that never saw its song or speaker."""
    curves, rows = outcome.details["curves"].dropna(), {}
    for corpus, part in curves.groupby(curves.file.str.partition("/")[0]):
        for dimension in DIMENSIONS:
            pair = part[f"{dimension}_rating"].to_numpy(), part[dimension].to_numpy()
            found = metrics.continuous_scores(*pair, pd.factorize(part.file)[0], span=2)
            rows[corpus, dimension] = {
                key: found[key] for key in ("pooled_r", "pooled_ccc", "rmse")
            }
    return pd.DataFrame(rows).T.unstack().swaplevel(axis=1)[list(DIMENSIONS)]


def psychoacoustic(songs: Sequence[Corpus]) -> checkpoint.Checkpoint:
    """Returns one ensemble of nets for music and speech, and prints its scores."""
    speech = [load(data_folder()) for load in (emodb.load, crema_d.load, ravdess.speech)]
    corpora = [half for corpus in (*songs, *speech) for half in alone_and_joined(corpus)]
    print(*(each.summary() for each in corpora), sep="\n")
    recipe = Recipe(Levelled(FEATURES), "second", SPEECH_BANDWIDTH)
    outcome = continuous.run(
        with_features(pooled(corpora), recipe), model=NET, trials=TRIALS, protocol=PROTOCOL
    )
    print(scores(outcome).round(2))
    # Without the names of the recordings, every file gets the nets of all folds.
    known = outcome.predictor
    ensemble = dataclasses.replace(
        known, names=(), statistics=known.statistics[:0], tested=known.tested[:, :0]
    )
    return checkpoint.Checkpoint(ensemble, recipe, recipe.extractor.version, {})


def main() -> None:
    """Replaces the named model."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=BUNDLED)
    parser.add_argument("songs", type=Path, nargs="+")
    asked = parser.parse_args()
    songs = [custom.load(each, domain="music", scale=(-1, 1)) for each in asked.songs]
    if asked.model == "psychoacoustic":
        model = psychoacoustic(songs)
    else:
        model = ridge_heads.train(asked.model, [e for corpus in songs for e in corpus.recordings])
    bundle(model, BUNDLED_FOLDER / asked.model / "predict")


if __name__ == "__main__":
    configure_xla()
    main()
