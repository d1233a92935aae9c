import contextlib
import json
import signal
import socket
import subprocess

import httpx

from tests.sandbox import BIN
from tests.server.running import Replica
from tests.server.web.team import field, words


@contextlib.contextmanager
def running(box, *args, env=None, program=BIN / "afterword"):
    """Yields the sign-in link, then checks that Ctrl-C ends the command quietly."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    argv = [program, "ui", *args]
    with subprocess.Popen(argv, cwd=box.project, env=box.env | (env or {}), **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
    assert (process.returncode, output, len(errors.splitlines())) == (0, "", 1), errors


def visitor(link):
    origin = link.partition("/sign-in")[0]
    return httpx.Client(base_url=origin, follow_redirects=True, trust_env=False, timeout=60)


def test_the_link_works_once_and_opens_on_the_current_project(box):
    box.cli("remember", "Invoices are rounded half-even.")
    box.cli("remember", "The blog is built with Hugo.", cwd=box.home)
    with running(box, "--no-open") as link, visitor(link) as me, visitor(link) as other:
        assert link.startswith("http://127.0.0.1:")
        assert other.get(link[:-1]).status_code == other.head(link).status_code == 401
        queue = me.get(link)
        listed = me.get("/memories", params=queue.url.params).text
        assert "half-even" in listed and "Hugo" not in listed
        assert other.get(link).status_code == other.get("/memories").status_code == 401
        assert other.post("/sign-in", data={"token": link.partition("=")[2]}).status_code == 401
        assert me.get(link).status_code == 200
        assert me.get("/", headers={"Host": "other.test"}).status_code == 400


def test_settings_change_only_what_was_changed_and_may_be(box):
    box.configure(hostId="laptop")
    with running(box, "--no-open") as link, visitor(link) as me:
        me.get(link)
        form = {"csrf": field(me.get("/settings"), "csrf"), "capture": "full", "was-capture": "full"}
        refused = me.post("/settings", data={**form, "mode": "off", "tokenBudget": "7"})
        assert refused.status_code == 400 and "Nothing was saved" in words(refused)
        barred = {"gatewayUrl": "http://127.0.0.1:1", "authCommand": "true", "allowInsecureAuth": "true"}
        saved = me.post("/settings", data={**form, **barred, "tokenBudget": "600", "reviewPolicy": "manual"})
        assert "only after you approve" in words(me.get("/"))
        assert field(saved, "was-tokenBudget") == "600"
    written = json.loads((box.data / "config.json").read_text())
    assert written == {"hostId": "laptop", "tokenBudget": 600, "reviewPolicy": "manual"}


def test_it_shows_a_team_gateway_and_says_when_that_is_down(box):
    token = box.cli("token", "create", "ci", "--role", "reviewer").stdout.strip()
    with Replica(box) as server, visitor(server.url) as teammate:
        env = {"AMP_MEMORY_GATEWAY_URL": server.url, "AMP_MEMORY_AUTH_HEADER": f"Bearer {token}"}
        box.cli("remember", "Invoices are rounded half-even.", env=env)
        assert "half-even" in teammate.post("/ui/sign-in", data={"token": token}).text
        with running(box, "--no-open", env=env) as link, visitor(link) as me:
            queue = me.get(link)
            form = {"csrf": field(queue, "csrf"), "item": field(queue, "item"), "action": "approve"}
            assert "Approved 1 memory" in words(me.post("/act", data=form))
            assert "Nothing to review" in words(teammate.get("/ui/"))
            server.process.terminate()
            server.process.wait()
            assert me.get("/").status_code == 503
    down = box.cli("ui", "--no-open", env=env, check=False)
    assert (down.returncode, down.stdout, len(down.stderr.splitlines())) == (1, "", 1)


def test_it_opens_the_browser(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        script = box.root / "browser.py"
        address = listener.getsockname()
        script.write_text(
            f"import socket, sys; socket.create_connection({address}).send(sys.argv[1].encode())"
        )
        with running(box, env={"BROWSER": f"python {script} %s"}) as link, listener.accept()[0] as caller:
            assert caller.recv(1_000).decode() == link


def test_a_busy_port_gives_one_line(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = box.cli("ui", "--no-open", "--port", listener.getsockname()[1], check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "--port" in result.stderr and len(result.stderr.splitlines()) == 1
