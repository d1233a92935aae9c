"""A model that runs our commands in a real client's shell is not shown the notes of the scope `me`."""

import pytest

from tests.clients.drive import model_saw
from tests.clients.support import turn
from tests.sandbox import BIN

COMMAND = "afterword list"
SHELLS = {
    "qwen": ("run_shell_command", {"command": COMMAND}),
    "copilot": ("bash", {"command": COMMAND, "description": "list"}),
    "opencode": ("bash", {"command": COMMAND}),
}


@pytest.mark.parametrize("client", ["codex", "claude", "gemini", *SHELLS])
def test_the_shell_leaves_them_out(box, client):
    box.cli("remember", "We use bun.")
    box.cli("remember", "under the doormat", "--name", "key", "--scope", "me")
    if client in SHELLS:
        name, arguments = SHELLS[client]
        result = turn(
            box, client, "List the notes.", calls=[{"name": name, "input": arguments}], path=[str(BIN)]
        )
    else:
        result = turn(box, client, "List the notes.", shell=f"{BIN}/{COMMAND}")
    assert model_saw(result, "We use bun.") and not model_saw(result, "doormat")
