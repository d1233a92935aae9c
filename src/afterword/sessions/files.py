"""Find the clients' transcripts, and tell which session each holds."""

import contextlib
import os
from collections.abc import Iterator

from afterword import harnesses
from afterword.base.digest import digest, hashed_session
from afterword.harnesses.transcript import Report
from afterword.sessions import ownership
from afterword.sessions import transcript as reader
from afterword.sessions.database import Transcript


def listed(report: Report) -> Iterator[tuple[str, bytes, os.stat_result]]:
    """Each file, with its harness."""
    for harness in map(harnesses.get, harnesses.NAMES):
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
