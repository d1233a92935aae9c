"""What the service and retrieval need from recall by meaning, whichever model and store provide it."""

from collections.abc import Sequence

from afterword.base.lean_typing import Protocol
from afterword.memory.search.query import Query


class Meaning(Protocol):
    def closeness(self, spaces: Sequence[str], query: Query, numbers: Sequence[int]) -> dict[int, float]:
        """How close in meaning the query is to its nearest memories in `spaces`, and to those in `numbers`.

        Each value is a cosine, less what an unrelated note would get. Keys are row numbers.
        A memory that has no vector yet is left out.
        """

    def refresh(self) -> None:
        """Embed what has been written since the last call. Runs the model, so hooks never call it."""

    def erase(self, numbers: Sequence[int]) -> None:
        """Delete the vectors of these rows."""
