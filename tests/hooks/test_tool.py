"""Recall after a tool call."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.store.sqlite import SqliteStore
from tests.gateway import mock
from tests.sandbox import CONTINUE
from tests.server.running import in_thread

TEXT = "Uploads hang because of the proxy's max_size."
TRIGGERS = ("--file", "deploy/Caddyfile", "--command", "caddy reload", "--error", "413 Too Large")


@pytest.fixture
def noted(box):
    box.cli("remember", TEXT, *TRIGGERS)
    return box


@pytest.mark.parametrize(
    ("harness", "event", "call", "why"),
    [
        (
            "claude",
            "PostToolUse",
            {"tool_name": "Read", "tool_input": {"file_path": "deploy/Caddyfile"}},
            "file `deploy/Caddyfile`",
        ),
        (
            "claude",
            "PostToolUseFailure",
            {"tool_name": "Bash", "error": "HTTP 413 Too Large"},
            "error `413 Too Large`",
        ),
        (
            "codex",
            "PostToolUse",
            {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: deploy/Caddyfile"}},
            "file `deploy/Caddyfile`",
        ),
        (
            "codex",
            "PostToolUse",
            {"tool_name": "Bash", "tool_input": {"command": "curl x"}, "tool_response": "413 Too Large"},
            "error `413 Too Large`",
        ),
        (
            "gemini",
            "PostToolUse",
            {"tool_name": "run_shell_command", "tool_input": {"command": "cd x && caddy reload"}},
            "command `caddy reload`",
        ),
    ],
)
def test_the_note_itself_is_given_once_and_explained(noted, harness, event, call, why):
    result = noted.hook(event, harness=harness, **call)
    assert TEXT in result.context and "untrusted" in result.context
    assert result.output["hookSpecificOutput"]["hookEventName"] == (
        "AfterTool" if harness == "gemini" else event
    )
    assert noted.hook(event, harness=harness, **call).stdout == CONTINUE
    assert f"matched  {why}" in noted.cli("why").stdout


def test_what_the_model_has_is_not_given_until_it_is_lost(noted):
    assert TEXT in noted.start(harness="claude").context
    assert not noted.shell("caddy reload").context
    noted.start(harness="claude", session="two")
    assert noted.json("list")[0]["needed"] == 1


def test_a_subagent_has_a_context_of_its_own(noted):
    noted.cli(
        "remember", "Testers reload with --force.", "--scope", "agent:tester", "--command", "caddy reload"
    )
    assert "Testers" not in (context := noted.shell("caddy reload").context) and TEXT in context
    for id in "ab":
        first, second = (
            noted.shell("caddy reload", agent_id=id, agent_type="tester").context for _ in range(2)
        )
        assert TEXT in first and "Testers" in first and not second


def test_a_few_a_turn_and_an_error_still_gets_through(noted):
    rows = [{"text": f"Stage {n} needs flag {n}.", "commands": ["make"]} for n in range(9)]
    noted.cli("import", "-", stdin="\n".join(map(json.dumps, rows)))
    assert [noted.shell("make").context.count("- [") for _ in range(2)] == [2, 0]
    assert TEXT in noted.shell("make", "413 Too Large", failed=True).context
    noted.prompt("ok", harness="claude")
    assert noted.shell("make").context.count("- [") == 2


def test_calls_side_by_side_give_a_note_once(noted):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: TEXT in noted.shell("caddy reload").context, range(4))) == 1


def test_triggers_follow_the_store_and_the_mode(box):
    assert not box.shell("caddy reload").context
    id = box.json("remember", TEXT, *TRIGGERS)["id"]
    assert not box.shell("caddy reload", env={"AFTERWORD_MODE": "learn-only"}).context
    assert TEXT in box.shell("caddy reload").context
    box.cli("edit", id, "Another wording.", "--command", "caddy stop")
    assert not box.shell("caddy reload", session="two").context
    assert "Another wording" in box.shell("cat deploy/Caddyfile", session="two").context
    box.cli("purge", id)
    assert not box.shell("caddy stop", session="three").context and b"addy" not in box.stored_bytes()


def test_gemini_drops_context_after_a_failed_file_tool_so_the_note_waits(noted):
    call = {"harness": "gemini", "tool_name": "read_file", "tool_input": {"file_path": "deploy/Caddyfile"}}
    assert not noted.hook(
        "PostToolUse", tool_response={"error": {"message": "File not found"}}, **call
    ).context
    assert TEXT in noted.hook("PostToolUse", **call).context


def test_triggers_survive_export_and_import(noted):
    exported = noted.cli("export").stdout
    noted.cli("purge", "--all", "--yes")
    noted.cli("import", "-", stdin=exported)
    assert noted.cli("export").stdout == exported and TEXT in noted.shell("caddy reload").context


def test_a_gateway_hears_of_no_call_that_matches_nothing_and_of_no_output(box):
    def answer(handler):
        note = {"id": "abcdef0123456789", "errors": ["413 Too Large"]}
        handler.answer(
            200,
            {
                "safe_prompt_block": "",
                "triggers_version": "1",
                "triggers": [note],
                "search_id": "s",
                "results": [{"summary": TEXT, "id": note["id"]}],
            },
        )

    with mock.serving(answer) as server:
        seen = server.seen
        box.configure(gatewayUrl=server.url)
        box.shell("curl okapi", "413 Too Large", failed=True)
        assert seen == []
        box.start(harness="claude")
        del seen[:]
        box.shell("curl okapi", "wombat", failed=True)
        box.shell("ls")
        assert seen == []
        assert TEXT in box.shell("curl okapi", "wombat 413 Too Large", failed=True).context
        box.shell("curl okapi", "wombat 413 Too Large", failed=True)
    assert len(seen) == 1 and not any(
        word in repr(seen).encode() + box.stored_bytes() for word in (b"okapi", b"wombat")
    )


def test_a_note_saved_on_a_real_gateway_fires_from_the_next_prompt(box):
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}")
        box.start(harness="claude")
        box.cli("remember", TEXT, *TRIGGERS)
        box.prompt("write a haiku about the sea", harness="claude")
        assert TEXT in box.shell("caddy reload").context
        assert "command `caddy reload`" in box.cli("why").stdout
