"""Keep where this session stands, and tell it where another left off."""

import os
import time

from afterword.base.lean import digest, suppress
from afterword.hooks import inject
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace import handoff as records
from afterword.workspace.fitter import fitting
from afterword.workspace.git import branch_of
from afterword.workspace.handoff import Handoff

_MOST_FILES, _LONGEST_NAME = 12, 120
_SMALL_TALK = 200  # characters; a longer reply to "ok" reports work
_MENTIONED = 100  # characters of what was left open


def keep(turn: Turn, changed: list[str]) -> None:
    """Record the end of a turn that may be kept, unless it was only "thanks" and its answer."""
    if turn.session.facts.last_prompt == "trivial" and not changed and len(turn.event.text) < _SMALL_TALK:
        return
    from afterword.workspace.handoff_text import summarise

    project = turn.here.project
    before = records.own(turn.folders, project.key, turn.session.id) or Handoff()
    root = os.path.join(project.root, "")
    inside = (path.removeprefix(root) for path in map(os.path.realpath, changed) if path.startswith(root))
    files = dict.fromkeys((*(shorten(safe(path), _LONGEST_NAME) for path in inside), *before.files))
    ended, left_open = summarise(turn.event.text)
    handoff = Handoff(
        session=turn.session.id,
        at=int(time.time()),
        client=turn.client.title,
        branch=_branch(turn),
        ended=ended or before.ended,
        left_open=left_open if ended else before.left_open,
        files=tuple(files)[:_MOST_FILES],
        external=turn.is_external or (not ended and before.external),
    )
    if handoff.ended or handoff.files:
        with suppress(OSError):
            records.save(turn.folders, project.key, handoff)


def at_start(turn: Turn, answer: Answer) -> list[str]:
    """Give the session's own record after compaction, or else one line on the last session of this branch."""
    if not turn.is_probe:
        records.expire(turn.folders)
    project, now = turn.here.project.key, int(time.time())
    if turn.event.source == "compact":
        own = records.own(turn.folders, project, turn.session.id)
        return _within(_lines(own, now, is_own=True), inject.budget(turn, answer) // 2) if own else []
    branch = _branch(turn)
    last = next((one for one in records.recent(turn.folders, project) if one.branch == branch), None)
    if last is None or last.session == turn.session.id:
        return []
    return _within([_mention(last, now)], inject.budget(turn, answer) // 4)


def on_request(turn: Turn, answer: Answer, prompt: str, *, is_first: bool) -> str:
    """Give the record that the prompt asks to go on with, unless the model has it."""
    from afterword.workspace.handoff_text import meant

    recent = records.recent(turn.folders, turn.here.project.key)
    handoff = meant(prompt, recent, turn.session.id, _branch(turn), is_first=is_first)
    if handoff is None or (key := digest(*map(str, handoff))[:16]) in turn.session.facts.shown:
        return ""
    lines = _within(_lines(handoff, int(time.time())), inject.budget(turn, answer) - render.FRAME_TOKENS)
    if not lines:
        return ""
    turn.session.add(shown=[key])
    inject.note_given(turn, [], [handoff.ended])
    inject.note_outside_text(turn, [handoff])
    if turn.settings.receipts:
        answer.messages.append(
            f"picked up from {handoff.client}, {render.age(handoff.at, int(time.time()))}."
        )
    block = render.frame(lines)
    answer.tokens_spent = len(block.encode()) // render.BYTES_PER_TOKEN
    return block


def _within(lines: list[str], budget: int) -> list[str]:
    return [lines[place] for place in fitting(lines, budget * render.BYTES_PER_TOKEN)]


def _branch(turn: Turn) -> str:
    return shorten(safe(branch_of(turn.here.project.root)), _LONGEST_NAME)


def _mention(handoff: Handoff, now: int) -> str:
    """Word the opening line, which never holds text that a web page could have steered."""
    line = f"Last session on this branch: {handoff.client}, {render.age(handoff.at, now)}"
    if handoff.left_open and not handoff.external:
        line += f"; left open: {shorten(handoff.left_open[0], _MENTIONED)}"
    elif handoff.files:
        line += f"; changed {counted(len(handoff.files), 'file')}"
    return one_line(safe(line))


def _lines(handoff: Handoff, now: int, *, is_own: bool = False) -> list[str]:
    """Word a record, the most useful lines first, since a small budget cuts the end."""
    branch = f" on branch {handoff.branch}" if handoff.branch else ""
    whose = "this session" if is_own else f"a {handoff.client} session"
    label = f" ({render.EXTERNAL})" if handoff.external else ""
    parts = (
        f"Where {whose}{branch} left off, {render.age(handoff.at, now)}{label}:",
        *(f"- Left open: {item}" for item in handoff.left_open),
        f"- Changed: {', '.join(handoff.files)}" if handoff.files else "",
        f"- Its last reply: {handoff.ended}" if handoff.ended else "",
    )
    return [one_line(safe(part)) for part in parts if part]
