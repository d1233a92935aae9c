"""Our hooks in a client's settings: find them, put them in and take them out, moving nobody else's."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from afterword.clients.client import Client, object_at
from afterword.clients.config import layers, lookup
from afterword.setup import bundle, commands
from afterword.setup.json_file import Json, JsonFile, Place

EMPTY_GROUP: Json = {"hooks": []}
IDLE_HANDLER: Json = {"type": "command", "command": "exit 0"}

_ROUTES = {
    "user": "your own settings",
    "project": "the project's settings",
    "system": "the system's settings",
    "plugin": "the plugin",
    "npm": "the npm package",
}

CommandTest = Callable[[str], bool]


class Entry(NamedTuple):
    """One command in a table of hooks."""

    event: str  # the client's name for it
    group: int  # where the client has no groups, each handler counts as one
    position: int
    command: str


class Registration(NamedTuple):
    """A memory hook that a client was told to run, by the user, a project, a plugin or the system."""

    route: str  # one of `_ROUTES`
    file: str
    event: str  # our name for it
    command: str
    matcher: str = ""

    @property
    def place(self) -> str:
        return f"by {_ROUTES[self.route]} in {self.file}"


class HooksFile(JsonFile):
    """The file in a client's home that `install` writes its hooks to."""

    def __init__(self, client: Client) -> None:
        path = Path(client.home(), client.hooks_file)
        super().__init__(
            path, client.blank_file(), takes_comments=client.takes_comments, takes_last_commas=False
        )
        self.client = client
        self.notes: list[str] = []
        if not isinstance(self.json.value, dict):
            raise self.unusable("does not hold a JSON object")
        table = self.settings.get("hooks", {})
        if not isinstance(table, dict):
            raise self.unusable('has a "hooks" that is not an object')
        for event in client.events.values():
            if not isinstance(table.get(event, []), list):
                raise self.unusable(f'has a "{event}" that is not an array')

    @property
    def settings(self) -> Json:
        settings: Json = self.json.value
        return settings

    def find(self, is_match: CommandTest) -> list[Entry]:
        found = entries(self.settings, has_groups=self.client.has_groups)
        return [entry for entry in found if is_match(entry.command)]

    def is_blank(self) -> bool:
        """Tell whether it holds nothing of the user's, not even a comment."""
        return self.settings == self.client.blank_file() and "/" not in self.json.text

    def empty_parts(self) -> list[str]:
        table = self.settings.get("hooks")
        return (
            ["hooks"] if table == {} else [event for event, groups in (table or {}).items() if groups == []]
        )

    def merge(self, wanted: dict[str, list[Json]], is_replaced: CommandTest, keep: Collection[str]) -> None:
        """Make the one-handler groups in `wanted` the only entries that match.

        What this empties is removed, unless it is in `keep`, which comes from `empty_parts`.
        """
        spare, missing = self.find(is_replaced), []
        for event, groups in wanted.items():
            for group in groups:
                candidates = [entry for entry in spare if entry.event == event]
                if entry := self._place_for(group, groups, candidates):
                    self._update(entry, group)
                    spare.remove(entry)
                else:
                    missing.append((event, group))
        for entry in reversed(spare):
            self._remove(entry, keep)
        for event, group in missing:
            self.add(("hooks", event), [group])

    def _place_for(self, group: Json, siblings: list[Json], entries: list[Entry]) -> Entry | None:
        """Choose the entry that has the group's matcher, else the first that has none of its siblings'."""
        matchers = {
            entry: self.settings["hooks"][entry.event][entry.group].get("matcher") for entry in entries
        }
        same = [entry for entry in entries if matchers[entry] == group.get("matcher") is not None]
        taken = [sibling["matcher"] for sibling in siblings if "matcher" in sibling]
        return next(iter(same or [entry for entry in entries if matchers[entry] not in taken]), None)

    def _update(self, entry: Entry, group: Json) -> None:
        place: Place = ("hooks", entry.event, entry.group)
        current = self.settings["hooks"][entry.event][entry.group]
        if not self.client.has_groups:
            wanted = _keep_spelling(entry, group)
        elif len(current["hooks"]) == 1:
            wanted = group | {"hooks": [_keep_spelling(entry, group["hooks"][0])]}
        else:  # the user shares this group, and its matcher is theirs
            place, current = (*place, "hooks", entry.position), current["hooks"][entry.position]
            wanted = _keep_spelling(entry, group["hooks"][0])
        if current != wanted:
            self.json.replace(place, wanted)

    def _remove(self, entry: Entry, keep: Collection[str]) -> None:
        groups = self.settings["hooks"][entry.event]
        handlers = groups[entry.group]["hooks"] if self.client.has_groups else []
        place = ("hooks", entry.event, entry.group)
        holds_places = self.client.trusts_by_position
        if holds_places and entry.position < len(handlers) - 1:
            self.json.replace((*place, "hooks", entry.position), IDLE_HANDLER)
            self.notes.append(
                f"An idle `exit 0` holds our place in a {entry.event} group that you share, so that "
                f"{self.client.title} still trusts the hooks after it. It needs no approval."
            )
        elif len(handlers) > 1:
            self.json.remove((*place, "hooks", entry.position))
        elif holds_places and entry.group < len(groups) - 1:
            self.json.replace(place, EMPTY_GROUP)
        else:
            self.json.remove(place)
            if not self.settings["hooks"][entry.event] and entry.event not in keep:
                self.json.remove(("hooks", entry.event))
            if not self.settings["hooks"] and "hooks" not in keep:
                self.json.remove(("hooks",))


def _keep_spelling(entry: Entry, handler: Json) -> Json:
    """Keep the entry's command if it only spells the home folder differently, as `~` for `$HOME`.

    Codex trusts a command by its text, and other machines may share the file.
    """
    is_same = commands.is_same(entry.command, handler["command"], commands.user_home())
    return handler | {"command": entry.command} if is_same else handler


def entries(settings: Json, *, has_groups: bool = True) -> Iterator[Entry]:
    """List the commands in a client's settings. What has another shape is passed over."""
    table = settings.get("hooks")
    for event, groups in table.items() if isinstance(table, dict) else ():
        for number, group in _objects(groups):
            for position, handler in _objects(group.get("hooks") if has_groups else [group]):
                if isinstance(command := handler.get("command"), str):
                    yield Entry(event, number, position, command)


def _objects(items: Any) -> list[tuple[int, Json]]:
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []


def registrations(client: Client, cwd: str = "") -> list[Registration]:
    """List the memory hooks that the client has everywhere or, given a folder, in that one."""
    ours = {theirs: event for event, theirs in client.events.items()}
    found, plugins = [], {}
    for route, path, settings in layers(client, cwd):
        for entry in entries(settings, has_groups=client.has_groups):
            is_npm = commands.runs_npm_package(entry.command)
            if entry.event in ours and (is_npm or commands.runs_ours(entry.command)):
                matcher = str(settings["hooks"][entry.event][entry.group].get("matcher") or "")
                found.append(
                    Registration("npm" if is_npm else route, path, ours[entry.event], entry.command, matcher)
                )
        # The last file to name a plugin decides. Claude Code keeps a switch for each, and Codex a table.
        for name, state in object_at(settings, client.plugins_key).items():
            if name.startswith("afterword@"):
                plugins[name] = "" if state is False or lookup(state, "enabled") is False else path
    for path in filter(None, plugins.values()):
        declared = [pair for pair in bundle.declared().items() if pair[0] in client.events]
        found += [Registration("plugin", path, event, handler["command"]) for event, handler in declared]
    return found


def routes(client: Client) -> set[str]:
    """Name the routes by which the client has a memory hook in every folder, such as {"user", "plugin"}."""
    return {hook.route for hook in registrations(client)}


def switched_off(client: Client, in_use: set[str], cwd: str) -> Iterator[tuple[str, str]]:
    """List each file and key that stops the hooks of these routes from running.

    Of one owner's files the last decides, as `settings.local.json` does over `settings.json`. Whether a
    project can undo the user's switch depends on the client and on trust, so that one is always named.
    """
    found = layers(client, cwd)
    for key, off in client.off_switches:
        deciding = {
            owner: (path, value)
            for owner, path, settings in found
            if (value := lookup(settings, *key.split("."))) is not None
        }
        for owner, (path, value) in deciding.items():
            # Only an administrator can allow managed hooks alone, and the system's own are managed.
            spares_ours = "managed" in key.lower() and (owner != "system" or "system" in in_use)
            if value is off and not spares_ours:
                yield path, key
