import flax.traverse_util
import jax
import numpy as np
import pytest

from jaxemo.audio import Audio
from jaxemo.features import Wav2Vec2, Whisper
from tests.features.wav2vec2 import reference as wav2vec2
from tests.features.whisper import reference as whisper


def small_whisper(folder):
    whisper.save_model(folder, whisper.random_weights(seed=0))
    return Whisper(str(folder), (0, 1, 3), unit_states=True)


def small_wavlm(folder):
    config = wav2vec2.BASE | wav2vec2.LARGE | wav2vec2.WAVLM
    return Wav2Vec2(wav2vec2.save_model(folder, config), (0, 1, 2), standardise=False)


@pytest.mark.parametrize("make", [small_whisper, small_wavlm])
def test_upper_blocks_go_on_from_padded_states_and_their_projections_have_gradients(tmp_path, make):
    extractor = make(tmp_path)
    sound = Audio(np.random.default_rng(0).normal(size=8160).astype(np.float32), 16000)
    (((_, lower, upper),),) = extractor.states([sound])
    padded = np.pad(lower, ((0, 7), (0, 0)), constant_values=9)
    real = np.arange(len(padded)) < len(lower)

    def resume(parameters):
        states = extractor.encoder.resume(parameters, padded, real, 1)[: len(lower)]
        return states[:, 0].sum(), states

    gradients, states = jax.jit(jax.grad(resume, has_aux=True))(extractor.parameters)
    np.testing.assert_allclose(states, upper, atol=2e-5)
    np.testing.assert_array_equal(padded[: len(lower)], lower)
    gradients, keys = flax.traverse_util.flatten_dict(gradients), extractor.encoder.projections(1)
    assert len(keys) == 4 * (extractor.encoder.depth - 1)
    assert set(keys) == {
        key
        for key, each in gradients.items()
        if key[-2].endswith("_proj") and each.ndim == 2 and each.any()
    }
