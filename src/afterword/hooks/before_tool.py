"""Before a command or an edit: hold the call once, for a rule that the model does not have fresh.

A hold is a reminder, and the same call runs when it is made again. What ensures that is a mark, an empty file
that is created before anything is fetched or said.
"""

import os
import time

from afterword.base.files import ensure_file, keep_newest, make_private_folder, taking_turns
from afterword.base.lean import TYPE_CHECKING, Iterable, digest, suppress
from afterword.hooks import tool
from afterword.hooks.turn import Answer, Turn
from afterword.settings import TOKEN_BUDGETS
from afterword.workspace import triggers
from afterword.workspace.triggers import Hit

if TYPE_CHECKING:
    from afterword.memory.model import Recall

_FRESH_PROMPTS = 10  # after so many, a constraint counts as given long ago
_GATEWAY_SECONDS = 1.0
_TOKENS_TWICE = 800  # what fits in an answer that has its text twice
_MARKS_KEPT = 2_000


def handle(turn: Turn, answer: Answer) -> None:
    if turn.is_probe or not (turn.settings.hold_calls and turn.recalls):
        return
    table = tool.table_for(turn)
    rules = [rule for rule in triggers.holding(table, turn.event) if not _is_fresh(turn, rule)]
    if not rules:
        return
    holds = turn.event.takes_retry and not _only_reads_forge(table, turn.event.command, rules)
    if not (holds or turn.client.takes_context_before_tool):  # the hook after the call gives them
        return
    if not (marked := _claim_marks(turn, tool.in_order(turn, rules))):
        return
    from afterword.hooks import inject

    turn, found = _for_fetching(turn), None
    try:
        found = _fetch(turn, answer, list(marked.values()), holds=holds)
    finally:  # the gateway may be slow, or a rule be for another branch or in an instruction file
        _unmark(
            path for path, rule in marked.items() if not (found and found.results) or rule.id in found.known
        )
    if not holds:
        answer.give(inject.give(turn, answer, found))
        return
    answer.hold = inject.hold(turn, answer, found)
    if turn.event.may_hide_hold:
        answer.give(answer.hold)


def _fetch(turn: Turn, answer: Answer, rules: list[Hit], *, holds: bool) -> "Recall":
    """Fetch the rules. One in an instruction file counts as given when the client loaded that."""
    from afterword.hooks import instructions

    keys, facts = instructions.keys(turn), turn.recipient.facts
    is_late = not turn.event.source and facts.prompts - facts.loaded_at >= _FRESH_PROMPTS
    bans = {rule.id for rule in rules if rule.holds_as == "constraint" and is_late}
    if keys and bans:  # which hold in any case, so only ask which of the others the files have
        known = set(tool.fetch(turn, answer, rules, keys, budget=0).known) - bans
        rules, keys = [rule for rule in rules if rule.id not in known], ""
    return tool.fetch(turn, answer, rules, keys, holds=holds)


def _only_reads_forge(table: triggers.Table, command: str, rules: list[Hit]) -> bool:
    """Tell whether these are preferences that the line brings up only by reading from a code host.

    A preference about replies to a review may name `gh api`, which also lists the comments. It comes in time
    with that list.
    """
    if not triggers.may_fetch(command) or any(rule.holds_as == "constraint" for rule in rules):
        return False
    from afterword.workspace.fetching import looks_at_forge

    acting = (words for words in triggers.commands_in(command) if not looks_at_forge(words))
    return {rule.id for rule in rules}.isdisjoint(hit.id for hit in triggers.hits_of_commands(table, acting))


def _given_at(turn: Turn, id: str) -> int | None:
    """Find the prompt at which the model last got this note, if that is still in its context."""
    return None if turn.event.source else turn.recipient.given_at(id)


def _is_fresh(turn: Turn, rule: Hit) -> bool:
    given_at = _given_at(turn, rule.id)
    if given_at is None:
        return False
    return rule.holds_as == "preference" or turn.recipient.facts.prompts - given_at < _FRESH_PROMPTS


def _claim_marks(turn: Turn, rules: list[Hit]) -> dict[str, Hit]:
    """Create each rule's mark, and give those that are new, by their paths.

    A mark stands for a rule, a context, and the last time that the rule was given there. So it also stops a
    second hold where the session's record could not be written.
    """
    folder, marked = os.path.join(turn.folders.state, "held"), {}
    context = (turn.recipient.id, turn.recipient.facts.context, turn.event.source)
    with taking_turns(folder), suppress(OSError):  # of two calls side by side, one gets all their rules
        make_private_folder(folder)
        keep_newest(folder, _MARKS_KEPT)
        for rule in rules:
            path = os.path.join(folder, digest(*context, rule.id, str(_given_at(turn, rule.id)))[:32])
            with suppress(FileExistsError):
                ensure_file(path, must_be_new=True)
                marked[path] = rule
    return marked


def _unmark(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)


def _for_fetching(turn: Turn) -> Turn:
    """Give the turn room for all of a call's rules, whatever `tokenBudget` is, and a gateway little time."""
    settings, now = turn.settings, time.monotonic()
    seconds = min(turn.deadline - now, _GATEWAY_SECONDS if settings.gateway_url else settings.deadline)
    budget = _TOKENS_TWICE if turn.event.may_hide_hold else TOKEN_BUDGETS[1]
    return Turn(turn.client, turn.event, settings._replace(token_budget=budget, deadline=seconds), now)
