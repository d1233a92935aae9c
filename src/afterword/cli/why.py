"""The why command: what the agent was given lately, or what a prompt would recall and save."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from afterword import clients
from afterword.cli.common import (
    TEXT,
    current_folder,
    json_option,
    note,
    opened,
    print_json,
    say,
    say_verbatim,
)
from afterword.cli.describe import how_old, labels, local_time, provenance, quoted, short, where
from afterword.cli.read import limit_option
from afterword.gateway import lacking
from afterword.memory import render
from afterword.memory.model import Receipt, Use
from afterword.settings import load_settings
from afterword.text.clean import counted, one_line
from afterword.transfer.jsonl import iso_time, to_record
from afterword.workspace.costs import Cost, of_last_session

if TYPE_CHECKING:
    from afterword.hooks.rehearsal import Rehearsal, Save


@click.command()
@click.argument("prompt", nargs=-1, type=TEXT, metavar="[PROMPT]")
@click.option(
    "--harness",
    type=click.Choice(clients.NAMES),
    metavar="NAME",
    help="The client that gets PROMPT (default: the one that ran last).",
)
@limit_option(3, "How many recalls to show")
@json_option
def why(prompt: tuple[str, ...], harness: str | None, limit: int, as_json: bool) -> None:
    """Show what the agent was last given, or what PROMPT would recall and save.

    Without PROMPT: what opened the last session, what memory has cost it, and the last recalls.
    With it: the hooks' answer to that prompt in a new session here. Nothing is saved or counted.
    """
    if prompt:
        _rehearse(" ".join(prompt), harness, as_json)
    elif harness:
        raise click.UsageError("--harness goes with a PROMPT.")
    else:
        _look_back(limit, as_json)


def _look_back(limit: int, as_json: bool) -> None:
    with opened() as here:
        recalls = here.gateway.receipts(here.project.key, limit)
        cost = None if as_json else of_last_session(here)
    if as_json:
        print_json([_receipt_record(receipt) for receipt in recalls])
        return
    if cost:
        say_verbatim(_session_text(cost) + "\n")
    if recalls:
        say_verbatim("\n\n".join(map(_receipt_text, recalls)))
    else:
        say(f"No prompt or tool call in {here.project.label} has recalled a memory lately.")


def _session_text(cost: Cost) -> str:
    lines = []
    if opening := cost.opening:
        lines.append(f"{local_time(opening.at)}: the last session opened with {_memories(opening.uses)}")
        for use in opening.uses:
            entry = render.entry(render.recalled(use.memory), opening.at, lean=True)
            lines.append(f"  {entry}" + " (edited since)" * use.edited)
    return "\n".join([*lines, f"Memory has cost the last session {cost.in_words}."])


def _receipt_text(receipt: Receipt) -> str:
    lines = [f"{local_time(receipt.at)}: {'held a call for ' * receipt.held}{_memories(receipt.uses)}"]
    for use in receipt.uses:
        lines += [*_use_lines(use), f"    tokens   {use.tokens}"]
    return "\n".join(lines)


def _memories(uses: Sequence[Use]) -> str:
    total = counted(sum(use.tokens for use in uses), "token")
    return f"{counted(len(uses), 'memory', 'memories')}, about {total}"


def _use_lines(use: Use) -> list[str]:
    memory = use.memory
    return [
        f"  {short(memory.id)}  {one_line(memory.statement)}",
        "    edited since: the agent was given other words"
        if use.edited
        else f"    matched  {', '.join(use.terms) or '(no word of it)'}",
        f"    source   {'; '.join([provenance(memory), how_old(memory), *labels(memory)])}",
    ]


def _rehearse(prompt: str, harness: str | None, as_json: bool) -> None:
    from afterword.hooks.rehearsal import rehearse

    seen = rehearse(load_settings(), current_folder(), prompt, clients.get(harness) if harness else None)
    for store, error in seen.troubles.items():
        note(lacking(store, error))
    if as_json:
        print_json(_rehearsal_record(seen))
        return
    opening = counted(len(seen.start.shown), "memory", "memories")
    say(f"A new {seen.client.title} session would open with {opening}, in {_tokens(seen.start_block)}.\n")
    if seen.recalled:
        say(f"The prompt would recall these, and add {_tokens(seen.prompt_block)}:")
    else:
        say(f"The prompt would recall {'no note' if seen.prompt_block else 'nothing'}. {seen.why_nothing}")
    for use in seen.recalled:
        say_verbatim("\n".join([*_use_lines(use), f"    {seen.fate(use)}"]))
    if seen.prompt_block:
        say_verbatim(f"\nThe agent would read:\n{seen.prompt_block}")
    if seen.passed_over:
        say("\nPassed over, as they match too little or have no room in the budget:")
    for use in seen.passed_over:
        say_verbatim("\n".join(_use_lines(use)[:2]))
    say()
    for save in seen.saves:
        say_verbatim(_save_text(save))
    for memory in seen.forgets:
        say_verbatim(f"It would forget {quoted(memory)}")
    if not seen.saves:
        cause = "" if seen.message else " Of a prompt, only a request such as “Remember that…” is saved."
        say(f"It would save nothing.{cause}")
    if seen.message:
        say_verbatim(f"You would be told: {seen.message}")


def _tokens(block: str) -> str:
    return f"about {counted(render.tokens(block), 'token')}" if block else "no tokens"


def _save_text(save: "Save") -> str:
    memory = save.memory
    if save.is_known:
        return f"It asks to remember what is saved already, as {quoted(memory)}"
    triggers = "; ".join((*memory.commands, *(file.path for file in memory.files)))
    lines = (
        f"It asks to remember, so it would save:\n  {one_line(memory.statement)}",
        f"    kind     {memory.kind}",
        f"    for      {where(memory)}{'; it goes to the team' * save.is_for_team}",
        triggers and f"    triggers {triggers}",
        *(f"    similar  {quoted(other)}" for other in save.similar),
    )
    return "\n".join(filter(None, lines))


def _rehearsal_record(seen: "Rehearsal") -> dict[str, Any]:
    return {
        "harness": seen.client.name,
        "start": seen.start_block,
        "context": seen.prompt_block,
        "recalled": [_use_record(use) | {"sent": seen.is_sent(use)} for use in seen.recalled],
        "passed_over": list(map(_use_record, seen.passed_over)),
        "why_nothing": "" if seen.recalled else seen.why_nothing,
        "saves": [to_record(one.memory) | ({} if one.is_known else {"id": None}) for one in seen.saves],
        "forgets": list(map(to_record, seen.forgets)),
        "message": seen.message,
    }


def _receipt_record(receipt: Receipt) -> dict[str, Any]:
    return {
        "search_id": receipt.search_id,
        "at": iso_time(receipt.at),
        "held": receipt.held,
        "memories": list(map(_use_record, receipt.uses)),
    }


def _use_record(use: Use) -> dict[str, Any]:
    return to_record(use.memory) | {"terms": use.terms, "tokens": use.tokens, "edited_since": use.edited}
