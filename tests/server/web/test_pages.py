import html
import re

import pytest

from afterword.gateway.review import Search
from afterword.gateway.routes import NoRouteError
from afterword.memory.model import MAX_TEXT, Changes, Memory, RecallRequest, Selection, Source
from afterword.memory.service import MemoryService
from afterword.server.web.labels import differences
from afterword.server.web.visit import PAGE_SIZE
from tests.server.web.team import BILLING, SHOP, field, words


def test_the_second_of_two_reviewers_is_told_and_changes_nothing(team):
    id = team.propose("Refunds need a ledger entry.")
    seen = field(team.client("admin").get("/"), "item")
    team.admin.edit(id, Changes("Refunds need two ledger entries."))
    answer = team.client("reviewer").submit("/act", action="approve", item=seen)
    assert answer.status_code == 409
    assert "Changed in the meantime" in words(answer) and "two ledger entries" in words(answer)
    assert team.statuses(id) == ["pending"]


def test_one_changed_memory_stops_a_bulk_decision_and_is_shown(team):
    ids = [team.propose(text) for text in ("Use pnpm.", "Staging resets nightly.", "Logs are JSON.")]
    items = [team.item(id) for id in ids]
    team.admin.act(ids[1], "reject")
    answer = team.client("reviewer").submit("/act", action="approve", item=items)
    assert "Nothing was changed" in words(answer) and re.findall('data-item="(.+?)"', answer.text) == [ids[1]]
    assert team.statuses(*ids) == ["pending", "rejected", "pending"]


def test_a_member_is_offered_no_approval_and_is_refused_one(team):
    id, client = team.propose("Refunds need a ledger entry."), team.client("member")
    queue = client.get("/")
    assert "Refunds need" in queue.text and 'value="approve"' not in queue.text
    answer = client.submit("/act", action="approve", item=team.item(id))
    assert answer.status_code == 403 and "Not allowed" in words(answer)
    assert team.statuses(id) == ["pending"]


@pytest.mark.parametrize(
    ("keep", "statuses"),
    [
        ("newer", ["superseded", "active"]),
        ("older", ["active", "superseded"]),
        ("both", ["active", "active"]),
    ],
)
def test_settling_a_conflict_empties_the_queue(team, keep, statuses):
    ids, client = team.conflict(), team.client("reviewer")
    queue = client.get("/")
    assert queue.text.count("Keep both") == 1
    answer = client.submit("/resolve", keep=keep, older=field(queue, "older"), newer=field(queue, "newer"))
    assert team.statuses(*ids) == statuses
    assert "Nothing to review" in words(answer)


def test_opposite_answers_to_a_conflict_do_not_retire_both_sides(team):
    ids, client = team.conflict(), team.client("reviewer")
    seen = {"older": team.item(ids[0]), "newer": team.item(ids[1])}
    client.submit("/resolve", keep="newer", **seen)
    assert client.submit("/resolve", keep="older", **seen).status_code == 409
    assert team.statuses(*ids) == ["superseded", "active"]


@pytest.mark.parametrize(
    ("action", "status", "notice"), [("approve", "forgotten", "Forgot 1"), ("reject", "active", "Kept 1")]
)
def test_an_agents_request_to_forget(team, action, status, notice):
    id, client = team.approved("Staging resets nightly."), team.client("reviewer")
    team.admin.act(id, "ask-forget")
    assert "Asked to forget" in words(client.get("/"))
    answer = client.submit("/act", action=action, item=team.item(id))
    assert notice in words(answer) and "Nothing to review" in words(answer)
    assert team.statuses(id) == [status]


@pytest.mark.parametrize(("keep", "status"), [("newer", "superseded"), ("both", "active")])
def test_a_proposed_replacement_is_shown_beside_what_it_would_retire(team, keep, status):
    old = team.approved("We ship every Friday.")
    new, client = team.propose("Releases are cut on Tuesdays.", replaces=old), team.client("reviewer")
    queue = client.get("/")
    client.submit("/resolve", keep=keep, older=field(queue, "older"), newer=field(queue, "newer"))
    assert team.statuses(old, new) == [status, "active"]


def test_an_edit_of_a_note_in_conflict_is_not_approved_with_it(team):
    old = team.approved("The request timeout is 30 seconds.")
    id, client = team.propose("Logs are JSON.", replaces=old), team.client("reviewer")
    form = {"item": team.item(id), "text": "The request timeout is 60 seconds.", "approve": "yes"}
    answer = client.submit(f"/memories/{id}/edit", **form)
    assert "did not approve" in words(answer) and "Keep both" in words(answer)
    assert team.statuses(id) == ["pending"]


def test_undo_names_its_decision_and_refuses_after_a_later_change(team):
    id, client = team.propose("Logs are JSON."), team.client("reviewer")
    decision = field(client.submit("/act", action="approve", item=team.item(id)), "decision")
    assert client.submit("/undo", decision="").status_code == 400
    team.admin.act(id, "pin")
    answer = client.submit("/undo", decision=decision)
    assert answer.status_code == 409 and "has changed since" in words(answer)
    assert team.statuses(id) == ["active"]


def test_a_gateway_without_a_preview_asks_for_an_upgrade_and_calls_no_note_idle(team, monkeypatch):
    def no_route(*_):
        raise NoRouteError("Upgrade the gateway.")

    monkeypatch.setattr(MemoryService, "preview", no_route)
    team.approved("Use pnpm.", project=BILLING)
    for path in ("/preview", "/memories/idle"):
        answer = team.client("admin").get(path, params={"project": BILLING, "days": 0})
        assert answer.status_code == 502 and "Upgrade the gateway" in words(answer)
        assert "Use pnpm" not in answer.text


def test_a_note_for_all_projects_takes_no_branch_and_a_new_one_needs_a_place(team):
    client = team.client("member")
    for place, reason in (({"project": "", "branch": "next"}, "no branch"), ({}, "Choose where")):
        answer = client.submit("/new", text="Logs are JSON.", **place)
        assert answer.status_code == 400 and reason in words(answer) and "Logs are JSON." in answer.text
    assert not team.state()


@pytest.mark.parametrize(
    ("text", "typed", "marks"),
    [
        ("Retry policies differ.", "policy", ["policies"]),
        ("Die Straße im Café.", "STRASSE cafe", ["Straße", "Café"]),
        ("Миграции идут ночью.", "миграция", ["Миграции"]),
        ("数据库迁移在夜间运行。", "迁移", ["迁移"]),
        ("Set MAX_SIZE in .env (a+b).", "max_size .env (a+b)", ["MAX_SIZE", ".env", "(a+b)"]),
    ],
)
def test_what_matches_is_marked(text, typed, marks):
    pieces = Search(typed).pieces(text)
    assert Search(typed).matches(Memory(text)) and not Search(f"{typed} okapi").matches(Memory(text))
    assert [piece for piece, is_match in pieces if is_match] == marks
    assert "".join(piece for piece, _ in pieces) == text


def test_an_edit_that_lost_a_race_keeps_the_typed_text_and_can_be_sent_again(team):
    id, client = team.approved("Use npm."), team.client("reviewer")
    seen = team.item(id)
    team.admin.edit(id, Changes("Use yarn."))
    answer = client.submit(f"/memories/{id}/edit", item=seen, text="Use pnpm.")
    assert answer.status_code == 409 and "Use yarn." in answer.text and "Use pnpm." in answer.text
    client.submit(f"/memories/{id}/edit", item=field(answer, "item"), text="Use pnpm.\r\nNever npm.")
    assert team.admin.get(id).text.split() == ["Use", "pnpm.", "Never", "npm."]


def test_a_text_that_is_too_long_comes_back_with_the_reason(team):
    text = "word " * (MAX_TEXT // 5) + "more"
    answer = team.client("member").submit("/new", text=text, project=SHOP)
    assert answer.status_code == 400 and text in answer.text and 'role="alert"' in answer.text
    assert not team.admin.page(Selection()).memories


@pytest.mark.parametrize(("project", "scope"), [(SHOP, "project"), ("", "global")])
def test_adding_a_memory_redacts_it(team, project, scope):
    secret = "ghp_" + "aB3dE6gH9" * 4
    form = {"text": f"The bot signs in with {secret}", "tags": "ci\r\nbots", "pinned": "on"}
    answer = team.client("admin").submit("/new", project=project, **form)
    [memory] = team.admin.page(Selection()).memories
    assert (memory.scope, memory.origin, memory.pinned) == (scope, "manual", True)
    assert set(memory.tags) == {"ci", "bots"}
    assert "Saved the memory" in words(answer) and secret not in answer.text + memory.text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, "half-even PDF ledger"),
        ({"project": SHOP}, "half-even ledger"),
        ({"q": "invoice"}, "half-even PDF"),
        ({"q": "invoice", "project": BILLING}, "PDF"),
        ({"q": "invoice", "kind": "decision"}, "half-even"),
        ({"kind": "decision"}, "half-even"),
        ({"status": "forgotten"}, "faxed"),
        ({"q": "INVOICES", "status": "any"}, "half-even PDF faxed"),
        ({"q": '"open AND *'}, ""),
    ],
)
def test_search_and_filters(team, query, expected):
    team.approved("Invoices are rounded half-even.", kind="decision")
    team.approved("A PDF of the invoices is archived monthly.", project=BILLING)
    team.approved("Refunds need a ledger entry.")
    team.admin.act(team.approved("Paper invoices get faxed to the warehouse."), "forget")
    text = words(team.client("member").get("/memories", params=query))
    assert [word for word in ("half-even", "PDF", "ledger", "faxed") if word in text] == expected.split()


def test_paging_reaches_every_memory_once(team):
    count = 2 * PAGE_SIZE + 7
    team.admin.import_memories(
        [Memory(f"Shard {number} is sharded.", project=SHOP) for number in range(count)]
    )
    client, link, seen = team.client("member"), "/ui/memories", []
    while link:
        page = client.get("http://memory.test" + link).text
        seen += re.findall(r'data-item="([^"]+)"', page)
        older = re.search(r'href="([^"]+)">Older', page)
        link = older and html.unescape(older[1])
    assert len(seen) == len(set(seen)) == count


def test_a_memory_shows_its_source_and_history(team):
    id = team.propose("Refunds need a ledger entry.", source=Source("claude", "build-box", "5e55" * 4))
    team.authenticate("reviewer").act(id, "approve")
    text = words(team.client("member").get(f"/memories/{id[:8]}"))
    assert all(part in text for part in ("Claude Code", "build-box", "5e555e55", "by member", "by reviewer"))


def test_receipts_are_the_callers_own(team):
    team.approved("Invoices are rounded half-even.")
    team.authenticate("member").recall(RecallRequest("remind me how we round invoices here", SHOP))
    mine = words(team.client("member").get("/receipts"))
    assert "half-even" in mine and "Matched" in mine
    assert "No receipts yet" in words(team.client("reviewer").get("/receipts"))


def test_the_audit_trail_is_for_admins(team):
    id = team.approved("Refunds need a ledger entry.")
    assert id[:8] in words(team.client("admin").get("/audit"))
    reviewer = team.client("reviewer")
    assert reviewer.get("/audit").status_code == 403 and "/ui/audit" not in reviewer.get("/").text


def test_a_team_gateways_settings_are_only_to_read(team, box):
    client = team.client("admin")
    assert "Review policymanual" in words(client.get("/settings"))
    assert client.submit("/settings", mode="off").status_code == 403
    assert not (box.data / "config.json").exists()


def test_only_a_small_difference_is_marked():
    pieces = differences("We use Node 22.1, not Deno.", "We use node 20.4, not Deno.")
    assert [piece for piece, differs in pieces if differs] == ["22.1"]
    assert "".join(piece for piece, _ in pieces) == "We use Node 22.1, not Deno."
    assert differences("Tabs win here.", "Indent with spaces.") == [("Tabs win here.", False)]


@pytest.mark.parametrize("role", ["member", "reviewer"])
def test_a_save_names_similar_notes_and_a_way_to_replace_one(team, role):
    team.policy = "auto"
    old = team.approved("We use npm")
    shown = words(team.client(role).submit("/new", text="We switched from npm to pnpm", project=SHOP))
    assert "We use npm" in shown and old[:8] in shown and team.statuses(old) == ["active"]
    assert ("Replaces this one" if role == "reviewer" else f"--replaces {old[:8]}") in shown


def test_a_teams_page_promotes_nothing(team, tmp_path):
    id, client = team.approved("Use pnpm.", project=BILLING), team.client("admin")
    assert "Promote" not in words(client.get(f"/memories/{id}"))
    target = tmp_path / "AGENTS.md"
    answer = client.submit(f"/promote?project={BILLING}", item=team.item(id), target=str(target), write="yes")
    assert answer.status_code == 403 and not target.exists()


def test_a_long_queue_and_a_broad_search_are_counted_so_far_and_paged_to_their_end(team):
    notes = [Memory(f"Shard{n} filled{n} up.", project=BILLING, status="pending") for n in range(1_060)]
    team.admin.import_memories(notes[:60])
    team.admin.import_memories(notes[60:])
    for path in ("/?", "/memories?status=pending&q=filled&"):
        assert "of 1,000 or more" in words(team.client("admin").get(path))
        assert "1,051 to 1,060 of 1,060" in words(team.client("admin").get(f"{path}cursor=1050"))
