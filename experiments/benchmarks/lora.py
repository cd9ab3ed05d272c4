"""LoRA on two blocks of whisper-tiny's size, over the states of clips of 1.3 to 5 s.

The peer is the same net in PyTorch, with fused attention and Adam, on batches of clips that are
sorted by length and padded to their longest. Both run one seed on each core, for equal epochs.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from experiments.benchmarks.harness import Timing, in_torch, timed, torch_processes
from jaxemo.features.whisper.encoder import Encoder
from jaxemo.models import FineTune
from jaxemo.models.finetune import Blocks
from jaxemo.studies.nets import Front, Net, Windows
from jaxemo.studies.protocol import ADAM
from jaxemo.studies.splits import Split
from jaxemo.training import Frames, map_trials

CLIPS, VALIDATED, EPOCHS = 544, 32, 1
WIDTH, HEADS, CLASSES = 384, 6, 4
MODEL = FineTune(outputs=CLASSES, blocks=2, crop=0)
TRAINING = ADAM.replace(loss="cross_entropy", epochs=EPOCHS)
TOLERANCE = 0.2  # of the mean loss over all epochs, since the peer draws other weights and batches


def measure(seeds: int | None = None) -> Iterator[Timing]:
    """Yields the timing. With more seeds than the peer runs at once, its time is scaled up."""
    (windows, labels), seeds = _data(), seeds or torch_processes()
    net, held_out = Net(MODEL, TRAINING, windows), np.arange(CLIPS) < VALIDATED
    split = Split(~held_out, held_out, held_out, held_out, held_out)
    shared = labels, split, net.sequences(np.ones(CLIPS), *split[:4])

    def ours(net: Net) -> np.ndarray:
        return map_trials(_trial, np.arange(seeds), (net, *shared))

    _, compile_s = timed(lambda: ours(net.replace(training=TRAINING.replace(patience=0))))
    losses, ours_s = timed(lambda: ours(net))
    theirs, seconds = in_torch(_torch, jax.device_get(windows), labels)
    peer_s = seconds * seeds / torch_processes()
    if not np.isclose(losses.mean(), theirs, rtol=TOLERANCE):
        raise AssertionError(f"The mean loss is {losses.mean()}, and the peer's {theirs}")
    yield Timing("lora", "PyTorch on batches sorted by length", ours_s, peer_s, compile_s, 1)


def _data() -> tuple[Windows, np.ndarray]:
    """Returns random blocks and states, and classes that shift those states."""
    rng = np.random.default_rng(0)
    steps, classes = rng.gamma(4, 15, CLIPS).astype(int).clip(0, 185) + 65, np.arange(CLIPS) % 4
    states = rng.normal(size=(steps.sum(), WIDTH))
    states += 0.1 * rng.normal(size=(CLASSES, WIDTH))[classes.repeat(steps)]
    encoder = Encoder(WIDTH, HEADS, 4 * WIDTH, depth=3, layers=(2,), bands=1)
    row = np.ones((1, WIDTH)), np.ones((1, 1), bool), range(2)
    shapes = jax.eval_shape(
        lambda key: encoder.init(key, *row, method="transform"), jax.random.key(0)
    )

    def draw(path: Any, leaf: Any) -> np.ndarray:
        if leaf.ndim == 1:
            return np.full(leaf.shape, path[-1].key == "weight", np.float32)
        return np.float32(rng.normal(size=leaf.shape) / np.sqrt(leaf.shape[1]) / 2)

    blocks = Blocks(jax.tree.map_with_path(draw, shapes), encoder, start=0)
    windows = Windows(blocks, np.float32(states), steps, np.arange(CLIPS))
    return windows, np.eye(CLASSES, dtype=np.float32)[classes]


def _trial(seed: jax.Array, shared: Any) -> jax.Array:
    net, labels, split, sequences = shared
    features = jax.numpy.zeros((CLIPS, 2 * WIDTH))
    front = Front(features, lambda rows, _: rows)
    _, trained, scores = net.fit(
        jax.random.key(seed), Frames(features, labels), split, sequences, front
    )
    return trained.history[:, 0].mean() + 0 * scores.sum()  # or XLA would leave the test set out


def _torch(windows: Windows, labels: np.ndarray) -> tuple[float, float]:
    """Returns the mean training loss, and the seconds that the trial took."""
    import torch
    from torch.nn import functional

    blocks = jax.tree.map(torch.tensor, windows.blocks.parameters["params"]).values()
    clips = torch.tensor(windows.states).split(windows.steps.tolist())
    classes, steps = torch.tensor(labels).argmax(1), torch.tensor(windows.steps)
    sizes = 2 * WIDTH, *MODEL.hidden, CLASSES
    dense = [torch.nn.Linear(*each) for each in itertools.pairwise(sizes)]
    trained = [weight for each in dense for weight in each.parameters()]
    for each in dense:
        torch.nn.init.kaiming_normal_(each.weight, nonlinearity="linear")
        torch.nn.init.zeros_(each.bias)
    for each in (each for block in blocks for each in block["self_attn"].values()):
        each["down"] = (torch.randn(WIDTH, MODEL.rank) / WIDTH**0.5).requires_grad_()
        each["up"] = torch.zeros(MODEL.rank, WIDTH, requires_grad=True)
        trained += each["down"], each["up"]
    optimiser = torch.optim.Adam(
        trained, TRAINING.learning_rate, (TRAINING.momentum, 0.999), fused=True
    )

    def linear(x: Any, own: Any) -> Any:
        y = functional.linear(x, own["weight"], own.get("bias"))
        return y + (x @ own["down"] * MODEL.alpha / MODEL.rank) @ own["up"] if "up" in own else y

    def error(batch: Any) -> Any:
        x = torch.nn.utils.rnn.pad_sequence(
            [clips[each] for each in batch.tolist()], batch_first=True
        )
        real = torch.arange(x.shape[1]) < steps[batch, None]
        for block in blocks:
            own = block["self_attn"]
            y = functional.layer_norm(x, (WIDTH,), **block["self_attn_layer_norm"])
            heads = (
                linear(y, own[f"{e}_proj"]).unflatten(2, (HEADS, -1)).transpose(1, 2) for e in "qkv"
            )
            y = functional.scaled_dot_product_attention(*heads, attn_mask=real[:, None, None])
            x = x + linear(y.transpose(1, 2).flatten(2), own["out_proj"])
            y = functional.layer_norm(x, (WIDTH,), **block["final_layer_norm"])
            x = x + linear(functional.gelu(linear(y, block["fc1"])), block["fc2"])
        shares = (real / steps[batch, None])[:, None]
        mean = shares @ x
        x = torch.cat([mean, (shares @ (x - mean) ** 2).sqrt()], 2)[:, 0]
        for each in dense[:-1]:
            x = each(x).relu()
        balance = 1 / classes[batch].bincount(minlength=CLASSES).clamp(1)
        return functional.cross_entropy(dense[-1](x), classes[batch], balance)

    def trial() -> float:
        held_out = torch.arange(VALIDATED)
        batches = (VALIDATED + steps[VALIDATED:].argsort()).split(TRAINING.batch)
        total = 0.0
        for _ in range(EPOCHS):
            for place in torch.randperm(len(batches)):
                optimiser.zero_grad()
                (loss := error(batches[place])).backward()
                optimiser.step()
                total += loss.detach()
            validate(held_out)
        validate(held_out)  # as the test set
        return float(total) / len(batches) / EPOCHS

    @torch.no_grad()
    def validate(chosen: Any) -> None:
        for batch in chosen[steps[chosen].argsort()].split(TRAINING.batch // 4):
            error(batch)

    error(torch.arange(2)).backward()
    optimiser.step()
    return timed(trial)
