"""Shared by the installer's tests."""

import json
import shutil
import tomllib

from afterword.clients.config import loads_leniently
from tests.sandbox import REPOSITORY

FILES = {
    "codex": ".codex/hooks.json",
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "qwen": ".qwen/settings.json",
    "copilot": ".copilot/hooks/afterword.json",
    "opencode": ".config/opencode/afterword/hooks.json",
    "cursor": ".cursor/hooks.json",
}


def hooks_file(box, harness):
    return box.home / FILES[harness]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2) + "\n"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def group(*commands, **fields):
    return {**fields, "hooks": [{"type": "command", "command": command} for command in commands]}


def table(box, harness):
    return loads_leniently(hooks_file(box, harness).read_text())["hooks"]


def commands(box, harness, event):
    groups = table(box, harness)[event]
    return [handler["command"] for found in groups for handler in found.get("hooks", [found])]


def snapshot(folder):
    """Every path below the folder, with a file's bytes and the time it was written."""
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
        for path in folder.rglob("*")
    }


def refusal(box, *args, **options):
    """The one line of a command that must fail and leave everything as it was."""
    before = snapshot(box.root)
    result = box.cli(*args, check=False, **options)
    assert result.returncode != 0, result.stdout
    assert snapshot(box.root) == before
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def run_hook(box, command, prompt="How do we deploy the shop?", env=None):
    payload = {"session_id": "one", "cwd": str(box.project), "prompt": prompt, "source": "startup"}
    result = box.run("/bin/sh", "-c", command, stdin=json.dumps(payload), env=env)
    assert result.returncode == 0, result.stderr
    return result


def system_command(box, spec, *options, event="UserPromptSubmit"):
    """What `system-config` tells Codex to run."""
    hooks = tomllib.loads(box.cli("system-config", "--spec", spec, *options).stdout)["hooks"]
    return hooks[event][0]["hooks"][0]["command"]


def copy_repository(target):
    """What a clone holds of the package and the plugin."""
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("src", "hooks", "skills", ".claude-plugin", ".codex-plugin"):
        shutil.copytree(REPOSITORY / name, target / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, target)
    return target
