"""One job of ``jaxemo run``, from its plain config to its folder."""

from jaxemo import report
from jaxemo.cli import compilation
from jaxemo.cli.configs import Config, build, targets
from jaxemo.cli.settings import check_arguments
from jaxemo.corpora.joined import join_utterances
from jaxemo.outputs import Output
from jaxemo.progress import say
from jaxemo.report.blocks import Page
from jaxemo.studies import folder as run_folder
from jaxemo.studies import job as study
from jaxemo.studies import reuse, saving

_PASSED_ON = ("normalise", "selection", "trials", "seed", "bandwidth", "label_map", "join")


def run(config: Config, output: Output, *, alone: bool) -> Page:
    """Drafts a job's run, or copies an equal one. A job outside a multirun draws figures."""
    compilation.keep_compiled_programs()
    job, folder = _job(config), output.draft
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
    reuse.remember(key, folder, output.folder)
    page = report.compose([run_folder.read(folder)], detail="quick" if alone else "tables")
    report.write(page, folder)
    return page


def _job(config: Config) -> study.Job:
    passed_on = {key: config[key] for key in _PASSED_ON}
    check_arguments(study.Job, passed_on)
    check_arguments(join_utterances, config["join"] or {}, "join")
    return study.Job(
        protocol=build(config["study"], "study"),
        extractor=build(config["features"], "features"),
        method=build(config["method"], "method"),
        model=build(config["model"], "model"),
        source=build(config["source"], "source"),
        target=build(config["target"], "target"),
        grid=config["method"].get("grid") or {},
        **passed_on,
    )
