"""One event, with what its handler needs. Each costly thing is opened only when it is asked for."""

from __future__ import annotations

import os
import sys
from functools import cached_property

from afterword import clients, settings
from afterword.base import folders
from afterword.base.lean import TYPE_CHECKING, digest, hashed_session
from afterword.clients.client import Answer, Event
from afterword.errors import ConfigError
from afterword.hooks import wire
from afterword.settings import Settings, load_settings
from afterword.workspace import session as state

if TYPE_CHECKING:
    from afterword.workspace.workspace import Workspace

#: The module in this package, and its function, that handles each event and returns an `Answer`.
_HANDLERS = {
    "SessionStart": ("start", "session_start"),
    "SubagentStart": ("start", "subagent_start"),
    "UserPromptSubmit": ("prompt", "user_prompt"),
    "PostToolUse": ("tool", "tool_used"),
    "PostToolUseFailure": ("tool", "tool_used"),
    "Stop": ("stop", "stop"),
}


class Run:
    def __init__(self, arguments: wire.Arguments, started: float) -> None:
        self.harness = clients.get(arguments.harness)
        self.event = Event(arguments.event)
        self.folders = folders.find()
        self.is_probe = bool(folders.variable("AFTERWORD_PROBE"))  # `doctor` must leave no trace
        self.messages: list[str] = []  # for the user, who gets them even if the run fails later
        self.told: list[str] = []  # for the model: what became of the user's requests
        self.unmet_request = ""  # what to tell the user if the run fails now
        self.is_proposing = False
        self.tokens_spent = 0  # of `tokenBudget`, before the gateway is asked
        self._settings: Settings | ConfigError
        try:
            self._settings = load_settings(default_gateway_url=arguments.gateway_url)
            self.deadline = started + self._settings.deadline
        except ConfigError as error:  # raised when first needed, once we know what the user asked for
            self._settings = error
            self.deadline = started + Settings(self.folders).deadline

    @property
    def settings(self) -> Settings:
        if isinstance(self._settings, ConfigError):
            raise self._settings
        return self._settings

    def check_settings(self) -> None:
        """Raise if they are broken, so that `doctor` hears of it even from a run that needs none."""
        _ = self.settings

    @cached_property
    def session_id(self) -> str:
        return hashed_session(self.harness.name, self.event.session)

    @cached_property
    def turn_id(self) -> str:
        return digest("turn", self.session_id, self.event.turn or self.event.text)[:32]

    @cached_property
    def session(self) -> state.Session:
        return state.load_session(self.folders, self.session_id)

    @cached_property
    def listener_id(self) -> str:
        """Whose context an answer joins. A subagent has its own, apart from its session's."""
        return digest(self.session_id, self.event.agent_id)[:32] if self.event.agent else self.session_id

    @property
    def listener(self) -> state.Session:
        return state.load_session(self.folders, self.listener_id) if self.event.agent else self.session

    @cached_property
    def here(self) -> Workspace:
        from afterword.workspace.workspace import Workspace

        folder, record = self.event.cwd or os.curdir, not self.is_probe
        return Workspace(folder, self.settings, record=record, deadline=self.deadline, may_run_model=False)

    @cached_property
    def launch_key(self) -> str:
        """The project in which the session began, and so that of its MCP server."""
        from afterword.workspace.project import identify

        launch = self.event.launch
        return identify(launch, self.settings, record=False).key if launch else self.here.project.key

    @cached_property
    def own_mode(self) -> str:
        """A mode that this session has and others in the project do not, if there is one."""
        return state.session_mode(self.folders, self.session_id) or folders.variable("AFTERWORD_MODE").lower()

    @cached_property
    def mode(self) -> str:
        project = self.here.project.key if self.settings.project_modes else ""
        mode = self.settings.mode_in(project, self.own_mode)
        if project and self.event.launch:  # a `cd` must not lift the launch folder's mode
            begun = self.settings.mode_in(self.launch_key, self.own_mode)
            mode = begun if mode in ("on", begun) else mode if begun == "on" else "off"
        if not self.is_probe:
            state.note_mode(self.folders, self.session_id, mode)
        return mode

    @property
    def recalls(self) -> bool:
        return self.has_folder and settings.recalls(self.mode)

    @property
    def learns(self) -> bool:
        """Whether the session does. See `obstacle` for this turn."""
        return self.has_folder and settings.learns(self.mode) and state.can_mark(self.folders)

    @property
    def obstacle(self) -> str:
        """Why nothing of this turn may be kept, if that is so."""
        if not self.has_folder:
            return "the working folder no longer exists"
        if not state.can_mark(self.folders):
            return "the state folder cannot be written"
        if not settings.learns(self.mode):
            return f"the mode is {self.mode}"
        if state.is_turn_withheld(self.folders, self.session_id):
            return "you asked that nothing of this turn be kept"
        if self.session.external and not self.settings.learn_from_external_context:
            return "the turn used a web or MCP tool, and learnFromExternalContext is false"
        return ""

    @property
    def native(self) -> str:
        """The harness, if the model has its client's own memory, and so whatever was imported from it."""
        return self.harness.name if self.session.has_native and not self.event.agent else ""

    @property
    def captures_fully(self) -> bool:
        """Never raises: what the user asked for must be known before bad settings end the run."""
        return isinstance(self._settings, Settings) and self._settings.capture == "full"

    @property
    def has_folder(self) -> bool:
        return os.path.isdir(self.event.cwd or os.curdir)

    def keep(self, session: state.Session) -> None:
        if session != self.session and not self.is_probe:
            state.save_session(self.folders, self.session_id, session)
        self.session = session

    def keep_listener(self, listener: state.Session) -> None:
        if not self.event.agent:
            self.keep(listener)
        elif not self.is_probe:
            state.save_session(self.folders, self.listener_id, listener)

    def start_upkeep(self) -> None:
        """The runner is not even imported unless one of its jobs is turned on."""
        has_folder = any(map(os.path.isdir, (self.folders.semantic, self.folders.following)))
        has_job = has_folder or not self.settings.gateway_url or self.settings.distill != "off"
        if has_job and not self.is_probe:
            from afterword.hooks.upkeep import start_due

            start_due(self.settings, self.here.project.root if self.learns else "")

    def play(self, event: Event | None = None) -> bytes:
        """Handle the event, which is read from standard input unless it is given."""
        if event is None:
            arguments, event = wire.read_event(wire.Arguments(self.event.name, self.harness.name))
            self.harness = clients.get(arguments.harness)
        if event is None:
            return self.harness.write(self.event.name, Answer())
        self.event = event
        if self.harness.waits_for_start or self.is_probe or event.agent:
            return self._handle()
        from afterword.hooks.overlap import in_order

        with in_order(self):
            return self._handle()

    def _handle(self) -> bytes:
        module, function = _HANDLERS[self.event.name]
        __import__(f"afterword.hooks.{module}")
        answer = getattr(sys.modules[f"afterword.hooks.{module}"], function)(self)
        return self.harness.write(self.event.name, answer)

    def answer(self, *parts: str) -> Answer:
        """These parts for the model, and the messages so far as one line for the user."""
        context = "\n".join(filter(None, (*parts, *self.told)))
        if not self.messages:
            return Answer(context)
        first, *later = self.messages
        text = " ".join(["Afterword:", first, *(message[0].upper() + message[1:] for message in later)])
        return Answer(context, text.encode("utf-8", "ignore")[: wire.MAX_MESSAGE].decode("utf-8", "ignore"))

    def after_failure(self, failure: str) -> bytes:
        """Nothing, unless the user asked for something and has to hear what became of it."""
        if self.unmet_request:
            self.messages.append(f"{self.unmet_request} ({failure}). See `afterword doctor`.")
        return self.harness.write(self.event.name, Answer(message=self.answer().message))

    def record(self, failure: str) -> None:
        if self.is_probe:
            return
        if failure and self.is_proposing:
            state.count_dropped(self.folders)
        state.record_outcome(self.folders, self.harness.name, self.event.name, failure)
