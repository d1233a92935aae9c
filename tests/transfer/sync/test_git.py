"""Sync through git as it really is: over SSH and HTTP, with either hash, and with a host that talks."""

import contextlib
import getpass
import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time

import pytest

from afterword.transfer.sync import files
from tests.cli.support import refusal
from tests.sandbox import Sandbox

FACT = "Invoices are rounded half-even"
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin")
BANNER = (
    "=" * 70 + "\n" + "".join(f"Rule {n}: only those who have leave may use this host.\n" for n in range(30))
)


@pytest.fixture
def other(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("other"))


def bare(box, *options):
    box.git("init", "--quiet", "--bare", *options, box.root / "memory.git")
    return box.root / "memory.git"


def assert_travels(box, other, url):
    id = box.json("remember", FACT)["id"]
    for machine in (box, other):
        machine.cli("sync", "setup", url)
    other.cli("edit", id, "--topic", "billing")
    other.cli("purge", other.json("remember", "Okapis are shy")["id"])
    for machine in (other, box, other):
        machine.cli("sync")
    assert [(row["text"], row["topic"]) for row in box.json("list")] == [(FACT, "billing")]


@contextlib.contextmanager
def ssh_server(box):
    """A real sshd on loopback. Gives the start of its URLs, and the ssh command that holds the key."""
    if not SSHD:
        pytest.skip("needs sshd")
    for name in ("host", "user"):
        box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", box.root / name)
    (box.root / "banner").write_text(BANNER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with contextlib.suppress(OSError):
        os.makedirs("/run/sshd", exist_ok=True)  # as root, it will not start without
    options = {
        "ListenAddress": f"127.0.0.1:{port}", "AuthorizedKeysFile": box.root / "user.pub",
        "StrictModes": "no", "PidFile": "none", "Banner": box.root / "banner", "PermitUserRC": "no",
        "PasswordAuthentication": "no", "KbdInteractiveAuthentication": "no",
        "UsePAM": "yes" if os.geteuid() == 0 else "no", "SetEnv": f"HOME={box.home}",
    }  # fmt: skip
    command = [
        SSHD,
        "-D",
        "-f",
        os.devnull,
        "-h",
        box.root / "host",
        *(f"-o{k}={v}" for k, v in options.items()),
    ]
    with subprocess.Popen(command, env=box.env) as server:
        try:
            deadline = time.monotonic() + 30
            while True:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                assert time.monotonic() < deadline and server.poll() is None
                time.sleep(0.05)
            ssh = f"ssh -F {os.devnull} -oUserKnownHostsFile={os.devnull} -oStrictHostKeyChecking=no"
            yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}", f"{ssh} -oIdentitiesOnly=yes -i {box.root}/"
        finally:
            server.terminate()


@contextlib.contextmanager
def http_server(box):
    """git's own HTTP backend on loopback."""

    class Backend(http.server.BaseHTTPRequestHandler):
        def answer(self):
            path, _, query = self.path.partition("?")
            env = box.env | {
                "GIT_PROJECT_ROOT": str(box.root), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me",
                "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
                "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
                "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            }  # fmt: skip
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
            status = (
                output.split(b"\r\n")[0].removeprefix(b"Status: ") if output[:7] == b"Status:" else b"200 OK"
            )
            self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + output)

        do_GET = do_POST = answer

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_over_ssh_and_a_refused_key_is_named_after_any_banner(box, other):
    remote = bare(box)
    with ssh_server(box) as (host, ssh):
        said = refusal(
            box.cli("sync", "setup", f"{host}{remote}", env={"GIT_SSH_COMMAND": ssh + "host"}, check=False)
        )
        assert "Permission denied" in said and "====" not in said
        for machine in (box, other):
            machine.env["GIT_SSH_COMMAND"] = ssh + "user"
        assert_travels(box, other, f"{host}{remote}")


def test_over_http(box, other):
    bare(box)
    with http_server(box) as host:
        assert "not found" in refusal(box.cli("sync", "setup", f"{host}/absent.git", check=False))
        assert_travels(box, other, f"{host}/memory.git")


def test_a_hosts_reason_for_refusing_a_push_is_shown(box):
    hook = bare(box) / "hooks" / "pre-receive"
    hook.write_text(
        "#!/bin/sh\necho; echo =======; echo; echo 'You are over your quota.'; echo =======; exit 1\n"
    )
    hook.chmod(0o700)
    result = box.cli("sync", "setup", hook.parents[1], check=False)
    assert result.returncode and "git says: You are over your quota." in result.stderr


@pytest.mark.parametrize(
    ("default", "theirs"), [("sha256", "sha1"), ("sha1", "sha256"), ("sha256", "sha256")]
)
def test_with_any_hash(box, other, default, theirs):
    remote = bare(box, f"--object-format={theirs}")
    for machine in (box, other):
        machine.env["GIT_DEFAULT_HASH"] = default
    assert_travels(box, other, remote)


def test_with_any_names_of_branches(box, other):
    for machine in (box, other):
        machine.git("config", "--global", "init.defaultBranch", "основная")
        machine.git("config", "--global", "safe.bareRepository", "explicit")
    remote = bare(box)
    box.git("init", "--quiet", notes := box.root / "notes")
    box.git("commit", "--quiet", "--allow-empty", "--message", "Start", cwd=notes)
    box.git("push", "--quiet", remote, "HEAD:refs/heads/afterword/memory-old", cwd=notes)
    tree = box.git("mktree", cwd=notes).strip()
    for name in ("wide\u3000space", "line\u2028break", "caf\udce9", "x/refs/heads/afterword/memory"):
        commit = box.git("commit-tree", tree, "-m", ascii(name), cwd=notes).strip()
        box.git("push", "--quiet", remote, f"{commit}:refs/heads/{name}", cwd=notes)
    assert_travels(box, other, remote)


def test_a_machine_that_only_sends_packs_its_copy(box):
    box.git("config", "--global", "gc.autoPackLimit", "3")
    box.git("config", "--global", "fastimport.unpackLimit", "0")
    box.cli("sync", "setup", bare(box))
    for number in range(9):
        box.cli("remember", f"Okapi{number} is shy")
        box.cli("sync")
    assert 1 <= len(list(box.data.glob("sync/*/git/objects/pack/*.pack"))) <= 4


def test_many_large_files_take_little_memory(box):
    box.cli("sync", "setup", remote := bare(box))
    box.git("clone", "--quiet", remote, clone := box.root / "clone")
    for number in range(278):
        (path := clone / files.path_of(id := f"{number:016x}")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            json.dumps({"id": id, "text": f"Okapi{number} is shy", "project": "zoo", "x": "y" * 900_000})
        )
    for command in (("add", "."), ("commit", "--quiet", "--message", "Large"), ("push", "--quiet")):
        box.git(*command, cwd=clone)
    shutil.rmtree(clone)
    script = """import atexit, sys
from afterword.cli.main import main
atexit.register(lambda: print(next(line for line in open("/proc/self/status") if "VmHWM" in line)))
sys.argv = ["afterword", "sync"]
main()"""
    said = box.run(sys.executable, "-c", script).stdout
    assert "278 received" in said and int(said.split()[-2]) < 200_000  # KB


@pytest.mark.parametrize(
    ("branch", "options"),
    [("afterword", ()), ("afterword/memory/old", ()), ("afterword/shared", ("--project",))],
)
def test_a_branch_that_is_in_the_way_is_named_and_nothing_is_set_up(box, branch, options):
    remote = bare(box)
    box.git("init", "--quiet", notes := box.root / "notes")
    box.git("commit", "--quiet", "--allow-empty", "--message", "Start", cwd=notes)
    box.git("push", "--quiet", remote, f"HEAD:refs/heads/{branch}", cwd=notes)
    assert f"branch {branch}. Rename" in refusal(box.cli("sync", "setup", remote, *options, check=False))
    assert box.json("sync", "status") == []
