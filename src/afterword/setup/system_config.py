"""What `system-config` prints: hooks for every user of a machine, who need only pipx."""

import json
import os
import re
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from afterword.clients.client import MAIN_EVENTS, Client
from afterword.errors import InvalidError
from afterword.setup import bundle, commands, rollout
from afterword.setup.json_file import Json

TIMEOUT = 120  # seconds; the first run downloads the package

_NAME = r"afterword\s*(?:\[[\w\s,-]+\])?\s*"
_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_VERSION = r"\d+(?:\.\d+)*(?:[.+-]?[a-z][a-z0-9.]*)?"
_RELEASE = r"v?\d+\.\d+\.\d+(?:[.-]?(?:a|b|rc|post)\d+)?"


def snippet(
    client: Client, spec: str, *, constraints: str, gateway_url: str, personal_notes: bool, strict: bool
) -> str:
    """Write the text for the client's first system file. `strict` leaves the three main events."""
    spec = pinned(spec)
    if constraints and not _checked("--constraints", constraints).scheme:
        constraints = _absolute(constraints).as_uri()

    def fields(event: str) -> Json:
        arguments = commands.arguments(event, client.name, gateway_url, personal_notes=personal_notes)
        return {"command": rollout.hook_command(spec, constraints, arguments), "timeout": TIMEOUT}

    found = bundle.groups(client, fields, system=True)
    table = {client.event_name(event): found[event] for event in (MAIN_EVENTS if strict else found)}
    if not client.system_files[0].endswith(".toml"):
        return json.dumps(client.blank_file() | {"hooks": table}, indent=2)
    return "\n\n".join(_toml(event, group) for event, groups in table.items() for group in groups)


def pinned(spec: str) -> str:
    """Rewrite the spec to work from `/`. Refuses one whose meaning could change, such as a branch."""
    spec = spec.strip()
    _checked("--spec", spec)
    named = re.match(rf"{_NAME}@\s*", spec, re.IGNORECASE)
    location = spec[named.end() :] if named else spec
    url = _checked("--spec", location)
    if url.scheme.startswith("git+"):
        is_pinned = bool(re.search(rf"@({_COMMIT}|{_RELEASE})$", url.path))
    else:
        archive = rf"(\.whl|(?<!\w)({_COMMIT}|{_RELEASE})\.(tar\.gz|zip))$"
        is_pinned = bool(re.search(archive, url.path)) and "/refs/heads/" not in url.path
        if is_pinned and not url.scheme:
            return named[0] + _absolute(location).as_uri() if named else str(_absolute(spec))
    if not (is_pinned or re.fullmatch(rf"{_NAME}===?\s*{_VERSION}", spec, re.IGNORECASE)):
        raise InvalidError(
            "--spec must be pinned to one artefact, not a bare name, a range, a folder or a branch. Give a "
            "wheel's path or URL, git+URL@COMMIT with the full hash, or afterword==VERSION."
        )
    return spec


def _checked(option: str, location: str) -> SplitResult:
    """Split an option's path or URL. Refuses what does not belong in a command that every user can read."""
    if not location.isprintable() or location.startswith("-"):
        raise InvalidError(f"{option} holds a control character or starts with a dash. Correct it.")
    try:
        url = urlsplit(location)
    except ValueError:
        return urlsplit("")
    if url.password or (url.username and url.scheme.endswith(("http", "https"))):
        raise InvalidError(f"{option} holds a credential, which every user could read. Give it without one.")
    return url


def _absolute(path: str) -> Path:
    """Make a path mean the same from `/`. It need not exist here, only on the users' machines."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def _toml(event: str, group: Json) -> str:
    def pairs(table: Json) -> list[str]:  # JSON's strings and integers are TOML's too
        return [f"{key} = {json.dumps(table[key], ensure_ascii=False)}" for key in table if key != "hooks"]

    return "\n".join(
        [f"[[hooks.{event}]]", *pairs(group), f"[[hooks.{event}.hooks]]", *pairs(group["hooks"][0])]
    )
