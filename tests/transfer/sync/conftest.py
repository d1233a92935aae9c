import pytest

from tests.transfer.sync.machines import World


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path, monkeypatch)
    with world.stack:
        yield world
