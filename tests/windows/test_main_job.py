"""The main job on Windows, from `setup` to `uninstall`, with the hooks run as the clients run them."""

import json
import socket
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata

import pytest

from tests.sandbox import BIN, WINDOWS, Sandbox

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows; .ci/wine stands in")
HOOKS_FILES = {"codex": ".codex/hooks.json", "claude": ".claude/settings.json"}


@pytest.fixture
def user(tmp_path):
    """A home with a space and a letter outside ASCII, and the folders that Afterword finds by itself."""
    box = Sandbox(tmp_path, "Zoë Ng")
    del box.env["AFTERWORD_HOME"], box.env["HOME"]
    box.data = box.home / "AppData/Local/afterword"
    box.project = box.home / "my café"
    for folder in (box.project, box.home / ".codex", box.home / ".claude"):
        folder.mkdir()
    box.data.mkdir(parents=True)
    box.configure(deadlineSeconds=25)  # wine is slow on a busy machine
    return box


def install_in_home(user):
    """Install the package from where ours came, as pipx would. Its dependencies are borrowed."""
    venv.create(environment := user.home / "pipx/afterword")
    borrowed = f"import site; site.addsitedir({sysconfig.get_path('purelib')!a})"
    (environment / "Lib/site-packages/borrowed.pth").write_text(borrowed)
    source = json.loads(metadata.distribution("afterword").read_text("direct_url.json"))["url"]
    pip = (environment / "Scripts/python.exe", "-m", "pip", "--disable-pip-version-check")
    result = user.run(*pip, "install", "--no-deps", "--ignore-installed", source)
    assert result.returncode == 0, result.stderr
    return environment / "Scripts/afterword.exe"


def in_console(user, *argv, stdin=""):
    """Run a program with a hidden console, without which PowerShell does nothing under wine."""
    return user.run(*argv, stdin=stdin, timeout=300, creationflags=subprocess.CREATE_NO_WINDOW)


def installed_hook(user, client, event, session="one", **fields):
    """Run the very line that is in the client's file."""
    groups = json.loads((user.home / HOOKS_FILES[client]).read_bytes())["hooks"][event]
    payload = {"session_id": session, "cwd": str(user.project), "hook_event_name": event, **fields}
    command, given = groups[0]["hooks"][0]["command"], json.dumps(payload, ensure_ascii=False)
    result = in_console(user, "powershell", "-NoProfile", "-Command", command, stdin=given)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout).get("hookSpecificOutput", {}).get("additionalContext", "")


def test_what_one_client_is_taught_the_other_recalls_until_uninstall(user):
    afterword = install_in_home(user)
    result = in_console(user, afterword, "setup", "--yes")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "afterword" in json.loads((user.home / ".claude.json").read_bytes())["mcpServers"]

    installed_hook(user, "codex", "SessionStart", source="startup")
    installed_hook(user, "codex", "UserPromptSubmit", prompt="Remember that invoices go to Zoë in 東京")
    reply = "Done.\r\n\r\nAfterword note (fact): Packing needs 8 GB of memory.\r\n- commands: npm run pack"
    installed_hook(user, "codex", "Stop", last_assistant_message=reply)
    assert (user.data / "memory.db").is_file()

    assert "Zoë in 東京" in installed_hook(user, "claude", "UserPromptSubmit", prompt="Where do invoices go?")
    call = {"tool_name": "PowerShell", "tool_input": {"command": "npm.cmd run pack"}}
    assert "8 GB" in installed_hook(user, "claude", "PostToolUse", **call)

    findings = json.loads(in_console(user, afterword, "doctor", "--json").stdout)["findings"]
    assert [one["level"] for one in findings if one["check"] == "hooks"] == ["ok", "ok"], findings

    assert user.run(afterword, "uninstall").returncode == 0
    left = [path for name in (".codex", ".claude") for path in (user.home / name).rglob("*")]
    assert [path for path in left if path.is_file()] == []
    assert len(user.json("list")) == 2


def test_a_hook_whose_python_is_gone_lets_the_client_go_on(user):
    user.cli("install", "--harness", "codex")
    launcher = user.home / ".codex/afterword/afterword-hook.cmd"
    launcher.write_bytes(launcher.read_bytes().replace(b"python.exe", b"gone.exe"))
    assert installed_hook(user, "codex", "UserPromptSubmit", prompt="Where do invoices go?") == ""


def test_the_commands_keep_export_restore_and_erase_a_note(user):
    def run(*args):
        return user.cli(*args).stdout

    id = json.loads(run("remember", "Invoices go to Zoë in 東京", "--json"))["id"]
    assert "Zoë in 東京" in user.cli("search", "invoices", process=True).stdout
    run("export", "all notes.jsonl")
    run("backup")
    run("backup", rf"\\?\{user.home}\copy.db")  # written as a file on a share is
    run("backup", rf"\\?\{user.home}\copy.db")
    (user.data / "memory.db").write_bytes(b"damaged" * 1000)
    run("repair", "--yes")
    assert id[:8] in run("list")
    elsewhere = {"AFTERWORD_HOME": str(user.root / "elsewhere")}
    user.cli("import", "all notes.jsonl", env=elsewhere)
    assert [note["id"] for note in user.json("list", env=elsewhere)] == [id]
    run("purge", id, "--yes")
    assert "東京".encode() not in user.stored_bytes()


def test_the_mcp_server_answers(user):
    user.cli("remember", "Invoices go to Zoë in 東京")
    script = """
import anyio, json, mcp, os, sys
async def main():
    server = mcp.StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with mcp.Client(server) as client:
        print(json.dumps((await client.call_tool("memory_search", {"query": "東京"})).content[0].text))
anyio.run(main)
"""
    result = user.run(sys.executable, "-c", script, BIN / "afterword.exe")
    assert "Zoë in 東京" in json.loads(result.stdout), result.stderr


def test_a_gateway_that_is_down_is_named(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        user.configure(gatewayUrl=f"https://127.0.0.1:{closed.getsockname()[1]}")
        assert "127.0.0.1" in user.cli("list", check=False, process=True).stderr
        assert "127.0.0.1" in user.cli("list", check=False).stderr
