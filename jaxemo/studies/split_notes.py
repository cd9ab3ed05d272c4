"""What a reader of a study's scores must know about its splits."""

from collections.abc import Iterator

import numpy as np

from jaxemo.steps import Split
from jaxemo.studies.splits import Splitter


def split_notes(splitter: Splitter, splits: Split) -> Iterator[str]:
    """Yields sentences on the (folds, draws, segments) masks that a splitter drew."""
    stack, protocol = splitter.stack, splitter.protocol
    groups, last = stack.groups, stack.datasets[-1].corpus
    if protocol.together:
        yield f"One model learns from all corpora, and is cross-validated on {last.name}."
    if splitter.within and last.domain == "speech" and not any(e.speaker for e in last.recordings):
        yield f"{last.name} names no speakers, so one person may be on both sides of a fold."
    if splitter.within and (why := groups.why_joined(stack.corpora == stack.corpora[-1])):
        yield why.strip()
    targets = splits.target[:, 0]
    if copies := max((groups.same_sound(~each) & each).sum() for each in targets):
        yield (
            f"{copies} recordings are in both corpora, whole or in part. No trial learns one that "
            "it scores."
        )
    named = np.where(groups.speakers >= 0, groups.speakers, np.nan)
    shared = max(len(np.intersect1d(named[each], named[~each])) for each in targets)
    if shared and not splitter.within and (protocol.apart or splitter.kind == "speaker"):
        yield f"The {shared} speakers who are in both corpora are on one side in each trial."
    elif shared and not splitter.within:
        yield (
            f"Source and target share {shared} speakers, which flatters the scores. "
            "study.apart=true keeps them apart."
        )
    if splitter.shots:
        yield from _on_shots(splitter, splits)


def _on_shots(splitter: Splitter, splits: Split) -> Iterator[str]:
    if splitter.within:
        yield (
            "Shots add nothing here. They never come from a speaker or a recording that is scored, "
            "and cross-validation trains on all the others already."
        )
        return
    targets, taken = splits.target[:, 0], (splits.train & splits.target).sum(axis=-1)
    classes = np.array([[len(set(splitter.strata[each]) - {-1})] for each in targets])
    if (fewest := (taken / np.maximum(classes, 1)).min()) < splitter.shots:
        yield f"For want of labels, a trial has only {fewest:.3g} shots on average."
    if any(len(np.unique(splitter.stack.groups.units[each])) == 1 for each in targets):
        yield "The target has one speaker, so shots come from that speaker's other recordings."
