"""Each variant against transformers, with the published convolutions and small random weights."""

import jax
import numpy as np
import pytest

from jaxemo.features import Wav2Vec2
from jaxemo.features.wav2vec2.front_end import cut_frames
from tests.features.wav2vec2.reference import LARGE

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

SIZES = {
    "conv_dim": (8, 6, 7, 8, 6, 7, 9),
    "hidden_size": 32,
    "num_attention_heads": 4,
    "intermediate_size": 20,
    "num_hidden_layers": 2,
    "layer_norm_eps": 1e-3,
}


@pytest.mark.parametrize(
    ("name", "settings", "steps"),
    [
        ("Wav2Vec2Model", {"conv_bias": True, "num_conv_pos_embeddings": 7}, 45),
        ("Wav2Vec2ForPreTraining", LARGE, 70),
        ("HubertModel", {"feat_proj_layer_norm": False}, 64),
        ("HubertForCTC", LARGE, 45),
        ("WavLMModel", {}, 850),  # beyond the bias's reach
        ("WavLMForSequenceClassification", LARGE | {"conv_bias": False}, 100),
    ],
)
def test_every_layer_matches_in_float64(tmp_path, name, settings, steps):
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**SIZES, **settings)).eval().requires_grad_(False)
    for each in model.parameters():  # or biases would be 0, and attention uniform
        each += 0.3 * torch.randn_like(each)
    model.save_pretrained(tmp_path)
    samples = np.random.default_rng(0).normal(0.1, 1, steps * 320 + 80)
    theirs = model.base_model.double()(torch.tensor(samples[None]), output_hidden_states=True)
    expected = np.concatenate([*theirs.hidden_states[:-1], theirs.last_hidden_state])

    ours = Wav2Vec2(str(tmp_path), (0, 1, 2))
    with jax.enable_x64():
        encode = jax.jit(ours.encoder.apply)
        states = encode(ours.parameters, cut_frames(samples), np.ones(steps, bool))
    np.testing.assert_allclose(states, expected, atol=1e-8)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_what_torch_saves_is_read_as_safetensors_are(tmp_path, dtype):
    model = transformers.WavLMModel(transformers.WavLMConfig(**SIZES)).to(getattr(torch, dtype))
    model.save_pretrained(tmp_path)
    expected = Wav2Vec2(str(tmp_path), (2,)).parameters
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    jax.tree.map(np.testing.assert_array_equal, Wav2Vec2(str(tmp_path), (2,)).parameters, expected)
