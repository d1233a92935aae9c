import itertools
import json
import os
import shutil
import sqlite3
import uuid

import pytest

from tests.fake_secrets import noise
from tests.transcripts.recorded import HARNESSES, PROMPT, REPLY, session

each_harness = pytest.mark.parametrize("harness", HARNESSES)


def index(box, **options):
    return box.cli("sessions", "index", **options)


def found(box, query, **options):
    return [hit["text"] for hit in box.json("sessions", "search", query, **options)]


def conversation(box):
    (only,) = box.json("sessions", "list")
    return [(said["speaker"], said["text"]) for said in box.json("sessions", "show", only["id"])]


def postings(box):
    with sqlite3.connect(box.data / "sessions/index.db") as db:
        return db.execute("SELECT term, numbers FROM postings").fetchall()


@pytest.mark.parametrize("command", [("list",), ("search", "tests"), ("show", "ab"), ("learn",)])
def test_nothing_is_read_before_the_first_index(box, command):
    session(box).turn()
    result = box.cli("sessions", *command, check=False)
    assert result.returncode == 1
    assert "afterword sessions index" in result.stderr
    assert not (box.data / "sessions").exists()


@each_harness
def test_only_what_was_said_is_indexed(box, harness):
    past = session(box, harness).turn(output="okapi")
    before = past.path.read_bytes()
    assert "1 added" in index(box).stdout
    assert conversation(box) == [("user", PROMPT), ("assistant", REPLY)]
    assert found(box, "okapi ship deploys local") == []  # tool output and injected context
    assert past.path.read_bytes() == before


def test_search_ranks_across_harnesses_and_show_pages_around_a_hit(box):
    session(box, "codex").turn("Round the totals", "Totals now have two decimals.")
    session(box, "gemini").turn("订单服务的缓存在每晚重建", "La migración llama a parseInvoiceTotal.")
    past = session(box, "claude")
    for number in range(6):
        past.turn(
            f"Question {number}", "Invoices are rounded half-even." if number == 2 else f"Answer {number}"
        )
    index(box)
    best = box.json("sessions", "search", "how we round invoices")[0]
    assert (best["harness"], best["speaker"], best["date"]) == ("claude", "assistant", "2026-03-02")
    page = box.json("sessions", "show", best["id"], "--context", 1)
    assert [said["text"] for said in page] == ["Question 2", "Invoices are rounded half-even.", "Question 3"]
    assert len(box.json("sessions", "show", past.id)) == 12
    assert "1 to 12" in box.cli("sessions", "show", f"{past.id}:13", check=False).stderr
    for query in ("缓存", "migracion", "parse_invoice_total"):
        assert box.json("sessions", "search", query)[0]["harness"] == "gemini"
    assert found(box, '"open * AND') == []


def test_a_long_message_is_cut_to_whole_sentences_around_the_match(box):
    session(box).turn(
        reply="Filler comes first. " * 40 + "The okapi job must never run as root. " + "More. " * 90
    )
    index(box)
    (text,) = found(box, "okapi")
    assert text.startswith("… The okapi job must never run as root.")
    assert len(text) < 320


def test_worktrees_and_subfolders_belong_and_other_projects_do_not(box):
    box.git("init", "-q")
    box.git("commit", "-q", "--allow-empty", "-m", "Start")
    box.git("worktree", "add", "-q", box.root / "tree")
    other = box.root / "north/shop"
    for folder in (box.project / "web", other):
        folder.mkdir(parents=True)
    session(box, "claude", cwd=box.root / "tree").turn("okapi in a worktree")
    session(box, "codex", cwd=box.project / "web").turn("okapi in a subfolder")
    session(box, "claude", cwd=box.project / ".claude/worktrees/gone").turn("okapi in a deleted worktree")
    for harness in HARNESSES:
        session(box, harness, cwd=other).turn("okapi elsewhere")
    index(box)
    assert len(found(box, "okapi")) == 3
    assert found(box, "elsewhere") == []
    assert box.cli("sessions", "list", cwd=other, check=False).returncode == 1  # it has not opted in
    assert "3 added" in index(box, cwd=other).stdout


def test_a_deleted_codex_worktree_is_known_by_its_remote(box):
    box.git("init", "-q")
    box.git("remote", "add", "origin", "git@git.example.test:t/app.git")
    token = noise(24)

    def with_remote(records):
        records[0]["payload"]["git"] = {"repository_url": f"https://me:{token}@git.example.test/t/app"}
        return records

    session(box, cwd=box.root / "gone").turn().edit(with_remote)
    assert "1 added" in index(box).stdout
    assert token.encode() not in box.stored_bytes()


@each_harness
def test_only_what_is_new_is_read(box, harness):
    past = session(box, harness).turn()
    index(box)
    assert "0 added, 0 updated, 1 unchanged. 0 messages" in index(box).stdout
    past.turn("And the okapi?", "It is fed.")
    assert "0 added, 1 updated, 0 unchanged. 2 messages" in index(box).stdout
    past.turn("And the tapir?")
    assert found(box, "tapir") == ["And the tapir?"]  # a search catches up by itself
    past.path.write_text(past.path.read_text().replace("okapi", "zebra"))
    assert (found(box, "okapi"), found(box, "zebra")) == ([], ["And the zebra?"])
    past.path.unlink()
    assert "1 removed" in index(box).stdout
    assert postings(box) == []


def test_the_index_holds_no_text_no_secret_and_no_word_order(box):
    secret = "ghp_" + noise(36)
    session(box).turn(f"okapi chases tapir with {secret}", "Noted.")
    index(box)
    first = postings(box)
    for word in ("okapi", "tapir", secret[4:]):
        assert word.encode() not in box.stored_bytes()
    assert found(box, "okapi") == ["okapi chases tapir with [REDACTED]"]
    assert found(box, secret[4:]) == []
    assert (box.data / "sessions").stat().st_mode & 0o077 == 0
    assert (box.data / "sessions/index.db").stat().st_mode & 0o077 == 0
    shutil.rmtree(box.home / ".codex")
    session(box).turn("tapir chases okapi", "Noted.")
    index(box)
    assert postings(box) == first


@each_harness
@pytest.mark.parametrize("prompt", ["afterword: off", "Afterword: recall-only\nGo on"])
def test_a_session_that_turned_off_is_erased_whole(box, harness, prompt):
    past = session(box, harness).turn("okapi")
    index(box)
    past.turn(prompt).turn("afterword: on").turn("okapi again")
    assert "1 skipped (off)" in index(box).stdout
    assert postings(box) == []
    assert box.json("sessions", "list") == []


def test_a_session_that_ran_off_stays_out_with_its_forks(box):
    past = session(box, "claude").turn("okapi")
    fork = past.path.with_name(f"{uuid.uuid4()}.jsonl")
    fork.write_text(past.path.read_text().replace(past.id, fork.stem))
    index(box)
    assert found(box, "okapi") == ["okapi"]  # once, though the fork repeats it
    box.prompt("Feed the okapi", harness="claude", session=past.id, env={"AFTERWORD_MODE": "off"})
    assert found(box, "okapi", env={"AFTERWORD_MODE": "recall-only"}) == []  # even with no catching up
    assert "2 skipped (off)" in index(box).stdout
    assert postings(box) == []


@pytest.mark.parametrize("private", [0, -1])
def test_privacy_reaches_along_a_chain_of_forks(box, private):
    chain = [session(box).turn(f"okapi {number}") for number in range(5)]
    for parent, child in itertools.pairwise(chain):
        fork = {"forked_from_id": parent.id}
        child.edit(lambda rows, fork=fork: [rows[0] | {"payload": rows[0]["payload"] | fork}, *rows[1:]])
    session(box).turn("okapi apart")
    index(box)
    assert len(found(box, "okapi")) == 6
    chain[private].turn("afterword: off")
    assert found(box, "okapi") == ["okapi apart"]
    assert "5 skipped (off)" in index(box).stdout


def test_what_a_killed_distiller_left_is_not_a_session(box):
    box.git("init", "-q")
    box.env["AFTERWORD_HOME"] = str(box.project / "data")
    session(box, cwd=box.project / "data/distill/child").turn("okapi sent to a model")
    session(box, cwd=box.project / "data/other").turn("okapi typed")
    index(box)
    assert found(box, "okapi") == ["okapi typed"]


def test_subagents_and_machine_prompts_are_left_out(box):
    def as_subagent(records):
        records[0]["payload"]["source"] = {"subagent": {"thread_spawn": {}}}
        return records

    session(box, "codex").turn("okapi").edit(as_subagent)
    session(box, "gemini").turn("okapi").edit(
        lambda records: [records[0] | {"kind": "subagent"}, *records[1:]]
    )
    session(box, "claude").turn("okapi").edit(lambda records: [r | {"isSidechain": True} for r in records])
    session(box, "claude").turn("<task-notification>okapi</task-notification>")
    session(box, "claude").turn("Go on<afterword-memory>okapi</afterword-memory>")
    index(box)
    assert found(box, "okapi") == []


def test_an_older_gemini_document_is_read(box):
    past = session(box, "gemini").turn()
    head, *records = map(json.loads, past.path.read_text().splitlines())
    past.path.with_suffix(".json").write_text(json.dumps(head | {"messages": records}, indent=2))
    past.path.unlink()
    (past.path.parent.parent / ".project_root").unlink()
    index(box)
    assert conversation(box) == [("user", PROMPT), ("assistant", REPLY)]


@each_harness
def test_harmless_differences_change_nothing(box, harness):
    past = session(box, harness).turn()
    odd = b'{"type": "from-the-future", "payload": 7, "message": [], "content": {"text": 1}}'
    lines = past.path.read_bytes().replace(b':"user"', b':"User"').splitlines()
    past.path.unlink()
    past.path.with_suffix(".JSONL").write_bytes(b"\xef\xbb\xbf" + b"\r\n \r\n".join([odd, *lines]))
    assert index(box).stderr == ""
    assert conversation(box) == [("user", PROMPT), ("assistant", REPLY)]


def test_a_half_written_line_is_named_and_read_later(box):
    past = session(box, "gemini").turn()
    line = json.dumps({"type": "user", "content": "okapi"}) + "\n"
    past.write(line[:20])
    assert f"{past.path}: line 14 is incomplete" in index(box).stderr
    past.write(line[20:])
    assert found(box, "okapi") == ["okapi"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{broken", "is not valid JSON"),
        (b"[" * 100_000, "is not valid JSON"),
        (b"[1]", "is not a JSON object"),
        (b'{"a": "\xf1"}', "is not UTF-8"),
        (b"x" * 17_000_000, "is over 8,000,000 bytes"),
    ],
    ids=lambda value: value[:10],
)
def test_a_damaged_line_is_named_and_the_rest_is_read(box, line, cause):
    past = session(box, "gemini").turn()
    past.path.write_bytes(past.path.read_bytes() + line + b"\n")
    past.turn("okapi \ud83d")
    assert f"{past.path}: line 14 {cause}" in index(box).stderr
    assert found(box, "okapi") == ["okapi"]


@each_harness
def test_an_unreadable_file_is_named_and_counted(box, harness):
    wide, shouted = session(box, harness).turn(), session(box, harness).turn()
    wide.path.write_text(wide.path.read_text(), "utf-16")
    shouted.path.write_text(shouted.path.read_text().upper().replace("TRUE", "1").replace("FALSE", "0"))
    os.mkfifo(wide.path.with_name("pipe.jsonl"))
    result = index(box)
    assert f"{wide.path}: it is UTF-16" in result.stderr
    assert str(shouted.path) in result.stderr
    assert "2 skipped" in result.stdout


def test_search_works_while_the_index_is_locked(box):
    session(box).turn("okapi")
    index(box)
    with sqlite3.connect(box.data / "sessions/index.db") as db:
        db.execute("BEGIN IMMEDIATE")
        assert found(box, "okapi") == ["okapi"]


def test_delete_opts_out_and_cures_damage(box):
    other = box.root / "other"
    other.mkdir()
    past = session(box).turn()
    index(box)
    index(box, cwd=other)
    box.cli("sessions", "delete")
    assert postings(box) == []
    assert box.cli("sessions", "list", check=False).returncode == 1
    assert box.json("sessions", "list", cwd=other) == []
    (box.data / "sessions/index.db").write_bytes(b"\0" * 4096)
    assert "sessions delete --all" in index(box, check=False).stderr
    box.cli("sessions", "delete", "--all")
    assert not (box.data / "sessions").exists()
    assert past.path.exists()
