"""Bring a project's index up to date, reading only what is new."""

import contextlib
import functools
import math
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from afterword.clients.transcript import TOOL
from afterword.errors import InvalidError
from afterword.redaction.redact import safe
from afterword.settings import Settings, learns
from afterword.text.clean import counted, keep_ends
from afterword.text.terms import terms
from afterword.transcripts.sessions import files, ownership
from afterword.transcripts.sessions import transcript as reader
from afterword.transcripts.sessions.database import Index, Transcript
from afterword.transcripts.sessions.transcript import Message, small_hash
from afterword.workspace.project import Project

MAX_MESSAGE = 200_000  # characters; of a longer one, both ends are indexed
_BATCH_POSTINGS = 100_000  # held in memory before they are written
_SEAL_BYTES = 1_024
_TOO_LONG = f"has a message over {MAX_MESSAGE:,} characters"
_RESULTS = {
    _TOO_LONG: "only its ends are searchable",
    reader.INCOMPLETE: "it will be read once it is finished",
}

term_key = functools.lru_cache(maxsize=1 << 15)(small_hash)


class Report(NamedTuple):
    counts: Counter[str]  # of messages, and of sessions added, updated, unchanged, private and removed
    problems: list[str]  # with lines, which are read only once
    failures: list[str]  # of whole files, which are tried again each time

    def fail(self, path: str | bytes, error: Exception) -> None:
        self.failures.append(f"{os.fsdecode(path)}: {getattr(error, 'strerror', None) or error}")


class Plan(NamedTuple):
    unread: list[Transcript]  # latest first
    size: int  # bytes
    report: Report


def plan(index: Index, settings: Settings, project: Project, deadline: float = math.inf) -> Plan:
    """Claim the project's new transcripts, erase the gone and the private, and list what is left to read."""
    report = Report(Counter(), [], [])
    belongs = ownership.owned_by(project, settings)
    unread = []
    with index.writing():
        known = {transcript.path: transcript for transcript in index.transcripts()}
        ours = []
        for harness, path, status in files.listed(lambda error: report.fail(error.filename, error)):
            transcript = known.pop(path, None)
            if transcript is None or _was_replaced(transcript, status):
                if time.monotonic() > deadline:
                    continue
                transcript = _discovered(index, harness, path, status, transcript, report)
            if transcript.session and (transcript.project == project.key or belongs(transcript)):
                if transcript.project != project.key:
                    transcript = index.save(transcript._replace(project=project.key))
                ours.append((transcript, status))
        for transcript in known.values():
            if not os.path.exists(transcript.path):
                _forget_gone(index, transcript, report)
        for transcript, status in sorted(ours, key=lambda pair: -pair[1].st_mtime):
            if index.is_private(transcript):
                _make_private(index, transcript, report)
            elif transcript.stamp == files.stamp(status):
                report.counts["unchanged"] += 1
            else:
                unread.append((transcript, status.st_size - transcript.position))
    return Plan([transcript for transcript, _ in unread], sum(size for _, size in unread), report)


def carry_out(
    index: Index, planned: Plan, advance: Callable[[int], None] = lambda _: None, deadline: float = math.inf
) -> Report:
    """Each batch is one transaction, so an interrupted run goes on from where it stopped."""
    report = planned.report
    for transcript in planned.unread:
        outcome = "updated" if transcript.last_at or transcript.position else "added"
        faults: dict[str, list[int]] = defaultdict(list)
        try:
            with open(os.fsdecode(transcript.path), "rb") as file:
                is_done = False
                while not is_done:
                    if time.monotonic() > deadline:
                        return report
                    with index.writing():
                        is_done = _read_batch(index, transcript, file, faults, report, advance, deadline)
        except OSError as error:
            report.fail(transcript.path, error)
            continue
        if not index.transcripts("id = ? AND private", transcript.id):
            report.counts[outcome] += 1
            report.problems.extend(_described(transcript, fault, lines) for fault, lines in faults.items())
    return report


def catch_up(index: Index, settings: Settings, project: Project, deadline: float = math.inf) -> Report:
    """Read what was said since the last run, if the index can be written now. A search works without it."""
    if learns(settings.mode_in(project.key)):
        with contextlib.suppress(sqlite3.OperationalError):
            return carry_out(index, plan(index, settings, project, deadline), deadline=deadline)
    return Report(Counter(), [], [])


def _was_replaced(transcript: Transcript, status: os.stat_result) -> bool:
    """Whether the file has changed in some other way than by growing."""
    if transcript.stamp == files.stamp(status) or transcript.private:
        return False
    if not transcript.session or transcript.stamp.startswith(f"{status.st_size}:"):
        return True
    if not transcript.position:
        return False
    try:
        with open(transcript.path, "rb") as file:
            return _seal(file, transcript.position) != transcript.seal
    except OSError:
        return False  # reported when it is read


def _discovered(
    index: Index, harness: str, path: bytes, status: os.stat_result, old: Transcript | None, report: Report
) -> Transcript:
    transcript = Transcript(None, path, harness, last_at=old.last_at if old else 0)
    if old:
        index.erase(old)
    try:
        found = files.identified(transcript)
    except (OSError, InvalidError) as error:
        report.fail(path, error)
        return transcript  # not saved, so it is tried and reported again
    return index.save(found or transcript._replace(stamp=files.stamp(status)))


def _forget_gone(index: Index, transcript: Transcript, report: Report) -> None:
    if transcript.private:
        return  # its row holds no term, and still keeps its forks out
    index.erase(transcript)
    report.counts["removed"] += transcript.project == index.project


def _make_private(index: Index, transcript: Transcript, report: Report) -> None:
    report.counts["private"] += 1
    if not transcript.private:
        index.erase(transcript)
        index.save(transcript._replace(private=True, messages=0, last_at=0, seal=0))


def _read_batch(
    index: Index,
    planned: Transcript,
    file: BinaryIO,
    faults: dict[str, list[int]],
    report: Report,
    advance: Callable[[int], None],
    deadline: float,
) -> bool:
    """Index the next stretch of a transcript. True once nothing is left."""
    current = index.transcripts("id = ? AND NOT private", planned.id)  # another process may have gone on
    if not current:
        return True
    transcript = current[0]
    stamp = files.stamp(os.fstat(file.fileno()))
    position, lines, count, last_at = (
        transcript.position,
        transcript.lines,
        transcript.messages,
        transcript.last_at,
    )
    postings: dict[int, list[int]] = defaultdict(list)
    held = 0
    for entry in reader.entries(file, position):
        if entry.fault:
            faults[entry.fault].append(lines + 1)
        for message in reader.messages(transcript.harness, entry.record):
            if message.asks_for_privacy:
                _make_private(index, transcript, report)
                return True
            if message.speaker == TOOL:
                continue
            if len(message.text) > MAX_MESSAGE:
                faults[_TOO_LONG].append(lines + 1)
            keys = _keys(message)
            row = (transcript.id, count + 1, entry.start, message.fingerprint, message.at, len(keys))
            if index.db.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?)", row).rowcount:
                count, held, last_at = count + 1, held + len(keys), max(last_at, message.at)
                for key in keys:
                    postings[key].append(count)
        position, lines = entry.end, lines + (entry.end > entry.start)
        if held > _BATCH_POSTINGS or time.monotonic() > deadline:
            stamp = ""
            break
    index.db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?) "
        "ON CONFLICT (transcript, term) DO UPDATE SET numbers = numbers || ' ' || excluded.numbers",
        # Sorted, so that not even the rows' places in the file follow the order of the words.
        ((transcript.id, key, " ".join(map(str, postings[key]))) for key in sorted(postings)),
    )
    report.counts["messages"] += count - transcript.messages
    advance(position - transcript.position)
    transcript = transcript._replace(position=position, lines=lines, messages=count, last_at=last_at)
    index.save(transcript._replace(stamp=stamp, seal=_seal(file, position)))
    return bool(stamp)


def _keys(message: Message) -> set[int]:
    # Redacted first: a cut could part a secret from the label that gives it away.
    text = keep_ends(safe(message.text), MAX_MESSAGE).replace("[REDACTED]", " ")
    return set(map(term_key, terms(text)))


def _described(transcript: Transcript, fault: str, lines: list[int]) -> str:
    others = f" (like {counted(len(lines) - 1, 'later line')})" if len(lines) > 1 else ""
    result = _RESULTS.get(fault, "it was skipped")
    return f"{os.fsdecode(transcript.path)}: line {lines[0]} {fault}{others}; {result}"


def _seal(file: BinaryIO, position: int) -> int:
    size = min(position, _SEAL_BYTES)
    ends = []
    for start in (0, position - size):
        file.seek(start)
        ends.append(file.read(size).hex())
    return small_hash(*ends)
