import pytest

from tests.distill.support import Client


@pytest.fixture
def client(box):
    return Client(box)
