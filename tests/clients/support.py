"""Real clients, run in a test's sandbox."""

import json
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from tests.clients.drive import Turn, no_network, run
from tests.sandbox import BIN, REPOSITORY

_WITH_ETC = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'
_DRIVE = """
import json, sys
from tests.clients.drive import Turn, run
print(json.dumps(run(Turn(**json.load(sys.stdin)))))
"""


def variables(box):
    return {name: box.env[name] for name in ("AFTERWORD_HOME", "XDG_CONFIG_DIRS")}


def turn(box, client, prompt, **options):
    """One turn that must succeed. Afterword is not on PATH unless `path` puts it there."""
    options["env"] = variables(box) | options.get("env", {})
    result = run(Turn(client, str(box.home), str(box.project), prompt, timeout=240, **options))
    assert result["exit_code"] == 0, result["stderr"]
    return result


def with_etc(box, layer):
    """The prefix that runs a command with an extra layer over /etc, which no other process sees."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", _WITH_ETC, layer]
    if box.run(*private, "true").returncode:
        pytest.skip("this system does not permit a private mount")
    return private


def turn_under(private, box, client, prompt, *, path, **options):
    """One turn under `with_etc`, in which Codex runs the system's hooks without the user's trust."""
    options |= {"path": [*path, str(Path(shutil.which("node")).parent)], "trust_hooks": False, "timeout": 400}
    stdin = json.dumps(asdict(Turn(client, str(box.home), str(box.project), prompt, **options)))
    result = box.run(*private, sys.executable, "-c", _DRIVE, stdin=stdin, cwd=REPOSITORY, timeout=500)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def shell(box, command, check=True):
    """A command as the user would type it, with the clients on PATH and, where permitted, no network."""
    folders = [str(BIN), os.environ["HARNESS_BIN"], os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"]
    result = box.run(*(no_network() or ()), "sh", "-c", command, env={"PATH": os.pathsep.join(folders)})
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def programs(box, *names):
    """A folder for PATH that holds these programs of the test environment, and no other."""
    folder = box.root / "-".join(["bin", *names])
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(BIN / name)
    return str(folder)


def offline(wheels):
    """Variables that make pip and uv use the wheels alone."""
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(wheels),
    }
