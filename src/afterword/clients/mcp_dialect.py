"""How a client is told of our MCP server, and lets it work. Each client's `mcp` module holds a `DIALECT`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from afterword.clients.client import Client, module_of
from afterword.clients.records import Record, texts_in
from afterword.clients.settings_file import lookup

SERVER = "afterword"
READ_ONLY_TOOLS = ("memory_search", "memory_get", "memory_list", "session_search")
CREDENTIAL = "AMP_MEMORY_AUTH_HEADER"
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
PROXIES = tuple(
    spelling
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
    for spelling in (name, name.lower())
)


class Rules(NamedTuple):
    """Permission for some tools: items for an array in a JSON file, or else a whole file of our own."""

    file: str
    place: tuple[str, ...] = ()  # the keys that lead to the array
    items: tuple[str, ...] = ()
    text: str = ""


class Permissions(NamedTuple):
    #: What the user's settings say of each read-only tool: allow, ask, deny, or nothing. It is given the
    #: client's home, a project's folder or none, and whether the server comes from the plugin.
    decisions: Callable[[str, str, bool], dict[str, str]]
    #: Given the home, the tools to allow, and whether the server comes from the plugin.
    rules: Callable[[str, Sequence[str], bool], Rules]


class Dialect(NamedTuple):
    #: Our entry in its JSON list of servers, given the program. None if only its own `mcp add` may write it.
    entry: Callable[[str], Record] | None
    permissions: Permissions | None = None  # None if it needs none, or we cannot give it any
    #: Whether the server of an entry would go without this variable, which is set.
    withholds: Callable[[Record, str], bool] = lambda entry, name: False
    #: What to write in an entry so that these variables reach the server.
    passing: Callable[[Record, list[str]], str] = lambda entry, names: ""


def dialect_of(harness: Client) -> Dialect:
    dialect: Dialect = module_of(harness.name, "mcp").DIALECT
    return dialect


def program_of(entry: Any) -> str:
    """What a client's entry for a server runs, if anything. OpenCode lists the arguments with it."""
    return next(iter(texts_in(lookup(entry, "command"))), "")
