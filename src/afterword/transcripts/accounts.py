"""Which provider and account a past session may be sent to: the one that it used, or none."""

import functools
import os
from collections import defaultdict

from afterword import clients
from afterword.base.files import read_text
from afterword.base.folders import Folders
from afterword.clients import route
from afterword.clients.history import Account, Past, UnknownRouteError, format_of, record_in
from afterword.transcripts.reader import Transcript, entries

_MIXED = "it changed its provider or sign-in part of the way through"


def account_of(transcript: Transcript, folders: Folders) -> Account | str:
    """Find the account that the session used, or say why it cannot be used again."""
    format = format_of(clients.get(transcript.harness))
    shown: route.Facts = {}
    with open(os.fsdecode(transcript.path), "rb") as file:
        for entry in entries(file):
            for name, value in format.route(entry.record).items():
                if (
                    value
                    and shown.setdefault(name, value) != value
                    and name in ("provider", "credential", "owner")
                ):
                    return _MIXED
    log = route.log_in(folders.state)
    starts = _starts(log, os.path.getsize(log)).get(transcript.session) if os.path.exists(log) else None
    try:
        first, *others = {
            format.account(Past(os.fsdecode(transcript.cwd), shown, seen)) for seen in starts or (None,)
        }
    except UnknownRouteError as error:
        return str(error)
    return _MIXED if others else first


@functools.lru_cache(maxsize=1)
def _starts(log: str, size: int) -> dict[str, list[route.Facts]]:
    """Read what the hook saw at each start, by session. `size` tells the cache when there is more."""
    found = defaultdict(list)
    for line in dict.fromkeys(read_text(log).splitlines()):
        session, _, facts = line.partition(" ")
        if facts.endswith("}"):  # a full disk may have cut it short
            found[session].append({name: str(value) for name, value in record_in(facts).items()})
    return found
