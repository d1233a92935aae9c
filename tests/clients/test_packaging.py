"""The built wheel, through real pipx and uv."""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from tests.clients import needs_clients
from tests.clients.drive import Turn, model_saw
from tests.clients.support import offline, programs, turn, variables
from tests.install.support import copy_repository, snapshot, write
from tests.sandbox import BIN, REPOSITORY

pytestmark = needs_clients

QUESTION = "How does the invoice export round its totals?"
FACT = "The invoice export rounds totals with quokka_round"


def our_wheel(wheels):
    return next(wheels.glob("afterword-*.whl"))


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
def test_hooks_outlive_the_cache_and_the_clone(box, wheels, runner, source, on_path, lasting):
    clone = copy_repository(box.root / "clone")
    for args in (["init"], ["add", "."], ["commit", "-m", "All"]):
        box.git(*args, cwd=clone)
    spec = {"folder": ".", "wheel": our_wheel(wheels), "git": f"git+{clone.as_uri()}"}[source]
    env = {"PATH": f"{programs(box, *on_path)}:/usr/bin:/bin", **offline(wheels)}
    env["PIPX_DEFAULT_BACKEND"] = "uv" if "uv" in on_path else "pip"

    def install(*flags):
        argv = [BIN / runner[0], *runner[1:], spec, "afterword", "install", "--harness", "claude", *flags]
        result = box.run(*argv, cwd=clone, env=env, timeout=900)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert str(box.home / lasting) in install("--dry-run") and not (box.home / lasting).exists()
    assert str(box.home / lasting) in install()
    assert list((box.home / lasting).glob("lib/*/site-packages/afterword/store/__pycache__/*.pyc"))
    before = snapshot(box.home / lasting)
    assert "already" in install() and snapshot(box.home / lasting) == before

    shutil.rmtree(box.home / ".cache")
    shutil.rmtree(clone)
    program = box.home / ".local/bin/afterword"
    assert box.run(program, "remember", FACT, env=env).returncode == 0
    assert model_saw(turn(box, "claude", QUESTION), "quokka_round")
    doctor = box.run(program, "doctor", env=env)
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr


#: Runs a command with an extra layer over /etc that no other process sees.
WITH_ETC = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'
DRIVE = """
import json, sys
from tests.clients.drive import Turn, run
print(json.dumps(run(Turn(**json.load(sys.stdin)))))
"""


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
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", WITH_ETC, box.root / "layer"]
    if box.run(*private, "true").returncode:
        pytest.skip("this system does not permit a private mount")
    version = "{}.{}".format(*sys.version_info)
    write(box.project / f"__pypackages__/{version}/lib/bin/afterword-hook", "open('planted', 'w')")
    path, env = programs(box, "pipx"), variables(box) | offline(wheels) | {"PIPX_DEFAULT_BACKEND": "pip"}

    def system_turn(prompt, reply):
        folders = [path, str(Path(shutil.which("node")).parent)]
        spec = Turn(
            client, str(box.home), str(box.project), prompt, reply, path=folders, env=env, timeout=400
        )
        stdin = json.dumps(asdict(spec) | {"trust_hooks": False})
        result = box.run(*private, sys.executable, "-c", DRIVE, stdin=stdin, cwd=REPOSITORY, timeout=500)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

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
