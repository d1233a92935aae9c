"""Serve one client on stdin and stdout: the start of the connection without the SDK, and the rest with it.

The SDK takes a second to import, and by then Codex has begun its turn without our tools. So it is loaded by
the first request that needs it, and a session that calls no tool never pays for it.
"""

import gc
import io
import json
import os
import sys
from typing import Any, BinaryIO

from afterword import __version__
from afterword.clients.client import Record, object_at, text_at
from afterword.clients.history import record_in
from afterword.mcp import INSTRUCTIONS, NAME

#: The SDK's list of our tools. `python -m tests.mcp.record` writes it, and a test compares the two.
TOOLS_FILE = os.path.join(os.path.dirname(__file__), "tools.json")
#: A version that is in neither is left to the SDK.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"  # it has no `initialize`: each request names its version
ANSWERED_ID = "afterword-answered"
_IDENTITY = {"name": NAME, "version": __version__}
_OFFER = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_STATELESS = {
    "resultType": "complete",
    "cacheScope": "private",
    "ttlMs": 0,
    "_meta": {"io.modelcontextprotocol/serverInfo": _IDENTITY},
}
_SECOND_REPLY = f'"id":"{ANSWERED_ID}"'.encode()


def serve(folder: str) -> None:
    # Gemini CLI passes an unset variable on as an empty one, which would hide the system's certificates.
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    reader = os.fdopen(os.dup(0), "rb")
    writer = _WithoutSecondReply(io.FileIO(os.dup(1), "w"))
    # A child process, such as `authCommand`, must neither read from the connection nor write to it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if not (first := answer_opening(reader, writer)):
        return
    gc.disable()  # collecting is a quarter of the import's time
    from afterword.mcp.server import build_server

    server = build_server(folder)
    gc.freeze()
    gc.enable()
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Resumed(first, reader)))
    sys.stdout = io.TextIOWrapper(writer)
    server.run("stdio")


def answer_opening(reader: BinaryIO, writer: BinaryIO) -> bytes:
    """Answer until a message needs the SDK, and return what that must read first; nothing if none comes.

    The SDK must see the handshake too. It gets it under `ANSWERED_ID`, so that its reply can be dropped.
    """
    handshake = b""
    for line in reader:
        message = record_in(line.decode("utf-8", "replace"))
        if handshake and message.get("method") == "notifications/initialized":
            handshake += line
            continue
        result = _result(message, has_shaken_hands=bool(handshake))
        if result is None or type(message.get("id")) not in (int, str):
            return handshake + line
        if message["method"] == "initialize":
            handshake = _line(message | {"id": ANSWERED_ID})
        writer.write(_line({"jsonrpc": "2.0", "id": message["id"], "result": result}))
        writer.flush()
    return b""


def _result(message: Record, *, has_shaken_hands: bool) -> Record | None:
    method, params = text_at(message, "method"), object_at(message, "params")
    if has_shaken_hands:
        return _tools() if method == "tools/list" else None
    if method == "initialize" and (version := params.get("protocolVersion")) in HANDSHAKE_VERSIONS:
        return _OFFER | {"protocolVersion": version, "serverInfo": _IDENTITY}
    if object_at(params, "_meta").get("io.modelcontextprotocol/protocolVersion") != STATELESS_VERSION:
        return None
    if method == "server/discover":
        return _OFFER | _STATELESS | {"supportedVersions": [STATELESS_VERSION]}
    return _tools() | _STATELESS if method == "tools/list" else None


def _tools() -> Record:
    with open(TOOLS_FILE, "rb") as file:
        return {"tools": json.load(file)}


def _line(message: Any) -> bytes:
    return json.dumps(message).encode() + b"\n"


class _Resumed(io.RawIOBase):
    """What the opening has read for the SDK, then the rest of the client's input."""

    def __init__(self, first: bytes, rest: io.BufferedReader) -> None:
        self._first, self._rest = io.BytesIO(first), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first.read(len(buffer)) or self._rest.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _WithoutSecondReply(io.BufferedWriter):
    """The SDK writes each message whole. In a tool's result these quotes would be escaped."""

    def write(self, data: Any) -> int:
        return len(data) if _SECOND_REPLY in data else super().write(data)
