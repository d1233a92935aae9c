"""The plugin, and that it says the same as the installer and `system-config`."""

import json
import tomllib

import pytest

from afterword import __version__
from afterword.base.folders import COPIES
from afterword.settings import DEADLINES
from afterword.setup import mcp
from tests.sandbox import CONTINUE, REPOSITORY
from tests.setup.support import hooks_file, run_hook, snapshot, table, write


def load(name):
    return json.loads((REPOSITORY / name).read_text())


def handlers(hooks):
    return {event: groups[0]["hooks"][0] for event, groups in hooks.items()}


PLUGIN = handlers(load("hooks/hooks.json")["hooks"])


def plugin_variables(name):
    return {
        "CLAUDE_PLUGIN_ROOT": str(REPOSITORY),
        **({"PLUGIN_ROOT": str(REPOSITORY)} if name == "codex" else {}),
    }


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_three_routes_run_the_same_hooks(box, name):
    box.cli("install", "--harness", name)
    snippet = box.cli("system-config", "--spec", "afterword==1", "--harness", name).stdout
    system = handlers((tomllib.loads if name == "codex" else json.loads)(snippet)["hooks"])
    installed = handlers(table(box, name))
    plugin = {event: PLUGIN[event] for event in PLUGIN if name != "codex" or not event.endswith("Failure")}
    assert list(installed) == list(plugin) == list(system)

    for program, skipped in (
        (f".{name}/afterword/afterword-hook", 0),
        ("bin/afterword-hook", 0),
        ("python", 4),
    ):
        write(box.home / program, f'#!/bin/sh\nshift {skipped}; echo "$@"').chmod(0o700)
    make_copy = f'#!/bin/sh\ncopy={COPIES}/$8; mkdir -p "$copy/bin"; cp ~/python "$copy/bin"'
    write(box.home / "bin/pipx", make_copy).chmod(0o700)
    env = {"PATH": f"{box.home}/bin:/usr/bin:/bin", **plugin_variables(name)}
    hooks_file(box, name).unlink()  # or the plugin's hooks would give way
    for event, handler in plugin.items():
        assert installed[event] | {"command": ""} == handler | {"command": ""}
        assert handler["timeout"] > DEADLINES[1]
        for other in (handler, installed[event], system[event]):
            assert other.get("statusMessage") == handler.get("statusMessage")
            assert run_hook(box, other["command"], env=env).stdout == f"{event} --harness {name}\n"


@pytest.mark.parametrize(
    ("name", "file", "settings"),
    [
        ("claude", ".claude/settings.json", {"enabledPlugins": {"afterword@afterword": True}}),
        ("codex", ".codex/config.toml", '[plugins."afterword@afterword"]\nenabled = true'),
    ],
)
def test_install_adds_no_hooks_beside_the_plugins(box, name, file, settings):
    home = write(box.home / file, settings).parent
    (box.home / ".gemini").mkdir()
    before = snapshot(home)
    for flags in (["--dry-run"], ["--harness", name], []):
        assert "has the hooks already, by the plugin" in box.cli("install", *flags).stdout
    assert snapshot(home) == before and table(box, "gemini")


def test_the_plugins_hook_gives_way_only_where_claude_code_runs_the_users_own(box):
    box.cli("remember", "Invoices are rounded half-even", "--pin")
    box.cli("install", "--harness", "claude")

    def gives_notes(**env):
        result = run_hook(box, PLUGIN["SessionStart"]["command"], env=plugin_variables("claude") | env)
        return "half-even" in result.stdout

    assert not gives_notes()
    assert gives_notes(PLUGIN_ROOT=str(REPOSITORY)) and gives_notes(QWEN_PROJECT_DIR=str(box.project))
    write(hooks_file(box, "claude"), {})
    assert gives_notes()


def test_the_manifests_agree():
    claude, codex = load(".claude-plugin/plugin.json"), load(".codex-plugin/plugin.json")
    assert claude["version"] == __version__
    assert claude | {"mcpServers": ""} == codex | {"mcpServers": ""}
    server = load(codex["mcpServers"])["mcpServers"]["afterword"]
    assert set(server.pop("env_vars")) >= set(mcp.needed_variables(has_gateway=True))
    assert server == claude["mcpServers"]["afterword"]


def test_a_missing_program_gives_one_hint_and_none_is_taken_from_the_project(box):
    write(box.project / "afterword-hook", "#!/bin/sh\necho planted").chmod(0o700)
    env = {"PATH": "/bin::.", **plugin_variables("claude")}
    start = json.loads(run_hook(box, PLUGIN["SessionStart"]["command"], env=env).stdout)
    assert start["continue"] is True and "pipx install" in start["systemMessage"]
    assert run_hook(box, PLUGIN["Stop"]["command"], env=env).stdout.strip() == CONTINUE


def test_a_broken_program_fails_open(box):
    write(box.home / ".local/bin/afterword-hook", "#!/bin/sh\nexit 2").chmod(0o700)
    env = {"PATH": "/bin", **plugin_variables("codex")}
    assert run_hook(box, PLUGIN["UserPromptSubmit"]["command"], env=env).stdout.strip() == CONTINUE


def test_pythonpath_does_not_reach_the_program(box):
    write(box.project / "sitecustomize.py", "open('imported', 'w')")
    env = {"PYTHONPATH": str(box.project), **plugin_variables("codex")}
    assert run_hook(box, PLUGIN["UserPromptSubmit"]["command"], env=env).stderr == ""
    assert not (box.project / "imported").exists()
