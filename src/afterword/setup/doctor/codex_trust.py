"""Ask Codex which hooks it has loaded and trusts. Its way of hashing them is its own, so we never guess."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from typing import Any

from afterword import __version__
from afterword.base import processes
from afterword.clients.client import Client
from afterword.setup.doctor.findings import Finding
from afterword.setup.install import commands
from afterword.setup.install.bundle import Json

WAIT_SECONDS = 15
HOW_TO_TRUST = "Start `codex` and approve the hooks when it asks, or with /hooks."


def check(harness: Client, cwd: str) -> Finding:
    finding = Finding(harness.name, "trust", "warning", "", HOW_TO_TRUST)
    program = shutil.which(harness.name)
    listing = _ask(os.path.abspath(program), harness, cwd) if program else None
    try:
        states = sorted({_state(hook) for hook in listing["hooks"] if _is_ours(hook)}) if listing else None
    except (KeyError, TypeError, AttributeError):  # the interface is marked experimental
        states = None
    if states is None:
        cause = "Codex gave no answer" if program else "there is no `codex` on PATH to ask"
        return finding._replace(level="note", message=f"Hook trust is unknown: {cause}.")
    if not states:
        fix = "Start `codex`: it names the file that it cannot use. Correct that file."
        return finding._replace(level="problem", message="Codex does not load our hooks.", fix=fix)
    message = f"Codex reports the hooks as {' and '.join(states)}"
    if set(states) <= {"trusted", "managed"}:
        return finding._replace(level="ok", message=f"{message}.", fix="")
    return finding._replace(message=f"{message}, and skips those without a word.")


def _is_ours(hook: Json) -> bool:
    return commands.runs_ours(hook.get("command") or "") or (hook.get("pluginId") or "").startswith(
        "afterword@"
    )


def _state(hook: Json) -> str:
    return "disabled" if hook.get("enabled") is False else str(hook["trustStatus"])


def _ask(program: str, harness: Client, cwd: str) -> Any:
    """The answer to `hooks/list` for one folder, or None."""
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "afterword", "version": __version__}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [cwd]}},
    ]
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError),
        processes.start(
            [program, "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, harness.home_variable: harness.home()},
        ) as server,
    ):
        assert server.stdin and server.stdout
        timer = threading.Timer(WAIT_SECONDS, processes.end_tree, [server])
        timer.start()
        try:
            server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            server.stdin.flush()
            for reply in map(json.loads, server.stdout):
                if reply.get("id") == 2:
                    return reply["result"]["data"][0]
        finally:
            timer.cancel()
            processes.end_tree(server)  # npm's `codex` is a script that starts the real program
    return None
