"""Keep where this session stands, and tell it where another left off."""

import contextlib
import os
import time

from afterword.base.files import make_private_folder
from afterword.base.lean import digest
from afterword.clients.client import edited
from afterword.hooks import inject
from afterword.hooks.run import Run
from afterword.memory import render
from afterword.redaction.redact import safe
from afterword.text.clean import shorten
from afterword.workspace.handoff import edits, records, wording
from afterword.workspace.project import branch_of

_MOST_FILES, _LONGEST_NAME = 12, 120
_SMALL_TALK = 200  # characters; a longer reply to "ok" reports work


def note_edit(run: Run) -> None:
    """The turn's first edit. `tool_filter` adds the later ones by itself."""
    if run.captures_fully and not run.obstacle and not run.is_probe:
        with contextlib.suppress(OSError):
            make_private_folder(os.path.dirname(edits.path_of(run.folders, run.session_id)))
        edits.add(run.folders, run.session_id, edited(run.event), may_start=True)


def keep(run: Run, changed: list[str]) -> None:
    """At the end of a turn that may be kept, unless it was only "thanks" and its answer."""
    if run.session.last_prompt == "trivial" and not changed and len(run.event.text) < _SMALL_TALK:
        return
    from afterword.workspace.handoff.summary import summarise

    project = run.here.project
    before = records.own(run.folders, project.key, run.session_id) or records.Handoff()
    root = os.path.join(project.root, "")
    inside = (path.removeprefix(root) for path in map(os.path.realpath, changed) if path.startswith(root))
    files = dict.fromkeys((*(shorten(safe(path), _LONGEST_NAME) for path in inside), *before.files))
    ended, left_open = summarise(run.event.text)
    handoff = records.Handoff(
        session=run.session_id,
        at=int(time.time()),
        client=run.harness.title,
        branch=_branch(run),
        ended=ended or before.ended,
        left_open=left_open if ended else before.left_open,
        files=tuple(files)[:_MOST_FILES],
        external=run.session.external or (not ended and before.external),
    )
    if handoff.ended or handoff.files:
        with contextlib.suppress(OSError):
            records.save(run.folders, project.key, handoff)


def at_start(run: Run) -> list[str]:
    """After compaction the session's own record; otherwise one line on the last session of this branch."""
    if not run.is_probe:
        records.expire(run.folders)
    project, now = run.here.project.key, int(time.time())
    if run.event.source == "compact":
        own = records.own(run.folders, project, run.session_id)
        return _within(wording.lines(own, now, is_own=True), inject.budget(run) // 2) if own else []
    branch = _branch(run)
    last = next((one for one in records.recent(run.folders, project) if one.branch == branch), None)
    if last is None or last.session == run.session_id:
        return []
    return _within([wording.mention(last, now)], inject.budget(run) // 4)


def on_request(run: Run, prompt: str, *, is_first: bool) -> str:
    """The record that the prompt asks to go on with, if any, noted as given."""
    from afterword.workspace.handoff.asking import meant

    recent = records.recent(run.folders, run.here.project.key)
    handoff = meant(prompt, recent, run.session_id, _branch(run), is_first=is_first)
    if handoff is None or (key := digest(*map(str, handoff))[:16]) in run.session.shown:
        return ""
    lines = _within(wording.lines(handoff, int(time.time())), inject.budget(run) - render.FRAME_TOKENS)
    if not lines:
        return ""
    inject.note_given(run, [key], [handoff.ended])
    if run.settings.receipts:
        run.messages.append(f"picked up from {handoff.client}, {render.age(handoff.at, int(time.time()))}.")
    block = render.frame(lines)
    run.tokens_spent = len(block.encode()) // render.BYTES_PER_TOKEN
    return block


def _within(lines: list[str], budget: int) -> list[str]:
    return [lines[place] for place in inject.fitting(lines, budget * render.BYTES_PER_TOKEN)]


def _branch(run: Run) -> str:
    return shorten(safe(branch_of(run.here.project.root)), _LONGEST_NAME)
