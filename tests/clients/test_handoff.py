"""Where one real client left off reaches another."""

import pytest

from tests.clients import needs_clients
from tests.clients.drive import model_saw
from tests.clients.support import turn

pytestmark = needs_clients

REPLY = "Share links expire after a quokka week. Remaining for tomorrow: update ShareDialog.tsx."


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "gemini")])
def test_where_were_we(box, first, second):
    box.cli("install", "--harness", first, "--harness", second)
    turn(box, first, "Make the share links expire", reply=REPLY)
    result = turn(box, second, "where were we?")
    assert model_saw(result, "Last session on this branch") and model_saw(result, "quokka week")
