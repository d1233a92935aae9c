"""What `doctor` says of an MCP server that a client would not start, feed or call."""

import pytest

from afterword import clients
from afterword.settings import load_settings
from afterword.setup import mcp
from tests.sandbox import BIN
from tests.setup.support import write

PROGRAM = str(BIN / "afterword")
SERVER = {"command": PROGRAM, "args": ["mcp"]}


def report(box, name):
    found = mcp.check(clients.get(name), PROGRAM, str(box.project), load_settings(), by_plugin=False)
    return "\n".join(f"{one.level}: {one.message} {one.fix}" for one in found)


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in (*mcp.CERTIFICATES, *mcp.PROXIES):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("permissions", "expected"),
    [
        ({}, "warning: Claude Code has no permission for memory_search, memory_get, memory_list, session"),
        (
            {"allow": ["mcp__afterword__memory_*"]},
            "warning: Claude Code has no permission for session_search, session_handoff:",
        ),
        ({"allow": ["mcp__afterword"]}, "ok"),
        ({"allow": ["mcp__afterword"], "deny": ["mcp__afterword__memory_get"]}, "memory_get (deny)"),
        ({"allow": 3, "defaultMode": "bypassPermissions"}, "ok"),
    ],
)
@pytest.mark.parametrize("file", ["home/.claude/settings.json", "shop/.claude/settings.local.json"])
def test_claude_codes_permissions(box, file, permissions, expected):
    write(box.home / ".claude.json", {"mcpServers": {"afterword": SERVER}})
    write(box.root / file, {"permissions": permissions})
    assert expected in report(box, "claude")


def test_geminis_policies_and_variables(box, monkeypatch):
    box.configure(gatewayUrl="https://memory.example.test")
    for name in ("AMP_MEMORY_AUTH_HEADER", "SSL_CERT_FILE", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "quokka")
    settings = write(box.home / ".gemini/settings.json", {"mcpServers": {"afterword": SERVER}})
    found = report(box, "gemini")
    assert "not pass AMP_MEMORY_AUTH_HEADER, SSL_CERT_FILE on" in found and "no permission" in found
    assert '"SSL_CERT_FILE": "$SSL_CERT_FILE"' in found and "quokka" not in found
    write(settings, {"mcpServers": {"afterword": clients.get("gemini").mcp_entry(PROGRAM)}})
    write(
        box.home / ".gemini/policies/mine.toml", '[[rule]]\nmcpName = "*"\ndecision = "allow"\npriority = 1'
    )
    assert report(box, "gemini").startswith("ok")


def test_codex_is_given_places_and_told_of_the_rest(box, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "HTTPS_PROXY", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, "/moved")
    command = mcp.how_to_add(clients.get("codex"), PROGRAM)
    assert "--env CLAUDE_CONFIG_DIR=/moved --env GEMINI_CLI_HOME=/moved" in command and "PROXY" not in command
    passed = 'env_vars = ["AFTERWORD_HOME", "XDG_CONFIG_DIRS"'
    write(box.home / ".codex/config.toml", f'[mcp_servers.afterword]\ncommand = "{PROGRAM}"\n{passed}]')
    assert "not pass CLAUDE_CONFIG_DIR, GEMINI_CLI_HOME on" in report(box, "codex")
    box.configure(gatewayUrl="https://memory.example.test")
    assert f'{passed}, "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "HTTPS_PROXY"]' in report(box, "codex")


def test_a_registration_that_points_at_nothing_is_noticed_without_hooks(box):
    write(box.home / ".claude.json", {"mcpServers": {"afterword": {"command": "/gone/afterword"}}})
    assert "/gone/afterword, is not found" in box.cli("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "warning: Qwen Code has no permission for memory_search"),
        ({"tools": {"approvalMode": "yolo"}}, "ok"),
        (
            {"permissions": {"allow": ["mcp__afterword"], "ask": ["mcp__afterword__s*"]}},
            "session_search (ask)",
        ),
    ],
)
def test_qwen_codes_permissions(box, settings, expected):
    write(box.home / ".qwen/settings.json", {"mcpServers": {"afterword": SERVER}})
    write(box.project / ".qwen/settings.json", settings)
    assert expected in report(box, "qwen")


def test_a_client_without_commands_is_told_what_to_edit(box):
    assert f'by hand: add "afterword": {{"type": "stdio", "command": "{PROGRAM}"' in report(box, "cursor")
    write(box.home / ".config/opencode/opencode.json", {"mcp": {"afterword": {"command": ["/gone", "mcp"]}}})
    found = report(box, "opencode")
    assert "/gone, is not found" in found and 'delete "afterword" from "mcp"' in found
