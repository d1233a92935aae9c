"""The promote command: move proven notes into an instruction file or a skill."""

import os

import click

from afterword import clients
from afterword.cli.common import TEXT, opened, say, say_verbatim
from afterword.cli.describe import quoted
from afterword.text.clean import counted
from afterword.workspace import names
from afterword.workspace.workspace import Workspace


@click.command()
@click.argument("ids", nargs=-1, type=TEXT, metavar="ID...")
@click.option("--to", "path", metavar="FILE", help="Append them to this instruction file, such as AGENTS.md.")
@click.option("--skill", type=TEXT, metavar="NAME", help="Write them as a skill, where your agents find it.")
@click.option("--description", type=TEXT, default="", help="When an agent should use the skill.")
@click.option("--dry-run", is_flag=True, help="Show what would be written, and write nothing.")
def promote(
    ids: tuple[str, ...], path: str | None, skill: str | None, description: str, dry_run: bool
) -> None:
    """Write notes into an instruction file or a skill.

    The notes stay in the memory, for the agents that do not load the file.
    With no arguments, this lists the notes that are most worth it.
    """
    from afterword.clients.config import present
    from afterword.transfer import promoting, skills

    if not ids and path is None and skill is None:
        with opened() as here:
            if not suggest(here):
                say(f"No note that your files lack has been needed in {promoting.LEAST_NEEDED} sessions yet.")
        return
    if not ids or (path is None) == (skill is None):
        raise click.UsageError("Give the notes' ids, and either --to FILE or --skill NAME.")
    if description and skill is None:
        raise click.UsageError("--description goes with --skill.")
    with opened(record=not dry_run) as here:
        notes = list({note.id: note for note in (names.find(here, id) for id in ids)}.values())
        readers = present() or clients.every()
        if path is not None:
            done = promoting.to_file(here, readers, notes, os.path.expanduser(path), dry_run=dry_run)
        else:
            done = skills.to_skill(here, readers, notes, skill or "", description, dry_run=dry_run)
    verbs = ("Added to", "Would add to") if skill is None else ("Wrote", "Would write")
    heading = f"{verbs[dry_run]} {', '.join(done.paths)}:" if done.text else "Nothing was written."
    say_verbatim("\n".join(filter(None, (heading, done.text.strip("\n"), *done.remarks))))


def suggest(here: Workspace, lead: str = "") -> bool:
    """Print the notes that are most worth promoting, and tell whether there are any."""
    from afterword.transfer.promoting import suggested

    notes = suggested(here.gateway, here.project.key, here.project.root)
    if notes:
        say(f"{lead}Needed most, and in none of your instruction files or skills:")
        for note in notes:
            say_verbatim(f"  {quoted(note)} ({counted(note.needed, 'session')})")
        say("Write them down with `afterword promote ID... --to AGENTS.md`, or with `--skill NAME`.")
    return bool(notes)
