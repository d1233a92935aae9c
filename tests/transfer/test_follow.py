"""`import --follow`, and no fact twice for a client whose own memory is on."""

import time

from tests.postgres import free_port
from tests.transfer.sources import bring, claude_folder, rows, write

FACT = "Staging listens on port 5433."


def wait_for(box, count):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if len(rows(box)) == count and not any((box.data / "state/upkeep").iterdir()):
            return
        time.sleep(0.1)
    raise AssertionError(list(rows(box)))


def test_what_claude_code_saves_today_reaches_codex_and_not_claude_code_again(box):
    assert "Following" in bring(box, "claude", "--follow").stdout  # though it has no memory yet
    box.stop("Hello", harness="claude")
    assert not (box.data / "state/upkeep").exists()
    write(claude_folder(box) / "staging.md", FACT)
    write(claude_folder(box) / "MEMORY.md", f"- [Staging](staging.md) — {FACT}\n")
    box.stop("Hello", harness="claude")
    wait_for(box, 1)
    assert FACT in box.start().context
    assert FACT not in box.start(harness="claude", session="two").context
    assert not box.prompt("which port does staging listen on?", harness="claude", session="two").context

    off = {"harness": "claude", "session": "three", "env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}
    assert FACT in box.start(**off).context


def test_it_stops_when_told_and_in_a_mode_that_does_not_learn(box):
    bring(box, "claude", "--follow")
    write(claude_folder(box) / "staging.md", FACT)
    box.start(env={"AFTERWORD_MODE": "recall-only"})
    assert "no longer followed" in bring(box, "claude", "--no-follow").stdout
    box.start(session="two")
    assert not (box.data / "state/upkeep").exists()


def test_only_a_client_can_be_followed(box):
    assert "--from claude or codex" in box.cli("import", "rows.jsonl", "--follow", check=False).stderr


def test_a_note_that_the_clients_own_index_holds_is_not_given_again(box):
    for text in (FACT, "Use pnpm here."):
        box.cli("remember", text)
    box.cli("export", "--to", "claude")
    index = claude_folder(box) / "MEMORY.md"
    write(index, index.read_text().replace("Use pnpm here", "Never use pnpm here"))
    context = box.start(harness="claude").context
    assert FACT not in context and "Use pnpm here." in context
    assert not box.prompt("which port does staging listen on?", harness="claude").context
    assert FACT in box.start().context


def test_consent_to_follow_is_for_one_store(box):
    bring(box, "claude", "--follow")
    box.configure(gatewayUrl=f"http://127.0.0.1:{free_port()}")
    write(claude_folder(box) / "staging.md", FACT)
    box.stop("Hello", harness="claude")
    assert not (box.data / "state/upkeep").exists()
    assert "you chose that for another store" in box.cli("doctor", check=False).stdout
    box.cli("config", "set", "personalNotes", "true")
    box.stop("Hello", harness="claude")
    wait_for(box, 1)
