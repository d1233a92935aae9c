"""The export and import commands."""

import contextlib
import io
import itertools
import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator

import click

from afterword.base.files import write_atomically
from afterword.cli.common import json_option, note, opened, print_json, progress, say
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway.protocol import Gateway, every
from afterword.interop import jsonl
from afterword.memory.model import MAX_PAGE, Imported, Memory, Selection
from afterword.text.clean import counted

_SPOOLED_FROM = 8_000_000  # bytes; a smaller import needs no temporary folder


@click.command("export")
@click.argument("file", required=False)
@click.option("--all", "everything", is_flag=True, help="Every status and project: a complete backup.")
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
        from afterword.cli.native import export_native

        export_native(target, file)
        return
    with opened() as (settings, project, gateway):
        if file and os.path.realpath(file) == os.path.realpath(settings.folders.database):
            raise InvalidError(f"{file} is the memory store itself. Name another file.")
        selection = Selection() if everything else Selection(project.key, ("active",))
        memories = every(gateway, selection._replace(oldest_first=True))
        lines = (jsonl.to_line(memory, with_project=everything) for memory in memories)
        if not file or file == "-":
            sys.stdout.buffer.writelines(lines)
        else:
            note(f"Exported {counted(write_file(file, lines), 'memory', 'memories')} to {file}.")


@click.command("import")
@click.argument("file", required=False)
@click.option(
    "--from",
    "source",
    type=click.Choice(("claude", "codex", "o4"), case_sensitive=False),
    help="Import that tool's own memory. FILE is then where to find it, and is optional.",
)
@click.option("--dry-run", is_flag=True, help="Check and preview, and write nothing.")
@json_option
def import_memories(file: str | None, source: str | None, dry_run: bool, as_json: bool) -> None:
    """Read memories from a JSON Lines FILE (- for stdin) or another tool."""
    if as_json and (source or dry_run):
        raise click.UsageError("--json cannot be combined with --from or --dry-run.")
    if source:
        from afterword.cli.native import import_native

        import_native(source, file, dry_run=dry_run)
        return
    if not file:
        raise click.UsageError("Give a FILE, or --from.")
    name = "stdin" if file == "-" else file
    with opened() as (_, project, gateway), _checked_rows(file, name, project.key) as (rows, total):
        if dry_run:
            say(f"{name} holds {counted(total, 'valid row')}. Nothing was written.")
            return
        done = import_in_batches(gateway, rows, total)
    if as_json:
        print_json(done._asdict())
    else:
        say(f"{done.added:,} added, {done.updated:,} updated, {done.skipped:,} skipped (already there).")


def import_in_batches(gateway: Gateway, memories: Iterator[Memory], total: int) -> Imported:
    """Each batch is its own transaction, so that hooks can write between two of them."""
    done = Imported()
    with progress("Importing", total) as advance:
        while batch := list(itertools.islice(memories, MAX_PAGE)):
            try:
                result = gateway.import_memories(batch)
            except AfterwordError as error:
                if not sum(done):
                    raise
                kept = f"The first {sum(done):,} of {total:,} rows are in; importing again adds the rest."
                raise AfterwordError(f"{error} {kept}") from None
            done = Imported(*map(sum, zip(done, result, strict=True)))
            advance(len(batch))
    return done


@contextlib.contextmanager
def _checked_rows(path: str, name: str, project: str) -> Iterator[tuple[Iterator[Memory], int]]:
    """The rows and their number, once all are known to be good. Meanwhile they wait in a nameless file."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_FROM) as spool:
        sizes = []
        with (
            open(sys.stdin.fileno() if path == "-" else path, "rb") as stream,
            progress("Checking", None),
        ):
            rows = jsonl.read(stream, name, project)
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
