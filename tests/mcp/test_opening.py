"""What is answered before the SDK loads is what the SDK would answer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from afterword.clients.client import READ_ONLY_TOOLS
from afterword.mcp import stdio
from tests.mcp.record import listed
from tests.sandbox import BIN

CLIENT = {"name": "gemini-cli", "version": "1"}
STATELESS = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": stdio.STATELESS_VERSION,
        "io.modelcontextprotocol/clientInfo": CLIENT,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
}
OURS = [BIN / "afterword", "mcp"]
SDK_ALONE = [sys.executable, "-c", "from afterword.mcp.server import build_server; build_server('.').run()"]
WITHOUT_SDK = [
    sys.executable,
    "-c",
    "import sys; sys.modules['mcp'] = sys.modules['pydantic'] = None; "
    "from afterword.cli.main import main; main()",
    "mcp",
]


def handshake(version="2025-11-25"):
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT}
    return [("initialize", params), ("notifications/initialized", {})]


def results(box, argv, messages):
    """The result of each request. The server must say nothing else, and end well."""
    found, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=box.env, cwd=box.project, text=True, **pipes) as server:
        for number, (method, params) in enumerate(messages):
            id = {} if method.startswith("notifications/") else {"id": number}
            message = json.dumps({"jsonrpc": "2.0", **id, "method": method, "params": params})
            print(message, file=server.stdin, flush=True)
            if id:
                reply = json.loads(server.stdout.readline())
                assert reply["id"] == number
                found.append(reply["result"])
        assert (server.communicate(timeout=60)[0], server.returncode) == ("", 0)
    return found


def test_the_recorded_tools_and_versions_are_the_sdks():
    tools = listed()
    assert json.loads(Path(stdio.TOOLS_FILE).read_bytes()) == tools, "Run `python -m tests.mcp.record`."
    assert tuple(tool["name"] for tool in tools if tool["annotations"]["readOnlyHint"]) == READ_ONLY_TOOLS
    assert set(stdio.HANDSHAKE_VERSIONS) <= set(HANDSHAKE_PROTOCOL_VERSIONS)


@pytest.mark.parametrize(
    "messages",
    [[*handshake(), ("tools/list", {})], [("server/discover", STATELESS), ("tools/list", STATELESS)]],
    ids=["handshake", "stateless"],
)
def test_the_opening_needs_no_sdk_and_answers_as_it_does(box, messages):
    ours, theirs = results(box, WITHOUT_SDK, messages), results(box, SDK_ALONE, messages)
    assert list(ours[0].pop("capabilities")) == ["tools"] and "tools" in theirs[0].pop("capabilities")
    assert ours == theirs


@pytest.mark.parametrize("version", ["2024-11-05", "2031-01-01"])
def test_the_sdk_takes_over_and_knows_the_client(box, version):
    text = f'Replies carry "id":"{stdio.ANSWERED_ID}" in the café service'
    save = {"name": "memory_save", "arguments": {"text": text}, "_meta": {"padding": "x" * 100_000}}
    calls = [("tools/call", save), ("tools/call", {"name": "memory_list"})]
    first, _, page = results(box, OURS, [*handshake(version), *calls])
    assert first["protocolVersion"] in HANDSHAKE_PROTOCOL_VERSIONS
    assert stdio.ANSWERED_ID in page["content"][0]["text"]
    assert [(row["text"], row["source"]["harness"]) for row in box.json("list")] == [(text, "gemini")]
