"""The project command: which project a folder belongs to, and how to join two."""

import click

from afterword import config_schema
from afterword.cli.common import TEXT, json_option, opened, print_json, print_table, say
from afterword.cli.describe import print_fields
from afterword.errors import InvalidError, NotFoundError
from afterword.text.clean import counted


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def project(ctx: click.Context, as_json: bool) -> None:
    """Show which project this folder belongs to, and why."""
    if ctx.invoked_subcommand:
        return
    with opened() as (settings, here, gateway):
        counts = dict(gateway.projects())
    facts = {
        "name": here.label,
        "key": here.key,
        "reason": here.reason,
        "root": here.root,
        "mode": settings.mode_in(here.key),
        "memories": counts.get(here.key, 0),
    }
    if as_json:
        print_json(facts)
        return
    print_fields([(name.capitalize(), str(value)) for name, value in facts.items()])


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that have memories."""
    with opened() as (_, here, gateway):
        projects = gateway.projects()
    if as_json:
        print_json([summary._asdict() | {"current": summary.key == here.key} for summary in projects])
    elif projects:
        rows = [(f"{count:,}", key + " (this one)" * (key == here.key)) for key, count in projects]
        print_table(("ACTIVE", "KEY"), rows)
    else:
        say("No project has memories yet.")


@project.command()
@click.argument("old", type=TEXT)
def link(old: str) -> None:
    """Move the memories of the project with key OLD to this one."""
    with opened() as (settings, here, gateway):
        if old == here.key:
            raise InvalidError("That is this project's own key. `afterword project list` shows the others.")
        moved = gateway.move_project(old, here.key) if old.strip() else 0
    if not moved:
        raise NotFoundError(
            f"No memories have the project key {old}. `afterword project list` shows the keys."
        )
    say(f"Moved {counted(moved, 'memory', 'memories')} to {here.label}.")
    modes = settings.project_modes or {}
    if old in modes and here.key not in modes:
        config_schema.set_project_mode(here.key, modes[old])
        say(f"Its mode, {modes[old]}, now holds here.")
