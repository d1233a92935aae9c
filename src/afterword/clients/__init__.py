"""The coding agents that Afterword serves, and which of them has started this process, and how.

A hook imports only the one that called it. To add one, copy `gemini.py`, which holds the `Client` record,
and add its name to NAMES. If its past sessions can be read, copy `gemini_history.py` too.
"""

import os

from afterword.base.folders import variable
from afterword.base.lean import Callable, digest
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
_GENERATIONS = 5  # between a hook and its client: a launcher, and a shell or two
_STARTED = 19  # the place of a process's start time in `_status`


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


def agents_variable() -> str:
    """Name the variable, if any, which shows that what this process prints may go to a model."""
    return next(filter(variable, _SHELL_VARIABLES), "")


def is_scripted(program: str, has_prompt: Callable[[list[str]], bool] = lambda arguments: False) -> bool:
    """Tell whether the client was run with `-p`, or with a pipe at either end other than an editor's."""
    arguments, at_terminal = running(program)
    flags = {argument.partition("=")[0] for argument in arguments}
    if flags & {"-p", "--prompt", "--print"} or has_prompt(arguments):
        return True
    return not (at_terminal or flags & {"--acp", "--experimental-acp"})


def running(program: str) -> tuple[list[str], bool]:
    """Give the arguments of the client that started us, and whether its input and output are both a terminal.

    A program that is not found counts as run at a terminal with no arguments.
    """
    try:
        pid, arguments = _ancestor(program)
        ends = [os.readlink(f"/proc/{pid}/fd/{number}") for number in (0, 1)]
    except OSError:
        return [], True
    return arguments, all(end.startswith(("/dev/pts/", "/dev/tty")) for end in ends)


def process_of(program: str) -> str:
    """Name the process of the client that started us, for `has_exited`. Empty if it is not found."""
    try:
        pid, _ = _ancestor(program)
        return f"{_pid_space()} {pid} {_status(pid)[_STARTED]}"
    except OSError:
        return ""


def has_exited(process: str) -> bool:
    """Tell whether it is known to have. A process in another container or on another machine is not."""
    try:
        space, pid, started = process.split()
        if space != _pid_space():
            return False
        status = _status(int(pid)) if os.path.exists(f"/proc/{pid}") else None
    except (OSError, ValueError):
        return False
    return status is None or status[0] == "Z" or status[_STARTED] != started


def _ancestor(program: str) -> tuple[int, list[str]]:
    """Find the program, or a script of its name, among the processes that started this one. Needs /proc."""
    pid = os.getppid()
    for _ in range(_GENERATIONS):
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")[:-1]
        for place in [place for place, word in enumerate(words) if not word.startswith("-")][:2]:
            if os.path.splitext(os.path.basename(words[place]))[0] == program:
                return pid, words[place + 1 :]
        pid = int(_status(pid)[1])
    raise ProcessLookupError


def _status(pid: int) -> list[str]:
    with open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].decode().split()


def _pid_space() -> str:
    with open("/proc/sys/kernel/hostname", "rb") as file:
        return digest(os.fsdecode(file.read()), os.readlink("/proc/self/ns/pid"))[:16]
