"""Keep where this session stands, and tell it where another left off.

At the end of a turn:

- Edits with their reply are the session's work, and replace all that it had left open.
- Edits without one are a turn that was cut off, which stands beside that work until the session goes on.
- A reply without edits is talk, which also stands beside it, unless it reports some of the work as done.
"""

import time

from afterword.base.files import taking_turns
from afterword.base.lean import Any, digest, suppress
from afterword.clients.client import edited
from afterword.hooks.turn import Answer, Turn
from afterword.workspace import edits
from afterword.workspace import handoff as records
from afterword.workspace.handoff import RUNNING, Handoff

_SMALL_TALK = 200  # characters


def note_edit(turn: Turn) -> None:
    """Start the turn's list of edits, which stands for its handoff until Stop. `main` adds the later ones."""
    with taking_turns(turn.folders.handoffs):  # or another start could remove the folder as empty
        edits.start(turn.folders, turn.session.id, turn.event.cwd, turn.here.project.root, _list_head(turn))
    edits.add(turn.folders, turn.session.id, turn.event.cwd, edited(turn.event))


def _list_head(turn: Turn) -> dict[str, Any]:
    signs = records.signs_of_life(turn.client.name, turn.event)
    return _blank(turn)._asdict() | signs | {"project": turn.here.project.key}


def _blank(turn: Turn) -> Handoff:
    """Make a record of this turn that says nothing yet."""
    place = records.blank(turn.here.project).dated(time.time())
    return place._replace(
        session=turn.session.id,
        turn=turn.id if turn.event.turn else "",
        client=turn.client.title,
        external=turn.is_external,
        scripted=not turn.has_person,
        lacks_transcript=turn.client.has_transcripts and not turn.event.transcript,
    )


def keep(turn: Turn) -> None:
    """Record the end of a turn that may be kept, in this checkout and in any other that it edited."""
    from afterword.workspace.handoff_text import summarise

    listed = edits.read(turn.folders, turn.session.id)
    if listed.paths and not listed.heads:  # 0.2.0 began the list
        listed = listed._replace(heads=((turn.here.project.root, _list_head(turn)),))
    ended, left_open = summarise(turn.event.text)
    reply, worked_in = _blank(turn)._replace(ended=ended, left_open=left_open), set()
    with suppress(OSError):
        for project, edit in records.unfinished_in(turn.folders, turn.session.id, listed):
            if turn.event.text and _is_of_this_turn(turn, edit):
                _keep_work(turn, project, edit, reply)
                worked_in.add(edit.checkout)
            else:
                _keep_cut_off(turn, project, edit)
        if reply.ended and reply.checkout not in worked_in:
            _keep_talk(turn, turn.here.project.key, reply)


def _keep_work(turn: Turn, project: str, edit: Handoff, reply: Handoff) -> None:
    own = records.of_session(turn.folders, project, edit)
    if edit.checkout != reply.checkout:
        reply = reply._replace(checkout=edit.checkout, folder=edit.folder, branch=edit.branch)
    # Another Stop hook can make a turn go on. Its first reply then still stands.
    if turn.event.continued or any(one.turn == reply.turn != "" for one in own):
        reply = _joined(reply, own)
    records.save(turn.folders, project, reply.with_files_of(edit, *own), replaces=own)


def _keep_cut_off(turn: Turn, project: str, edit: Handoff) -> None:
    if turn.event.cut_off and _is_of_this_turn(turn, edit):
        edit = edit._replace(unfinished=turn.event.cut_off)
    elif edit.unfinished == RUNNING:
        edit = edit._replace(unfinished="stop")
    earlier = [one for one in records.of_session(turn.folders, project, edit) if one.unfinished]
    records.save(turn.folders, project, _joined(edit, earlier).with_files_of(edit, *earlier))


def _keep_talk(turn: Turn, project: str, reply: Handoff) -> None:
    from afterword.capture.reply import from_reply
    from afterword.workspace.handoff_text import named_in

    own = records.of_session(turn.folders, project, reply)
    is_short = len(reply.ended) < _SMALL_TALK and not reply.left_open
    reports_work = bool((is_short or own) and from_reply(turn.event.text, full=False).episode)
    is_aside = is_short and not reports_work
    was_nudged = turn.session.facts.last_prompt == "trivial"  # such as "thanks", or "go on"
    # The answer to "what have you changed so far?" reads like a report, but no more has been done.
    has_worked = reports_work and turn.session.facts.last_prompt != "question"

    # Work through the shell settles the items that it names. Going on finishes a turn that was cut off.
    named = named_in(reply.ended, [item for one in own for item in one.left_open])
    has_gone_on = has_worked or (was_nudged and not is_aside)
    finishes = any(has_gone_on or _is_of_this_turn(turn, one) for one in own if one.unfinished)
    if finishes or (has_worked and named):
        work = _joined(reply, _still_open(own, named if has_worked else set()))
        records.save(turn.folders, project, work.with_files_of(*own), replaces=own)
        return

    if is_aside and (was_nudged or not all(one.is_aside for one in own)):
        return  # a short answer is worth keeping only for a session that has nothing better
    # A plan takes over the earlier plan's items, except those that it names itself.
    talk = [one for one in own if not one.files]
    earlier = talk if turn.event.continued else _still_open(talk, named if reply.left_open else set())
    records.save(turn.folders, project, _joined(reply._replace(is_aside=is_aside), earlier), replaces=talk)


def _still_open(earlier: list[Handoff], settled: set[str]) -> list[Handoff]:
    """Reduce records to their open items, less those that are settled."""
    left = (
        one._replace(ended="", left_open=tuple(item for item in one.left_open if item not in settled))
        for one in earlier
    )
    return [one for one in left if one.left_open or one.unfinished]


def _is_of_this_turn(turn: Turn, one: Handoff) -> bool:
    """Tell by the time of the last prompt, or by the turn's id if that prompt was sent in mid-turn."""
    if turn.event.name == "SessionStart" or one.scripted == turn.has_person:
        return False  # the session was resumed, perhaps a person's by a script
    return one.moment >= turn.session.facts.prompted_at or one.turn == turn.id


def _joined(new: Handoff, earlier: list[Handoff]) -> Handoff:
    """Add to a record what earlier ones said and left open."""
    from afterword.workspace.handoff_text import bounded

    every = [*reversed(earlier), new]
    ended, left_open = bounded(
        [one.ended for one in every], [item for one in every for item in one.left_open]
    )
    return new._replace(ended=ended, left_open=left_open, external=any(one.external for one in every))


def at_start(turn: Turn, answer: Answer) -> list[str]:
    """Give the session's own records after compaction, or else one line on the last work of this branch."""
    from afterword.hooks import inject
    from afterword.workspace.handoff_wording import lines, mention

    if not turn.is_probe:
        records.expire(turn.folders)
    if turn.event.source == "resume" and turn.keeps_handoff:
        keep(turn)  # the process of any turn that it left is not this one, so its list must take no more
        edits.drop(turn.folders, turn.session.id)
    found, here = records.ranked(turn.folders, turn.here.project), _here(turn)
    if turn.event.source == "compact":
        own = records.current([one for one in found if one.session == here.session])
        return _within(lines(own, here), inject.budget(turn, answer) // 2)
    last = records.current(records.on_branch_of(here, found))
    if not last or last[0].session == here.session:
        return []
    return _within([mention(last)], inject.budget(turn, answer) // 4)


def on_request(turn: Turn, answer: Answer, prompt: str, *, is_first: bool) -> str:
    """Give the records that the prompt asks to go on with, unless the model has them."""
    from afterword.hooks import inject
    from afterword.memory import render
    from afterword.workspace.handoff_text import meant
    from afterword.workspace.handoff_wording import lines

    here = _here(turn)
    asked = meant(prompt, records.ranked(turn.folders, turn.here.project), here, is_first=is_first)
    new = {key: one for one in asked if (key := digest(*map(str, one))[:16]) not in turn.session.facts.shown}
    found = list(new.values())
    if not (fitted := _within(lines(found, here), inject.budget(turn, answer) - render.FRAME_TOKENS)):
        return ""
    turn.session.add(shown=new)
    inject.note_given(turn, [], [one.ended for one in found if one.ended])
    inject.note_outside_text(turn, found)
    if turn.settings.receipts:
        answer.messages.append(
            f"picked up from {found[0].client}, {render.age(found[0].at, int(time.time()))}."
        )
    block = render.frame(fitted)
    answer.tokens_spent = render.tokens(block)
    return block


def _here(turn: Turn) -> Handoff:
    return records.blank(turn.here.project)._replace(session=turn.session.id)


def _within(lines: list[str], budget: int) -> list[str]:
    from afterword.memory.render import BYTES_PER_TOKEN
    from afterword.workspace.fitter import fitting

    return [lines[place] for place in fitting(lines, budget * BYTES_PER_TOKEN)]
