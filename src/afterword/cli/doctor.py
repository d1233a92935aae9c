"""`afterword doctor`."""

import itertools
import os
import sys
from pathlib import Path

import click

from afterword import __version__, clients
from afterword.base.program import named
from afterword.cli.common import current_folder, json_option, print_json, progress, say
from afterword.redaction.redact import safe
from afterword.setup import probe, rollout, runtime
from afterword.setup.doctor import examine
from afterword.setup.imports import importable
from afterword.setup.report import Finding
from afterword.text.clean import counted, one_line

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "problem": "red"}

codex_home_option = click.option(
    "--codex-home", default="", metavar="DIR", help="Codex's folder, if not the usual one."
)


def move_homes(**homes: str) -> list[str]:
    """Make each flag act as the client's own variable does. Returns the clients that had a flag."""
    given = {name: os.path.abspath(Path(home).expanduser()) for name, home in homes.items() if home.strip()}
    for name, home in given.items():
        client = clients.get(name)
        if home != client.home():
            os.environ[client.home_variable] = home
    return list(given)


def use_system_copy(cwd: str) -> None:
    """Make the copy that the system's hooks lack, if they do. From pipx's cache, go on in that copy."""
    with progress("Checking the system's hooks", None):
        probe.make_copies(cwd)
    rollout.hand_over(sys.argv[1:])


def tally(findings: list[Finding]) -> str:
    """Count them, as in "1 problem, 0 warnings"."""
    levels = [finding.level for finding in findings]
    return f"{counted(levels.count('problem'), 'problem')}, {counted(levels.count('warning'), 'warning')}"


def print_finding(finding: Finding) -> None:
    level = click.style(finding.level.ljust(7), fg=_COLOURS[finding.level])
    click.echo(f"  {level}  {named(one_line(safe(finding.message)))}")
    if finding.fix:
        say(f"           Fix: {safe(finding.fix)}")


@click.command()
@json_option
@codex_home_option
def doctor(as_json: bool, codex_home: str) -> None:
    """Run the installed hooks, reach the memory, and say how to mend what fails."""
    move_homes(codex=codex_home)
    cwd = current_folder()
    use_system_copy(cwd)
    with progress("Checking", None):
        found = examine(cwd, [Finding("memory", "import", "note", hint) for hint in importable(cwd)])
    name = runtime.how_to_run()
    findings = [one._replace(message=named(one.message, name), fix=named(one.fix, name)) for one in found]
    has_problems = any(one.level == "problem" for one in findings)
    if as_json:
        rows = [one._replace(message=safe(one.message), fix=safe(one.fix))._asdict() for one in findings]
        print_json({"version": __version__, "ok": not has_problems, "findings": rows})
    else:
        for subject, group in itertools.groupby(findings, lambda one: one.subject):
            click.secho("Memory" if subject == "memory" else clients.get(subject).title, bold=True)
            for finding in group:
                print_finding(finding)
        say(f"\nAfterword {__version__}: {tally(findings)}.")
    if has_problems:
        raise click.exceptions.Exit(1)
