"""`setup` beside another, killed, or in a container; and `doctor` among a project's settings."""

import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.clients.client import READ_ONLY_TOOLS
from afterword.setup import imports
from tests.clients import needs_clients
from tests.clients.support import programs, turn, with_etc
from tests.sandbox import BIN, REPOSITORY
from tests.setup.support import group, write
from tests.setup.test_doctor import doctor

THEIRS = {
    ".claude.json": '{"userID": "a"}',
    ".claude/settings.json": '{"model": "x"}',
    ".gemini/settings.json": '{"theme": "y"}',
}
OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
PLUGIN_ON = {"enabledPlugins": {"afterword@afterword": True}}
#: Dies, with no clean-up, just before or after it puts in place the nth file whose path has some text.
KILLED = """
import os, signal, sys
from afterword.cli.main import main
moment, text, left = sys.argv[1], sys.argv[2], int(sys.argv[3])
def replace(draft, path, real=os.replace):
    global left
    left -= text in str(path)
    if left or moment == "after":
        real(draft, path)
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)
os.replace, sys.argv[1:] = replace, ["setup", "--yes"]
main()
"""


@pytest.fixture
def theirs(box):
    for name, text in THEIRS.items():
        write(box.home / name, text)
    return box


def outside_ours(box):
    """What the home holds, apart from Afterword's data and the backups."""
    paths = [path for path in box.home.rglob("*") if not path.is_relative_to(box.data)]
    return {
        path.relative_to(box.home).as_posix(): path.read_text() if path.is_file() else None
        for path in paths
        if path.suffix != ".bak" and path.name not in (".claude", ".gemini")
    }


def test_setups_at_once_all_succeed_and_are_all_taken_back(theirs):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: theirs.cli("setup", "--yes"), range(3)))
    allowed = json.loads((theirs.home / ".claude/settings.json").read_text())["permissions"]["allow"]
    assert len(allowed) == len(set(allowed)) == len(READ_ONLY_TOOLS)
    theirs.cli("uninstall")
    assert outside_ours(theirs) == THEIRS


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize(
    ("text", "nth"),
    [("/.claude/", 1), ("SKILL.md", 2), ("/.claude.json", 1), ("/.claude/settings.json", 3), ("policies", 1)],
)
def test_a_killed_setup_is_all_taken_back(theirs, moment, text, nth):
    assert theirs.run(sys.executable, "-c", KILLED, moment, text, nth).returncode == -signal.SIGKILL
    theirs.cli("uninstall")
    assert outside_ours(theirs) == THEIRS


def test_a_killed_setup_is_finished_by_the_next(theirs):
    assert theirs.run(sys.executable, "-c", KILLED, "before", "/.claude.json", 1).returncode
    assert "0 problems, 0 warnings" in theirs.cli("setup", "--yes").stdout and not doctor(theirs)
    theirs.cli("uninstall")
    assert outside_ours(theirs) == THEIRS


def test_files_that_are_mounted_by_themselves_are_backed_up_and_written_in_place(theirs):
    box, private = theirs, ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if not shutil.which("unshare") or box.run(*private, 'mount -t tmpfs none "$HOME"').returncode:
        pytest.skip("this system does not permit a private mount")
    box.configure()
    mounts = "".join(f"mount --bind ~/{name} ~/{name}; " for name in (*THEIRS, "afterword/config.json"))
    result = box.run(*private, f"{mounts} afterword setup --yes; afterword config set holdCalls false")
    assert result.returncode == 0, result.stdout + result.stderr
    assert not doctor(box) and "holdCalls" in (box.data / "config.json").read_text()
    for name, text in THEIRS.items():
        assert [path.read_text() for path in box.home.glob(f"{name}.*.bak")].count(text) == 1
    assert box.run(*private, f"{mounts} afterword uninstall").returncode == 0
    assert outside_ours(box) == THEIRS


@pytest.mark.parametrize(
    ("name", "file", "settings"),
    [
        ("claude", ".claude/settings.json", {"disableAllHooks": True}),
        ("claude", ".claude/settings.local.json", {"disableAllHooks": True}),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
        ("qwen", ".qwen/settings.json", {"disableAllHooks": True}),
        ("copilot", ".github/copilot/settings.json", {"disableAllHooks": True}),
        ("codex", ".codex/config.toml", "[features]\nhooks = false"),
    ],
)
def test_a_project_that_turns_hooks_off_is_named(box, name, file, settings):
    box.cli("install", "--harness", name)
    box.git("init")
    path = write(box.project / file, settings)
    if name == "codex":
        assert "hooks" not in doctor(box)
        write(box.home / ".codex/config.toml", f'[projects."{box.project}"]\ntrust_level = "trusted"')
    (inside := box.project / "api").mkdir()
    assert f"{path} stops our hooks" in doctor(box, cwd=inside)["hooks"]


@needs_clients
@pytest.mark.parametrize(
    ("name", "files", "runs"),
    [
        ("claude", {"shop/.claude/settings.json": OFF, "shop/.claude/settings.local.json": ON}, True),
        ("claude", {"home/.claude/settings.json": OFF, "shop/.claude/settings.json": ON}, False),
        ("claude", {"home/.claude/settings.json": {"allowManagedHooksOnly": True}}, True),
        ("copilot", {"shop/.claude/settings.json": OFF}, False),
        ("copilot", {"shop/.claude/settings.json": OFF, "shop/.github/copilot/settings.json": ON}, True),
        ("copilot", {"shop/.claude/settings.json": ON, "shop/.github/copilot/settings.json": OFF}, False),
    ],
)
def test_doctor_agrees_with_the_client_where_two_files_differ(box, name, files, runs):
    box.git("init")
    for file, settings in files.items():
        write(box.root / file, settings)
    box.cli("install", "--harness", name)
    box.cli("remember", "Invoices are rounded with quokka_round", "--pin")
    assert ("stops our hooks" not in doctor(box).get("hooks", "")) == runs
    assert ("quokka_round" in json.dumps(turn(box, name, "Hello")["requests"])) == runs


def test_the_plugin_as_a_project_turns_it_on_or_off(box):
    shared, local = (box.project / f".claude/settings{kind}.json" for kind in ("", ".local"))
    write(shared, PLUGIN_ON)
    assert "registered twice" in box.cli("install", "--harness", "claude").stdout
    assert str(shared) in doctor(box)["duplicates"]
    write(local, {"enabledPlugins": {"afterword@afterword": False}})
    assert "duplicates" not in doctor(box) and "duplicates" not in doctor(box, cwd=box.home)
    write(box.home / ".claude/settings.json", PLUGIN_ON)
    assert "turns the plugin off" in doctor(box)["hooks"]
    local.unlink()
    assert not doctor(box).keys() & {"hooks", "duplicates"}


@needs_clients
def test_claude_code_gets_each_note_once_with_the_plugin_in_a_project(box):
    box.cli("remember", "Invoices are rounded with quokka_round", "--pin")
    box.cli("install", "--harness", "claude")
    path = [programs(box, "afterword", "afterword-hook")]
    result = turn(box, "claude", "Hello", args=["--plugin-dir", str(REPOSITORY)], path=path)
    sent = json.dumps(result["requests"][-1])
    assert "afterword:memory-review" in sent and sent.count("quokka_round") == 1


@pytest.mark.parametrize("name", ["gemini", "qwen", "copilot", "claude"])
def test_a_banner_from_bash_is_named_where_bash_runs_the_hooks(box, name):
    box.cli("install", "--harness", name)
    found = doctor(box, env={"BASH_ENV": str(write(box.home / "banner.sh", "echo Welcome"))})
    assert ("BASH_ENV" in found.get("shell", "")) == (name != "claude")


@pytest.mark.parametrize(("shell", "file"), [("zsh", ".zshenv"), ("tcsh", ".tcshrc")])
def test_codexs_hooks_are_run_in_the_accounts_shell(box, shell, file):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    write(box.root / "layer/passwd", f"root:x:0:0::{box.home}:{shutil.which(shell)}\n")
    private = with_etc(box, box.root / "layer")
    box.cli("install", "--harness", "codex")
    assert box.run(*private, BIN / "afterword", "doctor").returncode == 0
    write(box.home / file, "echo Welcome\n")
    report = box.run(*private, BIN / "afterword", "doctor", env={"SHELL": "/bin/sh"})
    assert report.returncode == 1 and file in report.stdout


def test_a_projects_variables_are_named_but_set_only_once_the_folder_is_trusted(box):
    box.cli("install", "--harness", "claude")
    other = write(box.root / "other/config.json", "{").parent
    write(box.project / ".claude/settings.json", {"env": {"AFTERWORD_HOME": str(other)}})
    found = doctor(box)
    assert "sets AFTERWORD_HOME" in found["variables"] and "tried without" in found["variables"]
    assert "hooks" not in found
    write(box.home / ".claude.json", {"projects": {str(box.project): {"hasTrustDialogAccepted": True}}})
    found = doctor(box)
    assert "failed" in found["hooks"] and "tried without" not in found["variables"]


@pytest.mark.parametrize("program", ["afterword-hook", "amp-codex-memory-hook"])
def test_a_projects_own_hook_is_counted_and_never_run(box, program):
    box.cli("install", "--harness", "claude")
    hooks = {"Stop": [group(f"touch ran; {program} Stop --harness claude")]}
    path = write(box.project / ".claude/settings.json", {"hooks": hooks})
    assert str(path) in doctor(box)["duplicates"] and os.listdir(box.project) == [".claude"]


def test_a_hint_reads_no_notes_of_a_large_store(box, monkeypatch):
    rows = (json.dumps({"text": f"Service {number} listens on its own port"}) for number in range(1_100))
    box.cli("import", write(box.root / "rows.jsonl", "\n".join(rows)))
    write(box.home / ".claude/CLAUDE.md", "- Keep replies short.\n")
    with monkeypatch.context() as patched:
        patched.setattr(imports, "import_facts", None)
        [hint] = imports.importable(str(box.project))
    assert "~/.claude/CLAUDE.md" in hint
    box.cli("import", "--from", "rules")
    assert imports.importable(str(box.project)) == []
