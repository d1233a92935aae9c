"""The `sessions` commands: search what was said in this project's past sessions."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice

import click

from afterword.base import program
from afterword.cli.common import (
    TEXT,
    confirm,
    current_folder,
    json_option,
    note,
    opened,
    print_json,
    print_table,
    progress,
    say,
    say_verbatim,
)
from afterword.clients.history import only_these
from afterword.memory.model import Memory
from afterword.redaction.redact import safe
from afterword.settings import Settings, load_settings
from afterword.text.clean import counted, one_line
from afterword.transcripts import indexing, search
from afterword.transcripts.catalogue import check_learns
from afterword.transcripts.indexing import Index
from afterword.transcripts.reader import Transcript, day
from afterword.transcripts.search import Passage
from afterword.workspace.project import Project, identify

_NAMED_PROBLEMS = 20


@click.group()
def sessions() -> None:
    """Search this project's past sessions, on this machine only."""


@sessions.command("index")
def index_sessions() -> None:
    """Opt this project in, and read what is new in its transcripts."""
    with opened() as here:
        settings, project = here.settings, here.project
    with indexing.opened(settings.folders, project.key, opt_in=True) as index:
        planned = indexing.plan(index, settings, project)
        with progress("Indexing", planned.size) as advance:
            counts, problems, failures = indexing.carry_out(index, planned, advance)
    _print_problems(failures + problems)
    counts["unreadable"] = len(failures)
    others = {"private": "skipped (off)", "unreadable": "skipped (see above)", "removed": "removed (deleted)"}
    parts = [f"{counts[name]:,} {name}" for name in ("added", "updated", "unchanged")]
    parts += [f"{counts[name]:,} {label}" for name, label in others.items() if counts[name]]
    say(f"Sessions of {project.label}: {', '.join(parts)}. {counted(counts['messages'], 'message')} indexed.")
    if not counts.total():
        say(only_these())


@sessions.command("list")
@click.option(
    "--limit", type=click.IntRange(1, 10**6), default=20, show_default=True, help="How many to show."
)
@json_option
def list_sessions(limit: int, as_json: bool) -> None:
    """Show the latest sessions."""
    with _up_to_date() as (_, _, index):
        openings = [(found, search.opening(index, found)) for found in islice(search.recent(index), limit)]
    if as_json:
        print_json([_session_record(found) | {"opening": opening} for found, opening in openings])
    elif openings:
        print_table(
            ("ID", "DATE", "HARNESS", "MESSAGES", "OPENING"),
            (
                (found.short_name, day(found.last_at), found.harness, str(found.messages), opening)
                for found, opening in openings
            ),
        )
    else:
        say(f"This project has no past sessions. {only_these()}")


@sessions.command("search")
@click.argument("query", nargs=-1, required=True, type=TEXT)
@click.option(
    "--limit", type=click.IntRange(1, 10**6), default=10, show_default=True, help="How many to show."
)
@json_option
def search_sessions(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find what you or the assistant said."""
    wanted = search.query_terms(" ".join(query))
    with _up_to_date() as (_, _, index):
        passages = search.best_passages(index, wanted, limit)
    if as_json:
        print_json(list(map(_passage_record, passages)))
    elif passages:
        print_table(
            ("ID", "DATE", "HARNESS", "SPEAKER", "TEXT"),
            (
                (found.place, day(found.at), found.transcript.harness, found.speaker, found.text)
                for found in passages
            ),
        )
    elif wanted:
        say(f"Nothing in past sessions matches. {only_these()}")
    else:
        say("The query holds only common words. Add a rarer one.")


@sessions.command("show")
@click.argument("id", type=TEXT)
@click.option(
    "--context", type=click.IntRange(0), default=3, show_default=True, help="Messages on each side."
)
@json_option
def show_session(id: str, context: int, as_json: bool) -> None:
    """Print a session, or with SESSION:NUMBER the messages around one."""
    name, has_number, number = id.partition(":")
    with _up_to_date() as (_, _, index):
        found, first, last, passages = search.page(index, name, number if has_number else None, context)
    if as_json:
        print_json(list(map(_passage_record, passages)))
        return
    say(f"{found.harness}, messages {first} to {last} of {found.messages}, in {os.fsdecode(found.path)}")
    for passage in passages:
        say_verbatim(f"\n[{passage.place}] {day(passage.at)} {passage.speaker}\n{passage.text}")
    if last < found.messages:
        following = min(last + context + 1, found.messages)
        note(f"\nNext: {program.command()} sessions show {name}:{following} --context {context}")


@sessions.command("learn")
@click.option("--yes", is_flag=True, help="Send the proposals to a team gateway without asking.")
def learn_from_sessions(yes: bool) -> None:
    """Fill the review queue from past sessions."""
    from afterword.transcripts.learn import proposals
    from afterword.transfer.importing import import_in_batches

    problems: list[str] = []
    with _up_to_date() as (settings, project, index):
        check_learns(settings, project)
        transcripts = list(search.recent(index))
    with progress("Reading sessions", sum(found.position for found in transcripts)) as advance:
        rows = proposals(transcripts, settings, project.key, advance, problems)
    _print_problems(problems)
    if rows and not settings.has_own_store:
        _ask_before_sending(rows, settings.gateway_url, is_confirmed=yes)
    with opened() as here:
        done = import_in_batches(here.gateway, iter(rows), len(rows), progress)
    counts = (
        f"{done.added:,} added to the review queue, {done.skipped + done.updated:,} skipped (already there)"
    )
    say(f"Read {counted(len(transcripts), 'session')}: {counts}.")
    if done.added:
        say("Approve or reject them with `afterword review`.")


@sessions.command("delete")
@click.option("--all", "everything", is_flag=True, help="The index of every project.")
def delete_index(everything: bool) -> None:
    """Erase the index and opt out. The transcripts stay."""
    settings = load_settings()
    project = None if everything else identify(current_folder(), settings).key
    if indexing.delete(settings.folders, project):
        say("Deleted the session index. The transcripts are untouched.")
    else:
        say("There is no session index.")


@contextlib.contextmanager
def _up_to_date() -> Iterator[tuple[Settings, Project, Index]]:
    """Open this project's index, having read what is new in its transcripts."""
    with opened() as here:
        settings, project = here.settings, here.project
    with indexing.opened(settings.folders, project.key, wait=1) as index:
        with progress("Indexing", None):
            problems = indexing.catch_up(index, settings, project).problems
        _print_problems(problems)
        yield settings, project, index


def _ask_before_sending(rows: list[Memory], url: str, *, is_confirmed: bool) -> None:
    print_table(("ORIGIN", "DATE", "TEXT"), ((row.origin, day(row.created_at), row.text) for row in rows))
    note(
        f"This sends the {counted(len(rows), 'proposal')} above to {safe(url)}, with their dates, "
        "this host's name and hashed session ids. Reviewers can read them. The transcripts stay here."
    )
    if not is_confirmed:
        confirm("Send them?")


def _print_problems(problems: list[str]) -> None:
    for problem in problems[:_NAMED_PROBLEMS]:
        note(f"{one_line(safe(problem))}.")
    if problems[_NAMED_PROBLEMS:]:
        note(f"And {len(problems) - _NAMED_PROBLEMS:,} more like these.")


def _session_record(found: Transcript) -> dict[str, object]:
    path = safe(os.fsdecode(found.path))
    return {
        "id": found.name,
        "harness": found.harness,
        "date": day(found.last_at),
        "messages": found.messages,
        "file": path,
    }


def _passage_record(found: Passage) -> dict[str, object]:
    return {
        "id": found.place,
        "session": found.transcript.name,
        "harness": found.transcript.harness,
        "date": day(found.at),
        "speaker": found.speaker,
        "text": found.text,
    }
