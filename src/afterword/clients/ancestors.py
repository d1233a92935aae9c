"""The processes that started this one, as far as Linux's /proc tells."""

import os

from afterword.base.lean import NamedTuple

_GENERATIONS = 5  # a launcher, a shell or two, and the client


class Ancestor(NamedTuple):
    arguments: list[str]  # those after the program's name
    at_terminal: bool  # both its input and its output


def running(program: str) -> Ancestor | None:
    """The nearest ancestor that is this program, or an interpreter that runs a script of this name."""
    pid = os.getppid()
    try:
        for _ in range(_GENERATIONS):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read()).split("\0")[:-1]
            for place in [place for place, word in enumerate(words) if not word.startswith("-")][:2]:
                if os.path.splitext(os.path.basename(words[place]))[0] == program:
                    ends = [os.readlink(f"/proc/{pid}/fd/{number}") for number in (0, 1)]
                    return Ancestor(
                        words[place + 1 :], all(end.startswith(("/dev/pts/", "/dev/tty")) for end in ends)
                    )
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        pass
    return None
