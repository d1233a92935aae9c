"""`afterword setup`, and `uninstall` after it. tests/clients/test_packaging.py has the real clients."""

import json
import os
import shutil

import pytest

from afterword import clients
from afterword.clients import claude_history
from afterword.clients.claude import folder_name
from afterword.clients.client import READ_ONLY_TOOLS
from afterword.settings import load_settings
from afterword.setup import runtime, steps
from afterword.setup.records import Record
from afterword.transcripts.catalogue import Catalogue
from afterword.workspace.project import identify
from tests.cli.support import on_terminal
from tests.sandbox import BIN
from tests.setup.support import refusal, write
from tests.transcripts.recorded import PROMPT, session
from tests.transfer.sources import claude_folder, rows, snapshot

FACT = "Staging listens on port 5433."
RULES = [f"mcp__afterword__{tool}" for tool in READ_ONLY_TOOLS]
PROGRAM = str(BIN / "afterword")


def setup(box, *names, **options):
    for name in names:
        (box.home / f".{name}").mkdir(exist_ok=True)
    return box.cli("setup", "--yes", **options).stdout


def read(box, name):
    return json.loads((box.home / name).read_bytes())


def is_followed(box, tool="claude", **options):
    return "no longer" in box.cli("import", "--from", tool, "--no-follow", **options).stdout


def offers(box):
    """Those for a home with Claude Code, without running the command."""
    record, settings, claude = Record(), load_settings(), clients.get("claude")
    survey = Catalogue(settings, identify(str(box.home), settings, record=False), everywhere=True)
    return [*steps.native_offers(record, survey, claude), *steps.index_offers(record, survey)]


def test_yes_takes_the_free_and_local_steps_in_every_project_and_only_once(box):
    (blog := box.root / "my.blog").mkdir()
    session(box, cwd=blog).turn()
    write(claude_folder(box) / "staging.md", FACT)  # and no transcript names this project
    group = f"# Task Group: blog\napplies_to: cwd={blog}\n\n## Reusable knowledge\n- Hugo builds the posts.\n"
    write(box.home / ".codex/memories/MEMORY.md", group)
    config = write(box.home / ".codex/config.toml", "# mine\n")

    shown = setup(box, "gemini", cwd=box.home)
    assert "Not taken: MCP server for Codex, Distilling, Sync." in shown and "0 problems" in shown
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


def test_a_terminal_is_asked_and_a_no_is_remembered(box):
    write(claude_folder(box) / "staging.md", FACT)
    session(box, "claude").turn()
    shown = on_terminal(box, "setup", typed="\nn\n\ny\n\n")  # MCP, its memory, sessions, distilling, sync
    assert (shown.count("[Y/n]"), shown.count("[y/N]")) == (3, 2) and "200,000 tokens" in shown
    assert f"in shop:\n  {PROMPT}" in shown and read(box, "afterword/config.json") == {
        "distill": "background"
    }
    assert "Not taken: Claude Code's own memory" in setup(box) and not rows(box)
    assert "distilling in the background" in box.cli("uninstall").stdout
    assert read(box, "afterword/config.json") == {}


def test_uninstall_stops_the_sync_that_setup_began_and_no_other(box):
    (box.home / ".copilot").mkdir()
    box.cli("remember", FACT)
    box.git("init", "--bare", remote := str(box.root / "memory.git"))
    assert "1 sent" in on_terminal(box, "setup", typed=f"n\ny\n{remote}\n")  # MCP, sync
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
    assert "following native memory in 1 project." in box.cli("uninstall", "--harness", "gemini").stdout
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
