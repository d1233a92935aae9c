"""The coding agents that Afterword serves. A hook imports only the one that called it.

To add one, copy `gemini.py`, which holds the `Client` record, and add its name to NAMES. If its past sessions
can be read, copy `gemini_history.py` too.
"""

from afterword.base.folders import variable
from afterword.clients.client import Client, load
from afterword.errors import InvalidError

NAMES: tuple[str, ...] = (
    "codex",
    "claude",
    "gemini",
    "qwen",
    "copilot",
    "opencode",
    "cursor",
)
DEFAULT = "codex"  # for a command without `--harness`, as the npm package's are
#: What clients set for the commands that their models run.
_SHELL_VARIABLES = (
    "CODEX_THREAD_ID", "CLAUDECODE", "GEMINI_CLI", "QWEN_CODE", "COPILOT_CLI", "OPENCODE", "CURSOR_AGENT",
)  # fmt: skip


def is_agents_shell() -> bool:
    """Tell whether what this process prints may go to a model."""
    return any(map(variable, _SHELL_VARIABLES))


def get(name: str) -> Client:
    if name not in NAMES:
        raise InvalidError(f"That is not a known harness. Use one of: {', '.join(NAMES)}.")
    client: Client = load(name).CLIENT
    return client


def every() -> list[Client]:
    return [get(name) for name in NAMES]


def caller(declared: Client, payload: dict[str, object]) -> Client:
    """Tell which client runs a hook. Some also run Claude Code's hooks, or load its plugins.

    A variable alone proves nothing: Claude Code inherits it when it is started from the other client.
    """
    if not declared.plugins_key:  # only the hooks of a client with plugins are run by others
        return declared
    if "cursor_version" in payload:
        return get("cursor")
    if "timestamp" in payload and variable("COPILOT_PROJECT_DIR"):
        return get("copilot")
    if "timestamp" in payload and variable("QWEN_PROJECT_DIR"):
        return get("qwen")
    return declared
