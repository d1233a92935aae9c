"""What commands share: arguments, the memory of the current folder, and ways to print and to ask."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from afterword.base.program import named
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.settings import load_settings
from afterword.text.clean import one_line, printable

if TYPE_CHECKING:
    from rich.console import Console

    from afterword.workspace.workspace import Workspace


#: The modules that each extra brings.
_EXTRAS = {
    "postgres": ("psycopg", "psycopg_pool"),
    "semantic": ("onnxruntime", "tokenizers", "numpy"),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class _Text(click.types.StringParamType):
    """Words that the user typed. Bytes that an ASCII locale could not decode are read as UTF-8."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


TEXT = _Text()
memory_id = click.argument("id", type=TEXT)
all_option = click.option("--all", "all_projects", is_flag=True, help="In all projects, not only this one.")


def words_command(
    name: str, *, may_be_a_flag: bool = False, cls: type[click.Command] = click.Command
) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command whose argument is free text: quotes are optional, and it may start with a dash.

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
        return click.command(cls=cls, context_settings=settings)(argument(function))

    return decorate


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise InvalidError("The current folder no longer exists. Change to the project's folder.") from None


@contextlib.contextmanager
def opened(*, record: bool = True) -> Iterator[Workspace]:
    """Open the current folder's workspace. Then say once if the folder has joined or left a project.

    Agents run our commands too, and are then not shown the notes that are for the person alone.
    """
    from afterword.clients import agents_variable
    from afterword.gateway import lacking
    from afterword.memory.ledger import ForPersonError
    from afterword.workspace.workspace import Workspace

    workspace = Workspace(current_folder(), load_settings(), record=record, for_person=not agents_variable())
    with contextlib.closing(workspace) as here:
        try:
            yield here
        except (NotFoundError, ForPersonError) as missing:
            # Said of any unknown name, so that it does not tell which ones exist.
            raise type(missing)(f"{missing} {_left_out(here)}".strip()) from None
        for store, error in here.troubles.items():
            note(lacking(store, error))
        if record and here.project.news:
            from afterword.workspace.linking import tell

            if news := tell(here, "cli"):
                note(news[0].upper() + news[1:])


def _left_out(here: Workspace) -> str:
    """Say why notes of the scope `me` are out of reach, if so. A person's editor may set the variable too."""
    from afterword.clients import agents_variable

    if here.for_person or not here.settings.has_own_store:
        return ""
    return f"Notes of the scope me are left out where {agents_variable()} is set, as in an agent's shell."


def note_left_out(here: Workspace) -> None:
    if remark := _left_out(here):
        note(remark)


def require_extra(extra: str, needed_by: str) -> None:
    """Stop with the way to install an extra, unless it is there. `needed_by` starts the sentence."""
    if any(importlib.util.find_spec(module) is None for module in _EXTRAS[extra]):
        raise AfterwordError(
            f"{needed_by} needs the `{extra}` extra. From Afterword's source folder, run "
            f"`pipx install --force '.[{extra}]'`, or the same with the tool that installed it."
        )


def console(*, stderr: bool = False) -> Console:
    """A console that takes strings literally: for style, pass `style=` or a `rich.text.Text`."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    # Piped rows stay on one line each, for grep.
    width = None if is_terminal else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(line: str = "") -> None:
    say_verbatim(named(line))


def say_verbatim(line: str) -> None:
    """Print a line that holds stored text, in which `say` would rename a command of ours."""
    click.echo(printable(line))


def note(line: str) -> None:
    """A remark for the person that is no part of the result, so it goes to stderr."""
    click.echo(printable(named(line)), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, of which the last wraps on a terminal. In a pipe each row is one line."""
    cells = [[one_line(printable(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():  # laid out here, since rich takes a millisecond a row
        widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
        widths[-1] = 0
        click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells)))
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading == "ID")
    for row in cells:
        table.add_row(*row)
    console().print(table)


def print_fields(fields: Sequence[tuple[str, str]]) -> None:
    """Print names and values in two columns. Empty values are left out."""
    width = max(len(name) for name, value in fields if value)
    for name, value in fields:
        if value:
            say_verbatim(f"{name:<{width}}  {value}")


@contextlib.contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, if that is a terminal. Yields the function that advances it by so many units."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def confirm(question: str) -> None:
    """Go on only after a yes. For commands that offer `--yes`."""
    click.echo(f"{printable(question)} [y/N] " if sys.stdin.isatty() else "", err=True, nl=False)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        hint = "" if sys.stdin.isatty() else f" {question} Add --yes to confirm."
        raise AfterwordError(f"Not confirmed, so nothing was changed.{hint}")
