"""Merging two states of one memory, field by field, knowing what each field was when they last agreed."""

import json

from afterword.memory.model import MAX_ITEMS, Citation, Memory
from afterword.memory.policy import mark

#: Each machine's own: its timers, and what only a team's gateway uses.
_LOCAL = ("id", "revision", "promote_at", "expires_at", "author", "private", "retired_by")
SENT = tuple(name for name in Memory._fields if name not in _LOCAL)

_TOGETHER = {
    "status": ("status", "reviewed", "superseded_by", "forget_requested", "edit_of", "edited"),
    "project": ("project", "scope", "only_in", "branch", "path"),
}
# How often a note was needed travels with any other change, and is no reason to send it.
_GROUPS = _TOGETHER | {
    name: (name,) for name in SENT if name != "needed" and not any(name in g for g in _TOGETHER.values())
}
_LISTS = ("tags", "cues", "commands", "errors", "conflicts")
#: Of two that machines chose at once, the later here holds: a person's word over time's, and no over yes.
_STATUSES = ("expired", "pending", "active", "superseded", "rejected", "forgotten")
_BLANK = Memory("")


def marks(memory: Memory) -> str:
    """A digest for each group of fields that is not at its default, so that a new field changes none."""
    return json.dumps(_digests(memory), separators=(",", ":"))


def changed(memory: Memory, base: str) -> set[str]:
    """The groups that differ from `base`, which `marks` gave. Without one, all may have."""
    if not base.startswith("{"):
        return set(_GROUPS)
    old, new = json.loads(base), _digests(memory)
    return {name for name in _GROUPS if old.get(name) != new.get(name)}


def merged(ours: Memory, theirs: Memory, by_us: set[str], by_them: set[str]) -> Memory:
    memory = theirs._replace(needed=max(ours.needed, theirs.needed))
    for name in by_us:
        if name not in by_them:
            memory = memory._replace(**{field: getattr(ours, field) for field in _GROUPS[name]})
        elif _differ(ours, theirs, name):
            memory = _both_changed(memory, ours, name)
    return memory


def overruled(ours: Memory, theirs: Memory, by_both: set[str]) -> dict[str, str]:
    """Our choices that `merged` has no room for, since a memory has one kind, one topic and one reach."""
    names: list[str] = [name for name in ("kind", "topic") if name in by_both]
    if "project" in by_both and ours.project == theirs.project:  # a proposal cannot move a note
        names += ["scope", "branch", "path"]
    return {name: getattr(ours, name) for name in names if getattr(ours, name) != getattr(theirs, name)}


def joined(memory: Memory, twin: Memory) -> Memory:
    """With the ways of finding it that another statement of the same fact has."""
    for name in ("tags", "cues", "commands", "errors", "files", "pinned"):
        memory = _both_changed(memory, twin, name)
    return memory


def _digests(memory: Memory) -> dict[str, str]:
    return {name: mark(memory, group) for name, group in _GROUPS.items() if _differ(memory, _BLANK, name)}


def _both_changed(memory: Memory, ours: Memory, name: str) -> Memory:
    if name in _LISTS:
        both = tuple(dict.fromkeys(getattr(memory, name) + getattr(ours, name)))
        return memory._replace(**{name: both[:MAX_ITEMS]})  # type: ignore[arg-type]
    if name == "files":
        cited = dict(memory.files) | dict(ours.files)
        return memory._replace(files=tuple(Citation(*pair) for pair in cited.items())[:MAX_ITEMS])
    if name in ("pinned", "external", "updated_at"):
        return memory._replace(**{name: max(getattr(memory, name), getattr(ours, name))})
    if name == "status" and _rank(ours) > _rank(memory):
        return memory._replace(**{field: getattr(ours, field) for field in _GROUPS[name]})
    return memory


def _rank(memory: Memory) -> tuple[bool, int, bool, bool]:
    # One that was folded into its twin has no room to stand alone again.
    return bool(memory.edit_of), _STATUSES.index(memory.status), memory.reviewed, memory.forget_requested


def _differ(first: Memory, second: Memory, name: str) -> bool:
    return any(getattr(first, field) != getattr(second, field) for field in _GROUPS[name])
