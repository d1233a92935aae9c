"""The user's story, through the real program: install, run what it wrote, uninstall."""

import codecs
import json
import re
import shlex
import shutil
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from afterword import clients
from tests.sandbox import CONTINUE
from tests.setup.support import commands, group, hooks_file, refusal, run_hook, snapshot, table, write

EVERY = [arg for name in clients.NAMES for arg in ("--harness", name)]


def another_environment(folder):
    """An environment that has Afterword by way of this one's packages. Returns its Python."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "shared.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    return folder / "bin" / "python"


@pytest.mark.parametrize("name", clients.NAMES)
def test_the_written_command_recalls(box, name):
    box.cli("install", "--harness", name)
    box.cli("remember", "We deploy the shop with make ship")
    (command,) = commands(box, name, clients.get(name).event_name("UserPromptSubmit"))
    assert shlex.split(command)[0].startswith(str(box.home) if name == "codex" else "$HOME/")
    assert "make ship" in run_hook(box, command).stdout
    for skill in ("agent-memory", "memory-review"):
        assert f"name: {skill}\n" in Path(clients.get(name).home(), f"skills/{skill}/SKILL.md").read_text()


def test_fresh_files_follow_each_host(box):
    box.cli("install", *EVERY)
    assert list(json.loads(hooks_file(box, "codex").read_text())) == ["hooks"]
    assert list(table(box, "codex")) == [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "SubagentStart",
        "PostToolUse",
        "PreToolUse",
    ]
    assert list(table(box, "gemini")) == [
        "SessionStart",
        "BeforeAgent",
        "AfterAgent",
        "AfterTool",
        "BeforeTool",
    ]
    names = ("codex", "claude", "gemini", "qwen")
    timeouts = [table(box, name)["SessionStart"][0]["hooks"][0]["timeout"] for name in names]
    assert timeouts == [30, 30, 30_000, 30]


def test_it_sets_up_only_what_it_finds(box):
    assert "No coding agent" in refusal(box, "install")
    (box.home / ".claude").mkdir()
    box.cli("install")
    assert hooks_file(box, "claude").exists() and not (box.home / ".codex").exists()


def test_moved_homes(box):
    (box.home / ".claude").mkdir()
    box.cli("install", "--codex-home", "../elsewhere")
    assert (box.root / "elsewhere/hooks.json").exists() and not any((box.home / ".claude").iterdir())
    box.cli("install", env={"CLAUDE_CONFIG_DIR": str(box.root / "elsewhere"), "CODEX_HOME": " "})
    assert (box.root / "elsewhere/settings.json").exists() and not any((box.home / ".claude").iterdir())


def test_uninstall_leaves_everything_else(box):
    originals = {
        hooks_file(box, "codex"): json.dumps({"hooks": {"Stop": [group("./mine.sh")]}}, indent="\t"),
        hooks_file(box, "claude"): '{ "model" : "x",\n    "n": 1.50, "hooks": {"Stop": []} }',
        box.home / ".codex/config.toml": "# mine\r\nmodel = 'x'\r\n",
        box.home / ".codex/skills/mine/SKILL.md": "mine",
    }
    for path, text in originals.items():
        write(path, text)
    box.cli("install", *EVERY)
    assert commands(box, "codex", "Stop")[0] == "./mine.sh"
    (backup,) = box.home.glob(".codex/hooks.json.*.bak")
    assert backup.read_text() == originals[hooks_file(box, "codex")]
    box.cli("remember", "Invoices are rounded half-even")
    box.cli("uninstall")
    left = {path for path in box.home.glob(".*/**/*") if path.is_file() and path.suffix != ".bak"}
    assert {path: path.read_bytes().decode() for path in left} == originals
    assert len(box.json("list")) == 1
    assert "Nothing to remove" in box.cli("uninstall").stdout


def test_an_identical_rerun_and_a_dry_run_write_nothing(box):
    write(hooks_file(box, "claude"), {"model": "x", "env": {"HIDDEN": "private-value"}, "theme": "dark"})
    before = snapshot(box.root)
    preview = box.cli("install", "--dry-run", "--gateway-url", "https://memory.example.test").stdout
    assert "+++" in preview and "afterword-hook Stop" in preview and "private-value" not in preview
    assert snapshot(box.root) == before
    box.cli("install")
    before = snapshot(box.home / ".claude")
    assert "already" in box.cli("install").stdout
    assert "-" in box.cli("uninstall", "--dry-run").stdout
    assert snapshot(box.home / ".claude") == before


def test_another_environment_changes_no_command_and_its_loss_fails_open(box):
    box.cli("install", "--harness", "codex")
    before = hooks_file(box, "codex").read_bytes()
    python = another_environment(box.root / "My Tools (x)/it's $here")
    assert box.run(python, "-m", "afterword", "install").returncode == 0
    assert hooks_file(box, "codex").read_bytes() == before
    (command,) = commands(box, "codex", "UserPromptSubmit")
    box.cli("remember", "We deploy the shop with make ship")
    assert "make ship" in run_hook(box, command).stdout

    next(python.parents[1].rglob("shared.pth")).unlink()
    assert run_hook(box, command).stdout.strip() == CONTINUE
    shutil.rmtree(python.parents[1])
    assert run_hook(box, command).stdout.strip() == CONTINUE
    shutil.rmtree(box.home / ".codex/afterword")
    assert run_hook(box, command).stdout.strip() == CONTINUE


def test_a_home_with_an_awkward_name(box):
    home = box.root / "My Tools (x)/it's $here/señal"
    for _ in range(2):
        box.cli("install", "--codex-home", home, env={"LC_ALL": "C"})
    (found,) = json.loads((home / "hooks.json").read_text())["hooks"]["UserPromptSubmit"]
    assert run_hook(box, found["hooks"][0]["command"]).stderr == ""


def test_nothing_is_imported_from_the_project(box):
    box.cli("install", "--harness", "claude")
    for name in ("afterword/__init__.py", "json.py", "sitecustomize.py"):
        write(box.project / name, "open('imported', 'w')")
    for path in (".", str(box.project)):
        result = run_hook(box, commands(box, "claude", "UserPromptSubmit")[0], env={"PYTHONPATH": path})
        assert result.stderr == "" and not (box.project / "imported").exists()


def test_an_environment_that_needs_pythonpath_is_refused(box):
    venv.create(box.root / "bare", symlinks=True)
    paths = {"PYTHONPATH": ":".join(filter(None, sys.path))}
    result = box.run(
        box.root / "bare/bin/python", "-m", "afterword", "install", "--harness", "codex", env=paths
    )
    assert result.returncode == 1 and "PYTHONPATH" in result.stderr
    assert not hooks_file(box, "codex").exists()


def test_a_link_stays_and_its_target_keeps_its_mode(box):
    target = write(box.home / "dots/agent.json", {"model": "x"})
    target.chmod(0o640)
    (box.home / ".claude").mkdir()
    hooks_file(box, "claude").symlink_to(target)
    box.cli("install")
    assert hooks_file(box, "claude").is_symlink() and "afterword-hook" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640
    assert list(target.parent.iterdir()) == [target]


def test_a_read_only_file_gets_a_snippet_that_completes_the_install(box):
    path = write(hooks_file(box, "claude"), {"model": "x"})
    path.chmod(0o444)
    assert "read-only" in refusal(box, "install")
    snippet = json.loads(box.cli("install", check=False).stdout)
    path.unlink()
    write(path, {"model": "x", **snippet}).chmod(0o444)
    box.cli("install")
    assert run_hook(box, commands(box, "claude", "Stop")[0]).stderr == ""
    assert "read-only" in refusal(box, "uninstall")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_bom_crlf_and_accents_under_an_ascii_locale(box, name):
    original = '{\r\n  "description": "señal ✓"\r\n}\r\n'.encode()
    path = write(hooks_file(box, name), codecs.BOM_UTF8 + original)
    box.cli("install", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert "señal ✓".encode() in path.read_bytes() and b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    box.cli("uninstall")
    # Codex cannot read a file that has the mark.
    assert path.read_bytes() == (codecs.BOM_UTF8 if name == "claude" else b"") + original


@pytest.mark.parametrize(
    "content",
    [
        '{"model": "x",',
        "[]",
        '{"hooks": 3}',
        '{"hooks": {"Stop": {}}}',
        '{"a": NaN}',
        '{\n// mine\n"model": "x",\n}',
        "{}".encode("utf-16"),
        "[" * 100_000,
        " " * 10_000_001,
    ],
    ids=lambda content: repr(content[:12]),
)
def test_an_unusable_file_stops_every_harness(box, content):
    (box.home / ".codex").mkdir()
    path = write(hooks_file(box, "claude"), content)
    assert str(path) in refusal(box, "install")


def test_codex_is_warned_of_a_key_that_voids_the_file(box):
    write(hooks_file(box, "codex"), {"$schema": "x"})
    assert "Remove: $schema" in box.cli("install").stdout


def test_reinstall_replaces_our_entry_in_place(box):
    stale = "/old/venv/bin/afterword-hook Stop --harness codex"
    others = ["log && afterword-hook Stop", "/bin/not-afterword-hook Stop", "afterword-hook Stop | tee x"]
    write(hooks_file(box, "codex"), {"hooks": {"Stop": [group(stale), *map(group, others), group(stale)]}})
    box.cli("install")
    first, *rest = commands(box, "codex", "Stop")
    assert str(box.home) in first and rest == others
    box.cli("uninstall")
    assert table(box, "codex")["Stop"] == [{"hooks": []}, *map(group, others)]
    box.cli("install")
    assert commands(box, "codex", "Stop") == [*others, first]  # an empty group may be the user's own


@pytest.mark.parametrize(("name", "left"), [("claude", ["./lint.sh"]), ("codex", ["exit 0", "./lint.sh"])])
def test_a_shared_group_keeps_the_users_handler(box, name, left):
    box.cli("install", "--harness", name)
    hooks = table(box, name)
    hooks["Stop"] = [group(*commands(box, name, "Stop"), "./lint.sh", matcher="x")]
    write(hooks_file(box, name), {"hooks": hooks})
    box.cli("install")
    box.cli("uninstall")
    assert table(box, name) == {"Stop": [group(*left, matcher="x")]}


def test_skills_that_are_not_ours_are_refused_and_kept(box):
    skill = write(box.home / ".codex/skills/agent-memory/SKILL.md", "mine")
    assert str(skill.parent) in refusal(box, "install")
    assert str(skill.parent) in refusal(box, "install", "--replace-npm")
    shutil.rmtree(skill.parent)
    box.cli("install")
    skill.write_text("edited")
    assert str(skill.parent) in refusal(box, "install")
    assert "Kept" in box.cli("uninstall").stdout
    assert skill.read_text() == "edited" and not (box.home / ".codex/skills/memory-review").exists()


def test_an_upgrade_replaces_the_older_skills(box):
    from afterword.base.lean import digest_bytes

    box.cli("install", "--harness", "codex")
    path, skill = box.home / ".codex/afterword/manifest.json", box.home / ".codex/skills/agent-memory"
    record, current = json.loads(path.read_text()), (skill / "SKILL.md").read_text()
    for name in ("SKILL.md", "retired.md"):
        write(skill / name, "older")
        record["files"][f"skills/agent-memory/{name}"] = digest_bytes(b"older")
    write(path, record)
    box.cli("install")
    assert {path.name: path.read_text() for path in skill.iterdir()} == {"SKILL.md": current}


@pytest.mark.parametrize("content", ["{", {"format": 2}, {"files": {"../.profile": "0"}}])
def test_a_manifest_that_cannot_be_used(box, content):
    path = write(box.home / ".codex/afterword/manifest.json", content)
    assert str(path) in refusal(box, "install")
    assert str(path) in refusal(box, "uninstall")


def test_replacing_the_npm_package(box):
    theirs = (
        "npx -p @staticeng/codex-agent-memory amp-codex-memory-hook Stop --gateway-url https://m.example.test"
    )
    write(hooks_file(box, "codex"), {"hooks": {"Stop": [group(theirs), group("./mine.sh")]}})
    write(box.home / ".codex/skills/agent-memory/SKILL.md", "theirs")
    write(box.home / ".codex/skills/agent-memory/agents/openai.yaml", "theirs too")
    assert "--replace-npm" in refusal(box, "install")
    box.cli("install", "--replace-npm")
    ours, mine = commands(box, "codex", "Stop")
    assert "afterword-hook Stop" in ours and mine == "./mine.sh"
    saved = {path.read_text() for path in box.home.glob(".codex/skills.*.bak/**/*") if path.is_file()}
    assert saved == {"theirs", "theirs too"}
    assert theirs in next(box.home.glob(".codex/hooks.json.*.bak")).read_text()
    assert json.loads((box.data / "config.json").read_text()) == {"gatewayUrl": "https://m.example.test"}
    assert "already" in box.cli("install").stdout


def test_the_npm_packages_settings_alone_stop_nothing(box):
    write(box.home / ".codex/agent-memory-platform/config.json", {"gatewayUrl": "https://m.example.test"})
    assert "https://m.example.test" in box.cli("install").stdout


def test_the_gateway_url_is_checked_and_saved(box):
    assert "gatewayUrl" in refusal(box, "install", "--harness", "codex", "--gateway-url", "ftp://x")
    box.cli("install", "--harness", "codex", "--gateway-url", "https://m.example.test")
    assert json.loads((box.data / "config.json").read_text()) == {"gatewayUrl": "https://m.example.test"}
    assert "example.test" not in hooks_file(box, "codex").read_text()


@pytest.mark.parametrize(
    ("name", "event", "tools"),
    [
        ("codex", "PostToolUse", ["Bash", "apply_patch", "mcp__a__b"]),
        ("claude", "PostToolUse", ["Bash", "Read", "Edit", "WebFetch", "mcp__a__b"]),
        ("gemini", "AfterTool", ["run_shell_command", "read_file", "web_fetch"]),
    ],
)
def test_each_tool_runs_one_hook(box, name, event, tools):
    box.cli("install", "--harness", name)
    matchers = [group["matcher"] for group in table(box, name)[event]]
    assert [sum(bool(re.search(matcher, tool)) for matcher in matchers) for tool in tools] == [1] * len(tools)


def test_an_upgrade_only_appends_to_the_tool_hook_of_version_0_1(box):
    box.cli("install", "--harness", "codex")
    settings = json.loads(hooks_file(box, "codex").read_text())
    ours, added = settings["hooks"]["PostToolUse"]
    assert ours["matcher"] == "^(mcp__|read_mcp_resource|web).*"
    settings["hooks"]["PostToolUse"] = before = [ours, {"hooks": [{"type": "command", "command": "lint"}]}]
    hooks_file(box, "codex").write_text(json.dumps(settings))
    box.cli("install", "--harness", "codex")
    assert table(box, "codex")["PostToolUse"] == [*before, added]


def test_installs_at_the_same_time_give_one_handler(box):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: box.cli("install", "--harness", "codex"), range(4)))
    assert len(commands(box, "codex", "Stop")) == 1


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell (pwsh) is not installed")
def test_the_powershell_command_runs_and_fails_open(box):
    from afterword.setup.commands import for_powershell

    program = write(
        box.root / "My Tools (x)/it's ‘$here’/afterword-hook", '#!/bin/sh\necho "$@"; cat; exit 2'
    )
    program.chmod(0o700)
    argv = [shutil.which("pwsh"), "-NoProfile", "-Command", for_powershell([str(program), "Stop"])]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    ran = box.run(*argv, stdin="{}", env=quiet)
    program.unlink()
    missing = box.run(*argv, env=quiet)
    assert [(r.returncode, r.stdout.strip()) for r in (ran, missing)] == [(0, "Stop\n{}"), (0, CONTINUE)]
