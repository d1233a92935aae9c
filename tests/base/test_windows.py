"""What files and processes would ask of Windows, whose answers are scripted here."""

import os
import subprocess
from unittest.mock import Mock

import pytest

from afterword.base import files, processes
from afterword.clients.history import Child
from afterword.errors import UnavailableError

NEW_GROUP_NO_WINDOW, BREAKAWAY_FROM_JOB = 0x08000200, 0x01000000


def test_a_write_waits_for_a_reader_but_not_for_good(box, monkeypatch):
    path, refusals, replace = box.home / "record.json", [], os.replace

    def refusing(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    monkeypatch.setattr(os, "replace", refusing)
    refusals += [PermissionError] * 2
    files.write_atomically(str(path), b"first")
    refusals += [PermissionError] * 3
    with pytest.raises(PermissionError):
        files.write_atomically(str(path), b"second")
    assert [file.read_bytes() for file in box.home.iterdir()] == [b"first"]


@pytest.fixture
def popen(monkeypatch):
    monkeypatch.setattr(processes, "WINDOWS", True)
    monkeypatch.delattr(os, "killpg")
    monkeypatch.setenv("SYSTEMROOT", r"D:\WIN")
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    return popen


def test_a_child_leaves_the_console_and_if_it_may_the_job(popen):
    popen.side_effect = [PermissionError, "child"]
    assert processes.start(["python"]) == "child"
    flags = [call.kwargs["creationflags"] for call in popen.call_args_list]
    assert flags == [NEW_GROUP_NO_WINDOW | BREAKAWAY_FROM_JOB, NEW_GROUP_NO_WINDOW]
    assert popen.call_args.kwargs["cwd"] == r"D:\WIN"


def test_a_client_that_hangs_is_ended_by_the_systems_own_taskkill(box, popen):
    popen.return_value.pid = 7
    popen.return_value.communicate.side_effect = subprocess.TimeoutExpired("sh", 1)
    with pytest.raises(UnavailableError, match="no answer"):
        Child("sh", str(box.home)).run()
    assert popen.call_args.args[0] == [r"D:\WIN\System32\taskkill.exe", "/T", "/F", "/PID", "7"]
