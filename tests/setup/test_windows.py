"""What `install` would write on Windows. None of it runs there in these tests."""

import json
import shutil

import pytest

from afterword.setup import commands, runtime
from tests.setup.support import write

ARGUMENTS = ["Stop", "--harness", "codex"]


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(commands, "WINDOWS", True)


def test_only_a_path_outside_ascii_changes_the_code_page_and_that_leaves_the_input_alone():
    assert b"chcp" not in commands.launcher_script(r"C:\Users\ana\python.exe")
    lines = commands.launcher_script(r"C:\Users\José 100%\python.exe").decode().split("\r\n")
    assert lines[0] == r'@"%SystemRoot%\System32\chcp.com" 65001 >nul <nul'
    assert lines[1].startswith(r'@"C:\Users\José 100%%\python.exe" -E -P')


def test_only_the_hook_fails_open():
    assert commands.launcher_script("python").endswith(
        b'%*\r\n@if %errorlevel% neq 0 echo {"continue": true}\r\n'
    )
    assert commands.launcher_script("python", "afterword.cli.main:main").endswith(b"%*\r\n")


def test_a_command_starts_at_the_home_folder_and_the_whole_path_counts_as_the_same():
    home = r"C:\Users\Ana O'Neil"
    argv = [rf"{home}\.codex\afterword\afterword-hook.cmd", *ARGUMENTS]
    command = commands.for_powershell(argv, home)
    assert command.startswith(r'try { & "$HOME\.codex\afterword\afterword-hook.cmd" Stop')
    assert commands.is_ours(command) and commands.runs_ours(command)
    assert commands.is_same(commands.for_powershell(argv), command, home)
    assert not commands.is_same(commands.for_powershell(argv), command, r"C:\Users\Bo")
    assert commands.for_powershell(argv, r"C:\Users\Ana") == commands.for_powershell(argv)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell (pwsh) is not installed")
def test_powershell_finds_the_launcher_from_the_home_folder_and_passes_the_input_on(box):
    home = box.root / "Ana O'Neil"
    (launcher := write(home / ".codex/afterword-hook", "#!/bin/sh\ncat\n")).chmod(0o700)
    command = commands.for_powershell([str(launcher), *ARGUMENTS], str(home))
    env = {
        "HOME": str(home),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    result = box.run(shutil.which("pwsh"), "-NoProfile", "-Command", command, stdin='{"a": 1}', env=env)
    assert "$HOME" in command and json.loads(result.stdout) == {"a": 1}


def test_the_programs_of_a_copied_environment_have_an_extension_and_are_no_links(box, monkeypatch):
    monkeypatch.setattr(shutil, "copytree", lambda *_, **__: None)  # every installed package
    environment, bin_folder = runtime._own_environment(), box.home / "bin"
    runtime.copy_into(environment)
    for _ in range(2):
        assert runtime._link_programs(environment, bin_folder) == bin_folder
    assert {(path.suffix, path.is_symlink()) for path in bin_folder.iterdir()} == {(".cmd", False)}
    with open(runtime._runtime_in(environment).program, "rb") as program:
        assert program.read() == (bin_folder / "afterword.cmd").read_bytes()
    write(bin_folder / "afterword.cmd", "@echo another program")
    assert runtime._link_programs(environment, bin_folder) != bin_folder
    assert "export" not in " ".join(runtime._where(environment, bin_folder))
