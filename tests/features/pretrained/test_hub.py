import dataclasses
import errno
import hashlib
import json
import pickle
import shutil
import zipfile

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features.pretrained import hub
from jaxemo.features.whisper import Whisper
from tests.features.whisper.reference import CONFIG, random_weights, save_model

SOUND = Audio(np.random.default_rng(0).normal(size=8000).astype(np.float32), 16000)
NAME, FIRST, SECOND = "someone/whisper-tuned", "a" * 40, "b" * 40


def features(model):
    return Whisper(str(model), (1, 2)).per_utterance(SOUND)


def whole(folder, seed=0):
    folder.mkdir()
    return save_model(folder, random_weights(seed))


def sharded(folder, seed=0):
    folder.mkdir()
    tensors = {f"model.encoder.{name}": each for name, each in random_weights(seed).items()}
    places = {name: f"model-{number % 3}.safetensors" for number, name in enumerate(tensors)}
    for shard in set(places.values()):
        held = {name: each for name, each in tensors.items() if places[name] == shard}
        safetensors.numpy.save_file(held, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    return folder


def pickled(folder, seed=0):
    """Writes what torch.save does, with each tensor transposed in its storage, at an offset."""

    def plain(value):
        return pickle.dumps(value, 0)[:-1]

    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
        program = b"ccollections\nOrderedDict\n)R"
        for key, (name, each) in enumerate(random_weights(seed).items()):
            archive.writestr(f"any/data/{key}", bytes(8) + each.tobytes("F"))
            storage = b"(Vstorage\nctorch\nFloatStorage\n" + plain(str(key)) + b"Vcpu\nI0\ntQ"
            strides = [stride // 4 for stride in np.asfortranarray(each).strides]
            layout = b"".join(map(plain, [2, each.shape, strides, False]))
            program += plain(f"encoder.{name}") + b"ctorch._utils\n_rebuild_tensor_v2\n("
            program += storage + layout + b"tRs"
        archive.writestr("any/data.pkl", program + b".")
    return folder


def linked(origin, folder):
    """Stores a large file as the hub's client does, as a link to a blob named by its SHA-256."""
    blob = folder.parents[1] / "blobs" / hashlib.sha256(origin.read_bytes()).hexdigest()
    blob.parent.mkdir(exist_ok=True)
    shutil.copy(origin, blob)
    (folder / origin.name).symlink_to(f"../../blobs/{blob.name}")
    return folder / origin.name


def xet(origin, folder):
    """With Xet storage, that blob links on to one that all models share, named by its Xet hash."""
    blob, name = linked(origin, folder).resolve(), xet_hash(origin)
    shared = folder.parents[2] / "blobs" / name[:2] / name
    shared.parent.mkdir(parents=True, exist_ok=True)
    blob.rename(shared)
    blob.symlink_to(f"../../blobs/{name[:2]}/{name}")
    return folder / origin.name


def xet_hash(path):
    return pytest.importorskip("hf_xet").hash_files([str(path)])[0].hash


@pytest.fixture
def store():
    return shutil.copy


@pytest.fixture(autouse=True)
def commits(monkeypatch, tmp_path, store):
    """A stand-in for the hub: the folder of each commit. The last is main, and none is offline."""
    commits, cache = {}, tmp_path / "hub"

    def download(name, file, revision):
        if not commits:
            raise ConnectionError("no route")
        commit = list(commits)[-1] if revision == "main" else revision
        if not (commits[commit] / file).exists():
            raise huggingface_hub.errors.EntryNotFoundError(file)
        root = cache / f"models--{name.replace('/', '--')}"
        (folder := root / "snapshots" / commit).mkdir(parents=True, exist_ok=True)
        if revision == "main":
            (root / "refs").mkdir(exist_ok=True)
            (root / "refs" / "main").write_text(commit)
        return (shutil.copy if file.endswith(".json") else store)(commits[commit] / file, folder)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    return commits


def test_shards_give_what_one_file_gives_and_each_is_in_the_fingerprint(tmp_path):
    folder = sharded(tmp_path / "shards")
    np.testing.assert_array_equal(features(folder), features(whole(tmp_path / "whole")))
    before = hub.find(str(folder))
    shutil.copy(sharded(tmp_path / "other", seed=1) / "model-2.safetensors", folder)
    assert not hub.find(str(folder)).holds(before.fingerprint)
    (folder / "model-1.safetensors").unlink()
    with pytest.raises(JaxemoError, match=r"model-1\.safetensors: No such file"):
        features(folder)


@pytest.mark.parametrize("save", [whole, sharded, pickled])
def test_any_name_is_pinned_to_the_commit_that_it_first_had(commits, tmp_path, save):
    commits[FIRST] = save(tmp_path / "first")
    stored = dataclasses.asdict(Whisper(NAME, (1, 2)))
    assert stored["model"] == NAME and stored["fingerprint"].startswith(FIRST)

    commits[SECOND] = save(tmp_path / "second", seed=1)
    assert dataclasses.asdict(Whisper(NAME, (1, 2))) == stored
    shutil.rmtree(tmp_path / "hub")  # as on another machine
    assert Whisper(NAME, (1, 2)).fingerprint.startswith(SECOND)
    np.testing.assert_array_equal(Whisper(**stored).per_utterance(SOUND), features(commits[FIRST]))


@pytest.mark.parametrize("store", [shutil.copy, linked, xet])
def test_a_cached_model_needs_no_network_and_a_copy_is_known(commits, tmp_path):
    commits[FIRST] = copy = sharded(tmp_path / "first")
    named = Whisper(NAME, (1, 2))
    files = [copy / "config.json", *sorted(copy.glob("*.safetensors"))]
    digests = [hashlib.sha256(each.read_bytes()).hexdigest() for each in files]
    assert named.fingerprint == f"{FIRST}:{'-'.join(digests)}"
    commits.clear()
    assert Whisper(NAME, (1, 2)) == named
    assert named.with_weights(copy).model == str(copy)
    np.testing.assert_array_equal(named.with_weights(copy).per_utterance(SOUND), features(NAME))
    assert named.with_weights(sharded(tmp_path / "other", seed=1)) is named


@pytest.mark.parametrize("store", [shutil.copy, xet])
def test_a_stored_fingerprint_with_a_xet_hash_knows_its_model_and_a_copy(commits, tmp_path):
    commits[FIRST] = copy = whole(tmp_path / "first")
    config = hashlib.sha256((copy / "config.json").read_bytes()).hexdigest()
    fingerprint = f"{FIRST}:{config}-{xet_hash(copy / 'model.safetensors')}"
    stored = Whisper(NAME, (1, 2), fingerprint=fingerprint)
    np.testing.assert_array_equal(stored.per_utterance(SOUND), features(copy))
    np.testing.assert_array_equal(stored.with_weights(copy).per_utterance(SOUND), features(copy))
    assert stored.with_weights(copy).model == str(copy)
    assert stored.with_weights(whole(tmp_path / "other", seed=1)) is stored


def test_a_default_model_keeps_its_fixed_revision(commits, tmp_path):
    name = "openai/whisper-tiny"
    commits |= {hub.REVISIONS[name]: whole(tmp_path / "a"), SECOND: whole(tmp_path / "b", seed=1)}
    assert Whisper(name, (1, 2)).fingerprint == hub.REVISIONS[name]
    np.testing.assert_array_equal(features(name), features(tmp_path / "a"))


@pytest.mark.parametrize("name", ["whisper-huge", "./models/whisper", "/models/whisper"])
def test_what_cannot_be_a_name_on_the_hub_is_not_asked_for(name):
    with pytest.raises(JaxemoError, match="neither a folder nor a name on the hub"):
        Whisper(name)


def test_a_failed_download_says_what_to_do():
    with pytest.raises(JaxemoError, match=r"no route\nWithout a network.*predict --encoder DIR"):
        Whisper()


def test_a_full_cache_is_not_taken_for_a_missing_network(monkeypatch, tmp_path):
    def download(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(JaxemoError, match=r"Cannot keep .*hub: .*No space left.*\n.*HF_HUB_CACHE"):
        Whisper()


def test_an_optional_file_is_fetched_and_no_network_does_not_pass_for_its_absence(
    commits, tmp_path
):
    commits[FIRST] = whole(tmp_path / "first")
    (commits[FIRST] / "extra.json").write_text("{}")
    model = hub.find(NAME)
    assert hub.optional_file(model, "absent.json") is None
    assert hub.optional_file(model, "extra.json") == model.folder / "extra.json"
    commits.clear()
    assert hub.optional_file(model, "extra.json").read_text() == "{}"
    with pytest.raises(JaxemoError, match=r"Cannot download unknown\.json.*no route"):
        hub.optional_file(model, "unknown.json")


def test_a_pytorch_file_gives_the_same_and_nothing_in_it_runs(tmp_path):
    folder = pickled(tmp_path / "pickled")
    np.testing.assert_array_equal(features(folder), features(whole(tmp_path / "whole")))
    with zipfile.ZipFile(path := folder / "pytorch_model.bin", "w") as archive:
        archive.writestr("any/data.pkl", f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.")
    with pytest.raises(JaxemoError, match=r"holds os\.mkdir, and only tensors are read"):
        features(folder)
    assert not (tmp_path / "ran").exists()
    path.write_text("version https://git-lfs")
    with pytest.raises(JaxemoError, match=r"damaged, or was saved before PyTorch 1\.6"):
        features(folder)
