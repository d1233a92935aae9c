"""The `handoff` command."""

import click

from afterword.cli.common import TEXT, json_option, opened, print_json, say, say_verbatim
from afterword.transfer.jsonl import iso_time
from afterword.workspace import handoff as records
from afterword.workspace.handoff import RUNNING, Handoff
from afterword.workspace.handoff_text import chosen
from afterword.workspace.handoff_wording import lines


@click.command()
@click.argument("subject", nargs=-1, type=TEXT)
@click.option("--all", "every", is_flag=True, help="Every handoff of the project, this checkout's first.")
@json_option
def handoff(subject: tuple[str, ...], every: bool, as_json: bool) -> None:
    """Show where the last work here left off.

    That is any unfinished turn, what was left open, and the files edited. SUBJECT chooses other work.
    """
    if subject and every:
        raise click.UsageError("Give a subject or --all, not both.")
    with opened() as here:
        ranked, place = records.ranked(here.settings.folders, here.project), records.blank(here.project)
    found = ranked if every else chosen(ranked, " ".join(subject))
    if as_json:
        print_json(list(map(_record, found)))
    elif found:
        groups = [[one] for one in found] if every else [found]
        say_verbatim("\n\n".join("\n".join(lines(group, place)) for group in groups))
    elif ranked:
        say("No handoff has those words. `afterword handoff --all` shows every one.")
    elif here.settings.capture == "full":
        say("No session has left a handoff in this project lately.")
    else:
        say("No handoffs are kept while `capture` is strict: `afterword config set capture full`.")


def _record(one: Handoff) -> dict[str, object]:
    is_cut_off = one.unfinished not in ("", RUNNING)
    return {
        "session": one.session,
        "client": one.client,
        "at": iso_time(one.at),
        "checkout": one.folder,
        "branch": one.branch,
        "state": "cut off" if is_cut_off else "unfinished" if one.unfinished else "finished",
        "cause": one.unfinished if is_cut_off else "",
        "files": one.files,
        "left_open": one.left_open,
        "reply": one.ended,
        "scripted": one.scripted,
        "external": one.external,
    }
