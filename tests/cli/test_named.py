"""Named notes, and the scope `me`, through the real commands, hooks and tools."""

import json
import re
from pathlib import Path

import pytest

import afterword
from afterword.errors import AfterwordError
from afterword.gateway import review
from afterword.gateway.embedded import open_store
from afterword.memory.model import Memory, Selection
from afterword.settings import load_settings
from afterword.store.semantic.index import active_rows
from tests.cli.support import other_project, refusal
from tests.gateway.test_beside import clone, join
from tests.mcp.support import call
from tests.server import running
from tests.server.web import test_ui_command as ui
from tests.store.stores import opened
from tests.transcripts import conftest as distilling
from tests.transcripts.recorded import session
from tests.transcripts.support import answer as distilled

team, client = running.team, distilling.client
PRIVATE = "The okapi ledger is kept under the blue doormat."
ABOUT = "Where is the okapi ledger kept, under which blue doormat?"


def put(box, name, value, *options, **more):
    return box.json("remember", value, "--name", name, *options, **more)


def value(box, name, **options):
    return box.cli("show", name, **options).stdout.splitlines()[0]


def listed(box, *options):
    return sorted((row["name"], row["text"]) for row in box.json("list", *options))


def test_a_name_has_one_value_and_keeps_its_earlier_ones(box):
    first = put(box, "port", "8080", "--pin")
    said = box.cli("remember", "9090", "--name", "port").stdout
    assert f"It replaces {first['id'][:8]}: port: 8080" in said
    assert value(box, "port") == "9090" and listed(box, "--status", "all") == [("port", "9090")]
    shown = box.json("show", "port")
    assert shown["pinned"] and [old["text"] for old in shown["earlier"]] == ["8080"]
    assert not put(box, "port", "9090")["created"]
    box.cli("undo")
    assert value(box, "port") == "8080"


def test_values_are_compared_exactly_and_only_under_their_name(box):
    box.cli("remember", "Main")
    put(box, "trunk", "main")
    put(box, "release", "main")
    put(box, "trunk", "Main")
    assert listed(box) == [("", "Main"), ("release", "main"), ("trunk", "Main")]
    box.cli("export", box.root / "rows.jsonl")
    other = other_project(box)
    box.cli("import", box.root / "rows.jsonl", cwd=other)
    assert (value(box, "release", cwd=other), value(box, "trunk", cwd=other)) == ("main", "Main")


def test_agents_read_a_value_with_its_name_and_hear_of_the_next(box):
    put(box, "staging-port", "8080")
    assert "staging-port: 8080" in box.start().context
    put(box, "staging-port", "9090")
    assert "staging-port: 9090" in box.prompt("Please carry on with the invoices.").context
    assert "staging-port: 9090" in box.prompt("Which staging port do we use?", session="two").context
    assert "staging-port: 9090" in box.cli("export", "--to", "markdown").stdout


def test_a_name_holds_in_its_project_before_a_global_one(box):
    other = other_project(box)
    put(box, "port", "1", "--global")
    put(box, "port", "2")
    assert (value(box, "port"), value(box, "port", cwd=other)) == ("2", "1")
    put(box, "port", "3", cwd=other)
    put(box, "port", "4", "--global")
    assert (value(box, "port"), value(box, "port", cwd=other)) == ("2", "3")
    box.cli("forget", "port")
    assert value(box, "port") == "4"


def test_a_name_that_looks_like_an_id(box):
    id = box.json("remember", "We use bun.")["id"]
    for name in (id[:4], id[:8], "deadbeef"):
        put(box, name, "named")
    assert [value(box, word) for word in (id[:4], "deadbeef", id[:8])] == ["named", "named", "We use bun."]


def test_commands_take_a_name(box):
    put(box, "port", "8080")
    assert box.json("pin", "port")["pinned"] and not box.json("unpin", "port")["pinned"]
    assert box.json("edit", "port", "81", "--name", "http")["text"] == value(box, "http") == "81"
    assert box.json("share", "http")[0]["shared"] and not box.json("unshare", "http")[0]["shared"]
    assert box.json("forget", "http")["status"] == "forgotten"
    assert box.json("restore", "http")["status"] == "active"
    assert box.json("remember", "82", "--replaces", "http")["name"] == "http" and value(box, "http") == "82"
    assert "that id or name" in refusal(box.cli("show", "port", check=False))


def test_forget_then_set_again_then_restore(box):
    old = put(box, "port", "8080")["id"]
    box.cli("forget", "port")
    new = put(box, "port", "9090")["id"]
    assert value(box, "port") == "9090" and listed(box) == [("port", "9090")]
    assert box.json("restore", old)["conflicts"] == [new]
    put(box, "port", "7070")
    assert listed(box) == [("port", "7070")] and box.json("review") == []


def test_a_purge_takes_every_value(box):
    put(box, "door", "okapi", "--scope", "me")
    put(box, "door", "zebra")
    box.cli("purge", "door")
    assert b"okapi" not in box.stored_bytes() and b"zebra" not in box.stored_bytes()


def test_a_name_shows_its_value_to_be_a_secret(box):
    secret = "hunter" + "2Xq9!x"
    assert put(box, "db-password", secret)["redacted"] and secret.encode() not in box.stored_bytes()


@pytest.fixture
def private(box):
    """A note with all that could bring it up, and that has had an earlier value."""
    options = ("--pin", "--kind", "constraint", "--command", "make ledger", "--error", "ledger is locked")
    put(box, "hiding-place", "The okapi ledger was in the shed.", "--scope", "me", *options)
    return put(box, "hiding-place", PRIVATE)["id"]


def assert_unseen(id, *answers):
    for answer in answers:
        assert not any(trace in answer for trace in ("doormat", "the shed", "hiding-place", id[:8])), answer


def test_no_hook_gives_it(box, private):
    box.cli("remember", "The okapi ledger is audited in May.", "--kind", "constraint")
    subagent = {"harness": "claude", "agent_id": "a1", "agent_type": "Explore"}
    before = {"harness": "claude", "tool_name": "Bash", "tool_input": {"command": "make ledger"}}
    answers = [
        box.start(),
        box.hook("SubagentStart", **subagent),
        box.prompt(ABOUT, session="two"),
        box.hook("PreToolUse", session="three", **before),
        box.shell("make ledger", "ledger is locked", failed=True, session="four"),
        box.prompt("Forget the note about the okapi ledger", session="five"),
        box.prompt("That memory is wrong about where the okapi ledger is kept", session="six"),
        box.prompt("Remember that the okapi ledger is kept under the green mat.", session="seven"),
        box.stop(f"Done.\n\nAfterword note: The okapi ledger is kept away.\n- replaces: {private[:7]}"),
        box.stop(f"Done.\n\nAfterword note: {PRIVATE}", session="eight").context,
    ]
    assert "audited in May" in answers[0].context and "audited in May" in answers[1].context
    assert_unseen(private, *(getattr(answer, "stdout", answer) for answer in answers))
    box.prompt(f"forget {private[:8]}")
    shown = box.json("show", "hiding-place")
    assert (shown["status"], shown["conflicts"], shown["needed"]) == ("active", [], 0)


def test_a_session_is_told_to_drop_a_note_that_has_become_private(box):
    id = put(box, "hiding-place", "in the hall")["id"]
    assert "in the hall" in box.start().context
    put(box, "hiding-place", PRIVATE, "--scope", "me")
    told = box.prompt("Please carry on with the invoices.").context
    assert f"disregard: [{id[:8]}]" in told and "doormat" not in told


def test_no_tool_or_program_gives_it(box, private):
    assert_unseen(
        private,
        call("memory_search", query=ABOUT),
        call("memory_search", query="the"),
        call("memory_list"),
        *(
            call(tool, id=id, fails=True)
            for tool in ("memory_get", "memory_forget")
            for id in (private, "hiding-place")
        ),
        call("memory_save", text="The ledger moved.", replaces=private, fails=True),
        call("memory_save", text="The ledger moved.", scope="me", fails=True),
    )
    with afterword.open_memory(box.project) as memory:
        assert memory.list() == memory.search(ABOUT) == []
        with pytest.raises(AfterwordError, match="scope me"):
            memory.remember("A value", scope="me")
    assert call("memory_save", text=PRIVATE).startswith("Saved")


def test_no_export_for_a_client_and_no_index_has_it(box, private):
    box.cli("remember", "We use bun.")
    box.cli("export", "--to", "claude", box.root / "claude")
    written = "".join(path.read_text() for path in (box.root / "claude").iterdir())
    assert "We use bun." in written
    assert_unseen(
        private, written, box.cli("export", "--to", "markdown").stdout, box.cli("search", ABOUT).stdout
    )
    store = open_store(load_settings(), for_person=True)
    assert len(active_rows(store)) == 1 and store.rows("SELECT 1 FROM term_counts WHERE term = 'okapi'") == []
    store.close()
    assert "never shared" in refusal(box.cli("share", "hiding-place", check=False))
    assert_unseen(private, box.cli("review", "idle", "--days", "0", "--yes").stdout)


def test_neither_promote_nor_the_distiller_passes_it_on(box, private, client):
    for place in (("--to", "AGENTS.md"), ("--skill", "ledger")):
        assert "for you alone" in refusal(box.cli("promote", "hiding-place", *place, check=False))
    put(box, "port", "8080")
    session(box, "claude").turn("Where is the okapi ledger kept?")
    client.will(distilled())
    box.cli("distill", "--yes")
    assert "port: 8080" in client.sent[0]
    assert_unseen(private, *client.sent)


def test_a_value_is_left_out_only_where_a_loaded_file_has_it_with_its_name(box):
    put(box, "deploy-cmd", "make deploy to the staging cluster")
    (box.project / "AGENTS.md").write_text("- make deploy to the staging cluster\n")
    assert "deploy-cmd" in box.start().context
    box.cli("promote", "deploy-cmd", "--to", "AGENTS.md")
    assert "deploy-cmd" not in box.start(session="two").context


def test_an_agent_and_a_prompt_mean_a_value_by_its_name(box):
    id = put(box, "staging-port", "8080")["id"][:8]
    box.stop(f"Done.\n\nAfterword note: [{id}]\n- when: connection refused")
    assert listed(box) == [("staging-port", "8080")]
    call("memory_save", text="staging-port: 9090", replaces=id)
    assert listed(box) == [("staging-port", "8080"), ("staging-port", "9090")]
    assert value(box, "staging-port") == "8080"  # until the user has chosen
    put(box, "staging-port", "8080")
    box.prompt("Forget the note about the staging-port")
    assert listed(box) == []


def test_the_page_shows_it_and_a_gateway_on_the_same_file_does_not(box, private):
    with ui.running(box, "--no-open") as link, ui.visitor(link) as me:
        found = me.get("/memories", params={**me.get(link).url.params, "q": "hiding-place"})
        assert "doormat" in found.text
    with opened(load_settings().folders.database) as store, running.in_thread(store) as served:
        admin = served.gateway()
        assert admin.page(Selection()).memories == ()
        refused = served.http(served.token("ben")).post(
            "/v1/save-memory", json={"summary": "A value", "project": running.SHOP, "scope": "me"}
        )
        assert refused.status_code == 403


def test_an_older_copy_of_the_store_does_not_bring_a_purged_one_back(box, private):
    database = Path(load_settings().folders.database)
    before = database.read_bytes()
    box.cli("purge", "hiding-place")
    database.write_bytes(before)
    box.start()
    assert b"doormat" not in box.stored_bytes()


def test_commands_in_an_agents_shell_leave_it_out(box, private):
    commands = [("list",), ("show", private), ("show", "hiding-place"), ("export", "--all"), ("undo",)]
    results = [box.cli(*command, env={"CLAUDECODE": "1"}, check=False) for command in commands]
    assert_unseen(private, *(result.stdout + result.stderr for result in results))
    assert value(box, "hiding-place") == PRIVATE


def test_the_scope_is_left_only_on_purpose(box, private):
    assert "for you alone" in box.cli("remember", "In the loft.", "--replaces", "hiding-place").stdout
    assert "--scope project" in refusal(box.cli("edit", "hiding-place", "--global", check=False))
    assert "loft" not in box.start().context
    box.cli("edit", "hiding-place", "--scope", "project")
    assert "loft" in box.start(session="two").context
    box.cli("share", "hiding-place")
    assert "unshare" in refusal(box.cli("edit", "hiding-place", "--scope", "me", check=False))


def test_exports_and_repair_keep_it(box, private):
    box.cli("export", "--all", box.root / "all.jsonl")
    elsewhere = {"AFTERWORD_HOME": str(box.root / "second")}
    box.cli("import", box.root / "all.jsonl", env=elsewhere)
    assert box.json("show", "hiding-place", env=elsewhere)["scope"] == "me"
    box.cli("backup", box.root / "copy.db")
    Path(load_settings().folders.database).write_bytes(b"damaged" * 1000)
    box.cli("repair", "--yes", "--from", box.root / "copy.db")
    assert value(box, "hiding-place") == PRIVATE and "doormat" not in box.prompt(ABOUT).stdout


def test_a_gateway_keeps_names_and_never_gets_the_scope(box, team):
    clone(box)
    join(box, team, personalNotes=False)
    put(box, "port", "8080")
    put(box, "port", "9090")
    assert value(box, "port") == "9090" and listed(box) == [("port", "9090")]
    rows = box.root / "rows.jsonl"
    rows.write_text(json.dumps({"text": PRIVATE, "scope": "me"}))
    for command in (
        ("remember", PRIVATE, "--scope", "me"),
        ("edit", "port", PRIVATE, "--scope", "me"),
        ("import", rows),
    ):
        assert "never goes to a gateway" in refusal(box.cli(*command, check=False))


def test_beside_a_gateway_it_stays_here(box, team):
    clone(box)
    join(box, team)
    put(box, "door", "okapi", "--scope", "me")
    put(box, "door", PRIVATE)
    assert value(box, "door") == PRIVATE and "doormat" not in box.start().stdout
    assert "never shared" in refusal(box.cli("share", "door", check=False))
    join(box, team, personalNotes=False)
    assert box.json("list", "--status", "all") == []


def test_o4s_private_store_comes_in_as_such_notes(box):
    file = box.project / ".o4" / "session-memory.json"
    file.parent.mkdir()
    file.write_text('{"port": 8080, "proxy": "8080", "python": 3.10, "hosts": ["okapi"], "none": null}')
    result = box.cli("import", "--from", "o4")
    assert "4 added" in result.stdout and "“none”" in result.stderr
    assert listed(box) == [("hosts", '["okapi"]'), ("port", "8080"), ("proxy", "8080"), ("python", "3.10")]
    assert {row["scope"] for row in box.json("list")} == {"me"} and "8080" not in box.start().stdout
    put(box, "proxy", "3128")
    file.write_text('{"port": 9090, "proxy": "8080"}')
    assert "0 added, 1 updated, 1 skipped" in box.cli("import", "--from", "o4", file).stdout
    assert (value(box, "port"), value(box, "proxy")) == ("9090", "3128")
    by_agent = box.cli("import", "--from", "o4", "--dry-run", env={"CLAUDECODE": "1"})
    assert "9090" not in by_agent.stdout and "your own terminal" in by_agent.stderr


EDITOR = {"env": {"CLAUDECODE": "1"}, "check": False}


@pytest.mark.parametrize("held", [(), ("--global",)])
@pytest.mark.parametrize("again", [(), ("--global",)])
def test_a_private_name_is_never_set_for_agents_by_a_slip(box, held, again):
    put(box, "door", "okapi", "--scope", "me", *held)
    said = refusal(box.cli("remember", "zebra", "--name", "door", *again, **EDITOR))
    assert "Nothing was saved" in said and "CLAUDECODE" in said
    with afterword.open_memory(box.project) as memory, pytest.raises(AfterwordError, match="scope me"):
        memory.remember("zebra", name="door")
    assert listed(box) == [("door", "okapi")]
    assert put(box, "door", "zebra", *again)["scope"] == "me" and "zebra" not in box.start().stdout


def test_a_forgotten_private_name_stays_private_until_that_is_changed(box):
    put(box, "door", "okapi", "--scope", "me")
    box.cli("forget", "door")
    assert put(box, "door", "zebra")["scope"] == "me"
    box.cli("edit", "door", "--scope", "project")
    assert put(box, "door", "gnu")["scope"] == "project"


def test_beside_a_gateway_a_slip_sends_the_team_no_value(box, team):
    clone(box)
    join(box, team)
    put(box, "door", "okapi", "--scope", "me")
    assert "Nothing was saved" in refusal(box.cli("remember", "zebra", "--name", "door", **EDITOR))
    assert listed(box, "--status", "all") == [("door", "okapi")]


def test_an_agents_shell_says_why_but_not_which_names_exist(box, private):
    said = {refusal(box.cli("show", name, **EDITOR)) for name in ("hiding-place", "nothing")}
    assert len(said) == 1 and "CLAUDECODE" in said.pop()
    assert "scope me" not in refusal(box.cli("show", "nothing", check=False))
    assert "CLAUDECODE" in box.cli("purge", "--project", "--yes", **EDITOR).stderr


def test_it_can_hold_in_all_projects(box):
    other, second = other_project(box), {"AFTERWORD_HOME": str(box.root / "second")}
    said = box.cli("remember", PRIVATE, "--name", "door", "--scope", "me", "--global", "--pin")
    assert "all your projects, for you alone" in said.stdout and not said.stderr
    assert value(box, "door", cwd=other) == PRIVATE
    assert "doormat" not in box.start().stdout + box.prompt(ABOUT).stdout + call("memory_list")
    box.cli("export", box.root / "rows.jsonl")
    box.cli("import", box.root / "rows.jsonl", env=second)
    assert box.json("show", "door", env=second, cwd=other)["scope"] == "me"
    assert box.json("edit", "door", "--branch", "main")["scope"] == "me"
    assert box.cli("show", "door", cwd=other, check=False).returncode == 1
    assert not box.json("edit", "door", "--scope", "me", "--global")["branch"]
    assert value(box, "door", cwd=other) == PRIVATE


def test_search_by_unindexed_words_leaves_it_out_too(box, private):
    assert box.json("search", "the") == []


def test_a_page_that_an_agent_starts_leaves_it_out(box, private):
    box.env["CLAUDECODE"] = "1"
    with ui.running(box, "--no-open") as link, ui.visitor(link) as me:
        found = me.get("/memories", params=me.get(link).url.params)
        assert found.status_code == 200 and "doormat" not in found.text


def test_moving_it_on_the_page_keeps_the_scope(box):
    note, project = put(box, "door", PRIVATE, "--scope", "me", "--global"), put(box, "port", "1")["project"]
    with ui.running(box, "--no-open") as link, ui.visitor(link) as me:
        me.get(link)
        address = f"/memories/{note['id']}/edit"
        form = dict(re.findall(r'type="hidden" name="([\w-]+)" value="([^"]*)"', me.get(address).text))
        me.post(address, data=form | {"project": project})
    shown = box.json("show", "door")
    assert (shown["scope"], shown["project"]) == ("me", project)


def test_its_words_are_no_query_for_similar_notes():
    note = Memory(PRIVATE, project="shop", scope="me")
    assert review.similar(None, note) == []  # no gateway is asked


@pytest.mark.parametrize("how", [("edit", "door"), ("remember", "elsewhere", "--name", "door")])
def test_entering_the_scope_takes_it_out_of_claudes_memory(box, how):
    put(box, "door", PRIVATE)
    box.cli("export", "--to", "claude")

    def exported():
        return "".join(path.read_text() for path in box.root.rglob("projects/*/memory/*.md"))

    assert "doormat" in exported()
    box.cli(*how, "--scope", "me")
    assert "doormat" not in exported()


def test_what_cannot_reach_private_notes_says_so(box):
    box.cli("remember", PRIVATE, "--scope", "me")
    assert "scope me are left out" in box.cli("export", "--all", **EDITOR).stderr
    assert box.cli("export", "--all").stderr == ""
    box.cli("remember", "Deploys are on Tuesdays")
    old = box.json("project")["key"]
    assert "scope me are left out" in box.cli("project", "link", old, cwd=box.home, **EDITOR).stderr
