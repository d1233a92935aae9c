"""Keep where this session stands, and tell it where another left off."""

import os
import time

from afterword.base.files import taking_turns
from afterword.base.lean import digest, suppress
from afterword.clients import process_of
from afterword.clients.client import edited
from afterword.hooks.turn import Answer, Turn
from afterword.workspace import edits
from afterword.workspace import handoff as records
from afterword.workspace.handoff import RUNNING, Handoff

_SMALL_TALK = 200  # characters


def note_edit(turn: Turn) -> None:
    """Start the turn's list of edits, which stands for its handoff until Stop. `main` adds the later ones."""
    event, project = turn.event, turn.here.project
    # A subagent's transcript ends before the turn does, and Cursor's is in a folder named by the session.
    transcript = "" if event.agent or event.session in os.path.dirname(event.transcript) else event.transcript
    signs = records.signs_of_life(turn.client.name, process_of(turn.client.name), transcript)
    begun = _blank(turn)._asdict() | signs | {"project": project.key}
    with taking_turns(turn.folders.handoffs):  # or another start could remove the folder as empty
        edits.start(turn.folders, turn.session.id, event.cwd, project.root, begun)
    edits.add(turn.folders, turn.session.id, event.cwd, edited(event))


def _blank(turn: Turn) -> Handoff:
    return (
        records.blank(turn.here.project)
        .dated(time.time())
        ._replace(
            session=turn.session.id,
            turn=turn.id if turn.event.turn else "",
            client=turn.client.title,
            external=turn.is_external,
            scripted=not turn.has_person,
            lacks_transcript=turn.client.has_transcripts and not turn.event.transcript,
        )
    )


def keep(turn: Turn) -> None:
    """Record the end of a turn that may be kept, in this checkout and in any other that it edited."""
    from afterword.workspace.handoff_text import summarise

    project, listed = turn.here.project, edits.read(turn.folders, turn.session.id)
    ended, left_open = summarise(turn.event.text)
    said = _blank(turn)._replace(ended=ended, left_open=left_open)
    pending = list(records.unfinished_in(turn.folders, turn.session.id, listed))
    if not listed.begun:  # 0.2.0 began the list
        edit = said._replace(ended="", left_open=(), unfinished=RUNNING)
        pending = [(project.key, edit.with_files(listed.inside(project.root)))] * bool(listed.paths)
    with suppress(OSError):
        for key, edit in pending:
            _keep_edits(turn, key, edit, said)
        if all((edit.checkout, edit.scripted) != (said.checkout, said.scripted) for _, edit in pending):
            _keep_reply(turn, project.key, said, _own(turn, project.key, said))


def _keep_edits(turn: Turn, project: str, edit: Handoff, said: Handoff) -> None:
    """Record a list of edits: as this turn's work, or else as a turn that was cut off."""
    own = _own(turn, project, edit)
    is_same_run = edit.scripted == said.scripted  # a script can resume a person's session
    is_this_turn = is_same_run and _is_of_this_turn(turn, edit)
    if is_this_turn and edit.checkout == said.checkout:
        edit = edit._replace(branch=said.branch)
    said = said._replace(checkout=edit.checkout, folder=edit.folder, branch=edit.branch)
    if is_this_turn and turn.event.text:
        # Another Stop hook has made the turn go on, so its first reply still stands.
        goes_on = turn.event.continued or any(one.turn == said.turn != "" for one in own)
        work = _joined(said, own) if goes_on else said
        records.save(turn.folders, project, work.with_files(edit.files, *(one.files for one in own)), own)
        return
    cause = turn.event.cut_off if is_this_turn else ""
    cut_off = edit._replace(unfinished=cause or ("stop" if edit.unfinished == RUNNING else edit.unfinished))
    earlier = [one for one in own if one.unfinished]
    cut_off = _joined(cut_off, earlier).with_files(edit.files, *(one.files for one in earlier))
    records.save(turn.folders, project, cut_off)
    if is_same_run:
        _keep_reply(turn, project, said, _own(turn, project, edit))


def _keep_reply(turn: Turn, project: str, said: Handoff, own: list[Handoff]) -> None:
    """Record a reply that came without an edit. It settles only what it reports as done."""
    from afterword.capture.reply import from_reply
    from afterword.workspace.handoff_text import named_in

    if not said.ended:
        return
    is_short = len(said.ended) < _SMALL_TALK and not said.left_open
    reports_work = bool((is_short or own) and from_reply(turn.event.text, full=False).episode)
    said = said._replace(is_aside=is_short and not reports_work)
    is_trivial = turn.session.facts.last_prompt == "trivial"  # such as "thanks", or "go on"
    has_gone_on = reports_work or (is_trivial and not said.is_aside)
    talk = [one for one in own if not one.files]
    # Work done through the shell settles the items that it names. A plan is settled by the next one.
    settles = own if reports_work else talk if said.left_open else []
    done = named_in(said.ended, [item for one in settles for item in one.left_open])
    if (done and reports_work) or any(
        one.unfinished and (has_gone_on or _is_of_this_turn(turn, one)) for one in own
    ):
        work = _joined(said, _still_open(own, done)).with_files(*(one.files for one in own))
        records.save(turn.folders, project, work, own)
    elif not said.is_aside or (not is_trivial and all(one.is_aside for one in own)):
        said = _joined(said, talk if turn.event.continued else _still_open(talk, done))
        records.save(turn.folders, project, said, talk)


def _still_open(earlier: list[Handoff], done: set[str]) -> list[Handoff]:
    """Reduce records to their open items, less those that are done."""
    left = (
        one._replace(ended="", left_open=tuple(item for item in one.left_open if item not in done))
        for one in earlier
    )
    return [one for one in left if one.left_open or one.unfinished]


def _own(turn: Turn, project: str, like: Handoff) -> list[Handoff]:
    """List this session's records in a checkout, newest first. A script's are apart from a person's."""
    found = records.recent(turn.folders, project, turn.session.id)
    return [one for one in found if one.checkout in ("", like.checkout) and one.scripted == like.scripted]


def _is_of_this_turn(turn: Turn, one: Handoff) -> bool:
    """Tell by the time of the last prompt, or by the turn's id if that prompt was sent in mid-turn."""
    if turn.event.name == "SessionStart":
        return False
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
    if (
        turn.event.source == "resume"
        and turn.keeps_handoff
        and edits.read(turn.folders, turn.session.id).paths
    ):
        keep(turn)  # that turn's process is not this one, so its list must take no more
        edits.drop(turn.folders, turn.session.id)
    found, here = records.ranked(turn.folders, turn.here.project), _here(turn)
    if turn.event.source == "compact":
        own = records.current([one for one in found if one.session == here.session])
        return _within(lines(own, here), inject.budget(turn, answer) // 2)
    sessions = records.sessions_on(here, found)
    last = records.current(
        [one for one in found if one.checkout == here.checkout and one.session in sessions]
    )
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
    answer.tokens_spent = len(block.encode()) // render.BYTES_PER_TOKEN
    return block


def _here(turn: Turn) -> Handoff:
    return records.blank(turn.here.project)._replace(session=turn.session.id)


def _within(lines: list[str], budget: int) -> list[str]:
    from afterword.memory.render import BYTES_PER_TOKEN
    from afterword.workspace.fitter import fitting

    return [lines[place] for place in fitting(lines, budget * BYTES_PER_TOKEN)]
