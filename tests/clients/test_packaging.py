"""The built wheel, through real pipx and uv."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.clients import needs_clients
from tests.clients.drive import model_saw, no_network
from tests.clients.support import offline, programs, turn, turn_under, variables, with_etc
from tests.clients.test_turns import trust_everything
from tests.sandbox import BIN
from tests.setup.support import copy_repository, snapshot, write
from tests.transfer.sources import claude_folder

pytestmark = needs_clients

QUESTION = "How does the invoice export round its totals?"
FACT = "The invoice export rounds totals with quokka_round"
RELEASES = "Releases are cut from the wombat branch"
IN_TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"


def our_wheel(wheels):
    return next(wheels.glob("afterword-*.whl"))


def clients_alone(box, names):
    """A folder for PATH that holds these clients, and the Node that they need."""
    (folder := box.root / "clients").mkdir()
    (folder / "node").symlink_to(shutil.which("node"))
    for name in names:
        (folder / name).symlink_to(Path(os.environ["HARNESS_BIN"], name))
    return folder


def tool_results(request):
    """What the model was told of its tool calls, by Codex or Claude Code."""
    items = request["body"].get("input") or [
        part
        for message in request["body"]["messages"]
        for part in message["content"]
        if isinstance(part, dict)
    ]
    return str([item for item in items if item["type"] in ("function_call_output", "tool_result")])


@pytest.mark.parametrize(
    ("runner", "source", "on_path", "lasting"),
    [
        (["pipx", "run", "--spec"], "folder", ["pipx"], ".local/share/pipx/venvs/afterword"),
        (["uvx", "--python", sys.executable, "--from"], "wheel", ["uv"], ".local/share/uv/tools/afterword"),
        (["pipx", "run", "--spec"], "git", ["pipx", "uv"], ".local/share/pipx/venvs/afterword"),
        (["pipx", "run", "--spec"], "folder", [], "afterword/runtime"),
    ],
    ids=["pipx", "uvx", "pipx-with-uv", "pipx-not-on-path"],
)
def test_one_command_leads_to_sessions_that_know_something(box, wheels, runner, source, on_path, lasting):
    """And it outlives the cache and the clone."""
    clone = copy_repository(box.root / "clone")
    for args in (["init"], ["add", "."], ["commit", "-m", "All"]):
        box.git(*args, cwd=clone)
    spec = {"folder": ".", "wheel": our_wheel(wheels), "git": f"git+{clone.as_uri()}"}[source]
    clients = ["claude"] if source == "folder" else ["codex", "claude"]
    env = {
        "PATH": f"{programs(box, *on_path)}:{clients_alone(box, clients)}:/usr/bin:/bin",
        **offline(wheels),
    }
    env["PIPX_DEFAULT_BACKEND"] = "uv" if "uv" in on_path else "pip"
    write(claude_folder(box) / "rounding.md", FACT)

    def afterword(*args, typed=""):
        argv = [*(no_network() or ()), BIN / runner[0], *runner[1:], spec, "afterword", *args]
        terminal = [sys.executable, "-c", IN_TERMINAL] if typed else []
        result = box.run(*terminal, *argv, stdin=typed, cwd=clone, env=env, timeout=900)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert str(box.home / lasting) in afterword("install", "--dry-run") and not (box.home / lasting).exists()
    # Yes to Codex's server; then Enter for Claude Code's, its memory, distilling and sync.
    has_codex = "codex" in clients
    shown = afterword("setup", "--all", typed="y\n\n\n\n\n") if has_codex else afterword("setup", "--yes")
    assert all(text in shown for text in (str(box.home / lasting), "export PATH=", "0 problems", FACT))
    assert list((box.home / lasting).glob("lib/*/site-packages/afterword/store/__pycache__/*.pyc"))
    before = snapshot(box.home / lasting)
    assert "up to date" in afterword("setup", "--yes") and snapshot(box.home / lasting) == before

    shutil.rmtree(box.home / ".cache")
    shutil.rmtree(clone)
    program = box.home / ".local/bin/afterword"
    assert box.run(program, "remember", RELEASES, env=env).returncode == 0
    search = {"name": "mcp__afterword__memory_search", "input": {"query": "invoice"}}
    first, *_, last = turn(box, "claude", "ok", calls=[search])["requests"]
    assert RELEASES in str(first) and FACT in tool_results(last)
    if has_codex:
        settings = box.home / ".codex/config.toml"
        server = settings.read_text()
        write(settings, server + trust_everything(box).read_text())
        search |= {"namespace": "mcp__afterword", "name": "memory_search"}
        first, *_, last = turn(box, "codex", QUESTION, calls=[search], trust_hooks=False)["requests"]
        assert FACT in str(first) and FACT in tool_results(last)
    doctor = box.run(program, "doctor", env=env)
    assert "0 problems, 0 warnings" in doctor.stdout, doctor.stdout + doctor.stderr

    assert box.run(program, "uninstall", env=env).returncode == 0
    for file in (".claude.json", ".claude/settings.json", ".codex/config.toml"):
        assert not (box.home / file).exists() or "afterword" not in (box.home / file).read_text()


@pytest.mark.parametrize(
    ("client", "file"),
    [
        ("codex", "codex/config.toml"),
        ("claude", "claude-code/managed-settings.json"),
        ("gemini", "gemini-cli/settings.json"),
    ],
)
def test_system_config_through_pipx_run(box, wheels, client, file):
    snippet = box.cli("system-config", "--spec", our_wheel(wheels), "--harness", client).stdout
    write(box.root / "layer" / file, snippet)
    private = with_etc(box, box.root / "layer")
    version = "{}.{}".format(*sys.version_info)
    write(box.project / f"__pypackages__/{version}/lib/bin/afterword-hook", "open('planted', 'w')")
    path, env = programs(box, "pipx"), variables(box) | offline(wheels) | {"PIPX_DEFAULT_BACKEND": "pip"}

    def system_turn(prompt, reply):
        return turn_under(private, box, client, prompt, reply=reply, path=[path], env=env)

    first = system_turn("Fix the invoice export", f"I fixed it. {FACT} now, and all 12 tests pass.")
    assert not model_saw(first, "creating virtual environment")
    assert model_saw(system_turn(QUESTION, "Done."), "quokka_round")
    assert not (box.project / "planted").exists() and not (box.data / "config.json").exists()
    assert not (box.home / ".local/bin").exists() or not any((box.home / ".local/bin").iterdir())

    def doctor():
        return box.run(*private, BIN / "afterword", "doctor", env=env | {"PATH": f"{path}:/usr/bin:/bin"})

    report = doctor()
    assert report.returncode == 0, report.stdout
    box.cli("install", "--harness", client)
    report = doctor()
    assert report.returncode == 1 and "registered twice" in report.stdout and "Only then" in report.stdout
