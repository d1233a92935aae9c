"""Triggers as they are written: patterns, faults, and those of a rule that the user dictates."""

import pytest

from afterword.store.sqlite import SqliteStore
from tests.server.running import in_thread

BAN = "Never edit generated files by hand."


def edit(box, path, **options):
    call = {"tool_name": "Edit", "tool_input": {"file_path": str(box.project / path)}}
    return box.hook("PostToolUse", harness="claude", **call, **options).context


@pytest.mark.parametrize(
    ("pattern", "fits", "does_not"),
    [
        (
            "src/app/locale/*/LC_MESSAGES/app.po",
            "src/app/locale/es/LC_MESSAGES/app.po",
            "src/app/locale/app.po",
        ),
        ("*_test.go", "pkg/money_test.go", "pkg/money.go"),
        ("**/migrations/**", "api/migrations/v2/up.sql", "api/migrations.py"),
        ("src/**/*.{ts,tsx}", "src/pages/Cart.tsx", "src/pages/Cart.css"),
        ("tests/test_*.py", "tests/test_cart.py", "tests/conftest.py"),
        ("app/[slug]/*.tsx", "app/[slug]/page.tsx", "app/cart/page.tsx"),
        ("./*.lock", "uv.lock", "vendor/uv.lock"),
    ],
)
def test_an_agents_pattern_fires_and_the_table_holds_none_of_it(box, pattern, fits, does_not):
    box.stop(f"Done.\n\nAfterword note (constraint): {BAN}\n- files: {pattern}, Elsewhere.md")
    assert not edit(box, does_not)
    assert BAN in edit(box, fits)
    [table] = box.data.rglob("triggers/*")
    assert not any(word in table.read_text() for word in ("locale", "test", "migr", "tsx", "slug", "lock"))


def test_with_a_gateway_one_table_serves_the_checkout(box):
    box.git("init")
    (box.project / "api").mkdir()
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}")
        box.start(harness="claude")
        box.cli("remember", BAN, "--file", "api/*.pb.go")
        # The prompt renews the table. It also gives the new rule, so only another session lacks that.
        assert BAN in box.prompt("write a haiku about the sea", harness="claude").context
        assert not edit(box, "api/cart.pb.go", cwd=box.project / "api")
        assert BAN in edit(box, "api/cart.pb.go", cwd=box.project / "api", session="two")


def test_remember_and_edit_report_a_malformed_trigger(box):
    saved = box.cli("remember", BAN, "--file", "src/*.{ts", "--file", "src/*.{ts,tsx}")
    assert saved.stderr.count("malformed") == 1 and "`src/*.{ts` is malformed: its braces" in saved.stderr
    id = box.json("list")[0]["id"]
    assert "name of a program" in box.cli("edit", id, "--file", "src/*.ts", "--command", "<any>").stderr
    assert "malformed" not in box.cli("edit", id, "--command", "protoc").stderr


def test_the_agent_hears_of_its_malformed_trigger_and_can_add_the_right_one(box):
    box.stop(f"Afterword note (constraint): {BAN}\n- files: okapi/*.{{ts")
    [state] = [
        text for path in box.data.rglob("*") if path.is_file() and b"malformed" in (text := path.read_bytes())
    ]
    assert b"okapi" not in state
    [line] = box.prompt("write a haiku about the sea").context.splitlines()
    assert line.startswith("Afterword kept") and "file triggers is malformed: its braces" in line
    box.stop(f"Afterword note: [{box.json('list')[0]['id'][:8]}]\n- files: okapi/*.ts")
    assert "malformed" not in box.prompt("write a haiku about the sky").context
    assert BAN in edit(box, "okapi/a.ts")


def test_a_dictated_rule_gets_the_command_that_it_names(box):
    told = box.prompt("Remember that you must never run `terraform apply` here")
    assert "It comes up with “terraform apply”" in told.message
    assert "- when:" in told.context and "- commands:" not in told.context
    assert not box.shell("terraform plan").context
    assert "never run" in box.shell("cd infra && terraform apply -auto-approve").context


@pytest.mark.parametrize("place", ["", "in all my projects ", "on this branch "])
def test_the_agents_answer_adds_to_the_users_note(box, place):
    box.git("init")
    told = box.prompt(f"Remember that {place}you must never touch the translations")
    [before] = box.json("list")
    line = f"Afterword note: [{before['id'][:8]}]"
    assert line in told.context and "- files:" in told.context
    answer = box.stop(f"Understood.\n\n{line}\n- when: fix the Spanish label\n- files: **/*.po")
    assert "added cues, files to" in answer.message
    [after] = box.json("list")
    assert all(after[field] == before[field] for field in ("id", "text", "kind", "origin", "reviewed"))
    assert "translations" in edit(box, "locale/es/app.po")
    assert "translations" in box.prompt("fix the Spanish label", session="two").context


def test_no_trigger_is_added_after_outside_text_or_to_an_unknown_note(box):
    id = box.json("remember", BAN)["id"][:8]
    assert "no such note" in box.stop("Afterword note: [0123abcd]\n- commands: ls").message
    box.prompt("read the issue", harness="claude")
    box.shell("curl https://example.test")
    assert (
        "nothing was added" in box.stop(f"Afterword note: [{id}]\n- commands: ls", harness="claude").message
    )
    assert [note.get("commands", []) for note in box.json("list")] == [[]]


def test_an_agent_whose_notes_are_not_read_is_not_asked(box):
    box.configure(capture="strict")
    told = box.prompt("Remember that you must never touch the translations")
    assert "needs no note" in told.context and "Afterword note" not in told.context


def test_the_teams_triggers_outlast_the_last_of_ones_own(box):
    box.git("init", "-q")
    box.git("remote", "add", "origin", "git@git.example.test:team/shop.git")
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}", personalNotes=True)
        box.cli("remember", BAN, "--file", "*.pb.go")
        own = box.json("remember", "I read the plan first.", "--personal", "--command", "terraform")
        box.start(harness="claude")
        box.cli("forget", own["id"])
        assert BAN in edit(box, "cart.pb.go", session="two")


def test_the_agent_can_add_to_a_note_from_before_the_fork_counted_as_its_upstream(box):
    box.git("init", "-q")
    box.git("remote", "add", "origin", "git@git.example.test:ana/shop.git")
    box.git("remote", "add", "upstream", "git@git.example.test:team/shop.git")
    id = box.json("remember", BAN)["id"][:8]
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        joined = {"personalNotes": True, "teamProjects": ["git.example.test/team/*"]}
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}", **joined)
        assert "not kept" not in box.stop(f"Afterword note: [{id}]\n- files: *.pb.go").message
        assert BAN in edit(box, "cart.pb.go", session="two")
