"""Find the clients' transcripts, and tell which session each holds."""

import contextlib
import os
from collections.abc import Iterator

from afterword import clients
from afterword.base.lean import digest, hashed_session
from afterword.clients.transcript import Report
from afterword.transcripts.sessions import ownership
from afterword.transcripts.sessions import transcript as reader
from afterword.transcripts.sessions.database import Transcript


def listed(report: Report) -> Iterator[tuple[str, bytes, os.stat_result]]:
    """Each file, with its harness."""
    for harness in map(clients.get, clients.NAMES):
        for path in harness.transcripts().paths(harness.home(), report):
            with contextlib.suppress(OSError):  # deleted since it was listed
                if os.path.isfile(path):
                    yield harness.name, os.fsencode(path), os.stat(path)


def identified(file: Transcript) -> Transcript | None:
    """With what its opening records say. None if it is not a person's conversation."""
    header = reader.header(file.harness, os.fsdecode(file.path))
    if header is None or header.is_subagent:
        return None
    session = hashed_session(file.harness, header.session)
    return file._replace(
        name=digest(session, os.fsdecode(os.path.basename(file.path)))[:32],
        session=session,
        lineage=hashed_session(file.harness, header.lineage or header.session),
        cwd=header.cwd.encode("utf-8", "replace"),
        alias=ownership.alias_of(file.harness, header.alias),
    )


def stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
