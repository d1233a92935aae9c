"""Anthropic's Claude Code: its hooks, its own memory and our MCP server.

It passes on every variable to a server, and asks before each MCP tool that has no rule.
"""

import os
import sys

from afterword.base.folders import variable
from afterword.base.lean import Sequence
from afterword.clients.client import (
    EVENTS,
    ISOLATED,
    SERVER,
    Client,
    Event,
    NativeMemory,
    Permissions,
    Record,
    Rules,
    allowing,
    failure_kind,
    last_first,
    named_folder,
    object_at,
    read_event,
    text_at,
    texts_in,
)

SYSTEM_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")
_LONGEST_FOLDER_NAME = 200


def home() -> str:
    return named_folder("CLAUDE_CONFIG_DIR", "~/.claude")


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = read_event(name, payload, turn="prompt_id")
    if parsed.tool:
        parsed = _with_tool_call(parsed, payload)
    launch = variable("CLAUDE_PROJECT_DIR") or parsed.cwd  # `cwd` follows the agent's `cd`, wherever it leads
    inner = _repository_inside(launch, parsed.cwd)
    return parsed._replace(cwd=inner or launch, launch=launch if inner else "")


def _repository_inside(launch: str, cwd: str) -> str:
    """Find the checkout that holds `cwd`, if it lies inside `launch` and is not one of its submodules."""
    if cwd == launch or "\0" in cwd:
        return ""
    top, folder = os.path.join(os.path.realpath(launch), ""), os.path.realpath(cwd)
    is_checkout = os.path.isdir if os.path.exists(top + ".gitmodules") else os.path.exists
    while folder.startswith(top) and folder != top:
        if is_checkout(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return ""


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, response = object_at(payload, "tool_input"), object_at(payload, "tool_response")
    error, is_shell = text_at(payload, "error"), parsed.tool in _SHELLS
    printed = "\n".join(filter(None, (text_at(response, "stdout"), text_at(response, "stderr"))))
    paths = tuple(filter(None, (text_at(given, "file_path"), text_at(given, "notebook_path"))))
    # In auto mode a model judges every call but an edit in the project, and has taken a retry for an evasion.
    is_judged = is_shell or not all(path.startswith(os.path.join(parsed.cwd, "")) for path in paths)
    return parsed._replace(
        paths=paths,
        takes_retry=not (is_judged and payload.get("permission_mode") == "auto"),
        edits=parsed.tool in _EDITORS,
        folder=parsed.cwd,
        command=text_at(given, "command") if is_shell else "",
        failed=bool(error) and payload.get("is_interrupt") is not True,
        output=error or (printed if is_shell else ""),
    )


def is_headless(_: Event) -> bool:
    """Recognise `claude -p` and the SDKs. An editor may drive the SDK for a person, and then says so."""
    attended = variable("CLAUDE_CODE_SESSION_ATTENDED")
    return attended == "0" if attended else variable("CLAUDE_CODE_ENTRYPOINT").startswith("sdk")


def _cut_off(end: bytes) -> str:
    """Read how the last turn ended. No hook runs after an interrupt."""
    last = next((record for record in last_first(end) if record.get("type") in ("user", "assistant")), {})
    if last.get("isApiErrorMessage"):
        return failure_kind(text_at(last, "error"))
    texts = texts_in(object_at(last, "message").get("content"))
    return "interrupt" if any(text.startswith("[Request interrupted by user") for text in texts) else ""


def mcp_file(home: str) -> str:
    """Find `.claude.json`: beside the default home, but inside one that was moved."""
    is_default = not variable("CLAUDE_CONFIG_DIR") and _spelling(home) == _spelling("~/.claude")
    return os.path.join(os.path.dirname(home) if is_default else home, ".claude.json")


def _spelling(path: str) -> str:
    return os.path.normcase(os.path.abspath(os.path.expanduser(path)))


def _memory_is_on(home: str, cwd: str) -> bool:
    from afterword.base.files import read_record

    settings: Record = {}
    switch = variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    paths = (os.path.join(home, "settings.json"), *(os.path.join(cwd, name) for name in CLIENT.project_files))
    for path in filter(os.path.isfile, paths):  # a repository could link one to a device that never ends
        settings |= read_record(path)
        switch = str(object_at(settings, "env").get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", switch))
    if switch.lower() in ("1", "true", "yes", "on"):
        return False
    return switch.lower() in ("0", "false", "no", "off") or settings.get("autoMemoryEnabled") is not False


def _memory_index(home: str, main_root: str) -> str:
    return os.path.join(memory_folder(home, main_root), "MEMORY.md")


def memory_folder(home: str, main_root: str) -> str:
    """Find its memory. Only the user's settings can move it: a repository must not choose what is read."""
    from afterword.base.files import read_record

    moved = read_record(os.path.join(home, "settings.json")).get("autoMemoryDirectory")
    if isinstance(moved, str) and os.path.isabs(folder := os.path.expanduser(moved.strip())):
        return os.path.normpath(folder)
    fixed = variable("CLAUDE_CONFIG_DIR") and variable("CLAUDE_CODE_PROJECT_DIR_NAME")
    return os.path.join(home, "projects", fixed or folder_name(main_root), "memory")


def folder_name(path: str) -> str:
    """Name a project as it does: `/a/b.c` is `-a-b-c`, by UTF-16 units. A long name ends with a hash."""
    units = memoryview(path.encode("utf-16", "surrogatepass")).cast("H")[1:]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, suffix = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:_LONGEST_FOLDER_NAME]}-{suffix or 0}"


def _entry(program: str) -> Record:
    return {"type": "stdio", "command": program, "args": ["mcp"], "env": ISOLATED}


def _server(by_plugin: bool) -> str:
    return f"mcp__plugin_{SERVER}_{SERVER}" if by_plugin else f"mcp__{SERVER}"


def _decisions(home: str, cwd: str, by_plugin: bool) -> dict[str, str]:
    from afterword.clients import config

    settings = [layer.settings for layer in config.layers(CLIENT, cwd)]
    never_asks = any(
        config.lookup(one, "permissions", "defaultMode") == "bypassPermissions" for one in settings
    )
    return config.decisions(settings, _server(by_plugin), allows_the_rest=never_asks)


def _rules(home: str, tools: Sequence[str], by_plugin: bool) -> Rules:
    return allowing(home, _server(by_plugin), tools)


CLIENT = Client(
    name="claude",
    title="Claude Code",
    home=home,
    home_variable="CLAUDE_CONFIG_DIR",
    events={name: name for name in EVENTS},
    read=read,
    is_headless=is_headless,
    cut_off=_cut_off,
    action_tools=(*_SHELLS, "Read", *_EDITORS),
    held_tools=(*_SHELLS, *_EDITORS),
    external_tools=("mcp__", "ReadMcpResource", "WebFetch", "WebSearch"),
    own_tools=("mcp__afterword__", "mcp__plugin_afterword_afterword__"),
    hooks_file="settings.json",
    mcp_file=mcp_file,
    mcp_entry=_entry,
    mcp_add="mcp add --scope user afterword -- {command}",
    plugins_key="enabledPlugins",
    plugin_variables=("CLAUDE_PLUGIN_ROOT",),
    plugin_gives_way=True,
    runs_copies_once=True,
    project_files=(".claude/settings.json", ".claude/settings.local.json"),
    folder_trust=("hasTrustDialogAccepted", True),
    passes_env=True,
    takes_bom=True,
    off_switches=(("disableAllHooks", True), ("allowManagedHooksOnly", True)),
    system_files=(f"{SYSTEM_FOLDER}/managed-settings.json", f"{SYSTEM_FOLDER}/managed-settings.d/*.json"),
    mcp_permissions=Permissions(_decisions, _rules),
    native_memory=NativeMemory(_memory_is_on, _memory_index),
    takes_context_before_tool=True,
    has_transcripts=True,
)
