"""One module for each client. A hook imports only the one that called it."""

import sys

from afterword.errors import InvalidError
from afterword.harnesses.harness import Harness

NAMES: tuple[str, ...] = (
    "codex",
    "claude",
    "gemini",
)


def get(name: str) -> Harness:
    if name not in NAMES:
        raise InvalidError(f"That is not a known harness. Use one of: {', '.join(NAMES)}.")
    module = f"{__name__}.{name}.hooks"
    __import__(module)
    harness: Harness = sys.modules[module].HARNESS
    return harness
