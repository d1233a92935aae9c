"""The demo command: three sessions played through the real hook program, in a folder that is thrown away."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import uuid
from dataclasses import dataclass

import click

from afterword import clients
from afterword.cli.common import console
from afterword.errors import AfterwordError

#: The entry point of `afterword-hook`, run by this interpreter so that it need not be on the PATH.
_HOOK = (sys.executable, "-P", "-c", "import sys; from afterword.hooks.main import main; sys.exit(main())")
_SETTING_PREFIXES = ("AFTERWORD_", "AMP_MEMORY_", "CLAUDE", "CODEX_", "GEMINI_", "XDG_")

_CURE = """\
Raised the limit, and a 2 GB upload now works.

Afterword note (pattern): Uploads over 100 MB fail on staging because of Caddy's max_size; raise it in \
deploy/Caddyfile.
- when: big upload fails; video never finishes
- errors: 413 Request Entity Too Large"""
_CORRECTION = """\
Sorry. I squashed them.

Afterword note (preference): Squash the commits of a branch before opening its pull request.
- when: open a pull request"""


@click.command()
def demo() -> None:
    """Play three sessions through the real hooks, in a throwaway folder."""
    with tempfile.TemporaryDirectory(prefix="afterword-demo-", ignore_cleanup_errors=True) as folder:
        for name in ("shop", "home"):
            os.mkdir(os.path.join(folder, name))
        # The demo may itself be run by a script, whose sessions would not be invited.
        with open(os.path.join(folder, "home", "config.json"), "w", encoding="utf-8") as file:
            json.dump({"inviteNotes": "always"}, file)
        _play(*(_Session(folder, client) for client in ("codex", "claude", "gemini")))
    console().print("\nYour own memories and settings were not touched. To set it up, run `afterword setup`.")


def _play(first: "_Session", second: "_Session", third: "_Session") -> None:
    second.hook("SessionStart", source="startup")
    first.announce("Monday, in {}")
    first.start()
    first.turn("Large videos never reach staging. Find out why.", _CURE)
    first.turn("No, not five commits. Squash them before you open the pull request.", _CORRECTION)
    second.announce("Meanwhile, in a session of {} that was already open")
    second.turn("Write a haiku about the sea.")
    second.fail("make smoke-test", "POST /media: 413 Request Entity Too Large")
    second.turn("Open a pull request for this branch.")
    third.announce("Tuesday, in {}")
    third.start()


@dataclass
class _Session:
    folder: str
    client: str
    turn_id: str = ""

    def announce(self, title: str) -> None:
        console().print("\n" + title.format(clients.get(self.client).title), style="bold underline")

    def start(self) -> None:
        _show_output(self.hook("SessionStart", source="startup"), "At the start, the agent")

    def turn(self, prompt: str, reply: str = "") -> None:
        self.turn_id = str(uuid.uuid4())
        _show("You type", prompt, "cyan")
        if not _show_output(self.hook("UserPromptSubmit", prompt=prompt), "The agent") and not reply:
            _show("Afterword", "Nothing is relevant, so nothing is added.", "dim")
        if reply:
            _show("The agent replies", reply, "")
            _show_output(self.hook("Stop", last_assistant_message=reply), "The agent")

    def fail(self, command: str, error: str) -> None:
        _show("The agent runs a command, which fails", f"$ {command}\n{error}", "")
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "error": error}
        _show_output(self.hook("PostToolUseFailure", **call), "The agent")

    def hook(self, event: str, **fields: object) -> tuple[str, str]:
        """What the hook gives the model, and what it tells the user."""
        project = os.path.join(self.folder, "shop")
        payload = {
            "session_id": self.client,
            "cwd": project,
            "transcript_path": os.path.join(self.folder, f"{self.client}.jsonl"),
            "hook_event_name": event,
            **dict.fromkeys(("turn_id", "prompt_id"), self.turn_id),
        }
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(_SETTING_PREFIXES)
        }
        environment |= dict.fromkeys(
            ("AFTERWORD_HOME", "CODEX_HOME", "XDG_CONFIG_DIRS"), os.path.join(self.folder, "home")
        )
        result = subprocess.run(
            [*_HOOK, event, "--harness", self.client],
            input=json.dumps(payload | fields).encode(),
            capture_output=True,
            cwd=project,
            env=environment,
        )
        if result.returncode or result.stderr:
            cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise AfterwordError(f"The {event} hook failed ({cause}). Run `afterword doctor`.")
        output = json.loads(result.stdout)
        context = output.get("hookSpecificOutput", {}).get("additionalContext", "")
        return context, output.get("systemMessage", "")


def _show_output(output: tuple[str, str], receiver: str) -> bool:
    context, message = output
    if context:
        _show(f"{receiver} receives", context, "green")
    if message:
        _show("You see", message, "yellow")
    return bool(context or message)


def _show(label: str, text: str, style: str) -> None:
    console().print(f"\n  {label}:", style="bold")
    console().print(textwrap.indent(text, "    "), style=style, soft_wrap=True)
