"""The page in real headless Chromium."""

from urllib.parse import urlencode

from afterword.memory.model import Changes, RecallRequest, Source
from tests.server.web.browsing import card, click, decide, queued, read, toast
from tests.server.web.team import SHOP

TEXTS = ("Use pnpm.", "Staging resets nightly.", "Logs are JSON.", "Refunds need a ledger entry.")


def test_reviewing_by_keyboard(team, open_page):
    for text in TEXTS:
        team.propose(text)
    page = open_page()
    ids = queued(page)
    page.keyboard.type("ajjjk")  # with no card chosen, "a" does nothing
    decide(page, "a")
    decide(page, "r")  # the next card took its place
    assert team.statuses(*ids) == ["pending", "active", "rejected", "pending"]
    page.keyboard.type("xkx")
    decide(page, "A")
    assert team.statuses(*ids) == ["active", "active", "rejected", "active"]
    decide(page, "/")
    page.keyboard.type("fjord")  # letters typed into a field are not shortcuts
    assert page.get_by_label("Words").input_value() == "fjord"


def test_a_conflict_by_keyboard_with_undo(team, open_page):
    ids = team.conflict()
    page = open_page()
    assert page.locator("mark").all_inner_texts() == ["Jenkins", "Buildkite"]
    left, right = (side.bounding_box() for side in page.locator(".sides > div").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]
    page.keyboard.press("j")
    decide(page, "2")
    assert team.statuses(*ids) == ["superseded", "active"]
    decide(page, "u")
    assert team.statuses(*ids) == ["active", "pending"]


def test_shortcuts_can_be_turned_off(team, open_page):
    team.propose(TEXTS[0])
    page = open_page()
    page.keyboard.press("?")
    page.get_by_label("Use these shortcuts").uncheck()
    page.reload()
    page.keyboard.press("j")
    assert page.locator("[data-item]:focus").count() == 0


def test_everything_else_works_without_javascript(team, open_page):
    for text in TEXTS:
        team.propose(text)
    page = open_page(java_script_enabled=False)
    first, *rest = queued(page)
    click(page, "Edit", "link")
    page.get_by_label("Text").fill("The okapi service owns refunds.")
    click(page, "Save and approve")
    assert (team.admin.get(first).text, queued(page)) == ("The okapi service owns refunds.", rest)
    click(page, "Select all", "link")
    click(page, "Reject selected")
    assert team.statuses(*rest) == ["rejected"] * 3

    page.get_by_text("All projects").first.click()
    with page.expect_navigation():
        page.get_by_role("link", name=SHOP).click()
    click(page, "Memories", "link")
    page.get_by_label("Words").fill("okapi")
    click(page, "Search")
    click(page, "Pin")
    assert team.admin.get(first).pinned
    click(page, "Forget")
    assert (team.statuses(first), queued(page)) == (["forgotten"], [])
    click(page, "Undo")
    assert (team.statuses(first), queued(page)) == (["active"], [first])
    assert page.get_by_label("Words").input_value() == "okapi"


def test_a_link_to_a_memory_survives_the_sign_in(team, open_page):
    id = team.approved(TEXTS[0])
    assert queued(open_page(f"memories/{id}")) == [id]


def test_markup_stays_text_and_long_words_fit_a_phone(team, open_page, address):
    markup = "\"'></textarea><img id=planted src=x><script>document.title='ran'</script>{{ 7 * 7 }}"
    text, project = f"Invoices {markup} {'w' * 300}", f"{markup}{'p' * 100}"
    fields = {"project": project, "topic": markup, "tags": (markup,), "source": Source(markup, markup)}
    id = team.approved(text, **fields)
    team.admin.recall(RecallRequest("invoices textarea planted script", project))
    team.propose(f"Refunds {markup}", **fields)
    team.conflict()
    page = open_page(token="admin", viewport={"width": 320, "height": 640})
    for path in (
        "",
        "memories",
        f"memories/{id}/edit",
        "new",
        "memories?q=invoices+script",
        "memories/idle?days=0",
        "preview",
        f"preview?{urlencode({'project': project})}",
        "decisions",
        "receipts",
        "audit",
        "settings",
        f"memories/{id}",
    ):
        page.goto(address + path)
        assert page.locator("#planted").count() == 0 and page.title() != "ran"
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
    assert page.locator(".text").first.inner_text() == text


def test_light_and_dark_follow_the_system(open_page):
    page = open_page()
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = int(colour.removeprefix("rgb(").split(",")[0])
    assert brightness["light"] > 200 and brightness["dark"] < 50


def test_each_of_several_decisions_can_be_undone(team, open_page):
    for text in TEXTS:
        team.propose(text)
    page = open_page()
    ids = queued(page)
    for button in ("Approve", "Reject", "Approve", "Reject"):
        click(page, button)
    decide(page, "u")
    assert f"you approved “{team.admin.get(ids[2]).text}”" in toast(page)
    click(page, "Undo that too")
    assert team.statuses(*ids) == ["active", "rejected", "pending", "pending"]
    click(page, "Decisions", "link")
    click(page.locator(".card").last, "Undo")  # the oldest
    assert team.statuses(*ids) == ["pending", "rejected", "pending", "pending"] and len(queued(page)) == 1
    assert "Nothing to undo" in read(open_page("decisions", "admin"))


def test_an_edit_outlasts_the_sign_in_and_overwrites_nobody(team, open_page):
    id = team.approved(TEXTS[0])
    page = open_page(f"memories/{id}/edit")
    page.get_by_label("Text").fill("Use yarn.")
    page.get_by_label("Tags").fill("tools\nnode")
    team.callers["renewed"] = team.callers.pop("reviewer")
    team.admin.edit(id, Changes(topic="packages"))
    click(page, "Save")
    for token in ("mistyped", "renewed"):
        assert page.get_by_label("What you typed").input_value() == "Use yarn."
        page.get_by_label("Token").fill(token)
        click(page, "Sign in")
        assert token not in page.content()
    assert team.admin.get(id).text == TEXTS[0]
    click(page, "Save")
    note = team.admin.get(id)
    assert (note.text, note.tags, note.topic) == ("Use yarn.", ("tools", "node"), "packages")


def test_without_a_checkout_a_limit_is_still_normalised(team, open_page):
    page = open_page(f"new?project={SHOP}")
    page.get_by_label("Text").fill(TEXTS[0])
    page.get_by_label("Only on the branch").fill("origin/fix")
    for folder in ("/home/ana/shop/api", "../api", "C:\\shop\\api", "src/*"):
        page.get_by_label("Only in the folder").fill(folder)
        click(page, "Save")
        assert "checkout's root" in read(page, "[role=alert]")
    page.get_by_label("Only in the folder").fill(".\\src\\api/**")
    click(page, "Save")
    assert [(note.branch, note.path) for note in team.state()] == [("fix", "src/api")]


def test_projects_of_one_name_are_told_apart_by_their_remotes(team, open_page):
    keys = (
        SHOP,
        "git.example.test/globex/shop",
        "code.example.test/globex/shop",
        "git.example.test/acme/blog",
    )
    ids = [team.approved(text, project=key) for text, key in zip(TEXTS, keys, strict=True)]
    page = open_page("memories")
    shown = [
        card(page, id).locator(f'[title="{key}"]').inner_text() for id, key in zip(ids, keys, strict=True)
    ]
    assert shown == ["acme/shop", keys[1], keys[2], "blog"]


def test_a_reviewer_leaves_a_note_to_its_author(team, open_page):
    id = team.propose("I prefer short answers.")
    page = open_page()
    click(page, "Leave to its author")
    assert queued(page) == [] and "author alone" in toast(page)
    assert "yours alone" in card(open_page("memories", "member"), id).inner_text()
    click(page, "Decisions", "link")
    assert "short answers" not in read(page)
    click(page, "Undo")
    click(page, "Review", "link")
    assert queued(page) == [id]
