"""The program that people run."""

import os
import sys


def _isolate() -> None:
    """Import nothing from `PYTHONPATH` or the working folder: with `PYTHONPATH=src`, those are the project's.

    This runs before any library is imported. The folders of Python itself and of this package stay.
    """
    named = set(map(os.path.abspath, (os.curdir, *os.environ.pop("PYTHONPATH", "").split(os.pathsep))))
    ours = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    pythons = tuple(os.path.join(prefix, "lib", "").lower() for prefix in (sys.prefix, sys.base_prefix))
    foreign = {path for path in named if not path.lower().startswith(pythons)}
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) not in foreign]
    if ours in foreign:
        sys.path.append(ours)


if sys.argv[1:2] == ["mcp"]:  # which a client starts in the project's folder, with the user's variables
    _isolate()
