"""Arguments that several commands take."""

from collections.abc import Callable
from typing import Any

import click

from afterword.cli.common import TEXT
from afterword.memory.model import KINDS

KIND = click.Choice(KINDS, case_sensitive=False)
memory_id = click.argument("id", type=TEXT)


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
        return click.command(context_settings=settings)(argument(function))

    return decorate
