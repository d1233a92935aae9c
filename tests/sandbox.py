"""A throwaway home in which tests run the real programs with a cleared environment."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import threading
import uuid
from pathlib import Path
from unittest import mock

import pytest
from click import formatting
from click.testing import CliRunner

from afterword.cli.main import main

WINDOWS = sys.platform == "win32"
BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parent.parent
LOCALE = "C.UTF-8"
CONTINUE = '{"continue": true}'
#: These commands take over signals and streams, replace the process, or load libraries that read the
#: environment only once.
PROCESS_COMMANDS = {"serve", "ui", "mcp", "setup", "semantic"}
#: Python and its libraries read variables that start so only once.
STARTUP_VARIABLES = ("PYTHON", "LANG", "LC_", "TZ", "TMPDIR", "HF_", "LD_")
#: Without these, Windows finds no program, Python opens no socket, and wine loads no library of its own.
WINDOWS_VARIABLES = {
    name: value
    for name, value in os.environ.items()
    if name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") or name.startswith("WINE")
}
WINDOWS_PROGRAMS = list(filter(None, map(shutil.which, ("powershell", "cmd", "git")))) if WINDOWS else []


class Sandbox:
    def __init__(self, root, user="home"):
        self.root = root
        self.home = root / user
        self.data = self.home / "afterword"
        self.project = root / "shop"
        self.home.mkdir()
        self.project.mkdir()
        #: The variables that lead a program to the user's folders and the administrator's.
        self.places = {
            "HOME": str(self.home),
            "AFTERWORD_HOME": str(self.data),
            "XDG_CONFIG_DIRS": str(root / "etc"),
        }
        self.env = {"PATH": os.pathsep.join([str(BIN), "/usr/bin", "/bin"]), "LANG": LOCALE}
        if WINDOWS:
            self._fit_windows()
        self.env |= self.places

    def _fit_windows(self):
        local, roaming = (str(self.home / "AppData" / name) for name in ("Local", "Roaming"))
        self.places |= {
            "USERPROFILE": str(self.home),
            "HOMEDRIVE": self.home.drive,
            "HOMEPATH": str(self.home).removeprefix(self.home.drive),
            "LOCALAPPDATA": local,
            "APPDATA": roaming,
            # Otherwise platformdirs asks the system, which knows only the real folders.
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": local,
            "WIN_PD_OVERRIDE_APPDATA": roaming,
            "PROGRAMW6432": str(self.root / "etc"),
        }
        (temporary := self.root / "temp").mkdir()
        path = os.pathsep.join([str(BIN), *map(os.path.dirname, WINDOWS_PROGRAMS)])
        self.env |= WINDOWS_VARIABLES | {"PATH": path, "TEMP": str(temporary), "TMP": str(temporary)}

    def run(self, *argv, stdin="", cwd=None, env=None, timeout=120, **options):
        return subprocess.run(
            [str(arg) for arg in argv],
            input=stdin,
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            **options,
        )

    def cli(self, *args, check=True, process=False, stdin="", cwd=None, env=None):
        """Run `afterword` inside the test's process, which saves starting Python, wherever that is the same.

        The command then sees what the test has patched. Pass `process=True` if the process is the point.
        """
        args, env = [str(arg) for arg in args], self.env | (env or {})
        if process or _needs_process(args, env):
            result = self.run(BIN / "afterword", *args, stdin=stdin, cwd=cwd, env=env)
        else:
            result = _run_here(args, stdin, cwd or self.project, env)
        assert not check or result.returncode == 0, result.stderr
        return result

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def hook(self, event, *, harness="codex", session="one", cwd=None, env=None, **fields):
        """The result also has `output`, `context` (for the model) and `message` (for the user)."""
        payload = {
            "session_id": session,
            "turn_id" if harness == "codex" else "prompt_id": str(uuid.uuid4()),
            "transcript_path": str(self.home / "transcript.jsonl"),
            "cwd": str(cwd or self.project),
            "hook_event_name": event,
            **fields,
        }
        argv = (BIN / "afterword-hook", event, "--harness", harness)
        result = self.run(*argv, stdin=json.dumps(payload), env=env)
        assert result.returncode == 0, result.stderr
        result.output = json.loads(result.stdout)
        result.context = result.output.get("hookSpecificOutput", {}).get("additionalContext", "")
        result.message = result.output.get("systemMessage", "")
        return result

    def start(self, source="startup", **options):
        return self.hook("SessionStart", source=source, **options)

    def prompt(self, text, **options):
        return self.hook("UserPromptSubmit", prompt=text, **options)

    def stop(self, reply, **options):
        return self.hook("Stop", last_assistant_message=reply, **options)

    def shell(self, command, output="", *, failed=False, **options):
        """Claude Code's hook after a command."""
        call = {"harness": "claude", "tool_name": "Bash", "tool_input": {"command": command}, **options}
        if failed:
            return self.hook("PostToolUseFailure", error=f"Exit code 1\n{output}", **call)
        return self.hook("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **call)

    def configure(self, **settings):
        self.data.mkdir(exist_ok=True, mode=0o700)
        (self.data / "config.json").write_text(json.dumps(settings))

    def git(self, *args, cwd=None):
        if WINDOWS and not shutil.which("git"):
            pytest.skip("git is not installed")
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.test")
        result = self.run("git", *identity, *args, cwd=cwd)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def stored_bytes(self):
        """Everything that Afterword has written, for checks that some text is nowhere."""
        return b"\n".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())


def _needs_process(args, env):
    startup = {name: value for name, value in env.items() if name.startswith(STARTUP_VARIABLES)}
    return (
        threading.current_thread() is not threading.main_thread()  # threads share one environment and folder
        or startup != {"LANG": LOCALE}
        or not PROCESS_COMMANDS.isdisjoint(args[:1])
        or "-" in args  # read from the file descriptor, which click's runner does not replace
        or (Path(env.get("AFTERWORD_HOME", "")) / "semantic").exists()  # a loaded model would stay in memory
    )


def _run_here(args, stdin, cwd, env):
    """Call the program's `main`, and give what `subprocess.run` would. A crash fails the test."""
    argv = [str(BIN / "afterword"), *args]
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.object(sys, "argv", argv),
        contextlib.chdir(cwd),
        CliRunner().isolation(stdin.encode("utf-8", "surrogateescape")) as (stdout, stderr, _),
    ):
        formatting.FORCED_WIDTH = None  # the runner sets its own width for the help, and restores this
        try:
            main()
        except SystemExit as end:
            sys.stderr.flush()
            return subprocess.CompletedProcess(argv, end.code or 0, _as_text(stdout), _as_text(stderr))


def _as_text(stream):
    return io.TextIOWrapper(io.BytesIO(stream.getvalue()), "utf-8", "surrogateescape").read()
