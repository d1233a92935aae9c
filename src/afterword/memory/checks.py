"""Everything that enters the service is checked here, and its text redacted."""

from collections.abc import Sequence
from functools import lru_cache

from afterword.errors import ConflictError, InvalidError
from afterword.memory import model
from afterword.memory.model import Citation, Memory, Selection, Source
from afterword.memory.policy import is_live
from afterword.redaction.redact import safe
from afterword.text.clean import one_line

MAX_ID = 64
#: What a member can propose to change in a shared note.
PROPOSABLE = (*model.WORDING, "scope", "branch", "path", "pinned", "replaces")
_MOST_NEEDED = 1_000_000
LATEST_TIME = 253_402_300_799  # the last second of the year 9999
_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-")


def recallable(text: str) -> None:
    """Refuse a new text that no session would have room for, such as 1,500 Chinese characters."""
    if (size := len(text.encode())) > model.MAX_TEXT_BYTES:
        raise InvalidError(
            f"The text is too long to be recalled: it has {size:,} bytes, and the limit is "
            f"{model.MAX_TEXT_BYTES:,}. Shorten it, or save it in parts."
        )


def checked(memory: Memory) -> Memory:
    """The memory as it may be stored."""
    note_name = name("name", memory.name.strip())
    text = _within("text", redacted_value(note_name, memory.text, memory.scope), model.MAX_TEXT)
    if not text:
        raise InvalidError("A memory needs some text.")
    one_of("kind", memory.kind, model.KINDS)
    one_of("status", memory.status, model.STATUSES)
    one_of("origin", memory.origin, model.ORIGINS)
    if not is_scope(memory.scope):
        raise InvalidError("The scope must be project, global, me or agent:<name>.")
    if memory.scope == "project" and not memory.project:
        raise InvalidError("A memory of scope project needs a project.")
    ids = [memory.id, *references(memory)] if memory.id else references(memory)
    if not all(is_id(id) and safe(id) == id for id in ids):
        raise InvalidError(f"An id is 1 to {MAX_ID} letters, digits or `_.:-`, and no secret.")
    times = (memory.created_at, memory.updated_at, memory.promote_at, memory.expires_at, memory.revision)
    if not all(0 <= time <= LATEST_TIME for time in times):
        raise InvalidError("A time must lie between the years 1970 and 9999.")
    for field in ("tags", "cues", "files", "commands", "errors", "conflicts", "teammates"):
        if len(getattr(memory, field)) > model.MAX_ITEMS:
            raise InvalidError(f"A memory takes at most {model.MAX_ITEMS} {field}. Leave some out.")
    if len(memory.lineage) > model.MAX_LINEAGE:
        raise InvalidError(f"The lineage is over {model.MAX_LINEAGE:,} characters long. Leave it out.")
    return memory._replace(
        text=text,
        name=note_name,
        shared=memory.shared and memory.scope != model.ME,
        lineage=memory.lineage and _well_formed(memory.lineage),
        topic=_label("topic", memory.topic, model.MAX_TOPIC),
        project="" if memory.scope == "global" else name("project", memory.project),
        author=name("author", memory.author),
        personal=memory.personal and memory.private,
        branch=_label("branch", memory.branch) if memory.scope != "global" else "",
        path=_label("path", memory.path).strip("/") if memory.scope != "global" else "",
        retired_by=name("reviewer", memory.retired_by),
        edited=tuple(field for field in PROPOSABLE if field in memory.edited) if memory.edit_of else (),
        teammates=_labels("teammate", memory.teammates),
        tags=_labels("tag", memory.tags),
        cues=_labels("cue", memory.cues),
        commands=_labels("command", memory.commands),
        errors=_labels("error", memory.errors),
        only_in=name("project", memory.only_in) if memory.scope == "global" else "",
        needed=min(max(0, memory.needed), _MOST_NEEDED),
        source=Source(*(_label("source", part) for part in memory.source)),
        files=tuple(
            Citation(_label("file", path), _label("digest", d))
            for path, d in dict(memory.files).items()
            if path.strip()
        ),
    )


def redacted_value(name: str, text: str, scope: str) -> str:
    """Redact a value that only its name shows to be a secret, as under "db-password", if it may travel."""
    if not name or scope == model.ME or len(text) > model.MAX_QUERY:
        return text
    label = f"{name}: "
    return whole.removeprefix(label) if (whole := safe(label + text)).startswith(label) else text


def checked_selection(selection: Selection) -> Selection:
    for field in ("project", "kind", "origin", "scope", "name", "imported_from"):
        name(field, getattr(selection, field))
    statuses = tuple(dict.fromkeys(one_of("status", status, model.STATUSES) for status in selection.statuses))
    cursor = selection.cursor
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 18):
        raise InvalidError("That is not a cursor. Pass the one that came with the last page.")
    return selection._replace(statuses=statuses, limit=limit(selection.limit))


def live(memory: Memory) -> Memory:
    if not is_live(memory):
        raise ConflictError(f"Memory {memory.id[: model.SHORT_ID]} is {memory.status}. Restore it first.")
    return memory


def standalone(memory: Memory) -> Memory:
    """A live memory that can replace another, or be weighed against one."""
    if memory.edit_of:
        raise ConflictError(f"{memory.id[: model.SHORT_ID]} is a proposed edit. Approve or reject it.")
    return live(memory)


def other_than(memory: Memory, other: Memory) -> Memory:
    if standalone(other).id == memory.id:
        raise InvalidError("A memory cannot replace itself. Name the other one.")
    return other


@lru_cache(maxsize=256)
def name(field: str, value: str, *, is_ours: bool = False) -> str:
    """Check a key that is compared exactly, so it is refused rather than cleaned.

    A key that `is_ours` was searched for secrets when it was made, and a hook need not load the patterns.
    """
    if len(value) > model.MAX_NAME or not value.isprintable() or not (is_ours or safe(value) == value):
        raise InvalidError(
            f"The {field} must be one line of at most {model.MAX_NAME} characters, and no secret."
        )
    return value


def one_of(field: str, value: str, allowed: Sequence[str]) -> str:
    if value not in allowed:
        raise InvalidError(f"The {field} must be one of: {', '.join(allowed)}.")
    return value


def limit(wanted: int) -> int:
    if wanted < 1:
        raise InvalidError("The limit must be 1 or more.")
    return min(wanted, model.MAX_PAGE)


def bounded(items: Sequence[str]) -> tuple[str, ...]:
    """As much of an agent's list as a memory takes. Nobody is there to shorten what would be refused."""
    return tuple(item for item in items if len(item) <= model.MAX_NAME)[: model.MAX_ITEMS]


def is_id(text: str) -> bool:
    return 0 < len(text) <= MAX_ID and _ID_CHARACTERS.issuperset(text)


def is_scope(scope: str) -> bool:
    if scope.startswith("agent:"):
        return 6 < len(scope) <= model.MAX_TOPIC and scope.isprintable() and safe(scope) == scope
    return scope in ("project", "global", model.ME)


def references(memory: Memory) -> list[str]:
    """The ids of the other memories that it names."""
    return [*filter(None, (memory.replaces, memory.superseded_by, memory.edit_of)), *memory.conflicts]


def _well_formed(versions: str) -> str:
    """Keep only groups and stamps, so that a lineage can hold no text."""
    from afterword.memory import lineage

    return str(lineage.parsed(versions))


def _within(field: str, text: str, most: int) -> str:
    # Redaction can shorten a text a great deal (a private key) or lengthen it, so the limit applies after it.
    cleaned = safe(text) if len(text) <= model.MAX_QUERY else text
    if len(cleaned) > most:
        raise InvalidError(f"The {field} has {len(cleaned):,} characters; the limit is {most:,}. Shorten it.")
    return cleaned


def _label(field: str, text: str, most: int = model.MAX_NAME) -> str:
    return one_line(_within(field, text, most)) if text else ""


def _labels(field: str, texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys(_label(field, text) for text in texts)))
