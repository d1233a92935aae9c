"""What we give a client: its hooks' declarations, for one user or a whole machine, and the skills.

`hooks/` and `skills/` are the one source of the plugin, `install` and `system-config`.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from afterword.clients.client import MAIN_EVENTS, Client
from afterword.errors import InvalidError
from afterword.setup import commands
from afterword.setup.json_file import Json

PACKAGE = Path(__file__).parents[1]  # afterword/
# An editable install has `hooks/` and `skills/` only in the repository.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent

SYSTEM_TIMEOUT = 120  # seconds; the first run downloads the package

_NAME = r"afterword\s*(?:\[[\w\s,-]+\])?\s*"
_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_VERSION = r"\d+(?:\.\d+)*(?:[.+-]?[a-z][a-z0-9.]*)?"
_RELEASE = r"v?\d+\.\d+\.\d+(?:[.-]?(?:a|b|rc|post)\d+)?"


def skills() -> dict[str, bytes]:
    """Read each file of our skills, by its path in a client's home."""
    paths = sorted(path for path in (ROOT / "skills").rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}


def own_files(client: Client) -> dict[str, bytes]:
    """Read the files that only this client needs, by their paths in its home."""
    return {name: (PACKAGE / "clients" / Path(name).name).read_bytes() for name in client.own_files}


def declared() -> dict[str, Json]:
    """Read the handler of each of our events, as the plugin runs it."""
    table = json.loads((ROOT / "hooks" / "hooks.json").read_bytes())["hooks"]
    return {event: groups[0]["hooks"][0] for event, groups in table.items()}


def groups(client: Client, fields: Callable[[str], Json], *, system: bool = False) -> dict[str, list[Json]]:
    """Declare our groups for each event that the client has. `fields` gives the command and any overrides."""
    return {
        event: client.declare(event, handler | fields(event), system=system)
        for event, handler in declared().items()
        if event in client.events
    }


def wanted_groups(client: Client) -> dict[str, list[Json]]:
    """Declare what `install` puts in the hooks file, by the client's event names."""
    launcher = str(Path(client.home(), commands.LAUNCHER))
    # Codex trusts a command by its text, so uninstalling and installing again must give 0.1.0's.
    home = "" if client.trusts_by_position else commands.user_home()

    def fields(event: str) -> Json:
        argv = [launcher, *commands.arguments(event, client.name)]
        if commands.WINDOWS:
            return {"command": commands.for_powershell(argv, home), "shell": "powershell"}
        return {"command": commands.for_sh(argv, home)}

    found = groups(client, fields)
    return {client.event_name(event): found[event] for event in found}


def system_snippet(client: Client, spec: str, gateway_url: str = "") -> str:
    """Write the text for the client's first system file: hooks that every user runs through pipx."""
    spec = pinned(spec)

    def fields(event: str) -> Json:
        argv = ["pipx", "run", "--spec", spec, commands.PROGRAM]
        argv += commands.arguments(event, client.name, gateway_url)
        # pipx prefers a __pypackages__ folder in the working directory, which is the user's project.
        return {"command": f"cd / && PYTHONPATH= {commands.for_sh(argv)}", "timeout": SYSTEM_TIMEOUT}

    found = groups(client, fields, system=True)
    table = {client.event_name(event): found[event] for event in MAIN_EVENTS}
    if not client.system_files[0].endswith(".toml"):
        return json.dumps(client.blank_file() | {"hooks": table}, indent=2)
    return "\n\n".join(_toml(event, group["hooks"][0]) for event, (group,) in table.items())


def pinned(spec: str) -> str:
    """Rewrite the spec to work from `/`. Refuses one whose meaning could change, such as a branch."""
    spec = spec.strip()
    if not spec.isprintable() or spec.startswith("-"):
        raise InvalidError("--spec holds a control character or starts with a dash. Give a package spec.")
    named = re.match(rf"{_NAME}@\s*", spec, re.IGNORECASE)
    location = spec[named.end() :] if named else spec
    try:
        url = urlsplit(location)
    except ValueError:
        url = urlsplit("")
    if url.password or (url.username and url.scheme.endswith(("http", "https"))):
        raise InvalidError("--spec holds a credential, which every user could read. Give it without one.")
    if url.scheme.startswith("git+"):
        is_pinned = bool(re.search(rf"@({_COMMIT}|{_RELEASE})$", url.path))
    else:
        archive = rf"(\.whl|(?<!\w)({_COMMIT}|{_RELEASE})\.(tar\.gz|zip))$"
        is_pinned = bool(re.search(archive, url.path)) and "/refs/heads/" not in url.path
        if is_pinned and not url.scheme and not named:
            return os.path.abspath(os.path.expanduser(spec))
    if not (is_pinned or re.fullmatch(rf"{_NAME}===?\s*{_VERSION}", spec, re.IGNORECASE)):
        raise InvalidError(
            "--spec must be pinned to one artefact, not a bare name, a range, a folder or a branch. Give a "
            "wheel's path or URL, git+URL@COMMIT with the full hash, or afterword==VERSION."
        )
    return spec


def _toml(event: str, handler: Json) -> str:
    # JSON's strings and integers are TOML's too.
    pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in handler.items())
    return "\n".join([f"[[hooks.{event}]]", f"[[hooks.{event}.hooks]]", *pairs])
