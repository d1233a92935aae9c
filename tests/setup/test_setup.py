"""`afterword setup`, and `uninstall` after it. tests/clients/test_packaging.py has the real clients."""

import json
import os
import re
import shutil
import sys

import pytest

from afterword.cli.common import progress
from afterword.clients import claude_history
from afterword.clients.claude import folder_name
from afterword.clients.client import READ_ONLY_TOOLS
from afterword.settings import load_settings
from afterword.setup import imports, runtime, steps
from afterword.setup.records import Record
from afterword.transcripts.catalogue import Catalogue
from afterword.transfer.importing import TOOLS
from afterword.workspace.project import identify
from tests.cli.support import on_terminal
from tests.sandbox import BIN
from tests.setup.support import refusal, write
from tests.transcripts.recorded import PROMPT, session
from tests.transfer.sources import claude_folder, rows, snapshot

FACT = "Staging listens on port 5433."
RULES = [f"mcp__afterword__{tool}" for tool in READ_ONLY_TOOLS]
PROGRAM = str(BIN / "afterword")
COUNTING_READS = """
import sys
from afterword.cli.main import main
def count(event, args):
    if event == "open" and "/memory/fact" in str(args[0]):
        sys.stderr.write("read")
sys.addaudithook(count)
main()
"""


def setup(box, *names, **options):
    for name in names:
        (box.home / f".{name}").mkdir(exist_ok=True)
    return box.cli("setup", "--yes", **options).stdout


def read(box, name):
    return json.loads((box.home / name).read_bytes())


def not_taken(shown):
    """The commands that `setup` ends with, by the step's title."""
    lines = shown.partition("Not taken.")[2].partition("\n\n")[0].splitlines()[1:]
    return dict(line.strip().split(": ", 1) for line in lines)


def is_followed(box, tool="claude", **options):
    return "no longer" in box.cli("import", "--from", tool, "--no-follow", **options).stdout


def offers(box):
    """Those for a home with Claude Code, without running the command."""
    record, settings = Record(), load_settings()
    survey = Catalogue(settings, identify(str(box.home), settings, record=False), everywhere=True)
    return [
        *imports.offers(record, survey, "claude", progress),
        *steps.index_offers(record, survey, progress),
    ]


def test_yes_takes_the_free_and_local_steps_in_every_project_and_only_once(box):
    (blog := box.root / "my.blog").mkdir()
    session(box, cwd=blog).turn()
    write(claude_folder(box) / "staging.md", FACT)  # and no transcript names this project
    group = f"# Task Group: blog\napplies_to: cwd={blog}\n\n## Reusable knowledge\n- Hugo builds the posts.\n"
    write(box.home / ".codex/memories/MEMORY.md", group)
    config = write(box.home / ".codex/config.toml", "# mine\n")

    shown = setup(box, "gemini", cwd=box.home)
    assert list(not_taken(shown)) == ["MCP server for Codex", "Distilling", "Sync"] and "0 problems" in shown
    assert f"in shop:\n  {FACT}" in shown and config.read_text() == "# mine\n"
    assert read(box, ".claude.json")["mcpServers"]["afterword"]["command"] == PROGRAM
    assert read(box, ".claude/settings.json")["permissions"] == {"allow": RULES}
    assert list(rows(box)) == [FACT] and list(rows(box, "pending", cwd=blog)) == ["Hugo builds the posts."]
    assert box.json("sessions", "list", cwd=blog)[0]["opening"] == PROMPT
    assert not (box.data / "config.json").exists()

    before = snapshot(box.root)
    assert "Done" not in setup(box, cwd=box.root) and snapshot(box.root) == before
    assert is_followed(box) and is_followed(box, "codex", cwd=blog)


def test_what_was_turned_off_stays_off_and_what_is_new_is_taken(box):
    write(claude_folder(box) / "staging.md", FACT)
    session(box, "claude").turn()
    setup(box, "gemini")
    assert is_followed(box)
    box.cli("sessions", "delete")
    box.cli("uninstall", "--harness", "gemini")
    write(box.home / ".claude.json", {})
    write(box.home / ".claude/settings.json", {"hooks": read(box, ".claude/settings.json")["hooks"]})
    before = snapshot(box.root)
    assert "Gemini CLI: left out" in setup(box) and snapshot(box.root) == before

    (blog := box.root / "blog").mkdir()
    session(box, "claude", cwd=blog).turn()
    assert "1 session in blog," in setup(box)
    assert "not indexed" in box.cli("sessions", "list", check=False).stderr


def test_two_questions_cover_every_free_step_and_the_distiller(box):
    write(claude_folder(box) / "staging.md", FACT)
    session(box, "claude").turn()
    config = write(box.home / ".codex/config.toml", "# mine\n")
    (box.home / ".gemini").mkdir()
    shown = on_terminal(box, "setup", typed="\n\n")
    first, second = shown.split("[Y/n]")
    assert all(found in first for found in ("MCP server for Claude", "1 file for shop", "1 session in shop"))
    assert "[y/N]" not in first and second.count("[y/N]") == 1 and "tokens" in second.partition("[y/N]")[0]
    assert list(rows(box)) == [FACT] and box.json("sessions", "list") and read(box, ".claude.json")
    assert config.read_text() == "# mine\n" and not (box.data / "config.json").exists()
    left = not_taken(shown)
    assert list(left) == ["MCP server for Codex", "Distilling", "Sync"]
    box.cli(*left["Distilling"].strip("`").split()[1:])
    assert "[y/" not in on_terminal(box, "setup").lower()


def test_the_second_question_gives_the_cost_of_the_latest_sessions(box):
    for _ in range(2):
        session(box, "claude").turn()
    cost = re.search(r"about [\d,]+", box.cli("distill", "--dry-run").stdout)[0]
    assert f"Your latest 2 sessions would take {cost}." in " ".join(
        on_terminal(box, "setup", typed="n\nn\n").split()
    )
    for _ in range(5):
        session(box, "claude").turn()
    assert "Your latest 5 sessions" in " ".join(on_terminal(box, "setup", typed="n\nn\n").split())


def test_a_no_to_the_free_steps_takes_none_until_a_later_yes(box):
    write(claude_folder(box) / "staging.md", FACT)
    (box.home / ".claude").mkdir(exist_ok=True)
    on_terminal(box, "setup", typed="n\nn\n")
    assert "Done" not in setup(box) + on_terminal(box, "setup", typed="\n\n")
    assert not rows(box) and not (box.home / ".claude.json").exists()
    on_terminal(box, "setup", typed="y\ny\n")
    assert list(rows(box)) == [FACT] and read(box, "afterword/config.json")["distill"] == "background"


def test_yes_with_all_takes_nothing_that_costs(box):
    session(box, "claude").turn()
    (box.home / ".codex").mkdir(exist_ok=True)
    shown = box.cli("setup", "--yes", "--all").stdout
    assert list(not_taken(shown)) == ["MCP server for Codex", "Distilling", "Sync"]
    assert not (box.data / "config.json").exists()


def test_all_asks_about_each_step_and_a_no_is_remembered(box):
    write(claude_folder(box) / "staging.md", FACT)
    session(box, "claude").turn()
    # MCP, its memory, sessions, distilling, sync
    shown = on_terminal(box, "setup", "--all", typed="\nn\n\ny\n\n")
    assert (shown.count("[Y/n]"), shown.count("[y/N]")) == (3, 2) and "200,000 tokens" in shown
    assert f"in shop:\n  {PROMPT}" in shown and read(box, "afterword/config.json") == {
        "distill": "background"
    }
    assert "Claude Code's own memory" in not_taken(setup(box)) and not rows(box)
    assert "distilling in the background" in box.cli("uninstall").stdout
    assert read(box, "afterword/config.json") == {}


def test_uninstall_stops_the_sync_that_setup_began_and_no_other(box):
    (box.home / ".copilot").mkdir()
    box.cli("remember", FACT)
    box.git("init", "--bare", remote := str(box.root / "memory.git"))
    assert "1 sent" in on_terminal(box, "setup", "--all", typed=f"n\ny\n{remote}\n")  # MCP, sync
    assert f"Stopped syncing with {remote}." in box.cli("uninstall").stdout
    assert box.json("sync", "status") == []
    box.cli("sync", "setup", remote)
    setup(box)
    assert "syncing" not in box.cli("uninstall").stdout and box.json("sync", "status")


def test_without_a_terminal_or_a_client_nothing_is_changed(box):
    assert "No coding agent" in refusal(box, "setup", "--yes")
    (box.home / ".claude").mkdir()
    assert "--yes" in refusal(box, "setup", stdin="y\n" * 9)


def test_a_failing_step_stops_no_other_and_is_tried_again(box):
    write(claude_folder(box) / "staging.md", FACT)
    write(box.home / ".gemini/settings.json", "{")
    write(box.home / ".claude.json", '{"mcpServers": []}')
    result = box.cli("setup", "--yes", check=False)
    assert result.returncode == 1 and "2 steps failed" in result.stdout and FACT in result.stdout
    assert "mcpServers is not an object" in result.stdout and read(box, ".claude.json") == {"mcpServers": []}
    write(box.home / ".claude.json", "")
    write(box.home / ".gemini/settings.json", "")
    assert "MCP server for Claude Code and Gemini CLI" in setup(box)
    assert all(read(box, name)["mcpServers"] for name in (".claude.json", ".gemini/settings.json"))


def test_uninstall_takes_back_ours_and_leaves_the_users_own(box):
    (blog := box.root / "blog").mkdir()
    session(box, "claude", cwd=blog).turn()
    write(claude_folder(box) / "staging.md", FACT)
    box.cli("import", "--from", "claude", "--follow", cwd=blog)
    box.configure(distill="background")
    mine = {"command": PROGRAM, "args": ["mcp"], "trust": True}
    files = {
        write(box.home / name, content): content.encode()
        for name, content in {
            ".claude.json": '\ufeff{\r\n\t"userID": "é",\r\n\t"mcpServers": {}\r\n}',
            ".claude/settings.json": f'{{"permissions": {{"allow": ["Bash(ls)", "{RULES[1]}"]}}}}',
            ".gemini/settings.json": json.dumps({"mcpServers": {"afterword": mine}}),
        }.items()
    }
    setup(box)
    assert sorted(read(box, ".claude/settings.json")["permissions"]["allow"]) == sorted(["Bash(ls)", *RULES])
    before = snapshot(box.root)
    assert "Would stop following" in box.cli("uninstall", "--dry-run").stdout and snapshot(box.root) == before
    assert (
        "following" not in box.cli("uninstall", "--harness", "claude").stdout
    )  # Gemini CLI still gains by it
    assert "following memory and rules in 1 project." in box.cli("uninstall", "--harness", "gemini").stdout
    assert {path: path.read_bytes() for path in files} == files
    assert not is_followed(box) and is_followed(box, cwd=blog) and list(rows(box)) == [FACT]
    assert read(box, "afterword/config.json") == {"distill": "background"}


def test_uninstall_leaves_empty_homes_empty_even_after_a_failure(box):
    setup(box, "claude", "gemini")
    servers = box.home / ".claude.json"
    whole = servers.read_text()
    write(servers, whole[:-5])
    assert "cannot be understood" in box.cli("uninstall", check=False).stderr
    write(servers, whole)
    box.cli("uninstall")
    left = [path for name in (".claude", ".gemini") for path in (box.home / name).iterdir()]
    assert [path for path in left if path.suffix != ".bak"] == []
    assert not servers.exists() and not (box.data / "setup.json").exists()


def test_the_plugin_gets_permissions_and_no_second_hooks_or_server(box):
    write(box.home / ".claude/settings.json", {"enabledPlugins": {"afterword@afterword": True}})
    assert "has the hooks already" in setup(box, check=False)
    settings = read(box, ".claude/settings.json")
    assert "hooks" not in settings and not (box.home / ".claude.json").exists()
    assert "mcp__plugin_afterword_afterword__memory_search" in settings["permissions"]["allow"]


def test_rule_files_are_pointed_out_until_the_first_question_takes_them(box):
    (blog := box.root / "blog").mkdir()
    session(box, "claude", cwd=blog).turn()
    write(box.home / ".gemini/GEMINI.md", f"- {FACT}")
    write(box.project / "AGENTS.md", "- Run make lint before each commit.")
    write(blog / ".clinerules", "- Hugo builds the posts.")

    def hints():
        findings = box.json("doctor", check=False)["findings"]
        return "".join(one["message"] for one in findings if one["check"] == "import")

    assert "~/.gemini/GEMINI.md" in hints() and "AGENTS.md" in hints()
    asked = on_terminal(box, "setup", typed="\n\n").partition("[Y/n]")[0]
    assert all(name in asked for name in ("~/.gemini/GEMINI.md", "AGENTS.md", ".clinerules")) and not hints()
    assert list(rows(box)) == [FACT] and list(rows(box, "pending")) == ["Run make lint before each commit."]
    assert list(rows(box, "pending", cwd=blog)) == ["Hugo builds the posts."]
    assert FACT in box.start().context and "Done" not in setup(box)
    box.cli("uninstall")
    assert not is_followed(box, "rules") and not hints()
    write(box.project / "AGENTS.md", "- Releases are cut on Mondays.")
    assert "AGENTS.md" in hints() and "GEMINI.md" not in hints()


def test_a_new_project_neither_undoes_nor_hides_a_no(box):
    session(box, "claude").turn()
    write(box.home / ".claude/CLAUDE.md", "- Keep replies short.")
    write(claude_folder(box) / "staging.md", FACT)
    on_terminal(box, "setup", typed="n\nn\n")
    (blog := box.root / "blog").mkdir()
    session(box, "claude", cwd=blog).turn()
    assert not_taken(setup(box)).keys() >= {"Your rule files", "Claude Code's own memory"} and not rows(box)


def test_codexs_memory_is_followed_in_a_project_that_only_it_names(box):
    session(box, "claude").turn()
    (blog := box.root / "blog").mkdir()
    group = f"# Task Group: blog\napplies_to: cwd={blog}\n\n## Reusable knowledge\n- Hugo builds the posts.\n"
    write(box.home / ".codex/memories/MEMORY.md", group)
    assert "Imported 1 memory for blog. Waiting in `afterword review`: 1." in setup(box)
    assert is_followed(box, "codex", cwd=blog)


@pytest.mark.parametrize("tool", ["claude", "codex", "o4"])
def test_the_folders_that_are_counted_are_those_that_are_read(box, tool):
    settings = load_settings()
    project = identify(str(box.project), settings)
    read_from = TOOLS[tool].read(settings, project, None).looked_in
    assert set(imports.places_of(tool, project)) == set(read_from)


def test_a_large_memory_is_read_once_by_its_import_and_by_nothing_else(box):
    for number in range(200):
        write(claude_folder(box) / f"fact{number}.md", f"Service {number} listens on port {5000 + number}.")

    def files_read(*args):
        result = box.run(sys.executable, "-c", COUNTING_READS, *args)
        assert result.returncode == 0, result.stdout
        return result.stderr.count("read"), "import --from claude" in result.stdout

    assert files_read("install") == files_read("doctor") == (0, True)
    assert files_read("setup", "--yes") == (200, False)
    assert files_read("setup", "--yes") == files_read("doctor") == (0, False)
    assert is_followed(box) and files_read("doctor") == (0, False)


def test_sending_to_a_gateway_needs_a_yes_and_a_project_that_is_off_is_left_out(box):
    write(claude_folder(box) / "staging.md", FACT)
    session(box, "claude").turn()
    box.configure(gatewayUrl="https://memory.example.test")
    memory, sessions = offers(box)
    assert memory.needs_yes and "memory.example.test" in memory.detail and not sessions.needs_yes
    box.configure()
    box.cli("mode", "off")
    assert offers(box) == []


@pytest.mark.parametrize("name", ["a-b/c.d", "a/b d", "café/.hidden"])
def test_a_project_is_found_from_the_name_of_its_memory_folder(box, name):
    for folder in (name, "a/b-", "a-b/c"):
        (box.root / folder).mkdir(parents=True)
    (box.home / "projects" / folder_name(str(box.root / name)) / "memory").mkdir(parents=True)
    assert list(claude_history.remembered_folders(str(box.home))) == [str(box.root / name)]
    shutil.rmtree(box.root / name)
    assert list(claude_history.remembered_folders(str(box.home))) == []


def test_a_clone_has_changed_only_if_what_is_installed_has(box):
    for name in ("src/afterword/__pycache__/a.pyc", "docs/install.md", "src/afterword/a.py"):
        assert not runtime.has_changed(box.project, since=1_000)
        os.utime(write(box.project / name, ""), (2_000, 2_000))
    assert runtime.has_changed(box.project, since=1_000) and not runtime.has_changed(box.project, since=3_000)
