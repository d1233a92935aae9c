"""JSON to the configured gateway and back, with credentials and within a deadline.

This is the only module that uses httpx. No message here ever holds the Authorization header.
"""

from __future__ import annotations

import contextlib
import gc
import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from afterword import __version__
from afterword.base.folders import from_home, variable
from afterword.errors import (
    BadReplyError,
    ConfigError,
    UnavailableError,
)
from afterword.gateway.routes import AUTH_VARIABLE, refusal

if TYPE_CHECKING:
    import ssl

    import httpx

    from afterword.settings import Settings


MAX_HOOK_REPLY_BYTES = 4_000_000
MAX_REPLY_BYTES = 64_000_000
#: Seconds for one call that has no hook's deadline.
PATIENCE = 30.0
_CONNECT_SECONDS = 10.0
_HEADERS = {
    "User-Agent": f"afterword/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "identity",  # so that the size of a reply is the size that is counted
}
#: What httpx and httpcore import whenever it is installed, and a hook has no use for.
_OPTIONAL_MODULES = ("click", "anyio", "trio", "h2", "brotli", "brotlicffi", "zstandard")
MAX_HEADER_BYTES = 16_000
#: A hook ends itself at its deadline, and must have ended the command by then.
_CLEAN_UP_SECONDS = 0.05


T = TypeVar("T")


class CredentialError(ConfigError):
    kind = "credentials"


class _Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Transport:
    """Safe to use from several threads. Nothing is imported, run or opened before the first call."""

    def __init__(self, settings: Settings, deadline: float | None) -> None:
        self._settings = settings
        self._deadline = deadline
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._proxy: httpx.URL | None = None
        self._authorization = ""

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: dict[str, Any] | None = None,
        patience: float = PATIENCE,
    ) -> Any:
        """Give the parsed answer, or None if it is empty. Only a caller with no deadline waits out a 429."""
        deadline = time.monotonic() + patience if self._deadline is None else self._deadline
        client, headers = self._prepare(deadline)
        request = client.build_request(method, path, json=body, params=query, headers=headers)
        reply = self._exchange(client, request, deadline)
        while reply.status == 429 and self._deadline is None and _waited(reply.retry_after, deadline):
            reply = self._exchange(client, request, deadline)
        if reply.status == 401:
            self._authorization = ""  # a long-lived process asks authCommand again
        try:
            answer = json.loads(reply.body.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            answer = None
        if not 200 <= reply.status < 300:
            raise refusal(reply.status, answer, authenticated=bool(headers))
        if answer is None and reply.status != 204:
            raise BadReplyError(
                "The gateway's answer is not JSON. Check that gatewayUrl names a memory gateway."
            )
        return answer

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None

    def _prepare(self, deadline: float) -> tuple[httpx.Client, dict[str, str]]:
        settings = self._settings
        with self._lock:
            if self._client is None:
                with contextlib.nullcontext() if self._deadline is None else _lean_imports():
                    self._client, self._proxy = _open_client(settings)
            if not has_credentials(settings):
                return self._client, {}
            url = self._client.base_url
            if not (url.scheme == "https" or _is_loopback(url.host) or settings.allow_insecure_auth):
                raise CredentialError(
                    "Credentials go over HTTPS or to loopback only. Use an https:// gateway URL, "
                    "or run `afterword config set allowInsecureAuth true`."
                )
            header = self._authorization or authorization(settings, deadline)
            self._authorization = header
            return self._client, {"Authorization": header}

    def _exchange(self, client: httpx.Client, request: httpx.Request, deadline: float) -> _Reply:
        import httpx

        limit = MAX_REPLY_BYTES if self._deadline is None else MAX_HOOK_REPLY_BYTES
        try:
            reply = within(deadline, lambda: _send(client, request, deadline, limit))
            if reply.status == 407 and self._proxy:  # as httpx reports it for an https:// gateway
                raise httpx.ProxyError("407")
            return reply
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise _failure(error, client.base_url, self._proxy) from None


def _send(client: httpx.Client, request: httpx.Request, deadline: float, limit: int) -> _Reply:
    import httpx

    seconds = remaining(deadline)
    request.extensions["timeout"] = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)).as_dict()
    body = bytearray()
    with contextlib.closing(client.send(request, stream=True)) as response:
        for chunk in response.iter_raw():
            remaining(deadline)
            body += chunk
            if len(body) > limit:
                raise BadReplyError(f"The gateway's answer is over {limit:,} bytes. Check gatewayUrl.")
    return _Reply(response.status_code, response.headers.get("Retry-After", ""), bytes(body))


def _failure(error: Exception, url: httpx.URL, proxy: httpx.URL | None) -> UnavailableError | BadReplyError:
    """Word a failed exchange. httpx's own message may quote what the other side sent, so none is used."""
    import ssl

    import httpx

    place = url.netloc.decode() + (f" (through the proxy {proxy.netloc.decode()})" if proxy else "")
    if isinstance(error, (TimeoutError, httpx.TimeoutException)):
        return UnavailableError(f"The gateway at {place} did not answer in time. Try again later.", "timeout")
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return UnavailableError(
            f"The certificate of {place} is not trusted: {cause.verify_message.rstrip('.')}. "
            "For a private authority, run `afterword config set caFile PATH`.",
            "certificate",
        )
    if cause and isinstance(error, httpx.ConnectError):
        return UnavailableError(f"{place} did not complete a TLS handshake. Check gatewayUrl.", "TLS")
    if proxy and isinstance(error, (httpx.ProxyError, httpx.ConnectError)):
        status = str(error)[:3]
        fault = f"answered {status}" if status.isdecimal() else "is unreachable"
        fix = "Put a user and password in its URL" if status == "407" else "Check it"
        return UnavailableError(
            f"The proxy {proxy.netloc.decode()} {fault}. {fix}, or put {url.host} in NO_PROXY.", "proxy"
        )
    if isinstance(error, httpx.ReadError):  # the request was sent, and may have been carried out
        return UnavailableError(f"The gateway at {place} broke off. Try again later.", "broke off")
    if isinstance(error, httpx.RemoteProtocolError):
        return BadReplyError(f"The gateway at {place} broke off or does not speak HTTP. Check gatewayUrl.")
    return UnavailableError(
        f"The gateway at {place} is unreachable. Check that it is running, and gatewayUrl.", "unreachable"
    )


def _waited(retry_after: str, deadline: float) -> bool:
    """Sleep for as long as the gateway asks, unless that would pass the deadline."""
    seconds = max(int(retry_after), 1) if retry_after.isdecimal() and len(retry_after) < 10 else 1
    if time.monotonic() + seconds + 1 > deadline:
        return False
    time.sleep(seconds)
    return True


def has_credentials(settings: Settings) -> bool:
    return bool(_given_header(settings) or settings.auth_command)


def _given_header(settings: Settings) -> str:
    return "" if "authCommand" in (settings.locks or ()) else variable(AUTH_VARIABLE)


def authorization(settings: Settings, deadline: float) -> str:
    """Get the header's value from the variable, else from the first line that the command prints."""
    if header := _given_header(settings):
        return _checked_header(header, AUTH_VARIABLE)
    return _checked_header(
        _first_line(settings.auth_command, deadline - _CLEAN_UP_SECONDS), "The output of authCommand"
    )


def _checked_header(header: str, source: str) -> str:
    if not (0 < len(header) <= MAX_HEADER_BYTES and header.isascii() and header.isprintable()):
        raise CredentialError(
            f"{source} is not a header value. It must be one line: `Bearer`, then the token."
        )
    return header


def _first_line(command: str, deadline: float) -> str:
    import subprocess

    from afterword.base import processes

    try:
        process = processes.start(command, stdout=subprocess.PIPE)
    except (OSError, ValueError):
        raise CredentialError(
            "authCommand could not be started. Correct it with `afterword config`."
        ) from None

    def read() -> bytes:
        assert process.stdout
        # Not to the end of the output: an agent that the command starts may keep the pipe open for good.
        with process.stdout as output:
            line: bytes = output.readline(MAX_HEADER_BYTES + 1)
            process.wait()
        return line

    try:
        line = within(deadline, read)
    except BaseException as error:
        processes.end_tree(process)
        if isinstance(error, TimeoutError):
            message = "authCommand did not finish in time. Give one that asks nothing and answers at once."
            raise UnavailableError(message, "authCommand timeout") from None
        raise
    if process.returncode:
        raise CredentialError(f"authCommand failed with status {process.returncode}. Run it to see why.")
    return line.decode("utf-8-sig", "replace").strip()


def remaining(deadline: float) -> float:
    """Count the seconds until a `time.monotonic()` deadline. Raise `TimeoutError` if there are none."""
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def within(deadline: float, work: Callable[[], T]) -> T:
    """Run `work`, and raise `TimeoutError` if it has not ended by the deadline.

    A name lookup cannot be interrupted, and a socket's timeout starts again with every byte. So the work runs
    in a thread that can be left behind, and does not keep the process alive.
    """
    results: list[T] = []
    failures: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            failures.append(error)

    seconds = remaining(deadline)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if failures:
        raise failures[0]
    if not results:
        raise TimeoutError
    return results[0]


def _open_client(settings: Settings) -> tuple[httpx.Client, httpx.URL | None]:
    """Make the client, and name the proxy that it uses. httpx's own choice would proxy loopback too."""
    import ssl

    import httpx

    url = _base_url(settings)
    # Plain HTTP gets a context that trusts nobody: loading certificates costs four interpreter starts.
    trust = _trust(settings.ca_file) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        proxy = httpx.Proxy(named) if (named := _proxy(url)) else None
        if proxy and proxy.url.scheme == "https":  # a public authority may sign it, or the gateway's
            proxy.ssl_context = _trust(settings.ca_file, _trust_of_system())
        transport = httpx.HTTPTransport(verify=trust, proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise ConfigError(
            "The proxy in the environment cannot be used. Name an HTTP proxy, or put the gateway in NO_PROXY."
        ) from None
    client = httpx.Client(base_url=url, headers=_HEADERS, transport=transport, trust_env=False)
    return client, proxy.url if proxy else None


def _base_url(settings: Settings) -> httpx.URL:
    import httpx

    with contextlib.suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(settings.gateway_url)
        is_plain = not (url.userinfo or url.query or url.fragment)
        names_host = url.host and "%" not in url.host and 0 <= (url.port or 0) < 65536
        if url.scheme in ("http", "https") and names_host and is_plain:
            return url
    raise ConfigError(
        f"The gateway URL from {settings.gateway_source} cannot be used. "
        "It must start with https:// or http://, name a host, and hold no credential or query."
    )


def _is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in ("localhost", "localhost.")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _proxy(url: httpx.URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    exempt = proxies.get("no", "").replace(",", " ").split()
    if (
        _is_loopback(url.host)
        or proxy_bypass(url.netloc.decode())
        or any(_covers(one, url) for one in exempt)
    ):
        return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _covers(exempt: str, url: httpx.URL) -> bool:
    """Match the entries of NO_PROXY that urllib does not know: `10.0.0.0/8`, `*.example.com` and `*`."""
    import fnmatch
    import ipaddress

    try:
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(exempt, strict=False)
    except ValueError:
        return fnmatch.fnmatchcase(url.host, exempt.lower())


def _trust(ca_file: str, context: ssl.SSLContext | None = None) -> ssl.SSLContext:
    """Load the certificates that the user names, or else the system's. They are added to any `context`."""
    import ssl

    file = from_home(ca_file) if ca_file else variable("SSL_CERT_FILE")
    folder = "" if ca_file else variable("SSL_CERT_DIR")
    if not (file or folder):
        return context or _trust_of_system()
    # Not `create_default_context`, which since Python 3.13 refuses an authority from `openssl req -x509`.
    context = context or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a company hands out its issuing authority alone
    try:
        context.load_verify_locations(file or None, folder or None)
    except (OSError, ValueError):
        setting = "caFile" if ca_file else "SSL_CERT_FILE"
        message = f"{setting} does not name a readable certificate. Set it to a file in PEM format."
        raise UnavailableError(message, "certificate") from None
    return context


def _trust_of_system() -> ssl.SSLContext:
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.platform == "linux" and not ssl.get_default_verify_paths().cafile:
        import certifi  # a slim container has no certificates of its own

        context.load_verify_locations(certifi.where())
    return context


class _WithoutOptionalModules:
    """An import hook under which they count as not installed, which httpx and httpcore allow for."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _OPTIONAL_MODULES:
            raise ModuleNotFoundError(name=name)


@contextlib.contextmanager
def _lean_imports() -> Iterator[None]:
    """Halve the time that importing httpx takes, which is most of a hook's."""
    if "httpx" in sys.modules:
        yield
        return
    finder: Any = _WithoutOptionalModules()
    sys.meta_path.insert(0, finder)
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        gc.freeze()  # modules are never garbage: neither the next collection nor the exit need walk them
        if collecting:
            gc.enable()
