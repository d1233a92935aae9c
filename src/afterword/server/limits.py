"""The limits on a request's size, shape and rate. Past one, `HTTPException` is raised."""

import asyncio
import contextlib
import itertools
import math
import re
import time
from collections.abc import AsyncIterator, Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request

MAX_BODY_BYTES = 1_000_000
MAX_IMPORT_BYTES = 32_000_000
MAX_DEPTH = 20
MAX_VALUES = 250_000  # the fullest import has 150,000; millions of tiny ones would take gigabytes to parse
BODY_SECONDS = 60
REQUESTS_PER_MINUTE = 12_000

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
    """A token may spend a minute's requests at once, and regains them evenly. Each replica counts alone."""

    def __init__(
        self, per_minute: int = REQUESTS_PER_MINUTE, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._paid_until: dict[str, float] = {}

    def spend(self, token_id: str) -> None:
        """Called on the event loop only, so it needs no lock."""
        now = self._clock()
        paid_until = max(self._paid_until.get(token_id, now), now) + 60 / self._per_minute
        wait = round(paid_until - now - 60, 6)
        if wait > 0:
            detail = f"This token is over {self._per_minute:,} requests a minute. Wait, then try again."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})
        self._paid_until[token_id] = paid_until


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
