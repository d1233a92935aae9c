"""A hook that both the user's and the project's settings declare."""

import pytest

from tests.clients import needs_clients
from tests.clients.drive import Turn, run
from tests.setup.support import table, write

pytestmark = pytest.mark.parametrize("client", ["claude", "gemini"])


@needs_clients
def test_the_client_runs_it_once(box, client):
    handler = {"type": "command", "command": f"echo ran >> {box.root}/runs"}
    for folder in (box.home, box.project):
        write(folder / f".{client}/settings.json", {"hooks": {"SessionStart": [{"hooks": [handler]}]}})
    run(Turn(client, str(box.home), str(box.project), "Hello"))
    assert (box.root / "runs").read_text() == "ran\n"


def test_doctor_objects_only_if_the_commands_differ(box, client):
    def objects(hooks):
        write(box.project / f".{client}/settings.json", {"hooks": hooks})
        return any(one["check"] == "duplicates" for one in box.json("doctor", check=False)["findings"])

    box.cli("install", "--harness", client)
    hooks = table(box, client)
    assert not objects(hooks)
    hooks["SessionStart"][0]["hooks"][0]["command"] = f"afterword-hook SessionStart --harness {client}"
    assert objects(hooks)
