import pytest

from tests.transcripts.distill.support import Client


@pytest.fixture
def client(box):
    return Client(box)
