import time

import pytest

from tests.memory.support import Clock, Person, Team
from tests.store import stores

store = stores.store


@pytest.fixture
def clock(monkeypatch):
    """It stands still, so all that a test does happens in one second unless it says otherwise."""
    clock = Clock()
    monkeypatch.setattr(time, "time", clock)
    return clock


@pytest.fixture
def me(store, clock):
    """The one user of an embedded store."""
    return Person(store)


@pytest.fixture
def team(store, clock):
    return Team(store)
