import pytest

from tests.reports.shops import Shops


@pytest.fixture
def shops(tmp_path):
    return Shops(tmp_path / "history")
