import contextlib
import json
import os
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from afterword import clients
from afterword.setup import client_checks
from tests.sandbox import BIN
from tests.setup.support import group, hooks_file, table, write

FIXED = "I fixed the okapi export: it now rounds totals half-even, and all 12 tests pass."
FOREIGN = {"/v1/context": {"safe_prompt_block": ""}, "/v1/recall": {"search_id": "s", "results": []}}


def doctor(box, *args, **options):
    """The findings that are not ok, by check. Also holds the report to its promises."""
    result = box.cli("doctor", "--json", *args, check=False, **options)
    report = json.loads(result.stdout)
    problems = [one for one in report["findings"] if one["level"] == "problem"]
    assert (result.returncode, report["ok"]) == ((1, False) if problems else (0, True))
    assert all(one["fix"] for one in report["findings"] if one["level"] in ("warning", "problem"))
    found = {}
    for one in report["findings"]:
        if one["level"] != "ok":
            found[one["check"]] = found.get(one["check"], "") + "{level}: {message} {fix}\n".format(**one)
    return found


@pytest.fixture
def installed(box):
    box.cli("install", "--harness", "codex")
    return box


@contextlib.contextmanager
def gateway(replies, otherwise=404, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.dumps(replies.get(self.path, {})).encode()
            self.send_response(200 if self.path in replies else otherwise)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_nothing_installed_is_a_problem(box):
    assert "afterword setup" in doctor(box)["hooks"]


def test_a_fresh_install_is_healthy_and_the_probe_leaves_no_trace(installed):
    found = doctor(installed)
    assert set(found) == {"trust", "mcp"}
    assert "unknown" in found["trust"] and f"{BIN}/afterword mcp" in found["mcp"]
    report = installed.run(BIN / "amp-codex-memory", "status").stdout
    assert str(installed.data / "memory.db") in report and "no gateway URL" in report
    assert "last success" not in report and installed.json("list") == []
    installed.cli("remember", "Invoices are rounded half-even")
    assert set(doctor(installed)) == {"trust", "mcp"}


def test_a_moved_codex_home(box):
    box.cli("install", "--codex-home", box.root / "moved")
    assert "hooks" not in doctor(box, "--codex-home", box.root / "moved")


def test_the_installed_command_is_really_run(installed):
    (installed.home / ".codex/afterword/afterword-hook").chmod(0o600)
    assert "Permission denied" in doctor(installed)["hooks"]
    installed.cli("install")
    assert "hooks" not in doctor(installed)


def test_missing_hooks_skills_and_broken_files(installed):
    hooks = table(installed, "codex")
    del hooks["Stop"]
    write(hooks_file(installed, "codex"), {"$schema": "x", "hooks": hooks})
    (installed.home / ".codex/skills/agent-memory/SKILL.md").unlink()
    write(installed.home / ".codex/config.toml", "[features]\nhooks = false\nmemories = true")
    found = doctor(installed)
    assert "No hook for Stop" in found["hooks"] and "features.hooks" in found["hooks"]
    assert "$schema" in found["hooks file"] and "missing" in found["skills"]
    assert "native memory is on" in installed.cli("doctor", check=False).stdout
    write(hooks_file(installed, "codex"), "{")
    assert "hooks.json" in doctor(installed)["hooks file"]


def test_settings_that_are_broken_misspelt_or_off(installed):
    write(installed.data / "config.json", "{")
    assert "config.json" in doctor(installed)["settings"]
    installed.configure(gatewayUri="x", mode="off", learnFromExternalContext=False)
    found = doctor(installed)
    assert "gatewayUri" in found["settings"] and "off" in found["mode"]


def test_an_upgrade_appends_the_hook_that_holds_calls(installed):
    settings = json.loads(hooks_file(installed, "codex").read_text())
    (ours,) = settings["hooks"].pop("PreToolUse")
    settings["hooks"]["PreToolUse"] = [mine := {"hooks": [{"type": "command", "command": "lint"}]}]
    hooks_file(installed, "codex").write_text(json.dumps(settings))
    found = doctor(installed)
    assert "no command or edit is held" in found["hold hook"] and "tool hook" not in found
    installed.configure(holdCalls=False)
    assert "hold hook" not in doctor(installed)
    installed.cli("install")
    hooks = json.loads(hooks_file(installed, "codex").read_text())["hooks"]
    assert hooks == settings["hooks"] | {"PreToolUse": [mine, ours]}


def test_missing_tool_hooks(installed):
    settings = json.loads(hooks_file(installed, "codex").read_text())
    del settings["hooks"]["PostToolUse"]
    hooks_file(installed, "codex").write_text(json.dumps(settings))
    assert doctor(installed)["tool hook"].startswith("warning")
    installed.configure(learnFromExternalContext=False)
    assert doctor(installed)["tool hook"].startswith("problem")
    installed.cli("install")
    assert not doctor(installed).keys() & {"tool hook", "duplicates"}


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ('[plugins."afterword@afterword"]\nenabled = true', "Remove the plugin"),
        ('[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = "amp-codex-memory-hook Stop"', "Keep one"),
    ],
)
def test_hooks_that_are_registered_twice(installed, settings, fix):
    write(installed.home / ".codex/config.toml", settings)
    assert fix in doctor(installed)["duplicates"]


def test_a_hook_flag_that_the_cli_does_not_see(box):
    with gateway(FOREIGN) as url:
        events = ("SessionStart", "UserPromptSubmit", "Stop")
        hooks = {event: [group(f"afterword-hook {event} --gateway-url {url}")] for event in events}
        write(hooks_file(box, "codex"), {"hooks": hooks})
        assert f"config set gatewayUrl {url}" in doctor(box)["store"]


def test_a_foreign_gateway(installed):
    with gateway(FOREIGN) as url:
        installed.configure(gatewayUrl=url)
        assert doctor(installed)["gateway"].startswith("note: The gateway understands")
    with gateway({}, otherwise=422) as url:
        installed.configure(gatewayUrl=url)
        assert "did not understand" in doctor(installed)["gateway"]


def test_silent_failures_are_shown_without_content(installed):
    token = {"AMP_MEMORY_AUTH_HEADER": "Bearer " + os.urandom(12).hex()}
    installed.prompt("How does the okapi export round totals?")
    with gateway({}, otherwise=401) as url:
        installed.configure(gatewayUrl=url)
        installed.prompt("How does the okapi export round totals?", env=token)
        installed.stop(FIXED, env=token)
        found, report = doctor(installed, env=token), installed.cli("doctor", check=False, env=token).stdout
    assert "401" in found["gateway"] and "1 proposal dropped" in found["dropped"]
    assert "UserPromptSubmit: last success 2" in found["history"] and "401" in found["history"]
    assert "okapi" not in report and token["AMP_MEMORY_AUTH_HEADER"][7:] not in report


def test_a_gateway_that_is_down(installed):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        installed.configure(gatewayUrl=f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert doctor(installed)["gateway"].startswith("problem")


def test_a_private_certificate(installed):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with gateway(FOREIGN, tls=tls) as url:
        installed.configure(gatewayUrl=url)
        assert "certificate" in doctor(installed)["gateway"]
        installed.configure(
            gatewayUrl=url, caFile=str(write(installed.root / "ca.pem", authority.cert_pem.bytes()))
        )
        assert doctor(installed)["gateway"].startswith("note")


def test_a_damaged_database_is_named_and_kept(installed):
    installed.cli("remember", "Invoices are rounded half-even")
    path = installed.data / "memory.db"
    damaged = bytes(100) + path.read_bytes()[100:]
    path.write_bytes(damaged)
    assert "damaged" in doctor(installed)["gateway"]
    assert path.read_bytes() == damaged


def test_a_former_project_is_named(installed):
    other = installed.root / "other"
    for folder in (installed.project, other):
        installed.git("init", "-q", folder)
        installed.git("remote", "add", "origin", f"https://git.example.test/t/{folder.name}", cwd=folder)
        installed.cli("remember", "Invoices are rounded half-even", cwd=folder)
    installed.git("remote", "set-url", "origin", "https://git.example.test/t/other")
    assert "afterword project link git.example.test/t/shop" in doctor(installed)["project"]


def test_broken_semantic_recall(installed):
    (installed.data / "semantic").mkdir()
    assert "semantic enable" in doctor(installed)["semantic"]


def test_the_mcp_servers_environment_and_program(installed):
    path = installed.home / ".codex/config.toml"
    server = f'[mcp_servers.afterword]\ncommand = "{BIN}/afterword"\nargs = ["mcp"]\n'
    write(path, server)
    assert "AFTERWORD_HOME" in doctor(installed)["mcp"]
    write(path, server + 'env_vars = ["AFTERWORD_HOME", "XDG_CONFIG_DIRS"]')
    assert "mcp" not in doctor(installed)
    write(path, server.replace(str(BIN), "/gone"))
    assert "not found" in doctor(installed)["mcp"]


@pytest.mark.parametrize("script", ["exit 1", "echo []", """echo '{"id": 2, "error": {}}'""", "sleep 600"])
def test_trust_is_unknown_when_codex_gives_no_answer(box, monkeypatch, script):
    write(box.root / "bin/codex", f"#!/bin/sh\n{script}").chmod(0o700)
    monkeypatch.setenv("PATH", f"{box.root}/bin:/bin")
    monkeypatch.setattr(client_checks, "WAIT_SECONDS", 0.5)
    assert "unknown" in client_checks.codex_trust(clients.get("codex"), str(box.project)).message
