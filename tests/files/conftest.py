from itertools import count

import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""
    numbers = count()

    def save(content, name=None):
        path = tmp_path / (name or f"{next(numbers)}.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
