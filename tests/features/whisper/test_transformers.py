"""Each key of a config either gives transformers' states, or is refused because it changes them."""

import jax
import numpy as np
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.features import Whisper
from tests.features.whisper.reference import BANDS, CONFIG

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

MEL = np.random.default_rng(0).normal(size=(3000, BANDS))
DECODER = {"decoder_layers": 1, "decoder_attention_heads": 3, "decoder_ffn_dim": 4}


def their_states(folder, **settings):
    torch.manual_seed(0)
    config = transformers.WhisperConfig(**CONFIG, **DECODER, **settings)
    model = transformers.WhisperModel(config).eval().requires_grad_(False)
    for each in model.parameters():  # or biases would be 0, and attention uniform
        each += 0.3 * torch.randn_like(each)
    model.save_pretrained(folder)
    return model.encoder.double()(torch.tensor(MEL.T[None])).last_hidden_state.numpy()


@pytest.mark.parametrize(
    "settings",
    [{}, {"activation_function": "gelu_python"}, {"scale_embedding": True, "dropout": 0.5}],
)
def test_an_accepted_config_matches_in_float64(tmp_path, settings):
    expected, ours = their_states(tmp_path, **settings), Whisper(str(tmp_path), (3,))
    with jax.enable_x64():
        states = jax.jit(ours.encoder.apply)(ours.parameters, MEL, np.ones(len(MEL), bool))
    np.testing.assert_allclose(states, expected, atol=1e-6)


@pytest.mark.parametrize("activation", ["relu", "gelu_new"])
def test_another_activation_changes_the_states_and_is_refused(tmp_path, activation):
    usual = their_states(tmp_path)
    assert np.abs(their_states(tmp_path, activation_function=activation) - usual).max() > 1e-5
    with pytest.raises(JaxemoError, match=f"activation_function={activation} is not supported"):
        Whisper(str(tmp_path), (3,))
