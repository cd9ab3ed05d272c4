"""Finding a finished run of the same job, so that a repeated multirun does only what is left."""

import dataclasses
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import joblib

import jaxemo
from jaxemo.files import atomic, cache_folder, digest
from jaxemo.studies import folder as run_folder
from jaxemo.studies.job import Prepared
from jaxemo.studies.saving import versions

_PARTS = ("config.yaml", "results.csv", "predictions.csv", "details/*", "checkpoint/**/*")
# Read on import, since a sweep goes on with the old code when its files are edited.
_CODE = [digest(path) for path in sorted(Path(jaxemo.__file__).parent.rglob("*.py"))]


def fingerprint(config: Mapping[str, Any], prepared: Prepared) -> str:
    """Returns a hash of all that a run depends on: its config, its data and the code."""
    heard = prepared.recipe is not None  # precomputed features need no audio
    data = [
        (
            dataclasses.replace(dataset.corpus, recordings=()),
            dataset.names,
            [
                (each.name, each.speaker, each.label, heard and each.path and digest(each.path))
                for each in dataset.corpus.recordings
            ],
            [
                each.ratings.tobytes()
                for each in dataset.corpus.recordings
                if each.ratings is not None
            ],
            dataset.contents(),
        )
        for dataset in prepared.datasets
    ]
    precision = jax.config.values["jax_enable_x64"]
    return joblib.hash((json.dumps(config), data, _CODE, versions(), precision), "sha1")


def remember(key: str, folder: Path) -> None:
    """Notes where a finished run lies and what its files hold."""
    paths = [path for part in _PARTS for path in folder.glob(part) if path.is_file()]
    files = {path.relative_to(folder).as_posix(): digest(path) for path in paths}
    files[run_folder.RECORD] = digest(folder / run_folder.RECORD)  # last, as when it is written
    with atomic(_entry(key)) as draft:
        draft.write_text(json.dumps({"folder": str(folder.resolve()), "files": files}))


def restore(key: str, folder: Path) -> Path | None:
    """Copies the run with this fingerprint, if it is still as it was. Returns where it lay."""
    try:
        entry = json.loads(_entry(key).read_text())
        earlier, files = Path(entry["folder"]), entry["files"]
        if any(digest(earlier / name) != content for name, content in files.items()):
            return None
    except (OSError, ValueError, KeyError):
        return None
    (folder / run_folder.FAILURE).unlink(missing_ok=True)
    if earlier != folder.resolve():
        run_folder.begin(folder)
        for name in files:
            with atomic(folder / name) as draft:
                shutil.copyfile(earlier / name, draft)
    return earlier


def _entry(key: str) -> Path:
    return cache_folder() / "runs" / f"{key}.json"
