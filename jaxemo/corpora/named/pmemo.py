"""PMEmo: pop choruses rated for arousal and valence twice a second, from their 15th second on."""

from pathlib import Path

from jaxemo.corpora import ratings
from jaxemo.corpora.corpus import DIMENSIONS, Corpus
from jaxemo.corpora.labels import plain
from jaxemo.corpora.named.layout import Layout
from jaxemo.corpora.tables.rows import bounded, stamps
from jaxemo.corpora.tables.table import read_table

_COLUMNS = {
    "musicId": (),
    "time": ("frameTime",),
    "arousal": ("Arousal(mean)",),
    "valence": ("Valence(mean)",),
}
_SCALE = (0.0, 1.0)


def load(root: str | Path, *, delay: float = 0.0) -> Corpus:
    """Returns the choruses in ``root/pmemo``, with their ratings ``delay`` seconds earlier."""
    layout = Layout.under(root, "pmemo", "Get PMEmo2019 from its authors, and unpack it there.")
    path = layout.files("dynamic_annotations.csv")[0]
    table = read_table(path, _COLUMNS, required=list(_COLUMNS))
    rows = bounded(table, DIMENSIONS, _SCALE)
    rows = rows.assign(time=stamps(table), song=table.text("musicId", plain))
    table.flag(rows.duplicated(["song", "time"]), "time", "repeats an earlier row")
    table.raise_problems()
    rows["time"] = ratings.earlier(rows.time.to_numpy(), delay)
    curves = {
        str(song): ratings.both_per_second(own.time.to_numpy(), own[list(DIMENSIONS)].to_numpy())
        for song, own in rows.groupby("song")
    }
    return layout.rated(Corpus("pmemo", "music", (), _SCALE), curves)
