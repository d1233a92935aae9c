"""The review command: decide about what hooks and agents have proposed."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence

import click

from afterword.cli.common import TEXT, console, json_option, note, opened, say
from afterword.cli.describe import how_old, labels, print_memories, provenance, quoted, short
from afterword.cli.write import apply_edit, text_from_editor
from afterword.errors import ConflictError, InvalidError, NotFoundError
from afterword.gateway.protocol import Gateway, every
from afterword.memory.model import Changes, Memory, Selection
from afterword.memory.policy import is_live, is_waiting
from afterword.text.clean import counted, printable
from afterword.workspace.workspace import Workspace

_DONE = {"approve": "Approved", "reject": "Rejected"}
_LEAVE = {"s": "skip", "q": "quit"}


class _QuitError(Exception):
    """The user has had enough for now."""


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def review(ctx: click.Context, as_json: bool) -> None:
    """Approve, edit or reject what waits for you.

    On a terminal this steps through the queue. Otherwise it prints the queue.
    """
    if ctx.invoked_subcommand:
        return
    with opened() as here:
        queue = list(every(here.gateway, Selection(here.project.key, waiting=True, oldest_first=True)))
        if queue and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
            _step_through(here, queue)
            return
    print_memories(queue, as_json=as_json, if_none=f"Nothing waits for review in {here.project.label}.")
    if queue and not as_json:
        note("Decide with `afterword review approve ID...` or `afterword review reject ID...`.")


def _decision_command(action: str, summary: str) -> None:
    @review.command(action, help=summary)
    @click.argument("ids", nargs=-1, required=True, type=TEXT, metavar="ID...")
    @json_option
    def command(ids: tuple[str, ...], as_json: bool) -> None:
        with opened() as here:
            memories = {memory.id: memory for memory in (_named(here.gateway, id) for id in ids)}
            for memory in memories.values():
                _check_decidable(memory, action)
            decided = [_decide(here.gateway, memory, action, quiet=as_json) for memory in memories.values()]
        if as_json:
            print_memories(decided, as_json=True, if_none="")


_decision_command("approve", "Keep these memories. One that an agent asked to forget is forgotten.")
_decision_command("reject", "Discard these memories. One that an agent asked to forget is kept.")


def _named(gateway: Gateway, id: str) -> Memory:
    try:
        return gateway.get(id)
    except NotFoundError:
        raise NotFoundError(f"No memory has the id {id}. `afterword review` shows the queue.") from None


def _check_decidable(memory: Memory, action: str) -> None:
    if not is_live(memory):
        id = short(memory.id)
        raise ConflictError(f"{id} is {memory.status}, so there is nothing to {action}. Leave it out.")


def _decide(gateway: Gateway, memory: Memory, action: str, *, quiet: bool = False) -> Memory:
    decided = gateway.act(memory.id, action)
    if not quiet:
        outcome = "Forgot" if action == "approve" else "Kept"
        say(f"{outcome if memory.forget_requested else _DONE[action]} {quoted(decided)}")
        for other in _rivals(gateway, memory):
            if other.superseded_by == memory.id:
                say(f"Retired {quoted(other)}")
    return decided


def _rivals(gateway: Gateway, memory: Memory) -> Iterator[Memory]:
    for id in memory.conflicts:
        with contextlib.suppress(NotFoundError):  # purged meanwhile, or not ours to see
            yield gateway.get(id)


def _step_through(here: Workspace, queue: Sequence[Memory]) -> None:
    seen: set[str] = set()
    with contextlib.suppress(_QuitError):
        for position, memory in enumerate(queue, 1):
            if memory.id not in seen:
                _review_one(here, memory.id, f"{position} of {len(queue)}", seen)
    left = sum(1 for _ in every(here.gateway, Selection(here.project.key, waiting=True)))
    say(
        f"\n{counted(left, 'memory', 'memories')} left to review." if left else "\nNothing is left to review."
    )


def _review_one(here: Workspace, id: str, heading: str, seen: set[str]) -> None:
    """Each round reads the memory afresh: an answer, an edit or another session may have changed it."""
    while True:
        try:
            memory = here.gateway.get(id)
        except NotFoundError:
            return
        if not is_waiting(memory):
            return
        console().rule(heading, align="left", style="dim")
        try:
            if _ask_about(here, memory, seen):
                return
        except (ConflictError, InvalidError) as error:
            say(str(error))


def _ask_about(here: Workspace, memory: Memory, seen: set[str]) -> bool:
    """Ask one question and act on the answer. False if the memory is to be looked at again."""
    if memory.forget_requested:
        _print_side_by_side({"An agent asked to forget this": memory})
        if action := {"forget": "approve", "keep": "reject"}.get(_ask({"f": "forget", "k": "keep"})):
            _decide(here.gateway, memory, action)
        return True
    rivals = list(_rivals(here.gateway, memory))
    if replaced := [rival for rival in rivals if rival.id == memory.replaces]:
        return _ask_about_proposal(here, memory, {"Approving it retires": replaced[0]})
    if rivals and rivals[0].replaces == memory.id:
        seen.add(rivals[0].id)
        return _ask_about_proposal(here, rivals[0], {"Approving it retires": memory})
    if rivals:
        return _settle_conflict(here.gateway, memory, rivals[0], seen)
    return _ask_about_proposal(here, memory, {})


def _ask_about_proposal(here: Workspace, memory: Memory, beside: Mapping[str, Memory]) -> bool:
    _print_side_by_side({"Proposed": memory, **beside})
    answer = _ask({"a": "approve", "e": "edit", "r": "reject"})
    if answer in _DONE:
        _decide(here.gateway, memory, answer)
    elif answer == "edit" and (text := text_from_editor(memory)) is not None:
        apply_edit(here, memory, Changes(text))
    return answer == "skip"


def _settle_conflict(gateway: Gateway, memory: Memory, other: Memory, seen: set[str]) -> bool:
    older, newer = sorted((memory, other), key=lambda side: side.created_at)
    say("These two seem to disagree.")
    _print_side_by_side({"Newer": newer, "Older": older})
    answer = _ask({"n": "newer", "o": "older", "b": "both"}, "Keep")
    if answer == "skip":
        seen.add(other.id)
        return True
    if answer == "both":
        for side in (memory, other):
            if not side.forget_requested:  # approving that one would forget it
                _decide(gateway, side, "approve")
        if (
            gateway.get(older.id).superseded_by == newer.id
        ):  # approving a replacement retires what it replaces
            gateway.act(older.id, "restore")
            gateway.act(older.id, "approve")
        return True
    kept, retired = (newer, older) if answer == "newer" else (older, newer)
    say(f"Retired {quoted(gateway.supersede(retired.id, kept.id))}")
    kept = gateway.get(kept.id)
    if not kept.conflicts and not kept.forget_requested:  # approving would answer those questions unseen
        _decide(gateway, kept, "approve")
    return False


def _print_side_by_side(memories: Mapping[str, Memory]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, padding=(0, 2), expand=True, header_style="bold")
    for heading in memories:
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(*(printable(memory.text) for memory in memories.values()))
    table.add_row(*(printable(_caption(memory)) for memory in memories.values()), style="dim")
    console().print(table)


def _caption(memory: Memory) -> str:
    facts = (short(memory.id), memory.kind, memory.topic, how_old(memory), *labels(memory))
    return f"{', '.join(filter(None, facts))}\n{provenance(memory)}"


def _ask(choices: Mapping[str, str], lead: str = "") -> str:
    """One of the choices, by its first letter or in full. Enter alone skips."""
    choices = {**choices, **_LEAVE}
    question = f"{lead} {', '.join(f'[{key}]{word[1:]}' for key, word in choices.items())}".strip()
    while True:
        typed = click.prompt(question, default="s", show_default=False).strip().lower()
        answer = choices.get(typed, typed)
        if answer == "quit":
            raise _QuitError
        if answer in choices.values():
            return answer
