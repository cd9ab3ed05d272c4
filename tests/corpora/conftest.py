import pytest

from tests.toys import write_tone


@pytest.fixture
def put(tmp_path):
    """Returns a function that writes a text, bytes or a tone of some seconds under tmp_path."""

    def write(name, content=0.1):
        path = tmp_path / name
        if not isinstance(content, str | bytes):
            return write_tone(path, seconds=content, rate=8000)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
