"""A client's hooks file: put our entries in, take them out, and move nobody else's."""

import codecs
import glob
import json
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from afterword.clients.client import Client
from afterword.clients.config import lookup, read_settings
from afterword.errors import InvalidError
from afterword.setup import bundle, changes, commands
from afterword.setup.bundle import Json
from afterword.setup.json_file import JsonText

EMPTY_GROUP: Json = {"hooks": []}
IDLE_HANDLER: Json = {"type": "command", "command": "exit 0"}

CommandTest = Callable[[str], bool]


class Entry(NamedTuple):
    """One command in a table of hooks."""

    event: str  # the host's name
    group: int  # where the client has no groups, each handler counts as one
    position: int
    command: str


def entries(settings: Json, *, has_groups: bool = True) -> Iterator[Entry]:
    """The commands in a client's settings. What has another shape is passed over."""
    table = settings.get("hooks")
    for event, groups in table.items() if isinstance(table, dict) else ():
        for number, group in _objects(groups):
            for position, handler in _objects(group.get("hooks") if has_groups else [group]):
                if isinstance(command := handler.get("command"), str):
                    yield Entry(event, number, position, command)


def _objects(items: Any) -> list[tuple[int, Json]]:
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []


class HooksFile:
    """Edits stay in memory; `change()` is what they add up to."""

    def __init__(self, harness: Client, home: Path) -> None:
        self.harness = harness
        self.path = home / harness.hooks_file
        self.before = changes.read(self.path)
        self.has_bom = (self.before or b"").startswith(codecs.BOM_UTF8)
        self.notes: list[str] = []
        self._json = self._parse()
        self._original = self._json.text

    @property
    def settings(self) -> Json:
        settings: Json = self._json.value
        return settings

    def change(self, *, drop_bom: bool = False) -> changes.Change:
        if self._json.text == self._original and not drop_bom:
            return changes.Change(self.path, self.before, self.before)
        bom = codecs.BOM_UTF8 if self.has_bom and not drop_bom else b""
        return changes.Change(self.path, self.before, bom + self._json.text.encode())

    def find(self, is_match: CommandTest) -> list[Entry]:
        found = entries(self.settings, has_groups=self.harness.has_groups)
        return [entry for entry in found if is_match(entry.command)]

    def is_blank(self) -> bool:
        """Whether it holds nothing of the user's, not even a comment."""
        return self.settings == self.harness.blank_file() and "/" not in self._json.text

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
                if entry := self._place_for(
                    group, groups, [entry for entry in spare if entry.event == event]
                ):
                    (self._update if self.harness.has_groups else self._update_handler)(entry, group)
                    spare.remove(entry)
                else:
                    missing.append((event, group))
        for entry in reversed(spare):
            self._remove(entry, keep)
        for event, group in missing:
            self._add(event, group)

    def _place_for(self, group: Json, siblings: list[Json], entries: list[Entry]) -> Entry | None:
        """The entry that has the group's matcher, else the first that has none of its siblings'."""
        matchers = {
            entry: self.settings["hooks"][entry.event][entry.group].get("matcher") for entry in entries
        }
        same = [entry for entry in entries if matchers[entry] == group.get("matcher") is not None]
        taken = [sibling["matcher"] for sibling in siblings if "matcher" in sibling]
        return next(iter(same or [entry for entry in entries if matchers[entry] not in taken]), None)

    def _parse(self) -> JsonText:
        try:
            text = (self.before or b"").decode("utf-8-sig")
            blank = json.dumps(self.harness.blank_file(), indent=2) + "\n"
            parsed = JsonText(text if text.strip() else blank, takes_comments=self.harness.takes_comments)
        except json.JSONDecodeError as error:
            faults = "trailing commas" if self.harness.takes_comments else "comments and trailing commas"
            raise self._unusable(
                f"is not plain JSON ({error.msg} at line {error.lineno}; {faults} count)"
            ) from None
        except (ValueError, RecursionError):
            raise self._unusable("is not UTF-8 JSON of a usable depth") from None
        if not isinstance(parsed.value, dict):
            raise self._unusable("does not hold a JSON object")
        table = parsed.value.get("hooks", {})
        if not isinstance(table, dict):
            raise self._unusable('has a "hooks" that is not an object')
        for event in self.harness.events.values():
            if not isinstance(table.get(event, []), list):
                raise self._unusable(f'has a "{event}" that is not an array')
        return parsed

    def _unusable(self, cause: str) -> InvalidError:
        return InvalidError(f"{self.path} {cause}. Correct it and try again.")

    def _add(self, event: str, group: Json) -> None:
        if "hooks" not in self.settings:
            self._json.append((), {}, "hooks")
        if event not in self.settings["hooks"]:
            self._json.append(("hooks",), [], event)
        self._json.append(("hooks", event), group)

    def _update(self, entry: Entry, group: Json) -> None:
        group = group | {"hooks": [_as_spelt(entry, group["hooks"][0])]}
        current = self.settings["hooks"][entry.event][entry.group]
        place = ("hooks", entry.event, entry.group)
        if len(current["hooks"]) == 1:
            if current != group:
                self._json.replace(place, group)
        elif current["hooks"][entry.position] != group["hooks"][0]:  # shared: its matcher is the user's
            self._json.replace((*place, "hooks", entry.position), group["hooks"][0])

    def _update_handler(self, entry: Entry, handler: Json) -> None:
        handler = _as_spelt(entry, handler)
        if self.settings["hooks"][entry.event][entry.group] != handler:
            self._json.replace(("hooks", entry.event, entry.group), handler)

    def _remove(self, entry: Entry, keep: Collection[str]) -> None:
        groups = self.settings["hooks"][entry.event]
        handlers = groups[entry.group]["hooks"] if self.harness.has_groups else []
        place = ("hooks", entry.event, entry.group)
        holds_places = self.harness.trusts_by_position
        if holds_places and entry.position < len(handlers) - 1:
            self._json.replace((*place, "hooks", entry.position), IDLE_HANDLER)
            self.notes.append(
                f"An idle `exit 0` holds our place in a {entry.event} group that you share, so that "
                f"{self.harness.title} still trusts the hooks after it. It needs no approval."
            )
        elif len(handlers) > 1:
            self._json.remove((*place, "hooks", entry.position))
        elif holds_places and entry.group < len(groups) - 1:
            self._json.replace(place, EMPTY_GROUP)
        else:
            self._json.remove(place)
            if not self.settings["hooks"][entry.event] and entry.event not in keep:
                self._json.remove(("hooks", entry.event))
            if not self.settings["hooks"] and "hooks" not in keep:
                self._json.remove(("hooks",))


def _as_spelt(entry: Entry, handler: Json) -> Json:
    """Codex trusts a command by its text, and other machines may rely on how the user spells their home."""
    is_same = commands.is_same(entry.command, handler["command"], commands.user_home())
    return handler | {"command": entry.command} if is_same else handler


# MERGED: Everywhere that a client may have been told to run a memory hook: by the user, a plugin or the system.


class Registration(NamedTuple):
    route: str  # user, system, plugin or npm
    file: str
    event: str  # ours
    command: str
    matcher: str = ""


def registrations(harness: Client) -> list[Registration]:
    ours = {theirs: event for event, theirs in harness.events.items()}
    found = []
    for route, path in _files(harness):
        settings = read_settings(path)
        for entry in entries(settings, has_groups=harness.has_groups):
            is_npm = commands.runs_npm_package(entry.command)
            if entry.event in ours and (is_npm or commands.runs_ours(entry.command)):
                matcher = str(settings["hooks"][entry.event][entry.group].get("matcher") or "")
                found.append(
                    Registration("npm" if is_npm else route, path, ours[entry.event], entry.command, matcher)
                )
        if _enables_plugin(lookup(settings, harness.plugins_key)):
            declared = [pair for pair in bundle.declared().items() if pair[0] in harness.events]
            found += [Registration("plugin", path, event, handler["command"]) for event, handler in declared]
    return found


def switched_off(harness: Client, routes: set[str]) -> Iterator[tuple[str, str]]:
    """Each file and key that stops the hooks of these routes from running."""
    for _, path in _files(harness):
        settings = read_settings(path)
        for key, value in harness.off_switches:
            spares_ours = "managed" in key.lower() and "system" in routes
            if lookup(settings, *key.split(".")) is value and not spares_ours:
                yield path, key


def _files(harness: Client) -> list[tuple[str, str]]:
    home = harness.home()
    user = dict.fromkeys([os.path.join(home, harness.hooks_file), harness.mcp_file(home)])
    system = [path for pattern in harness.system_files for path in sorted(glob.glob(pattern))]
    return [*(("user", path) for path in user), *(("system", path) for path in system)]


def _enables_plugin(plugins: Any) -> bool:
    """Claude Code keeps a switch for each plugin, and Codex a table."""
    return isinstance(plugins, dict) and any(
        name.startswith("afterword@") and state is not False and lookup(state, "enabled") is not False
        for name, state in plugins.items()
    )
