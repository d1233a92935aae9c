"""Save a user's "remember that…", an agent's notes or a turn's outcome, and say what became of it."""

import os
import time
from contextlib import contextmanager

from afterword.base.lean import TYPE_CHECKING, Iterator, digest
from afterword.capture.candidate import THIS_PACKAGE, THIS_SESSION, Candidate
from afterword.capture.reply import MAX_NOTES, ReplyFindings
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.hooks import inject
from afterword.hooks.inject import short
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.memory.checks import is_id
from afterword.memory.model import GONE, MAX_TEXT, MAX_TEXT_BYTES, Draft, Saved
from afterword.memory.similar import MOST_SIMILAR
from afterword.redaction.redact import MARK, safe
from afterword.text.clean import counted
from afterword.text.fact_id import fact_id
from afterword.workspace import workspace

if TYPE_CHECKING:
    from afterword.capture.prompt import PromptRequests

_QUOTED = 120  # characters, for all the notes of a reply together
_LONGEST_LIMIT = 80
_HOW_TO_BE_SURE = "To be sure, send “Remember that …” as a prompt of its own."
_SCRIPTED = (
    "no person is at this run, so it waits for one in `afterword review`; "
    "the author of a script can save with `afterword remember`"
)
#: Failures after which a gateway may still carry the request out. The last is any 5xx, such as a proxy's 504.
_UNANSWERED = ("timeout", "broke off", "bad reply", "unavailable (5")


def answer_request(turn: Turn, answer: Answer, asked: "PromptRequests") -> list[str]:
    """Act on a request to remember, or to keep nothing. Give the ids that recall should not hand back."""
    ids = []
    if asked.keeps_nothing:
        answer.messages.append("nothing of this turn will be kept.")
        answer.told.append(render.WITHHELD)
    elif asked.remember:
        ids = _remember(turn, answer, asked.remember)
    elif asked.unclear == "session":
        answer.messages.append("nothing was saved, because that is for this session only.")
    elif asked.unclear == "pasted" and turn.learns:
        answer.messages.append(f"nothing was saved from text that seems pasted or quoted. {_HOW_TO_BE_SURE}")
    elif asked.unclear and turn.invites_notes:
        answer.messages.append(f"nothing is saved yet; the agent was asked for a note. {_HOW_TO_BE_SURE}")
        answer.told.append(render.REQUEST_REMINDER)
    elif asked.unclear == "loose":
        more = (
            f", because {turn.why_not_remembering}." if turn.why_not_remembering else f". {_HOW_TO_BE_SURE}"
        )
        tell_both(answer, "nothing was saved", more)
    return ids


def _remember(turn: Turn, answer: Answer, fact: Candidate) -> list[str]:
    text = safe(fact.text)
    if turn.why_not_remembering:
        tell_both(answer, f"that was not saved, because {turn.why_not_remembering}")
        return []
    if len(text) > MAX_TEXT:
        tell_both(
            answer, f"that was not saved: it has {len(text):,} characters, and the limit is {MAX_TEXT:,}"
        )
        return []
    # Without a turn id, saying it again after a forget must not pass for a second delivery.
    distinction = text if turn.event.turn else os.urandom(8).hex()
    try:
        limited, where = _located(turn, fact)
        with in_doubt(answer, "that may not have been saved"):
            draft, saved = _propose(turn, limited, distinction)
    except AfterwordError as error:
        is_foreseen = _may_be_refused(fact) or turn.session.facts.is_personal
        if is_foreseen and isinstance(error, InvalidError):
            tell_both(answer, "that was not saved", f". {error}")
        elif turn.settings.is_beside:  # the person's own notes are still to be given
            tell_both(answer, f"{answer.message_on_failure} ({error.kind})", f". {error}")
            answer.trouble = error.kind
            turn.session.set(warned=True)
            turn.here.leave_team_out()
        else:
            raise
        return []
    answer.message_on_failure = ""
    if saved.status in ("rejected", "forgotten", "superseded", "expired"):
        tell_both(answer, f"that was not saved: the gateway has it as {saved.status}")
        return []
    turn.session.add(given_at=turn.session.dated(filter(is_id, [saved.id])))  # so no call is held for it now
    verb = "saved for review" if saved.status == "pending" else "saved" if saved.created else "already saved"
    remarks = [*where * saved.created, *_effects(saved, had_secret=MARK in text)]
    if saved.created and (triggers := [*draft.commands, *(file.path for file in draft.files)]):
        remarks.append(f"It comes up with “{inject.for_message(triggers[0], _LONGEST_LIMIT)}”.")
    answer.messages.append(" ".join([f"{verb} {quoted_note(text, saved.id, 100)}.", *remarks]))
    asks = saved.created and saved.status == "active" and is_id(saved.id) and turn.invites_notes
    outcome = verb + ", so it needs no note" * (not asks) + f"; its id is {short(saved.id)}" * is_id(saved.id)
    if saved.status == "pending" and not turn.has_person:
        answer.messages.append(f"{_SCRIPTED}.")
        outcome += f"; {_SCRIPTED}"
    if saved.status == "active" and (went := turn.here.whereabouts(saved)):
        answer.messages.append(f"{went}.")
        outcome += f"; {went}"
    answer.told.append(render.request_outcome(outcome))
    if asks:
        answer.told.append(
            render.ask_for_triggers(saved.id, has_triggers=bool(draft.files or draft.commands))
        )
    _name_similar(turn, answer, saved)
    return list(filter(is_id, (saved.id, *saved.conflicts)))


def _name_similar(turn: Turn, answer: Answer, saved: Saved) -> None:
    """Show the user, and the model if the session recalls, the notes that the new one might replace."""
    similar = [other for other in saved.similar if is_id(other.id)][:MOST_SIMILAR]
    if not (similar and is_id(saved.id)):
        return
    # The command comes first, since a long message loses its end.
    listed = "; ".join(quoted_note(other.summary, other.id, 50) for other in similar)
    answer.messages.append(f"to retire a similar note, run `{render.replace_command(saved.id)}`: {listed}.")
    budget = inject.budget(turn, answer)
    if turn.recalls and (entries := render.similar_entries(similar, budget, int(time.time()))):
        block = render.frame(entries.values())
        answer.told += [render.similar_to_request(saved.id), block]
        answer.tokens_spent += render.tokens(block)
        whole = [other for other in similar if other in entries]  # recall may give the rest of a long one
        inject.note_given(turn, whole)
        inject.note_outside_text(turn, entries)


def keep_notes(turn: Turn, answer: Answer, found: ReplyFindings) -> None:
    """Keep the notes that end a reply, each once, even if its Stop comes twice."""
    if turn.why_not_saving:
        if found.notes:
            answer.messages.append(f"{_not_kept(len(found.notes))}, because {turn.why_not_saving}.")
        return
    for number, note in enumerate(found.notes):
        left, quoted = len(found.notes) - number, _QUOTED // len(found.notes)
        answer.message_on_failure = _not_kept(left)
        fingerprint = _fingerprint(turn, note)
        if note.replaces and not turn.event.turn:  # changing back twice repeats a reply word for word
            fingerprint += str(turn.session.facts.kept_lines or "")
        if fingerprint + turn.id[:8] not in turn.session.facts.proposed:
            with in_doubt(answer, f"{counted(left, 'note')} may not have been kept"):
                message = _keep_note(turn, answer, note, fingerprint, quoted)
            answer.messages.append(message)
            if message.startswith(_not_kept(1)):  # or the model would match ids to the wrong notes
                turn.session.note_kept("")
            turn.session.add(proposed=[fingerprint + turn.id[:8]])
    answer.message_on_failure = ""
    is_noted = any(message.startswith("noted") for message in answer.messages)
    if is_noted and turn.settings.is_beside and turn.here.asks_team:
        answer.messages.append("kept on this machine; `afterword share ID` offers a note to the team.")
    if is_noted and turn.is_external:
        cause = "read outside text" if turn.has_person else "had no person at it"
        answer.messages.append(f"this turn {cause}, so its notes open no session until you approve them.")
    if found.unread:
        answer.messages.append(
            f"{_not_kept(found.unread)}: up to {MAX_NOTES} are read, at the very end of a reply."
        )


def _keep_note(turn: Turn, answer: Answer, note: Candidate, fingerprint: str, quoted: int) -> str:
    if note.adds_to:
        return _add_to_known(turn, note, fingerprint, quoted)
    if note.scope == THIS_SESSION:
        return f"{_not_kept(1)}: it is for this session only."
    if len(note.text) > MAX_TEXT:
        return f"{_not_kept(1)}: it has {len(note.text):,} characters, and the limit is {MAX_TEXT:,}."
    # The very same text does no harm: it converges on the memory that was given, and keeps that alive.
    is_meant = note.replaces or note.branch or note.path
    if inject.is_echo(turn, note.text) and not (is_meant or inject.was_given(turn, note.text)):
        return f"{_not_kept(1)}: it repeats a memory that the agent was given."
    answer.is_proposing = True
    try:
        limited, where = _located(turn, note)
        draft, saved, remarks = _propose_note(turn, limited, fingerprint)
    except InvalidError as error:
        if not _may_be_refused(note):
            raise
        answer.is_proposing = False
        return f"{_not_kept(1)}. {error}"
    answer.is_proposing = False
    if saved.status not in ("active", "pending"):
        return f"{_not_kept(1)}: the same one was {saved.status} before."
    turn.session.add(shown=filter(is_id, [saved.id]))  # the model wrote it, so it has it
    turn.session.note_kept(short(saved.id) * is_id(saved.id), _remarks_for_model(draft, saved))
    verb = "noted for review" if saved.status == "pending" else "noted" if saved.created else "already noted"
    if note.scope == "global" and saved.created and not saved.decision:
        remarks.append("It holds in other projects once you approve it.")
    return " ".join(
        [
            f"{verb} {quoted_note(note.text, saved.id, quoted)}.",
            *_effects(saved, had_secret=MARK in note.text),
            *where * (saved.created and not saved.decision),  # a correction has the old note's limit
            *remarks,
        ]
    )


def _remarks_for_model(note: Draft, saved: Saved) -> list[str]:
    """List what the `Afterword kept` line says beside a note's id. It is stored, so it quotes nothing."""
    remarks = []
    if note.files or note.commands or note.errors:
        from afterword.workspace.trigger_wording import malformed

        remarks += malformed(note, may_quote=False)
    if saved.status == "pending":
        remarks.append("waits for review")
    elif note.replaces and saved.created and not saved.superseded:
        remarks.append("the old note stays until the user decides" if saved.conflicts else "replaced nothing")
    return remarks


def _add_to_known(turn: Turn, note: Candidate, fingerprint: str, quoted: int) -> str:
    """Give a stored note the agent's cues and triggers, by saying it again in its own words."""
    try:
        known = turn.here.gateway.get(note.adds_to)
    except (InvalidError, NotFoundError):
        known = None
    if not (known and known.status == "active" and turn.here.project.has(known)):
        return f"{_not_kept(1)}: it adds to [{short(note.adds_to)}], and this project has no such note."
    path = known.path and os.path.join(turn.here.project.root, known.path)
    again = note._replace(
        text=known.text, kind=known.kind, scope=known.scope, branch=known.branch, path=path, replaces=""
    )
    name = quoted_note(known.statement, known.id, quoted)
    if known.name:  # its value, said again, would be a second note
        return f"{name} stays as it is. You can add triggers with `afterword edit`."
    draft, saved = _propose(turn, again, fingerprint)
    turn.session.note_kept(short(saved.id), _remarks_for_model(draft, saved))
    if saved.id != known.id:  # an agent's words do not go to the team by themselves
        return f"{name} stays as it is; your own copy [{short(saved.id)}] has the agent's cues and triggers."
    after = turn.here.gateway.get(known.id)
    added = [field for field in workspace.WAYS_TO_FIND if getattr(after, field) != getattr(known, field)]
    if added:
        return f"added {', '.join(added)} to {name}."
    return f"nothing was added to {name}. You can add triggers with `afterword edit`."


def _propose_note(turn: Turn, note: Candidate, fingerprint: str) -> tuple[Draft, Saved, list[str]]:
    """Send an agent's note, and again without `replaces` if that id is wrong."""
    try:
        return *_propose(turn, note, fingerprint), []
    except (InvalidError, NotFoundError):
        if not note.replaces:
            raise
    draft, saved = _propose(turn, note._replace(replaces=""), fingerprint)
    remark = f"The one that it should replace was not found{' among yours' * turn.settings.is_beside}."
    return draft._replace(replaces=note.replaces), saved, [remark]


def _may_be_refused(note: Candidate) -> bool:
    """Tell whether a refusal may be about the note itself, its limit or its size, and so is worth quoting."""
    return bool(note.branch or note.path) or len(note.text.encode()) > MAX_TEXT_BYTES


def _not_kept(count: int) -> str:
    return f"{counted(count, 'note')} {'was' if count == 1 else 'were'} not kept"


def keep_episode(turn: Turn, answer: Answer, episode: Candidate) -> None:
    """Propose what the turn achieved, unless this session has, or it rests on what was injected."""
    fingerprint = _fingerprint(turn, episode)
    if fingerprint in turn.session.facts.proposed or inject.is_echo(turn, turn.event.text):
        return
    # Another Stop hook can make a turn go on and finish more work under the same turn id.
    occasion = digest(turn.id, turn.event.name)[:16]
    is_again = turn.event.continued or turn.session.facts.last_turn == occasion
    answer.is_proposing = True
    _propose(turn, episode, fingerprint if is_again else "")
    answer.is_proposing = False
    turn.session.gather()
    turn.session.add(proposed=[fingerprint])
    turn.session.set(last_turn=occasion)


def _fingerprint(turn: Turn, note: Candidate) -> str:
    return digest(turn.here.project.key, fact_id(note.text) + note.branch + note.path)[:16]


def _propose(turn: Turn, note: Candidate, distinction: str) -> tuple[Draft, Saved]:
    """Send a note. `distinction` goes into its key, for a turn that may have more than one thing to say."""
    draft, saved = turn.here.propose(
        note.text,
        note.origin,
        (turn.session.id, turn.id, turn.event.name + distinction),
        folder=turn.here.project.root,
        branch=note.branch,
        path=note.path,
        harness=turn.client.name,
        session=turn.session.id,
        turn=turn.id,
        kind=note.kind,
        topic=note.topic if safe(note.text) == note.text else "",  # a topic could hold a piece of the secret
        cues=note.cues,
        files=note.files,
        commands=note.commands,
        errors=note.errors,
        replaces=note.replaces,
        scope=note.scope,
        personal=turn.session.facts.is_personal,
        external=not turn.has_person if note.origin == "explicit" else turn.is_external,
        speaks_for_user=bool(note.replaces) and turn.speaks_for_user,
    )
    if note.kind != "episode":  # which the model never sees
        inject.watch(turn, [saved])
        turn.session.watch(dict.fromkeys(filter(is_id, saved.superseded), GONE))
    return draft, saved


def _located(turn: Turn, note: Candidate) -> tuple[Candidate, list[str]]:
    """Resolve "this branch" and "this package" in a note's limit, and word the limit for the user."""
    if not (note.branch or note.path):
        return note, ["It is for all your projects."] * (note.scope == "global" and note.origin == "explicit")
    here, start = turn.here, turn.event.cwd or os.curdir
    branch, path = workspace.branch_named(here, note.branch), note.path
    try:
        path = workspace.package_of(here, start) if path == THIS_PACKAGE else path
        path = workspace.folder_named(here, path, start)
    except InvalidError:  # an agent's `scope: feature/pay` or `scope: backend`
        branch, path = branch or path * workspace.branches_of(here).exists(path), ""
    if words := render.limit(branch, path):
        remark = f"It is for use {inject.for_message(words, _LONGEST_LIMIT)}."
    else:
        remark = "No folder was clear, so it is for the whole project (`afterword edit ID --path FOLDER`)."
    return note._replace(branch=branch, path=path and os.path.join(here.project.root, path)), [remark]


def _effects(saved: Saved, *, had_secret: bool) -> list[str]:
    """Word each thing that a save did besides."""
    parts = ["A secret in it was redacted."] * had_secret
    if saved.superseded:
        old = " ".join(map(short, saved.superseded))
        undo = f"undo {saved.decision}" if is_id(saved.decision) else f"review reject {short(saved.id)}"
        parts.append(f"It replaces {old} (undo: `afterword {undo}`).")
    if saved.conflicts:
        parts.append(f"It may contradict {' '.join(map(short, saved.conflicts))}: see `afterword review`.")
    return parts


@contextmanager
def in_doubt(answer: Answer, outcome: str) -> Iterator[None]:
    """Guard a write, which can commit after the hook has given up. The user then hears `outcome`."""
    certain, answer.message_on_failure = answer.message_on_failure, outcome
    try:
        yield
    except AfterwordError as error:
        if not error.kind.startswith(_UNANSWERED):
            answer.message_on_failure = certain
        raise
    answer.message_on_failure = certain


def quoted_note(text: str, id: str, length: int) -> str:
    return f"“{inject.for_message(text, length)}” [{short(id)}]"


def tell_both(answer: Answer, outcome: str, more: str = ".") -> None:
    """Tell the user and the model a request's outcome. `more` is for the user alone, and may quote notes."""
    answer.messages.append(outcome + more)
    answer.told.append(render.request_outcome(outcome))
