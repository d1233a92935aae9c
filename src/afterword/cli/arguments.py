"""Arguments that several commands take."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import click

from afterword.cli.common import TEXT
from afterword.memory.model import KINDS
from afterword.workspace.placement import CURRENT

KIND = click.Choice(KINDS, case_sensitive=False)
memory_id = click.argument("id", type=TEXT)
all_option = click.option("--all", "all_projects", is_flag=True, help="In all projects, not only this one.")


class TextCommand(click.Command):
    """In `--branch "CI runs on Drone"` the words are the text, since no branch has a space in its name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for place, (word, following) in enumerate(pairwise(args)):
            if word == "--branch" and " " in following:
                args[place] = f"--branch={CURRENT}"
        return super().parse_args(ctx, args)


def place_options(command: Callable[..., None]) -> Any:
    """Where a note holds, for a `TextCommand`."""
    for option in (
        click.option(
            "--path", type=TEXT, metavar="FOLDER", help="It holds in this folder of the checkout only."
        ),
        click.option(
            "--branch",
            type=TEXT,
            is_flag=False,
            flag_value=CURRENT,
            metavar="[NAME]",
            help="It holds on this branch only: by default, the one that is checked out.",
        ),
        click.option(
            "--scope", type=TEXT, metavar="SCOPE", help="project (all of it), global or agent:NAME."
        ),
        click.option("--global", "everywhere", is_flag=True, help="It holds in all your projects."),
    ):
        command = option(command)
    return command


def chosen_scope(scope: str | None, *, everywhere: bool) -> str | None:
    if everywhere and scope not in (None, "global"):
        raise click.UsageError("Give --global or --scope, not both.")
    return "global" if everywhere else scope


def words_command(name: str, *, may_be_a_flag: bool = False) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose argument is free text: quotes are optional, and it may start with a dash.

    A word such as `--force` is taken for a mistyped option, unless `may_be_a_flag` and it is all the text.
    """

    def join(ctx: click.Context, _: click.Parameter, words: tuple[str, ...]) -> str:
        for word in () if may_be_a_flag and len(words) == 1 else words:
            if word.startswith("-") and word.strip("-") and " " not in word:
                raise click.UsageError(
                    f"No such option {word}. If it is part of the text, quote all of it.", ctx
                )
        return " ".join(words)

    def decorate(function: Callable[..., Any]) -> click.Command:
        argument = click.argument(
            name, nargs=-1, required=True, type=TEXT, callback=join, metavar=name.upper()
        )
        # Without -h, which click would find among the letters of "-the text".
        settings = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
        return click.command(cls=TextCommand, context_settings=settings)(argument(function))

    return decorate
