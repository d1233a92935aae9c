"""Decisions and their undo, in real headless Chromium."""

import pytest

from afterword.errors import UnavailableError
from afterword.memory.model import Changes, Memory, RecallRequest, Source
from afterword.memory.service import MemoryService
from tests.server.web.browsing import card, click, decide, queued, read, toast
from tests.server.web.team import SHOP

ROUNDING = "Invoices are rounded half-even."
TEXTS = ("Use pnpm.", "Staging resets nightly.", "Logs are JSON.", "Refunds need a ledger entry.")


def recalled(team, who, prompt="how are invoices rounded"):
    return [result.summary for result in team.authenticate(who).recall(RecallRequest(prompt, SHOP)).results]


@pytest.fixture
def calls(monkeypatch):
    """The names of the service's writing methods, as they are called."""
    made = []

    def noting(method):
        return lambda *args: made.append(method.__name__) or method(*args)

    for name in ("decide", "undo", "save"):
        monkeypatch.setattr(MemoryService, name, noting(getattr(MemoryService, name)))
    return made


def test_each_button_is_one_decision_whose_undo_is_exact(team, open_page, address, calls):
    old = team.approved("We ship every Friday.")
    new = team.propose("Releases are cut on Tuesdays.", replaces=old)
    first, _ = (team.propose(text) for text in TEXTS[:2])
    unshared = team.approved(TEXTS[2], "member")
    team.admin.act(unshared, "ask-forget")
    before, page = team.state(), open_page()
    for ids, button in [
        ((first,), "Reject"),
        ((first,), "Approve"),
        ((old, new), "Keep newer"),
        ((old, new), "Keep older"),
        ((old, new), "Keep both"),
        ((unshared,), "Forget it"),
        ((), "Approve selected"),
    ]:
        page.goto(address)
        calls.clear()
        if not ids:
            page.get_by_role("link", name="Select all").click()
        click(card(page, *ids) if ids else page, button)
        assert team.state() != before, button
        decide(page, "u")
        assert (team.state(), calls, card(page, old, new).count()) == (before, ["decide", "undo"], 1), button


def test_keeping_both_of_three_rivals_settles_only_that_pair(team, open_page):
    team.policy = "auto"
    a, b, c = (team.propose(f"CI runs on {name}.") for name in ("Jenkins", "Buildkite", "Drone"))
    team.admin.edit(b, Changes(conflicts=(a,)))
    team.admin.edit(c, Changes(conflicts=(a, b)))
    page = open_page()
    click(card(page, a, c), "Keep both")
    assert set(queued(page)) == {f"{a} {b}", f"{b} {c}"}


def test_a_conflict_is_settled_only_as_it_was_shown(team, open_page):
    ids = team.conflict()
    first, second = open_page(), open_page(token="admin")
    team.authenticate("member").edit(ids[1], Changes("CI runs on Travis."))
    click(first, "Keep newer")
    assert "Nothing was changed" in read(first) and "Travis" in read(first)
    assert team.statuses(*ids) == ["active", "pending"]
    click(first, "Go back", "link")
    second.reload()
    click(first, "Keep newer")
    click(second, "Keep older")
    assert "Nothing was changed" in read(second) and team.statuses(*ids) == ["superseded", "active"]


def test_two_edits_of_one_note_lose_no_field(team, open_page):
    id = team.approved(ROUNDING, tags=("money",))
    page = open_page(f"memories/{id}/edit")
    team.admin.edit(
        id, Changes("Invoices are rounded down.", tags=("money", "tax"), cues=("totals are off",))
    )
    page.get_by_label("Text").fill("Invoices are rounded up.")
    click(page, "Save")
    now = read(page, ".facts")
    assert all(
        f"{part} changed meanwhile" in now for part in ("rounded down.", "money tax", "totals are off")
    )
    before = team.state()
    click(page, "Save")
    note = team.admin.get(id)
    assert (note.text, note.tags, note.cues) == (
        "Invoices are rounded up.",
        ("money", "tax"),
        ("totals are off",),
    )
    decide(page, "u")
    assert team.state() == before


def test_a_members_edit_is_a_difference_that_waits_while_the_note_stands(team, open_page, address):
    id = team.approved(ROUNDING, "member")
    member = open_page(f"memories/{id}/edit", "member")
    member.get_by_label("Text").fill("Invoices are rounded up.")
    member.get_by_label("Tags").fill("money")
    click(member, "Save")
    assert "Your edit waits" in toast(member) and "An edit waits for a reviewer" in read(member)
    page = open_page()
    assert (page.locator("del").all_inner_texts(), page.locator("ins").all_inner_texts()) == (
        ["half-even"],
        ["up", "money"],
    )
    click(page, "Reject")
    assert recalled(team, "admin") == [ROUNDING]
    decide(page, "u")
    team.admin.edit(id, Changes("Invoices are rounded down."))  # so the difference on the page is out of date
    click(page, "Approve")
    assert "Nothing was changed" in read(page)
    page.goto(address)
    click(page, "Approve")  # which would lose that correction
    assert "Nothing was changed" in read(page) and recalled(team, "admin") == ["Invoices are rounded down."]
    team.admin.undo()
    page.goto(address)
    click(page, "Approve")
    assert "Accepted the edit" in toast(page) and recalled(team, "admin") == ["Invoices are rounded up."]


def test_the_team_gets_back_what_a_member_forgot_by_mistake(team, open_page):
    team.approved(ROUNDING, "member")
    page = open_page("memories", "member")
    click(page, "Forget")
    assert recalled(team, "reviewer") == []
    click(page, "Undo")
    assert recalled(team, "reviewer") == [ROUNDING]


def test_a_reviewer_still_sees_an_unshared_note_that_they_retired(team, open_page):
    id = team.propose(ROUNDING)
    before, page = team.state(), open_page(f"memories/{id}")
    click(page, "Forget")
    assert "forgotten" in read(page, ".card") and team.statuses(id) == ["forgotten"]
    decide(page, "u")
    assert team.state() == before


def test_a_save_offers_to_replace_a_similar_pinned_note_and_that_can_be_undone(team, open_page):
    team.policy = "auto"
    team.approved("CI runs on Jenkins.", pinned=True)
    page = open_page("new", "admin")
    page.get_by_label("Text").fill("We switched CI from Jenkins to Buildkite.")
    click(page, "Save")
    before = team.state()
    click(page, "Replaces this one")
    assert "It retired the pinned note CI runs on Jenkins." in toast(page)
    decide(page, "u")
    assert team.state() == before


def test_a_proposal_shows_its_source_and_can_replace_a_similar_note(team, open_page):
    old = team.approved("Standup is at 9:30.")
    team.approved(ROUNDING)
    source = Source("claude", "build-box", branch="rota")
    new = team.propose(
        "Standup has been pushed to 10:00.", source=source, cues=("daily call",), external=True
    )
    page = open_page()
    assert all(
        part in read(page) for part in ("Claude Code", "build-box", "rota", "daily call", "outside text")
    )
    assert page.locator(".similar span").all_inner_texts() == ["Standup is at 9:30."]
    click(page, "Replaces this one")
    assert team.statuses(old, new) == ["superseded", "active"] and "It retired Standup is at" in toast(page)


@pytest.mark.parametrize("has_script", [True, False])
def test_only_what_was_shown_is_approved(team, open_page, has_script):
    ids = [team.propose(text) for text in TEXTS[:3]]
    page = open_page(java_script_enabled=has_script)
    box = card(page, ids[2]).get_by_role("button", name="Approve").bounding_box()
    tools = page.context.new_cdp_session(page)
    tools.send("Animation.enable")
    tools.send("Animation.setPlaybackRate", {"playbackRate": 0})  # however slow this machine, no time passes
    with page.expect_navigation():
        page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.mouse.click(box["x"] + 9, box["y"] + 9)  # the second half of a double click, on the next card
    tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    late = team.propose(TEXTS[3])
    assert team.statuses(*ids) == ["pending", "pending", "active"]
    page.get_by_role("link", name="Select all").click()
    page.wait_for_selector("[form=bulk]:checked")
    click(page, "Approve selected")
    assert team.statuses(*ids, late) == ["active", "active", "active", "pending"]


def test_the_place_and_the_ticks_are_kept(team, open_page):
    team.admin.import_memories(
        [Memory(f"Shard{n} filled{n}.", project=SHOP, status="pending") for n in range(30)]
    )
    page = open_page()
    ids = queued(page)

    def place():
        ticked = page.locator("[data-item]:has(:checked)").evaluate_all("all => all.map(c => c.dataset.item)")
        focused = page.locator("[data-item]:focus")
        assert 0 <= focused.bounding_box()["y"] < page.viewport_size["height"]
        return focused.get_attribute("data-item"), ticked

    for id in (ids[2], ids[21]):
        card(page, id).get_by_role("checkbox").check()
    click(card(page, ids[19]), "Edit", "link")
    page.get_by_label("Topic").fill("shards")
    click(page, "Save")
    assert place() == (ids[19], [ids[2], ids[21]])
    decide(page, "r")
    assert place() == (ids[20], [ids[2], ids[21]])
    click(page, "Undo")
    assert place() == (ids[19], [ids[2], ids[21]])


def test_an_earlier_wording_can_be_restored(team, open_page):
    id = team.approved(ROUNDING, cues=("totals",))
    recalled(team, "reviewer")
    team.admin.edit(id, Changes("Invoices are rounded up.", cues=()))
    page = open_page("receipts")
    assert "Edited since" in read(page)
    click(page, "earlier wording", "link")
    click(page, "Restore this wording")
    assert (team.admin.get(id).text, team.admin.get(id).cues) == (ROUNDING, ("totals",))
    decide(page, "u")
    assert team.admin.get(id).text == "Invoices are rounded up."


def test_the_editor_changes_where_a_note_holds(team, open_page, address):
    id = team.approved(ROUNDING, source=Source(branch="fix-totals"))
    page = open_page(f"memories/{id}/edit", "admin")
    page.get_by_label("Only on the branch").fill("next")
    page.get_by_label("Only in the folder").fill("packages/billing/")
    click(page, "Save")
    labels = ("only on next", "only in packages/billing/", "from branch fix-totals")
    assert all(label in read(page, ".card") for label in labels)
    page.goto(f"{address}memories/{id}/edit")
    page.get_by_label("Only on the branch").clear()
    page.get_by_label("Only in the folder").clear()
    page.get_by_label("Holds in").select_option("")
    click(page, "Save")
    note = team.admin.get(id)
    assert (note.scope, note.project, note.branch, note.path) == ("global", "", "", "")


def test_what_was_typed_outlasts_a_database_that_is_down(team, open_page, monkeypatch):
    def fail(token):
        raise UnavailableError("The database is down.")

    page = open_page(f"new?project={SHOP}", "member")
    page.get_by_label("Text").fill(ROUNDING)
    page.get_by_label("Cues").fill("totals\nsums")
    with monkeypatch.context() as patch:
        patch.setattr(team, "authenticate", fail)
        click(page, "Save")
    assert page.get_by_label("What you typed").input_value() == ROUNDING
    click(page, "Try again")
    assert [(note.text, note.cues, note.project) for note in team.state()] == [
        (ROUNDING, ("totals", "sums"), SHOP)
    ]
