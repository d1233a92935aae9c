"""Where Windows differs: its shells, its paths, its locks and its open files."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from afterword.base import files, folders, program
from afterword.clients import every
from afterword.clients.client import Event
from afterword.memory.model import Triggers
from afterword.settings import load_settings
from afterword.transfer.sync import remotes
from afterword.workspace import citations, trigger_table, triggers
from tests.sandbox import BIN, WINDOWS

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows; .ci/wine stands in")


def test_a_test_reaches_none_of_the_users_own_folders(box, monkeypatch):
    monkeypatch.delenv("AFTERWORD_HOME")
    found = [*folders.find(), folders.system_config_file(), platformdirs.user_data_dir(roaming=True)]
    found += [client.home() for client in every()]
    assert [path for path in found if not path.startswith(str(box.root))] == []


def test_arguments_are_saved_as_typed(box):
    (box.project / "src").mkdir()
    for name in ("a.py", "b.py"):
        (box.project / "src" / name).touch()
    box.cli("remember", "--file", "src/**/*.py", "~ Use %TEMP% for scratch files", process=True)
    [note] = box.json("list")
    assert note["text"] == "~ Use %TEMP% for scratch files"
    assert "src/**/*.py" in json.dumps(note["files"])


def test_a_command_to_type_is_quoted_as_cmd_reads_it(box):
    line = program.typed(sys.executable, "-c", "import sys; print(sys.argv[1:])", "my shop@0123", "a&b")
    assert subprocess.check_output(line, shell=True, text=True).strip() == "['my shop@0123', 'a&b']"


def test_a_trigger_fires_in_each_spelling(box):
    for name in ("src/app.py", "scripts/release.ps1"):
        (box.project / name).parent.mkdir()
        (box.project / name).touch()
    box.cli("remember", "The app is generated", "--file", r"src\app.py")
    box.cli("remember", "Releases are signed", "--command", "scripts/release.ps1")
    box.cli("remember", "Packing is slow", "--command", "npm run pack")
    drive, rest = box.project.drive.lower(), str(box.project)[2:]
    calls = {
        r".\scripts\release.ps1": "signed",
        r"powershell -ExecutionPolicy Bypass -File .\Scripts\Release.ps1 -Fast": "signed",
        "npm.cmd run pack": "slow",
        '& "C:\\Program Files\\nodejs\\NPM.CMD" run `\r\n pack': "slow",
        r"Get-Content SRC\App.py": "generated",
        rf'Get-Content "{drive}{rest}\src\app.py"': "generated",
        'Set-Location "src\\"; type app.py': "generated",
        f"cat /{drive[0]}{box.project.as_posix()[2:]}/src/app.py": "generated",
    }
    for session, (command, word) in enumerate(calls.items()):
        assert word in box.shell(command, session=str(session)).context, command
    assert box.shell(r"Get-Content src\other.py; npm.cmd run test", session="none").context == ""


def test_a_word_that_reads_as_a_share_is_not_looked_up(box, monkeypatch):
    asked = []
    for name in ("isfile", "realpath"):
        real = getattr(os.path, name)
        monkeypatch.setattr(
            os.path, name, lambda path, real=real: asked.append(path) if "billing" in path else real(path)
        )
    table = trigger_table.build("", 0, [Triggers("a", commands=("bazel test",))])
    assert triggers.hits(table, Event("", cwd=str(box.project), command="bazel test //billing/api"))
    assert citations.cite("Build //billing/api first", str(box.project)) == ()
    assert asked == []


def test_calls_side_by_side_get_a_note_once(box):
    box.cli("remember", "Packing is slow", "--command", "npm run pack")
    box.configure(deadlineSeconds=25)
    with ThreadPoolExecutor(4) as pool:
        given = list(pool.map(lambda _: box.shell("npm run pack").context, range(4)))
    assert sum("slow" in context for context in given) == 1


def test_one_process_at_a_time_has_its_turn_and_a_killed_one_gives_it_up(box):
    folder = str(box.home / "turns")
    hold = "import sys; from afterword.base.files import *\nwith taking_turns(sys.argv[1]): print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", hold, folder], **pipes) as holder:
        holder.stdout.readline()
        waiter = threading.Thread(target=lambda: files.taking_turns(folder).__enter__(), daemon=True)
        waiter.start()
        waiter.join(0.5)
        assert waiter.is_alive()
        holder.kill()
    waiter.join(30)
    assert not waiter.is_alive()


def test_a_record_is_replaced_once_its_reader_lets_go_and_read_once_its_writer_does(box):
    import win32file

    files.write_record(path := str(box.home / "record"), {"count": 1})
    for sharing, action, expected in (
        (win32file.FILE_SHARE_READ, lambda: files.write_record(path, {"count": 2}), None),
        (0, lambda: files.read_record(path), {"count": 2}),
    ):
        held = win32file.CreateFile(
            path, win32file.GENERIC_READ, sharing, None, win32file.OPEN_EXISTING, 0, 0
        )
        threading.Timer(0.1, held.Close).start()
        assert action() == expected


def test_sync_off_removes_a_copy_with_read_only_files(box):
    ours, remote = load_settings().folders, remotes.Remote("D:/memory.git", remotes.OWN_BRANCH)
    remotes.save(ours, remote)
    for name in ("objects/ab/cdef", "objects/info/commit-graphs/graph", "tmp1/objects/pack/a.pack"):
        files.write_atomically(f"{remotes.folder_of(ours, remote)}/git/{name}", b"a note", mode=0o400)
    box.cli("sync", "off")
    assert not os.path.exists(remotes.folder_of(ours, remote))


def test_a_program_in_the_project_does_not_stand_in_for_git(box):
    shutil.copy(BIN / "afterword.exe", box.project / "git.exe")
    code = "from afterword.base import processes; processes.start(['git'])"
    assert "FileNotFoundError" in box.run(sys.executable, "-c", code, env={"PATH": str(BIN)}).stderr


def test_a_hook_ends_at_its_deadline_though_its_input_stays_open(box):
    argv, pipe = [BIN / "afterword-hook", "UserPromptSubmit"], subprocess.PIPE
    with subprocess.Popen(argv, env=box.env, stdin=pipe, stdout=pipe, stderr=pipe) as hook:
        assert hook.wait(30) == 0
        assert json.loads(hook.stdout.read()) == {"continue": True}


def test_upkeep_outlives_its_hook(box):
    box.cli("remember", "Packing is slow")
    for mark in box.data.glob("memory*"):
        os.utime(mark, (1e9, 1e9))
    box.start()
    until = time.monotonic() + 60
    while not list(box.data.glob("memory-backups/*.db")):
        assert time.monotonic() < until
        time.sleep(0.1)
