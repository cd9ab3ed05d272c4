"""A fitted model's predictions for files and folders."""

import collections
import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo.audio import Segment, identity
from jaxemo.corpora.corpus import Recording
from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained.states import hidden_states
from jaxemo.output.paths import as_text
from jaxemo.recordings import heads
from jaxemo.recordings.batch import Batch, Places, extract_good, gather, stack
from jaxemo.recordings.cutting import cut
from jaxemo.recordings.heads import Heads
from jaxemo.recordings.label import PLACES, in_classes, tabulate
from jaxemo.recordings.passages import Contents, Passage, bridged, find_contents, windows
from jaxemo.recordings.stored import BUNDLED_FOLDER, SavedLabeller, load, recipe_of
from jaxemo.recordings.utterances import SPEECH, as_utterances
from jaxemo.studies import checkpoint
from jaxemo.studies.checkpoint import Checkpoint

BUNDLED = ("whisper", "psychoacoustic")
# A study's model learnt from whole files, short pauses and all. Longer gaps are kept from it.
_PAUSE = 2

Model = Heads | Checkpoint
_Tables = tuple[dict[Segment, pd.DataFrame], list[str]]  # with the problems of bad sources


def load_model(model: str | Path = BUNDLED[0], *, encoder: str | Path | None = None) -> Model:
    """Loads a bundled model by its name, or that of a run's folder or a checkpoint's.

    Args:
        model: The name or the folder.
        encoder: A folder with a copy of the encoder that the model was fitted with, which is then
            not downloaded. Other weights are refused.
    """
    folder = BUNDLED_FOLDER / model if model in BUNDLED else Path(model)
    if model in BUNDLED and _checkpoint_in(Path(model)):
        raise JaxemoError(f"{model} is a bundled model and a folder here: for that, say ./{model}")
    if model == BUNDLED[0]:
        return Heads(*(load(folder / kind, encoder) for kind in Heads._fields))
    if place := _checkpoint_in(folder):
        return load(place, encoder)
    raise JaxemoError(
        f"{model} is not {' or '.join(BUNDLED)}, nor the folder of one run or one saved model"
    )


def predict(audio: Places, model: Model | None = None, *, track: int | None = None) -> Batch:
    """Predicts the emotion of recordings. A file's rows do not depend on the other files.

    Args:
        audio: A file or a folder to search, or several.
        model: From `load_model`. By default the bundled Whisper one.
        track: The sound track of each file, from 0. By default the one that a player would pick.
            If one is chosen, the table has ``track`` after ``file``.

    Returns:
        ``file,time,arousal,valence,arousal_sd,valence_sd,sound`` from a continuous model, with no
        values where the sound is ``noise`` or ``silence``. Or ``file,label,p_<class>...``, with
        one of those as the label of a file that has neither speech nor music. A recording that the
        model's run scored gets that run's prediction. A model from `adapt` cuts long speech and
        gives the table of `adapt`.
    """
    model = model or load_model()
    per_second = gives_curves(model)
    files = gather(audio)
    sources = files.sources(track)
    if isinstance(model, Checkpoint) and (model.speech_only or isinstance(model, SavedLabeller)):
        table, problems, notes = _by_utterance(sources, model)
    else:
        contents, problems, notes = find_contents(sources)
        tables, failed = (
            _by_heads(contents, model)
            if isinstance(model, Heads)
            else (_by_second if per_second else _by_file)(contents, model)
        )
        table, problems = stack(tables), problems + failed
    values = table.drop(columns=PLACES, errors="ignore").select_dtypes("number")
    if empty := values.isna().any(axis=1).sum():
        what = "Seconds" if per_second else "Recordings"
        notes.append(f"{what} that are given no emotion, such as silence or noise: {empty}.")
    return Batch(table, (*files.problems, *problems), tuple(notes))


def gives_curves(model: Model) -> bool:
    """Tells whether a model predicts each second, and not each recording."""
    return isinstance(model, Heads) or recipe_of(model).unit == "second"


def _by_heads(contents: Mapping[Segment, Contents], model: Heads) -> _Tables:
    """Gives each passage to the head for its kind, a window at a time."""

    def parts(passage: Passage) -> list[Segment]:
        is_whole = passage.kind == "speech"  # a stretch is short already
        return windows(passage.segment, 1 if is_whole else len(passage.seconds), heads.WINDOW)

    wanted = collections.defaultdict[str, list[Segment]](list)
    for passage in itertools.chain(*(each.passages for each in contents.values())):
        wanted[passage.kind] += parts(passage)
    found, problems, tables = dict[Segment, np.ndarray](), [], {}
    for kind, segments in wanted.items():
        head = getattr(model, kind)
        good, bad, _ = extract_good(segments, heads.predicting(recipe_of(head), head.predictor))
        found |= good
        problems += bad
    for source, (sounds, passages) in contents.items():
        if all(part in found for each in passages for part in parts(each)):
            values = [
                heads.in_context(np.vstack([found[part] for part in parts(each)]), each.kind)
                for each in passages
            ]
            tables[source] = _curves(sounds, passages, values)
    return tables, problems


def _by_second(contents: Mapping[Segment, Contents], model: Checkpoint) -> _Tables:
    """Gives a study's model the passages of each file as one sequence."""
    names = {source: model.scored.get(identity(source), "") for source in contents}
    plans = {
        source: [Passage(source, "", np.arange(len(each.sounds)))]
        if names[source]
        else bridged(each, _PAUSE)
        for source, each in contents.items()
    }
    segments = [each.segment for passages in plans.values() for each in passages]
    found, problems, _ = extract_good(segments, recipe_of(model))
    tables = {}
    for source, passages in plans.items():
        if all(each.segment in found for each in passages):
            values = [found[each.segment] for each in passages]
            if values:
                rows = model.predictor.predict(names[source], np.vstack(values))[
                    list(heads.COLUMNS)
                ]
                values = np.split(rows.to_numpy(), np.cumsum(list(map(len, values)))[:-1])
            tables[source] = _curves(contents[source].sounds, passages, values)
    return tables, problems


def _by_file(contents: Mapping[Segment, Contents], model: Checkpoint) -> _Tables:
    """Gives a study's model each file from its first passage to its last."""
    names = {source: model.scored.get(identity(source), "") for source in contents}
    spans = {source: source for source in contents if names[source]}
    for source, each in contents.items():
        if passages := bridged(each, _PAUSE):
            spans.setdefault(source, passages[0].segment._replace(end=passages[-1].segment.end))
    found, problems, _ = extract_good(list(spans.values()), recipe_of(model))
    tables = {}
    for source, each in contents.items():
        if source not in spans:
            tables[source] = _no_emotion(model, "noise" if "noise" in each.sounds else "silence")
        elif spans[source] in found:
            states = hidden_states([spans[source]], recipe_of(model))
            tables[source] = model.predictor.predict(names[source], found[spans[source]], *states)
    return tables, problems


def _by_utterance(
    sources: list[Segment], model: Checkpoint
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Gives a model from `adapt` what it was adapted to. Returns the table, problems and notes."""
    stretches, bad, notes = cut(sources)
    found, failed = as_utterances(stretches, recipe_of(model), getattr(model, "kinds", SPEECH))
    rows = [(Recording(as_text(at.path)), each) for at in found for each in found[at]]
    labels = [model.predictor.predict("", u.features) for _, u in rows if u.features is not None]
    table = tabulate(rows, pd.concat(labels or [pd.DataFrame(columns=["label"])]))
    classes = getattr(model, "classes", model.predictor.task.names)
    return in_classes(table, rows, classes), bad + failed, notes


def _no_emotion(model: Checkpoint, sound: str) -> pd.DataFrame:
    """Returns an empty row, with the sound as its label if the model gives labels."""
    task = model.predictor.task
    row = task.table(np.ones((1, 1, len(task.names))), np.ones((1, 1), bool))
    row[row.select_dtypes("number").columns] = np.nan
    return row.assign(label=sound) if task.has_classes else row


def _curves(sounds: np.ndarray, passages: list[Passage], values: list[np.ndarray]) -> pd.DataFrame:
    """Lays each passage's (seconds, columns) on the file's own seconds."""
    rows = np.full((len(sounds), len(heads.COLUMNS)), np.nan, np.float32)
    for passage, own in zip(passages, values, strict=True):
        rows[passage.seconds] = own[passage.rows(len(own))]
    return pd.DataFrame(rows, columns=heads.COLUMNS).reset_index(names="time").assign(sound=sounds)


def _checkpoint_in(folder: Path) -> Path | None:
    places = folder / "checkpoint", folder
    return next((each for each in places if (each / checkpoint.STRUCTURE).exists()), None)
