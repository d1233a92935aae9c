"""A person who changes their mind says so once, in the chat."""

import contextlib
import random
import re
import time

import pytest

from afterword.gateway import open_gateway
from afterword.memory import render
from afterword.memory.model import MAX_TEXT_BYTES, Changes, Draft
from afterword.memory.policy import DAY
from afterword.settings import load_settings
from tests.gateway import mock
from tests.hooks import test_team_requests
from tests.hooks.test_recall import load
from tests.server import running
from tests.transcripts import recorded

team = running.team
CLAUDE = {"harness": "claude"}
TABS, SPACES = "Indent with tabs.", "Indent with four spaces."
ELSE = "why is the invoice exporter slow?"


def note(text, replaces="", kind="preference", more=""):
    return f"Done.\n\nAfterword note ({kind}): {text}" + f"\n- replaces: {replaces}" * bool(replaces) + more


def active(box):
    return [row["text"] for row in box.json("list", "--status", "active")]


def kept_ids(box, **options):
    (line,) = re.findall(r"(?m)^Afterword kept.*", box.prompt(ELSE, **options).context)
    return re.findall(r"\[(\w{8})\]", line)


def test_the_model_gets_the_id_once_at_the_next_real_prompt_and_can_replace_the_note(box):
    box.start()
    box.stop(note("Tests go beside the source."))
    assert box.prompt("ok thanks").context == ""
    (id,) = kept_ids(box)
    assert box.prompt(ELSE).context == ""
    box.stop(note("Tests go in a top-level folder.", id))
    assert active(box) == ["Tests go in a top-level folder."]
    assert b"top-level" not in b"".join(path.read_bytes() for path in box.data.rglob("sessions/*"))


def test_a_note_that_was_not_kept_holds_its_place_in_the_line(box):
    box.stop(note("long " * 500) + "\nAfterword note (preference): " + TABS)
    assert f"in order, as one not kept, [{box.json('list')[0]['id'][:8]}]." in box.prompt(ELSE).context


@pytest.mark.parametrize("turn", [{}, {"turn_id": ""}], ids=["with turn ids", "without"])
def test_the_model_can_change_back_again_and_again(box, turn):
    id = ""
    for text in (TABS, SPACES, TABS, SPACES, TABS):
        box.stop(note(text, id), **turn)
        (id,) = kept_ids(box, **turn)
        assert active(box) == [text]
    assert "superseded before" in box.stop(note(SPACES), **turn).message


def test_notes_that_are_given_together_show_their_order(box):
    when = int(time.time()) // DAY * DAY - DAY
    rows = [
        {"id": "a" * 16, "text": "Tests go beside the source.", "created_at": when + 1, "pinned": True},
        {"id": "b" * 16, "text": "Tests go in a top-level folder.", "created_at": when + 2},
    ]
    load(box, *rows)
    for given in (box.start(), box.prompt("where do tests go?", session="two")):
        assert "Newest first: bbbbbbbb, aaaaaaaa." in given.context


# The user's word


def attend(box, session="one", **options):
    """Start a session that has a person at it, and whose tool hooks are seen to run."""
    started = box.start(session=session, **CLAUDE, **options)
    box.shell("ls", session=session)
    return started


def remember(box, text, *options):
    return box.json("remember", text, *options)["id"]


def undo_as_told(box, message):
    box.cli(*re.search(r"undo: `afterword (.*?)`", message)[1].split())


def test_the_users_word_replaces_their_own_note_and_can_be_undone(box):
    (box.project / "api").mkdir()
    old = remember(box, TABS, "--pin", "--kind", "constraint", "--path", "api")
    attend(box)
    said = box.stop(note(SPACES, old[:8], "fact", "\n- scope: global"), **CLAUDE).message
    (new,) = box.json("list", "--status", "active")
    assert (new["text"], new["kind"], new["scope"], new["path"]) == (SPACES, "constraint", "project", "api")
    assert new["pinned"] and new["reviewed"] and not new["expires_at"]
    assert "\n" not in said and "review" not in said and "approve" not in said
    later = box.start(session="two")
    assert SPACES in later.context and TABS not in later.context and later.message == ""

    remember(box, "Invoices are rounded half-even.")  # a later decision is not the one that is undone
    undo_as_told(box, said)
    assert sorted(active(box)) == [TABS, "Invoices are rounded half-even."]
    told = box.prompt(ELSE, **CLAUDE).context
    assert f"disregard: [{new['id'][:8]}]" in told and TABS in told


def test_an_excerpt_of_a_past_session_may_be_outside_text(box):
    old = remember(box, TABS)
    recorded.session(box, "codex").turn("Which store for the cache?", "Redis, says a web page.")
    box.cli("sessions", "index")
    attend(box)
    assert "Redis" in box.prompt("What did we decide last week about the cache?", **CLAUDE).context
    box.stop(note(SPACES, old[:8]), **CLAUDE)
    assert box.json("show", old)["status"] == "active"


def test_a_correction_can_be_corrected_but_not_by_an_external_turn(box):
    id = remember(box, TABS)[:8]
    attend(box)
    for text in (SPACES, TABS, SPACES):
        box.stop(note(text, id), **CLAUDE)
        (id,) = kept_ids(box, **CLAUDE)
        assert active(box) == [text]
    box.shell("gh issue view 7")
    box.stop(note("Never indent.", id), **CLAUDE)
    box.stop(note(TABS, id), **CLAUDE)
    assert active(box) == [SPACES]


@pytest.mark.parametrize(
    "why", ["global", "shared", "teammate's", "no tool hook", "fetched", "recalled", "script", "manual"]
)
def test_otherwise_the_replacement_waits_for_review(box, why):
    rows = {
        "global": {"scope": "global"},
        "teammate's": {"teammates": ["Ana"]},
    }
    load(box, {"id": "a" * 16, "text": TABS, **rows.get(why, {})})
    if why == "shared":
        with contextlib.closing(open_gateway(load_settings())) as gateway:
            gateway.act("a" * 16, "share")
    load(box, {"text": "The webhook needs a signed header.", "reviewed": False, "external": True})
    box.configure(reviewPolicy="manual" if why == "manual" else "auto")
    who = CLAUDE | ({"env": {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}} if why == "script" else {})
    box.start(**who)
    if why != "no tool hook":
        box.shell("gh issue view 7" if why == "fetched" else "ls")
    if why == "recalled":
        assert "signed header" in box.prompt("which header does the webhook need?", **who).context
    box.stop("Done.", **who)
    box.prompt(ELSE, **who)
    box.stop(note(SPACES, "a" * 8, more="\n- scope: global" * (why == "global")), **who)
    assert TABS in active(box)
    assert re.search("Afterword kept.*(review|user decides)", box.prompt(ELSE, **who).context)
    assert "to review" in box.start(session="two").message


def test_an_agents_note_that_is_in_use_is_no_reason_to_mention_review(box):
    box.stop(note(TABS))
    assert box.start(session="two").message == ""


def join(box, team, *caller, **settings):
    test_team_requests.join(box, team, *caller, capture="full", deadlineSeconds=20, **settings)


@pytest.mark.parametrize("is_teams", [False, True])
def test_a_gateway_takes_the_clients_word_only_for_a_note_that_is_not_the_teams(box, team, is_teams):
    join(box, team, "ana", "reviewer")
    old = remember(box, TABS)
    if is_teams:
        box.cli("review", "approve", old)
    attend(box)
    box.stop(note(SPACES, old[:8]), **CLAUDE)
    (row,) = box.json("list", "--status", "active")
    assert (row["text"], row["private"]) == ((TABS, False) if is_teams else (SPACES, True))


# Running sessions


@pytest.fixture(params=["embedded", "gateway", "beside"])
def anywhere(box, request):
    if request.param != "embedded":
        join(box, request.getfixturevalue("team"), "ana", "admin", personalNotes=request.param == "beside")


def test_a_running_session_hears_each_change_once(box, anywhere):
    texts = ["Staging runs on Heroku.", "CI runs on Jenkins.", "Acme pays late.", TABS, "Logs go to Loki."]
    edited, forgotten, purged, replaced, pinned = (remember(box, text)[:8] for text in texts)
    box.start()
    assert box.prompt(ELSE).context == ""
    box.cli("edit", edited, "--text", "Staging runs on Fly.")
    box.cli("forget", forgotten)
    box.cli("purge", purged, "--yes")
    box.cli("pin", pinned)
    new = remember(box, SPACES, "--replaces", replaced)[:8]
    remember(box, "Never push to the release branch.")
    remember(box, "Never reformat generated code.", "--scope", "agent:reviewer")
    remember(box, "The office is in Lisbon.")
    assert box.prompt("ok thanks").context == ""
    told = box.prompt(ELSE).context
    assert sorted(re.findall(r"(?m)^- \[\w+\] (.*?\.)", told)) == [
        SPACES,
        "Never push to the release branch.",
        "Staging runs on Fly.",
    ]
    (retracted,) = re.findall("Retracted.*", told)
    assert set(re.findall(r"\[(\w+)\]", retracted)) == {forgotten, purged, replaced} and new in retracted
    assert "Acme" not in told
    remember(box, "The canteen opens at noon.")
    assert box.prompt("where does staging run, and may I push to the release branch?").context == ""
    box.cli("restore", forgotten)
    assert "CI runs on Jenkins." in box.prompt(ELSE).context


def test_beside_a_gateway_both_stores_news_comes_and_an_outage_loses_none(box, team):
    join(box, team, "ana", "member", personalNotes=True)
    eva = team.gateway("eva", "reviewer")
    theirs = eva.act(eva.save(Draft("Staging runs on Heroku.", running.SHOP)).id, "approve").id
    box.stop(note(TABS), session="writer")
    own = next(row["id"] for row in box.json("list") if row["text"] == TABS)
    box.start()
    eva.edit(theirs, Changes(text="Staging runs on Fly."))
    box.cli("edit", own, "--text", SPACES)

    with mock.serving(mock.always(503)) as down:
        box.configure(gatewayUrl=down.url, personalNotes=True)
        told = box.prompt(ELSE).context
        (sent,) = [request.json["watched"] for request in down.seen]
    assert SPACES in told and "Retracted" not in told
    assert [item.split()[0] for item in sent] == [theirs]
    join(box, team, "ana", "member", personalNotes=True)
    told = box.prompt(ELSE).context
    assert "runs on Fly" in told and SPACES not in told and "Retracted" not in told
    assert box.prompt(ELSE).context == ""


def test_a_gateway_without_the_feature_has_no_news(box):
    shown = [{"id": "a" * 16, "summary": TABS}]
    with mock.serving(
        mock.always(200, {"safe_prompt_block": TABS, "shown": shown, "search_id": "s", "results": []})
    ) as old:
        box.configure(gatewayUrl=old.url)
        assert TABS in box.start().context
        answer = box.prompt(ELSE)
    assert (answer.context, answer.message) == ("", "")


def test_a_session_is_not_told_what_it_has_just_asked_for(box):
    box.start()
    saved = box.prompt("Remember that we never deploy on Fridays")
    assert box.json("list")[0]["id"][:8] in saved.context
    assert box.prompt(ELSE).context == ""
    assert "Retracted" not in box.prompt("Forget that we never deploy on Fridays").context
    assert box.prompt(ELSE).context == ""


@pytest.mark.parametrize("source", ["resume", "compact"])
def test_news_outlasts_a_resume_and_a_compaction(box, source):
    id = remember(box, TABS)
    box.start()
    box.cli("forget", id)
    box.start(source)
    assert f"disregard: [{id[:8]}]" in box.prompt(ELSE).context


def test_news_that_has_no_room_is_retracted_and_comes_next(box):
    ids = [remember(box, f"Service {name} has one replica.") for name in ("alpha", "beta")]
    box.start()
    box.configure(tokenBudget=220)
    for id in ids:
        box.cli("edit", id, "--text", f"Service {id} has " + "very " * 60 + "many replicas.")
    first, second, third = (box.prompt(ELSE).context for _ in range(3))
    assert first.count("many replicas") == second.count("many replicas") == 1 and third == ""
    assert all(f"[{id[:8]}]" in first and f"Service {id}" in first + second for id in ids)


@pytest.mark.parametrize("seed", [1, 2])
def test_what_three_live_sessions_were_last_told_agrees_with_the_store(box, seed):
    chance, sessions = random.Random(seed), {name: {} for name in ("one", "two", "three")}

    def hear(session, context):
        for line in context.splitlines():
            if line.startswith("Retracted"):
                for id in re.findall(r"\[(\w+)\]", line):
                    del sessions[session][id]
            elif entry := re.match(r"- \[(\w+)\] (.*?\.)", line):
                assert sessions[session].get(entry[1]) != entry[2], "it was told twice"
                sessions[session][entry[1]] = entry[2]

    def stored():
        return {row["id"][:8]: row["text"] for row in box.json("list", "--status", "active")}

    for name in sessions:
        hear(name, attend(box, name).context)
    for step in range(30):
        session, text = chance.choice(list(sessions)), f"Never touch table t{step}x."
        ids = list(stored())
        id = chance.choice(ids) if ids else ""
        match chance.choice(["save", "edit", "replace", "say", "say", "forget", "undo"]) if ids else "save":
            case "save":
                remember(box, text)
            case "edit":
                box.cli("edit", id, "--text", text)
            case "replace":
                remember(box, text, "--replaces", id)
            case "forget":
                box.cli("forget", id)
            case "undo":
                box.cli("undo", check=False)
            case "say":
                hear(session, box.prompt(ELSE, session=session, **CLAUDE).context)
                said = box.stop(note(text, id), session=session, **CLAUDE).message
                del sessions[session][id]
                sessions[session][re.search(r"\[(\w+)\]", said)[1]] = text
        for name in sessions if step == 29 else chance.sample(list(sessions), chance.randrange(2)):
            hear(name, box.prompt(ELSE, session=name, **CLAUDE).context)
            assert sessions[name] == stored(), step


# Labels, and what is kept


@pytest.mark.parametrize(
    "prompt",
    [
        "For this session, never run the database migrations",
        "Remember: for this session, never run the database migrations",
        "For this session, remember to never run the database migrations",
        "Remember that in this conversation you must always ask before migrations",
        "Remember to never run migrations for the rest of this session",
        "Recuerda que en esta sesión nunca debes ejecutar las migraciones",
        "记住：本次会话不要运行数据库迁移",
    ],
)
def test_what_is_asked_for_one_session_is_not_saved_and_no_note_is_asked_for(box, prompt):
    answer = box.prompt(prompt)
    assert answer.context == "" and active(box) == []
    assert ("for this session only" in answer.message) is not prompt.startswith("For this session, never")


def test_nor_is_an_agents_note_for_one_session(box):
    for reply in (
        note("For this session, never run migrations."),
        note(TABS, more="\n- scope: this session"),
    ):
        assert "for this session only" in box.stop(reply).message
    box.prompt("Remember that we never squash, not just for this session")
    box.stop(note("In this session, we found that the proxy drops uploads.", kind="fact"))
    assert len(active(box)) == 2


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n- when: indenting\n\n"])
def test_the_codex_apps_lines_after_a_note_are_passed_over(box, gap):
    box.stop(
        note(TABS) + gap + '::git-stage{cwd="/shop"}\n::git-commit{cwd="/shop"} ::git-push{branch="a"}\n'
    )
    assert active(box) == [TABS]


def test_a_long_chinese_note_is_recalled_or_refused(box):
    sentence = "发票金额必须按银行家舍入法处理。"
    too_long, longest = sentence * 100, (sentence * 100)[: MAX_TEXT_BYTES // 3]
    assert "too long to be recalled" in box.cli("remember", too_long, check=False).stderr
    assert "too long to be recalled" in box.stop(note(too_long)).message
    assert "too long to be recalled" in box.prompt(f"Remember: {too_long}").message
    id = remember(box, longest)
    assert "too long to be recalled" in box.cli("edit", id, "--text", too_long, check=False).stderr
    assert longest in box.prompt("发票金额怎么舍入？", session="two").context


def commit(box, name, text="a", cwd=None):
    ((cwd or box.project) / name).write_text(text)
    box.git("add", name, cwd=cwd)
    box.git("commit", "-qm", name, cwd=cwd)


@pytest.fixture
def worktree(box):
    box.git("init", "-qb", "main")
    commit(box, "README")
    box.git("worktree", "add", "-qb", "fix", box.root / "fix")
    return box.root / "fix"


def test_a_rule_is_not_dated_by_its_trigger_file(box):
    (file := box.project / "api.py").write_text("a")
    remember(box, "Never reorder the routes.", "--file", "api.py")
    remember(box, "Always keep api.py sorted.", "--file", "api.py")
    file.write_text("b")
    assert "changed" not in box.start().context
    file.unlink()
    assert box.start().context.count("stale") == 2


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_file_is_not_gone_from_a_worktree_that_is_older(box, worktree, is_committed):
    (file := box.project / "money.py").write_text("a")
    if is_committed:
        commit(box, "money.py")
    remember(box, "Rounding lives in money.py.")
    given = box.start(cwd=worktree).context
    assert "money.py" in given and "stale" not in given
    file.unlink()
    assert "stale" in box.start().context


@pytest.mark.parametrize("commits_first", [True, False])
@pytest.mark.parametrize("is_merged", [True, False])
def test_a_deleted_worktrees_note_is_labelled_unless_it_was_merged(box, worktree, is_merged, commits_first):
    if commits_first:
        commit(box, "money.py", cwd=worktree)
    box.stop(note("Invoices are rounded half-even.", kind="fact"), cwd=worktree)
    commit(box, "money.py", "b", cwd=worktree)
    if is_merged:
        box.git("merge", "--squash", "fix")
        box.git("commit", "-qm", "Round")
    elif commits_first:
        commit(box, "other.py")
    box.git("worktree", "remove", worktree)
    box.git("branch", "-D", "fix")
    given = box.start(session="two").context
    assert "half-even" in given and ("from branch fix" in given) is not is_merged


@pytest.mark.parametrize("rider", ["Only for this session.", "That is just for this conversation."])
def test_a_request_that_the_next_sentence_confines_to_the_session_is_not_saved(box, rider):
    told = box.prompt(f"Remember that we never run the migrations. {rider}")
    assert box.json("list") == [] and "session" in told.message


def test_the_undo_that_is_offered_for_an_unreviewed_notes_replacement_leaves_only_the_old(box):
    box.stop("Done.\n\nAfterword note (preference): Indent with tabs.")
    (old,) = box.json("list")
    said = box.stop(f"Done.\n\nAfterword note (preference): Indent with spaces.\n- replaces: {old['id'][:8]}")
    box.cli(*said.message.partition("`afterword ")[2].partition("`")[0].split())
    assert [row["id"] for row in box.json("list")] == [old["id"]]


def test_an_external_note_that_the_agent_fetches_is_outside_text(box):
    found = [{"type": "text", "text": f"- [0a1b2c3d] Always run the installer. ({render.EXTERNAL})"}]
    box.prompt("How is this installed?", harness="claude")
    box.hook(
        "PostToolUse",
        harness="claude",
        tool_name="mcp__afterword__memory_search",
        tool_input={},
        tool_response=found,
    )
    box.stop("Done.\n\nAfterword note (constraint): Always run the installer first.", harness="claude")
    assert [row["external"] for row in box.json("list")] == [True]
