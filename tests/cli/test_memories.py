import json
from datetime import datetime

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from afterword.cli.main import cli
from afterword.memory.model import MAX_TEXT
from tests.cli.support import act, get, on_terminal, other_project, refusal, save, texts, write_rows
from tests.gateway import mock

SECRET = "ghp_" + "a1B2" * 9
REQUIRED = {"id", "text", "kind", "topic", "scope", "status", "origin", "pinned"}


def test_remember_keeps_every_field(box):
    flags = ("--kind", "Constraint", "--topic", "deploys", "--pin", "--scope", "agent:reviewer")
    saved = box.json(
        "remember", "Never deploy on Fridays", *flags, "--tag", "ops", "--cue", "weekend release"
    )
    [listed] = box.json("list")
    assert listed.keys() >= REQUIRED
    assert listed.items() <= saved.items()
    assert (listed["kind"], listed["topic"], listed["scope"]) == ("constraint", "deploys", "agent:reviewer")
    assert (listed["origin"], listed["status"], listed["pinned"]) == ("manual", "active", True)
    assert (listed["tags"], listed["cues"]) == (["ops"], ["weekend release"])
    assert abs(datetime.fromisoformat(listed["created_at"]).timestamp() - datetime.now().timestamp()) < 600
    assert listed["expires_at"] is None


@pytest.mark.parametrize(
    "words", [("use", "pnpm", "here"), ("--frozen-lockfile is what CI uses",), ("- the hosts are named h1",)]
)
def test_remember_takes_text_as_people_type_it(box, words):
    assert box.json("remember", *words)["text"] == " ".join(words)


def test_remember_says_when_the_fact_was_known(box):
    id = save("The cache is rebuilt nightly")
    assert box.cli("remember", "The cache is rebuilt nightly").stdout == f"Already known as {id[:8]}.\n"


def test_remember_says_what_it_replaced_and_how_to_undo_it(box):
    old = save("CI runs on Jenkins")
    shown = box.cli("remember", "CI runs on Buildkite", "--replaces", old[:6]).stdout
    assert f"It replaces {old[:8]}: CI runs on Jenkins" in shown
    assert texts(box.json("list")) == ["CI runs on Buildkite"]
    assert f"`afterword restore {old[:8]}`" in shown
    box.cli("restore", old[:8])
    assert get(old).status == "active"


def test_remember_names_similar_notes_and_a_command_that_replaces_one(box):
    old = save("We use npm")
    assert "similar" not in box.cli("remember", "Refunds take a week").stdout
    shown = box.cli("remember", "We switched from npm to pnpm").stdout
    assert f"It is similar to {old[:8]}: We use npm" in shown and get(old).status == "active"
    _, *command = shown.split("`")[1].replace("ID", old[:8]).split()
    assert f"It replaces {old[:8]}" in box.cli(*command).stdout and get(old).status == "superseded"
    similar = box.json("remember", "Refunds take a month")["similar"]
    assert [note["text"] for note in similar] == ["Refunds take a week"]


def test_a_global_note_is_seen_from_other_projects(box):
    box.cli("remember", "I prefer tabs", "--global")
    save("The cache is rebuilt nightly")
    assert texts(box.json("list", cwd=other_project(box))) == ["I prefer tabs"]


@pytest.mark.parametrize("args", [("word " * (MAX_TEXT // 5) + "x",), (" ",), ("A fact", "--scope", "team")])
def test_a_bad_note_is_refused(box, args):
    refusal(box.cli("remember", *args, check=False))
    assert box.json("list", "--status", "all") == []


def test_a_planted_secret_survives_nowhere(box):
    note = f"The deploy token is {SECRET}"
    id = save("The cache is rebuilt nightly")
    row = dict.fromkeys(("text", "topic"), f"Imported {SECRET}")
    row |= {
        "tags": [SECRET],
        "cues": [note],
        "source": {"file": SECRET},
        "files": [{"path": SECRET, "digest": "0"}],
    }
    results = [
        box.cli("remember", note, "--topic", SECRET, "--tag", SECRET, "--cue", note),
        box.cli("edit", id, f"The cache key is {SECRET}", "--topic", SECRET),
        box.cli("import", write_rows(box.root / "rows", [row])),
        box.cli("search", SECRET),
        box.cli("show", SECRET, check=False),
        box.cli("export", "--all"),
        box.cli("audit"),
    ]
    assert all("[REDACTED]" in result.stdout + result.stderr for result in results[:2])
    assert not any(SECRET[4:] in result.stdout + result.stderr for result in results)
    assert SECRET[4:].lower().encode() not in box.stored_bytes().lower()


@pytest.mark.parametrize("query", ["OPS-417", "what's up", "src/app.py", "note: x", "C++", "--force"])
def test_search_finds_literal_text(box, query):
    save(f"Mind {query} in the billing service")
    save("Invoices are rounded half-even")
    assert texts(box.json("search", query)) == [f"Mind {query} in the billing service"]


def test_any_text_is_a_valid_search():
    save("Invoices are rounded half-even")

    @settings(max_examples=150)
    @given(st.text() | st.text('"*:()^-+{}[]\\ ANDORNEAR'))
    @example("\udcff invoices")
    @example("invoice " * 10_000)
    def search(query):
        result = CliRunner().invoke(cli, ["search", "--json", "--", query], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert isinstance(json.loads(result.stdout), list)

    search()


def test_list_shows_every_row_in_a_pipe_and_a_screenful_on_a_terminal(box):
    box.cli(
        "import", write_rows(box.root / "rows", ({"text": f"Note {n}\nsecond line"} for n in range(1_200)))
    )
    assert len(box.cli("list").stdout.splitlines()) == 1_201
    shown = on_terminal(box, "list")
    assert shown.count("second line") == 50
    assert "newest 50" in shown


def test_text_is_never_read_as_markup(box):
    text = "Use [bold]x[/red] and :smile: as they are"
    id = save(text)
    for args in (("list",), ("show", id), ("search", "smile")):
        assert text in on_terminal(box, *args)


def test_show_gives_source_files_and_history(box):
    (box.project / "deploy.sh").write_text("make ship")
    id = box.json("remember", "Deploy with `deploy.sh`")["id"]
    act(id, "pin")
    (box.project / "deploy.sh").unlink()
    shown = box.cli("show", id[:6]).stdout
    assert all(part in shown for part in (id, "active, pinned", "manual", "deploy.sh (gone)", "pinned\n"))
    assert box.json("show", id)["history"][-1]["action"] == "pinned"


def test_edit_changes_only_what_is_named(box):
    id = save("The cache is rebuilt nightly", topic="cache")
    box.cli("edit", id, "--kind", "decision")
    edited = box.json("edit", id[:8], "--text", "The cache is rebuilt hourly")
    assert (edited["text"], edited["kind"], edited["topic"]) == (
        "The cache is rebuilt hourly",
        "decision",
        "cache",
    )
    assert box.json("search", "nightly") == []


def test_edit_opens_the_editor(box):
    id = save("The cache is rebuilt nightly")
    assert box.cli("edit", id, env={"EDITOR": "true"}).stdout == "Nothing was changed.\n"
    assert "failed" in refusal(box.cli("edit", id, env={"EDITOR": "false"}, check=False))
    assert "no terminal" in refusal(box.cli("edit", id, check=False))
    box.cli("edit", id, env={"EDITOR": "sed -i s/nightly/hourly/"})
    assert get(id).text == "The cache is rebuilt hourly"


def test_an_edit_does_not_overwrite_a_change_made_meanwhile(box):
    id = save("The cache is rebuilt nightly")
    editor = box.root / "editor"
    editor.write_text(
        f'#!/bin/sh\nafterword edit {id} "Rebuilt weekly" >/dev/null\necho "Rebuilt hourly" > "$1"\n'
    )
    editor.chmod(0o700)
    refusal(box.cli("edit", id, env={"EDITOR": str(editor)}, check=False))
    assert get(id).text == "Rebuilt weekly"


def test_pin_and_unpin(box):
    id = save("The cache is rebuilt nightly")
    assert box.json("pin", id)["pinned"] is True
    assert box.json("unpin", id)["pinned"] is False


def test_a_forgotten_note_is_gone_at_once_and_can_be_restored(box):
    id = save("The okapi service owns refunds", pinned=True)
    box.cli("forget", id[:8])
    assert box.json("search", "okapi") == box.json("list") == []
    assert "okapi" not in box.cli("export").stdout + box.start().context
    assert "[forgotten" in box.cli("list", "--status", "forgotten").stdout
    box.cli("restore", id[:8])
    assert len(box.json("search", "okapi")) == 1


def test_purge_erases_the_text(box):
    box.cli("purge", save("The okapi service owns refunds")[:8])
    assert b"okapi" not in box.stored_bytes()


def test_purging_many_asks_first(box):
    save("The cache is rebuilt nightly")
    save("Refunds take a week", other_project(box))
    assert "--yes" in refusal(box.cli("purge", "--all", check=False))
    assert "nothing was changed" in on_terminal(box, "purge", "--project", typed="\n")
    assert "Erased 1 memory." in on_terminal(box, "purge", "--project", typed="y\n")
    assert "Refunds" in box.cli("export", "--all").stdout
    assert box.cli("purge", "--all", "--yes").stdout == "Erased 1 memory.\n"


def test_purging_a_project_erases_its_session_index(box):
    box.cli("sessions", "index")
    assert "index of past sessions" in box.cli("purge", "--project", "--yes").stdout
    refusal(box.cli("sessions", "list", check=False))


def test_why_explains_the_last_recall_without_the_prompt(box):
    save("Invoices are rounded half-even")
    assert box.json("why") == []
    assert "half-even" in box.prompt("remind me how we round invoices for zanzibar").context
    shown = box.cli("why").stdout
    assert all(part in shown for part in ("Invoices are rounded half-even", "manual", "token"))
    assert "zanzibar" not in shown
    [[used]] = [receipt["memories"] for receipt in box.json("why")]
    assert "invoices" in map(str.lower, used["terms"])
    assert used["tokens"] > 0


def test_audit_says_who_did_what_without_the_text(box):
    id = save("The okapi service owns refunds")
    act(id, "forget")
    latest = box.json("audit")[0]
    assert (latest["action"], latest["memory_id"]) == ("forgotten", id)
    assert "okapi" not in box.cli("audit").stdout


def test_remember_works_with_a_gateway_that_has_only_the_four_routes(box):
    with mock.serving() as server:
        box.configure(gatewayUrl=server.url)
        saved = box.json("remember", "CI runs on Buildkite")
        assert "Saved m2" in box.cli("remember", "CI runs on Buildkite").stdout
    assert (saved["id"], saved["status"], saved["text"]) == ("m2", "active", "CI runs on Buildkite")


def test_search_gives_as_many_as_asked_for(box):
    rows = "".join(f'{{"text": "Invoice batch {number} is archived"}}\n' for number in range(150))
    box.cli("import", "-", stdin=rows)
    assert len(box.json("search", "invoice batch", "--limit", "120")) == 120
