"""How calm meetings and sad monologues pull against each other, through one constant."""

import dataclasses

import numpy as np
import pandas as pd

from experiments.label_accuracy import calm, conversations
from experiments.label_accuracy.scoring import Trial
from experiments.multilingual import UNHEARD
from experiments.train_label import TALK_OFFSET
from jaxemo.recordings.batch import Log
from jaxemo.recordings.label import load_labeller

LEANS = (0, 0.1, 0.2, TALK_OFFSET, 0.5)


def trade_off(encoder: str, half: str) -> pd.DataFrame:
    """Returns the share (%) of the stretches with the right label, for each of `LEANS`."""
    bundled, columns = load_labeller(encoder), {}
    meetings = list(bundled.read(calm.meetings_of(half), Log()))
    sad = [conversations.monologue(Trial(encoder, name, half), "sadness") for name in UNHEARD]
    for lean in LEANS:
        offset = bundled.predictor.talk_offset * np.float32(lean / TALK_OFFSET)
        labeller = dataclasses.replace(bundled.predictor, talk_offset=offset)
        model = dataclasses.replace(bundled, predictor=labeller)
        neutral = calm.neutral_shares(model, meetings)
        found = [(model.adapt([each])[0].label == "sadness").mean() for each in sad]
        columns[lean] = {
            "meetings, as a folder": neutral["folder, stretches"],
            "meetings, each alone": neutral["alone, stretches"],
            "sad monologues": 100 * np.mean(found),
        }
    return pd.DataFrame(columns)
