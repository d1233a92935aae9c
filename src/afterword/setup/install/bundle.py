"""`hooks/` and `skills/`: the one source of the plugin, the installer and `system-config`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from afterword.clients.client import Client

Json = dict[str, Any]

PACKAGE = Path(__file__).parents[2]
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
    return {name: (PACKAGE / "harnesses" / harness.name / name).read_bytes() for name in harness.own_files}
