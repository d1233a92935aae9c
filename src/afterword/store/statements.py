"""How a store runs SQL, whichever database is behind it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from afterword.base.lean import Any

Row = Sequence[Any]
_VALUES_PER_QUERY = 900  # old SQLite builds take at most 999 parameters


class Statements:
    """Statements use `?` for parameters, and hold no other `?` and no `%`."""

    def rows(self, sql: str, values: Row = ()) -> list[Row]:
        """Run one statement, inside this thread's transaction if there is one, and return any rows."""
        raise NotImplementedError

    def many(self, sql: str, values: Sequence[Row]) -> None:
        """Run one statement for each set of values. Only inside `writing`."""
        raise NotImplementedError

    def writing(self, *places: str, wait: bool = True) -> AbstractContextManager[None]:
        raise NotImplementedError

    def _among(self, sql: str, items: Sequence[Any], *before: Any) -> list[Row]:
        """Run `sql IN (items)`, in as many parts as it takes."""
        found: list[Row] = []
        for start in range(0, len(items), _VALUES_PER_QUERY):
            part = items[start : start + _VALUES_PER_QUERY]
            found += self.rows(f"{sql} IN ({marks(part)})", (*before, *part))
        return found


def marks(items: Iterable[object]) -> str:
    return ", ".join("?" for _ in items)
