"""The `sqlite3` module for the hook path: its C part, without the adapters that import `datetime`."""

import sys

from afterword.base.lean import TYPE_CHECKING

if TYPE_CHECKING or "sqlite3" in sys.modules:
    import sqlite3
else:
    import _sqlite3 as sqlite3

__all__ = ["sqlite3"]
