"""The order of a memory's changes, which needs no clock, counter or address.

Each change gets a random stamp. For each group of fields, `Memory.lineage` holds the stamps that wrote the
present value and all that came before: "text:c<a,b" is a text that was edited three times. A group that
has never changed has no entry. The names, the groups and the spelling are a stored format.
"""

import os
from collections.abc import Iterable, Mapping

from afterword.base.lean import NamedTuple, digest
from afterword.memory import policy
from afterword.memory.model import Memory

#: Fields that only make sense together change together. Every other field is a group of its own.
_TOGETHER = {
    "status": (
        "status", "reviewed", "private", "superseded_by", "forget_requested", "edit_of", "edited", "personal",
    ),
    "reach": ("scope", "only_in", "branch", "path"),
}  # fmt: skip
#: Each store's own, and so never sent to another machine.
LOCAL = ("id", "revision", "promote_at", "expires_at", "author", "retired_by")
#: Of two values, the greater holds, so these need no version.
_GROWING = ("updated_at", "needed")
_UNGROUPED = {*LOCAL, *_GROWING, "lineage", *(field for group in _TOGETHER.values() for field in group)}
GROUPS = _TOGETHER | {field: (field,) for field in Memory._fields if field not in _UNGROUPED}
#: A version with no fields, for whether the note is withdrawn from teammates. Each of them approves and
#: rejects for themselves, so they cannot go by the version of `status`.
PRESENCE = "presence"
_STAMP = 12  # hex digits


class Ancestry(NamedTuple):
    """The version of one group."""

    heads: frozenset[str] = frozenset()  # wrote the value; several, if two machines wrote the same one
    past: frozenset[str] = frozenset()

    @property
    def seen(self) -> frozenset[str]:
        return self.heads | self.past

    def covers(self, other: "Ancestry") -> bool:
        """Tell whether this value was written, or kept, in the knowledge of the other."""
        return other.heads <= self.seen

    def is_newer_than(self, other: "Ancestry") -> bool:
        return self.covers(other) and not other.covers(self)

    def over(self, other: "Ancestry") -> "Ancestry":
        """Keep this value, having seen the other."""
        return Ancestry(self.heads, (self.past | other.seen) - self.heads)

    def beside(self, other: "Ancestry") -> "Ancestry":
        """Join the versions of two values that are equal, or that both go into one."""
        heads = (self.heads - other.past) | (other.heads - self.past)
        return Ancestry(heads or min(self.heads, other.heads, key=sorted)).over(self).over(other)

    def then(self, stamp: str) -> "Ancestry":
        return Ancestry(frozenset([stamp])).over(self)


class Lineage(dict[str, Ancestry]):
    """Versions by group. `str` spells them as `Memory.lineage` does."""

    def __missing__(self, group: str) -> Ancestry:
        return Ancestry()

    def __str__(self) -> str:
        return " ".join(
            f"{group}:{','.join(sorted(heads))}<{','.join(sorted(past))}".removesuffix("<")
            for group, (heads, past) in sorted(self.items())
            if heads or past
        )

    def only(self, groups: Iterable[str]) -> "Lineage":
        return Lineage({group: self[group] for group in groups})

    def has_news_for(self, other: "Lineage") -> bool:
        return not all(other[group].covers(version) for group, version in self.items())


def parsed(text: str) -> Lineage:
    """Read `Memory.lineage`, and leave out what is no group or no stamp."""
    found = Lineage()
    for entry in text.split():
        group, _, stamps = entry.partition(":")
        heads, _, past = stamps.partition("<")
        if group in GROUPS or group == PRESENCE:
            found[group] = Ancestry(_stamps(heads), _stamps(past))
    return found


def of(memory: Memory) -> Lineage:
    return parsed(memory.lineage)


def with_versions(memory: Memory, versions: Mapping[str, Ancestry]) -> Memory:
    return memory._replace(lineage=str(Lineage({**of(memory), **versions})))


def advanced(old: Memory, new: Memory) -> Memory:
    """Stamp each group in which `new` differs, unless it brings a version, as an accepted edit does."""
    versions, stamp = of(old), new_stamp()
    brought = {group: one for group, one in of(new).items() if not versions[group].covers(one)}
    changed = differing(old, new) + [PRESENCE] * (policy.is_withdrawn(old) != policy.is_withdrawn(new))
    stamped = {group: versions[group].then(stamp) for group in changed}
    taken = {group: version.over(versions[group]) for group, version in brought.items()}
    return new._replace(lineage=str(Lineage(versions | stamped | taken)))


def following(note: Memory, fields: Iterable[str]) -> str:
    """Make new versions of these fields, for a proposed edit of the note as it is now."""
    versions, stamp = of(note), new_stamp()
    return str(Lineage({group: versions[group].then(stamp) for group in groups_of(fields)}))


def stamped(memory: Memory, groups: Iterable[str]) -> Memory:
    """Give a version to values that have changed without one. Every machine gives them the same."""
    versions = of(memory)
    for group in groups:
        stamp = derived_stamp(group, policy.mark(memory, GROUPS[group]), *sorted(versions[group].heads))
        versions[group] = versions[group].then(stamp)
    return memory._replace(lineage=str(versions))


def new_stamp() -> str:
    return os.urandom(_STAMP // 2).hex()


def derived_stamp(*parts: str) -> str:
    """Make the stamp of a change that several machines may each notice, such as a file edited by hand."""
    return digest("stamp", *parts)[:_STAMP]


def groups_of(fields: Iterable[str]) -> list[str]:
    wanted = set(fields)
    return [group for group, members in GROUPS.items() if wanted.intersection(members)]


def value(memory: Memory, group: str) -> dict[str, object]:
    return {field: getattr(memory, field) for field in GROUPS[group]}


def differing(first: Memory, second: Memory, groups: Iterable[str] = GROUPS) -> list[str]:
    return [group for group in groups if value(first, group) != value(second, group)]


def copied(memory: Memory, source: Memory, groups: Iterable[str]) -> Memory:
    """Give the memory the source's values of these groups, and leave its versions as they are."""
    return memory._replace(**{field: getattr(source, field) for group in groups for field in GROUPS[group]})


def _stamps(text: str) -> frozenset[str]:
    return frozenset(
        one for one in text.split(",") if len(one) == _STAMP and not one.strip("0123456789abcdef")
    )
