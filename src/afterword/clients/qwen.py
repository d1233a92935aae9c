"""Alibaba's Qwen Code: its hooks and our MCP server.

It passes on every variable to a server, and asks before each MCP tool that has no rule.
"""

import os
import sys

from afterword.clients import is_scripted
from afterword.clients.client import (
    EVENTS,
    ISOLATED,
    SERVER,
    Client,
    Event,
    Permissions,
    Record,
    allowing,
    end_of,
    named_folder,
    object_at,
    read_event,
    system_folder,
    text_at,
)

_EDITORS = ("edit", "write_file", "notebook_edit")
_SHELL = "run_shell_command"
_ATTACHED = "\n--- Content from referenced files ---"
#: Its flags that take no value, so that a word after one is the prompt.
_SWITCHES = ("--", "-y", "--yolo", "-c", "--continue", "-d", "--debug", "-s", "--sandbox", "--fork-session")
_PREFIX = f"mcp__{SERVER}"


def home() -> str:
    return named_folder("QWEN_HOME", "~/.qwen")


def system_files(platform: str) -> tuple[str, ...]:
    place = system_folder(platform, "QwenCode", "qwen-code")
    return f"{place}/settings.json", f"{place}/system-defaults.json"


def read(name: str, payload: dict[str, object]) -> Event | None:
    parsed = read_event(name, payload, turn="prompt_id")
    if name != "UserPromptSubmit":
        return _with_tool_call(parsed, payload) if parsed.tool else parsed
    # `prompt` has commands and files expanded. What was typed is missing in Vim mode and in editors.
    if typed := text_at(payload, "submitted_prompt"):
        return parsed._replace(text=typed)
    if not parsed.text or _is_under_way(parsed):
        return None
    return parsed._replace(text=parsed.text.partition(_ATTACHED)[0])


def _is_under_way(parsed: Event) -> bool:
    """Recognise a prompt hook that runs within a turn, as with the words of a Stop hook that blocks."""
    turn = end_of(parsed.transcript).rpartition(b'"type":"user"')[2]
    # The answer to a background task's notification takes the id that the next prompt gets too.
    return f'"prompt_id":"{parsed.turn}"'.encode() in turn and b'"subtype":"notification"' not in turn


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, error = object_at(payload, "tool_input"), text_at(payload, "error")
    parsed = parsed._replace(
        paths=tuple(filter(None, (text_at(given, "file_path"), text_at(given, "notebook_path")))),
        edits=parsed.tool in _EDITORS,
        failed=bool(error) and payload.get("is_interrupt") is not True,
        output=error,
    )
    if parsed.tool != _SHELL:
        return parsed
    # A report of the form "Command: ...\nDirectory: ...\nOutput: ...\nError: (none)\nExit Code: 3\n...".
    report = error or text_at(object_at(payload, "tool_response"), "llmContent")
    printed = report.partition("\nOutput: ")[2].rpartition("\nExit Code: ")[0]
    return parsed._replace(
        folder=os.path.join(parsed.cwd, text_at(given, "directory")),
        command=text_at(given, "command"),
        output=printed.removesuffix("\nError: (none)") or report,
    )


def is_headless(_: Event) -> bool:
    return is_scripted("qwen", has_prompt)


def has_prompt(arguments: list[str]) -> bool:
    """Recognise `qwen "Fix it"`, which answers once and exits, as `qwen -p` does."""
    return any(
        not word.startswith("-") and (before in _SWITCHES or "=" in before or not before.startswith("-"))
        for before, word in zip(["", *arguments], arguments, strict=False)
    )


def _entry(program: str) -> Record:
    return {"command": program, "args": ["mcp"], "env": ISOLATED}


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    from afterword.clients import config

    settings = [layer.settings for layer in config.layers(CLIENT, cwd)]
    never_asks = any(
        config.lookup(one, "mcpServers", SERVER, "trust") is True
        or config.lookup(one, "tools", "approvalMode") == "yolo"
        for one in settings
    )
    return config.decisions(settings, _PREFIX, allows_the_rest=never_asks)


CLIENT = Client(
    name="qwen",
    title="Qwen Code",
    home=home,
    home_variable="QWEN_HOME",
    # It has SubagentStart, but its own subagents are not given the answer.
    events={name: name for name in EVENTS if name != "SubagentStart"},
    read=read,
    is_headless=is_headless,
    action_tools=(_SHELL, "read_file", *_EDITORS),
    held_tools=(_SHELL, *_EDITORS),
    external_tools=("mcp__", "read_mcp_resource", "web_"),
    own_tools=("mcp__afterword__",),
    hooks_file="settings.json",
    mcp_file=lambda home: os.path.join(home, "settings.json"),
    mcp_entry=_entry,
    mcp_add="mcp add --scope user afterword {command}",
    resumes_with_context=False,
    takes_comments=True,
    takes_bom=True,
    shell="bash",
    passes_env=True,
    project_files=(".qwen/settings.json",),
    off_switches=(("disableAllHooks", True),),
    system_files=system_files(sys.platform),
    mcp_permissions=Permissions(_decisions, lambda home, tools, _: allowing(home, _PREFIX, tools)),
)
