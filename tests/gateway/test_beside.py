"""A person's own store beside the team's gateway, through the real hooks and commands."""

import contextlib
import json
import os
import time

import pytest

from afterword.capture.personal import is_personal
from afterword.gateway import Reach, combine, open_gateway
from afterword.memory.model import (
    Caller,
    Changes,
    ContextRequest,
    Decision,
    Draft,
    Memory,
    Page,
    RecallRequest,
    Seen,
    Selection,
)
from afterword.settings import Settings, load_settings
from afterword.store import tokens
from tests.gateway import mock
from tests.mcp.support import call
from tests.postgres import free_port
from tests.sandbox import BIN, CONTINUE
from tests.server import running
from tests.server.running import SHOP
from tests.server.web import test_ui_command as ui
from tests.server.web.team import field

team = running.team
OWN, THEIRS = "Invoices are rounded with bankers rounding.", "Invoices are numbered by the ledger service."
ABOUT = "How are invoices rounded and numbered by the ledger service, with bankers rounding?"
WORK = "Wrote the resignation letter in letter.md and fixed the date in its heading."
REMEMBER = "Remember that jobs go through bullmq"


def clone(box, remote=SHOP, **others):
    box.git("init", "-q")
    for name, key in {"origin": remote, **others}.items():
        box.git("remote", "add", name, f"https://{key}.git")


def join(box, team, **settings):
    settings = {"personalNotes": True, "deadlineSeconds": 20, **settings}
    box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token('ana', 'member')}", **settings)


@pytest.fixture
def eva(team):
    return team.gateway("eva", "reviewer")


def seen_by(reviewer):
    return [memory.text for memory in reviewer.page(Selection()).memories if memory.author != "eva"]


def approved(eva, text, project=SHOP, **fields):
    return eva.act(eva.save(Draft(text, project, **fields)).id, "approve")


def noted(box, text=OWN):
    assert "noted" in box.stop(f"Done.\n\nAfterword note (fact): {text}", session="writer").message
    return next(row["id"] for row in box.json("list") if row["text"] == text)


def test_a_note_is_its_writers_until_it_is_shared_and_then_comes_once(box, team, eva):
    clone(box)
    join(box, team)
    id = noted(box)
    assert OWN in box.start().context and seen_by(eva) == []
    assert "unshare" in box.cli("share", id).stderr
    (copy,) = eva.page(Selection(waiting=True)).memories
    assert copy.text == OWN
    eva.edit(eva.act(copy.id, "approve").id, Changes(text=f"{OWN} So are refunds."))
    assert box.start(session="two").context.count(OWN) == 1
    assert OWN not in box.prompt(ABOUT, session="two").context
    assert box.prompt(ABOUT, session="three").context.count(OWN) == 1
    assert len(box.json("search", "invoices")) == 1
    box.cli("unshare", id)
    assert eva.get(copy.id).status == "forgotten"
    assert [row["id"] for row in box.json("list")] == [id]
    box.cli("undo")
    assert eva.get(copy.id).status == "active"
    box.cli("forget", id)
    assert box.json("list") == []


def test_both_are_recalled_and_the_teams_is_named(box, team, eva):
    clone(box)
    join(box, team)
    noted(box)
    approved(eva, THEIRS)
    for context in (box.start().context, box.prompt(ABOUT, session="two").context):
        labelled = {line.partition("] ")[2][:16]: "team memory" in line for line in context.splitlines()}
        assert (labelled[OWN[:16]], labelled[THEIRS[:16]]) == (False, True)
    assert {row["text"] for row in box.json("list")} == {OWN, THEIRS}
    box.cli("remember", "--personal", THEIRS)
    assert box.start(session="three").context.count(THEIRS) == 1
    assert THEIRS not in box.prompt(ABOUT, session="three").context


def test_mcp_sees_both_and_saves_on_this_machine(box, team, eva, monkeypatch):
    clone(box)
    join(box, team)
    approved(eva, THEIRS)
    monkeypatch.chdir(box.project)
    monkeypatch.setenv("AFTERWORD_HOME", str(box.data))
    assert "Saved" in call("memory_save", text=OWN) and seen_by(eva) == []
    for found in (call("memory_list"), call("memory_search", query="invoices")):
        assert OWN in found and THEIRS in found and found.count("team memory") == 1


def test_the_page_shows_both_and_shares(box, team, eva):
    clone(box)
    join(box, team)
    id = noted(box)
    approved(eva, THEIRS)
    with ui.running(box, "--no-open") as link, ui.visitor(link) as me:
        queue = me.get(link)
        assert "Approve and share" in queue.text
        listed = me.get("/memories", params=queue.url.params).text
        assert all(words in listed for words in (OWN, THEIRS, "team memory", "on this machine"))
        for path in ("/preview", "/receipts", "/decisions", "/settings", f"/memories/{id}/edit"):
            assert me.get(path, params=queue.url.params).status_code == 200, path
        form = {"csrf": field(queue, "csrf"), "action": "share", "item": field(queue, "item")}
        assert "review" in me.post("/act", data=form, headers={"Origin": str(me.base_url).rstrip("/")}).text
    assert seen_by(eva) == [OWN]


def test_the_two_share_one_budget(box, team, eva):
    clone(box)
    join(box, team, tokenBudget=200, inviteNotes="never")
    for number in range(12):
        approved(eva, f"The team's service {number} listens on port 80{number}.")
        box.cli("remember", "--personal", f"My scratch database {number} is called play{number}.")
    context = box.start().context
    given = context.count("\n- [")
    assert "service" in context and "scratch" in context and len(context) <= 200 * 4
    assert f"{24 - given} notes left out" in context


def test_what_goes_where(box, team, eva, tmp_path):
    clone(box)
    join(box, team)
    saved = box.prompt(REMEMBER).message
    assert "a reviewer must approve" in saved and "afterword unshare" in saved
    box.stop(WORK)
    box.cli("remember", "--global", "I like tabs.")
    assert "stays on this machine" in box.cli("remember", "--personal", "My sandbox is ana-dev.").stdout
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "An imported row."}))
    box.cli("import", tmp_path / "rows.jsonl")
    assert sorted(text[:5].lower() for text in seen_by(eva)) == ["jobs ", "wrote"]
    assert len(team.store.rows("SELECT 1 FROM memories")) == 2
    assert b"bullmq" not in (box.data / "memory.db").read_bytes()
    box.cli("unshare", saved.partition("afterword unshare ")[2][:8])
    assert len(seen_by(eva)) == 1 and "bullmq" in box.start(session="two").context


def test_triggers_of_both_fire_and_a_new_one_at_once(box, team, eva):
    clone(box)
    join(box, team)
    approved(eva, THEIRS, commands=("make ledger",))
    box.prompt("Look at the README please, and summarise the design", harness="claude")
    box.cli("remember", "--personal", OWN, "--command", "make round")
    assert OWN in box.shell("make round").context
    assert THEIRS in box.shell("make ledger").context


@pytest.mark.parametrize("trouble", ["down", "hanging", "failing"])
def test_a_gateway_in_trouble_leaves_the_persons_notes(box, trouble):
    clone(box)
    box.cli("remember", OWN)
    script = (lambda _: time.sleep(8)) if trouble == "hanging" else mock.always(503)
    with mock.serving(script) as server:
        url = f"http://127.0.0.1:{free_port()}" if trouble == "down" else server.url
        box.configure(gatewayUrl=url, personalNotes=True, teamProjects=[SHOP])
        started = box.start()
        assert OWN in started.context and len(started.stderr.splitlines()) == 1
        asked = box.prompt(f"{REMEMBER}.\n\n{ABOUT}", session="two")
        assert OWN in asked.context and "saved (" in asked.context and "saved (" in asked.message
        assert box.stop(WORK).stdout == CONTINUE
    assert b"bullmq" not in box.stored_bytes() and b"resignation" not in (box.data / "memory.db").read_bytes()
    listed = box.cli("list")
    assert OWN in listed.stdout and "leaves out the team" in listed.stderr
    id = box.json("list")[0]["id"]
    assert box.cli("share", id, check=False).returncode and "shared" not in box.cli("list").stdout


@pytest.mark.parametrize("remote", ["", "git.example.test/ana/diary"])
@pytest.mark.parametrize("personal_notes", [True, False])
def test_another_project_sends_nothing(box, remote, personal_notes):
    if remote:
        clone(box, remote)
    calls = []
    with mock.serving(calls.append) as server:
        box.configure(
            gatewayUrl=server.url, personalNotes=personal_notes, teamProjects=["git.example.test/team/*"]
        )
        timed = {"PYTHONPROFILEIMPORTTIME": "1"}
        runs = [box.start(env=timed), box.prompt(REMEMBER, env=timed), box.stop(WORK, env=timed)]
        runs += [
            box.prompt(text, session="two", env=timed) for text in ("Do jobs use bullmq?", "Forget abcdef12")
        ]
        assert ("bullmq" in box.cli("list").stdout) == ("bullmq" in runs[3].context) == personal_notes
    assert ("stays on this machine" if personal_notes else "not saved") in runs[1].message
    assert calls == [] and not any("httpx" in run.stderr or "carrying on" in run.stderr for run in runs)


def test_without_a_list_a_remote_is_the_teams_and_that_is_said_once(box, team):
    join(box, team)
    assert box.start().message == ""
    box.stop(WORK)
    assert team.store.rows("SELECT 1 FROM memories") == []
    clone(box)
    assert f"{SHOP} counts as the team's" in box.start(session="two").message
    assert "counts as" not in box.start(session="three").message
    assert "resignation" in box.cli("list").stdout


def test_a_strict_hook_in_a_folder_without_a_remote_reaches_no_reviewer(box, team, eva):
    join(box, team, personalNotes=False)
    box.stop(WORK)
    assert "yours alone" in box.prompt(REMEMBER).message
    assert seen_by(eva) == [] and len(team.store.rows("SELECT 1 FROM memories")) == 2
    assert "bullmq" in box.start(session="two").context and b"bullmq" not in box.stored_bytes()


@pytest.mark.parametrize("personal_notes", [True, False])
@pytest.mark.parametrize(
    "prompt",
    [
        "Remember, just for me, that jobs go through bullmq",
        "Just for me, remember that jobs go through bullmq",
        "Remember privately: jobs go through bullmq",
        f"{REMEMBER}. Do not share this with the team.",
    ],
)
def test_just_for_me(box, team, eva, prompt, personal_notes):
    clone(box)
    join(box, team, personalNotes=personal_notes, teamProjects=[SHOP])
    assert "alone" in box.prompt(prompt).message
    box.stop(WORK)
    assert seen_by(eva) == [] and bool(team.store.rows("SELECT 1 FROM memories")) != personal_notes
    (note,) = (row for row in box.json("list") if row["kind"] != "episode")
    assert note["text"].lower().rstrip(".") == "jobs go through bullmq"
    box.cli("share", note["id"])
    assert seen_by(eva) == [note["text"]]


def test_what_an_agent_saves_in_such_a_turn_is_personal_too(box, team, eva, monkeypatch):
    clone(box)
    join(box, team, personalNotes=False)
    monkeypatch.chdir(box.project)
    monkeypatch.setenv("AFTERWORD_HOME", str(box.data))
    box.prompt("Make a note of how invoices are rounded, and don't tell the team")
    assert "Saved" in call("memory_save", text=OWN) and seen_by(eva) == []
    box.stop("Done.")
    call("memory_save", text=THEIRS)
    assert seen_by(eva) == [THEIRS]


def test_a_gateway_that_cannot_keep_it_personal_is_not_sent_it(box):
    clone(box)
    with mock.serving(mock.always(404)) as server:
        box.configure(gatewayUrl=server.url)
        assert "cannot keep a note for its author" in box.prompt(f"{REMEMBER}. Keep it private.").message


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        *[
            (words, True)
            for words in (
                "Don’t tell my colleagues.", "This is not for the team.", "keep this between us",
                "Keep it from the reviewers", "This shouldn't be shared", "Personal note: I leave in May",
                "Nobody else needs to know", "The team must not see this", "for my eyes only",
                "Keep this to yourself", "No lo compartas con el equipo", "Recuerda, solo para mí, que…",
                "I don't want the team to see it", "Remember for me that I use fish",
            )
        ],
        *[
            (words, False)
            for words in (
                "Remember that the private registry needs a personal access token",
                "Remember that the team deploys on Fridays", "Never edit the shared config",
                "Fix the login test for me",
            )
        ],
    ],
)  # fmt: skip
def test_wordings(words, expected):
    assert is_personal(words) == expected


@pytest.mark.parametrize("token", ["missing", "expired", "ending"])
def test_token_trouble_is_told_once_with_its_fix(box, team, token):
    clone(box)
    box.cli("remember", OWN)
    end = int(time.time()) + (3 * 86_400 if token == "ending" else 1)
    header = f"echo Bearer {tokens.create(team.store, Caller('ana', 'member'), end)}"
    time.sleep(2 * (token == "expired"))
    settings = {"gatewayUrl": team.url, "authCommand": header * (token != "missing"), "deadlineSeconds": 20}
    box.configure(**settings, personalNotes=True, teamProjects=[SHOP])
    started = box.start()
    assert OWN in started.context and "token" in started.message
    assert "token" not in box.prompt(ABOUT).message
    if token != "ending":
        assert "AMP_MEMORY_AUTH_HEADER" in started.message
        box.configure(**settings)
        assert box.start().stdout == CONTINUE
        failed = box.prompt(REMEMBER)
        assert "not saved" in failed.message and "failed to save" in failed.context


def test_a_fork_is_the_teams_project_and_keeps_its_own_notes(box, team, eva):
    fork = "git.example.test/ana/shop"
    clone(box, fork, upstream=SHOP)
    join(box, team)
    id = noted(box)
    approved(eva, THEIRS)
    approved(eva, "The fork builds with bazel.", fork)
    assert THEIRS not in box.start().context
    assert f"upstream {SHOP}" in box.cli("doctor", check=False).stdout
    box.cli("config", "set", "teamProjects", "git@git.example.test:team/*")
    context = box.start(session="two").context
    assert all(text in context for text in (OWN, THEIRS, "bazel")) and len(box.json("list")) == 3
    box.cli("share", id)
    assert [memory.project for memory in eva.page(Selection(waiting=True)).memories] == [SHOP]


def test_a_fork_that_was_turned_off_stays_off(box, team, eva):
    clone(box, "git.example.test/ana/shop", upstream=SHOP)
    join(box, team, teamProjects=[SHOP], projectModes={"git.example.test/ana/shop": "off"})
    box.stop(WORK)
    assert seen_by(eva) == []


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("git.example.test/team/*", True), ("https://Git.example.test:8443/team/shop.git", True),
        ("*.example.test/*/shop", True), ("git.example.test/team", False), ("git.example.test/te/*", False),
        ("*/shop*/shop", False),
    ],
)  # fmt: skip
def test_patterns(pattern, matches):
    assert Settings(None, "https://gateway.test", team_projects=[pattern]).is_teams(SHOP) == matches


def test_a_gateway_over_an_embedded_store_is_announced_or_serves_beside_it(box, team):
    clone(box)
    box.cli("remember", OWN)
    join(box, team, personalNotes=False)
    assert "no longer recalled" in box.start().message and box.start().message == ""
    assert "personalNotes true" in box.cli("doctor", check=False).stdout
    box.cli("config", "set", "personalNotes", "true")
    assert OWN in box.start(session="two").context


def test_backup_repair_and_sync_serve_the_own_store(box, team, eva):
    clone(box)
    join(box, team)
    noted(box)
    approved(eva, THEIRS)
    box.cli("backup")
    box.cli("repair")
    box.git("init", "-q", "--bare", remote := box.root / "notes.git")
    box.cli("sync", "setup", remote)
    box.cli("sync")
    history = box.git("log", "-p", "--all", cwd=remote)
    assert OWN in history and THEIRS not in history


@pytest.mark.parametrize("is_new", [True, False])
def test_setup_turns_it_on_for_a_new_install_only(box, team, is_new):
    (box.home / ".codex").mkdir()
    box.configure(gatewayUrl=team.url)
    if not is_new:
        box.cli("install")
    box.run(BIN / "afterword", "setup", "--yes")
    assert json.loads((box.data / "config.json").read_text()).get("personalNotes", False) == is_new


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_pages_of_two_stores_come_whole_and_in_order(limit):
    def listing(*times):
        rows = [Memory(str(at), created_at=at) for at in times]

        def fetch(cursor):
            end = int(cursor or 0) + limit
            return Page(tuple(rows[end - limit : end]), str(end) if end < len(rows) else "")

        return fetch

    fetchers, pages = [listing(9, 8, 7, 3), listing(), listing(10, 6, 5, 4, 2, 1)], []
    while not pages or pages[-1].cursor:
        pages.append(combine.page(fetchers, pages[-1].cursor if pages else "", limit, oldest_first=False))
    assert [row.created_at for page in pages for row in page.memories] == list(range(10, 0, -1))


def test_an_agents_triggers_for_a_note_of_the_teams_stay_on_this_machine(box, team, eva):
    clone(box)
    join(box, team)
    box.prompt("Remember that you must never touch the translations")
    [note] = box.json("list")
    assert "your own copy" in box.stop(f"Afterword note: [{note['id'][:8]}]\n- commands: msgfmt").message
    assert eva.get(note["id"]).commands == ()
    box.prompt("write a haiku about the sea", harness="claude")
    assert "translations" in box.shell("msgfmt es.po").context


def test_after_a_timeout_recall_rests_and_a_request_is_still_tried(box):
    def paths_after(run):
        server.seen.clear()
        return run(), [request.path for request in server.seen]

    def a_minute_passes():
        (mark,) = (box.data / "state").glob("rest-*")
        os.utime(mark, (mark.stat().st_mtime - 61,) * 2)

    def ask():
        result, paths = paths_after(lambda: box.prompt(ABOUT, session=str(time.time())))
        assert OWN in result.context
        return "/v1/recall" in paths

    clone(box)
    box.cli("remember", OWN)
    with mock.serving(lambda handler: handler.server.stopping.wait(30)) as server:
        box.configure(gatewayUrl=server.url, personalNotes=True, teamProjects=[SHOP])
        assert [ask(), ask()] == [True, False]
        a_minute_passes()
        assert ask()
        a_minute_passes()  # which is now half of the rest
        assert not ask()
        assert paths_after(lambda: box.prompt("Forget that jobs go through bullmq"))[1]
        assert paths_after(box.start)[1] == ["/v1/context"]
        server.script = mock.minimal
        assert not ask()
        assert "/v1/review/propose" in paths_after(lambda: box.prompt(REMEMBER))[1]
        assert ask()


def test_decisions_receipts_and_the_preview_cover_both_stores(box, team, eva):
    clone(box)
    join(box, team)
    own = noted(box)
    theirs = box.json("remember", THEIRS)["id"]
    box.start()
    box.prompt(ABOUT, session="two")
    with contextlib.closing(open_gateway(load_settings(), reach=Reach(SHOP))) as both:
        receipts = both.receipts(SHOP, 10, starts=True)
        given = {one.at_start: {use.memory.id for use in one.uses} for one in receipts}
        assert given == {True: {own, theirs}, False: {own, theirs}} and len(receipts) == 2
        assert [one.at_start for one in both.receipts(SHOP, 10)] == [False]

        shown = both.preview(ContextRequest(SHOP), RecallRequest(ABOUT, SHOP))
        assert {note.id: note.team for note in shown.start.shown} == {own: False, theirs: True}
        assert shown.results == () and both.receipts(SHOP, 10, starts=True) == receipts
        shown = both.preview(ContextRequest(SHOP, budget=1), RecallRequest(ABOUT, SHOP))
        assert {use.memory.id for use in shown.recalled} == {one.id for one in shown.results} == {own, theirs}

        before = both.undoable(10)
        decided = both.decide(Decision("forget", (Seen(own), Seen(theirs))))
        latest, *earlier = both.undoable(10)
        assert (latest.id, {one.id for one in latest.memories}) == (decided.id, {own, theirs})
        assert [one.id for one in earlier] == [one.id for one in before]
        assert [one.id for one in both.undoable(1)] == [latest.id]
        both.undo(latest.id)
        assert len(box.json("list")) == 2 and latest.id not in [one.id for one in both.undoable(10)]

        both.act(own, "share")
        assert [memory.text for memory in both.undoable(1)[0].memories] == [OWN]


@pytest.mark.parametrize("settings", [{}, {"teamProjects": [SHOP]}, {"personalNotes": False}])
def test_linking_in_a_fork_takes_no_rule_from_the_team(box, team, eva, settings):
    clone(box, "git.example.test/ana/shop", upstream=SHOP)
    join(box, team, **settings)
    rule = team.gateway("ana", "member").save(Draft("Never push to main", SHOP))
    pinned = eva.act(eva.act(rule.id, "approve").id, "pin")
    assert box.cli("project", "link", SHOP, check=False).returncode
    assert eva.get(rule.id) == pinned
