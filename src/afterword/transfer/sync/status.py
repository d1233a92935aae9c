"""How far behind each remote is, as far as can be told without asking it."""

from typing import NamedTuple

from afterword.memory.ledger import now
from afterword.memory.render import age
from afterword.settings import Settings
from afterword.text.clean import counted
from afterword.transfer.sync import exchange, remotes
from afterword.transfer.sync.remotes import Outcome, Remote
from afterword.workspace.aliases import label_of


class State(NamedTuple):
    remote: Remote
    unsent: int
    last: Outcome

    @property
    def subject(self) -> str:
        if not self.remote.project:
            return "All your memories"
        trust = "trusted" if self.remote.trusted else "theirs wait for review"
        return f"The reviewed notes of {label_of(self.remote.project)}, with teammates ({trust})"

    @property
    def summary(self) -> str:
        """It names no remote and quotes no failure, so that `doctor`'s report can be shared."""
        when = (
            f"last synced {age(self.last.succeeded_at, now())}" if self.last.succeeded_at else "never synced"
        )
        failed = "; the last attempt failed" if self.last.failure else ""
        failed += f"; {counted(len(self.last.skipped), 'file')} skipped" if self.last.skipped else ""
        return f"{counted(self.unsent, 'change')} to send; {when}{failed}."


def states(settings: Settings) -> list[State]:
    found = []
    for remote in remotes.configured(settings.folders):
        with exchange.opened(settings, remote) as one:
            unsent = sum(bool(outgoing.content) for outgoing in one.unsent().values())
        found.append(State(remote, unsent, remotes.last_outcome(settings.folders, remote)))
    return found
