import dataclasses
import json
import re

import jax
import numpy as np
import pytest

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features import Recipe, Wav2Vec2
from jaxemo.features.pretrained.extractor import RATE
from jaxemo.studies import checkpoint, parts
from tests.features.pretrained.reference import waveform
from tests.features.wav2vec2.reference import (
    BASE,
    LARGE,
    POSITIONS,
    WAVLM,
    encode,
    random_weights,
    save_model,
)

LAYERS = (0, 1, 2)


def sound(samples, seed=0):
    """Noise with no pause, whose level and offset drift."""
    drift = np.linspace(1, 2 + seed, samples)
    noise = np.random.default_rng(seed).normal(size=samples)
    return Audio((drift * (noise + 0.5)).astype(np.float32), RATE)


def expected(config, samples, *, standardise=True):
    whole = samples[: (len(samples) - 80) // 320 * 320 + 80].astype(float)
    return encode(config, (whole - whole.mean()) / whole.std() if standardise else whole)


def statistics(states):
    return np.hstack([states.mean(axis=1), states.std(axis=1)]).ravel()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return Wav2Vec2(save_model(tmp_path_factory.mktemp("base"), BASE), LAYERS, window=2)


SOUNDS = [sound(each, seed) for seed, each in enumerate([9000, 400, 32 * 320 + 80, 21000, 900])]


def test_group_norm_takes_each_packed_clip_alone(base):
    alone = [statistics(expected(BASE, waveform(each))) for each in SOUNDS]
    np.testing.assert_allclose(base.each(SOUNDS, "utterance"), alone, atol=1e-4)


def test_a_large_wavlm_s_packed_states_match_numpy_on_each_clip_alone(tmp_path):
    config = BASE | LARGE | WAVLM
    extractor = Wav2Vec2(save_model(tmp_path, config), LAYERS, standardise=False)
    for (states,), each in zip(extractor.states(SOUNDS), SOUNDS, strict=True):
        alone = expected(config, waveform(each), standardise=False)
        np.testing.assert_allclose(states, alone, atol=1e-4)


def test_both_units_match_numpy_over_two_windows(base):
    samples = waveform(clip := sound(round(3.7 * RATE)))
    windows = samples[: 2 * RATE + 80], samples[2 * RATE :]
    states = np.hstack([expected(BASE, each) for each in windows])
    seconds = [statistics(states[:, first : first + 50]) for first in range(0, 200, 50)]
    np.testing.assert_allclose(base.per_second(clip), seconds, atol=1e-4)
    np.testing.assert_allclose(base.per_utterance(clip), statistics(states), atol=1e-4)


@pytest.mark.parametrize("samples", [0, 1, 399, RATE * 3 // 2, 2 * RATE + 79])
def test_any_length_and_silence_give_finite_rows(base, samples):
    sounds = [sound(samples), Audio(np.zeros(samples, np.float32), RATE)]
    for values in base.each(sounds, "second"):
        assert values.shape == (sounds[0].seconds, len(base.names("second")))
        assert np.isfinite(values).all()


@pytest.mark.parametrize("prefix", ["", "wav2vec2."])
def test_reads_either_spelling_of_weight_norm_under_any_head(base, tmp_path, prefix):
    tensors = random_weights(BASE)
    for number, old in enumerate(["weight_g", "weight_v"]):
        new = f"{POSITIONS}.parametrizations.weight.original{number}"
        tensors[new] = tensors.pop(f"{POSITIONS}.{old}")
    folder = save_model(tmp_path, BASE, {prefix + name: each for name, each in tensors.items()})
    jax.tree.map(
        np.testing.assert_array_equal, Wav2Vec2(folder, LAYERS).parameters, base.parameters
    )


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("preprocessor_config.json", {"do_normalize": False}),
        ("processor_config.json", {"feature_extractor": {"do_normalize": False}}),
    ],
)
def test_the_preprocessor_s_setting_is_kept_in_keys_and_checkpoints(tmp_path, file, content):
    default = Wav2Vec2(folder := save_model(tmp_path, BASE), LAYERS)
    (tmp_path / file).write_text(json.dumps(content))
    plain = Wav2Vec2(folder, LAYERS)
    assert (default.standardise, plain.standardise) == (True, False)
    assert Recipe(default, "second").key("audio") != Recipe(plain, "second").key("audio")
    (tmp_path / file).unlink()
    stored = json.loads(json.dumps(parts.describe(plain, {})))
    assert stored["class"] == "Wav2Vec2"
    assert parts.build(stored, {}, checkpoint.FORMAT) == plain


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", BASE | {"model_type": "whisper"}, "model_type=whisper is not supported"),
        ("config.json", BASE | {"hidden_act": "relu"}, "hidden_act=relu is not supported"),
        ("config.json", BASE | {"adapter_attn_dim": 16}, "adapter_attn_dim=16 is not supported"),
        (
            "config.json",
            BASE | {"conv_stride": [5, 2, 2, 4, 2]},
            "must take 400 samples in every 320",
        ),
        ("config.json", [1], "does not describe a wav2vec 2.0, HuBERT or WavLM model"),
        ("preprocessor_config.json", {"sampling_rate": 24000}, "takes 24000 Hz"),
        ("preprocessor_config.json", [], "does not describe a preprocessor"),
    ],
)
def test_a_model_that_would_give_wrong_states_is_refused(tmp_path, file, content, message):
    folder = save_model(tmp_path, BASE)
    (tmp_path / file).write_text(json.dumps(content))
    with pytest.raises(JaxemoError, match=message):
        Wav2Vec2(folder, LAYERS)


def test_standardise_is_checked(base):
    with pytest.raises(JaxemoError, match="standardise must be true, false or null, not 'no'"):
        dataclasses.replace(base, standardise="no")


def test_lowers_for_accelerators_with_every_product_in_float32(base):
    inputs = np.zeros((64, 400), np.float32), np.ones(64, np.int32)
    exported = jax.export.export(jax.jit(base.network), platforms=["cuda", "tpu"])
    text = exported(base.parameters, *inputs).mlir_module()
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)
    assert products and all("HIGHEST, HIGHEST" in each for each in products)
