"""Run a registered hook command the way its client would."""

import json
import os
import subprocess

from afterword.clients.client import Client
from afterword.redaction.redact import safe
from afterword.setup.doctor.registrations import Registration
from afterword.setup.install import bundle, commands, system_config
from afterword.text.clean import one_line, shorten


def failure(harness: Client, hook: Registration, cwd: str) -> str:
    """Why the command does not work; empty if it does. Stop gets no reply, so nothing is stored."""
    payload = {
        "session_id": "afterword-doctor",
        "cwd": cwd,
        "hook_event_name": harness.event_name(hook.event),
        "source": "startup",
        "prompt": "Which database does this project use for its tests?",
    }
    variables = {**os.environ, "AFTERWORD_PROBE": "1", "CLAUDE_PROJECT_DIR": cwd}
    if hook.route == "plugin":
        variables |= {"PLUGIN_ROOT": "", **dict.fromkeys(harness.plugin_variables, str(bundle.ROOT))}
    shell = ["powershell", "-NoProfile", "-Command"] if commands.WINDOWS else ["/bin/sh", "-c"]
    try:
        result = subprocess.run(
            [*shell, hook.command],
            input=json.dumps(payload),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=cwd,
            env=variables,
            timeout=system_config.TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return "it timed out"
    except (OSError, ValueError):
        return "it cannot be started"
    return _verdict(result)


def _verdict(result: subprocess.CompletedProcess[str]) -> str:
    """A hook fails open, so only stderr tells a failure from having nothing to say."""
    try:
        output = json.loads(result.stdout)
    except ValueError:
        output = None
    if not isinstance(output, dict):
        return "it printed something other than one JSON object"
    if result.returncode:
        return f"it exited with {result.returncode}"
    complaints = result.stderr.strip().splitlines()
    cause = complaints[-1].partition("; carrying on")[0] if complaints else ""
    return shorten(one_line(safe(cause)), 300).rstrip(".")
