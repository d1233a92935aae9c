"""Vector arithmetic with the standard library alone, for the prompt hook."""

from collections.abc import Iterable, Sequence
from math import dist, hypot
from operator import mul

from afterword.base.lean import NamedTuple
from afterword.memory.query import Query
from afterword.store.semantic.index import SKETCH_BITS
from afterword.text.terms import is_cjk

Vector = Sequence[float]

# A longer paste is mostly noise, and would drown the request.
_MOST_PASSAGES = 15


class Baseline(NamedTuple):
    """How a model sees unrelated notes."""

    centres: list[list[float]]
    """The mean vector of some notes in each language, English first."""
    reads_cjk: bool

    def level(self, query: Vector) -> float:
        """The cosine that an unrelated note would get."""
        return max(sum(map(mul, query, centre)) for centre in self.centres)

    def reads(self, text: str) -> bool:
        """False for mostly CJK text, unless the model knows it. A character counts as three letters."""
        cjk = sum(map(is_cjk, text))
        return self.reads_cjk or 3 * cjk <= sum(map(str.isalpha, text)) - cjk

    def readable(self, query: Query) -> tuple[str, str]:
        """The request and the paste, as far as the model can make something of them. Either may be empty."""
        if not self.reads(query.request):
            return "", ""
        if query.request and len(query.pasted) > _MOST_PASSAGES:
            return query.request, ""
        return query.request, "\n".join(query.pasted[:_MOST_PASSAGES])

    def sketch(self, vector: Vector) -> bytes:
        """A bit for each of the first dimensions. The fewer bits differ, the closer two vectors are."""
        bits = "".join(
            ["1" if value > mean else "0" for value, mean in zip(vector, self.centres[0], strict=True)]
        )
        bits = bits[:SKETCH_BITS]
        return int(bits, 2).to_bytes((len(bits) + 7) // 8)


def cosine(first: Vector, second: Vector) -> float:
    """For vectors of length 1. Python computes a distance several times faster than a dot product."""
    return 1 - dist(first, second) ** 2 / 2


def direction(weighted: Iterable[tuple[float, Vector]]) -> Vector:
    """The weighted sum, scaled to length 1. Empty if there is nothing to sum."""
    total: list[float] = []
    for weight, vector in weighted:
        if vector:
            total = [
                sofar + weight * value
                for sofar, value in zip(total or [0] * len(vector), vector, strict=True)
            ]
    length = hypot(*total)
    return tuple([value / length for value in total]) if length else ()
