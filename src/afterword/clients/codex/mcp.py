"""Codex and our MCP server. It runs read-only tools without asking, and passes on few variables."""

import json
import os

from afterword.base.folders import variable
from afterword.clients.mcp_dialect import SERVER, Dialect
from afterword.clients.records import Record, object_at, texts_in

_PASSED_ANYWAY = ("SSL_CERT_FILE",)


def _withholds(entry: Record, name: str) -> bool:
    is_named = name in (*_PASSED_ANYWAY, *texts_in(entry.get("env_vars", [])))
    return not is_named and object_at(entry, "env").get(name) not in (variable(name), os.environ[name])


def _passing(entry: Record, names: list[str]) -> str:
    """`codex mcp add` can only write down a value, which is wrong for a token or a proxy."""
    every = [*texts_in(entry.get("env_vars", [])), *names]
    return f"Set env_vars = {json.dumps(every)} under [mcp_servers.{SERVER}]"


DIALECT = Dialect(entry=None, withholds=_withholds, passing=_passing)
