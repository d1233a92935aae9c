"""The commands that only look: search, list, show and audit."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from afterword.cli.common import (
    TEXT,
    all_option,
    json_option,
    memory_id,
    note,
    opened,
    print_fields,
    print_json,
    print_table,
    say,
    say_verbatim,
    words_command,
)
from afterword.cli.describe import (
    how_old,
    labels,
    local_time,
    note_seen,
    print_memories,
    provenance,
    say_proposed,
    short,
)
from afterword.gateway.protocol import every, search_everywhere
from afterword.gateway.review import differences, related
from afterword.memory import render
from afterword.memory.model import (
    MAX_PAGE,
    MAX_QUERY,
    STATUSES,
    WORDING,
    AuditEntry,
    AuditSelection,
    Memory,
    Selection,
)
from afterword.text.clean import counted, keep_ends, one_line
from afterword.transfer.jsonl import iso_time, to_record
from afterword.workspace import names
from afterword.workspace.citations import check
from afterword.workspace.project import Project

_SCREENFUL = 50
_FILE_STATES = {"": "", "changed": " (changed since)", "stale": " (gone)"}


def limit_option(default: int, what: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind = click.IntRange(1, MAX_PAGE)
    return click.option(
        "--limit", type=kind, default=default, metavar="N", help=f"{what} (default {default})."
    )


@words_command("query", may_be_a_flag=True)
@limit_option(10, "The most results to show")
@all_option
@json_option
def search(query: str, limit: int, all_projects: bool, as_json: bool) -> None:
    """Find active memories, best first, including weak matches that a prompt would not recall."""
    query = keep_ends(query, MAX_QUERY)
    with opened() as here:
        if all_projects:
            found: Sequence[Memory] = search_everywhere(here.gateway, query, limit)
        else:
            found = here.gateway.search(here.project.key, query, limit)
    if_none = f"Nothing in {'any project' if all_projects else here.project.label} matches."
    print_memories(found, as_json=as_json, if_none=if_none, with_project=all_projects)


@click.command("list")
@click.option(
    "--status",
    type=click.Choice((*STATUSES, "all"), case_sensitive=False),
    default="active",
    metavar="STATUS",
    help=f"One of {', '.join(STATUSES)} or all (default active).",
)
@all_option
@json_option
def list_memories(status: str, all_projects: bool, as_json: bool) -> None:
    """List this project's memories and your global ones, newest first: 50 on a terminal, all in a pipe."""
    with opened() as here:
        key, label = ("", "any project") if all_projects else (here.project.key, here.project.label)
        selection = Selection(key, () if status == "all" else (status,), limit=_SCREENFUL)
        if_none = f"No {'' if status == 'all' else status + ' '}memories in {label}."
        if as_json or not sys.stdout.isatty():
            memories = every(here.gateway, selection)
            print_memories(memories, as_json=as_json, if_none=if_none, with_project=all_projects)
            return
        page = here.gateway.page(selection)
    print_memories(page.memories, as_json=False, if_none=if_none, with_project=all_projects)
    if page.cursor:
        note(f"These are the newest {_SCREENFUL}. Add `| less` to see them all.")


@click.command()
@memory_id
@json_option
def show(id: str, as_json: bool) -> None:
    """Show one memory with its source and history."""
    with opened() as here:
        memory = names.find(here, id)
        history, versions = here.gateway.history(memory.id), here.gateway.versions(memory.id)
        edited = related(here.gateway, [memory.edit_of])
    note_seen(here.settings.folders, [memory])
    said = {}
    if memory.source.turn:
        from afterword.transcripts.progress import passage

        said = passage(here.settings.folders, memory.source)
    if as_json:
        earlier = [to_record(one.memory) | {"until": iso_time(one.until)} for one in versions]
        more = {"history": _entry_records(history), "earlier": earlier, "passage": said or None}
        print_json(to_record(memory) | more)
        return
    say_verbatim(memory.text + "\n")
    events = [
        f"{local_time(entry.at)}  {entry.action} {entry.actor and 'by ' + entry.actor}" for entry in history
    ]
    print_fields([*_details(memory, here.project), *_listed("History", [event.rstrip() for event in events])])
    for approved in edited:
        say(f"\nIt would change {short(approved.id)}:")
        say_proposed(approved, memory)
    if versions:
        say(f"\nEarlier wordings (`afterword restore {short(memory.id)} --wording N`):")
    for number, (until, _, before) in enumerate(versions, 1):
        parts = (
            f"{field}: {one_line(old) or '(none)'}" for field, old, _ in differences(before, memory, WORDING)
        )
        say_verbatim(f"{number}. Until {local_time(until)}, {'; '.join(parts)}")
    if said:
        say(f"\nDistilled from this turn of {said.pop('date')}:")
        for part, text in said.items():
            say_verbatim(f"\n[{part}]\n{text}")


@click.command()
@limit_option(50, "How many entries to show")
@click.option("--by", type=TEXT, default="", metavar="NAME", help="Only what this person did.")
@click.option("--project", "only_here", is_flag=True, help="Only in this project.")
@click.option(
    "--before",
    type=int,
    metavar="NUMBER",
    help="Only entries before this one, to page on.",
)
@json_option
def audit(limit: int, by: str, only_here: bool, before: int | None, as_json: bool) -> None:
    """Show who changed what, newest first (admins only)."""
    with opened() as here:
        entries = here.gateway.audit(
            limit, AuditSelection(by, here.project.key * only_here, min(max(before or 0, 0), 2**62))
        )
    if as_json:
        print_json(_entry_records(entries))
    elif entries:
        rows = [(local_time(e.at), e.actor or "-", e.action, short(e.memory_id), e.project) for e in entries]
        print_table(("TIME", "WHO", "ACTION", "ID", "PROJECT"), rows)
        if len(entries) == limit and entries[-1].number:
            note(f"For older entries, add `--before {entries[-1].number}`.")
    else:
        say("Nothing has been changed yet.")


def _details(memory: Memory, project: Project) -> list[tuple[str, str]]:
    is_here = memory.project == project.key  # another project's files are not in this checkout
    files = [
        file.path + _FILE_STATES[check((file,), project.root) if is_here else ""] for file in memory.files
    ]
    limited = render.limit(memory.branch, memory.path)
    marks = [label for label in labels(memory) if label not in (memory.status, memory.scope, limited)]
    return [
        ("ID", memory.id),
        ("Name", memory.name),
        ("Status", ", ".join([memory.status, *marks])),
        ("Kind", memory.kind),
        ("Topic", memory.topic),
        ("Scope", ", ".join(filter(None, (memory.scope, limited)))),
        ("Project", memory.project or (memory.only_in and f"{memory.only_in}, until it is approved")),
        ("Tags", ", ".join(memory.tags)),
        *_listed("Cues", memory.cues),
        *_listed("Files", files),
        *_listed("Commands", memory.commands),
        *_listed("Errors", memory.errors),
        ("Needed", f"in {counted(memory.needed, 'session')}" if memory.needed else ""),
        ("Source", provenance(memory)),
        ("Created", f"{local_time(memory.created_at)} ({how_old(memory)})"),
        ("Active from", local_time(memory.promote_at) if memory.promote_at else ""),
        ("Expires", local_time(memory.expires_at) if memory.expires_at else ""),
        ("Replaces", short(memory.replaces)),
        ("Replaced by", short(memory.superseded_by)),
        ("Conflicts", ", ".join(map(short, memory.conflicts))),
    ]


def _listed(name: str, values: Sequence[str]) -> list[tuple[str, str]]:
    return [("" if index else name, value) for index, value in enumerate(values)]


def _entry_records(entries: Sequence[AuditEntry]) -> list[dict[str, Any]]:
    return [entry._asdict() | {"at": iso_time(entry.at)} for entry in entries]
