"""`pipx run --spec .` reuses its copy of a folder for two weeks, so `setup` again would not upgrade."""

import json
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from afterword.setup.install import runtime

_RESTARTED = "AFTERWORD_SETUP_RESTARTED"  # or a file that is dated in the future would restart it for ever


def restart_if_stale(arguments: list[str]) -> None:
    """Become `afterword ARGUMENTS` from a new copy, if the folder has changed since pipx made this one."""
    pipx = runtime.cache_owner() == "pipx" and shutil.which("pipx")
    if not pipx or os.environ.pop(_RESTARTED, ""):
        return
    origin = json.loads(metadata.distribution(runtime.NAME).read_text("direct_url.json") or "{}")
    folder = url2pathname(urlsplit(origin["url"]).path) if "dir_info" in origin else ""
    if folder and has_changed(Path(folder), since=Path(sys.prefix, "pyvenv.cfg").stat().st_mtime):
        command = [pipx, "run", "--no-cache", "--spec", folder, runtime.NAME, *arguments]
        os.execve(pipx, command, {**os.environ, _RESTARTED: "1"})


def has_changed(clone: Path, since: float) -> bool:
    patterns = ("pyproject.toml", "src/**/*", "hooks/*", "skills/**/*")
    paths = (path for pattern in patterns for path in clone.glob(pattern))
    return any(path.is_file() and path.suffix != ".pyc" and path.stat().st_mtime > since for path in paths)
