"""Gemini CLI's hooks, and where its settings are."""

import os
import sys

from afterword.clients import event
from afterword.clients.client import Client, folder, is_scripted, system_folder
from afterword.clients.event import Event
from afterword.clients.records import Record, object_at, text_at

CONTEXT_START, CONTEXT_END = "<hook_context>", "</hook_context>"
NO_REPLY = "[no response text]"


def home() -> str:
    """The variable stands for the user's home, not for the folder in it."""
    return os.path.join(folder("GEMINI_CLI_HOME", "~"), ".gemini")


def system_files(platform: str) -> tuple[str, ...]:
    place = system_folder(platform, "GeminiCli", "gemini-cli")
    return f"{place}/settings.json", f"{place}/system-defaults.json"


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = event.read(name, payload, reply="prompt_response")
    if name == "Stop" and parsed.text == NO_REPLY:
        return parsed._replace(text="")
    # A non-interactive run puts SessionStart's context, with its angle brackets escaped, before the prompt.
    if name == "UserPromptSubmit" and parsed.text.startswith(CONTEXT_START) and CONTEXT_END in parsed.text:
        return parsed._replace(text=parsed.text.partition(CONTEXT_END)[2].lstrip())
    return _with_tool_call(parsed, payload) if parsed.tool else parsed


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, response = object_at(payload, "tool_input"), object_at(payload, "tool_response")
    error = text_at(object_at(response, "error"), "message")
    parsed = parsed._replace(
        paths=tuple(filter(None, [text_at(given, "file_path")])),
        edits=parsed.tool in ("replace", "write_file"),
        failed=bool(error),
        output=error,
        takes_context=not error,
    )
    if parsed.tool != "run_shell_command":
        return parsed
    # The exit code is a line near the end of what the model is given, and is left out when it is 0.
    ending = text_at(response, "llmContent")[-200:]
    return parsed._replace(
        folder=os.path.join(parsed.cwd, text_at(given, "dir_path")),
        command=text_at(given, "command"),
        failed=parsed.failed or "\nExit Code: " in ending,
        output=error or text_at(response, "returnDisplay") or text_at(response, "llmContent"),
    )


HARNESS = Client(
    name="gemini",
    title="Gemini CLI",
    home=home,
    home_variable="GEMINI_CLI_HOME",
    events={
        "SessionStart": "SessionStart",
        "UserPromptSubmit": "BeforeAgent",
        "Stop": "AfterAgent",
        "PostToolUse": "AfterTool",
    },
    read=read,
    is_headless=lambda _: is_scripted("gemini"),
    action_tools=("run_shell_command", "read_file", "replace", "write_file"),
    external_tools=("mcp_", "read_mcp_resource", "google_web_search", "web_fetch"),
    own_tools=("mcp_afterword_",),
    hooks_file="settings.json",
    mcp_file=lambda home: os.path.join(home, "settings.json"),
    mcp_add="mcp add --scope user afterword {command}",
    timeout_unit=1000,
    resumes_with_context=False,
    reports_compaction=False,
    shows_status=False,
    has_native_memory=False,
    takes_comments=True,
    off_switches=(("hooksConfig.enabled", False),),
    system_files=system_files(sys.platform),
)
