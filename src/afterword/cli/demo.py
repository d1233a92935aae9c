"""The demo command: two sessions played through the real hook program, in a folder that is thrown away."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import uuid

import click

from afterword.cli.common import console
from afterword.errors import AfterwordError

#: The entry point of `afterword-hook`, run by this interpreter so that it need not be on the PATH.
_HOOK = (sys.executable, "-P", "-c", "import sys; from afterword.hooks.main import main; sys.exit(main())")
_SETTING_PREFIXES = ("AFTERWORD_", "AMP_MEMORY_", "CLAUDE", "CODEX_", "GEMINI_", "XDG_")

#: Title, harness, and turns as (what the user types, what the agent replies).
_SESSIONS = (
    (
        "Monday, in Codex",
        "codex",
        (
            ("Remember that we never deploy on Fridays.", ""),
            (
                "Some invoice totals are off by one cent. Find out why.",
                "Fixed the invoice totals. The root cause was that each line was rounded before summing, "
                "so totals are now rounded once, half-even.",
            ),
        ),
    ),
    (
        "Tuesday, in Claude Code",
        "claude",
        (
            ("Add a discount line to the invoice totals.", ""),
            ("Write a haiku about the sea.", ""),
        ),
    ),
)


@click.command()
def demo() -> None:
    """Play two sessions through the real hooks, in a throwaway folder."""
    with tempfile.TemporaryDirectory(prefix="afterword-demo-", ignore_cleanup_errors=True) as folder:
        os.mkdir(os.path.join(folder, "shop"))
        for title, harness, turns in _SESSIONS:
            console().print(title, style="bold underline")
            _show_output(
                _run_hook(folder, harness, "SessionStart", source="startup"), "At the start, the agent"
            )
            for prompt, reply in turns:
                _play_turn(folder, harness, prompt, reply)
            console().print()
    console().print("Your own memories and settings were not touched. To set it up, run `afterword install`.")


def _play_turn(folder: str, harness: str, prompt: str, reply: str) -> None:
    turn = dict.fromkeys(("turn_id", "prompt_id"), str(uuid.uuid4()))
    _show("You type", prompt, "cyan")
    if not _show_output(_run_hook(folder, harness, "UserPromptSubmit", prompt=prompt, **turn), "The agent"):
        _show("Afterword", "Nothing is relevant, so nothing is added.", "dim")
    if reply:
        _show("The agent replies", reply, "")
        _run_hook(folder, harness, "Stop", last_assistant_message=reply, **turn)


def _run_hook(folder: str, harness: str, event: str, **fields: str) -> tuple[str, str]:
    """What the hook gives the model, and what it tells the user."""
    project = os.path.join(folder, "shop")
    transcript = os.path.join(folder, f"{harness}.jsonl")
    payload = {"session_id": harness, "cwd": project, "transcript_path": transcript, "hook_event_name": event}
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_SETTING_PREFIXES)
    }
    environment |= dict.fromkeys(
        ("AFTERWORD_HOME", "CODEX_HOME", "XDG_CONFIG_DIRS"), os.path.join(folder, "home")
    )
    result = subprocess.run(
        [*_HOOK, event, "--harness", harness],
        input=json.dumps(payload | fields).encode(),
        capture_output=True,
        cwd=project,
        env=environment,
    )
    if result.returncode or result.stderr:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AfterwordError(f"The {event} hook failed ({cause}). Run `afterword doctor`.")
    output = json.loads(result.stdout)
    return output.get("hookSpecificOutput", {}).get("additionalContext", ""), output.get("systemMessage", "")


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
