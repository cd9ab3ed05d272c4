import pytest

from tests.features.whisper.reference import random_weights, save_model


@pytest.fixture(scope="session")
def tensors():
    return random_weights(seed=0)


@pytest.fixture(scope="session")
def folder(tensors, tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), tensors)
