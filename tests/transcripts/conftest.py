import pytest

from tests.transcripts.support import Client


@pytest.fixture
def client(box):
    return Client(box)
