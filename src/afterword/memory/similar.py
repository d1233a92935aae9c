"""Which notes are most like a given one. A person or the agent judges whether it replaces any of them."""

from collections.abc import Iterable

from afterword.memory import policy
from afterword.memory.model import Memory
from afterword.text.terms import terms

MOST_SIMILAR = 3
# Of the shorter note's terms. "Standup has been pushed to 10:00" and "Standup is at 9:30" share one of three.
_LEAST_SHARED = 0.25


def most_similar(memory: Memory, ranked: Iterable[Memory]) -> list[Memory]:
    """Pick, from the results of a search for its text, the notes that this one might replace."""
    own = set(terms(memory.text))

    def is_alike(other: Memory) -> bool:
        theirs = set(terms(other.text))
        return len(own & theirs) >= max(1, _LEAST_SHARED * min(len(own), len(theirs)))

    alike = filter(is_alike, beside(memory, ranked))
    return [other for other in alike if other.id not in memory.conflicts][:MOST_SIMILAR]


def beside(memory: Memory, others: Iterable[Memory]) -> list[Memory]:
    """Keep the other notes that hold just where this one does: project, scope, branch and folder."""
    return [
        other
        for other in others
        if other.id != memory.id
        and other.kind != "episode"
        and (other.project, other.scope) == (memory.project, memory.scope)
        and policy.limit_of(other) == policy.limit_of(memory)
    ]
