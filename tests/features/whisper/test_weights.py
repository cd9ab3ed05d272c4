import dataclasses
import json

import jax.numpy as jnp
import numpy as np
import pytest

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe
from jaxemo.features.whisper import Whisper
from tests.features.whisper.reference import CONFIG, random_weights, save_model

SOUND = Audio(np.random.default_rng(0).normal(size=8000).astype(np.float32), 16000)


def features(folder):
    return Whisper(str(folder), (1, 2)).per_utterance(SOUND)


def test_needs_no_decoder_and_no_later_block(folder, tensors, tmp_path):
    needed = {k: v for k, v in tensors.items() if not k.startswith(("layers.2", "layer_norm"))}
    save_model(tmp_path, needed, prefix="encoder.")
    np.testing.assert_array_equal(features(tmp_path), features(folder))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 0.01), (jnp.bfloat16, 0.08)])
def test_reads_half_precision(folder, tensors, tmp_path, dtype, tolerance):
    save_model(tmp_path, {name: each.astype(dtype) for name, each in tensors.items()})
    np.testing.assert_allclose(features(tmp_path), features(folder), atol=tolerance)


def test_new_weights_in_the_same_folder_are_never_taken_for_the_old(tensors, tmp_path):
    old = Whisper(str(save_model(tmp_path, tensors)), (1, 2))
    before = old.per_utterance(SOUND)
    assert Whisper(**dataclasses.asdict(old)) == old
    new = Whisper(str(save_model(tmp_path, random_weights(seed=1))), (1, 2))
    assert Recipe(new, "second").key("audio") != Recipe(old, "second").key("audio")
    assert np.abs(new.per_utterance(SOUND) - before).max() > 0.1
    with pytest.raises(JaxemoError, match="no longer holds the weights"):
        Whisper(**dataclasses.asdict(old)).per_utterance(SOUND)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", "{", "does not describe a Whisper model"),
        ("config.json", '{"model_type": "bert"}', "does not describe a Whisper model"),
        ("config.json", json.dumps(CONFIG | {"encoder_ffn_dim": 5}), "config.json implies"),
        ("model.safetensors", "version https://git-lfs", "does not hold this encoder's weights"),
        ("model.safetensors", None, "folder needs config.json and model.safetensors"),
    ],
)
def test_a_bad_folder_is_explained(tensors, tmp_path, file, content, message):
    path = save_model(tmp_path, tensors) / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(JaxemoError, match=message):
        features(tmp_path)
