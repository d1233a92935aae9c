"""Ways to fill the sandbox's memory quickly, and to run the command line on a terminal."""

import contextlib
import json
import os
import re
import select
import subprocess
import uuid

import pytest

from afterword.gateway import open_gateway
from afterword.memory.model import Draft
from afterword.settings import load_settings
from afterword.workspace.project import identify
from tests.sandbox import BIN


def gateway():
    return contextlib.closing(open_gateway(load_settings()))


def project_key(folder="."):
    return identify(os.path.abspath(folder), load_settings()).key


def save(text, folder=".", **fields):
    with gateway() as memory:
        return memory.save(Draft(text, project_key(folder), **fields)).id


def propose(text, folder=".", **fields):
    with gateway() as memory:
        draft = Draft(text, project_key(folder), "agent", **fields)
        return memory.propose(draft, "amp:v1:" + uuid.uuid4().hex * 2).id


def get(id):
    with gateway() as memory:
        return memory.get(id)


def act(id, action):
    with gateway() as memory:
        return memory.act(id, action)


def other_project(box):
    folder = box.root / "other"
    folder.mkdir(exist_ok=True)
    return folder


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def texts(records):
    return sorted(record["text"] for record in records)


def refusal(result):
    """The one line of a command that failed."""
    assert result.returncode != 0
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    return line


def on_terminal(box, *args, typed="", env=None):
    """What a command shows on a terminal of 100 columns, without its colours."""
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 100))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = box.env | {"TERM": "xterm"} | (env or {})
    shown = b""
    with subprocess.Popen([BIN / "afterword", *args], cwd=box.project, env=environment, **streams) as child:
        os.close(theirs)
        os.write(ours, typed.encode())
        with contextlib.suppress(OSError):  # how Linux says that the other side has closed
            while select.select([ours], [], [], 60)[0] and (more := os.read(ours, 65536)):
                shown += more
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(10)
        child.kill()
    os.close(ours)
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown.decode()).replace("\r", "")
    assert "Traceback" not in text
    return text
