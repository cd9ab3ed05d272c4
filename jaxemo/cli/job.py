"""One job of ``jaxemo run``, from its plain config to its folder."""

from pathlib import Path

from jaxemo import report
from jaxemo.cli import compilation
from jaxemo.cli.configs import Config, build, targets
from jaxemo.progress import say
from jaxemo.studies import folder as run_folder
from jaxemo.studies import job as study
from jaxemo.studies import reuse, saving

_PASSED_ON = ("normalise", "selection", "trials", "seed", "bandwidth", "label_map", "join")


def run(config: Config, folder: Path, *, alone: bool) -> None:
    """Runs a job, or copies an equal one. A job that is not part of a multirun draws figures."""
    compilation.keep_compiled_programs()
    job = _job(config)
    prepared = study.prepare(job)
    # A change to code outside jaxemo would go unseen.
    reusable = config.pop("reuse") and all(each.startswith("jaxemo.") for each in targets(config))
    key = reuse.fingerprint(config, prepared)
    if reusable and (earlier := reuse.restore(key, folder)):
        say(f"The config, data and code are those of {earlier}, so its results are copied.")
    else:
        outcome, fitted = study.run(job, prepared)
        names = config["names"] | {name: config[name] for name in ("normalise", "selection")}
        names |= {"source": job.source.name, "target": (job.target or job.source).name}
        loaded = {side: corpus for side in ("source", "target") if (corpus := getattr(job, side))}
        saving.write(
            folder, outcome, fitted, prepared=prepared, keys=names, config=config, loaded=loaded
        )
        reuse.remember(key, folder)
    page = report.compose([run_folder.read(folder)], detail="quick" if alone else "tables")
    report.write(page, folder)
    if alone:
        report.show(page, folder)


def _job(config: Config) -> study.Job:
    return study.Job(
        protocol=build(config["study"]),
        extractor=build(config["features"]),
        method=build(config["method"]),
        model=build(config["model"]),
        source=build(config["source"]),
        target=build(config["target"]),
        grid=config["method"].get("grid") or {},
        **{key: config[key] for key in _PASSED_ON},
    )
