"""Emotion for each stretch of speech in recordings, with no labelled corpus."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.audio import Segment
from jaxemo.corpora.corpus import Recording, printable
from jaxemo.corpora.labels import tally
from jaxemo.errors import JaxemoError
from jaxemo.recordings import stored
from jaxemo.recordings.batch import Batch, gather
from jaxemo.recordings.cutting import cut
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.utterances import Utterance, with_features
from jaxemo.transfer.recommended import Adapted, Recommended

BUNDLED = stored.BUNDLED_FOLDER / "label"
PLACES = ["file", "channel", "start", "end"]

Rows = Sequence[tuple[Recording, Utterance]]


def load_labeller(*, encoder: str | Path | None = None) -> Labeller:
    """Loads the bundled multilingual model. ``encoder`` is a folder with its Whisper's weights."""
    return stored.load(BUNDLED, encoder)


def label(
    audio: Iterable[str | Path],
    model: Labeller | None = None,
    *,
    shares: Mapping[str, float] | None = None,
    alone: bool = False,
    channels: bool = False,
) -> Batch:
    """Finds the speech in recordings of any length, and labels each stretch of it.

    Args:
        audio: Files, and folders to search.
        model: By default that of `load_labeller`.
        shares: The share that the speech is expected to have of some or all classes.
        alone: Whether each file gets the result that it would get by itself. Otherwise the model
            adapts to all of them.
        channels: Whether each channel is labelled apart, as one speaker.

    Returns:
        ``file,channel,start,end,label,p_<class>...,arousal,valence``, with times in seconds. A file
        with no speech has one row, labelled ``silence``, ``music`` or ``noise``, with no values.
    """
    model = model or load_labeller()
    check_shares(shares, model.classes)
    paths, absent = gather(audio)
    stretches, bad, notes = cut(paths, channels=channels)
    found, failed = with_features(stretches, model.recipe)
    files = [
        [(Recording(printable(str(path)), path), each) for each in found[Segment(path)]]
        for path in paths
        if Segment(path) in found
    ]
    domains = files if alone and files else [[row for each in files for row in each]]
    tables = [label_rows(model, each, shares, channels=channels)[0] for each in domains]
    table = pd.concat(tables, ignore_index=True)
    return Batch(table, (*absent, *bad, *failed), (*notes, *labels_note(table)))


def label_rows(
    model: Labeller, rows: Rows, shares: Mapping[str, float] | None, *, channels: bool
) -> tuple[pd.DataFrame, Adapted | None]:
    """Adapts to utterances of one domain. Returns their table, and the fit if any has features."""
    places = [(r.file, u.segment.channel, u.segment.start, u.end) for r, u in rows]
    table = pd.DataFrame(places, columns=PLACES).astype({"channel": "Int64"})
    spoken = {at: each.features for at, (_, each) in enumerate(rows) if each.features is not None}
    labels, fit = pd.DataFrame(columns=model.columns, dtype=float), None
    if spoken:
        speakers = [places[at][:2] if channels else rows[at][0].speaker for at in spoken]
        labels, fit = model.label(np.stack(list(spoken.values())), speakers, shares)
    table = table.join(labels.set_axis(pd.Index(list(spoken), dtype=int)))
    kinds = [each.kind for _, each in rows]
    return table.assign(label=np.where(table.label.isna(), kinds, table.label)), fit


def check_shares(shares: Mapping[str, float] | None, classes: Sequence[str]) -> None:
    """Refuses shares of other classes, or that cannot all be true."""
    method = Recommended(shares=dict(shares or {})).for_classes(classes)
    if shares and len(method.shares) < len(shares):
        raise JaxemoError(f"A class has two shares among {', '.join(shares)}")
    method.check(0, 0, 0)


def labels_note(table: pd.DataFrame) -> list[str]:
    """Returns a sentence with the number of rows of each label, if there are any."""
    return [f"Labels: {tally(table.label.tolist())}."] if len(table) else []
