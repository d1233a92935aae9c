"""The client talks only to the configured gateway, and gives up on time."""

import gzip
import json
import select
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import certifi
import pytest
import respx
import trustme

from afterword.errors import AfterwordError, BadReplyError, ConfigError, RefusedError
from afterword.memory.model import RecallRequest
from tests.gateway.mock import MINIMAL, always, client, minimal, serving

ASK = RecallRequest("how do we indent?", "example.test/shop")
HEADER = "Bearer " + "okapi" * 6


@pytest.fixture(autouse=True)
def no_proxy_or_authority_of_this_machine(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def failure(url, **options):
    with client(url, **options) as gateway, pytest.raises(AfterwordError) as caught:
        gateway.recall(ASK)
    assert "okapi" not in str(caught.value)
    return caught.value


def recall(url, **options):
    with client(url, **options) as gateway:
        return gateway.recall(ASK).search_id


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST"])
def test_loopback_is_never_proxied(host, monkeypatch):
    with serving() as proxy, serving() as server:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        assert recall(f"http://{host}:{server.server_port}") == "s1"
    assert (len(server.seen), proxy.seen) == (1, [])


def test_another_host_is_reached_through_the_proxy(monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert recall("http://memory.example.test") == "s1"
    assert proxy.seen[0].path == "http://memory.example.test/v1/recall"


@respx.mock
def test_no_proxy_is_honoured_and_an_unusable_proxy_is_named(monkeypatch):
    respx.post("http://memory.example.test/v1/recall").respond(json=MINIMAL["/v1/recall"])
    monkeypatch.setenv("ALL_PROXY", "gopher://127.0.0.1:1")
    assert "proxy" in str(failure("http://memory.example.test"))
    monkeypatch.setenv("NO_PROXY", "::1/128,.example.test")
    assert recall("http://memory.example.test") == "s1"


@pytest.mark.parametrize(
    ("exempt", "host", "is_direct"),
    [
        ("localhost,*", "memory.example.test", True),
        ("*.Example.test", "memory.example.test", True),
        ("localhost, 192.0.2.0/24", "192.0.2.7", True),
        ("2001:db8::/32 other.test", "[2001:db8::7]", True),
        ("192.0.2.0/24,2001:db8::/32", "198.51.100.7", False),
        ("192.0.2.0/24,*.other.test", "memory.example.test", False),
    ],
)
def test_no_proxy_takes_ranges_and_stars(exempt, host, is_direct, monkeypatch):
    with serving() as proxy, serving() as gateway:
        connect = socket.create_connection

        def connect_here(address, *args, **named):
            is_proxy = address == proxy.server_address
            return connect(address if is_proxy else gateway.server_address, *args, **named)

        monkeypatch.setattr(socket, "create_connection", connect_here)
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", exempt)
        assert recall(f"http://{host}") == "s1"
    assert (len(gateway.seen), len(proxy.seen)) == ((1, 0) if is_direct else (0, 1))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_is_dead_or_wants_a_password_is_named(scheme, monkeypatch):
    with serving(always(407)) as proxy:
        place = f"127.0.0.1:{proxy.server_port}"
        monkeypatch.setenv("ALL_PROXY", f"http://me:okapi@{place}")
        assert f"The proxy {place} answered 407" in str(failure(f"{scheme}://memory.example.test"))
    assert f"The proxy {place} is unreachable" in str(failure(f"{scheme}://memory.example.test"))


def test_a_proxy_that_hangs_is_named(monkeypatch):
    with serving(lambda handler: handler.server.stopping.wait()) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        error = failure("https://memory.example.test", seconds=0.5)
    assert f"through the proxy 127.0.0.1:{proxy.server_port}" in str(error)


def test_a_redirect_is_not_followed():
    with serving() as elsewhere, serving(always(307, Location=elsewhere.url + "/v1/recall")) as server:
        assert failure(server.url).kind == "redirect (307)"
    assert elsewhere.seen == []


def test_a_redirect_to_nonsense_is_still_one_of_our_errors():
    with serving(always(302, Location="http://[")) as server:
        assert isinstance(failure(server.url), BadReplyError)


def test_a_front_proxy_that_refuses_python_lets_us_pass():
    def refuse_python(handler):
        (always(403) if "python" in handler.headers["User-Agent"].lower() else minimal)(handler)

    with serving(refuse_python) as server:
        assert recall(server.url) == "s1"


@pytest.fixture
def private_tls(box):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(box.home / "ca.pem")
    with serving(tls=tls_for(authority, "127.0.0.1")) as server:
        yield server


def test_a_private_authority_is_trusted_only_once_configured(private_tls, box, monkeypatch):
    error = failure(private_tls.url)
    assert error.kind == "certificate"
    assert "caFile" in str(error)
    assert private_tls.seen == []
    for spelling in (str(box.home / "ca.pem"), "~/ca.pem", "ca.pem"):
        assert recall(private_tls.url, ca_file=spelling) == "s1"
    assert failure(f"https://localhost:{private_tls.server_port}", ca_file="ca.pem").kind == "certificate"
    monkeypatch.setenv("SSL_CERT_FILE", str(box.home / "ca.pem"))
    assert recall(private_tls.url) == "s1"


def tls_for(authority, name):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context


def test_an_authority_from_plain_openssl_is_trusted(box):
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=Company",
        "req -newkey rsa:2048 -nodes -keyout key -out csr -subj /CN=gw -addext subjectAltName=IP:127.0.0.1",
        "x509 -req -in csr -CA ca.pem -CAkey ca.key -copy_extensions copy -out cert.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=box.home, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(box.home / "cert.pem", box.home / "key")
    with serving(tls=context) as server:
        assert recall(server.url, ca_file="ca.pem") == "s1"


def test_an_issuing_authority_is_trusted_without_its_root(box):
    issuing = trustme.CA().create_child_ca()
    issuing.cert_pem.write_to_path(box.home / "ca.pem")
    with serving(tls=tls_for(issuing, "127.0.0.1")) as server:
        assert recall(server.url, ca_file="ca.pem") == "s1"


def test_a_folder_of_authorities_counts_beside_a_file(private_tls, box, monkeypatch):
    folder = box.home / "authorities"
    folder.mkdir()
    (box.home / "ca.pem").rename(folder / "ca.pem")
    subprocess.run(["openssl", "rehash", folder], check=True)
    trustme.CA().cert_pem.write_to_path(box.home / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(box.home / "other.pem"))
    assert failure(private_tls.url).kind == "certificate"
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    assert recall(private_tls.url) == "s1"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_authority_may_sign_the_proxy_too(scheme, box, monkeypatch):
    def tunnel(handler):
        if handler.command != "CONNECT":
            return minimal(handler)
        handler.answer(200)
        with socket.create_connection(gateway.server_address) as far:
            other = {handler.connection: far, far: handler.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                other[ready].sendall(data)
        return None

    authority = trustme.CA()
    authority.cert_pem.write_to_path(box.home / "ca.pem")
    with (
        serving(tls=tls_for(authority, "memory.example.test")) as gateway,
        serving(tunnel, tls=tls_for(authority, "127.0.0.1")) as proxy,
    ):
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        assert failure(f"{scheme}://memory.example.test").kind == "certificate"
        assert recall(f"{scheme}://memory.example.test", ca_file="ca.pem") == "s1"


def test_an_authority_in_the_project_folder_is_not_read(private_tls, box):
    (box.home / "ca.pem").rename(box.project / "ca.pem")
    assert "caFile does not name" in str(failure(private_tls.url, ca_file="ca.pem"))


def test_https_to_a_plain_port_is_named():
    with serving() as server:
        assert failure(server.url.replace("http", "https"), seconds=1).kind in ("TLS", "timeout")


def test_a_closed_port_is_unreachable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert failure(f"http://127.0.0.1:{closed.getsockname()[1]}").kind == "unreachable"


@pytest.mark.parametrize(
    "start", [b"", b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"]
)
def test_a_dripping_answer_ends_at_the_deadline(start):
    def drip(handler):
        handler.wfile.write(start)
        while not handler.server.stopping.wait(0.05):
            handler.wfile.write(b"a" if start else b"")

    with serving(drip) as server:
        assert failure(server.url, seconds=0.4).kind == "timeout"


def test_a_name_lookup_that_hangs_ends_at_the_deadline(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: time.sleep(3) or [])
    assert failure("http://memory.example.test", seconds=0.3).kind == "timeout"


def test_a_huge_answer_is_dropped():
    with serving(always(200, b" " * 50_000_000)) as server:
        assert "over 4,000,000 bytes" in str(failure(server.url, seconds=20))


def test_a_compressed_answer_is_never_unpacked():
    packed = gzip.compress(json.dumps(MINIMAL["/v1/recall"]).encode())
    with serving(always(200, packed, Content_Encoding="gzip")) as server:
        assert isinstance(failure(server.url), BadReplyError)
    assert server.seen[0].headers["Accept-Encoding"] == "identity"


@pytest.mark.parametrize(
    "url", ["localhost:80", "ftp://localhost", "http://", "http://me:okapi@localhost", "http://localhost?okapi",
            "http://localhost:x", "http://localhost:99999", "http://[", "http://\ud83d"],
)  # fmt: skip
def test_an_unusable_url_is_refused_without_being_shown(url):
    assert isinstance(failure(url), ConfigError)


@pytest.mark.parametrize("host", ["memory.example.test", "127.0.0.1.example.test", "localhost.example.test"])
def test_credentials_go_over_plain_http_only_by_choice(host, monkeypatch):
    monkeypatch.setenv("AMP_MEMORY_AUTH_HEADER", HEADER)
    with serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert "allowInsecureAuth" in str(failure(f"http://{host}"))
        assert proxy.seen == []
        assert recall(f"http://{host}", allow_insecure_auth=True) == "s1"
    assert proxy.seen[0].headers["Authorization"] == HEADER


def test_the_variable_comes_before_the_command_and_blank_means_unset(monkeypatch):
    with serving() as server:
        for value in (HEADER, " "):
            monkeypatch.setenv("AMP_MEMORY_AUTH_HEADER", value)
            recall(server.url, auth_command="printf 'Bearer %s\\nsecond line\\n' \"$PWD\"")
        recall(server.url)
    assert [seen.headers.get("Authorization") for seen in server.seen] == [HEADER, "Bearer /", None]


def test_the_command_runs_once_and_again_after_a_401(box):
    statuses = [200, 200, 401, 200]
    with (
        serving(lambda handler: handler.answer(statuses.pop(0), MINIMAL["/v1/recall"])) as server,
        client(server.url, auth_command=f"echo x >> {box.home}/runs; wc -l < {box.home}/runs") as gateway,
    ):
        gateway.recall(ASK)
        gateway.recall(ASK)
        with pytest.raises(RefusedError):
            gateway.recall(ASK)
        gateway.recall(ASK)
    assert [seen.headers["Authorization"] for seen in server.seen] == ["1", "1", "1", "2"]


@pytest.mark.parametrize(
    "command",
    ["echo okapi; exit 3", "true", "echo okapi >&2; false", "printf 'okapi\\001'", "no-such-program"],
)
def test_a_failing_command_sends_and_shows_nothing(command, capfd):
    with serving() as server:
        assert failure(server.url, auth_command=command).kind == "credentials"
    assert server.seen == []
    assert capfd.readouterr() == ("", "")


def test_a_variable_of_two_lines_is_refused(monkeypatch):
    monkeypatch.setenv("AMP_MEMORY_AUTH_HEADER", HEADER + "\r\nX-Other: 1")
    with serving() as server:
        assert failure(server.url).kind == "credentials"


def test_a_slow_command_is_ended_with_its_children(box):
    with serving() as server:
        error = failure(server.url, seconds=1.5, auth_command=f"sleep 60 & echo $! > {box.home}/pid; wait")
    assert error.kind == "authCommand timeout"
    state = Path("/proc", (box.home / "pid").read_text().strip(), "stat")
    for _ in range(100):
        try:
            if state.read_text().split()[2] == "Z":
                return
        except OSError:
            return
        time.sleep(0.05)
    pytest.fail("the command's child is still running")


def test_a_hooks_client_loads_nothing_heavy_and_no_certificates(box):
    script = """
import ssl, sys, time
ssl.SSLContext.load_verify_locations = ssl.SSLContext.set_default_verify_paths = None
from afterword.settings import load_settings
from afterword.gateway import open_gateway
from afterword.memory.model import RecallRequest
open_gateway(load_settings(), deadline=time.monotonic() + 60).recall(RecallRequest("tabs", "p"))
print(*sys.modules)
import anyio, click
"""
    with serving() as server:
        result = box.run(sys.executable, "-c", script, env={"AMP_MEMORY_GATEWAY_URL": server.url})
    assert result.returncode == 0, result.stderr
    loaded = set(result.stdout.split())
    assert "httpx" in loaded
    assert not loaded & {"pydantic", "click", "rich", "pygments", "anyio", "asyncio", "subprocess", "sqlite3"}


def test_an_authority_in_the_systems_store_is_trusted(private_tls, box, monkeypatch):
    def load_the_store(context):
        context.load_verify_locations(box.home / "ca.pem")

    paths = ssl.get_default_verify_paths()._replace(cafile=str(box.home / "ca.pem"))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", load_the_store)
    assert recall(private_tls.url) == "s1"
    assert failure(f"https://localhost:{private_tls.server_port}").kind == "certificate"
    trustme.CA().cert_pem.write_to_path(box.home / "other.pem")
    assert failure(private_tls.url, ca_file="other.pem").kind == "certificate"


def test_a_system_without_certificates_has_those_of_certifi(private_tls, box, monkeypatch):
    paths = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(certifi, "where", lambda: str(box.home / "ca.pem"))
    assert recall(private_tls.url) == "s1"
