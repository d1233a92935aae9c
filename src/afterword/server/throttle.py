"""The limits on a request's size, shape and rate, and on how many run at once."""

import asyncio
import contextlib
import ipaddress
import itertools
import math
import re
import threading
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator

from anyio.to_thread import current_default_thread_limiter
from starlette.exceptions import HTTPException
from starlette.requests import Request

from afterword.errors import UnavailableError

MAX_BODY_BYTES = 1_000_000
MAX_IMPORT_BYTES = 32_000_000
MAX_DEPTH = 20
MAX_VALUES = 250_000  # the fullest import has 150,000; millions of tiny ones would take gigabytes to parse
BODY_SECONDS = 60
REQUESTS_PER_MINUTE = 12_000
REFUSALS_PER_MINUTE = 60
OPEN_REQUESTS_PER_MINUTE = 600
MAX_COUNTED = 10_000  # tokens or addresses, in one rate limit
MAX_WRITERS = 1_000

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


async def read_body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"The request is over {limit:,} bytes. Send less at a time.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The body took over {BODY_SECONDS} seconds. Send it again.") from None
    return bytes(body)


def check_shape(body: bytes) -> None:
    """Refuse JSON that would be costly to parse, in one pass and without parsing it."""
    if b"\0" in body:  # UTF-16 or UTF-32, which the parser would accept and this check misread
        raise HTTPException(400, "The body is not JSON in UTF-8. Correct it and send it again.")
    outside, strings = _STRING.subn(b"", body, 2 * MAX_VALUES)
    structure = outside.translate(None, _NOT_STRUCTURE)
    if strings == 2 * MAX_VALUES or structure.count(b",") >= MAX_VALUES:
        raise HTTPException(413, f"The body holds over {MAX_VALUES:,} values. Send less at a time.")
    steps = (_STEPS.get(byte, 0) for byte in structure[: 4 * MAX_VALUES])
    if any(depth > MAX_DEPTH for depth in itertools.accumulate(steps)) or len(structure) > 4 * MAX_VALUES:
        raise HTTPException(400, f"The body is nested over {MAX_DEPTH} levels deep. Flatten it.")


class RateLimit:
    """Each may spend a minute's requests at once, and regains them evenly. Each replica counts alone."""

    def __init__(
        self,
        per_minute: int = REQUESTS_PER_MINUTE,
        clock: Callable[[], float] = time.monotonic,
        refusal: str = "This token is over {:,} requests a minute.",
    ) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._detail = refusal.format(per_minute) + " Wait, then try again."
        self._lock = threading.Lock()
        self._paid_until: OrderedDict[str, float] = OrderedDict()  # the longest unseen first

    def spend(self, who: str) -> None:
        with self._lock:
            now = self._clock()
            before = self._paid_until.pop(who, now)
            paid_until = max(before, now) + 60 / self._per_minute
            wait = round(paid_until - now - 60, 6)
            self._paid_until[who] = before if wait > 0 else paid_until
            if len(self._paid_until) > MAX_COUNTED:
                self._paid_until.popitem(last=False)
        if wait > 0:
            raise HTTPException(429, self._detail, {"Retry-After": str(math.ceil(wait))})


class Strangers:
    """The limits on requests that bring no valid token, by address.

    They are counted apart, so that a colleague's wrong token costs a health probe nothing.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        refusal = "No valid token was given, and this address has sent over {:,} such requests a minute."
        self._refused = RateLimit(REFUSALS_PER_MINUTE, clock, refusal)
        self._open = RateLimit(
            OPEN_REQUESTS_PER_MINUTE, clock, "This address is over {:,} requests a minute."
        )

    def count_refusal(self, request: Request) -> None:
        """Only once the token has been looked up: a whole office may share the address."""
        self._refused.spend(_sender(request))

    def count_open(self, request: Request) -> None:
        self._open.spend(f"{_sender(request)} {request.scope['path']}")


def _sender(request: Request) -> str:
    """uvicorn has put a trusted proxy's X-Forwarded-For here. With IPv6, one machine has a whole /64."""
    try:
        address = ipaddress.ip_address(request.client.host if request.client else "")
    except ValueError:
        return ""
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or address.packed[:8].hex())


class Writers:
    """A request that may wait for a lock adds a thread to the server's pool, so it takes none from reads."""

    def __init__(self) -> None:
        self._count = 0

    @contextlib.contextmanager
    def own_thread(self) -> Iterator[None]:
        """Called on the event loop only, so it needs no lock."""
        if self._count >= MAX_WRITERS:
            raise UnavailableError(f"{MAX_WRITERS:,} writes are waiting already.", "store locked")
        threads = current_default_thread_limiter()
        self._count += 1
        threads.total_tokens += 1
        try:
            yield
        finally:
            self._count -= 1
            threads.total_tokens -= 1


class Turns:
    """First come, first served.

    Ranking holds the interpreter's lock, so recalls that run side by side only make each other late. Whoever
    has waited for `patience` seconds goes ahead anyway: those in front are then waiting for the database.
    """

    def __init__(self, at_once: int = 2, patience: float = 0.5) -> None:
        self._free = asyncio.Semaphore(at_once)
        self._patience = patience

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as held:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._patience):
                    await held.enter_async_context(self._free)
            yield
