"""Ask the agent for notes: once at the start, and now and then in a line."""

from afterword.hooks.run import Run
from afterword.memory import render

# Where a client does not report compaction, the invitation may be gone by this many prompts.
_PROMPTS_BETWEEN = 12


def invitation(run: Run) -> str:
    """The invitation, noted as given; nothing if this session is not to write notes."""
    wanted = is_wanted(run)
    run.keep(run.session._replace(invited=int(wanted)))
    return render.INVITATION if wanted else ""


def again(run: Run, *, has_new_mode: bool) -> str:
    """The invitation, for a prompt after which the agent may lack it. Nearly always nothing."""
    invited = run.session.invited
    if (has_new_mode and not invited) or invited > _PROMPTS_BETWEEN:
        return invitation(run)
    if invited and not run.harness.reports_compaction:
        run.keep(run.session._replace(invited=invited + 1))
    return ""


def error_reminder(run: Run) -> str:
    """At most once a session."""
    if run.session.reminded or not is_wanted(run):
        return ""
    run.keep(run.session._replace(reminded=True))
    return render.ERROR_REMINDER


def is_wanted(run: Run) -> bool:
    choice = run.settings.invite_notes
    if run.event.agent or choice == "never" or not (run.captures_fully and run.learns):
        return False
    return choice == "always" or not run.harness.is_headless(run.event)
