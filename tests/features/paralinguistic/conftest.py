import pytest

from jaxemo import audio
from jaxemo.corpora.named import emodb


@pytest.fixture(scope="session")
def utterances(data_root):
    """Every twentieth of EmoDB, which is at 16 kHz."""
    return [audio.read(each.path) for each in emodb.load(data_root).recordings[::20]]
