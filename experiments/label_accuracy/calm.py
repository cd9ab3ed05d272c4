"""Real recordings with little or no emotion: readings, meetings and everyday sounds."""

from collections.abc import Sequence

import pandas as pd

from experiments import allowed, multilingual, train_label
from experiments.multilingual import CLASSES
from jaxemo.audio import Segment, duration
from jaxemo.corpora import Corpus, Recording
from jaxemo.output.files import data_folder
from jaxemo.recordings.adapt import adapt
from jaxemo.recordings.batch import Log
from jaxemo.recordings.label import label, load_labeller
from jaxemo.recordings.model import Model
from jaxemo.recordings.passages import Segmented

_OLDEST_CHILD = 12


def voices(encoder: str, half: str) -> pd.DataFrame:
    """Returns how much of the calm speech is called neutral, in % of its stretches and its time.

    That it is all neutral is an assumption. For tuning, the readers are those of speechocean762's
    training half, with a model that has not met them.
    """
    part, is_test = ("test", True) if half == "test" else ("train", False)
    model = load_labeller(encoder) if is_test else train_label.fit(encoder, "speechocean762")
    ages = pd.read_csv(data_folder() / f"speechocean762/{part}/spk2age", sep=r"\s+", header=None)
    young = {f"SPEAKER{who:04}" for who in ages[0][ages[1] <= _OLDEST_CHILD]}
    readings = allowed.speechocean762(part)
    one_each = {each.parent: each for each in readings}.values()
    folders = {
        "meetings": meetings_of(half),
        "3 s of each reader": [Segment(each, 0, min(3, duration(each))) for each in one_each],
        "adults": [Segment(each) for each in readings[::10] if each.parent.name not in young],
        "children": [Segment(each) for each in readings[::10] if each.parent.name in young],
    }
    found = {name: list(model.read(each, Log())) for name, each in folders.items()}
    return pd.DataFrame({name: neutral_shares(model, each) for name, each in found.items()}).T


def meetings_of(half: str) -> list[Segment]:
    """Returns every other excerpt of the meetings."""
    return list(map(Segment, multilingual.meetings()[half == "test" :: 2]))


def meetings(encoder: str, half: str) -> pd.DataFrame:
    """Returns the share (%) of the rows with an emotion that are neutral, in all the meetings.

    They are labelled with no source and with acted ones, as cut and at their annotated turns.
    """
    paths = [each for each in multilingual.meetings() if multilingual.turns_of(each)]
    turns = [(str(path), *turn) for path in paths for turn in multilingual.turns_of(path)]
    cuts = {"as cut": None, "at the turns": pd.DataFrame(turns, columns=["file", "start", "end"])}
    model, shares = load_labeller(encoder), {}
    target = Corpus("meetings", "speech", tuple(Recording(each.name, each) for each in paths))
    for cut, segments in cuts.items():
        batches = {"label": label(paths, model, segments=segments)}
        for name in ("emodb", "ravdess_speech"):
            source = multilingual.corpus(name)
            batches[f"adapt {name}"], _ = adapt(
                source, target, classes=CLASSES, segments=segments, bundled=model
            )
        labels = {name: e.table.label[e.table.label.isin(CLASSES)] for name, e in batches.items()}
        shares[cut] = {name: 100 * (each == "neutral").mean() for name, each in labels.items()}
    return pd.DataFrame(shares)


def sounds(encoder: str, half: str) -> pd.DataFrame:
    """Returns the share (%) of the files without speech in which `label` finds an emotion."""
    folders = {
        "ESC-10": allowed.everyday_sounds,
        "infants' cries": allowed.cries,
        "Sonancia": allowed.sonancia,
    }
    tables = {
        name: label(paths(training=half != "test"), encoder).table
        for name, paths in folders.items()
    }
    files = {name: e.label.isin(CLASSES).groupby(e.file).any() for name, e in tables.items()}
    files["all"] = pd.concat(files.values())
    return pd.DataFrame(
        {name: {"files": len(e), "with an emotion": 100 * e.mean()} for name, e in files.items()}
    ).T


def neutral_shares(model: Model, recordings: Sequence[Segmented]) -> dict[str, float]:
    """Returns how much is called neutral (%), in one folder and with each recording alone."""
    shares = {}
    for kind, folders in {"folder": [recordings], "alone": [[e] for e in recordings]}.items():
        table = pd.concat(model.adapt(each)[0] for each in folders).query("label in @CLASSES")
        is_neutral, seconds = table.label == "neutral", table.end - table.start
        shares[f"{kind}, stretches"] = 100 * is_neutral.mean()
        shares[f"{kind}, time"] = 100 * seconds[is_neutral].sum() / seconds.sum()
    return shares
