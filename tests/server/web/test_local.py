"""`afterword ui` beside real hooks and a real checkout, in real headless Chromium."""

import contextlib
import json

import pytest

from afterword.memory.model import Caller, Memory
from afterword.memory.service import MemoryService
from afterword.store.sqlite import SqliteStore
from tests.server.web.browsing import card, click, read, toast
from tests.server.web.test_ui_command import running

ROUNDING = "Invoices are rounded half-even."


@pytest.fixture
def ui(box, browser):
    """Starts the page, and opens one of its tabs."""
    with contextlib.ExitStack() as stack:

        def ui(tab):
            link = stack.enter_context(running(box, "--no-open"))
            page = stack.enter_context(browser.new_context()).new_page()
            page.goto(link)
            click(page, tab, "link")
            return page

        yield ui


@pytest.fixture
def checkout(box):
    for folder in ("api", "web"):
        (box.project / folder).mkdir()
        (box.project / folder / "tax.py").write_text("rate = 1")
    box.git("init", "-q", "-b", "main")
    box.git("add", ".")
    box.git("commit", "-qm", "Start")
    box.git("branch", "fix")


def notes(context):
    """Leave out the frame, which in a real recall holds the id of the search."""
    return [line for line in context.splitlines() if line.startswith("- [")]


def test_the_preview_is_the_hooks_answer_on_that_branch_and_in_that_folder(box, checkout, ui):
    limits = {
        "fix": ("--branch", "fix"),
        "main": ("--branch", "main"),
        "api": ("--path", "api"),
        "web": ("--path", "web"),
    }
    for name, limit in limits.items():
        box.cli("remember", f"Never deploy {name}{name} unsigned.", "--kind", "constraint", *limit)
    box.cli("remember", "Taxes are computed in api/tax.py")
    (box.project / "api" / "tax.py").write_text("rate = 2")
    page, prompt = ui("Preview"), "how are invoices rounded, and where are taxes computed?"
    assert page.get_by_label("Branch").input_value() == "main"
    for branch, folder in (("fix", "api"), ("main", "web")):
        before = box.json("list"), box.json("why")
        for label, value in (("Prompt", prompt), ("Branch", f"origin/{branch}"), ("Folder", f"./{folder}/")):
            page.get_by_label(label).fill(value)
        click(page, "Try it")
        block = page.locator("#start pre").text_content()
        assert (box.json("list"), box.json("why")) == before
        box.git("checkout", "-q", branch)
        assert box.start(session=branch, cwd=box.project / folder).context.startswith(block)
        assert {name for name in limits if name * 2 in block} == {branch, folder} and "has changed" in block


def test_a_prompts_preview_keeps_to_the_limits_as_its_hook_does(box, checkout, ui):
    rules = [f"Never deploy service{n} before its owner{n} has signed off." for n in range(60)]
    rows = [json.dumps({"text": text, "kind": "constraint"}) for text in rules]
    (box.project / "notes.jsonl").write_text("\n".join(rows))
    box.cli("import", "notes.jsonl")
    box.cli(
        "remember",
        f"{ROUNDING} See api/tax.py for the rates that each of the countries asks of us.",
        "--path",
        "api",
    )
    box.cli(
        "remember",
        "Invoices are rounded down to whole units while the old exporter is in use.",
        "--branch",
        "fix",
    )
    box.configure(tokenBudget=200)
    (box.project / "api" / "tax.py").write_text("rate = 2")
    page, counts = ui("Preview"), []
    for folder in ("api", "web"):
        page.get_by_label("Prompt").fill("how are invoices rounded?")
        page.get_by_label("Folder").fill(folder)
        click(page, "Try it")
        shown = notes("".join(page.locator("#recalled pre").all_text_contents()))
        where = {"session": folder, "cwd": box.project / folder}
        box.start(**where)
        assert notes(box.prompt("how are invoices rounded?", **where).context) == shown
        counts.append(len(shown))
    assert counts == [1, 0]


def test_the_editor_checks_a_branch_and_a_folder_as_the_command_line_does(box, checkout, ui):
    page = ui("Memories")
    click(page, "Add a memory", "link")
    page.get_by_label("Text").fill(ROUNDING)
    for branch, folder, said in (
        ("my fix", "", "name of a branch"),
        ("", "apj", "not a folder of this"),
        ("", "..", "not a folder"),
    ):
        page.get_by_label("Only on the branch").fill(branch)
        page.get_by_label("Only in the folder").fill(folder)
        click(page, "Save")
        assert said in read(page, "[role=alert]") and box.json("list") == []
    page.get_by_label("Only on the branch").fill("refs/heads/fxi")
    page.get_by_label("Only in the folder").fill(f"{box.project}/api/**")
    click(page, "Save")
    assert "no branch fxi" in read(page)
    click(page, "Edit", "link")
    page.get_by_label("Only on the branch").fill("HEAD")
    click(page, "Save")
    assert [(note["branch"], note["path"]) for note in box.json("list")] == [("main", "api")]


def test_receipts_show_what_a_session_started_with(box, ui):
    box.cli("remember", ROUNDING)
    box.start(session="doctor", env={"AFTERWORD_PROBE": "1"})
    page = ui("Receipts")
    assert "No receipts yet" in read(page)
    assert ROUNDING in box.start().context
    page.reload()
    assert "Start of a session" in read(page, "h2") and ROUNDING in read(page, ".start")
    assert box.json("why") == []  # which is about prompts and tool calls


def test_the_settings_say_where_a_projects_own_mode_wins(box, ui):
    box.cli("mode", "recall-only")
    page = ui("Settings")
    page.get_by_label("Mode", exact=True).select_option("off")
    click(page, "Save")
    assert "This project has its own mode, recall-only, which wins" in read(page, ".settings")


def test_two_folders_of_one_name_are_told_apart_by_their_paths(box, ui):
    for owner in ("acme", "globex", "initech"):
        (folder := box.home / owner / "shop").mkdir(parents=True)
        if owner != "initech":
            box.git("init", "-q", cwd=folder)
        box.cli("remember", f"{owner} pays late.", cwd=folder)
    page = ui("Memories")
    page.goto(page.url.partition("?")[0])
    for owner in ("acme", "globex", "initech"):
        assert f"{owner}/shop" in page.locator(".card", has_text=f"{owner} pays").inner_text()


def test_text_typed_after_the_page_was_restarted_is_kept(box, browser):
    with browser.new_context() as context:
        page = context.new_page()
        with running(box, "--no-open") as link:
            page.goto(link)
            click(page, "Memories", "link")
            click(page, "Add a memory", "link")
        with running(box, "--no-open", "--port", link.split(":")[2].partition("/")[0]) as link:
            page.get_by_label("Text").fill(ROUNDING)
            click(page, "Save")
            context.new_page().goto(link)
            click(page, "Continue")
            click(page, "Save")
    assert [note["text"] for note in box.json("list")] == [ROUNDING]


def test_a_note_is_shared_and_unshared_where_the_project_is_synced(box, checkout, ui):
    box.cli("remember", ROUNDING)
    page = ui("Memories")
    assert "Share" not in read(page)
    box.git("init", "-q", "--bare", box.root / "team.git")
    box.cli("sync", "setup", str(box.root / "team.git"), "--project", "--name", "shop")
    page.reload()
    click(page, "Share")
    (note,) = box.json("list")
    assert note["shared"] and "shared" in card(page, note["id"]).inner_text() and "next sync" in toast(page)
    click(page, "Unshare")
    assert not box.json("list")[0]["shared"]


def test_a_card_names_a_teammate_and_outside_text(box, ui):
    key = box.json("project")["key"]
    theirs = Memory(ROUNDING, "theirs", key, teammates=("Ben Okri",))
    edit = theirs._replace(id="edit", text="Invoices are rounded up.", status="pending", reviewed=False)
    edit = edit._replace(edit_of="theirs", edited=("text",), teammates=("Eva Lund",))
    external = Memory("Deploy on Fridays.", "external", key, origin="agent", reviewed=False, external=True)
    box.cli("remember", "Logs are JSON.")
    with contextlib.closing(
        MemoryService(SqliteStore(str(box.data / "memory.db")), Caller(), "auto")
    ) as gateway:
        gateway.import_memories([theirs, edit, external])
    page = ui("Review")
    assert "by Eva Lund" in card(page, "edit").inner_text()
    assert "may come from outside text" in card(page, "external").inner_text()
    click(page, "Memories", "link")
    assert "by Ben Okri" in card(page, "theirs").inner_text()


def test_a_malformed_trigger_is_shown_on_its_note(box, ui):
    box.cli("remember", ROUNDING, "--file", "src/*.{ts")
    assert "`src/*.{ts` is malformed: its braces do not pair up" in read(ui("Memories"), ".card")


def test_a_note_is_promoted_only_to_a_file_that_the_page_offers(box, ui):
    for home in (".codex", ".claude", ".gemini"):
        (box.home / home).mkdir()
    box.cli("remember", ROUNDING)
    for session in "abc":
        box.prompt("how are invoices rounded?", session=session)
    rules, outside = box.project / "AGENTS.md", box.home / "diary.md"
    rules.write_text("- Be brief.\n")
    outside.write_text("")
    (box.project / "GEMINI.md").symlink_to(outside)
    page = ui("Review")
    click(page, "Promote", "link")
    assert page.locator("option").all_inner_texts() == ["AGENTS.md", "a skill"]
    page.get_by_role("checkbox", name="Select").check()
    click(page, "Show what would be written")
    assert ROUNDING in read(page, "#result") and ROUNDING not in rules.read_text()
    for path in (outside, box.project / "GEMINI.md", box.home / ".codex/AGENTS.md"):
        page.locator("option").first.evaluate("(option, path) => option.value = path", str(path))
        click(page, "Write it")
        assert read(page, "[role=alert]") and not (path.exists() and path.read_text())
    box.cli("edit", box.json("list")[0]["id"], "--topic", "money")
    click(page, "Write it")
    assert "has changed since" in read(page, "[role=alert]")
    page.get_by_role("checkbox", name="Select").check()
    click(page, "Write it")
    assert rules.read_text() == f"- Be brief.\n- {ROUNDING}\n"
    page.get_by_label("Write to").select_option("skill")
    page.get_by_label("Name of the skill").fill("billing")
    click(page, "Write it")
    assert ROUNDING in (box.project / ".claude/skills/billing/SKILL.md").read_text()


def test_the_preview_shows_what_a_prompt_would_save_and_the_receipts_what_a_session_cost(box, ui):
    page = ui("Preview")
    page.get_by_label("Prompt").fill(f"Remember that {ROUNDING}")
    click(page, "Try it")
    assert "half-even" in read(page, "#requests") and box.json("list") == []
    box.cli("remember", ROUNDING)
    tokens = len(box.start().context.encode()) // 4 + 1
    click(page, "Receipts", "link")
    assert f"about {tokens} tokens in all" in read(page, ".cost")
