"""One package for each client. A hook imports only the one that called it."""

from afterword.errors import InvalidError
from afterword.harnesses.harness import Harness, module_of

NAMES: tuple[str, ...] = (
    "codex",
    "claude",
    "gemini",
)
DEFAULT = "codex"  # for a command without `--harness`, as the npm package's are


def get(name: str) -> Harness:
    if name not in NAMES:
        raise InvalidError(f"That is not a known harness. Use one of: {', '.join(NAMES)}.")
    harness: Harness = module_of(name, "hooks").HARNESS
    return harness
