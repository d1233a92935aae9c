"""The system's settings beside the user's: tables merge, and a locked value holds."""

import pytest

from afterword.settings import load_settings
from tests.cli.support import other_project, project_key, refusal
from tests.gateway import mock
from tests.setup.support import write

REMEMBER = "Remember that jobs go through bullmq"
URL = "https://memory.example.test"


def administer(box, **settings):
    write(box.root / "etc/afterword/config.json", settings)


def test_the_tables_of_modes_merge(box):
    administer(box, projectModes={project_key(): "off"})
    box.cli("mode", "off", cwd=other_project(box))
    assert box.json("mode")["mode"] == box.json("mode", cwd=other_project(box))["mode"] == "off"
    assert box.json("mode", "on")["mode"] == "on"  # it is not locked


@pytest.mark.parametrize("key", ["mode", "projectModes"])
def test_a_locked_mode_holds_and_whoever_tries_is_told(box, key):
    box.configure(projectModes={project_key(): "on"})
    value = "recall-only" if key == "mode" else {project_key(): "recall-only"}
    administer(box, **{key: value}, locked=[key])
    forced = {"AFTERWORD_MODE": "on"}
    assert "has locked the mode" in refusal(box.cli("mode", "on", check=False))
    assert box.json("mode", env=forced)["mode"] == "recall-only"
    told = box.start(env=forced).message
    assert "lock overrules projectModes in" in told and "AFTERWORD_MODE" in told
    assert "has locked the mode, so it is recall-only" in box.prompt("afterword: on").message
    assert "the mode is recall-only" in box.prompt(REMEMBER, env=forced).message
    assert box.json("list") == []
    elsewhere = box.json("mode", cwd=other_project(box))["mode"]
    assert elsewhere == ("recall-only" if key == "mode" else "on")


def test_a_person_can_keep_more_out_than_a_lock_does(box):
    administer(box, mode="on", locked=["mode"])
    box.prompt(f"{REMEMBER}. Don't save this.")
    assert "off for this session" in box.prompt("afterword: off").message
    box.prompt(REMEMBER)
    assert box.json("list") == []
    assert box.json("mode", "off")["mode"] == "off"
    assert box.start(session="two").message == ""


def test_the_administrator_can_except_a_project(box):
    administer(box, mode="off", projectModes={project_key(): "on"}, locked=["mode"])
    assert box.json("mode")["mode"] == "on"
    assert "has locked" in refusal(box.cli("mode", "on", cwd=other_project(box), check=False))
    assert "has locked" in refusal(box.cli("mode", "on", "--global", check=False))


def test_locked_values_hold_against_files_and_variables(box, monkeypatch):
    box.configure(gatewayUrl="https://own.example.test", capture="full", receipts=False, tokenBudget=500)
    administer(box, gatewayUrl=URL, hostId="desk", locked=["gateway_url", "capture", "hostId", "receipts"])
    monkeypatch.setenv("AMP_MEMORY_GATEWAY_URL", "https://other.example.test")
    monkeypatch.setenv("AMP_MEMORY_HOST_ID", "mine")
    found = load_settings(default_gateway_url="https://flag.example.test")
    assert (found.gateway_url, found.capture, found.host_id) == (URL, "strict", "desk")
    assert (found.receipts, found.token_budget) == (True, 500)
    assert "capture in" in box.cli("config", "list").stderr
    assert "has locked capture" in refusal(box.cli("config", "set", "capture", "full", check=False))
    box.cli("config", "set", "capture", "")
    assert "capture in" not in box.cli("config", "list").stderr


def test_a_locked_command_outranks_the_variable(box):
    with mock.serving(mock.always(503)) as server:
        administer(box, gatewayUrl=server.url, authCommand="echo Bearer theirs", locked=["authCommand"])
        box.cli("list", env={"AMP_MEMORY_AUTH_HEADER": "Bearer mine"}, check=False)
        assert server.seen[0].headers["Authorization"] == "Bearer theirs"


def test_mistakes_in_a_lock_are_named(box):
    administer(box, locked=["mode", "captur"])
    assert "nothing reads: captur." in " ".join(box.cli("doctor", check=False).stdout.split())
    administer(box, locked="mode")
    assert "must be a list" in refusal(box.cli("mode", check=False))
