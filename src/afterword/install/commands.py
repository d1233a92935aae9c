"""The shell commands that hooks run: how they are written, and how ours are told from others."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

from afterword.harnesses.event import EVENTS

WINDOWS = sys.platform == "win32"
PROGRAM = "afterword-hook"
LAUNCHER = f"afterword/{PROGRAM}" + (".cmd" if WINDOWS else "")  # in a harness's home

_CONTINUE = """echo '{"continue": true}'"""
_POWERSHELL_START, _POWERSHELL_END = "try { & ", f" }} catch {{ {_CONTINUE} }}; exit 0"
#: No PYTHON* variable and no module from the working folder, which is the user's project.
ISOLATION = ("-E", "-P")

_RUNS_PROGRAM = re.compile(rf"(?<![\w-]){PROGRAM}(\.\w+)?['\"]? +['\"]?({'|'.join(EVENTS)})\b")
_NPM_NAMES = re.compile(r"amp-codex-memory|codex-agent-memory|agent-memory-platform")


def arguments(event: str, harness: str, gateway_url: str = "") -> list[str]:
    return [event, "--harness", harness, *(["--gateway-url", gateway_url] if gateway_url else [])]


def for_sh(argv: Sequence[str]) -> str:
    """Fails open: a program that is missing or broken must not exit 2, which would discard the prompt."""
    return f"{shlex.join(argv)} || {_CONTINUE}"


def for_powershell(argv: Sequence[str]) -> str:
    """Without `&`, a quoted path would be a mere string. PowerShell takes curly quotes for quotes too."""
    program = re.sub("['‘’‚‛]", r"\g<0>\g<0>", argv[0])
    return f"{_POWERSHELL_START}'{program}' {' '.join(argv[1:])}{_POWERSHELL_END}"


def launcher_script(python: str, entry_point: str = "afterword.hooks.main:main") -> bytes:
    """Only this file names the environment, so an upgrade or a move leaves the trusted command alone."""
    module, _, function = entry_point.partition(":")
    code = f"import sys; from {module} import {function}; sys.exit({function}())"
    if WINDOWS:
        start = f'@chcp 65001 >nul\r\n@"{python.replace("%", "%%")}" {" ".join(ISOLATION)}'
        return f'{start} -c "{code}" %* || echo {{"continue": true}}\r\n'.encode()
    command = shlex.join([python, *ISOLATION, "-c", code])
    # Unset as well as ignored, for the sake of the processes that a hook starts.
    lines = ["#!/bin/sh", "# Written by `afterword install`.", "unset PYTHONPATH", f'exec {command} "$@"', ""]
    return os.fsencode("\n".join(lines))


def is_ours(command: str) -> bool:
    """Whether the command runs our program and does nothing else, so that it is ours to replace."""
    if command.startswith(_POWERSHELL_START) and command.endswith(_POWERSHELL_END):
        command = command[len(_POWERSHELL_START) : -len(_POWERSHELL_END)]
    words = _words(command.removesuffix(f" || {_CONTINUE}"))
    return (
        len(words) in (2, 4)
        and re.split(r"[/\\]", words[0])[-1] in (PROGRAM, f"{PROGRAM}.cmd", f"{PROGRAM}.exe")
        and "=" not in re.split(r"[/\\]", words[0])[0]
        and words[1] in EVENTS
        and words[2:3] in ([], ["--harness"])
        and all(word.isalnum() for word in words[3:])
    )


def runs_ours(command: str) -> bool:
    """Whether the command runs our program in any way, such as through pipx or a wrapper."""
    return bool(_RUNS_PROGRAM.search(command))


def runs_npm_package(command: str) -> bool:
    is_hook = "hook" in command.lower() or any(event in command for event in EVENTS)
    return is_hook and bool(_NPM_NAMES.search(command)) and not runs_ours(command)


def gateway_url_in(command: str) -> str:
    words = _words(command.replace("--gateway-url=", "--gateway-url "))
    return words[words.index("--gateway-url") + 1] if "--gateway-url" in words[:-1] else ""


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
