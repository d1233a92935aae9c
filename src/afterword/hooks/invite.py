"""Ask the agent for notes: once at the start, and now and then in a line."""

from afterword.hooks.run import Run
from afterword.memory import render

# Where a client does not report compaction, the invitation may be gone by this many prompts.
_PROMPTS_BETWEEN = 12


def invitation(run: Run) -> str:
    """The invitation, noted as given; nothing if this session is not to write notes."""
    wanted = _is_wanted(run)
    run.keep(run.session._replace(invited=int(wanted)))
    return render.INVITATION if wanted else ""


def for_prompt(run: Run, *, has_new_mode: bool, wants_note: bool) -> str:
    """What to add to a prompt: nearly always nothing."""
    invited = run.session.invited
    if (has_new_mode and not invited) or invited > _PROMPTS_BETWEEN:
        return invitation(run)
    if invited and not run.harness.reports_compaction:
        run.keep(run.session._replace(invited=invited + 1))
    return reminder(run, "request", render.REQUEST_REMINDER) if wants_note else ""


def reminder(run: Run, about: str, line: str) -> str:
    """The line, at most once a session."""
    if about in run.session.reminded or not _is_wanted(run):
        return ""
    run.keep(run.session._replace(reminded=(*run.session.reminded, about)))
    return line


def _is_wanted(run: Run) -> bool:
    choice = run.settings.invite_notes
    if run.event.agent or choice == "never" or not (run.captures_fully and run.learns):
        return False
    return choice == "always" or not run.harness.is_headless(run.event)
