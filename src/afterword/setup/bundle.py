"""What we give a client: its hooks' declarations, for one user or a whole machine, and the skills.

`hooks/` and `skills/` are the one source of the plugin, `install` and `system-config`.
"""

import json
from collections.abc import Callable
from pathlib import Path

from afterword.clients.client import Client
from afterword.setup import commands
from afterword.setup.json_file import Json

PACKAGE = Path(__file__).parents[1]  # afterword/
# An editable install has `hooks/` and `skills/` only in the repository.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent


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
