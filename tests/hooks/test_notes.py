"""The invitation, and the notes that answer it."""

import json

import pytest

from afterword.memory import render
from tests.fake_secrets import SAMPLES
from tests.gateway import mock
from tests.sandbox import CONTINUE

TEXT = "Uploads hang on staging because of Caddy's max_size; raise it."
NOTE = f"""Afterword note (pattern): {TEXT}
- when: video never finishes
- files: deploy/Caddyfile
- errors: 413 Too Large"""
REPLY = f"Fixed the upload limit, and all tests pass.\n\n{NOTE}"


def is_invited(result):
    return render.INVITATION in result.context


def test_a_note_is_kept_confirmed_and_found_by_its_cue(box):
    result = box.stop(REPLY)
    (row,) = box.json("list")
    assert (result.context, result.message) == ("", f"Afterword: noted “{TEXT}” [{row['id'][:8]}].")
    assert (row["text"], row["origin"], row["kind"], row["reviewed"]) == (TEXT, "agent", "pattern", False)
    assert (row["files"][0]["path"], row["errors"]) == ("deploy/Caddyfile", ["413 Too Large"])
    assert TEXT not in box.prompt("the video never finishes").context  # its author has it already
    assert TEXT in box.prompt("the video never finishes", session="two").context
    assert f"{TEXT} (unreviewed)" in box.start(session="three").context


def test_a_stop_that_comes_twice_says_and_stores_it_once(box):
    assert box.stop(REPLY, turn_id="a").message
    assert box.stop(REPLY, turn_id="a").stdout == CONTINUE
    assert len(box.json("list")) == 1


def test_a_prompt_holds_no_note_and_strict_capture_reads_none(box):
    box.prompt(NOTE)
    box.configure(capture="strict")
    assert not box.stop(REPLY).message and not box.start().context
    assert "agent" not in [row["origin"] for row in box.json("list", "--status", "all")]


def test_the_user_hears_why_a_note_was_not_kept(box):
    assert (
        "because the mode is recall-only"
        in box.stop(REPLY, env={"AFTERWORD_MODE": "recall-only"}, session="a").message
    )
    assert "limit is 2,000" in box.stop(f"Afterword note: {'word ' * 500}").message
    assert "at the very end" in box.stop(f"{NOTE}\n\nThat is how a note looks.").message
    with mock.serving(mock.always(503)) as server:
        box.configure(gatewayUrl=server.url, capture="full")
        assert "1 note may not have been kept (" in box.stop(REPLY).message
    box.configure()
    box.stop(REPLY)
    box.cli("review", "reject", box.json("list")[0]["id"])
    assert "rejected before" in box.stop(REPLY, session="two").message


def test_a_secret_in_a_note_is_redacted(box):
    sample = next(iter(SAMPLES.values()))
    assert (
        "redacted"
        in box.stop(f"Afterword note: Staging needs {sample.text}\n- commands: login {sample.text}").message
    )
    assert sample.secret.encode() not in box.stored_bytes()


def test_replacing_names_the_undo_and_a_wrong_id_costs_nothing(box):
    box.stop("Afterword note: CI runs on Jenkins.")
    old = box.json("list")[0]["id"][:8]
    said = box.stop(f"Afterword note: CI runs on Buildkite.\n- replaces: {old}").message
    assert f"It replaces {old} (undo: `afterword review reject {box.json('list')[0]['id'][:8]}`)" in said
    assert "was not found" in box.stop(f"{NOTE}\n- replaces: 00000000").message
    assert {row["text"] for row in box.json("list")} == {"CI runs on Buildkite.", TEXT}


def test_an_injected_note_is_not_captured_again_inside_another(box):
    box.stop(REPLY)
    box.start(session="two")
    assert "repeats a memory" in box.stop(f"Afterword note: As we know: {TEXT}", session="two").message
    assert "already noted" in box.stop(NOTE, session="two").message


def test_a_note_from_a_turn_with_web_tools_does_not_start_sessions(box):
    box.hook("PostToolUse", harness="claude", tool_name="WebFetch")
    box.stop(REPLY, harness="claude")
    box.prompt("ok", harness="claude")
    box.stop("Afterword note: CI runs on Buildkite.", harness="claude")
    start = box.start(session="two").context
    assert "Buildkite" in start and TEXT not in start
    assert TEXT in box.prompt("the video never finishes", session="two").context


def test_the_invitation_is_short_outside_the_budget_and_repeated_after_compaction(box):
    assert box.start().context == render.INVITATION and render.tokens(render.INVITATION) < 165
    box.configure(tokenBudget=100)
    box.cli("remember", "CI runs on Buildkite")
    assert box.start("compact").context.endswith(f"Buildkite\n</afterword-memory>\n{render.INVITATION}")
    assert not is_invited(box.start("resume"))
    assert not is_invited(box.hook("SubagentStart", agent_id="a", agent_type="tester"))


def test_gemini_is_invited_again_now_and_then(box):
    box.start(harness="gemini")
    assert [is_invited(box.prompt("ok", harness="gemini")) for _ in range(14)] == [False] * 12 + [True, False]


@pytest.mark.parametrize(("mode", "expected"), [("learn-only", True), ("recall-only", False), ("off", False)])
def test_only_a_session_that_learns_is_invited(box, mode, expected):
    box.configure(inviteNotes="always")
    assert is_invited(box.start(env={"AFTERWORD_MODE": mode})) is expected
    assert is_invited(box.prompt("afterword: on", env={"AFTERWORD_MODE": mode})) is not expected


@pytest.mark.parametrize(
    ("setting", "person", "script"), [("auto", True, False), ("always", True, True), ("never", False, False)]
)
def test_headless_runs(box, setting, person, script):
    box.configure(inviteNotes=setting)
    for entrypoint, source, expected in (("cli", "cli", person), ("sdk-cli", "exec", script)):
        (box.home / "transcript.jsonl").write_text(
            json.dumps({"type": "session_meta", "payload": {"source": source}})
        )
        assert is_invited(box.start()) is expected
        assert is_invited(box.start(harness="claude", env={"CLAUDE_CODE_ENTRYPOINT": entrypoint})) is expected


def test_a_loose_request_gets_a_reminder(box):
    assert not box.prompt("do you remember how the exporter works?").context
    prompt = "it would be good if you could remember how I like my changelogs"
    assert box.prompt(prompt).context == render.REQUEST_REMINDER


def test_an_error_that_keeps_coming_gets_a_reminder_until_it_has_a_note(box):
    def fails(session):
        return box.shell(
            "make ship", f"12:0{len(session)} error: no okapi rule for ship", failed=True, session=session
        ).context

    assert [fails(session) for session in ("a", "a", "bb", "ccc", "ccc")] == [
        "",
        "",
        "",
        render.ERROR_REMINDER,
        "",
    ]
    assert b"okapi" not in box.stored_bytes()
    box.stop("Afterword note: Use make release.\n- errors: no okapi rule")
    assert "make release" in (context := fails("dddd")) and render.ERROR_REMINDER not in context
