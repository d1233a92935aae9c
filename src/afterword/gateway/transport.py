"""JSON to the configured gateway and back, with credentials and within a deadline.

No message here ever holds the Authorization header.
"""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from afterword.base.folders import variable
from afterword.errors import BadReplyError, ConfigError, UnavailableError
from afterword.gateway.connecting import is_loopback, lean_imports, open_client
from afterword.gateway.routes import AUTH_VARIABLE, refusal

if TYPE_CHECKING:
    import httpx

    from afterword.settings import Settings


MAX_HOOK_REPLY_BYTES = 4_000_000
MAX_REPLY_BYTES = 64_000_000
#: Seconds for one call that has no hook's deadline.
PATIENCE = 30.0
_CONNECT_SECONDS = 10.0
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
                with contextlib.nullcontext() if self._deadline is None else lean_imports():
                    self._client, self._proxy = open_client(settings)
            if not has_credentials(settings):
                return self._client, {}
            url = self._client.base_url
            if not (url.scheme == "https" or is_loopback(url.host) or settings.allow_insecure_auth):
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
