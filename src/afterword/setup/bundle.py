"""`hooks/` and `skills/`: the one source of the plugin, the installer and `system-config`."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from afterword.clients.client import MAIN_EVENTS, Client
from afterword.errors import InvalidError
from afterword.setup import commands

Json = dict[str, Any]

PACKAGE = Path(__file__).parents[1]
# An editable install has them only in the repository.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent


def declared() -> dict[str, Json]:
    """The handler of each of our events, as the plugin runs it."""
    table = json.loads((ROOT / "hooks" / "hooks.json").read_bytes())["hooks"]
    return {event: groups[0]["hooks"][0] for event, groups in table.items()}


def groups(harness: Client, fields: Callable[[str], Json], *, system: bool = False) -> dict[str, list[Json]]:
    """Our groups for each event that this host has. `fields` gives an event's command, and any overrides."""
    return {
        event: harness.declare(event, handler | fields(event), system=system)
        for event, handler in declared().items()
        if event in harness.events
    }


def skills() -> dict[str, bytes]:
    """Each file of our skills, by its path in a harness's home."""
    paths = sorted(path for path in (ROOT / "skills").rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}


def own_files(harness: Client) -> dict[str, bytes]:
    """What only this harness needs, by its path in its home."""
    return {name: (PACKAGE / "clients" / harness.name / name).read_bytes() for name in harness.own_files}


# MERGED: Hooks for every user of a machine, run through pipx with nothing installed per user.

SYSTEM_TIMEOUT = 120  # seconds; the first run downloads the package

_NAME = r"afterword\s*(?:\[[\w\s,-]+\])?\s*"
_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_VERSION = r"\d+(?:\.\d+)*(?:[.+-]?[a-z][a-z0-9.]*)?"
_RELEASE = r"v?\d+\.\d+\.\d+(?:[.-]?(?:a|b|rc|post)\d+)?"


def system_snippet(harness: Client, spec: str, gateway_url: str = "") -> str:
    """The text to add to the first of the harness's system files."""
    spec = pinned(spec)

    def fields(event: str) -> Json:
        argv = ["pipx", "run", "--spec", spec, commands.PROGRAM]
        argv += commands.arguments(event, harness.name, gateway_url)
        # pipx prefers a __pypackages__ folder in the working directory, which is the user's project.
        return {"command": f"cd / && PYTHONPATH= {commands.for_sh(argv)}", "timeout": SYSTEM_TIMEOUT}

    found = groups(harness, fields, system=True)
    table = {harness.event_name(event): found[event] for event in MAIN_EVENTS}
    if not harness.system_files[0].endswith(".toml"):
        return json.dumps(harness.blank_file() | {"hooks": table}, indent=2)
    return "\n\n".join(_toml(event, group["hooks"][0]) for event, (group,) in table.items())


def pinned(spec: str) -> str:
    """The spec as it must be written to work from `/`. Refuses one whose meaning could change."""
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
