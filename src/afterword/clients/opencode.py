"""OpenCode, which has plugins and no hooks. Ours, `afterword.js`, runs the hooks and writes their input.

It passes on every variable to a server, and runs any MCP tool unless it is told to ask.
"""

import os

from afterword.clients.client import (
    EVENTS,
    ISOLATED,
    Client,
    Event,
    Record,
    end_of,
    named_folder,
    object_at,
    patched,
    read_event,
    text_at,
)

_EDITORS = ("edit", "write", "apply_patch")
_OURS = "afterword_"


def home() -> str:
    """Find its folder, on any platform. `OPENCODE_CONFIG_DIR` adds a folder, and does not move this one."""
    return os.path.join(named_folder("XDG_CONFIG_HOME", "~/.config"), "opencode")


def read(name: str, payload: dict[str, object]) -> Event:
    parsed = read_event(name, payload)._replace(headless=payload.get("headless") is True)
    return _with_tool_call(parsed, payload) if parsed.tool else parsed


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given = object_at(payload, "tool_input")
    if parsed.tool == "bash":
        return parsed._replace(
            folder=os.path.join(parsed.cwd, text_at(given, "workdir")),
            command=text_at(given, "command"),
            failed=payload.get("exit_code") not in (0, None),
            output=text_at(payload, "output"),
        )
    return parsed._replace(
        paths=tuple(filter(None, (text_at(given, "filePath"), *patched(text_at(given, "patchText"))))),
        edits=parsed.tool in _EDITORS,
        external=payload.get("is_mcp") is True and not parsed.tool.startswith(_OURS),
    )


def mcp_file(home: str) -> str:
    """Choose of the two files that it reads the one that names our server, or else one that exists."""
    paths = (os.path.join(home, name) for name in ("opencode.json", "opencode.jsonc"))
    return max(paths, key=lambda path: (b'"afterword"' in end_of(path), os.path.exists(path)))


def _entry(program: str) -> Record:
    return {"type": "local", "command": [program, "mcp"], "environment": ISOLATED}


CLIENT = Client(
    name="opencode",
    title="OpenCode",
    home=home,
    home_variable="",
    events={name: name for name in EVENTS if not name.endswith("Failure")},
    read=read,
    is_headless=lambda parsed: parsed.headless,
    action_tools=(),
    held_tools=("bash", *_EDITORS),
    external_tools=("webfetch", "websearch", "codesearch", "read_mcp_resource"),
    own_tools=(_OURS,),
    hooks_file="afterword/hooks.json",
    mcp_file=mcp_file,
    mcp_entry=_entry,
    mcp_add="mcp add afterword -- {command}",
    mcp_remove="",
    mcp_key="mcp",
    own_files=("plugins/afterword.js",),
    reports_clear=False,
    shows_status=False,
)
