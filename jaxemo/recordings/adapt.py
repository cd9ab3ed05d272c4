"""Labels for recordings of a new domain, from labelled corpora of others."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.labels import canonical, class_of, select_classes, tally, unify_spellings
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.features.cache import Recipe
from jaxemo.features.extractor import Extractor
from jaxemo.features.whisper import Whisper
from jaxemo.output.paths import as_text, relative_paths
from jaxemo.progress import say
from jaxemo.recordings.batch import Batch, check_track
from jaxemo.recordings.cutting import Stretch, cut
from jaxemo.recordings.label import Rows, check_shares, in_classes, label_rows, labels_note
from jaxemo.recordings.labeller import Labeller
from jaxemo.recordings.stored import SavedLabeller
from jaxemo.recordings.utterances import SPEECH, as_utterances
from jaxemo.steps import Pipeline
from jaxemo.studies.categorical import Classes
from jaxemo.studies.checkpoint import Checkpoint
from jaxemo.studies.ensemble import Ensemble
from jaxemo.studies.job import shared_bandwidth
from jaxemo.studies.transfer import OwnClassifier
from jaxemo.transfer.recommended import Adapted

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
) -> tuple[Batch, Checkpoint | None]:
    """Labels the target as `label` does, by a model of the sources. Its labels are never read.

    Args:
        source: The labelled corpus, or several.
        target: The recordings to label. Speaker ids help, where there are any.
        classes: The sources' classes to use, spelled as the table should spell them. By default
            all, as the sources spell them.
        shares: The share that the target is expected to have of some or all classes.
        extractor: The features. By default `Whisper` with the settings in `WHISPER`.
        channels: Whether each channel of the target is labelled apart, as one speaker.
        track: The sound track, from 0, of the target's recordings that do not name their own. By
            default the one that a player would pick. If any is chosen, ``track`` follows ``file``.

    Returns:
        The table, and the fitted model, which is None for fewer than `FEWEST_FOR_A_MODEL` different
        utterances. The table is ``file,label,p_<class>...`` if each file is one utterance, and
        otherwise has ``channel,start,end`` after ``file``, which is a path from the working
        directory. Bad files are left out.
    """
    sources = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    )
    classes = _distinct([classes] if isinstance(classes, str) else classes)
    for corpus in (*sources, target):
        if not isinstance(corpus, Corpus):
            raise JaxemoError(f"{corpus!r} is not a corpus: load it with jaxemo.corpora.load")
        if corpus.reading:
            say(corpus.reading)
        corpus.check_files()
    target = target if track is None else _on_track(target, track)
    for corpus in sources:
        corpus.check_labels()
    sources = [select_classes(each, classes, {}) for each in sources]
    sources = sources if classes else unify_spellings(sources)
    labels = [each.label for corpus in sources for each in corpus.recordings]
    check_shares(shares, named := _classes(labels, classes))
    problems: list[str] = []
    *sources, target = (_readable(each, problems) for each in (*sources, target))
    if not target.recordings:
        return Batch(pd.DataFrame(columns=["file"]), tuple(problems)), None
    say("\n".join(each.summary() for each in sources))

    bandwidth = shared_bandwidth([*sources, target])
    recipe = Recipe(extractor or Whisper(**WHISPER), "utterance", bandwidth)  # type: ignore[arg-type]
    notes = [note for corpus in (*sources, target) for note in corpus.notes]
    if bandwidth < 7500:
        notes.append(f"All audio was limited to {bandwidth:g} Hz, since a file holds no more.")
    cuts = [_cut(each, False, problems, notes) for each in sources]
    kinds = _kinds([own[0].kind for each in cuts for own in each.values()], named)
    known = [_rows(*each, recipe, kinds, problems) for each in zip(sources, cuts, strict=True)]
    model = _fit(known, recipe, classes, problems, notes)
    named = tuple(each for each in named if each in model.classes or _is_sound(each))

    rows = _rows(target, _cut(target, channels, problems, notes), recipe, kinds, problems)
    table, fit = label_rows(model, rows, _among(shares or {}, model.classes), channels=channels)
    table = in_classes(table, rows, named)
    files = files_of(target)
    table["file"] = [files[each.segment.path] for _, each in rows]
    different = {hash(each.features.tobytes()) for _, each in rows if each.features is not None}
    is_enough = len(different) >= FEWEST_FOR_A_MODEL
    saved = _checkpoint(model, fit, kinds, named) if fit and is_enough else None
    return Batch(table, tuple(problems), (*notes, *labels_note(table))), saved


def files_of(target: Corpus) -> dict[Path, str]:
    """Returns the ``file`` that the table of `adapt` gives each of a corpus's audio files."""
    paths = list(dict.fromkeys(each.path for each in target.recordings if each.path))
    return dict(zip(paths, map(as_text, relative_paths(paths, Path.cwd())), strict=True))


def _on_track(corpus: Corpus, track: int) -> Corpus:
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


def _readable(corpus: Corpus, problems: list[str]) -> Corpus:
    """Drops the files whose faults show without decoding, and names those at once."""
    found = audio.inspect(each.segment for each in corpus.recordings if each.segment)
    faults = {key: str(each) for key, each in found.items() if isinstance(each, JaxemoError)}
    if named := list(dict.fromkeys(faults.values())):
        heading = f"Going on without {len(faults)} of {corpus.name}'s recordings:"
        say("\n  ".join([heading, *named[:9]]))
        problems += named
    return corpus.with_recordings(e for e in corpus.recordings if e.segment not in faults)


def _cut(
    corpus: Corpus, channels: bool, problems: list[str], notes: list[str]
) -> dict[Segment, list[Stretch]]:
    stretches, bad, gaps = cut(
        [e.segment for e in corpus.recordings if e.segment], channels=channels
    )
    problems += bad
    notes += gaps
    return stretches


def _among(shares: Mapping[str, float], classes: Sequence[str]) -> dict[str, float]:
    """Returns the shares of a model's classes in what the detector's own classes leave."""
    known = set(map(canonical, classes))
    left = 1 - sum(share for name, share in shares.items() if canonical(name) not in known)
    return {n: share / left for n, share in shares.items() if canonical(n) in known and left > 0}


def _kinds(of_sources: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    """Returns the kinds of sound to label. Sources may be music, or laughs and cries."""
    counts = collections.Counter(each for each in of_sources if each != "silence")
    if 2 * counts["speech"] >= counts.total() and sum(not _is_sound(e) for e in classes) > 1:
        return SPEECH
    is_noisy = counts["noise"] > _MOST_NOISE * counts.total() or "noise" in map(canonical, classes)
    return SPEECH + (_SOUNDS if is_noisy else ("music",))


def _rows(
    corpus: Corpus,
    stretches: Mapping[Segment, list[Stretch]],
    recipe: Recipe,
    kinds: tuple[str, ...],
    problems: list[str],
) -> Rows:
    """Returns the utterances in order."""
    found, failed = as_utterances(stretches, recipe, kinds)
    problems += failed
    return [(r, u) for r in corpus.recordings if r.segment for u in found.get(r.segment, ())]


def _fit(
    sources: Sequence[Rows],
    recipe: Recipe,
    classes: Sequence[str],
    problems: Sequence[str],
    notes: list[str],
) -> Labeller:
    rows = [(number, *row) for number, own in enumerate(sources) for row in own]
    empty = [u.kind for _, r, u in rows if u.features is None and not _is_sound(r.label)]
    left_out = [f"Left out of the source, as they hold no speech: {tally(empty)}."] if empty else []
    notes += left_out
    # A class that is named for a sound is the detector's, unless most of it has features.
    counts = collections.Counter((r.label, u.features is not None) for _, r, u in rows)
    sounds = [name for name, _ in counts if _is_sound(name)]
    detected = [each for each in sounds if counts[each, False] >= max(counts[each, True], 1)]
    rows = [(n, r, u) for n, r, u in rows if u.features is not None and r.label not in detected]
    labels = [recording.label for _, recording, _ in rows]
    classes = _classes(labels, [e for e in classes if e not in detected], [*problems, *left_out])
    speakers = [recording.speaker and (number, recording.speaker) for number, recording, _ in rows]
    features = np.array([each.features for _, _, each in rows])
    return Labeller.fit(recipe, features, labels, speakers, classes=classes)


def _checkpoint(
    model: Labeller, fit: Adapted, kinds: tuple[str, ...], classes: tuple[str, ...]
) -> Checkpoint:
    """Returns a fit as an ensemble of one trial, which `predict` takes."""
    pipeline = Pipeline((model.scaler, OwnClassifier(fit)))
    trials = jax.tree.map(lambda leaf: np.asarray(leaf)[None], pipeline)
    ensemble = Ensemble.of(Classes(model.classes), trials)
    version = model.extractor_version
    return SavedLabeller(ensemble, model.recipe, version, {}, kinds == SPEECH, kinds, classes)
