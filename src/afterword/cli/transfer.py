"""The export and import commands: JSON Lines, and other tools' memory."""

import contextlib
import io
import itertools
import operator
import os
import pickle
import shlex
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from afterword.base.files import write_atomically
from afterword.cli.common import (
    json_option,
    note,
    opened,
    print_json,
    print_table,
    progress,
    say,
)
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.gateway.protocol import Gateway, every
from afterword.memory.model import MAX_PAGE, SHORT_ID, Imported, Memory, Selection
from afterword.memory.render import spelled_out
from afterword.redaction.redact import safe
from afterword.store import repair
from afterword.text.clean import counted, one_line, shorten
from afterword.transfer import exporting, jsonl, matching
from afterword.transfer.facts import Findings, is_missing
from afterword.transfer.importing import MARKDOWN, READERS, preview
from afterword.transfer.readers import claude, plain
from afterword.workspace import aliases, following
from afterword.workspace.project import identify
from afterword.workspace.workspace import Workspace

_PREVIEWED = 160
_LISTED = 50
_FOLLOWED = ("claude", "codex")
_SPOOLED_FROM = 8_000_000  # bytes; a smaller import needs no temporary folder


@click.command("export")
@click.argument("file", required=False)
@click.option("--all", "everything", is_flag=True, help="Every status and project, for `import` to restore.")
@click.option(
    "--to",
    "target",
    type=click.Choice(("claude", "markdown"), case_sensitive=False),
    help="Write Claude Code's memory files, or one Markdown file.",
)
def export_memories(file: str | None, everything: bool, target: str | None) -> None:
    """Write memories as JSON Lines, to FILE or stdout."""
    if target:
        if everything:
            raise click.UsageError("--all is for JSON Lines, and cannot be combined with --to.")
        _export_native(target, file)
        return
    with opened() as here:
        if file and os.path.realpath(file) == os.path.realpath(here.settings.folders.database):
            raise InvalidError(f"{file} is the memory store itself. Name another file.")
        selection = Selection() if everything else Selection(here.project.key, ("active",))
        memories = every(here.gateway, selection._replace(oldest_first=True))
        lines = _lines(memories, aliases.portable(here.settings.folders) if everything else None)
        if not file or file == "-":
            sys.stdout.buffer.writelines(lines)
        else:
            count = write_file(file, _guarded(lines, file, here) if everything else lines)
            note(f"Exported {counted(count, 'memory', 'memories')} to {file}.")


def _lines(memories: Iterable[Memory], known: dict[str, str] | None) -> Iterator[bytes]:
    """With the `known` aliases, rows name their projects, and each project's first carries its aliases."""
    names: dict[str, list[str]] = {}
    for name, key in (known or {}).items():
        names.setdefault(key, []).append(name)
    for memory in memories:
        yield jsonl.to_line(memory, with_project=known is not None, aliases=names.pop(memory.project, ()))


def _guarded(lines: Iterator[bytes], file: str, here: Workspace) -> Iterator[bytes]:
    """The same lines, unless they come from a store that has lost what the earlier export may still hold."""
    first = list(itertools.islice(lines, 1))
    if os.path.isfile(file) and os.path.getsize(file):
        loss = "" if here.settings.gateway_url else repair.loss(here.settings.folders.database)
        if loss or not first:
            cure = "Run `afterword repair`" if loss else "Delete it first"
            cause = loss or "There are no memories to export."
            raise InvalidError(f"{cause} {file} was left as it is. {cure}, or name another file.")
    return itertools.chain(first, lines)


@click.command("import")
@click.argument("file", required=False)
@click.option(
    "--from",
    "source",
    type=click.Choice(("claude", "codex", "o4"), case_sensitive=False),
    help="Import that tool's own memory. FILE is then where to find it, and is optional.",
)
@click.option(
    "--follow/--no-follow", default=None, help="Keep importing that memory when it changes, or stop doing so."
)
@click.option("--dry-run", is_flag=True, help="Check and preview, and write nothing.")
@json_option
def import_memories(
    file: str | None, source: str | None, follow: bool | None, dry_run: bool, as_json: bool
) -> None:
    """Read memories from a JSON or Markdown FILE, or from another tool."""
    if as_json and (source or dry_run):
        raise click.UsageError("--json cannot be combined with --from or --dry-run.")
    if follow is not None:
        if source not in _FOLLOWED or dry_run:
            raise click.UsageError("--follow and --no-follow need --from claude or codex, and no --dry-run.")
        if follow:
            _follow(source, file)
        else:
            _unfollow(source)
        return
    if source or (file and plain.is_markdown(file)):
        _import_native(source or MARKDOWN, file, dry_run=dry_run, as_json=as_json)
        return
    if not file:
        raise click.UsageError("Give a FILE, or --from.")
    name = "stdin" if file == "-" else file
    carried: dict[str, str] = {}
    with opened() as here, _checked_rows(file, name, here.project.key, carried) as (rows, total):
        if dry_run:
            say(f"{name} holds {counted(total, 'valid row')}. Nothing was written.")
            return
        aliases.adopt(here.settings.folders, carried)
        now = identify(here.project.root, here.settings)
        if now.spelt:  # 0.1.0 exported this project under that key
            rows = (row._replace(project=now.key) if row.project == now.spelt else row for row in rows)
        done = import_in_batches(here.gateway, rows, total)
        _name_what_is_left(here, now.key)
    if as_json:
        print_json({name: value for name, value in done._asdict().items() if value != ()})
    else:
        say(f"{done.added:,} added, {done.updated:,} updated, {done.skipped:,} skipped (already there).")
        for ids, why in (
            (done.differing, "they have changed here too"),
            (done.purged, "they were purged here"),
        ):
            if ids:
                say(f"Not taken, as {why}: {', '.join(id[:SHORT_ID] for id in ids)}")


def _name_what_is_left(here: Workspace, key: str) -> None:
    if key != here.project.key and (left := dict(here.gateway.projects()).get(here.project.key)):
        link = f"afterword project link {shlex.quote(here.project.key)}"
        note(f"This folder is now the project {key}. To bring the {left:,} that it had before, run `{link}`.")


def import_in_batches(gateway: Gateway, memories: Iterator[Memory], total: int) -> Imported:
    """Each batch is its own transaction, so that hooks can write between two of them."""
    done = Imported()
    with progress("Importing", total) as advance:
        while batch := list(itertools.islice(memories, MAX_PAGE)):
            try:
                result = gateway.import_memories(batch)
            except AfterwordError as error:
                if not (count := sum(done[:3])):
                    raise
                kept = f"The first {count:,} of {total:,} rows are in; importing again adds the rest."
                raise AfterwordError(f"{error} {kept}") from None
            done = Imported(*map(operator.add, done, result))
            advance(len(batch))
    return done


@contextlib.contextmanager
def _checked_rows(
    path: str, name: str, project: str, carried: dict[str, str]
) -> Iterator[tuple[Iterator[Memory], int]]:
    """The rows and their number, once all are known to be good. Meanwhile they wait in a nameless file."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_FROM) as spool:
        sizes = []
        with (
            open(sys.stdin.fileno() if path == "-" else path, "rb") as stream,
            progress("Checking", None),
        ):
            rows = jsonl.read(stream, name, project, carried)
            while batch := list(itertools.islice(rows, MAX_PAGE)):
                pickle.dump(batch, spool)
                sizes.append(len(batch))
        spool.seek(0)
        yield (row for _ in sizes for row in pickle.load(spool)), sum(sizes)


def write_file(path: str, lines: Iterable[bytes]) -> int:
    """Write all the lines or none, and return how many."""
    content = io.BytesIO()
    content.writelines(lines)
    data = content.getvalue()
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            with open(path, "wb") as device:
                device.write(data)
        else:
            write_atomically(path, data)
    except OSError as error:
        raise AfterwordError(f"{path} cannot be written: {error.strerror}. Name another file.") from None
    return data.count(b"\n")


def _follow(source: str, path: str | None) -> None:
    place = _absolute(path)
    with opened() as here:
        settings, project = here.settings, here.project
    places = list(map(str, READERS[source].read(settings, project, place).looked_in))
    followed = following.Followed(source, str(place or ""), places, following.stamp_of(places))
    _import_native(source, path, dry_run=False, as_json=False)
    following.follow(settings.folders, project.key, followed)
    say(f"Following {READERS[source].title}'s memory for {project.label}. To stop, give --no-follow instead.")


def _unfollow(source: str) -> None:
    with opened(record=False) as here:
        was_followed = following.unfollow(here.settings.folders, here.project.key, source)
    state = "is no longer followed here; what was imported stays" if was_followed else "was not followed here"
    say(f"{READERS[source].title}'s memory {state}.")


def _import_native(source: str, path: str | None, *, dry_run: bool, as_json: bool) -> None:
    place = _absolute(path)
    if place and is_missing(place):
        raise NotFoundError(f"{path} does not exist. Name the folder or file that holds the memory.")
    with opened(record=False) as looked_at:
        settings, project = looked_at.settings, looked_at.project
    found = READERS[source].read(settings, project, place)
    if not found.facts and (found.problems or not as_json):
        _report_nothing(READERS[source].title, found, was_named=place is not None)
        return
    if dry_run:
        planned = preview(source, settings, project, found)
        _print_steps(planned.steps)
        counts = Counter(step.action for step in planned.steps)
        done = Imported(counts[matching.ADD], counts[matching.UPDATE], counts[matching.SKIP])
    else:
        with opened() as here:
            planned = matching.plan(
                source,
                settings.host_id,
                found,
                matching.stored_in(here.gateway, settings, project.key, found),
            )
            rows = [step.memory for step in planned.steps if step.action != matching.SKIP]
            done = import_in_batches(here.gateway, iter(rows), len(rows))
            matching.finish(here.gateway, planned, found)
        done = done._replace(skipped=done.skipped + len(planned.steps) - len(rows))
    _print_findings(found)
    if as_json:
        print_json({name: value for name, value in done._asdict().items() if value != ()})
        for line in _next_steps(planned, project.key):
            note(line)
        return
    summary = f"{done.added:,} added, {done.updated:,} updated, {done.skipped:,} skipped (already there)"
    summary += f", {len(found.problems):,} not imported (see above)." if found.problems else "."
    say(f"Dry run, nothing written: {summary}" if dry_run else summary)
    for line in _next_steps(planned, project.key):
        say(line)


def _export_native(target: str, path: str | None) -> None:
    place = None if path == "-" and target == "markdown" else _absolute(path)
    with opened() as here:
        memories = list(every(here.gateway, Selection(here.project.key, ("active",), oldest_first=True)))
    memories = list(map(spelled_out, memories))
    if target != "markdown":
        _export_to_claude(place or claude.memory_folder(here.project), memories)
    elif place is None:
        say(exporting.to_markdown(here.project.label, memories).rstrip())
    elif place.resolve() == Path(here.settings.folders.database).resolve():
        raise InvalidError(f"{path} is the memory store itself. Name another file.")
    else:
        write_file(str(place), [exporting.to_markdown(here.project.label, memories).encode()])
        note(f"Exported {counted(len(memories), 'memory', 'memories')} to {path}.")


def _export_to_claude(folder: Path, memories: list[Memory]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InvalidError(f"{folder} is a file. Name a folder, or none for Claude Code's own.")
    counts, remarks = exporting.to_claude(memories, folder)
    for remark in remarks:
        note(remark)
    summary = ", ".join(f"{counts[name]:,} {name}" for name in ("written", "unchanged", "removed"))
    say(f"{folder}: {summary}.")


def _absolute(path: str | None) -> Path | None:
    return Path(os.path.abspath(os.path.expanduser(path))) if path else None


def _report_nothing(title: str, found: Findings, *, was_named: bool) -> None:
    last = found.problems.pop() if found.problems else ""
    _print_findings(found)
    if last:
        raise InvalidError(f"{last}. Nothing was imported.")
    places = ", ".join(map(str, dict.fromkeys(found.looked_in)))
    hint = "" if was_named else " If it is kept elsewhere, add its path to the command."
    say(f"0 added, 0 updated, 0 skipped: found no {title} memory in {places}.{hint}")


def _print_findings(found: Findings) -> None:
    for line in (*dict.fromkeys(found.remarks), *(f"Not imported: {problem}." for problem in found.problems)):
        note(one_line(safe(line)))


def _print_steps(steps: list[matching.Step]) -> None:
    rows = [
        (action, row.status, row.kind, row.scope, Path(row.source.file).name, shorten(row.text, _PREVIEWED))
        for action, row in steps
        if action != matching.SKIP
    ]
    if rows:
        print_table(("ACTION", "STATUS", "KIND", "SCOPE", "FILE", "TEXT"), rows)


def _next_steps(planned: matching.Plan, project: str) -> Iterator[str]:
    written = [row for action, row in planned.steps if action != matching.SKIP]
    if everywhere := sum(not row.project for row in written):
        yield f"{everywhere:,} global: for every project, not only this one."
    if pending := [row for row in written if row.status == "pending"]:
        others = sum(row.project not in ("", project) for row in pending)
        where = f" ({others:,} in the folders of other projects)" if others else ""
        yield f"{len(pending):,} pending: approve or reject with `afterword review`{where}."
    if joined := [old for old, _ in planned.joined]:
        yield f"{len(joined):,} superseded by a memory that holds the same words in context: {_ids(joined)}"
    if planned.parted:
        yield f"{len(planned.parted):,} restored, as facts of their own again: {_ids(planned.parted)}"
    if gone := planned.gone:
        yield f"{len(gone):,} no longer in the source, but kept until you `afterword forget`: {_ids(gone)}"


def _ids(memories: list[Memory]) -> str:
    return " ".join(memory.id[:SHORT_ID] for memory in memories[:_LISTED]) + " …" * (len(memories) > _LISTED)
