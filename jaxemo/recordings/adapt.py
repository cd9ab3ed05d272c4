"""Labels for recordings of a new domain, from a labelled corpus of another."""

from collections.abc import Mapping, Sequence

import pandas as pd

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus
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
        corpus are left out.
    """
    source = select_classes(source, classes, {})
    method = Recommended(shares=dict(shares or {}))
    method.for_classes(_classes(source, classes)).check(0, 0, 0)
    (source, bad_source), (target, bad_target) = _readable(source), _readable(target)
    if not target.recordings:
        return Batch(pd.DataFrame(columns=["file"]), (*bad_source, *bad_target)), None
    say(source.summary())

    bandwidth = shared_bandwidth([source, target])
    recipe = Recipe(extractor or Whisper(**WHISPER), "utterance", bandwidth)  # type: ignore[arg-type]
    known, mute, failed_source = _audible(source, recipe)
    unknown, silent, failed_target = _audible(target, recipe)
    problems = (*bad_source, *failed_source, *bad_target, *failed_target)
    notes = [*source.notes, *target.notes, *_notes(bandwidth, len(mute), len(silent))]
    tables, model = [pd.DataFrame({"file": silent, "label": SILENCE})], None
    classes = _classes(known.corpus, classes, problems)
    if unknown.features:
        table, ensemble = categorical.label(known, unknown, method=method, classes=classes)
        tables.insert(0, table)
        if len(set(unknown.contents())) >= FEWEST_FOR_A_MODEL:
            model = checkpoint_of(ensemble, unknown.corpus, recipe)
        notes.append(f"Labels: {tally(table.label.tolist())}.")
    columns = ["file", "label", *(f"p_{each}" for each in classes)]
    table = pd.concat(tables).reindex(columns=columns).sort_values("file", ignore_index=True)
    return Batch(table, problems, tuple(notes)), model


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
    if not all(each.path for each in corpus.recordings):
        raise JaxemoError(f"{corpus.name} lists no audio")
    faults = [each.path and audio.fault(each.path) for each in corpus.recordings]
    if named := [str(fault) for fault in faults if fault]:
        say("\n  ".join([f"Going on without {len(named)} of {corpus.name}'s files:", *named[:9]]))
    kept = (each for each, fault in zip(corpus.recordings, faults, strict=True) if not fault)
    return corpus.with_recordings(kept), named


def _audible(corpus: Corpus, recipe: Recipe) -> tuple[Dataset, list[str], list[str]]:
    """Returns the recordings that hold sound, the names of the silent ones, and any problems."""
    recordings = {each.path: each for each in corpus.recordings if each.path}
    silences, undecoded = extract_good(list(recordings), Recipe(Silence(), "utterance"))
    features, bad = extract_good([path for path, flag in silences.items() if not flag], recipe)
    heard = corpus.with_recordings(recordings[path] for path in features)
    silent = [recordings[path].name for path, flag in silences.items() if flag]
    return Dataset(heard, tuple(features.values()), recipe.names), silent, undecoded + bad


def _notes(bandwidth: float, silent_source: int, silent_target: int) -> list[str]:
    notes = {
        f"All audio was limited to {bandwidth:g} Hz, since a file holds no more.": bandwidth < 7500,
        f"Silent recordings left out of the source: {silent_source}.": silent_source,
        f"Silent recordings, which are given no emotion: {silent_target}.": silent_target,
    }
    return [note for note, applies in notes.items() if applies]
