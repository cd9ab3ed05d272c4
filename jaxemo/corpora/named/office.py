"""Office+Caltech: SURF histograms of ten kinds of object, photographed in four domains.

It holds no audio. The compared transfer methods published their tables on these features, by Gong,
Shi, Sha and Grauman (CVPR 2012), so they are the check on our versions of those methods.
"""

import dataclasses
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.named.layout import Layout
from jaxemo.corpora.tables.columns import Columns
from jaxemo.corpora.tables.matrix import read_matrix
from jaxemo.errors import JaxemoError

_STEMS = {"amazon": "amazon", "caltech": "Caltech10", "dslr": "dslr", "webcam": "webcam"}
_ADVICE = "Put the four SURF files of Gong, Shi, Sha and Grauman (CVPR 2012) there."


def load(root: str | Path, part: str) -> Corpus:
    """Returns one domain from ``root/office-caltech-surf``, with each row divided by its sum.

    Args:
        root: The data root.
        part: ``amazon``, ``caltech``, ``dslr`` or ``webcam``. The classes are ``1`` to ``10``.
    """
    if part not in _STEMS:
        raise JaxemoError(f"Office+Caltech has the parts {', '.join(_STEMS)}, not {part!r}.")
    layout = Layout.under(root, "office-caltech-surf", _ADVICE)
    path = layout.files(f"{_STEMS[part]}_SURF_L10.mat")[0]
    corpus = read_matrix(path, Corpus(f"office_{part}", "speech", ()), Columns({}))
    return corpus.with_recordings(
        dataclasses.replace(each, features=each.features / each.features.sum())
        for each in corpus.recordings
        if each.features is not None
    )
