"""What the page says and finds, in real headless Chromium."""

import json
import time

import pytest

from afterword.memory.model import Caller, Draft, Memory, RecallRequest
from afterword.server.web.browse import AUDIT_ENTRIES
from tests.server.web.browsing import card, click, decide, queued, read, toast
from tests.server.web.team import BILLING, SHOP
from tests.server.web.test_ui_command import running

ROUNDING = "Invoices are rounded half-even."


def search(page, words, **filters):
    page.get_by_label("Words").fill(words)
    for name, value in filters.items():
        page.locator(f"select[name={name}]").select_option(value)
    click(page, "Search")


def test_conflicts_come_first_and_the_counts_are_true(team, open_page):
    team.conflict()
    old = team.approved("The request timeout is 30 seconds.")
    team.propose("The request timeout is 60 seconds.", replaces=old)
    team.admin.import_memories(
        [Memory(f"Shard{n} filled{n}.", project=SHOP, status="pending") for n in range(55)]
    )
    page = open_page()
    first = queued(page)
    assert [" " in item for item in first[:3]] == [True, True, False]
    assert "57 to decide" in read(page, "h1") and page.locator(".count").all_inner_texts() == ["2", "55"]
    click(page, "Older", "link")
    assert len({*first, *queued(page)}) == 57 and "51 to 57 of 57" in read(page)
    page.get_by_role("link", name="Select all").click()
    click(page, "Reject selected")
    assert queued(page) == first  # its own page is empty now


def test_one_search_rule_filters_first_and_counts_all(team, open_page):
    def note(n):
        text = f"Queue {n} holds invoices." if n < 988 else f"Queue {n} holds mail."
        kind, status = "decision" if n < 3 else "fact", "forgotten" if n == 2 else "active"
        return Memory(
            text,
            f"{n:04}c0ffee",
            SHOP,
            kind,
            status=status,
            author="member",
            cues=("late payments",) * (n == 1),
        )

    for start in range(0, 3_000, 1_000):
        team.admin.import_memories([note(n) for n in range(start, start + 1_000)])
    page = open_page("memories?q=invoice")
    assert "Found 987 memories" in read(page) and set(page.locator("mark").all_inner_texts()) == {"invoice"}
    search(page, "invoice", kind="decision")
    assert queued(page) == ["0001c0ffee", "0000c0ffee"]
    search(page, "invoice payment")
    assert queued(page) == ["0001c0ffee"] and page.locator("mark").all_inner_texts() == ["invoice", "payment"]
    search(page, "holding invoice", status="forgotten")
    assert queued(page) == ["0002c0ffee"] and page.locator("mark").all_inner_texts() == ["holds", "invoice"]
    search(page, "0002c0ff", status="active")
    click(page, "Show 1 memory with another status", "link")
    assert queued(page) == ["0002c0ffee"] and page.locator("mark").all_inner_texts() == ["0002c0ff"]


def test_the_page_says_which_waiting_notes_are_recalled_after_a_change_of_policy(team, open_page):
    team.policy = "auto"
    old = team.propose(ROUNDING)
    team.policy = "manual"
    new = team.propose("Refunds need a ledger entry.")
    found = team.admin.recall(RecallRequest("how are invoices rounded; refunds need a ledger entry?", SHOP))
    assert [result.id for result in found.results] == [old]
    page = open_page()
    assert "1 memory can still be recalled" in read(page)
    assert "in use" in card(page, old).inner_text() and "not recalled" in card(page, new).inner_text()


def test_a_member_is_offered_an_empty_project_and_told_who_will_see_the_note(team, open_page, address):
    team.callers["member"] = Caller("member", "member", (BILLING,))
    page = open_page("new", "member")
    assert "Everyone on a project sees its notes, once a reviewer" in read(page)
    page.get_by_label("Text").fill(ROUNDING)
    click(page, "Save")
    assert [note.project for note in team.state()] == [BILLING] and "once a reviewer approves" in toast(page)
    team.callers["member"] = Caller("member", "member", (BILLING, SHOP))
    page.goto(address + "new")
    assert page.locator("select[name=project]:invalid").count() == 1  # with two, nothing is chosen for them
    page.get_by_label("Text").fill("Keep replies short.")
    page.get_by_label("Holds in").select_option(label="all my projects (only I see it)")
    click(page, "Save")
    assert "for you alone" in toast(page)


def test_a_link_to_a_project_outside_the_grant_has_a_way_out(open_page):
    page = open_page(f"memories?project={SHOP}", "outsider")
    assert "not granted" in read(page)
    click(page, "Go to your projects", "link")
    assert "Nothing to review" in read(page)


def test_pinning_a_note_that_has_no_room_warns(team, open_page):
    short, long = team.approved(ROUNDING), "a" * 16
    team.admin.import_memories(
        [Memory("发票金额按银行家舍入法处理。" * 140, long, SHOP)]
    )  # as 0.2.0 could save it
    team.admin.act(short, "pin")
    page = open_page("memories")
    assert "no room" not in read(page)
    click(card(page, long), "Pin")
    assert ["no room" in card(page, id).inner_text() for id in (short, long)] == [False, True]


def test_idle_notes_are_cleared_in_one_step(team, open_page):
    old = {"project": SHOP, "created_at": int(time.time()) - 90 * 86_400}
    idle = [Memory(f"Shard{n} filled{n}.", f"idle{n}", **old) for n in range(60)]
    kept = [
        Memory(ROUNDING, "used", needed=3, **old),
        Memory("Never push to main.", kind="constraint", **old),
    ]
    team.admin.import_memories([*idle, *kept, Memory("Logs are JSON.", project=SHOP)])
    before, page = team.state(), open_page("memories")
    assert "needed in 3 sessions" in card(page, "used").inner_text()
    click(page, "Idle notes", "link")
    card(page, "idle7").get_by_role("checkbox").uncheck()
    click(page, "Forget selected")
    assert queued(page) == ["idle7"] and sum(note.status == "forgotten" for note in team.state()) == 59
    decide(page, "u")
    assert team.state() == before


def test_the_audit_trail_is_paged_by_person_and_project(team, open_page):
    member = team.authenticate("member")
    for n in range(AUDIT_ENTRIES + 5):
        member.save(Draft(f"Shard{n} filled{n}.", SHOP))
    member.save(Draft(ROUNDING, BILLING))
    team.approved("Logs are JSON.")
    page = open_page(f"audit?project={SHOP}", "admin")
    click(page, "member", "link")
    assert page.locator("tbody tr").count() == AUDIT_ENTRIES
    assert "admin" not in read(page, "tbody") and BILLING not in read(page, "tbody")
    click(page, "Older", "link")
    assert page.locator("tbody tr").count() == 5


@pytest.mark.parametrize("budget", [200, 2_400])
def test_the_preview_agrees_with_the_hooks(box, browser, budget):
    box.configure(tokenBudget=budget)
    rules = [
        f"Never deploy service{n} before its owner{n} has signed off in the tracker." for n in range(150)
    ]
    facts = [ROUNDING, *(f"Invoices in {name} are rounded to whole units. " * 6 for name in ("yen", "won"))]
    rows = [{"text": text, "kind": "constraint" if text in rules else "fact"} for text in rules + facts]
    (box.project / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    box.cli("import", "notes.jsonl")
    with running(box, "--no-open") as link, browser.new_context() as context:
        page = context.new_page()
        page.goto(link)
        click(page, "Preview", "link")
        block = page.locator("pre").text_content()
        shown = {}
        for prompt in ("how are the invoices rounded, zzyzx?", "ok, go ahead"):
            page.get_by_label("Prompt").fill(prompt)
            click(page, "Try it")
            shown[prompt] = queued(page.locator("#recalled"))
            assert "zzyzx" not in page.url
        assert "too slight" in read(page, "#recalled")
    assert b"zzyzx" not in box.stored_bytes()
    assert "left out" in block and box.start().context.startswith(block)
    for prompt, ids in shown.items():
        given = [line[3:11] for line in box.prompt(prompt).context.splitlines() if line.startswith("- [")]
        assert given == [id[:8] for id in ids if id[:8] not in block] and bool(ids) == ("zzyzx" in prompt)
