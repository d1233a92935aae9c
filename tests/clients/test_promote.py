"""Real clients list a promoted skill, once."""

import json
import re

import pytest

from tests.cli.support import save
from tests.clients import needs_clients
from tests.clients.drive import Turn, model_saw, run

pytestmark = needs_clients


@pytest.mark.parametrize("scope", ["project", "global"])
@pytest.mark.parametrize("homes", [(".codex", ".claude"), (".codex", ".claude", ".config/opencode")])
def test_a_promoted_skill_is_listed(box, homes, scope):
    for home in homes:
        (box.home / home).mkdir(parents=True)
    box.git("init", "-q")
    id = save("Releases are cut from the wombat branch.", scope=scope, cues=("shipping: a quokka",))
    box.cli("promote", id, "--skill", "cut-release")
    for client in (home.rpartition("/")[2].lstrip(".") for home in homes):
        result = run(Turn(client, str(box.home), str(box.project), "Hello"))
        sent = [json.dumps(request["body"]) for request in result["requests"]]
        entries = re.findall("- cut-release: |<name>cut-release</name>", max(sent, key=len))
        assert len(entries) == 1, client
        assert client == "codex" or model_saw(result, "shipping: a quokka")  # Codex lists the names alone
