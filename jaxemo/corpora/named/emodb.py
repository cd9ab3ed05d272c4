"""EmoDB, the Berlin database of acted German speech.

Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss, Interspeech 2005. CC BY 4.0.

Release 2.0's ``laryngo`` signals are passed over. Its 281 utterances on which listeners did not
agree are left out if ``db.emotion.categories.ambiguous.csv`` lists them.
"""

from collections.abc import Sequence
from pathlib import Path

from jaxemo.corpora.corpus import Corpus
from jaxemo.corpora.named.layout import Layout, speech_corpus
from jaxemo.corpora.tables.table import read_table

# The initials are German: A is Angst, not anger.
_CODES = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "N": "neutral",
    "T": "sadness",
}
_AGREED = 535  # release 2.0 adds utterances on which listeners did not agree


def load(root: str | Path, *, speakers: Sequence[str | int] | None = None) -> Corpus:
    """Returns the utterances in ``root/emodb``, of all speakers or of those given."""
    layout = Layout.under(root, "emodb", "Run `jaxemo download emodb`.", "laryngo*")
    found = layout.utterances(_CODES, "{speaker:2}[ab][0-9][0-9]{label:1}[a-z]")
    ambiguous = {
        Path(file).stem
        for path in layout.find("db.emotion.categories.ambiguous.csv")
        for file in read_table(path, {"file": ()}, required=["file"]).cells.file
    }
    kept = [each for each in found if Path(each.name).stem not in ambiguous]
    notes = []
    if len(kept) < len(found):
        notes.append(f"emodb: left out {len(found) - len(kept)} that listeners did not agree on.")
    if len(kept) > _AGREED:
        notes.append(
            f"emodb: this copy has {len(kept)} utterances, so it includes some that listeners did "
            f"not agree on. Published scores are on the {_AGREED} of `jaxemo download emodb`."
        )
    return speech_corpus("emodb", kept, speakers, *notes)
