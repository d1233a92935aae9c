"""What holds for every client's file, also a new one."""

import pytest

from afterword import clients
from afterword.clients.client import load

pytestmark = pytest.mark.parametrize("name", clients.NAMES)


def test_its_files_are_found_by_its_name(name):
    client = clients.get(name)
    assert client.name == name
    if client.has_transcripts:
        assert {"FORMAT", "ask"} <= vars(load(f"{name}_history")).keys()


def test_it_costs_a_hook_one_module(box, name):
    script = (
        "import sys, afterword.clients; before = set(sys.modules);"
        f"afterword.clients.get('{name}'); print(*set(sys.modules) - before)"
    )
    assert box.run("python", "-c", script).stdout.split() == [f"afterword.clients.{name}"]
