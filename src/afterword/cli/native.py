"""`import --from` and `export --to`: other tools' memory."""

import os
from collections import Counter
from pathlib import Path

from afterword.cli.common import current_folder, note, opened, print_table, say
from afterword.cli.transfer import import_in_batches, write_file
from afterword.errors import InvalidError, NotFoundError
from afterword.gateway.protocol import every
from afterword.interop import claude, merge, to_claude, to_markdown
from afterword.interop.discover import TOOLS, preview
from afterword.interop.facts import Findings
from afterword.memory.model import SHORT_ID, Imported, Memory, Selection
from afterword.redaction.redact import safe
from afterword.settings.load import load_settings
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace.project import identify

_PREVIEWED = 160


def import_native(source: str, path: str | None, *, dry_run: bool) -> None:
    place = _absolute(path)
    if place and not place.exists():
        raise NotFoundError(f"{path} does not exist. Name the folder or file that holds the memory.")
    settings = load_settings()
    project = identify(current_folder(), settings, record=False)
    found = TOOLS[source].read(settings, project, place)
    if not found.facts:
        _report_nothing(TOOLS[source].title, found, was_named=place is not None)
        return
    if dry_run:
        planned = preview(source, settings, project, found)
        _print_steps(planned.steps)
        counts = Counter(step.action for step in planned.steps)
        done = Imported(counts[merge.ADD], counts[merge.UPDATE], counts[merge.SKIP])
    else:
        with opened() as (_, _, gateway):
            planned = merge.plan(
                source, settings.host_id, found, merge.stored_in(gateway, settings, project.key, found)
            )
            rows = [step.memory for step in planned.steps if step.action != merge.SKIP]
            done = import_in_batches(gateway, iter(rows), len(rows))
        done = done._replace(skipped=done.skipped + len(planned.steps) - len(rows))
    _print_findings(found)
    summary = f"{done.added:,} added, {done.updated:,} updated, {done.skipped:,} skipped (already there)"
    summary += f", {len(found.problems):,} not imported (see above)." if found.problems else "."
    say(f"Dry run, nothing written: {summary}" if dry_run else summary)
    _print_next_steps(planned, project.key)


def export_native(target: str, path: str | None) -> None:
    place = None if path == "-" and target == "markdown" else _absolute(path)
    with opened() as (settings, project, gateway):
        memories = list(every(gateway, Selection(project.key, ("active",), oldest_first=True)))
    if target == "claude":
        _export_to_claude(place or claude.memory_folder(project), memories)
    elif place is None:
        say(to_markdown.document(project.label, memories).rstrip())
    elif place.resolve() == Path(settings.folders.database).resolve():
        raise InvalidError(f"{path} is the memory store itself. Name another file.")
    else:
        write_file(str(place), [to_markdown.document(project.label, memories).encode()])
        note(f"Exported {counted(len(memories), 'memory', 'memories')} to {path}.")


def _export_to_claude(folder: Path, memories: list[Memory]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InvalidError(f"{folder} is a file. Name a folder, or none for Claude Code's own.")
    counts, remarks = to_claude.export(memories, folder)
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
    for line in (*found.remarks, *(f"Not imported: {problem}." for problem in found.problems)):
        note(one_line(safe(line)))


def _print_steps(steps: list[merge.Step]) -> None:
    rows = [
        (action, row.status, row.kind, row.scope, Path(row.source.file).name, shorten(row.text, _PREVIEWED))
        for action, row in steps
        if action != merge.SKIP
    ]
    if rows:
        print_table(("ACTION", "STATUS", "KIND", "SCOPE", "FILE", "TEXT"), rows)


def _print_next_steps(planned: merge.Merge, project: str) -> None:
    pending = [row for action, row in planned.steps if action != merge.SKIP and row.status == "pending"]
    if pending:
        others = sum(row.project not in ("", project) for row in pending)
        where = f" ({others:,} in the folders of other projects)" if others else ""
        say(f"{len(pending):,} pending: approve or reject with `afterword review`{where}.")
    if planned.gone:
        ids = " ".join(memory.id[:SHORT_ID] for memory in planned.gone[:10]) + (
            " …" if planned.gone[10:] else ""
        )
        say(f"{len(planned.gone):,} no longer in the source, but kept until you `afterword forget`: {ids}")
