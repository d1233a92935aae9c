"""The `afterword` program: find the command, run it, and turn any failure into one line."""

import importlib
import io
import os
import sys
from typing import Any, NoReturn

import click

from afterword import __version__
from afterword.base import program
from afterword.errors import AfterwordError
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

#: Under each heading of the help: a command, its "module:attribute" in this package, and its line there.
#: A module loads only when its command runs.
SECTIONS = {
    "Set up": {
        "setup": ("setup:setup", "Set up everything, with two questions."),
        "install": ("install:install", "Add only the hooks and skills to your agents."),
        "uninstall": ("install:uninstall", "Take Afterword out of your agents."),
        "doctor": ("doctor:doctor", "Try the hooks and the memory, and say what to mend."),
        "demo": ("demo:demo", "Play three sessions in a throwaway folder."),
        "backup": ("repair:backup", "Copy the whole store."),
        "repair": ("repair:repair", "Mend a damaged store, or restore a backup."),
    },
    "Memories": {
        "remember": ("write:remember", "Save a note."),
        "search": ("read:search", "Find memories, best first."),
        "list": ("read:list_memories", "List this project's memories, newest first."),
        "show": ("read:show", "Show one memory, with its source and history."),
        "edit": ("write:edit", "Change a memory."),
        "pin": ("write:pin", "Give a memory to every session at its start."),
        "unpin": ("write:unpin", "Recall a memory only when it is relevant."),
        "forget": ("write:forget", "Stop recalling a memory, undoably."),
        "restore": ("write:restore", "Bring a memory or an earlier wording back."),
        "share": ("share:share", "Give notes to the project's teammates."),
        "unshare": ("share:unshare", "Withdraw notes from the teammates."),
        "undo": ("write:undo", "Take back your last decision."),
        "purge": ("purge:purge", "Erase memories for good."),
        "review": ("review:review", "Approve, edit or reject what waits for you."),
        "promote": ("promote:promote", "Write notes into an instruction file or a skill."),
        "why": ("why:why", "Show what the agent was given, or what a prompt would do."),
        "handoff": ("handoff:handoff", "Show where the last work here left off."),
        "ui": ("local:ui", "Review, search and edit in a browser."),
    },
    "Settings": {
        "mode": ("settings:mode", "Show or set whether agents recall and learn."),
        "config": ("settings:config", "Show and change settings."),
        "project": ("settings:project", "Show which project this folder belongs to."),
        "semantic": ("settings:semantic", "Recall by meaning as well as by keyword."),
    },
    "Other tools": {
        "sync": ("sync:sync", "Exchange memories through git."),
        "import": ("transfer:import_memories", "Read memories from a file or another tool."),
        "export": ("transfer:export_memories", "Write memories to a file or another tool."),
        "sessions": ("sessions:sessions", "Search this project's past sessions."),
        "distill": ("distill:distill", "Turn past sessions into notes, on your own quota."),
        "mcp": ("local:mcp", "Serve the memory tools to an agent over MCP."),
    },
    "Teams": {
        "serve": ("serve:serve", "Run a team's gateway and its review page."),
        "token": ("serve:token", "Create, list and revoke a gateway's tokens."),
        "audit": ("read:audit", "Show who changed what (admins only)."),
        "system-config": ("install:print_system_config", "Print hooks for all users of a machine."),
    },
}
COMMANDS = {name: place for section in SECTIONS.values() for name, (place, _) in section.items()}
ALIASES = {"status": "doctor"}
_INTERNAL = {"make-copy": "install:make_copy"}

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_LONGEST_ERROR = 1_000


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *ALIASES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        place = (COMMANDS | _INTERNAL).get(ALIASES.get(cmd_name, cmd_name))
        if place is None:
            return None
        module, _, attribute = place.partition(":")
        command: click.Command = getattr(importlib.import_module(f"afterword.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.Abort from None  # left to itself, click prints an empty line first


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "--version", message="afterword %(version)s")
def cli() -> None:
    """One memory for Codex, Claude Code, Gemini CLI and other coding agents.

    Commands act on the project of the current folder. An ID may be any unique start of one.
    """


def main() -> NoReturn:
    _prepare_streams()
    try:
        status = _run()
    except BrokenPipeError:
        status = PIPE_CLOSED  # the reader, such as `head`, has all that it wants
    except AfterwordError as error:
        status = _report(str(error), FAILED)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "afterword"
        status = _report(f"{error.format_message()} See `{command} --help`.", MISUSED)
    except click.ClickException as error:
        status = _report(error.format_message(), FAILED)
    except (click.Abort, KeyboardInterrupt):
        status = _report("Interrupted.", INTERRUPTED)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        status = _report(f"{place}{error.strerror or error}. Put that right and try again.", FAILED)
    except MemoryError:
        status = _report("Out of memory. Free some and try again.", FAILED)
    _drop_unwritable_output()
    sys.exit(status)


def _run() -> int:
    try:
        status = cli.main(prog_name=program.command(), standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.ctx.get_help())
        status = 0
    sys.stdout.flush()  # so that a full disk is reported like any other failure
    return status if isinstance(status, int) else 0


def _report(message: str, status: int) -> int:
    # A usage error quotes the arguments, which may hold a secret.
    click.echo("afterword: " + program.named(shorten(one_line(safe(message)), _LONGEST_ERROR)), err=True)
    return status


def _drop_unwritable_output() -> None:
    """Otherwise Python tries once more as it exits, and prints its own complaint."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _prepare_streams() -> None:
    """Files and pipes get UTF-8, and so does an ASCII locale, which nearly always means that none is set."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keeps_encoding = stream.isatty() and stream.encoding.lower() not in ("ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding=stream.encoding if keeps_encoding else "utf-8", errors="replace")
