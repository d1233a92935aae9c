"""The vectors of memories: what keeps them, how they are searched, and how they are kept up to date.

Standard library only, since the prompt hook runs this.
"""

import struct
import time
from binascii import crc32
from collections.abc import Callable, Collection, Iterable, Sequence
from math import dist, hypot
from operator import mul

from afterword.base.lean import Any, NamedTuple, Protocol
from afterword.memory.model import Memory
from afterword.memory.query import Query
from afterword.store.sql import SqlStore, marks
from afterword.text.terms import is_cjk

# The newest memories of a space that are searched by meaning alone. Older ones need a keyword in common.
MOST_SEARCHED = 20_000
SHORTLIST = 64
SKETCH_BITS = 384
_PAGE = 5_000
_ACTIVE = "SELECT number, space, id, terms FROM memories WHERE status = 'active' AND scope <> 'me'"

Vector = Sequence[float]

# A longer paste is mostly noise, and would drown the request.
_MOST_PASSAGES = 15

_BATCH = 256


class Embedded(NamedTuple):
    number: int
    space: str
    stamp: str
    """Changes when the memory's words or space do."""
    sketch: bytes
    vector: bytes


class VectorIndex(Protocol):
    def facts(self) -> dict[str, Any]:
        """What `record` was given, such as the model's identity."""

    def record(self, **facts: Any) -> None: ...

    def stamps(self) -> dict[int, str]:
        """Every row that has a vector."""

    def nearest(self, spaces: Sequence[str], vector: Sequence[float], sketch: bytes) -> list[int]:
        """A shortlist that very likely holds the nearest rows. The index uses the vector or its sketch."""

    def vectors(self, numbers: Collection[int]) -> list[tuple[int, str, bytes]]:
        """The number, stamp and vector of those rows that have one."""

    def put(self, rows: Sequence[Embedded]) -> None: ...

    def erase(self, numbers: Collection[int]) -> None: ...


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


def pack(vector: Sequence[float]) -> bytes:
    """As half-precision floats, which lose nothing that ranking can notice."""
    return struct.pack(f"<{len(vector)}e", *vector)


def unpack(data: bytes) -> Sequence[float]:
    return struct.unpack(f"<{len(data) // 2}e", data)


def version(store: SqlStore) -> str:
    """Changes whenever a memory is added, edited, moved or retired. Cheap enough for a hook to read."""
    (row,) = store.rows(
        """SELECT (SELECT max(number) FROM audit), (SELECT max(number) FROM memories),
            sum(memories), sum(length) FROM spaces"""
    )
    return " ".join(map(str, row))


def is_behind(store: SqlStore, index: VectorIndex) -> bool:
    return index.facts().get("version") != version(store)


def active_rows(store: SqlStore) -> dict[int, tuple[str, str]]:
    """The space and the stamp of every active memory, by row number."""
    found: dict[int, tuple[str, str]] = {}
    last = 0
    # In pages, so that no writer waits long for the read to end.
    while page := store.rows(f"{_ACTIVE} AND number > ? ORDER BY number LIMIT ?", (last, _PAGE)):
        found.update({number: (space, _stamp(space, *rest)) for number, space, *rest in page})
        last = page[-1][0]
    return found


def current_stamps(store: SqlStore, spaces: Sequence[str], numbers: Collection[int]) -> dict[int, str]:
    """The stamps of those of these rows that are active and in `spaces`."""
    rows = store.rows(f"{_ACTIVE} AND number IN ({marks(numbers)})", list(numbers)) if numbers else []
    return {number: _stamp(space, *rest) for number, space, *rest in rows if space in spaces}


def _stamp(*parts: str) -> str:
    return f"{crc32(' '.join(parts).encode()):08x}"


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


def closeness(
    store: SqlStore,
    index: VectorIndex,
    baseline: Baseline,
    spaces: Sequence[str],
    vector: Vector,
    numbers: Sequence[int],
) -> dict[int, float]:
    """As `Meaning.closeness`. A vector counts only while its memory is unchanged, active and in `spaces`."""
    if not vector:
        return {}
    wanted = {*numbers, *index.nearest(spaces, vector, baseline.sketch(vector))}
    current = current_stamps(store, spaces, wanted)
    level = baseline.level(vector)
    return {
        number: cosine(vector, unpack(packed)) - level
        for number, stamp, packed in index.vectors(current)
        if stamp == current[number] and len(packed) == 2 * len(vector)
    }


class Backlog:
    """What has changed in the store since the vectors were made. Finding that out needs no model."""

    def __init__(self, store: SqlStore, index: VectorIndex) -> None:
        self._store, self._index = store, index
        self._version = version(store)  # read first, so that a write from here on leaves the index behind
        self._active = active_rows(store)
        held = index.stamps()
        self._outdated = [
            number for number, stamp in held.items() if self._active.get(number, ("", ""))[1] != stamp
        ]
        #: Newest first: they are the likeliest to be asked for.
        self.missing = sorted(self._active.keys() - (held.keys() - self._outdated), reverse=True)

    def clear(
        self,
        embed: Callable[[list[str]], list[list[float]]],
        seconds: float = float("inf"),
        advance: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Drop the outdated vectors, and make the missing ones for as long as `seconds` last."""
        deadline = time.monotonic() + seconds
        baseline = Baseline(*self._index.facts()["background"])
        if self._outdated:
            self._index.erase(self._outdated)
        for start in range(0, len(self.missing), _BATCH):
            if time.monotonic() > deadline:
                return
            numbers = self.missing[start : start + _BATCH]
            if rows := self._store.indexed(numbers):
                vectors = embed([_described(row.memory) for row in rows])
                self._index.put(
                    [
                        Embedded(row.number, *self._active[row.number], baseline.sketch(vector), pack(vector))
                        for row, vector in zip(rows, vectors, strict=True)
                    ]
                )
            advance(len(numbers))
        self._index.record(version=self._version)


def _described(memory: Memory) -> str:
    return " ".join((f"{memory.topic}:" if memory.topic else "", memory.text, *memory.cues)).strip()
