"""LoRA on a small Whisper with random weights."""

import dataclasses
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxemo import cli
from jaxemo.audio import Audio
from jaxemo.cli import compilation
from jaxemo.errors import JaxemoError
from jaxemo.features import States, Whisper
from jaxemo.features.pretrained.states import HiddenStates
from jaxemo.finetune import FineTune
from jaxemo.finetune.lora import Adapters
from jaxemo.finetune.packs import packs
from jaxemo.finetune.step import TrainAdapters
from jaxemo.models import SVM
from jaxemo.steps import Rows
from jaxemo.studies import Dataset, Study, categorical, checkpoint, continuous
from jaxemo.transfer import TCA
from tests.features.whisper.reference import WIDTH, random_weights, save_model
from tests.toys import CLASSES, Crossings, splitter_of, write_tone

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), random_weights(seed=0))


def with_states(extractor, sounds):
    """Returns the sounds' features, and their hidden states below the last block."""
    lower = dataclasses.replace(extractor, layers=(2,))
    windows = lower.states(sounds)
    states = tuple(States(extractor, 1).of([window[0] for window in each]) for each in windows)
    return np.stack(extractor.each(sounds, "utterance")), states


def test_no_update_is_the_frozen_encoder_and_any_other_is_one_of_its_weights(folder):
    noise = np.random.default_rng(0).normal(size=(2, 40000)).astype(np.float32)
    sounds = [Audio(each, 16000) for each in (noise[0], noise[1, :9000])]  # 3 windows, and 1
    frozen, states = with_states(Whisper(str(folder), (1, 3), window=1), sounds)
    states, only_lower = (
        HiddenStates.concatenate(states),
        frozen * (np.arange(4 * WIDTH) < 2 * WIDTH),
    )

    @jax.jit
    def features(adapters, states):
        return adapters.apply(Rows(jax.numpy.asarray(only_lower), None, None, None, states))

    zero = jax.device_get(Adapters.init(KEY, states, rank=2, alpha=3.0))
    np.testing.assert_allclose(features(zero, states), frozen, atol=1e-5)

    moved = {name: {**each, "up": each["down"].T[::-1]} for name, each in zero.factors.items()}
    weights = flatten_dict(states.parameters, sep="/")
    for name, each in moved.items():
        weights[f"params/{name}/weight"] += 3.0 / 2 * (each["down"] @ each["up"]).T
    merged = features(zero, states.replace(parameters=unflatten_dict(weights, sep="/")))
    np.testing.assert_allclose(features(zero.replace(factors=moved), states), merged, atol=1e-5)
    assert len(moved) == 4 and abs(merged - frozen).max() > 0.05


def test_packs_hold_each_chosen_window_once_with_little_padding():
    rng = np.random.default_rng(0)
    steps, segments = rng.integers(40, 250, 300), np.sort(rng.integers(0, 200, 300))
    chosen = rng.random((2, 200)) < [[0.9], [0.5]]
    (both,) = packs(steps, segments, chosen)
    owners = np.repeat(segments, steps)

    @jax.jit
    def epoch(pack):
        batches = pack.shuffled(KEY).batches(8)
        return batches.starts, *batches.states(np.arange(steps.sum()))

    for fold, mask in enumerate(chosen):
        pack = jax.tree.map(lambda each, fold=fold: each[fold], both)
        starts, states, slots = jax.device_get(epoch(pack))
        real = slots >= 0
        assert sorted(states[real]) == np.flatnonzero(mask[owners]).tolist()
        told = np.take_along_axis(starts.reshape(len(slots), -1), slots, axis=1)
        assert (told == owners[states])[real].all() and real[real.any(axis=1)].mean() > 0.93


@pytest.mark.parametrize(("crop", "size"), [(50, 50), (200, 256)])
def test_a_crop_is_any_span_of_its_own_window_and_at_rest_the_middle(crop, size):
    steps = np.r_[np.random.default_rng(0).integers(40, 250, 40), 1, 2, 256]
    (pack,) = packs(steps, np.arange(len(steps)), np.ones(len(steps), bool), crop=crop)
    real = pack.steps > 0
    whole, firsts = steps[pack.starts[real]], (steps.cumsum() - steps)[pack.starts[real]]
    spare = whole - pack.steps[real]
    assert pack.size == size and sorted(whole) == sorted(steps)
    assert (pack.steps[real] == np.minimum(whole, crop)).all()
    assert (pack.firsts[real] - firsts == spare // 2).all()

    draws = jax.vmap(lambda key: pack.moved(key).firsts)(jax.random.split(KEY, 3000))
    skipped = np.asarray(draws)[:, real] - firsts
    assert (skipped.min(axis=0) == 0).all() and (skipped.max(axis=0) == spare).all()


def tones(folder, seed):
    """Returns noisy tones of up to three windows from six speakers, without and with states."""
    rng, features = np.random.default_rng(seed), Whisper(str(folder), (1, 3), window=1)
    sounds = []
    for number in range(24):
        time = np.arange(rng.integers(6000, 45000)) / 16000
        wave = np.sin(2 * np.pi * (300, 900)[number % 2] * rng.uniform(0.8, 1.2) * time)
        sounds.append(Audio(np.float32(wave + rng.normal(size=len(time))), 16000))
    labels, speakers = CLASSES[:2] * 12, np.repeat(list("abcdef"), 4)
    frozen, states = with_states(features, sounds)
    plain = Dataset.from_arrays(frozen, labels, speakers=speakers, name=str(seed))
    return plain, dataclasses.replace(plain, states=states)


def probabilities(outcome, dataset):
    each = zip(
        outcome.predictor.names, dataset.features, dataset.states or [None] * 24, strict=True
    )
    return pd.concat(outcome.predictor.predict(*segment) for segment in each)


def test_a_study_with_no_update_is_that_of_the_svm(folder):
    plain, tunable = tones(folder, seed=0)
    protocol = categorical.Protocol(CLASSES[:2], folds=2, calibrate=False)
    linear = Study(protocol, SVM(), trials=1).run(plain)
    tuned = Study(protocol, FineTune(blocks=1, alpha=0.0), trials=1).run(tunable)
    pd.testing.assert_frame_equal(tuned.predictions, linear.predictions)
    pd.testing.assert_frame_equal(
        probabilities(tuned, tunable), probabilities(linear, plain), atol=1e-3
    )
    assert tuned.details["learning"].epoch.max() == 5


def test_adapters_train_once_for_all_settings_and_the_baseline_and_are_stored_with_the_rest(
    folder, monkeypatch
):
    (_, source), (_, target), calls = tones(folder, seed=0), tones(folder, seed=1), []

    def counted(step, rows, trial, fit=TrainAdapters.fit):
        jax.debug.callback(lambda: calls.append(1))
        return fit(step, rows, trial)

    monkeypatch.setattr(TrainAdapters, "fit", counted)
    protocol = categorical.Protocol(CLASSES[:2], split="whole", reduce=6)
    model, grid = FineTune(blocks=1, alpha=40.0), {"lam": [0.1, 10.0]}
    study = Study(protocol, model, TCA(dimension=3), grid, selection="oracle", trials=1)
    outcome = study.run(source, target)
    assert (
        len(calls) == 1 and len(outcome.details["grid"]) == 2 and len(outcome.details["baseline"])
    )
    scored = outcome.predictions.query("trial == 0").prediction
    assert probabilities(outcome, target).label.tolist() == scored.tolist()
    _, scaler, *_, calibration = outcome.predictor.folds[0].transforms
    moved = scaler.mean[0, -1] - np.mean(target.features, axis=0)
    assert abs(moved[: 2 * WIDTH]).max() < 1e-5 < 1e-2 < abs(moved[2 * WIDTH :]).max()
    assert (calibration.scale != 1).all()


def test_a_blind_run_calibrates_on_the_speakers_whom_the_adapters_never_met(folder):
    _, source = tones(folder, seed=0)
    _, splitter = splitter_of(categorical.Protocol(CLASSES[:2], folds=2), [source])
    splitter = splitter._replace(stops_early=True)
    held_out = splitter.held_out(splits := splitter.draw(1))
    assert splits.stopping.sum(axis=-1).tolist() == [[4], [4]] and not splits.validation.any()
    np.testing.assert_array_equal(held_out.validation, splits.stopping)
    np.testing.assert_array_equal(held_out.train | held_out.validation, splits.train)


def test_a_run_is_blind_and_stores_what_was_trained_for_an_encoder_that_may_move(
    folder, tmp_path, monkeypatch, quick_trials, undrawn
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr(compilation, "keep_compiled_programs", lambda: None)
    rows = []
    for corpus, rise in ("studio", 1.0), ("phone", 1.05):
        for label, hertz in ("sadness", 200), ("anger", 1500):
            for take in range(6):  # of one window or two
                path = tmp_path / corpus / label / f"{take}.wav"
                write_tone(path, hertz * rise + 9 * take, seconds=0.5 + 0.3 * take)
                rows.append((f"{label}/{take}.wav", np.log10(hertz) - 2.7, take / 10))
        pd.DataFrame(rows[-12:], columns=["file", "arousal", "valence"]).to_csv(
            f"{corpus}/all.csv", index=False
        )
    shutil.copytree(folder, "encoder")
    corpora = "source=custom source.path=studio/all.csv target=custom target.path=phone/all.csv"
    encoder = "features.model=encoder features.layers=[1,3] features.window=1 model.blocks=1"
    quick = "trials=2 method.warmup=2 study.training.epochs=12"
    settings = f"{corpora} model=finetune method=mmd {encoder} {quick} study=dimensional"
    cli.main(["run", "-m", *settings.split(), "hydra.sweep.dir=runs"])
    rated = pd.read_csv("phone/all.csv")
    rated.assign(arousal=-rated.arousal, valence=0.4 - rated.valence).to_csv(
        "phone/all.csv", index=False
    )
    cli.main(["run", "-m", *settings.split(), "hydra.sweep.dir=inverted"])
    for name, differs in ("predictions.csv", False), ("results.csv", True):
        one, other = (Path(each, "0", name).read_text() for each in ("runs", "inverted"))
        assert (one != other) == differs
    shutil.move("encoder", "moved")
    cli.main(["predict", "phone", "--model", "runs/0", "--encoder", "moved", "--out", "out.csv"])
    table = pd.read_csv("out.csv")
    assert table.arousal[:6].mean() > 0.1 > -0.1 > table.arousal[6:].mean()
    scored = pd.read_csv("runs/0/predictions.csv")
    np.testing.assert_allclose(table.iloc[:, 1:], scored.iloc[:, 1:], atol=1e-4)

    (trials,) = checkpoint.load(tmp_path / "runs/0/checkpoint").predictor.folds
    factors = trials.transforms[0].factors
    assert {e.shape for e in jax.tree.leaves(factors)} == {(2, WIDTH, 8), (2, 8, WIDTH)}
    assert all(abs(each["up"]).min() > 0 for each in factors.values())


def test_what_cannot_be_fine_tuned_is_refused_with_its_cause(folder):
    plain = Dataset.from_arrays(np.eye(8), CLASSES * 2, ratings=np.eye(8)[:, :2])
    for attempt, message in [
        (lambda: States(Crossings(), 2), "needs an encoder"),
        (lambda: States(Whisper(str(folder), (1, 2)), 3), "blocks=3 is not from 1 to 2"),
        (lambda: FineTune(rank=0), "rank=0"),
        (lambda: FineTune(crop=-1), "crop=-1"),
        (lambda: continuous.run(plain, model=FineTune()), "whole segments"),
        (lambda: categorical.run(plain, model=FineTune()), r"States\(encoder, blocks=4\)"),
    ]:
        with pytest.raises(JaxemoError, match=message):
            attempt()
