"""Tell a running session, once, what has changed in the store."""

import time

from afterword.hooks import inject
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.memory.checks import is_id
from afterword.memory.model import GONE, Gone, News, Recall, Recalled


def tell(turn: Turn, answer: Answer, found: Recall, beside: str) -> tuple[str, Recall]:
    """Make the block for the model, and note it as given. Also give what is left of `found`.

    A changed note that has no room is withdrawn, so that the model at least stops relying on the old text.
    The session then keeps its place, and the next prompt brings the rest.
    """
    news, versions = found.news or News(), turn.session.versions
    changed = [note for note in news.changed if versions.get(note.id, note.version) != note.version]
    added = [note for note in news.added if is_id(note.id) and note.id not in versions]
    gone = [one for one in news.gone if versions.get(one.id, GONE) != GONE]
    beside += " ".join(render.news_lines([*gone, *(Gone(note.id) for note in changed)], [""], [""]))
    lines, given = inject.fitter(turn).recalled(
        _within_budget(turn, answer, changed + added, beside), (), beside
    )
    entries = dict(zip(given, render.entries_in(lines), strict=True))
    gone += [Gone(note.id) for note in changed if note not in entries and versions[note.id] != GONE]
    lines = render.news_lines(
        gone,
        [entries[note] for note in changed if note in entries],
        [entries[note] for note in added if note in entries],
    )
    turn.session.watch({one.id: GONE for one in gone})
    inject.note_given(turn, given)
    block = render.frame(lines) if lines else ""
    answer.tokens_spent += render.tokens(block) if block else 0
    rest = [result for result in found.results if result.id not in turn.session.facts.shown]
    place = turn.session.facts.place if 0 < len(given) < len(changed + added) else found.place
    return block, found._replace(results=_within_budget(turn, answer, rest, beside + block), place=place)


def _within_budget(turn: Turn, answer: Answer, notes: list[Recalled], beside: str) -> tuple[Recalled, ...]:
    """Pick the notes that fit what is left of the budget."""
    fitting = render.within_limits(notes, inject.budget(turn, answer, beside), int(time.time()))
    return tuple(note for note, _ in fitting)
