"""A small Whisper model with random weights, and its encoder in float64 NumPy."""

import json

import numpy as np
import safetensors.numpy
from scipy import signal, special

BANDS, WIDTH, HEADS, HIDDEN, DEPTH = 20, 12, 3, 28, 3
CONFIG = {
    "num_mel_bins": BANDS,
    "d_model": WIDTH,
    "encoder_attention_heads": HEADS,
    "encoder_ffn_dim": HIDDEN,
    "encoder_layers": DEPTH,
}


def random_weights(seed, config=CONFIG):
    """Tensors with the names and the axes of the published ones."""
    bands, width, _, hidden, depth = config.values()
    shapes = {"conv1": (width, bands, 3), "conv2": (width, width, 3), "layer_norm": (width,)}
    block = {f"self_attn.{name}_proj": (width, width) for name in ("q", "k", "v", "out")}
    block |= {"self_attn_layer_norm": (width,), "final_layer_norm": (width,)}
    block |= {"fc1": (hidden, width), "fc2": (width, hidden)}
    shapes |= {f"layers.{k}.{name}": shape for k in range(depth) for name, shape in block.items()}
    rng = np.random.default_rng(seed)
    tensors = {"embed_positions.weight": 0.1 * rng.normal(size=(1500, width))}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        if not name.endswith("k_proj"):
            tensors[f"{name}.bias"] = 0.1 * rng.normal(size=shape[0])
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def save_model(folder, tensors, prefix="model.encoder.", config=CONFIG):
    (folder / "config.json").write_text(json.dumps(config))
    named = {prefix + name: tensor for name, tensor in tensors.items()}
    safetensors.numpy.save_file(named, folder / "model.safetensors")
    return folder


def encode(tensors, mel):
    """Maps (frames, BANDS) to (DEPTH + 1, steps, WIDTH)."""

    def gelu(x):
        return x * special.ndtr(x)

    def dense(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def convolve(name, x):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)
        return (
            np.einsum("tik,oik->to", windows, tensors[f"{name}.weight"]) + tensors[f"{name}.bias"]
        )

    def normalise(name, x):
        z = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return z * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def attend(name, x):
        heads = zip(*(np.hsplit(dense(f"{name}.{n}_proj", x), HEADS) for n in "qkv"), strict=True)
        mixed = [special.softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads]
        return dense(f"{name}.out_proj", np.hstack(mixed))

    x = gelu(convolve("conv2", gelu(convolve("conv1", np.asarray(mel, float)))))[::2]
    states = [x + tensors["embed_positions.weight"][: len(x)]]
    for block in (f"layers.{k}" for k in range(DEPTH)):
        x = states[-1]
        x = x + attend(f"{block}.self_attn", normalise(f"{block}.self_attn_layer_norm", x))
        hidden = gelu(dense(f"{block}.fc1", normalise(f"{block}.final_layer_norm", x)))
        states.append(x + dense(f"{block}.fc2", hidden))
    return np.stack([*states[:-1], normalise("layer_norm", states[-1])])


def frames(samples):
    """Returns the 25 ms frames of 16 kHz samples, centred on every 10 ms."""
    mirrored = np.pad(samples, 200, "reflect")
    return np.array([mirrored[at : at + 400] for at in range(0, len(samples) - 159, 160)])


def log_mel(frames, noise):
    """Returns Whisper's spectrogram, with the expected power of white noise of this RMS added."""
    window = signal.get_window("hann", 400)
    power = np.abs(np.fft.rfft(frames * window)) ** 2 + noise**2 * (window**2).sum()
    # Slaney's mel scale has 15 mels up to 1 kHz, and then 27 in each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = [
        np.interp(40 * np.arange(201), (low, centre, high), (0, 2 / (high - low), 0))
        for low, centre, high in np.lib.stride_tricks.sliding_window_view(edges, 3)
    ]
    decades = np.log10(np.maximum(power @ np.transpose(filters), 1e-10))
    return (np.maximum(decades, decades.max() - 8) + 4) / 4
