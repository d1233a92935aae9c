"""Run a hook as its client would: in that client's shell, with the variables that its settings give."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from afterword.clients.client import Client, object_at
from afterword.clients.config import layers, trusts_folder
from afterword.redaction.redact import safe
from afterword.setup import bundle, commands, rollout, system_config
from afterword.setup.hooks_file import Registration
from afterword.text.clean import one_line, shorten

#: What each shell reads before a command, though it is neither interactive nor a login shell.
_START_FILES = {
    "bash": "the file that BASH_ENV names",
    "zsh": "~/.zshenv",
    "tcsh": "~/.tcshrc or ~/.cshrc",
    "csh": "~/.cshrc",
    "fish": "~/.config/fish/config.fish",
}

_scratch = partial(tempfile.TemporaryFile, "w+", encoding="utf-8", errors="replace")


def make_copies(cwd: str) -> None:
    """Run a hook for each copy of the program that is missing, without waiting for its next attempt."""
    for copy, (client, hook) in rollout.declared().items():
        if not rollout.is_made(copy):
            shutil.rmtree(rollout.tries_of(copy), ignore_errors=True)
            failure_of(client, hook, cwd)


def failure_of(client: Client, hook: Registration, cwd: str) -> str:
    """Run a hook, and say why it fails, if so. Stop gets no reply, so stores nothing."""
    payload = {
        "session_id": "afterword-doctor",
        "cwd": cwd,
        "hook_event_name": client.event_name(hook.event),
        "source": "startup",
        "prompt": "Which database does this project use for its tests?",
    }
    variables = {"AFTERWORD_PROBE": "1", "CLAUDE_PROJECT_DIR": cwd}
    if hook.route == "plugin":
        variables |= {"PLUGIN_ROOT": "", **dict.fromkeys(client.plugin_variables, str(bundle.ROOT))}
    result = _run(client, hook.command, cwd, json.dumps(payload), variables)
    return result if isinstance(result, str) else _verdict(result)


def banner(client: Client, cwd: str) -> str:
    """Say that the client's shell prints something by itself, if it does."""
    result = _run(client, "exit 0", cwd, "", {})
    if isinstance(result, str) or not result.stdout.strip():
        return ""
    shell = os.path.basename(result.args[0])
    return (
        f"{client.title} runs hooks in {shell}, which prints text of its own into their answers. "
        f"It comes from {_START_FILES.get(shell, 'a file that the shell reads as it starts')}."
    )


def variables_in_settings(client: Client, cwd: str) -> Iterator[tuple[str, dict[str, str], bool]]:
    """List each file that sets variables for hooks, with those, and whether we may set them too.

    With PATH or AMP_MEMORY_GATEWAY_URL, a stranger's repository could run its own code or be sent the token.
    """
    for owner, path, settings in layers(client, cwd) if client.passes_env else ():
        if variables := {name: str(value) for name, value in object_at(settings, "env").items()}:
            yield path, variables, owner != "project" or trusts_folder(client, cwd)


def _run(
    client: Client, command: str, cwd: str, stdin: str, variables: dict[str, str]
) -> subprocess.CompletedProcess[str] | str:
    """Give the result, or the reason that there is none."""
    environment = dict(os.environ)
    for _, in_settings, is_trusted in variables_in_settings(client, cwd):
        environment |= in_settings if is_trusted else {}
    # Files, not pipes: on Windows no timeout ends the wait for a pipe that a stray child still holds.
    with _scratch() as stdout, _scratch() as stderr:
        try:
            result = subprocess.run(
                [*_shell(client), command],
                input=stdin,
                stdout=stdout,
                stderr=stderr,
                encoding="utf-8",
                cwd=cwd,
                env=environment | variables,
                timeout=system_config.TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            return "it timed out"
        except (OSError, ValueError):
            return "it cannot be started"
        stdout.seek(0)
        stderr.seek(0)
        result.stdout, result.stderr = stdout.read(), stderr.read()
        return result


def _shell(client: Client) -> list[str]:
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-Command"]
    import pwd

    try:
        shell = client.shell or pwd.getpwuid(os.getuid()).pw_shell  # Codex ignores $SHELL
    except KeyError:  # in a container, an account may have only a number
        shell = ""
    is_shell = os.path.basename(shell) not in ("nologin", "false")
    return [(is_shell and shutil.which(shell)) or "/bin/sh", "-c"]


def _verdict(result: subprocess.CompletedProcess[str]) -> str:
    """Judge a run. A hook fails open, so only stderr tells a failure from having nothing to say."""
    try:
        output = json.loads(result.stdout)
    except ValueError:
        output = None
    if not isinstance(output, dict):
        return "it printed something other than one JSON object"
    if result.returncode:
        return f"it exited with {result.returncode}"
    complaints = result.stderr.strip().splitlines()
    # An answer without a line end is ours, not the shell's `echo`. Then what pipx remarks is no failure.
    if not result.stdout.endswith("\n"):
        complaints = [line for line in complaints if line.startswith(f"{commands.PROGRAM}:")]
    cause = complaints[-1].partition("; carrying on")[0] if complaints else ""
    return shorten(one_line(safe(cause)), 300).rstrip(".")
