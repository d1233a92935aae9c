"""Where vectors are kept, and what they need to know of the memories that they stand for."""

import struct
from binascii import crc32
from collections.abc import Collection, Sequence

from afterword.base.lean import Any, NamedTuple, Protocol
from afterword.store.sql import SqlStore, marks

# The newest memories of a space that are searched by meaning alone. Older ones need a keyword in common.
MOST_SEARCHED = 20_000
SHORTLIST = 64
SKETCH_BITS = 384
_PAGE = 5_000
_ACTIVE = "SELECT number, space, id, terms FROM memories WHERE status = 'active'"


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
