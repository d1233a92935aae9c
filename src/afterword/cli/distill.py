"""`afterword distill`: turn past sessions into notes, with the user's own client."""

import sys
from collections import Counter
from datetime import datetime

import click

from afterword import clients
from afterword.cli.common import confirm, note, opened, print_table, progress, say
from afterword.errors import InvalidError
from afterword.redaction.redact import safe
from afterword.settings import learns
from afterword.text.clean import counted, one_line
from afterword.transcripts.catalogue import Catalogue
from afterword.transcripts.distiller import Backlog, Run, batches, estimate, grouped
from afterword.transcripts.progress import opened as opened_progress
from afterword.transcripts.reader import Transcript, day
from afterword.transcripts.search import SHORT_NAME

_LISTED = 20


@click.command()
@click.option("--dry-run", is_flag=True, help="List every session that would be sent, and send nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--with",
    "client",
    type=click.Choice([harness.name for harness in clients.every() if harness.has_transcripts]),
    help="Send every session to this client. Default: each to the one that wrote it.",
)
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Skip earlier turns.")
@click.option("--all", "everything", is_flag=True, help="The sessions of every project.")
def distill(dry_run: bool, yes: bool, client: str | None, since: datetime | None, everything: bool) -> None:
    """Turn past sessions into notes, using your own client and quota.

    It shows what it would send, and asks. After Ctrl-C or a failure, run it again to go on.
    """
    with opened(record=False) as here:
        settings, project = here.settings, here.project
    if not everything and not learns(mode := settings.mode_in(project.key)):
        raise InvalidError(f"The mode here is {mode}, so nothing is learnt. Change it with `afterword mode`.")
    start = int(since.timestamp()) if since and since.year > 1970 else 0
    backlog = Backlog(Catalogue(settings, project, everywhere=everything), start)
    turns, tokens = _survey(backlog, client or "")
    for path, cause in list(backlog.catalogue.unreadable.items())[:_LISTED]:
        note(one_line(safe(f"Skipped {path}: {cause}.")))
    if not turns:
        say("No session has anything new to distil.")
        return
    _show_plan(backlog, turns, tokens, client or "", len(turns) if dry_run else _LISTED)
    if dry_run:
        return
    if not yes:
        confirm("Distil them?")
    run = Run(backlog)
    try:
        with progress("Distilling", turns.total()) as advance:
            run.distil(turns, client or "", after=advance)
    finally:
        _show_result(run, turns.total())
    if run.failures:
        sys.exit(1)


def _survey(backlog: Backlog, client: str) -> tuple[Counter[Transcript], Counter[str]]:
    """The new turns of each session, and the tokens that each client would spend."""
    turns: Counter[Transcript] = Counter()
    tokens: Counter[str] = Counter()
    with opened_progress(backlog.settings.folders) as done, progress("Reading sessions", None):
        for (_, reader), sessions in grouped(backlog.sessions, client).items():
            for batch in batches(backlog, done, sessions):
                turns.update(turn.transcript for turn in batch.turns)
                tokens[reader] += estimate(batch)
    return turns, tokens


def _show_plan(
    backlog: Backlog, turns: Counter[Transcript], tokens: Counter[str], client: str, most: int
) -> None:
    rows = [
        (
            s.name[:SHORT_NAME],
            day(s.last_at),
            s.harness,
            str(turns[s]),
            backlog.catalogue.projects[s.project].label,
        )
        for s in sorted(turns, key=lambda session: -session.last_at)[:most]
    ]
    print_table(("ID", "DATE", "HARNESS", "TURNS", "PROJECT"), rows)
    if len(turns) > most:
        say(f"And {len(turns) - most:,} earlier ones, which --dry-run lists.")
    say()
    for reader, sessions in Counter(client or session.harness for session in turns).items():
        cost = f"about {round(tokens[reader], -3):,} tokens of your quota"
        say(f"{counted(sessions, 'session')} to {clients.get(reader).title}: {cost}.")
    say("Sent, redacted: prompts, final replies, failed commands and their retries, and the notes held.")
    if backlog.settings.gateway_url:
        say(f"The new notes go to {safe(backlog.settings.gateway_url)}, where reviewers can read them.")


def _show_result(run: Run, planned: int) -> None:
    counts = run.counts
    if counts["turns"]:
        say(
            f"Distilled {counts['turns']:,} of {counted(max(planned, counts['turns']), 'turn')} for "
            f"{counts['tokens']:,} tokens: {counted(counts['added'], 'note')} added, {counts['merged']:,} "
            f"merged, {counted(counts['paired'], 'pair')} to decide. See them with `afterword review`."
        )
    for client, cause in run.failures.items():
        note(
            f"afterword: {clients.get(client).title}: {cause}. Nothing is lost: "
            "run `afterword distill` again later, or name another client with --with."
        )
