import jax
import numpy as np
import pytest

from jaxemo.errors import JaxemoError
from jaxemo.features.whisper import Whisper
from jaxemo.features.whisper.spectrogram import RATE, cut_frames, log_mel
from tests.features.whisper import reference


def encode(folder, layers, mel, mask):
    whisper = Whisper(str(folder), layers)
    return jax.jit(whisper.encoder.apply)(whisper.parameters, mel, mask)


@pytest.mark.parametrize(("layers", "frames"), [((0, 1, 2, 3), 64), ((2, 0), 37), ((3,), 1)])
def test_matches_numpy_whatever_the_padding_holds(folder, tensors, layers, frames):
    mel = np.random.default_rng(0).normal(size=(64, reference.BANDS)).astype(np.float32)
    expected = reference.encode(tensors, mel[:frames])[list(layers)]
    states = encode(folder, layers, mel, np.arange(64) < frames)
    np.testing.assert_allclose(states[:, : expected.shape[1]], expected, atol=5e-5)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (
            "activation_function",
            "relu",
            "activation_function=relu is not supported: it must be gelu",
        ),
        ("activation_function", "gelu_new", "activation_function=gelu_new is not supported"),
        ("max_source_positions", 750, "max_source_positions=750 is not supported: it must be 1500"),
        ("model_type", "qwen2_audio_encoder", "model_type=qwen2_audio_encoder is not supported"),
        ("quantization_config", {"load_in_8bit": True}, "quantization_config is not supported"),
    ],
)
def test_a_config_that_would_give_wrong_states_is_refused(tmp_path, tensors, key, value, message):
    reference.save_model(tmp_path, tensors, config=reference.CONFIG | {key: value})
    with pytest.raises(JaxemoError, match=message):
        Whisper(str(tmp_path), (1,))


def test_spectrogram_matches_librosa():
    librosa = pytest.importorskip("librosa")
    noise = np.random.default_rng(0).normal(size=9000).astype(np.float32)
    samples = noise * np.geomspace(1, 1e-6, len(noise), dtype=np.float32)  # reaches the floor
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 200, "reflect"), 400)[::160]
    power = np.abs(np.fft.rfft(frames[:-1] * np.sin(np.pi * np.arange(400) / 400) ** 2)) ** 2
    decibels = librosa.power_to_db(power @ librosa.filters.mel(sr=RATE, n_fft=400, n_mels=80).T)
    np.testing.assert_allclose(log_mel(cut_frames(samples), 80), decibels / 40 + 1, atol=1e-4)


def test_noise_floor_is_the_spectrum_of_white_noise():
    noise = np.random.default_rng(0).normal(0, 0.01, (4000, 400)).astype(np.float32)
    mean_power = (10 ** (4 * log_mel(noise, 20))).mean(axis=0)
    floor = 10 ** (4 * log_mel(0 * noise[:1], 20, noise=0.01)[0])
    np.testing.assert_allclose(floor, mean_power, rtol=0.05)
