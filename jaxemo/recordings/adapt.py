"""Labels for recordings of a new domain, from a labelled corpus of another."""

from collections.abc import Mapping, Sequence

import pandas as pd

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus, printable
from jaxemo.corpora.labels import select_classes, tally
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.features.silence import Silence
from jaxemo.features.whisper import Whisper
from jaxemo.progress import say
from jaxemo.recordings.batch import Batch, extract_good
from jaxemo.recordings.predict import SILENCE
from jaxemo.studies import categorical
from jaxemo.studies.checkpoint import Checkpoint
from jaxemo.studies.dataset import Dataset
from jaxemo.studies.job import checkpoint_of, shared_bandwidth
from jaxemo.studies.pipeline import Ensemble
from jaxemo.studies.study import Study
from jaxemo.transfer.recommended import Recommended

# The settings of `Whisper` that label best.
WHISPER = {"model": "openai/whisper-small", "layers": (4, 6, 8), "unit_states": True}
# Fewer recordings can be labelled, but say too little of their domain to label later ones.
FEWEST_FOR_A_MODEL = 10


def adapt(
    source: Corpus,
    target: Corpus,
    *,
    classes: Sequence[str] = (),
    shares: Mapping[str, float] | None = None,
    extractor: Extractor | None = None,
) -> tuple[Batch, Checkpoint | None]:
    """Labels every recording of the target by `Recommended`. Its own labels are never read.

    Args:
        source: The labelled recordings.
        target: The recordings to label. Speaker ids help, where there are any.
        classes: The source's classes to use. By default all.
        shares: The share that the target is expected to have of some or all classes.
        extractor: The features. By default `Whisper` with the settings in `WHISPER`.

    Returns:
        ``file,label,p_<class>...`` with ``silence`` as a silent file's label, and the fitted model,
        which is None for fewer than `FEWEST_FOR_A_MODEL` different recordings. Bad files of either
        corpus are left out. A target of segments has ``start,end,channel`` after ``file``.
    """
    for corpus in (source, target):
        if corpus.reading:
            say(corpus.reading)
        corpus.check_files()
    source.check_labels()
    source = select_classes(source, classes, {})
    method = Recommended(shares=dict(shares or {}))
    method.for_classes(_classes(source, classes)).check(0, 0, 0)
    (source, bad_source), (target, bad_target) = _readable(source), _readable(target)
    if not target.recordings:
        return Batch(pd.DataFrame(columns=["file"]), (*bad_source, *bad_target)), None
    say(source.summary())

    bandwidth = shared_bandwidth([source, target])
    recipe = Recipe(extractor or Whisper(**WHISPER), "utterance", bandwidth)  # type: ignore[arg-type]
    known, mute, failed_source, source_gaps = _audible(source, recipe)
    unknown, silent, failed_target, target_gaps = _audible(target, recipe)
    problems = (*bad_source, *failed_source, *bad_target, *failed_target)
    notes = [*source.notes, *target.notes, *source_gaps, *target_gaps]
    notes += _notes(bandwidth, len(mute), len(silent))
    tables, model = [pd.DataFrame({"file": silent, "label": SILENCE})], None
    classes = _classes(known.corpus, classes, problems)
    if unknown.features:
        table, ensemble = _label(known, unknown, method, classes)
        tables.insert(0, table)
        if len(set(unknown.contents())) >= FEWEST_FOR_A_MODEL:
            model = checkpoint_of(ensemble, [unknown.corpus], recipe)
        notes.append(f"Labels: {tally(table.label.tolist())}.")
    columns = ["label", *(f"p_{each}" for each in classes)]
    labels = pd.concat(tables).set_index("file").reindex(columns=columns)
    table = _places(target).join(labels, how="inner").reset_index(drop=True)
    return Batch(table, problems, tuple(notes)), model


def _label(
    source: Dataset, target: Dataset, method: Recommended, classes: Sequence[str]
) -> tuple[pd.DataFrame, Ensemble]:
    """Fits once, on every segment, and returns ``file,label,p_<class>...`` with the pipeline."""
    protocol = categorical.Protocol(classes, split="whole")
    study = Study(protocol, None, method, normalise="source", trials=1)
    fitted = study.fit(source, target, scoring=False)
    outputs, _, voters = fitted.test
    return fitted.rows[["file"]].join(fitted.task.table(outputs, voters)), fitted.ensemble()


def _places(corpus: Corpus) -> pd.DataFrame:
    """Returns the columns of a manifest that find each recording, in order and by its name."""
    rows = {e.name: (printable(e.file), e.start, e.end, e.channel) for e in corpus.recordings}
    places = pd.DataFrame.from_dict(rows, "index", columns=["file", "start", "end", "channel"])
    places = places.astype({"start": float, "end": float, "channel": "Int64"})
    places = places.sort_values(["file", "start", "channel", "end"])
    has_parts = any(each.segment and each.segment.part for each in corpus.recordings)
    return places if has_parts else places[["file"]]


def _classes(source: Corpus, wanted: Sequence[str], problems: Sequence[str] = ()) -> Sequence[str]:
    """Returns the classes in the order of the output, if the source has enough of each."""
    labels = pd.Series([each.label for each in source.recordings]).value_counts()
    classes = tuple(wanted) or tuple(sorted(labels.index))
    if len(classes) < 2 or any(labels.get(each, 0) < 2 for each in classes):
        needed = f"each of {', '.join(classes)}" if len(classes) > 1 else "two or more classes"
        raise_together(
            f"The source needs two or more recordings of {needed}, in a subfolder for each class "
            "or in a manifest with a column `label`",
            [source.summary(), *problems],
        )
    if SILENCE in classes:
        raise JaxemoError(f"{SILENCE} is the label of silent files: rename that class")
    return classes


def _readable(corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Drops the files whose faults show without decoding, and names those at once."""
    found = audio.inspect(each.segment for each in corpus.recordings if each.segment)
    faults = {key: str(each) for key, each in found.items() if isinstance(each, JaxemoError)}
    if named := list(dict.fromkeys(faults.values())):
        heading = f"Going on without {len(faults)} of {corpus.name}'s recordings:"
        say("\n  ".join([heading, *named[:9]]))
    return corpus.with_recordings(e for e in corpus.recordings if e.segment not in faults), named


def _audible(corpus: Corpus, recipe: Recipe) -> tuple[Dataset, list[str], list[str], list[str]]:
    """Returns the recordings that hold sound, the silent ones' names, problems and notes."""
    recordings = {each.segment: each for each in corpus.recordings if each.segment}
    good, bad, notes = extract_good(list(recordings), recipe, first=Silence())
    features = {each: columns[1:] for each, columns in good.items() if not columns[0]}
    audible = corpus.with_recordings(recordings[each] for each in features)
    silent = [recordings[each].name for each in good if each not in features]
    return Dataset(audible, tuple(features.values()), recipe.names), silent, bad, notes


def _notes(bandwidth: float, silent_source: int, silent_target: int) -> list[str]:
    notes = {
        f"All audio was limited to {bandwidth:g} Hz, since a file holds no more.": bandwidth < 7500,
        f"Silent recordings left out of the source: {silent_source}.": silent_source,
        f"Silent recordings, which are given no emotion: {silent_target}.": silent_target,
    }
    return [note for note, applies in notes.items() if applies]
