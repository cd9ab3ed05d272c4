"""Small models of the family with random weights, and their encoder in float64 NumPy."""

import json
import math

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

WIDTH, HEADS, HIDDEN, DEPTH, GROUPS = 12, 3, 20, 2, 2
BASE = {
    "model_type": "wav2vec2",
    "conv_dim": [6, 5, 7, 4, 8],
    "conv_kernel": [10, 3, 3, 7, 4],
    "conv_stride": [5, 2, 2, 4, 4],
    "conv_bias": False,
    "feat_extract_norm": "group",
    "do_stable_layer_norm": False,
    "layer_norm_eps": 1e-3,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "intermediate_size": HIDDEN,
    "num_hidden_layers": DEPTH,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": GROUPS,
}
LARGE = {"conv_bias": True, "feat_extract_norm": "layer", "do_stable_layer_norm": True}
WAVLM = {"model_type": "wavlm", "num_buckets": 12, "max_bucket_distance": 20}
POSITIONS = "encoder.pos_conv_embed.conv"


def random_weights(config, seed=0):
    """Tensors with the names and the axes of the published ones, and some that go unused."""
    channels = config["conv_dim"]
    shapes = {"feature_projection.layer_norm": channels[-1:], "encoder.layer_norm": (WIDTH,)}
    shapes["feature_projection.projection"] = WIDTH, channels[-1]
    for k, shape in enumerate(zip(channels, [1, *channels], config["conv_kernel"], strict=False)):
        shapes[f"feature_extractor.conv_layers.{k}.conv"] = shape
        shapes[f"feature_extractor.conv_layers.{k}.layer_norm"] = shape[:1]
    block = {f"attention.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
    block |= {"layer_norm": (WIDTH,), "final_layer_norm": (WIDTH,)}
    block["feed_forward.intermediate_dense"] = HIDDEN, WIDTH
    block["feed_forward.output_dense"] = WIDTH, HIDDEN
    block["attention.gru_rel_pos_linear"] = 8, WIDTH // HEADS
    layers = [f"encoder.layers.{k}" for k in range(DEPTH)]
    shapes |= {f"{layer}.{name}": shape for layer in layers for name, shape in block.items()}
    plain = {f"{layer}.attention.gru_rel_pos_const": (1, HEADS, 1, 1) for layer in layers}
    plain[f"{layers[0]}.attention.rel_attn_embed.weight"] = WAVLM["num_buckets"], HEADS
    plain[f"{POSITIONS}.weight_v"] = WIDTH, WIDTH // GROUPS, 16
    plain |= {f"{POSITIONS}.weight_g": (1, 1, 16), f"{POSITIONS}.bias": WIDTH}
    rng = np.random.default_rng(seed)
    tensors = {name: rng.normal(size=shape) for name, shape in plain.items()}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        tensors[f"{name}.bias"] = 0.1 * rng.normal(size=shape[0])
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def save_model(folder, config, tensors=None):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(tensors or random_weights(config), folder / "model.safetensors")
    return str(folder)


def encode(config, samples):
    """Maps samples to (DEPTH + 1, steps, WIDTH)."""
    tensors = {name: each.astype(float) for name, each in random_weights(config).items()}

    def gelu(x):
        return x * special.ndtr(x)

    def dense(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def normalise(name, x, axis=1, epsilon=config["layer_norm_eps"]):
        z = (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon)
        return z * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def convolve(x, weight):
        return np.einsum("tik,oik->to", sliding_window_view(x, weight.shape[2], axis=0), weight)

    def bucket(offset):  # of 6 on each side, where 3 are exact
        far = abs(offset) >= 3 and 3 + int(3 * math.log(abs(offset) / 3) / math.log(20 / 3))
        return 6 * (offset > 0) + min(far or abs(offset), 5)

    def bias(name, x, head):
        if config["model_type"] != "wavlm":
            return 0
        terms = dense(f"{name}.gru_rel_pos_linear", np.hsplit(x, HEADS)[head])
        a, b = (special.expit(each.sum(1, keepdims=True)) for each in np.hsplit(terms, 2))
        gate = a * (b * tensors[f"{name}.gru_rel_pos_const"][0, head] - 1) + 2
        buckets = [[bucket(key - query) for key in range(len(x))] for query in range(len(x))]
        return gate * tensors["encoder.layers.0.attention.rel_attn_embed.weight"][buckets, head]

    def attend(layer, x):
        name, mixed = f"{layer}.attention", []
        parts = (np.hsplit(dense(f"{name}.{n}_proj", x), HEADS) for n in "qkv")
        for head, (q, k, v) in enumerate(zip(*parts, strict=True)):
            logits = q @ k.T / np.sqrt(q.shape[1]) + bias(name, x, head)
            mixed.append(special.softmax(logits, axis=1) @ v)
        return dense(f"{name}.out_proj", np.hstack(mixed))

    def perceptron(layer, x):
        hidden = gelu(dense(f"{layer}.feed_forward.intermediate_dense", x))
        return dense(f"{layer}.feed_forward.output_dense", hidden)

    x = np.asarray(samples, float)[:, None]
    for k, stride in enumerate(config["conv_stride"]):
        name = f"feature_extractor.conv_layers.{k}"
        x = convolve(x, tensors[f"{name}.conv.weight"])[::stride]
        x += config["conv_bias"] * tensors[f"{name}.conv.bias"]
        if (by_layer := config["feat_extract_norm"] == "layer") or k == 0:
            x = normalise(f"{name}.layer_norm", x, int(by_layer), 1e-5)
        x = gelu(x)
    x = dense("feature_projection.projection", normalise("feature_projection.layer_norm", x))
    direction = tensors[f"{POSITIONS}.weight_v"]
    weight = tensors[f"{POSITIONS}.weight_g"] * direction / np.linalg.norm(direction, axis=(0, 1))
    groups = map(convolve, np.hsplit(np.pad(x, ((8, 7), (0, 0))), GROUPS), np.split(weight, GROUPS))
    x = x + gelu(np.hstack(list(groups)) + tensors[f"{POSITIONS}.bias"])
    stable = config["do_stable_layer_norm"]
    states = [x := x if stable else normalise("encoder.layer_norm", x)]
    for layer in (f"encoder.layers.{k}" for k in range(DEPTH)):
        for part, name in (
            (attend, f"{layer}.layer_norm"),
            (perceptron, f"{layer}.final_layer_norm"),
        ):
            x = (
                x + part(layer, normalise(name, x))
                if stable
                else normalise(name, x + part(layer, x))
            )
        states.append(x)
    return np.stack([*states[:-1], normalise("encoder.layer_norm", x) if stable else x])
