"""Scores `label` and `adapt` on corpora that are left out of training.

    python -m experiments.label_accuracy [PART...] [--model whisper] [--half tuning]

Each corpus is scored by a model that has met neither its labels nor its statistics. By default all
parts run, on the half of each corpus's speakers that was set aside before tuning.
"""

import argparse
from collections.abc import Sequence

import pandas as pd

from experiments.label_accuracy import calm, conversations, few_labels, folders, lean, songs
from experiments.label_accuracy.scoring import Trial, scores
from experiments.multilingual import HALVES, SCORED, UNHEARD
from jaxemo.cli import compilation
from jaxemo.recordings.predict import ENCODERS

# Each of these yields a name and the verdicts for each kind of input, from one corpus.
OF_EACH_CORPUS = {
    "folders": folders.mixes,
    "conditions": folders.conditions,
    "classes": folders.seven_classes,
    "conversations": conversations.conversations,
    "monologues": conversations.monologues,
    "corrections": few_labels.corrections,
    "labels": few_labels.labelled_files,
    "new": few_labels.new_class,
    "sources": few_labels.other_corpus,
}
# Each of these returns a table of its own.
OTHERS = {
    "calm": calm.voices,
    "meetings": calm.meetings,
    "lean": lean.trade_off,
    "sounds": calm.sounds,
    "songs": songs.heads,
}


def show(part: str, trials: Sequence[Trial]) -> None:
    """Prints each corpus's UAR, and the means of all scores."""
    rows = pd.concat(
        verdicts.assign(kind=kind, corpus=trial.corpus)
        for trial in trials
        for kind, verdicts in OF_EACH_CORPUS[part](trial)
    ).reset_index(drop=True)
    groups = rows.groupby(["kind", "corpus"], sort=False)
    each = pd.DataFrame({key: scores(own) for key, own in groups}).T
    table = each.uar.unstack().loc[rows.kind.unique()]
    table["unheard"] = table[table.columns.intersection(UNHEARD)].mean(axis=1)
    means = each.groupby(level=0).mean()
    # Of 160 files, even perfect probabilities would seem to err by about 7 points, so corpora pool.
    pooled = {kind: scores(own)["calibration error"] for kind, own in rows.groupby("kind")}
    print(table.join(means.assign(**{"calibration error": pooled})).round(1).to_string())


def main() -> None:
    """Runs the parts that are asked for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join([*OF_EACH_CORPUS, *OTHERS]))
    parser.add_argument("--model", choices=ENCODERS, default=ENCODERS[0])
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--corpora", nargs="+", default=SCORED)
    asked = parser.parse_args()
    compilation.keep_compiled_programs()
    for part in asked.parts or [*OF_EACH_CORPUS, *OTHERS]:
        print(f"\n{part}", flush=True)
        if part in OTHERS:
            print(OTHERS[part](asked.model, asked.half).round(1).to_string())
        else:
            show(part, [Trial(asked.model, name, asked.half) for name in asked.corpora])


if __name__ == "__main__":
    main()
