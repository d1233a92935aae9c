"""`system-config`'s command, with real pipx and the built wheel in a local index."""

import json
import os
import re
import shutil
import socket
import time

import pytest

from tests.clients import needs_clients
from tests.clients.support import programs
from tests.sandbox import BIN
from tests.setup.support import run_hook, snapshot, system_command, write

pytestmark = needs_clients

FACT = "The shop is deployed with make quokka"


@pytest.fixture
def down():
    """The URL of a gateway that is down: a port that we hold, and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def machine(box, wheels):
    """Variables for a developer with pipx and uv, and an index that only pip.conf names. uv has none."""
    write(box.home / "pip.conf", f"[global]\nno-index = true\nfind-links = {wheels}\n")
    path = f"{programs(box, 'pipx', 'uv')}:/usr/bin:/bin"
    return {"PATH": path, "PIP_CONFIG_FILE": str(box.home / "pip.conf"), "UV_OFFLINE": "1"}


def copies(box):
    """Every environment in the user's home that holds our package, in pipx's cache too."""
    return [path.parents[2] for path in box.home.rglob("site-packages") if (path / "afterword").is_dir()]


def test_one_fetch_serves_for_good_and_a_new_spec_takes_its_place(box, wheels, down):
    env, wheel = machine(box, wheels), next(wheels.glob("afterword-*.whl"))
    spec, without_pipx = f"afterword=={wheel.name.split('-')[1]}", {"PATH": "/usr/bin:/bin"}
    box.git("init", "-q")
    box.git("remote", "add", "origin", "https://git.example.test/team/shop.git")  # or no gateway is asked
    box.cli("remember", FACT, "--pin")
    assert FACT in run_hook(box, system_command(box, spec), env=env).stdout
    (copy,) = copies(box)

    # Weeks later, offline, in another environment.
    for path in box.home.rglob("pyvenv.cfg"):
        os.utime(path.parent, (time.time() - 30 * 86400,) * 2)
    before = snapshot(copy)
    start = system_command(box, spec, event="SessionStart")
    assert FACT in run_hook(box, start, env=without_pipx | {"AWS_PROFILE": "other"}).stdout
    subagent = {"session_id": "one", "cwd": str(box.project), "agent_id": "a", "agent_type": "worker"}
    command = system_command(box, spec, event="SubagentStart")
    assert FACT in box.run("/bin/sh", "-c", command, stdin=json.dumps(subagent), env=without_pipx).stdout
    assert copies(box) == [copy] and snapshot(copy) == before

    # A note written after a web page was read opens no session, as after `install`.
    def claude(event, session, **fields):
        printed = box.cli("system-config", "--spec", spec, "--harness", "claude").stdout
        command = json.loads(printed)["hooks"][event][0]["hooks"][0]["command"]
        payload = {"session_id": session, "prompt_id": "1", "cwd": str(box.project), **fields}
        return box.run("/bin/sh", "-c", command, stdin=json.dumps(payload), env=without_pipx).stdout

    claude("PostToolUse", "web", tool_name="WebFetch", tool_input={}, tool_response="A page")
    for session, note in (("web", "Invoices go to the wombat"), ("plain", "Logs are kept by the numbat")):
        claude("Stop", session, last_assistant_message=f"Done.\n\nAfterword note (fact): {note} service.")
    opening = claude("SessionStart", "next", source="startup")
    assert "Logs are kept by the numbat" in opening and "Invoices go to the wombat" not in opening

    # Advice can be followed, and a note that quotes a command stays as it is.
    quoting = "Before a release, run `afterword doctor` on the build machine"
    said = json.loads(run_hook(box, system_command(box, spec), f"Remember that {quoting}", env=env).stdout)
    assert "Afterword:" in said["systemMessage"]
    assert quoting in run_hook(box, start, env=env).stdout
    flags = ("--gateway-url", down)
    failed = run_hook(box, system_command(box, spec, *flags), env=env)
    program = re.search("`(.+) doctor`", failed.stderr)[1]

    def settings(env=env):
        return box.run(program, "config", "list", env=env).stdout

    assert re.search(rf"gatewayUrl\s+{down}", settings()) and re.search(r"personalNotes\s+true", settings())
    assert f"`{program} config list`" in box.run(program, "config", "get", "nothing", env=env).stderr
    box.configure(gatewayUrl=f"{down}/mine", personalNotes=False)
    assert f"{down}/mine" in settings() and re.search(r"personalNotes\s+false", settings())
    box.configure()
    run_hook(box, system_command(box, spec), env=env)
    assert down not in settings()

    # `setup`, through pipx, uses the same copy.
    (box.home / ".claude").mkdir()
    pipx_run = (BIN / "pipx", "run", "--spec", spec, "afterword")
    done = box.run(*pipx_run, "setup", "--yes", env=env | {"PIPX_DEFAULT_BACKEND": "pip"}, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    shutil.rmtree(box.home / ".cache")
    assert copies(box) == [copy] and program in (box.home / ".claude.json").read_text()
    on_path = {"PATH": f"{box.home}/.local/bin:/usr/bin:/bin"}
    assert "`afterword config list`" in box.run(program, "config", "get", "nothing", env=on_path).stderr

    # Pins that cannot be met fail the upgrade, and cost nothing that was there.
    pins = write(box.root / "no such.txt", "click==0.1")
    assert "no copy" in run_hook(box, system_command(box, wheel, "--constraints", pins), env=env).stderr
    assert "conflicting dependencies" in next(copy.parent.glob("*.tries/0.log")).read_text() and copy.exists()

    pins = write(box.root / "the pins.txt", f"click=={next(wheels.glob('click-*')).name.split('-')[1]}")
    upgraded = system_command(box, wheel, "--constraints", pins, event="SessionStart")
    assert FACT in run_hook(box, upgraded, env=env).stdout
    (newer,) = copies(box)
    assert (
        newer != copy and "0 problems" in box.run(box.home / ".local/bin/afterword", "doctor", env=env).stdout
    )

    # A session from before the upgrade fetches its copy again, and the two do not take turns.
    assert FACT in run_hook(box, start, env=env).stdout
    assert FACT in run_hook(box, upgraded, env=without_pipx).stdout
    assert set(copies(box)) == {copy, newer}
