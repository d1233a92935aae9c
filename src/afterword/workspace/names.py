"""Find the note that a person means by a word: its name, or the start of its id."""

from contextlib import suppress

from afterword.errors import BadReplyError, InvalidError, NotFoundError
from afterword.memory.model import MAX_PAGE, ME, SHORT_ID, Memory, Selection
from afterword.workspace.workspace import Workspace


def find(here: Workspace, word: str) -> Memory:
    """Take "cafe" as a name before it is taken as an id, but not "cafe0123", which is how ids are shown."""
    if len(word) >= SHORT_ID and not word.strip("0123456789abcdef"):
        with suppress(NotFoundError):
            return here.gateway.get(word)
    return named(here, word) or here.gateway.get(word)


def named(here: Workspace, name: str, *, asks_team: bool = True) -> Memory | None:
    """Find the note of this name. The team is not asked for one that the person's own store has."""
    if not (name := name.strip()):
        return None
    found: list[Memory] = []
    for store in dict.fromkeys([here.importer] * here.settings.has_own_store + [here.gateway] * asks_team):
        with suppress(BadReplyError, InvalidError):  # a gateway other than ours, or a word that is no name
            listed = store.page(Selection(here.project.key, limit=MAX_PAGE, name=name)).memories
            found += (memory for memory in listed if memory.name == name)  # an older gateway lists all
        if any(memory.status == "active" or memory.scope == ME for memory in found):
            break
    return max(found, key=_precedence, default=None)


def _precedence(note: Memory) -> tuple[object, ...]:
    """Rank highest what is in force, then a project's over a global one, then one's own, then the latest."""
    in_force = note.status == "active", note.status != "superseded"
    is_own = note.reviewed, note.private, note.origin != "imported"
    return in_force, bool(note.project), is_own, note.updated_at, note.id
