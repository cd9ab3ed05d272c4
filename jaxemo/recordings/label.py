"""Emotion for each stretch of speech in recordings, with no labelled corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.corpora.corpus import Recording
from jaxemo.corpora.labels import canonical, tally
from jaxemo.errors import JaxemoError
from jaxemo.output.paths import as_text
from jaxemo.recordings import stored
from jaxemo.recordings.batch import Batch, Places, gather, with_tracks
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
    audio: Places,
    model: Labeller | None = None,
    *,
    shares: Mapping[str, float] | None = None,
    alone: bool = False,
    channels: bool = False,
    track: int | None = None,
) -> Batch:
    """Finds the speech in recordings of any length, and labels each stretch of it.

    Args:
        audio: A file or a folder to search, or several.
        model: By default that of `load_labeller`.
        shares: The share that the speech is expected to have of some or all classes.
        alone: Whether each file gets the result that it would get by itself. Otherwise the model
            adapts to all of them.
        channels: Whether each channel is labelled apart, as one speaker.
        track: The sound track of each file, from 0. By default the one that a player would pick.
            If one is chosen, the table has ``track`` after ``file``.

    Returns:
        ``file,channel,start,end,label,p_<class>...,arousal,valence``, with times in seconds. A file
        with no speech has one row, labelled ``silence``, ``music`` or ``noise``, with no values.
    """
    model = model or load_labeller()
    check_shares(shares, model.classes)
    recipe, wanted = stored.recipe_of(model), gather(audio)
    stretches, bad, notes = cut(wanted.sources(track), channels=channels)
    found, failed = with_features(stretches, recipe)
    files = [[(Recording(as_text(at.path)), each) for each in own] for at, own in found.items()]
    domains = files if alone and files else [[row for each in files for row in each]]
    tables = [label_rows(model, each, shares, channels=channels)[0] for each in domains]
    table = pd.concat(tables, ignore_index=True)
    return Batch(table, (*wanted.problems, *bad, *failed), (*notes, *labels_note(table)))


def label_rows(
    model: Labeller, rows: Rows, shares: Mapping[str, float] | None, *, channels: bool
) -> tuple[pd.DataFrame, Adapted | None]:
    """Adapts to utterances of one domain. Returns their table, and the fit if any has features."""
    spoken = [(r, u.segment, u.features) for r, u in rows if u.features is not None]
    if not spoken:
        return tabulate(rows, pd.DataFrame(columns=model.columns, dtype=float)), None
    speakers = [(r.file, at.track, at.channel) if channels else r.speaker for r, at, _ in spoken]
    labels, fit = model.label([features for *_, features in spoken], speakers, shares)
    return tabulate(rows, labels), fit


def tabulate(rows: Rows, labels: pd.DataFrame) -> pd.DataFrame:
    """Returns every utterance's `PLACES` and track, and the labels of those with features."""
    places = [(r.file, u.segment.channel, u.segment.start, u.end) for r, u in rows]
    table = pd.DataFrame(places, columns=PLACES).astype({"channel": "Int64"})
    table = with_tracks(table, [u.segment.track for _, u in rows])
    table = table.join(labels.set_axis(np.flatnonzero([u.features is not None for _, u in rows])))
    return table.assign(label=np.where(table.label.isna(), [u.kind for _, u in rows], table.label))


def in_classes(table: pd.DataFrame, rows: Rows, classes: Sequence[str]) -> pd.DataFrame:
    """Returns the table of ``adapt``. The detector decides a class that is named for a sound."""
    spelling = {canonical(each): each for each in classes}
    table = table.assign(label=[spelling.get(each, each) for each in table.label])
    found = table.reindex(columns=[f"p_{each}" for each in classes])
    by_name = pd.DataFrame(table.label.to_numpy()[:, None] == classes, columns=found.columns)
    found = found.fillna(by_name.astype(float)[table.label.isin(classes)])
    is_cut = any(each.segment != each.segment.whole for _, each in rows)
    places = table.filter(["file", "track", *(PLACES[1:] if is_cut else ())])
    return places.join(table.label).join(found)


def check_shares(shares: Mapping[str, float] | None, classes: Sequence[str]) -> None:
    """Refuses shares of other classes, or that cannot all be true."""
    if isinstance(shares, str):
        raise JaxemoError(f"The shares must be like {{'neutral': 0.8}}, not {shares!r}")
    known = set(map(canonical, classes))
    if unknown := [str(name) for name in shares or () if canonical(name) not in known]:
        raise JaxemoError(
            f"There is a share for {', '.join(unknown)}, but the classes are {', '.join(classes)}"
        )
    Recommended(shares=dict(shares or {})).for_classes(classes, canonical).check(0, 0, 0)


def labels_note(table: pd.DataFrame) -> list[str]:
    """Returns a sentence with the number of rows of each label, if there are any."""
    return [f"Labels: {tally(table.label.tolist())}."] if len(table) else []
