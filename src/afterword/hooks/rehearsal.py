"""Run the hooks of a new session and its first prompt, and change nothing: for `why` and the preview.

The handlers are the real ones. They get a session that is not stored, and a gateway that only looks.
"""

import contextlib
import os
import time
from functools import cached_property
from typing import Any, NamedTuple, cast

from afterword import clients
from afterword.base.folders import Folders
from afterword.capture.prompt import is_trivial, mode_request
from afterword.clients.client import Client, Event
from afterword.gateway import review
from afterword.gateway.protocol import Gateway
from afterword.hooks import prompt, start
from afterword.hooks.turn import Answer, Turn
from afterword.memory import checks, policy, render
from afterword.memory.ledger import fact_key
from afterword.memory.model import (
    Context,
    ContextRequest,
    Draft,
    Memory,
    Preview,
    Recall,
    RecallRequest,
    Saved,
    Use,
    memory_of,
)
from afterword.memory.similar import most_similar
from afterword.settings import Settings
from afterword.workspace import outcomes
from afterword.workspace.project import Project
from afterword.workspace.workspace import Workspace

_UNSAVED_ID = "0" * 16


class Save(NamedTuple):
    memory: Memory
    is_known: bool  # the fact is stored already, as `memory`
    is_for_team: bool
    similar: list[Memory]


class Rehearsal:
    """What the two hooks would give and do."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.start = Context("")
        self.start_block = self.prompt_block = ""
        self.found: Preview | None = None  # None if the hook would not search
        self.why_nothing = ""  # to be said if no note is relevant
        self.saves: list[Save] = []
        self.forgets: list[Memory] = []
        self.message = ""  # that the user would see, if nothing is saved or forgotten
        self.troubles: dict[str, Any] = {}  # as in `Workspace`

    @property
    def recalled(self) -> list[Use]:
        return [use for use in self.found.recalled if use.memory not in self.forgets] if self.found else []

    @property
    def passed_over(self) -> list[Use]:
        return list(self.found.passed_over) if self.found else []

    def is_sent(self, use: Use) -> bool:
        return render.entry_start(use.memory.id) in self.prompt_block

    def fate(self, use: Use) -> str:
        """Say what becomes of a relevant note."""
        if self.is_sent(use):
            return f"Takes {use.tokens} tokens."
        if render.entry_start(use.memory.id) in self.start_block:
            return "The session started with it, so it is not sent again."
        return "The agent has it already, from a file that it loads or from this prompt, so it is not sent."


def rehearse(settings: Settings, folder: str, text: str, client: Client | None = None) -> Rehearsal:
    """Start a session in this folder, by default in the client that ran last, and put a prompt to it."""
    return _run(_Checkout(folder, settings, client or _ran_last(settings.folders)), folder, text)


def rehearse_at(
    settings: Settings, project: str, place: tuple[str, str, str], text: str, team: Gateway | None = None
) -> Rehearsal:
    """Do the same at a chosen place: a checkout's root, which may be empty, a branch and a folder.

    A team's page passes its gateway. No file of its server is then read as if it were the visitor's.
    """
    root, _, folder = place
    with _empty_folder() as empty:
        client = _ran_last(settings.folders)
        if team:
            settings = settings._replace(folders=Folders(empty, empty, empty))
            client = clients.get(clients.DEFAULT)._replace(home=lambda: empty)
        here = _Checkout(root or empty, settings, client, team)
        if here.project.key != project:
            here.project = Project(project, here.project.root, here.project.main_root, "")
            here.asks_team = settings.is_teams(project)
        return _run(here, os.path.join(root, folder) if root else empty, text, place)


def _empty_folder() -> contextlib.AbstractContextManager[str]:
    from tempfile import TemporaryDirectory  # slow to import, and `why` seldom needs it

    return TemporaryDirectory()


def _run(here: "_Checkout", folder: str, text: str, place: tuple[str, str, str] | None = None) -> Rehearsal:
    seen, opening, answer = here.seen, Answer(), Answer()
    events = (
        Event("SessionStart", cwd=folder, source="startup"),
        Event("UserPromptSubmit", cwd=folder, text=text),
    )
    first, second = (_Turn(seen.client, event, here.settings, time.monotonic()) for event in events)
    for turn in (first, second):
        vars(turn).update(here=here, session=first.session, has_person=True, imagined_place=place)
    with contextlib.closing(here):
        start.handle(first, opening)
        prompt.handle(second, answer)
        seen.why_nothing = "Nothing is relevant enough." if seen.found else _why_no_search(second)
    seen.start_block, seen.prompt_block, seen.troubles = opening.context, answer.context, here.troubles
    given = (note for note in seen.start.shown if render.entry_start(note.id) in opening.context)
    seen.start = seen.start._replace(shown=tuple(given))
    seen.message = "" if seen.saves or seen.forgets else answer.finished().message
    return seen


def _why_no_search(turn: Turn) -> str:
    if not turn.session.facts.last_prompt:
        return "That holds nothing that a person typed, so the hook would not search."
    if not turn.recalls:
        cause = f"the mode is {turn.mode}" if turn.has_store else turn.why_not_remembering
        return f"The hook would not search, because {cause}."
    switch = mode_request(turn.event.text)
    if is_trivial(switch[1] if switch else turn.event.text):
        return "That is too slight a prompt to search by."
    return "The rest of the answer would use up the token budget."


def _ran_last(folders: Folders) -> Client:
    ran = ((outcome.succeeded_at, name) for (name, _), outcome in outcomes.by_hook(folders).items())
    known = (pair for pair in ran if pair[1] in clients.NAMES)
    return clients.get(max(known, default=(0, clients.DEFAULT))[1])


class _Turn(Turn):
    is_probe = True

    def set_mode(self, mode: str, *, by_variable: bool = False) -> None:
        vars(self)["own_mode"] = mode


class _Checkout(Workspace):
    def __init__(self, folder: str, settings: Settings, client: Client, team: Gateway | None = None) -> None:
        settings = settings._replace(receipts=False)  # "recalled 2 memories" would be no news
        super().__init__(folder, settings, record=False, may_run_model=False, for_agent=True)
        self.seen, self._team = Rehearsal(client), team
        self._scratch = contextlib.ExitStack()

    @cached_property
    def gateway(self) -> Gateway:
        settings = self.settings
        if settings.has_own_store and not os.path.exists(
            settings.folders.database
        ):  # opening would create it
            empty = self._scratch.enter_context(_empty_folder())
            settings = settings._replace(folders=settings.folders._replace(data=empty))
        return cast(Gateway, _Looking(self._team or self._open_gateway(settings), self))

    def close(self) -> None:
        if not self._team:  # which is the page's
            super().close()
        self._scratch.close()


class _Looking:
    """Stands in for a gateway. It recalls through the preview, and only notes what it is asked to write."""

    def __init__(self, gateway: Gateway, here: _Checkout) -> None:
        self._gateway, self._here, self._seen = gateway, here, here.seen

    def __getattr__(self, name: str) -> Any:
        if name not in ("get", "search", "page", "status", "close", "troubles"):
            raise AttributeError(f"A rehearsal does not pass {name} on, since it might write.")
        return getattr(self._gateway, name)

    def context(self, request: ContextRequest) -> Context:
        self._seen.start = self._gateway.preview(request).start
        return self._seen.start

    def recall(self, request: RecallRequest) -> Recall:
        request = request._replace(exclude=(*request.exclude, *(note.id for note in self._seen.forgets)))
        no_start = ContextRequest(request.project, budget=0)  # `exclude` has what the real one gave
        self._seen.found = self._gateway.preview(no_start, request)
        return Recall("", self._seen.found.results)

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        new = checks.checked(memory_of(draft))._replace(id=_UNSAVED_ID)
        near = review.near(self._gateway, new)
        same = [old for old in near if (fact_key(old), old.scope) == (fact_key(new), new.scope)]
        similar = [] if same else most_similar(new, near)
        has_team = bool(self._here.settings.gateway_url) and self._here.asks_team
        save = Save((*same, new)[0], bool(same), has_team and policy.is_for_team(draft), similar)
        self._seen.saves.append(save)
        return Saved(save.memory.id, "active", not same, similar=tuple(map(render.recalled, similar)))

    def act(self, id: str, action: str) -> Memory:
        self._seen.forgets.append(self._gateway.get(id))
        return self._seen.forgets[-1]
