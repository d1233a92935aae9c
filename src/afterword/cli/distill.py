"""`afterword distill`: turn past sessions into notes, with the user's own client."""

import sys
from datetime import datetime

import click

from afterword.cli.common import confirm, note, opened, print_table, progress, say
from afterword.clients.history import formats, only_these
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line
from afterword.transcripts.catalogue import Catalogue, check_learns
from afterword.transcripts.distiller import Backlog, Plan, Run
from afterword.transcripts.reader import day

_LISTED = 20


@click.command()
@click.option("--dry-run", is_flag=True, help="List every session that would be sent, and send nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--with",
    "client",
    type=click.Choice(list(formats())),
    help="Send every session to this client. Default: each to the one that wrote it.",
)
@click.option(
    "--model",
    default="",
    metavar="[CLIENT=]NAME",
    help="The model that answers. Default: the setting distillModel, or else a small one.",
)
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Skip earlier turns.")
@click.option("--all", "everything", is_flag=True, help="The sessions of every project.")
def distill(
    dry_run: bool, yes: bool, client: str | None, model: str, since: datetime | None, everything: bool
) -> None:
    """Turn past sessions into notes, using your own client and quota.

    It shows what it would send, and asks. After Ctrl-C or a failure, run it again to go on.
    """
    with opened(record=False) as here:
        settings, project = here.settings, here.project
    if not everything:
        check_learns(settings, project)
    catalogue = Catalogue(settings, project, everywhere=everything)
    start = int(since.timestamp()) if since and since.year > 1970 else 0
    with progress("Reading sessions", None):
        backlog = Backlog(catalogue, start, client or "")
        run = Run(backlog, model=model)
        plan = backlog.plan()
    for path, cause in list(catalogue.unreadable.items())[:_LISTED]:
        note(one_line(safe(f"Skipped {path}: {cause}.")))
    for reason, count in backlog.skipped.items():
        note(one_line(safe(f"Skipped {counted(count, 'session')}: {reason}.")))
    if backlog.skipped:
        note("To send every session to a client as it is signed in now, name it with --with.")
    if not plan.turns:
        say(f"No {'other ' * bool(backlog.skipped)}session has anything new to distil. {only_these()}")
        return
    _show_plan(plan, run, catalogue, len(plan.turns) if dry_run else _LISTED)
    if dry_run:
        return
    if not yes:
        confirm("Distil them?")
    try:
        with progress("Distilling", plan.turns.total()) as advance:
            run.distil(plan.turns, after=advance)
    finally:
        _show_result(run, plan.turns.total())
    if run.failures:
        sys.exit(1)


def _show_plan(plan: Plan, run: Run, catalogue: Catalogue, most: int) -> None:
    rows = [
        (s.short_name, day(s.last_at), s.harness, str(plan.turns[s]), catalogue.project_of(s).label)
        for s in sorted(plan.turns, key=lambda session: -session.last_at)[:most]
    ]
    print_table(("ID", "DATE", "HARNESS", "TURNS", "PROJECT"), rows)
    if len(plan.turns) > most:
        say(f"And {len(plan.turns) - most:,} earlier ones, which --dry-run lists.")
    say()
    for account, sessions in plan.sessions.items():
        cost = f"about {round(plan.tokens[account], -3):,} tokens of your quota"
        model = f", model {chosen}" if (chosen := run.model_of(account)) else ""
        say(f"{counted(sessions, 'session')} to {account.title}{model}: {cost}.")
    say("Sent, redacted: prompts, final replies, failed commands and their retries, and the notes held.")
    say("So are similar prompts distilled before, and forgotten or replaced notes that a turn could revive.")
    if not catalogue.settings.has_own_store:
        say(f"The new notes go to {safe(catalogue.settings.gateway_url)}, where reviewers can read them.")


def _show_result(run: Run, planned: int) -> None:
    counts = run.counts
    if counts["turns"]:
        advice = " See them with `afterword review`." if counts["added"] or counts["paired"] else ""
        say(
            f"Distilled {counts['turns']:,} of {counted(max(planned, counts['turns']), 'turn')} for "
            f"{counts['tokens']:,} tokens: {counted(counts['added'], 'note')} added, {counts['merged']:,} "
            f"merged, {counted(counts['paired'], 'pair')} to decide.{advice}"
        )
    if counts["unusable"]:
        note(f"Left out of the answers: {counted(counts['unusable'], 'unusable item')}.")
    for account, cause in run.failures.items():
        note(
            f"afterword: {account.title}: {cause}. Nothing is lost: "
            "run `afterword distill` again later, or name another client with --with."
        )
