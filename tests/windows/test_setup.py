"""`setup` on Windows: its restart through pipx, and the command that it tells the user to type."""

import os
import subprocess
import sys

import pytest

from tests.sandbox import BIN, WINDOWS

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows; .ci/wine stands in")

#: As if it ran from pipx's cache of a clone that has changed since.
STALE = """
import pathlib, sys
from afterword.setup import runtime
runtime.cache_owner = lambda: "pipx"
runtime._origin = lambda: {"url": pathlib.Path(sys.argv[1]).as_uri(), "dir_info": {}}
runtime.restart_if_stale(["setup", "--yes"])
"""


def test_a_restart_keeps_a_path_with_a_space_whole_and_gives_its_exit_code(box):
    (clone := box.root / "my clone").mkdir()
    (clone / "pyproject.toml").touch()
    (box.root / "pipx.cmd").write_text("@echo %*\n@exit /b 7\n")
    path = os.pathsep.join([str(box.root), box.env["PATH"]])
    result = box.run(sys.executable, "-c", STALE, clone, env={"PATH": path})
    assert result.returncode == 7 and f'--spec "{clone}" afterword setup --yes' in result.stdout


def test_the_command_in_the_last_lines_runs_in_cmd(box):
    (box.home / ".claude").mkdir()
    path = os.pathsep.join(folder for folder in box.env["PATH"].split(os.pathsep) if folder != str(BIN))
    shown = box.run(BIN / "afterword", "setup", "--yes", env={"PATH": path}).stdout
    typed = shown.partition("Type ")[2].partition(" in its place")[0]
    assert subprocess.check_output(f"{typed} --version", shell=True, env=box.env).startswith(b"afterword ")
