"""Google's Gemini CLI."""

import os

from afterword.harnesses import event
from afterword.harnesses.event import Event
from afterword.harnesses.harness import Harness, folder

CONTEXT_START, CONTEXT_END = "<hook_context>", "</hook_context>"
NO_REPLY = "[no response text]"


def home() -> str:
    """The variable stands for the user's home, not for the folder in it."""
    return os.path.join(folder("GEMINI_CLI_HOME", "~"), ".gemini")


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = event.read(name, payload, reply="prompt_response")
    if name == "Stop" and parsed.text == NO_REPLY:
        return parsed._replace(text="")
    # A non-interactive run puts SessionStart's context, with its angle brackets escaped, before the prompt.
    if name == "UserPromptSubmit" and parsed.text.startswith(CONTEXT_START) and CONTEXT_END in parsed.text:
        return parsed._replace(text=parsed.text.partition(CONTEXT_END)[2].lstrip())
    return parsed


HARNESS = Harness(
    name="gemini",
    title="Gemini CLI",
    home=home,
    events={
        "SessionStart": "SessionStart",
        "UserPromptSubmit": "BeforeAgent",
        "Stop": "AfterAgent",
        "PostToolUse": "AfterTool",
    },
    read=read,
    external_tools=("mcp_", "read_mcp_resource", "google_web_search", "web_fetch"),
    own_tools=("mcp_afterword_",),
    hooks_file="settings.json",
    mcp_file=lambda home: os.path.join(home, "settings.json"),
    mcp_add="mcp add --scope user afterword {command}",
    timeout_unit=1000,
    resumes_with_context=False,
    shows_status=False,
    has_native_memory=False,
    off_switches=(("hooksConfig.enabled", False),),
    system_files=("/etc/gemini-cli/settings.json", "/etc/gemini-cli/system-defaults.json"),
)
