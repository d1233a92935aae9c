"""A hook's arguments and standard input, and the limits of its output."""

import os

from afterword import clients
from afterword.base import lean
from afterword.base.folders import on_disk
from afterword.base.lean import NamedTuple
from afterword.clients import DEFAULT, NAMES
from afterword.clients.client import BEFORE_TOOL, EVENTS, TOOL_EVENTS, Client, Event
from afterword.errors import InvalidError

MAX_INPUT = 32_000_000


class Arguments(NamedTuple):
    event: str
    client: str = DEFAULT
    gateway_url: str = ""
    personal_notes: bool = False

    @property
    def is_tool_event(self) -> bool:
        return self.event in (BEFORE_TOOL, *TOOL_EVENTS)


def parse_arguments(words: list[str]) -> Arguments:
    """Parse by hand, because argparse is slow to import and exits with 2, which blocks the prompt."""
    values = {"--harness": DEFAULT, "--gateway-url": ""}
    events = []
    personal_notes = False
    remaining = iter(words)
    for word in remaining:
        flag, has_value, value = word.partition("=")
        if word == "--personal-notes":
            personal_notes = True
        elif flag not in values:
            events.append(word)
        elif (given := value if has_value else next(remaining, None)) is not None:
            values[flag] = given
        else:
            raise _UsageError
    if len(events) != 1 or events[0] not in EVENTS or values["--harness"] not in NAMES:
        raise _UsageError
    return Arguments(events[0], values["--harness"], values["--gateway-url"], personal_notes)


def read_event(declared: Client, name: str) -> tuple[Client, Event | None]:
    """Read the client that really calls, and its event: None if no hook should act on it."""
    payload = read_payload()
    client = clients.caller(declared, payload)
    if client is not declared and not client.needs_claude_hook(name):
        return client, None
    event = client.parse(name, payload)
    return client, event and event._replace(
        folder=on_disk(event.folder), paths=tuple(map(on_disk, event.paths))
    )


def read_payload() -> dict[str, object]:
    """Read one JSON object from stdin, as UTF-8 in any locale, without waiting for the pipe to close."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_INPUT:
            raise InvalidError("The hook's input is too large.")
        if chunk.rstrip().endswith(b"}") and (payload := _parsed(data)) is not None:
            return payload
    raise InvalidError("The hook's input is not one JSON object.")


class _UsageError(InvalidError):
    kind = "bad arguments"


def _parsed(data: bytearray) -> dict[str, object] | None:
    try:
        payload = lean.load_json(data.decode("utf-8", "replace").removeprefix("\ufeff"), strict=False)
    except ValueError:
        return None
    except RecursionError:
        raise InvalidError("The hook's input is nested too deeply.") from None
    return payload if isinstance(payload, dict) else None
