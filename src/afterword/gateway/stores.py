"""A person's own store and the team's gateway: which one holds what, and asking them when one may fail."""

from __future__ import annotations

import os
import time

from afterword.base.files import read_record, write_record
from afterword.base.folders import Folders, variable
from afterword.base.lean import TYPE_CHECKING, Callable, NamedTuple, cached_property, digest, suppress
from afterword.errors import AfterwordError, InvalidError, NotFoundError, UnavailableError
from afterword.gateway import Reach
from afterword.gateway.ties import Ties
from afterword.memory import policy
from afterword.memory.model import SHORT_ID, Draft

if TYPE_CHECKING:
    from typing import TypeVar

    from afterword.gateway.protocol import Gateway
    from afterword.memory.service import MemoryService
    from afterword.settings import Settings

    T = TypeVar("T")

NOT_THE_TEAMS = "this project is not the team's (see teamProjects), so nothing of it is sent"
#: Of the time that a hook has left, what the team's gateway may take. The rest is for the person's notes.
_TEAMS_SHARE = 0.7
_RETRY_SECONDS = 10.0  # so that one command does not wait for a dead gateway twice
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 600  # seconds; each further timeout doubles the pause


class Part(NamedTuple):
    """Where some of a project's memories are."""

    is_team: bool
    key: str


class Stores:
    def __init__(self, settings: Settings, reach: Reach, deadline: float | None, may_run_model: bool) -> None:
        self.settings, self.reach, self.ties = settings, reach, Ties(settings.folders)
        self._deadline, self._may_run_model = deadline, may_run_model
        self._failed_at = -_RETRY_SECONDS
        self.pause = _Pause(settings.folders, settings.gateway_url)
        #: Only a hook has a deadline, and one that `doctor` runs must find out how things are now.
        self._may_pause = settings.personal_notes and deadline is not None and not variable("AFTERWORD_PROBE")
        #: Why the last answers lack the "team" store's part or the "own" store's, for the caller to pass on.
        self.troubles: dict[str, AfterwordError] = {}

    @cached_property
    def own(self) -> MemoryService:
        if not self.settings.personal_notes:
            raise InvalidError(f"Nothing was done: {NOT_THE_TEAMS}. Set personalNotes to keep notes here.")
        from afterword.gateway.embedded import open_embedded

        return open_embedded(
            self.settings, self._deadline, may_run_model=self._may_run_model, for_person=self.reach.for_person
        )

    @cached_property
    def team(self) -> Gateway:
        from afterword.gateway.http import HttpGateway

        deadline = self._deadline
        if deadline is not None and self.settings.personal_notes:
            deadline -= (deadline - time.monotonic()) * (1 - _TEAMS_SHARE)
        return HttpGateway(self.settings, deadline)

    def close(self) -> None:
        for name in vars(self).keys() & {"own", "team"}:
            getattr(self, name).close()

    def is_team(self, store: Gateway) -> bool:
        """Tell whether this is the team's gateway, without opening either store."""
        return store is vars(self).get("team")

    def is_teams_project(self, project: str) -> bool:
        return self.reach.asks_team and self.settings.is_teams(project)

    def of(self, part: Part) -> Gateway:
        return self.team if part.is_team else self.own

    def parts(self, project: str) -> list[Part]:
        """List where a project's memories are, the person's own first. Empty stands for all projects."""
        fork, alias = (self.reach.fork, self.reach.alias) if project == self.reach.project else ("", "")
        own = (project, *filter(None, (fork, alias))) if self.settings.personal_notes else ()
        is_teams = self.is_teams_project(project) if project else self.reach.asks_team
        team = (project, *filter(None, [fork])) if is_teams else ()
        return [*(Part(False, key) for key in own), *(Part(True, key) for key in team)]

    def destination(self, draft: Draft) -> Gateway:
        if not self.settings.personal_notes:
            return self.team if draft.scope == "global" or self.is_teams_project(draft.project) else self.own
        is_teams = policy.is_for_team(draft) and self.is_teams_project(draft.project)
        if draft.replaces and self.is_own(draft.replaces):  # a correction stays where its note is
            return self.own
        if draft.name and self.own.has_name(draft):
            return self.own  # and so does a new value
        if draft.replaces and not is_teams:
            raise NotFoundError("Your own note can replace only another of your own. Leave `replaces` out.")
        return self.team if is_teams else self.own

    @property
    def main(self) -> Gateway:
        """The team's gateway, where it may be asked at all."""
        return self.team if self.reach.asks_team else self.own

    def is_own(self, id: str) -> bool:
        return self.settings.personal_notes and _has(self.own, id)

    def holder(self, id: str) -> Gateway:
        if not self.reach.asks_team:
            return self.own
        if not self.is_own(id):
            return self.team
        if len(id) < SHORT_ID and self.ask(Part(True, ""), lambda store, _: _has(store, id)):
            raise InvalidError(f"Several ids start with {id}. Give more of it.")
        return self.own

    def skips_team(self, project: str) -> bool:
        """Tell whether recall is to leave out the team's gateway, which timed out lately, and note that."""
        if not (self._may_pause and self.is_teams_project(project) and self.pause.is_on):
            return False
        self.troubles.setdefault("team", UnavailableError("The gateway timed out lately.", "timeout"))
        return True

    def ask(self, part: Part, question: Callable[[Gateway, str], T]) -> T | None:
        """Give None if this store fails, and the other can still answer."""
        if part.is_team and "team" in self.troubles and time.monotonic() < self._failed_at + _RETRY_SECONDS:
            return None
        name = "team" if part.is_team else "own"
        try:
            answer = question(self.of(part), part.key)
        except AfterwordError as error:
            if not self.settings.personal_notes or (isinstance(error, InvalidError) and not part.is_team):
                raise
            if not part.is_team and not self.is_teams_project(self.reach.project):
                raise
            self.troubles[name] = error
            if part.is_team and self._may_pause and error.kind.endswith("timeout"):
                self.pause.begin()
            if len(self.troubles) > 1:
                raise self.troubles["own"] from None
            self._failed_at = time.monotonic()
            return None
        self.troubles.pop(name, None)
        if part.is_team:
            self.pause.end()
        return answer

    def gather(
        self, project: str, question: Callable[[Gateway, str], T], *, asks_team: bool = True
    ) -> dict[Part, T]:
        parts = [part for part in self.parts(project) if asks_team or not part.is_team]
        return {part: answer for part in parts if (answer := self.ask(part, question)) is not None}


class _Pause:
    """The pause in recall from a gateway that has timed out, so that not every prompt waits for it."""

    def __init__(self, folders: Folders, url: str) -> None:
        self._path = os.path.join(folders.state, f"rest-{digest(url)[:12]}")

    @property
    def is_on(self) -> bool:
        try:
            return 0 <= time.time() - os.path.getmtime(self._path) < self._seconds()
        except OSError:
            return False

    def begin(self) -> None:
        if not self.is_on:  # hooks that time out side by side count once
            seconds = min(max(2 * self._seconds(), _FIRST_PAUSE), _LONGEST_PAUSE)
            with suppress(OSError):
                write_record(self._path, {"seconds": seconds})

    def end(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    def _seconds(self) -> int:
        seconds = read_record(self._path).get("seconds")
        return seconds if isinstance(seconds, int) else 0


def _has(store: Gateway, id: str) -> bool:
    try:
        return bool(store.get(id))
    except NotFoundError:
        return False
