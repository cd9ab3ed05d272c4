"""Labels for recordings of a new domain, from labelled corpora of others."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical, class_of, select_classes, tally, unify_spellings
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.features.whisper import Whisper
from jaxemo.output.paths import as_text, relative_paths
from jaxemo.progress import say
from jaxemo.recordings.batch import Batch, Log, check_track
from jaxemo.recordings.cutting import Detection, detect_all
from jaxemo.recordings.extraction import with_values
from jaxemo.recordings.label import check_shares
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.model import Model
from jaxemo.recordings.rules import SPEECH, Stretches
from jaxemo.studies import checkpoint
from jaxemo.studies.categorical import Protocol
from jaxemo.studies.job import shared_bandwidth

# The settings of `Whisper` that label best from a single source.
WHISPER = {"model": "openai/whisper-small", "layers": (4, 6, 8), "unit_states": True}
# Fewer utterances can be labelled, but say too little of their domain to label later ones.
FEWEST_FOR_A_MODEL = 10

_SOUNDS = ("music", "noise")
_MOST_NOISE = 0.1  # of sources that are music. With more, noise is what they label.


def adapt(
    source: Corpus | Sequence[Corpus],
    target: Corpus,
    *,
    classes: Sequence[str] = (),
    shares: Mapping[str, float] | None = None,
    extractor: Extractor | None = None,
    channels: bool = False,
    track: int | None = None,
    problems: Sequence[str] = (),
) -> tuple[Batch, Model | None]:
    """Does what `jaxemo.adapt` does with loaded corpora, and also returns the adapted model.

    ``problems`` are those of any recordings that were left out when the corpora were made.

    Returns:
        The table with the problems of bad recordings, and the model, which is None for fewer than
        `FEWEST_FOR_A_MODEL` different utterances.
    """
    listed = source if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    *sources, target = map(_checked, [*listed, target])
    classes = _distinct([classes] if isinstance(classes, str) else classes)
    for corpus in sources:
        corpus.check_labels()
    sources = [select_classes(each, classes, {}) for each in sources]
    sources = sources if classes else unify_spellings(sources)
    labels = [each.label for corpus in sources for each in corpus.recordings]
    check_shares(shares, _classes(labels, classes, problems))
    log = Log(list(problems))
    *sources, target = (_readable(each, log) for each in (*sources, _on_track(target, track)))
    if not target.recordings:
        return log.batch(pd.DataFrame(columns=["file"])), None
    say("\n".join(each.summary() for each in sources))

    bandwidth = shared_bandwidth([*sources, target])
    log.notes += [note for corpus in (*sources, target) for note in corpus.notes]
    if bandwidth < 7500:
        log.notes.append(f"All audio was limited to {bandwidth:g} Hz, since a file holds no more.")
    recipe = Recipe(extractor or Whisper(**WHISPER), "utterance", bandwidth)  # type: ignore[arg-type]
    model = _fit(sources, recipe, classes, log)

    found = {each.source: each for each in model.read(_segments(target), log, channels=channels)}
    recordings = [
        found[each.segment]._replace(speaker=each.speaker)
        for each in target.recordings
        if each.segment in found
    ]
    table, model = model.adapt(recordings, shares, channels=channels)
    files = {as_text(path): file for path, file in files_of(target).items()}
    table["file"] = [files.get(each, each) for each in table.file]
    different = {hash(row.tobytes()) for each in recordings for row in each.features}
    return log.batch(table), model if len(different) >= FEWEST_FOR_A_MODEL else None


def save_model(model: Model | None, folder: Path, *, force: bool = False) -> list[str]:
    """Saves the model that `adapt` returned. If it returned none, returns that as a problem."""
    if model is None:
        return [f"{folder}: a model needs {FEWEST_FOR_A_MODEL} or more different recordings"]
    checkpoint.save(model, folder, force=force)
    return []


def files_of(target: Corpus) -> dict[Path, str]:
    """Returns the ``file`` that the table of `adapt` gives each of a corpus's audio files."""
    paths = list(dict.fromkeys(e.path for e in target.recordings if isinstance(e.path, Path)))
    return dict(zip(paths, map(as_text, relative_paths(paths, Path.cwd())), strict=True))


def with_usual_classes(corpora: Sequence[Corpus], are_named: Sequence[bool]) -> list[Corpus]:
    """Keeps four classes of each named corpus, and any others that the user's own corpora have."""
    pairs = list(zip(corpora, are_named, strict=True))
    own = (each.label for corpus, is_named in pairs if not is_named for each in corpus.recordings)
    classes = sorted({*Protocol().classes, *map(class_of, filter(None, own))})
    return [select_classes(each, classes, {}) if is_named else each for each, is_named in pairs]


def _checked(corpus: Corpus) -> Corpus:
    if not isinstance(corpus, Corpus):
        raise JaxemoError(f"{corpus!r} is not a corpus: load it with jaxemo.corpora.load")
    if corpus.reading:
        say(corpus.reading)
    corpus.check_files()
    return corpus


def _on_track(corpus: Corpus, track: int | None) -> Corpus:
    """Gives a sound track to each recording that names none."""
    check_track(track)
    recordings = (
        dataclasses.replace(each, track=track) if each.track is None else each
        for each in corpus.recordings
    )
    return dataclasses.replace(corpus, recordings=tuple(recordings))


def _distinct(classes: Iterable[str]) -> list[str]:
    """Returns the first spelling of each class."""
    spelling: dict[str, str] = {}
    for name in classes:
        spelling.setdefault(canonical(name), str(name))
    return list(spelling.values())


def _is_sound(label: str | None) -> bool:
    """Tells whether a class is named for one of the detector's kinds of sound, in any spelling."""
    return canonical(label) in _SOUNDS


def _classes(
    labels: Sequence[str | None], wanted: Sequence[str], problems: Sequence[str] = ()
) -> Sequence[str]:
    """Returns the classes in the order of the output, if the sources have enough of each."""
    counts = collections.Counter(filter(None, labels))
    classes = tuple(wanted) or tuple(sorted(counts, key=class_of))
    if len(classes) < 2 or any(counts[each] < 2 for each in classes):
        needed = f"each of {', '.join(classes)}" if len(classes) > 1 else "two or more classes"
        enough = [each for each in classes if counts[each] >= 2]
        details = [f"It has {tally(labels) or 'none with sound'}", *problems]
        if len(enough) > 1:
            details.append(f"To go on without the rest, add --classes {','.join(enough)}")
        raise_together(
            f"The source needs two or more recordings of {needed}, in a subfolder for each class "
            "or in a manifest with a column `label`",
            details,
        )
    if "silence" in map(canonical, classes):
        raise JaxemoError("silence is the label of silent files: rename that class")
    return classes


def _segments(corpus: Corpus) -> list[audio.Segment]:
    return [each.segment for each in corpus.recordings if each.segment]


def _readable(corpus: Corpus, log: Log) -> Corpus:
    """Drops the files whose faults show without decoding, and names those at once."""
    known = len(log.problems)
    good = log.good(audio.inspect(_segments(corpus)))
    if faults := log.problems[known:]:
        heading = f"Going on without {len(faults)} of {corpus.name}'s recordings:"
        say("\n  ".join([heading, *list(dict.fromkeys(faults))[:9]]))
    kept = tuple(each for each in corpus.recordings if each.segment in good)
    return dataclasses.replace(corpus, recordings=kept)


def _kinds(sources: Sequence[Detection], classes: Sequence[str]) -> tuple[str, ...]:
    """Returns the kinds of sound to label. Sources may be music, or laughs and cries."""
    counts = collections.Counter(each.stretches[0].kind for each in sources)
    del counts["silence"]
    if 2 * counts["speech"] >= counts.total() and sum(not _is_sound(e) for e in classes) > 1:
        return SPEECH
    is_noisy = counts["noise"] > _MOST_NOISE * counts.total() or "noise" in map(canonical, classes)
    return SPEECH + (_SOUNDS if is_noisy else ("music",))


def _fit(sources: Sequence[Corpus], recipe: Recipe, wanted: Sequence[str], log: Log) -> Model:
    """Returns the model of the sources, which has not adapted yet."""
    labelled = [(n, each) for n, corpus in enumerate(sources) for each in corpus.recordings]
    named = _classes([each.label for _, each in labelled], wanted, log.problems)
    detections = detect_all([each for corpus in sources for each in _segments(corpus)], log)
    rule = Stretches(_kinds(detections, named), keep_utterances=True)
    found = {e.source: e.passages for e in with_values(list(map(rule, detections)), recipe, log)}
    examples = [
        (each.label, each.speaker and (number, each.speaker), passage)
        for number, each in labelled
        for passage in found.get(each.segment, ())  # type: ignore[arg-type]
    ]
    empty = [p.kind for label, _, p in examples if p.values is None and not _is_sound(label)]
    left_out = [f"Left out of the source, as they hold no speech: {tally(empty)}."] if empty else []
    log.notes += left_out
    # A class that is named for a sound is the detector's, unless most of it has features.
    counts = collections.Counter((label, p.values is not None) for label, _, p in examples)
    detected = [e for e in named if _is_sound(e) and counts[e, False] >= max(counts[e, True], 1)]
    examples = [e for e in examples if e[2].values is not None and e[0] not in detected]
    labels = [label for label, _, _ in examples]
    classes = _classes(labels, [e for e in wanted if e not in detected], log.problems + left_out)
    features = np.array([passage.values for _, _, passage in examples])
    labeller = Labeller.fit(features, labels, [each for _, each, _ in examples], classes=classes)
    in_table = tuple(each for each in named if each in classes or _is_sound(each))
    return Model(rule, recipe, recipe.extractor.version, labeller, in_table)
