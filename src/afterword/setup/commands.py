"""The shell commands that hooks run: how they are written, and how ours are told from others."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

from afterword.clients.client import EVENTS

WINDOWS = sys.platform == "win32"
PROGRAM = "afterword-hook"
LAUNCHER = f"afterword/{PROGRAM}" + (".cmd" if WINDOWS else "")  # in a client's home

_HOOK = "afterword.hooks.main:main"
_CONTINUE = """echo '{"continue": true}'"""
_POWERSHELL_START, _POWERSHELL_END = "try { & ", f" }} catch {{ {_CONTINUE} }}; exit 0"
#: No PYTHON* variable and no module from the working folder, which is the user's project.
ISOLATION = ("-E", "-P")

_RUNS_PROGRAM = re.compile(rf"(?<![\w-]){PROGRAM}(\.\w+)?['\"]? +['\"]?({'|'.join(EVENTS)})\b")
_STARTS_AT_HOME = re.compile(r'~|"?\$(HOME\b|\{HOME\})')
_NPM_NAMES = re.compile(r"amp-codex-memory|codex-agent-memory|agent-memory-platform")


def arguments(event: str, client: str, gateway_url: str = "", *, personal_notes: bool = False) -> list[str]:
    gateway = ["--gateway-url", gateway_url] if gateway_url else []
    return [event, "--harness", client, *gateway, *["--personal-notes"] * personal_notes]


def for_any_shell(argv: Sequence[str]) -> str:
    """Write a command that fails open, and that tcsh and fish read as sh does.

    Between single quotes tcsh still expands `!`, and fish still reads a backslash, so those go outside them.
    """

    def quoted(word: str) -> str:
        parts = filter(None, re.split(r"(['!\\])", word))
        return "".join(f"\\{part}" if part in ("'", "!", "\\") else shlex.quote(part) for part in parts)

    return f"{' '.join(map(quoted, argv))} || {_CONTINUE}"


def for_sh(argv: Sequence[str], home: str = "") -> str:
    """Write a command that fails open: a missing or broken program must not exit 2 and discard the prompt."""
    if home and argv[0].startswith(f"{home}/"):
        return f'"$HOME"{for_sh([argv[0].removeprefix(home), *argv[1:]])}'
    return f"{shlex.join(argv)} || {_CONTINUE}"


def for_powershell(argv: Sequence[str], home: str = "") -> str:
    """Write it for PowerShell, which needs `&` to run a quoted path, and takes curly quotes for quotes."""
    program = "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", argv[0]) + "'"
    if home and (inside := re.fullmatch(rf"{re.escape(home)}((?:[/\\][\w .-]+)+)", argv[0])):
        program = f'"$HOME{inside[1]}"'
    return f"{_POWERSHELL_START}{program} {' '.join(argv[1:])}{_POWERSHELL_END}"


def user_home() -> str:
    """Find the folder to write as `$HOME`, so that machines can share a hooks file; empty if none can be."""
    home = os.environ.get("USERPROFILE" if WINDOWS else "HOME", "")
    # Gemini CLI puts the value into the command's text, where a shell would read these characters.
    is_plain = set(home).isdisjoint('"“”$`' if WINDOWS else '"$`\\')
    return os.path.normpath(home) if os.path.isabs(home) and is_plain else ""


def is_same(command: str, other: str, home: str) -> bool:
    """Tell whether two commands differ only in how they spell the home folder."""
    return _with_whole_path(command, home) == _with_whole_path(other, home)


def _with_whole_path(command: str, home: str) -> str:
    """Rewrite a command of ours that starts at `~` or `$HOME` with the whole path."""
    call = _call_in(command)
    start = _STARTS_AT_HOME.match(call)
    falls_apart = call.startswith("$") and len(home.split()) > 1  # unquoted, with a space in it
    if not (start and home and is_ours(command)) or falls_apart:
        return command
    program, *rest = _words('"' * call.startswith('"') + call[start.end() :])
    write = for_powershell if command.startswith(_POWERSHELL_START) else for_sh
    return write([home + program, *rest])


def launcher_script(python: str, entry_point: str = _HOOK) -> bytes:
    """Write the one file that names the environment, so that an upgrade leaves trusted commands alone."""
    module, _, function = entry_point.partition(":")
    code = f"import sys; from {module} import {function}; sys.exit({function}())"
    if WINDOWS:
        # cmd reads a script in the console's code page, but a variable whole: `C:\Users\Zoë` needs either.
        program, home = python.replace("%", "%%"), user_home()
        if not home.isascii() and program.startswith(home + os.sep):
            program = "%USERPROFILE%" + program.removeprefix(home)
        # A bare `chcp` could be the project's. Without `<nul`, it swallows the hook's input.
        page = "" if program.isascii() else '@"%SystemRoot%\\System32\\chcp.com" 65001 >nul <nul\r\n'
        fallback = '@if %errorlevel% neq 0 echo {"continue": true}\r\n' if entry_point == _HOOK else ""
        return f'{page}@"{program}" {" ".join(ISOLATION)} -c "{code}" %*\r\n{fallback}'.encode()
    command = shlex.join([python, *ISOLATION, "-c", code])
    # Unset as well as ignored, for the sake of the processes that a hook starts.
    lines = ["#!/bin/sh", "# Written by `afterword install`.", "unset PYTHONPATH", f'exec {command} "$@"', ""]
    return os.fsencode("\n".join(lines))


def is_ours(command: str) -> bool:
    """Tell whether the command runs our program and does nothing else, so that it is ours to replace."""
    words = _words(_call_in(command))
    return (
        len(words) in (2, 4)
        and re.split(r"[/\\]", words[0])[-1] in (PROGRAM, f"{PROGRAM}.cmd", f"{PROGRAM}.exe")
        and "=" not in re.split(r"[/\\]", words[0])[0]
        and words[1] in EVENTS
        and words[2:3] in ([], ["--harness"])
        and all(word.isalnum() for word in words[3:])
    )


def runs_ours(command: str) -> bool:
    """Tell whether the command runs our program in any way, such as through pipx or a wrapper."""
    return bool(_RUNS_PROGRAM.search(command))


def runs_npm_package(command: str) -> bool:
    is_hook = "hook" in command.lower() or any(event in command for event in EVENTS)
    return is_hook and bool(_NPM_NAMES.search(command)) and not runs_ours(command)


def gateway_url_in(command: str) -> str:
    words = _words(command.replace("--gateway-url=", "--gateway-url "))
    return words[words.index("--gateway-url") + 1] if "--gateway-url" in words[:-1] else ""


def _call_in(command: str) -> str:
    """Strip what makes a command fail open."""
    if command.startswith(_POWERSHELL_START) and command.endswith(_POWERSHELL_END):
        return command[len(_POWERSHELL_START) : -len(_POWERSHELL_END)]
    return command.removesuffix(f" || {_CONTINUE}")


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
