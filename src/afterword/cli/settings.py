"""The commands that say how Afterword works here: mode, config, project and semantic."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import click

from afterword.base import folders, program
from afterword.cli.common import (
    TEXT,
    json_option,
    note,
    note_left_out,
    opened,
    print_fields,
    print_json,
    print_table,
    progress,
    require_extra,
    say,
)
from afterword.errors import ConfigError, InvalidError, NotFoundError
from afterword.redaction.redact import safe
from afterword.settings import KEYS, MODES, Settings, known_key, load_settings, system_settings
from afterword.text.clean import counted

_MEANINGS = {
    "on": "memories are recalled and learned",
    "recall-only": "memories are recalled, and nothing is learned",
    "learn-only": "memories are learned, and nothing is recalled",
    "off": "nothing is recalled or learned, and nothing is erased",
}


@click.command()
@click.argument("new", type=click.Choice(MODES, case_sensitive=False), required=False, metavar="[MODE]")
@click.option("--global", "everywhere", is_flag=True, help="For every project that has no mode of its own.")
@json_option
def mode(new: str | None, everywhere: bool, as_json: bool) -> None:
    """Show or set whether agents recall and learn here.

    MODE is on, recall-only, learn-only or off.
    """
    from afterword.workspace import configure

    with opened() as here:
        settings, project = here.settings, here.project
    settings.mode_in(project.key)  # a bad AFTERWORD_MODE stops the command before it changes anything
    if new and everywhere:
        configure.update({"mode": new})
    elif new:
        # Back to normal leaves no entry behind that would outrank a later `mode off --global`.
        usual = system_settings()[0].get("projectModes", {}).get(project.key, settings.mode)
        configure.set_project_mode(project.key, None if new == usual == "on" else new)
    settings = load_settings()
    own_modes = settings.project_modes or {}
    in_force = settings.mode_in(project.key)
    _note_overruled(settings, project.key)
    if as_json:
        print_json({"mode": in_force, "project": own_modes.get(project.key), "global": settings.mode})
        return
    shown = settings.mode if everywhere else own_modes.get(project.key, settings.mode)
    say(f"Afterword is {shown} {'everywhere' if everywhere else 'in ' + project.label}: {_MEANINGS[shown]}.")
    for key, own in own_modes.items():
        if everywhere and own != shown:
            say(f"{key} keeps its own mode, {own}.")
    if folders.variable("AFTERWORD_MODE") and in_force != shown:
        say(f"In this shell, AFTERWORD_MODE makes it {in_force}.")


@click.group()
def config() -> None:
    """Show and change settings."""


@config.command("get")
@click.argument("key")
@json_option
def get_setting(key: str, as_json: bool) -> None:
    """Print the value in force."""
    value = _values(load_settings())[_known(key)]
    if as_json:
        print_json(value)
    else:
        say(_spelled(value))


@config.command("set")
@click.argument("key")
@click.argument("value", type=TEXT)
def set_setting(key: str, value: str) -> None:
    """Save a setting. An empty value unsets it."""
    from afterword.workspace import configure

    key = _known(key)
    wanted = configure.checked({key: _parsed(key, value.strip())})[key]
    configure.update({key: wanted})
    say(f"Unset {key}." if wanted is None else f"Set {key} to {_spelled(wanted)}.")
    if key == "gatewayUrl":
        _note_other_gateway()


@config.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """Show every setting with the value in force."""
    from afterword.workspace import configure

    settings = load_settings()
    values = _values(settings)
    path = settings.folders.config_file
    if as_json:
        print_json(values)
    else:
        rows = [(key, _spelled(value) or "-", KEYS[key].meaning) for key, value in values.items()]
        print_table(("SETTING", "VALUE", "MEANING"), rows)
        note(f"Your settings are in {path}.")
    if settings.locks:
        note(f"Your administrator has locked {', '.join(settings.locks)}.")
    _note_overruled(settings, "")
    for key in configure.unknown_keys(path):
        note(f"{path} has the key {safe(key)}, which is no setting. Correct or remove it.")


def _note_overruled(settings: Settings, project: str) -> None:
    if overruled := settings.overruled_in(project):
        note(f"Afterword: {overruled}")


def _known(key: str) -> str:
    if known := known_key(key):
        return known
    raise ConfigError(f"There is no setting {key}. `afterword config list` shows them.")


def _values(settings: Settings) -> dict[str, Any]:
    """Redacted, since a variable or a file that was edited by hand can put a credential in a URL."""
    values = {key: getattr(settings, KEYS[key].field) for key in KEYS}
    return {key: (safe(value) or None) if isinstance(value, str) else value for key, value in values.items()}


def _parsed(key: str, value: str) -> Any:
    if not value:
        return None
    if key == "caFile":  # hooks run in other folders, where a relative path would name a repository's file
        return os.path.abspath(os.path.expanduser(value))
    if key == "teamProjects":  # a JSON list, or patterns with commas between them
        return [pattern for word in value.strip("[]").split(",") if (pattern := word.strip(" \"'"))]
    if key == "projectModes":
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise ConfigError(
                "projectModes must be a JSON object. `afterword mode` sets one entry."
            ) from None
    return value.lower() if KEYS[key].choices else value


def _spelled(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _note_other_gateway() -> None:
    settings = load_settings()
    if settings.gateway_url and settings.gateway_source != settings.folders.config_file:
        note(f"The gateway in use is still {safe(settings.gateway_url)}, from {settings.gateway_source}.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def project(ctx: click.Context, as_json: bool) -> None:
    """Show which project this folder belongs to, and why."""
    if ctx.invoked_subcommand:
        return
    with opened() as here:
        counts = dict(here.gateway.projects())
    facts = {
        "name": here.project.label,
        "key": here.project.key,
        "reason": here.project.reason,
        "root": here.project.root,
        "mode": here.settings.mode_in(here.project.key),
        "memories": counts.get(here.project.key, 0),
    }
    former = here.project.former if counts.get(here.project.former) else None
    if as_json:
        print_json(facts | {"former": former})
        return
    names = ("Name", "Key", "Known by", "Folder", "Mode", "Memories")
    print_fields(list(zip(names, map(str, facts.values()), strict=True)))
    if former:
        say("\nThis checkout has memories under an earlier key. To bring them here:")
        say(f"  {program.command()} project link {program.typed(former)}")
    if here.project.usual:
        say(f"\nOther clones of this repository are the project {here.project.usual}. To join them:")
        say(f"  {program.command()} project link {program.typed(here.project.key)}")


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that have memories."""
    with opened() as here:
        projects = here.gateway.projects()
    if as_json:
        print_json([summary._asdict() | {"current": summary.key == here.project.key} for summary in projects])
    elif projects:
        rows = [(f"{count:,}", key + " (this one)" * (key == here.project.key)) for key, count in projects]
        print_table(("ACTIVE", "KEY"), rows)
    else:
        say("No project has memories yet.")


@project.command()
@click.argument("old", type=TEXT)
def link(old: str) -> None:
    """Move the memories of the project with key OLD to this one.

    Its mode comes along. With sync, the two become one project on your other machines too.
    """
    from afterword.transfer.sync import projects as syncing
    from afterword.transfer.sync.remotes import configured
    from afterword.workspace import linking
    from afterword.workspace.aliases import Aliases, label_of

    with opened() as here:
        here.project = here.project._replace(news="")  # which this answers
        is_returning = here.project.is_apart and old == here.project.former
        is_joining = old == here.project.key
        new = here.project.usual if is_joining else here.project.key
        if is_returning:  # the project's other checkouts stay where they are
            old, new = new, old
        if not new:
            raise InvalidError("That is this project's own key. `afterword project list` shows the others.")
        moved = here.gateway.move_project(old, new)
        if is_joining:
            Aliases(here.settings.folders, record=True).point(here.project.legacy_key, new)
        elif is_returning:
            linking.rejoin(here)
        elif not (moved or old == here.project.former or old in dict(here.gateway.projects())):
            raise NotFoundError(f"No memories have the key {old}. `afterword project list` shows the keys.")
    Aliases(here.settings.folders, record=True).update(here.project.mark, told="hook cli")
    say(f"Moved {counted(moved, 'memory', 'memories')} to {label_of(new)}.")
    note_left_out(here)
    if mode := syncing.follow(here.settings, old, new):
        say(f"Its mode, {mode}, now holds here.")
    if any(remote.project == old for remote in configured(here.settings.folders)):
        say("Its sharing with teammates is paused. To share this project, run `afterword sync setup` again.")
    if not is_returning:
        syncing.tell_other_machines(here.settings, old, new)


@project.command()
def unlink() -> None:
    """Make this checkout a project of its own.

    What it has saved since it joined the other project comes along, and so does the mode.
    """
    from afterword.workspace import configure, linking

    with opened() as here:
        old, (new, taken) = here.project.key, linking.unlink(here)
        here.project = here.project._replace(news="")  # which this answers
    if mode := (here.settings.project_modes or {}).get(old):
        configure.set_project_mode(new, mode)
    say(f"This folder is now the project {new}, apart from {old}.")
    if taken:
        say(f"It takes along {counted(len(taken), 'memory', 'memories')} saved here.")
    say(f"To join them again: afterword project link {program.typed(old)}")


@click.group()
def semantic() -> None:
    """Recall by meaning as well as by keyword."""


@semantic.command()
@click.argument("model", required=False)
def enable(model: str | None) -> None:
    """Fetch a sentence model and embed what is stored.

    MODEL is a folder, or a name on Hugging Face. The default is Xenova/all-MiniLM-L6-v2 (23 MB).
    """
    settings = load_settings()
    if not settings.has_own_store:
        raise ConfigError(
            "The gateway does the recalling, so nothing is enabled here. "
            "Start it with `afterword serve --semantic-model NAME_OR_FOLDER`."
        )
    require_extra("semantic", "Recall by meaning")
    from afterword.store.semantic import models, setup
    from afterword.store.sqlite import SqliteStore

    found = models.locate(model or models.DEFAULT)
    with contextlib.closing(SqliteStore(settings.folders.database)) as store:
        embedded = setup.enable(store, Path(settings.folders.semantic), found, progress)
    say(f"Recall by meaning is on. Embedded {counted(embedded, 'memory', 'memories')}.")


@semantic.command()
def disable() -> None:
    """Delete the model and the vectors. The memories stay."""
    from afterword.store.semantic import setup

    removed = setup.disable(Path(load_settings().folders.semantic))
    say(
        "Recall by meaning is off; its model and vectors are deleted."
        if removed
        else "Recall by meaning is already off."
    )
