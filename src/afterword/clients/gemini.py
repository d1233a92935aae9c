"""Google's Gemini CLI: its hooks and our MCP server.

It keeps a variable that looks like a secret from a server, and has policy files for tools.
"""

import os
import sys

from afterword.base import lean
from afterword.base.folders import variable
from afterword.base.lean import Sequence
from afterword.clients import is_scripted
from afterword.clients.client import (
    CERTIFICATES,
    CREDENTIAL,
    ISOLATED,
    PROXIES,
    READ_ONLY_TOOLS,
    SERVER,
    Answer,
    Client,
    Event,
    Permissions,
    Record,
    Rules,
    encode_answer,
    named_folder,
    object_at,
    objects_at,
    read_event,
    system_folder,
    text_at,
    texts_in,
)

CONTEXT_START, CONTEXT_END = "<hook_context>", "</hook_context>"
NO_REPLY = "[no response text]"
_ALWAYS_WITHHELD = (CREDENTIAL, *CERTIFICATES)
_POLICY = """\
# Written by `afterword setup`: the memory's read-only tools run without asking.
[[rule]]
mcpName = "{server}"
toolName = {tools}
decision = "allow"
priority = 0
"""


def home() -> str:
    """Find its folder. The variable stands for the user's home, not for the folder in it."""
    return os.path.join(named_folder("GEMINI_CLI_HOME", "~"), ".gemini")


def system_files(platform: str) -> tuple[str, ...]:
    place = system_folder(platform, "GeminiCli", "gemini-cli")
    return f"{place}/settings.json", f"{place}/system-defaults.json"


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = read_event(name, payload, reply="prompt_response")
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


def encode(event_name: str, answer: Answer) -> bytes:
    """Write a hold in its own way: given the other clients' form, it runs the call."""
    if not answer.hold:
        return encode_answer(event_name, answer)
    fields = {"continue": True, "decision": "deny", "reason": answer.hold, "systemMessage": answer.message}
    return lean.dump_json(fields, ensure_ascii=False).encode("utf-8", "ignore")


def _references(names: Sequence[str]) -> dict[str, str]:
    """Refer to each variable as `$NAME`. It fills these in at each start, so no value is written down."""
    return {name: f"${name}" for name in names}


def _entry(program: str) -> Record:
    names = [*_ALWAYS_WITHHELD, *(name for name in PROXIES if _withholds({}, name))]
    return {"command": program, "args": ["mcp"], "env": _references(names) | ISOLATED}


def _withholds(entry: Record, name: str) -> bool:
    has_password = name in PROXIES and "@" in variable(name)
    return (name in _ALWAYS_WITHHELD or has_password) and name not in object_at(entry, "env")


def _passing(entry: Record, names: list[str]) -> str:
    return f'Add {lean.dump_json(_references(names))[1:-1]} to "env" under mcpServers.{SERVER}'


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    from pathlib import Path

    from afterword.clients.config import lookup, read_settings

    is_trusted = lookup(read_settings(f"{home}/settings.json"), "mcpServers", SERVER, "trust") is True
    decisions = dict.fromkeys(READ_ONLY_TOOLS, "allow" if is_trusted else "")
    policies = (read_settings(str(path)) for path in sorted(Path(home, "policies").glob("*.toml")))
    for rule in sorted((rule for policy in policies for rule in objects_at(policy, "rule")), key=_priority):
        decision = text_at(rule, "decision").removesuffix("_user")
        decisions |= {tool: decision for tool in READ_ONLY_TOOLS if _covers(rule, tool)}
    return decisions


def _priority(rule: Record) -> int:
    priority = rule.get("priority")
    return priority if isinstance(priority, int) else 0


def _covers(rule: Record, tool: str) -> bool:
    """Tell whether a policy rule settles this tool. One for some modes or arguments does not."""
    from fnmatch import fnmatchcase

    prefix = f"mcp_{rule['mcpName']}_" if "mcpName" in rule else ""
    patterns = (prefix + name for name in texts_in(rule.get("toolName", "*")))
    is_general = rule.keys().isdisjoint(("modes", "argsPattern", "subagent", "toolAnnotations"))
    return is_general and any(fnmatchcase(f"mcp_{SERVER}_{tool}", pattern) for pattern in patterns)


def _rules(home: str, tools: Sequence[str], by_plugin: bool) -> Rules:
    text = _POLICY.format(server=SERVER, tools=lean.dump_json(list(tools)))
    return Rules(os.path.join(home, "policies", f"{SERVER}.toml"), text=text)


CLIENT = Client(
    name="gemini",
    title="Gemini CLI",
    home=home,
    home_variable="GEMINI_CLI_HOME",
    events={
        "SessionStart": "SessionStart",
        "UserPromptSubmit": "BeforeAgent",
        "Stop": "AfterAgent",
        "PostToolUse": "AfterTool",
        "PreToolUse": "BeforeTool",
    },
    read=read,
    is_headless=lambda _: is_scripted("gemini"),
    action_tools=("run_shell_command", "read_file", "replace", "write_file"),
    held_tools=("run_shell_command", "replace", "write_file"),
    external_tools=("mcp_", "read_mcp_resource", "google_web_search", "web_fetch"),
    own_tools=("mcp_afterword_",),
    hooks_file="settings.json",
    mcp_file=lambda home: os.path.join(home, "settings.json"),
    mcp_entry=_entry,
    mcp_add="mcp add --scope user afterword {command}",
    encode=encode,
    timeout_unit=1000,
    resumes_with_context=False,
    reports_compaction=False,
    shows_status=False,
    takes_comments=True,
    runs_copies_once=True,
    shell="bash",
    project_files=(".gemini/settings.json",),
    off_switches=(("hooksConfig.enabled", False),),
    system_files=system_files(sys.platform),
    mcp_permissions=Permissions(_decisions, _rules),
    mcp_withholds=_withholds,
    mcp_passing=_passing,
    has_transcripts=True,
)
