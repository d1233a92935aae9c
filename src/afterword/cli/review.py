"""The review command: decide about what hooks and agents have proposed, by id or step by step."""

import sys

import click

from afterword.cli.common import (
    TEXT,
    all_option,
    confirm,
    json_option,
    note,
    opened,
    say,
)
from afterword.cli.describe import (
    check_as_seen,
    note_seen,
    print_memories,
    say_decided,
    short,
)
from afterword.cli.promote import suggest
from afterword.cli.share import share, unshare
from afterword.errors import ConflictError, NotFoundError
from afterword.gateway import review as aids
from afterword.gateway.protocol import every
from afterword.gateway.review import as_seen
from afterword.memory.model import Decision, Memory, Selection
from afterword.memory.policy import is_live, may_decide
from afterword.text.clean import counted
from afterword.workspace import names
from afterword.workspace.workspace import Workspace


@click.group(invoke_without_command=True)
@all_option
@json_option
@click.pass_context
def review(ctx: click.Context, all_projects: bool, as_json: bool) -> None:
    """Approve, edit or reject what waits for you.

    On a terminal this steps through the queue, conflicts first. Otherwise it prints the queue.
    Then it names the notes that are needed often enough to be worth `promote`.
    """
    if ctx.invoked_subcommand:
        return
    with opened() as here:
        key, label = ("", "any project") if all_projects else (here.project.key, here.project.label)
        has_asked = False
        if not as_json and sys.stdin.isatty() and sys.stdout.isatty():
            from afterword.cli.review_steps import step_through

            has_asked = step_through(here, key)
        if not has_asked:
            queue = list(every(here.gateway, Selection(key, waiting=True, oldest_first=True)))
            note_seen(here.settings.folders, queue)
            if_none = f"Nothing waits for review in {label}."
            print_memories(queue, as_json=as_json, if_none=if_none, with_project=all_projects)
            if queue and not as_json:
                # An embedded store has no authors, and its status would check the whole file.
                caller = here.gateway.status().caller if all(one.author for one in queue) else None
                is_for_reviewers = caller and not any(may_decide(caller, one) for one in queue)
                note(
                    "These wait for a reviewer of your team."
                    if is_for_reviewers
                    else "Decide with `afterword review approve ID...` or `afterword review reject ID...`."
                )
        if not as_json:
            suggest(here, lead="\n")


def _decision_command(action: str, summary: str) -> None:
    @review.command(action, help=summary)
    @click.argument("ids", nargs=-1, required=True, type=TEXT, metavar="ID...")
    @json_option
    def command(ids: tuple[str, ...], as_json: bool) -> None:
        with opened() as here:
            memories = list({m.id: m for m in (_decidable(here, id, action) for id in ids)}.values())
            check_as_seen(here.settings.folders, memories)
            decided = here.gateway.decide(Decision(action, as_seen(*memories)))
            note_seen(here.settings.folders, decided.memories)
        if as_json:
            print_memories(decided.memories, as_json=True, if_none="")
        else:
            say_decided(action, memories, decided)


_decision_command("approve", "Keep these memories. One that someone asked to forget is forgotten.")
_decision_command("reject", "Discard these memories. One that someone asked to forget is kept.")
_decision_command("keep-personal", "Leave these notes to their authors alone. The team does not get them.")
review.add_command(share)
review.add_command(unshare)


@review.command()
@click.option(
    "--days",
    type=click.IntRange(0, 10_000),
    default=aids.IDLE_DAYS,
    metavar="N",
    help=f"Only those unchanged for this many days (default {aids.IDLE_DAYS}).",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def idle(days: int, yes: bool) -> None:
    """Forget, in one step, the notes that no session has needed. Rules and pinned notes stay."""
    with opened() as here:
        notes = aids.idle(here.gateway, here.project.key, days)
        print_memories(notes, as_json=False, if_none=f"No note in {here.project.label} lies idle.")
        if not notes:
            return
        if not yes:
            confirm(f"Forget {counted(len(notes), 'note')}?")
        decided = here.gateway.decide(Decision("forget", as_seen(*notes)))
    say(f"Forgot {counted(len(notes), 'note')}." + " `afterword undo` takes that back." * bool(decided.id))


def _decidable(here: Workspace, id: str, action: str) -> Memory:
    try:
        memory = names.find(here, id)
    except NotFoundError:
        raise NotFoundError(f"No memory has the id {id}. `afterword review` shows the queue.") from None
    if not is_live(memory):
        verb = action.replace("-", " ")
        raise ConflictError(
            f"{short(memory.id)} is {memory.status}, so there is nothing to {verb}. Leave it out."
        )
    return memory
