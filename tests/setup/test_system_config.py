import json
import os
import shutil
import signal
import subprocess
import time
import tomllib

import pytest

from afterword.clients import claude
from afterword.errors import InvalidError
from afterword.settings import load_settings
from afterword.setup.system_config import pinned
from tests.sandbox import BIN, CONTINUE
from tests.setup.support import group, refusal, run_hook, snapshot, system_command, table, write

COMMIT = "0123456789abcdef" * 2 + "01234567"
GIT = "git+https://git.example.test/t/afterword.git"
GATEWAY = ("--gateway-url", "https://m.example.test")
SHELLS = ("sh", "bash", "zsh", "tcsh", "fish")


def test_strict_gives_codex_three_tables_and_nothing_is_written(box):
    before = snapshot(box.root)
    result = box.cli("system-config", "--spec", "afterword==1.2.3", *GATEWAY, "--strict")
    hooks = {event: groups[0]["hooks"][0] for event, groups in tomllib.loads(result.stdout)["hooks"].items()}
    limits = {event: handler.get("additionalContextLimit") for event, handler in hooks.items()}
    assert limits == {"SessionStart": 12000, "UserPromptSubmit": 12000, "Stop": None}
    for event, handler in hooks.items():
        assert handler["timeout"] == 120 and handler["statusMessage"]
        assert "pipx run --spec afterword==1.2.3 " in handler["command"]
        assert f"afterword-hook {event} --harness codex {' '.join(GATEWAY)} ||" in handler["command"]
    assert str(box.root / "etc/afterword/config.json") in result.stderr
    assert "--personal-notes" not in result.stdout + result.stderr
    assert snapshot(box.root) == before


@pytest.mark.parametrize(("name", "timeout"), [("claude", 120), ("gemini", 120_000)])
def test_the_others_get_json(box, name, timeout):
    printed = box.cli("system-config", "--spec", "afterword==1.0", "--harness", name, "--strict").stdout
    handlers = [groups[0]["hooks"][0] for groups in json.loads(printed)["hooks"].values()]
    assert [handler["timeout"] for handler in handlers] == [timeout] * 3
    assert all("additionalContextLimit" not in handler for handler in handlers)


@pytest.mark.parametrize("name", ["codex", "claude", "gemini", "qwen", "cursor"])
def test_by_default_there_is_every_hook_that_install_has(box, name):
    def matchers(hooks):
        return {event: [group.get("matcher") for group in groups] for event, groups in hooks.items()}

    box.cli("install", "--harness", name)
    printed = box.cli("system-config", "--spec", "afterword==1.0", "--harness", name).stdout
    assert matchers((tomllib if name == "codex" else json).loads(printed)["hooks"]) == matchers(
        table(box, name)
    )


def test_a_gateway_brings_personal_notes_and_stderr_says_so(box):
    def flagged(*more):
        result = box.cli("system-config", "--spec", "afterword==1.0", *more)
        assert ("--personal-notes" in result.stdout) == ("--personal-notes" in result.stderr)
        return result.stdout.count("--personal-notes") == result.stdout.count("command = ")

    assert flagged(*GATEWAY) and not flagged()
    write(box.root / "etc/afterword/config.json", {"gatewayUrl": GATEWAY[1]})
    assert flagged()


def test_settings_override_the_flag_for_personal_notes(box):
    assert not load_settings().personal_notes and load_settings(default_personal_notes=True).personal_notes
    write(box.root / "etc/afterword/config.json", {"personalNotes": False})
    assert not load_settings(default_personal_notes=True).personal_notes
    box.configure(personalNotes=True)
    assert load_settings().personal_notes
    assert run_hook(box, "afterword-hook UserPromptSubmit --personal-notes").stderr == ""


def pipx_that(box, script):
    """Variables that put a stand-in for pipx on PATH. It adds a line to `calls` each time."""
    write(box.root / "bin/pipx", f"#!/bin/sh\necho >> {box.root}/calls\n{script}").chmod(0o700)
    return {"PATH": f"{box.root}/bin:/usr/bin:/bin"}


def calls(box):
    return len((box.root / "calls").read_text()) if (box.root / "calls").exists() else 0


@pytest.mark.parametrize("shell", SHELLS)
def test_the_command_starts_from_the_root_and_fails_open_in_any_shell(box, shell):
    if not (program := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    spec = '/opt/it\'s $here! \\\\ "😀"/afterword-1.0-py3-none-any.whl'
    env = pipx_that(box, 'printf "%s" "$PWD|$PYTHONPATH|$PIPX_DEFAULT_BACKEND|$3"; exit 2')
    env |= {"PYTHONPATH": str(box.project), "PIPX_DEFAULT_BACKEND": "uv"}
    result = box.run(program, "-c", system_command(box, spec), env=env)
    assert (result.returncode, result.stdout.strip()) == (0, CONTINUE)
    (log,) = box.home.glob(".local/share/afterword/rollout/*.tries/*")
    assert log.read_text() == f"/||pip|{spec}"
    assert result.stderr.count("\n") == 1 and str(log.parent) in result.stderr


def test_without_pipx_it_fails_open(box):
    command = system_command(box, "afterword==1.0")
    assert run_hook(box, command, env={"PATH": str(box.project)}).stdout.strip() == CONTINUE


def test_retries_back_off(box):
    command, env = system_command(box, "afterword==1.0"), pipx_that(box, "exit 1")
    run_hook(box, command, env=env)
    for attempts, minutes in enumerate([10, 20, 40, 80, 160, 240, 240], 1):
        for age, expected in ((minutes - 2, attempts), (minutes + 2, attempts + 1)):
            for log in box.home.glob(".local/share/afterword/rollout/*.tries/*"):
                os.utime(log, (time.time() - 60 * age,) * 2)
            assert run_hook(box, command, env=env).stdout.strip() == CONTINUE
            assert calls(box) == expected
    run_hook(box, system_command(box, "afterword==1.1"), env=env)
    assert calls(box) == 9, "a new spec does not wait"


def test_no_prompt_waits_for_an_attempt_that_runs_or_was_killed(box):
    command, env = system_command(box, "afterword==1.0"), pipx_that(box, "sleep 100")
    with subprocess.Popen(["/bin/sh", "-c", command], env=box.env | env, start_new_session=True) as first:
        try:
            while not calls(box):
                assert first.poll() is None
                time.sleep(0.02)
            assert box.run("/bin/sh", "-c", command, env=env, timeout=20).stdout.strip() == CONTINUE
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    assert box.run("/bin/sh", "-c", command, env=env, timeout=20).stdout.strip() == CONTINUE
    assert calls(box) == 1


def as_the_systems(box, monkeypatch, hooks):
    """Give Claude Code these system-wide hooks, for commands that run in the test's process."""
    path = write(box.root / "managed-settings.json", hooks)
    monkeypatch.setattr(claude, "CLIENT", claude.CLIENT._replace(system_files=(str(path),)))


def doctor_on_claude(box, env):
    return [one for one in box.json("doctor", env=env, check=False)["findings"] if one["subject"] == "claude"]


def test_doctor_knows_the_hooks_of_0_2_and_takes_no_remark_of_pipx_for_a_failure(box, monkeypatch):
    old = "cd / && PYTHONPATH= pipx run --spec afterword==0.2.0 afterword-hook %s --harness claude"
    old += f" || echo '{CONTINUE}'"
    events = ("SessionStart", "UserPromptSubmit", "Stop")
    as_the_systems(box, monkeypatch, {"hooks": {event: [group(old % event)] for event in events}})
    env = pipx_that(
        box, f'echo "afterword-hook is already on your PATH" >&2; shift 4; exec {BIN}/afterword-hook "$@"'
    )
    found = doctor_on_claude(box, env)
    assert [one for one in found if one["level"] in ("problem", "warning")] == []
    assert any("Ran SessionStart, UserPromptSubmit, Stop" in one["message"] for one in found)
    assert [one["fix"][:22] for one in found if one["check"] == "tool hook"] == ["Ask your administrator"]
    found = doctor_on_claude(box, pipx_that(box, "echo No such package >&2; exit 1"))
    assert any("failed: No such package" in one["message"] for one in found)


def test_doctor_tries_again_at_once_and_says_where_to_look(box, monkeypatch):
    as_the_systems(
        box, monkeypatch, box.cli("system-config", "--spec", "afterword==1", "--harness", "claude").stdout
    )
    env = pipx_that(box, "exit 1")
    for attempts in (1, 2):
        (problem,) = (one for one in doctor_on_claude(box, env) if one["level"] == "problem")
        assert calls(box) == attempts
    (tries,) = box.home.glob(".local/share/afterword/rollout/*.tries")
    assert "no copy" in problem["message"] and str(tries) in problem["fix"]


@pytest.mark.parametrize(
    "spec",
    [
        "afterword==1.2.3",
        "afterword[mcp]==1.2.3rc1",
        "/opt/afterword-1.2.3-py3-none-any.whl",
        "/opt/afterword-1.2.3.tar.gz",
        "https://files.example.test/afterword-1.2.3-py3-none-any.whl#sha256=00",
        f"https://git.example.test/t/afterword/archive/{COMMIT}.zip",
        f"{GIT}@{COMMIT}",
        f"{GIT}@v1.2.3",
        f"afterword[mcp] @ git+ssh://git@git.example.test/t/afterword.git@{COMMIT}",
    ],
)
def test_pinned_specs(spec):
    assert pinned(spec) == spec


@pytest.mark.parametrize(
    "spec",
    [
        *("", ".", "/opt/afterword", "afterword", "afterword[mcp]", "afterword>=1", "afterword~=1.2"),
        *("afterword==1.*", "afterword@latest", "--python=x.whl", "a\nb.whl", "https://[x"),
        *(GIT, f"{GIT}@main", f"{GIT}@release/1.2.3", f"{GIT}@1.2", f"{GIT}@decade1"),
        "git+ssh://git@git.example.test/t/afterword.git",
        "https://git.example.test/t/afterword/archive/main.zip",
        "https://git.example.test/t/afterword/archive/refs/heads/1.2.3.zip",
        f"git+https://someone@git.example.test/t/afterword.git@{COMMIT}",
    ],
)
def test_specs_that_could_change_are_refused(spec):
    with pytest.raises(InvalidError):
        pinned(spec)


def test_a_relative_wheel_is_made_absolute(box):
    assert pinned("dist/afterword-1-py3-none-any.whl") == str(
        box.project / "dist/afterword-1-py3-none-any.whl"
    )


def test_other_relative_paths_are_too(box):
    wheel = "dist/afterword-1-py3-none-any.whl"
    assert (
        pinned(f"afterword[postgres] @ {wheel}") == f"afterword[postgres] @ {(box.project / wheel).as_uri()}"
    )
    assert (box.project / "my pins.txt").as_uri() in system_command(
        box, wheel, "--constraints", "my pins.txt"
    )


def test_refusals_are_one_line(box):
    assert "pinned" in refusal(box, "system-config", "--spec", "afterword")
    assert "gatewayUrl" in refusal(box, "system-config", "--spec", "afterword==1", "--gateway-url", "x")
