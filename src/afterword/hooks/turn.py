"""What a handler is given: the read-only `Turn` with its session, and the `Answer` that it builds."""

from __future__ import annotations

import os

from afterword import settings
from afterword.base.folders import Folders, own_copy, variable
from afterword.base.folders import find as find_folders
from afterword.base.lean import (
    TYPE_CHECKING,
    Sequence,
    cached_property,
    digest,
    hashed_session,
)
from afterword.clients.client import MAX_MESSAGE, Client, Event
from afterword.clients.client import Answer as Finished
from afterword.errors import ConfigError
from afterword.settings import Settings, load_settings
from afterword.workspace import session as state

if TYPE_CHECKING:
    from afterword.hooks.wire import Arguments
    from afterword.workspace.workspace import Workspace


def read_settings(given: Arguments) -> Settings | ConfigError:
    """Load the settings, or give their error, which is raised once we know what the user asked for."""
    try:
        return load_settings(
            default_gateway_url=given.gateway_url, default_personal_notes=given.personal_notes
        )
    except ConfigError as error:
        return error


class Turn:
    """One event, and what follows from it. Each costly thing is opened only when it is asked for."""

    client: Client
    event: Event
    _settings: Settings | ConfigError
    _started: float  # a `time.monotonic()`
    imagined_place: tuple[str, str, str] | None = None  # the preview's own root, branch and folder

    def __init__(
        self, client: Client, event: Event, settings: Settings | ConfigError, started: float
    ) -> None:
        vars(self).update(client=client, event=event, _settings=settings, _started=started)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A turn is read-only. Put {name} in the answer or the session.")

    @cached_property
    def folders(self) -> Folders:
        return self._settings.folders if isinstance(self._settings, Settings) else find_folders()

    @property
    def deadline(self) -> float:
        usable = self._settings if isinstance(self._settings, Settings) else Settings(self.folders)
        return self._started + usable.deadline

    @property
    def is_probe(self) -> bool:
        """Whether `doctor` runs the hook, which must then leave no trace."""
        return bool(variable("AFTERWORD_PROBE"))

    @property
    def settings(self) -> Settings:
        if isinstance(self._settings, ConfigError):
            raise self._settings
        return self._settings

    def check_settings(self) -> None:
        """Raise if they are broken, so that `doctor` hears of it even from a run that needs none."""
        _ = self.settings

    @cached_property
    def session(self) -> state.Session:
        id = hashed_session(self.client.name, self.event.session)
        return state.Session(self.folders, id, is_stored=not self.is_probe)

    @cached_property
    def recipient(self) -> state.Session:
        """Whose context the answer joins. A subagent has its own, apart from its session's."""
        if not self.event.agent:
            return self.session
        id = state.subagent_id(self.session.id, self.event.agent_id)
        return state.Session(self.folders, id, is_stored=not self.is_probe)

    @cached_property
    def id(self) -> str:
        return digest("turn", self.session.id, self.event.turn or self.event.text)[:32]

    @cached_property
    def here(self) -> Workspace:
        from afterword.workspace.workspace import Workspace

        folder, record = self.event.cwd or os.curdir, not self.is_probe
        return Workspace(
            folder, self.settings, record=record, deadline=self.deadline, may_run_model=False, for_agent=True
        )

    @property
    def has_opened_workspace(self) -> bool:
        """Whether the handler has asked for `here`, so that using it costs nothing more."""
        return "here" in vars(self)

    @property
    def has_store(self) -> bool:
        """False in a project that `teamProjects` leaves out, for a person with no store of their own."""
        return self.settings.has_own_store or self.settings.team_projects is None or self.here.asks_team

    @cached_property
    def launch_key(self) -> str:
        """The project in which the session began, and so that of its MCP server."""
        from afterword.workspace.project import identify

        launch = self.event.launch
        return identify(launch, self.settings, record=False).key if launch else self.here.project.key

    @cached_property
    def own_mode(self) -> str:
        """A mode that this session has and others in the project do not, if there is one.

        A prompt's comes first, then the variable's, and then the one that the variable gave before a resume.
        """
        stored = state.session_mode(self.folders, self.session.id)
        forced = variable("AFTERWORD_MODE").lower()
        return (forced or stored.mode) if stored.by_variable else (stored.mode or forced)

    def set_mode(self, mode: str, *, by_variable: bool = False) -> None:
        """Give the session a mode of its own. Broken settings must not keep the user from turning it off."""
        is_placed = isinstance(self._settings, Settings) and self.has_folder
        place = (self.client.name, self.launch_key) if is_placed else ("", "")
        state.set_session_mode(self.folders, self.session.id, state.SessionMode(mode, *place, by_variable))
        vars(self).pop("own_mode", None)
        vars(self).pop("mode", None)

    def keep_mode(self) -> None:
        """Write down the variable's mode, for a resume without it."""
        if not self.own_mode or self.is_probe:
            return
        stored = state.session_mode(self.folders, self.session.id).mode
        if self.own_mode in settings.MODES and self.own_mode != (stored or "on"):
            self.set_mode(self.own_mode, by_variable=True)
        else:
            state.renew_session_mode(self.folders, self.session.id)

    @cached_property
    def mode(self) -> str:
        project = self.here.project.key if self.settings.project_modes else ""
        mode = self.settings.mode_in(project, self.own_mode)
        if project and self.event.launch:  # a `cd` must not lift the launch folder's mode
            begun = self.settings.mode_in(self.launch_key, self.own_mode)
            mode = settings.common_mode(mode, begun)
        if not self.is_probe:
            state.note_mode(self.folders, self.session.id, mode)
        return mode

    @property
    def recalls(self) -> bool:
        return self.has_folder and settings.recalls(self.mode) and self.has_store

    @property
    def learns(self) -> bool:
        """Whether the session does. See `why_not_saving` for this turn."""
        return (
            self.has_folder and settings.learns(self.mode) and state.can_mark(self.folders) and self.has_store
        )

    @cached_property
    def has_person(self) -> bool:
        """Whether a person is at the session, as far as the client tells, and not a script."""
        return not self.client.is_headless(self.event)

    @property
    def shows_notices(self) -> bool:
        """Whether this is an event at which the user may be told something unasked."""
        is_opening = self.event.name in ("SessionStart", "UserPromptSubmit")
        return is_opening and not (self.event.agent or self.is_probe)

    @cached_property
    def has_tool_hooks(self) -> bool:
        """Whether tool hooks are known to run, so that outside text would have been seen."""
        from afterword.workspace.triggers import tool_hook_mark

        return os.path.exists(tool_hook_mark(self.folders, self.session.id)) or self.client.has_tool_hooks()

    @property
    def is_external(self) -> bool:
        """Whether what the agent writes in this turn may be a stranger's words."""
        return self.session.is_external or not self.has_person

    @property
    def speaks_for_user(self) -> bool:
        """Whether a person is here, tool hooks run, and no turn of this context has read outside text.

        It is False where that cannot be known, as in a fork.
        """
        is_clean = self.session.facts.is_fresh and not (
            self.session.facts.has_read_outside or self.is_external
        )
        return is_clean and self.has_tool_hooks and self._can_mark_outside

    def tell_mcp_server(self) -> None:
        """Have the MCP server mark its saves, or keep them from the team, if this turn calls for that."""
        kinds = {
            "external": self.session.is_external,
            "scripted": not self.has_person,
            "personal": self.session.facts.is_personal,
        }
        if any(kinds.values()) and self.has_folder and not self.is_probe:
            from afterword.workspace import running

            running.note_turn(self.folders, self.launch_key, self.session.id, **kinds)

    @cached_property
    def _can_mark_outside(self) -> bool:
        return self.is_probe or (not self.session.has_lost_mark and state.can_mark_outside(self.folders))

    @property
    def why_not_saving(self) -> str:
        """Why nothing that the agent wrote in this turn may be kept, if that is so."""
        if reason := self.why_not_remembering:
            return reason
        if not self._can_mark_outside:
            return "the state folder could not be written, so the turn may have read outside text unseen"
        if self.settings.learn_from_external_context:
            return ""
        if self.session.is_external:
            return "the turn read outside text, and learnFromExternalContext is false"
        return "" if self.has_tool_hooks else "no tool hook runs, and learnFromExternalContext is false"

    @property
    def why_not_remembering(self) -> str:
        """Why not even the prompt's own "Remember that…" may be kept, if that is so."""
        if not self.has_folder:
            return "the working folder no longer exists"
        if not state.can_mark(self.folders):
            return "the state folder cannot be written"
        if not settings.learns(self.mode):
            return f"the mode is {self.mode}"
        if not self.has_store:
            return "this project is not among teamProjects, and personalNotes is off"
        if self.session.withheld.is_set:
            return "you asked that nothing of this turn be kept"
        return ""

    @property
    def keeps_handoff(self) -> bool:
        return self.captures_fully and not self.why_not_saving and not self.is_probe

    @property
    def captures_fully(self) -> bool:
        """Never raises: what the user asked for must be known before bad settings end the run."""
        return isinstance(self._settings, Settings) and self._settings.capture == "full"

    @property
    def has_gateway(self) -> bool:
        """Never raises, like `captures_fully`."""
        return isinstance(self._settings, Settings) and bool(self._settings.gateway_url)

    @property
    def has_locks(self) -> bool:
        """Never raises, like `captures_fully`."""
        return isinstance(self._settings, Settings) and bool(self._settings.locks)

    @property
    def has_folder(self) -> bool:
        return os.path.isdir(self.event.cwd or os.curdir)

    @property
    def invites_notes(self) -> bool:
        """Whether the agent is to be asked for notes."""
        choice = self.settings.invite_notes
        if self.event.agent or choice == "never" or not (self.captures_fully and self.learns):
            return False
        return choice == "always" or self.has_person


class Answer:
    """What the hook will say. The user gets `messages` even if the handler fails later."""

    def __init__(self) -> None:
        self.context = ""  # for the model
        self.hold = ""  # for the model, in place of the result of a call that is not to run
        self.told: list[str] = []  # for the model, after that: what became of the user's requests
        self.messages: list[str] = []  # for the user
        self.message_on_failure = ""  # what to tell the user if the hook fails now
        self.told_on_failure = ""  # and the model
        self.warnings: Sequence[str] = ()  # from the gateway, for the user
        self.trouble = ""  # the kind of a failure that the hook got past
        self.is_proposing = False  # a failure now drops an automatic proposal, which `doctor` counts
        self.tokens_spent = 0  # of `tokenBudget`, before the gateway is asked

    def give(self, *parts: str) -> None:
        """Put these parts before the model, in this order."""
        self.context = "\n".join(filter(None, (self.context, *parts)))

    def finished(self) -> Finished:
        context = "\n".join(filter(None, (self.context, *self.told)))
        if own_copy() and "`" in context:
            from afterword.hooks.copy import with_command_named

            context = with_command_named(self.context, self.told) or context
        return Finished(context, _one_message(self.messages), self.hold)

    def failed(self, failure: str) -> Finished:
        """Say only what became of the user's requests. The model hears only of a failed save."""
        last = f"{self.message_on_failure} ({failure}). See `afterword doctor`."
        return Finished(
            self.told_on_failure if self.message_on_failure else "",
            message=_one_message([*self.messages, last] if self.message_on_failure else self.messages),
        )


def _one_message(messages: list[str]) -> str:
    if not messages:
        return ""
    if own_copy():
        from afterword.base.program import named

        messages = list(map(named, messages))
    first, *later = messages
    text = " ".join(["Afterword:", first, *(message[0].upper() + message[1:] for message in later)])
    return text.encode("utf-8", "ignore")[:MAX_MESSAGE].decode("utf-8", "ignore")
