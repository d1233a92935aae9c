"""Keep track of what the model has from its client's instruction files, so that no hook repeats it.

A client reads its files when a context begins, so a line that is added later counts from the next one. The
session's record holds their keys, and the usual prompt only checks that the files are unchanged.
"""

import os

from afterword.base.lean import Sequence, suppress
from afterword.clients.client import was_read
from afterword.hooks.turn import Turn
from afterword.memory.model import PERSONAL, News, Recall, Recalled, Shown


def begin(turn: Turn, *, is_resumed: bool) -> None:
    """Record what the client loads as a session starts."""
    facts = turn.session.facts
    since = max(0, facts.loaded_at) if is_resumed else facts.prompts
    turn.session.set(loaded="", loaded_files=(), loaded_at=since, read_in=())
    _add_new(turn)


def keys(turn: Turn) -> str:
    """Give a request's `loaded`: what the files held when the client read them, and still hold."""
    facts = turn.recipient.facts
    paths = _paths(facts.loaded_files)
    if (stamped := tuple(map(_stamped, paths))) != facts.loaded_files:
        from afterword.workspace.loaded import keys_left

        left = keys_left(paths) | {PERSONAL}
        kept = " ".join(key for key in facts.loaded.split() if key in left)
        turn.recipient.set(loaded=kept, loaded_files=stamped, triggered=())  # so that calls ask again
    read = was_read(turn.event)
    if read or facts.loaded_at < 0:
        _add_new(turn, read)
    return turn.recipient.facts.loaded


def note_read(turn: Turn) -> None:
    """Take in what a read has loaded, whether or not it calls for a note."""
    from afterword.hooks import nested

    folders = nested.folders_read(turn.event)
    if not set(folders).issubset(turn.recipient.facts.read_in):
        keys(turn)
        turn.recipient.add(read_in=folders)


def _add_new(turn: Turn, read: Sequence[str] = ()) -> None:
    """Add the files that the record lacks. Reading a file may load those of its folder, and rules for it."""
    from afterword.workspace.loaded import keys_in, texts_loaded

    event, facts, project = turn.event, turn.recipient.facts, turn.here.project
    texts = texts_loaded(turn.client, project, event.launch or event.cwd or os.curdir, event.agent, read)
    if new := {path: texts[path] for path in texts.keys() - _paths(facts.loaded_files)}:
        shared, personal = keys_in(new, project.root)
        turn.recipient.set(
            loaded=f"{shared} {facts.loaded or PERSONAL} {personal}",
            loaded_files=(*facts.loaded_files, *map(_stamped, new)),
            loaded_at=max(0, facts.loaded_at),
        )


def _stamped(path: str) -> str:
    with suppress(OSError):
        status = os.stat(path)
        return f"{status.st_size}.{status.st_mtime_ns} {path}"
    return f"gone {path}"


def _paths(stamped: Sequence[str]) -> list[str]:
    return [one.partition(" ")[2] for one in stamped]


# A gateway is not told what the person's own files hold, and an older one ignores `loaded`.


def texts_among(notes: Sequence[Recalled | Shown], keys: str) -> list[str]:
    """Pick the texts of a gateway's notes that these keys hold."""
    if not (keys and notes):
        return []
    from afterword.text.rule_file import holds

    held = set(keys.split())
    return [note.summary for note in notes if holds(held, note.summary, [path for path, _ in note.files])]


def without(found: Recall, keys: str) -> Recall:
    """Move what these keys hold from a gateway's results to its `known`."""
    news = found.news or News()
    texts = texts_among((*found.results, *news.added), keys)
    return found._replace(
        results=tuple(note for note in found.results if note.summary not in texts),
        known=(*found.known, *(note.id for note in found.results if note.summary in texts)),
        news=found.news and news._replace(added=tuple(one for one in news.added if one.summary not in texts)),
    )


def disclose(turn: Turn, texts: Sequence[str]) -> None:
    """Let the gateway have the keys of these texts, which are those of its own notes."""
    from afterword.text.rule_file import keys_of

    theirs = set().union(*map(keys_of, texts))
    turn.recipient.set(loaded=" ".join((*theirs, turn.recipient.facts.loaded)))
