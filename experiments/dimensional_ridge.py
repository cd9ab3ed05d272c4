"""Sets ``study=dimensional`` beside scikit-learn's RidgeCV, on the same features and folds.

python -m experiments.dimensional_ridge deam-excerpts/ratings.csv
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxemo import metrics
from jaxemo.corpora import load
from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.features import Recipe, Whisper
from jaxemo.studies import dimensional, with_features

PEERS = {
    "RidgeCV()": RidgeCV(),
    "RidgeCV, 25 penalties": RidgeCV(np.logspace(-1, 7, 25), alpha_per_target=True),
}


def main() -> None:
    """Prints each system's pooled scores for each table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path)
    for path in parser.parse_args().tables:
        corpus = load(path, domain="music", scale=(-1, 1))
        dataset = with_features(corpus, Recipe(Whisper(), "utterance", 8000.0))
        ours = dimensional.run(dataset).details["ratings"]
        ratings = ours[[f"{each}_rating" for each in DIMENSIONS]].to_numpy()
        systems = {"jaxemo": ours[list(DIMENSIONS)].to_numpy()}
        for name, peer in PEERS.items():
            steps, folds = make_pipeline(StandardScaler(), peer), PredefinedSplit(ours.fold)
            systems[name] = cross_val_predict(steps, np.stack(dataset.features), ratings, cv=folds)
        together = np.zeros(len(ratings), int)
        scores = {
            (dimension, name): np.ravel(metrics.agreement(ratings[:, at], each[:, at], together))
            for at, dimension in enumerate(DIMENSIONS)
            for name, each in systems.items()
        }
        print(
            corpus.summary(), pd.DataFrame(scores, metrics.Agreement._fields).T.round(4), sep="\n"
        )


if __name__ == "__main__":
    main()
