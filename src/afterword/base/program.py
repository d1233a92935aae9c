"""How messages name our command. Each says `afterword`, and passes through `named` on its way out.

Stored text does not: it says what its author wrote.
"""

import os

from afterword.base import folders

NAME = "afterword"

_PLAIN = "/._-"  # besides letters and digits, what no shell needs quoted


def command() -> str:
    """Give what this user types to run us. The copy that the system's hooks keep is seldom on PATH."""
    if not folders.own_copy():
        return NAME
    ours = os.path.join(folders.current_copy(), "bin", NAME)
    on_path = (os.path.join(folder, NAME) for folder in os.get_exec_path() if os.path.isabs(folder))
    if os.path.realpath(next(filter(os.path.isfile, on_path), "")) == os.path.realpath(ours):
        return NAME
    if all(char.isalnum() or char in _PLAIN for char in ours):
        return ours
    return f"{folders.COPIES}/{folders.CURRENT}/bin/{NAME}"


def typed(*argv: str) -> str:
    """Write a command for the user to type. On Windows, double quotes suit both cmd and PowerShell."""
    import re
    import shlex

    if os.name != "nt":
        return shlex.join(argv)
    return " ".join(word if re.fullmatch(r"[\w+:./\\~-]+", word) else f'"{word}"' for word in argv)


def named(message: str, name: str = "") -> str:
    """Rewrite each command in backticks, such as `afterword doctor`, to start with `name` or `command()`.

    A note that the message quotes, as in noted “Run `afterword doctor` first” [5f0c2a91], stays as it is.
    """
    start = f"`{NAME} "
    if start not in message:
        return message
    import re

    ours = f"`{name or command()} "
    return re.sub(rf"(“.*?” \[|“.*?”)|{start}", lambda found: found[1] or ours, message)
