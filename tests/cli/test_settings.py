"""A value that is not understood is an error that names its key."""

import os
from pathlib import Path

import pandas as pd
import pytest

from jaxemo.cli import job
from tests.toys import write_tone


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            "+trails=3",
            "trails is not a setting of this run, and would be ignored. Did you mean trials",
        ),
        ("+a.b.c=3", "a.b.c is not a setting"),
        ("+names.metod=x", "names.metod is not a setting"),
        ("+join.second=3", "join.second is not a setting"),
        ("+features.layers=[1]", "features.layers is not a setting"),
        ("+study.grid={}", "study.grid is not a setting"),
        ("+method.grid.alfa=[1]", "method.grid.alfa is not a setting"),
        ("study=continuous +study.training.epoch=1", "study.training.epoch is not a setting"),
        ("direction=source +target.colour=1", "target.colour is not a setting"),
        ("+n.a=3 +n.b=2 trials=${n.a}", "n.b is not a setting"),
        ("reuse=no", "reuse is true or false"),
        ("study.apart=no", "study.apart is true or false"),
        ("method.orthogonal=0", "method.orthogonal is true or false"),
        ("method.alpha=ten", "method.alpha is a number"),
        ("method.grid.alpha=[1,x]", "method.grid.alpha is a number"),
        ("trials=true", "trials is a whole number"),
        ("join.seconds=long", "join.seconds is a number"),
        ("source.scale=[low,1]", "each item of source.scale is a number"),
        ("study=continuous study.training=fast", "study.training is a config"),
        ("~trials", "needs trials="),
        ("~method", "needs method="),
        ("trials=${nothing}", "trials: Interpolation key 'nothing' not found"),
        ("seed=${seed}", "seed: "),
        ("source.name=${oc.env:NO_SUCH_VARIABLE}", "source.name: "),
        ("hydra.run.dir=${nothing}", "'nothing' not found"),
        ("-m hydra.sweep.dir=${nothing}", "'nothing' not found"),
        ("-m seed=${nothing}", "seed: Interpolation key 'nothing' not found"),
        ("trials=${", "${"),
        ("model=null", "Config group override"),
    ],
)
def test_a_run_refuses_by_key(jaxemo, pair, capsys, overrides, message):
    with pytest.raises(SystemExit) as stop:
        jaxemo("run", *sorted([*pair, *overrides.split()], key=lambda each: each != "-m"))
    printed = capsys.readouterr().err
    assert stop.value.code and message in printed and "Traceback" not in printed


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("glissando=steep", "glissando is a number"),
        ("glisando=1", "glisando"),
        ("features=${x}", "features"),
    ],
)
def test_an_option_is_refused_by_key(jaxemo, option, message):
    with pytest.raises(SystemExit, match=message):
        jaxemo("features", "a.wav", "--out", "out.csv", "--option", option)


def test_helpers_of_interpolations_and_no_join_are_understood(jaxemo, pair, monkeypatch, capsys):
    seen = []
    monkeypatch.setattr(job, "run", lambda config, *_, **__: seen.append(config))
    Path("mine/experiment").mkdir(parents=True)
    (preset := Path("mine/experiment/own.yaml")).write_text("# @package _global_\nn: 4\nseed: ${n}")
    own = "run", "--config-dir", "mine", *pair, "experiment=own"
    jaxemo(*own, "+tag=x", "hydra.run.dir=runs/${tag}")
    jaxemo(*own, "seed=5", "join=null")
    assert [(each["seed"], bool(each["join"])) for each in seen] == [(4, True), (5, False)]
    preset.write_text("# @package _global_\nsede: 4")
    with pytest.raises(SystemExit):
        jaxemo(*own)
    assert "Did you mean seed?" in capsys.readouterr().err


def test_a_path_pattern_needs_no_quotes(jaxemo, pair, monkeypatch):
    seen, pattern = [], "{speaker}/{label}/*"
    monkeypatch.setattr(job, "run", lambda config, *_, **__: seen.append(config))
    jaxemo("run", "-m", *pair, f"source.pattern={pattern}", f"target.pattern='{pattern}'")
    assert seen[0]["source"]["pattern"] == seen[0]["target"]["pattern"] == pattern


def test_a_cache_that_cannot_be_written_stops_no_run(jaxemo, pair, monkeypatch):
    monkeypatch.setenv("JAXEMO_CACHE", "studio.csv/cache")
    jaxemo("run", "-m", *pair, "method=none", "hydra.sweep.dir=out")
    assert len(pd.read_csv("out/results.csv"))


def test_a_run_in_a_folder_whose_name_is_not_utf8(jaxemo, pair):
    odd = os.fsdecode(b"caf\xe9")
    jaxemo("run", "-m", *pair, "method=none", f"hydra.sweep.dir='{odd}'")
    assert len(pd.read_csv(Path(odd, "results.csv")))


def test_names_that_are_not_utf8_are_read_and_written(jaxemo):
    odd = os.fsdecode(b"caf\xe9")
    write_tone(Path("in/a.wav"), seconds=2).rename(f"in/{odd}.wav")
    for _ in range(2):
        jaxemo("predict", "in", "--out", f"{odd}/{odd}.csv", "--plot", odd)
    assert Path(odd, f"{odd}.csv").read_text().count("in/caf\\") == 2
    assert len(list(Path(odd).glob("*.png"))) == 1
