"""The export and import commands: JSON Lines, and other tools' memory."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from afterword.base.program import typed
from afterword.cli.common import (
    json_option,
    note,
    note_left_out,
    opened,
    print_json,
    print_table,
    progress,
    say,
)
from afterword.errors import InvalidError, NotFoundError
from afterword.memory.model import SHORT_ID, Imported, Memory
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.transfer import exporting, importing, matching
from afterword.transfer.facts import Findings, is_missing
from afterword.transfer.import_rows import import_rows
from afterword.transfer.importing import MARKDOWN, READERS, RULES
from afterword.transfer.readers import claude, rules
from afterword.workspace import following

_PREVIEWED = 160
_LISTED = 50
_FOLLOWED = ("claude", "codex", RULES)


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
    if target and everything:
        raise click.UsageError("--all is for JSON Lines, and cannot be combined with --to.")
    with opened() as here:
        if target == "claude":
            folder = _absolute(file) if file else claude.memory_folder(here.project)
            counts, remarks = exporting.to_claude(exporting.for_reading(here), folder, progress)
            for remark in remarks:
                note(remark)
            summary = ", ".join(f"{counts[name]:,} {name}" for name in ("written", "unchanged", "removed"))
            say(f"{folder}: {summary}.")
        elif file and file != "-":
            with progress("Exporting", None):
                if target:
                    count = exporting.write_markdown(here, _absolute(file), file)
                else:
                    count = exporting.write_json_lines(here, file, everything=everything)
            note(f"Exported {counted(count, 'memory', 'memories')} to {file}.")
        elif target:
            say(exporting.to_markdown(here.project.label, exporting.for_reading(here)).rstrip())
        else:
            sys.stdout.buffer.writelines(exporting.json_lines(here, everything=everything))
        if not target:
            note_left_out(here)


@click.command("import")
@click.argument("file", required=False)
@click.option(
    "--from",
    "source",
    type=click.Choice(tuple(importing.TOOLS), case_sensitive=False),
    help="Import that tool's own memory, or every rule file. FILE is then where to find it, and is optional.",
)
@click.option(
    "--follow/--no-follow", default=None, help="Keep importing that memory when it changes, or stop doing so."
)
@click.option("--dry-run", is_flag=True, help="Check and preview, and write nothing.")
@json_option
def import_memories(
    file: str | None, source: str | None, follow: bool | None, dry_run: bool, as_json: bool
) -> None:
    """Read memories from a JSON or Markdown FILE, a folder, or from another tool."""
    if as_json and (source or dry_run):
        raise click.UsageError("--json cannot be combined with --from or --dry-run.")
    if follow is not None:
        if source not in _FOLLOWED or dry_run:
            raise click.UsageError(
                "--follow and --no-follow need --from claude or codex (or rules), and no --dry-run."
            )
        if follow:
            _follow(source, file)
        else:
            _unfollow(source)
    elif source or (file and rules.is_markdown(file)):
        _import_facts(source or MARKDOWN, file, dry_run=dry_run, as_json=as_json)
    elif file:
        _import_rows(file, dry_run=dry_run, as_json=as_json)
    else:
        raise click.UsageError("Give a FILE, or --from.")


def _import_rows(file: str, *, dry_run: bool, as_json: bool) -> None:
    name = "stdin" if file == "-" else file
    with opened() as here:
        counts, total, key = import_rows(here, file, name, dry_run=dry_run, progress=progress)
        left = key != here.project.key and dict(here.gateway.projects()).get(here.project.key)
    if left:
        link = f"afterword project link {typed(here.project.key)}"
        note(f"This folder is now the project {key}. To bring the {left:,} that it had before, run `{link}`.")
    if dry_run:
        say(f"{name} holds {counted(total, 'valid row')}. Nothing was written.")
    elif as_json:
        _print_counts(counts)
    else:
        say(f"{_summary(counts)}.")
        for ids, outcome in (
            (counts.differing, "Kept as they are, as they have changed here too (see `afterword review`)"),
            (counts.purged, "Not taken, as they were purged here"),
        ):
            if ids:
                say(f"{outcome}: {', '.join(id[:SHORT_ID] for id in ids)}")


def _import_facts(tool: str, path: str | None, *, dry_run: bool, as_json: bool) -> None:
    place = _absolute(path) if path else None
    if place and is_missing(place):
        raise NotFoundError(f"{path} does not exist. Name the folder or file that holds the memory.")
    with opened(record=False) as here, progress("Reading", None):
        found = READERS[tool].read(here.settings, here.project, place)
    if not found.facts and (found.problems or not as_json):
        _report_nothing(tool, found, was_named=place is not None)
        return
    with opened(record=not dry_run) as here:
        counts, plan = importing.import_facts(here, tool, found, dry_run=dry_run, progress=progress)
    if dry_run:
        _print_steps(plan.changes)
    _print_findings(found)
    if as_json:
        _print_counts(counts)
    else:
        failed = f", {len(found.problems):,} not imported (see above)" if found.problems else ""
        say(f"{'Dry run, nothing written: ' if dry_run else ''}{_summary(counts)}{failed}.")
    for line in _next_steps(plan, here.project.key):
        (note if as_json else say)(line)


def _follow(tool: str, path: str | None) -> None:
    with opened() as here:
        source = importing.to_follow(here, tool, _absolute(path) if path else None)
    _import_facts(tool, path, dry_run=False, as_json=False)
    following.follow(here.settings.folders, here.project.key, source)
    say(f"Following {_memory_of(tool)} for {here.project.label}. To stop, give --no-follow instead.")


def _unfollow(tool: str) -> None:
    with opened(record=False) as here:
        was_followed = following.unfollow(here.settings.folders, here.project.key, tool)
    state = "is no longer followed here; what was imported stays" if was_followed else "was not followed here"
    say(f"{_memory_of(tool, 'The')} {state}.")


def _memory_of(tool: str, article: str = "the") -> str:
    return f"{article} text of the rule files" if tool == RULES else f"{READERS[tool].title}'s memory"


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _summary(counts: Imported) -> str:
    return f"{counts.added:,} added, {counts.updated:,} updated, {counts.skipped:,} skipped (already there)"


def _print_counts(counts: Imported) -> None:
    print_json({name: value for name, value in counts._asdict().items() if value != ()})


def _report_nothing(tool: str, found: Findings, *, was_named: bool) -> None:
    last = found.problems.pop() if found.problems else ""
    _print_findings(found)
    if last:
        raise InvalidError(f"{last}. Nothing was imported.")
    places = ", ".join(map(str, dict.fromkeys(found.looked_in)))
    hint = "" if was_named else " If it is kept elsewhere, add its path to the command."
    lack = "rule files" if tool == RULES else f"{READERS[tool].title} memory in {places}"
    say(f"0 added, 0 updated, 0 skipped: found no {lack}.{hint}")


def _print_findings(found: Findings) -> None:
    for line in (*dict.fromkeys(found.remarks), *(f"Not imported: {problem}." for problem in found.problems)):
        note(one_line(safe(line)))


def _print_steps(steps: list[matching.Step]) -> None:
    rows = [
        (action, row.status, row.kind, row.scope, Path(row.source.file).name, shorten(row.text, _PREVIEWED))
        for action, row in steps
    ]
    if rows:
        print_table(("ACTION", "STATUS", "KIND", "SCOPE", "FILE", "TEXT"), rows)


def _next_steps(plan: matching.Plan, project: str) -> Iterator[str]:
    written = [step.memory for step in plan.changes]
    if everywhere := sum(not row.project for row in written):
        yield f"{everywhere:,} global: for every project, not only this one."
    if pending := [row for row in written if row.status == "pending"]:
        others = sum(row.project not in ("", project) for row in pending)
        where = f" ({others:,} in the folders of other projects)" if others else ""
        yield f"{len(pending):,} pending: approve or reject with `afterword review`{where}."
    if joined := [old for old, _ in plan.joined]:
        yield f"{len(joined):,} superseded by a memory that holds the same words in context: {_ids(joined)}"
    if plan.parted:
        yield f"{len(plan.parted):,} restored, as facts of their own again: {_ids(plan.parted)}"
    if gone := plan.gone:
        yield f"{len(gone):,} no longer in the source, but kept until you `afterword forget`: {_ids(gone)}"


def _ids(memories: list[Memory]) -> str:
    return " ".join(memory.id[:SHORT_ID] for memory in memories[:_LISTED]) + " …" * (len(memories) > _LISTED)
