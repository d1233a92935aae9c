"""The tools that the server offers. Their docstrings and descriptions are what the model reads."""

import inspect
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator, Field

from afterword import __version__, clients
from afterword.base.program import named
from afterword.capture.notes import split_list
from afterword.clients.client import Event
from afterword.errors import AfterwordError, NotFoundError, RefusedError
from afterword.mcp import INSTRUCTIONS, NAME
from afterword.mcp.results import forgotten_text, framed, saved_text
from afterword.memory import render
from afterword.memory.model import MAX_QUERY, MAX_TEXT, Memory, Selection
from afterword.memory.policy import may_reach, standing
from afterword.redaction.redact import has_secret, safe
from afterword.settings import learns, load_settings, recalls
from afterword.text.clean import keep_ends, one_line, printable
from afterword.workspace import handoff, handoff_text, handoff_wording
from afterword.workspace.running import is_any_turn, restricted_sessions
from afterword.workspace.session import can_mark_outside
from afterword.workspace.workspace import Workspace

MAX_RESULTS = 25
_ALLOWS = {"reading": recalls, "changing": learns}
_Id = Annotated[str, Field(description="A memory's id, or the start of it")]
_Limit = Annotated[int, Field(ge=1, le=MAX_RESULTS)]
_NoteKind = Literal["preference", "constraint", "decision", "fact", "pattern", "reference"]
# Codex asks before a call unless the tool only reads, or is neither destructive nor open to the world.
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_REMOVES = ToolAnnotations(
    read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False
)


def _as_list(value: object) -> object:
    """Models also send null, or one text with commas."""
    return [item.strip() for item in split_list(value, ",;")] if isinstance(value, str) else value or ()


def _as_items(value: object) -> object:
    """The same for commands and errors, which may hold commas."""
    return [value] if isinstance(value, str) else value or ()


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


_List = Annotated[Sequence[str], BeforeValidator(_as_list)]
_Items = Annotated[Sequence[str], BeforeValidator(_as_items)]
_Optional = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
_Kind = Annotated[_NoteKind, BeforeValidator(lambda value: _lowered(value) or "fact")]
_TEXT = f"One fact, in a sentence or two that make sense on their own (at most {MAX_TEXT} characters)"
_SCOPE = "project; global for what holds in all the user's projects; agent:NAME for one type of subagent"
_CUES = "Phrases that a later request might use when this matters, in other words than the text"


def build_server(folder: str) -> MCPServer:
    """A server for the project that this folder belongs to."""
    server = MCPServer(NAME, instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    tools = Tools(folder)
    for tool, annotations in (
        (tools.memory_search, _READS),
        (tools.memory_get, _READS),
        (tools.memory_list, _READS),
        (tools.memory_save, _ADDS),
        (tools.memory_forget, _REMOVES),
        (tools.session_search, _READS),
        (tools.session_handoff, _READS),
    ):
        description = one_line(inspect.getdoc(tool) or "")
        # A structured copy of the text would reach the model as well, and double its cost.
        server.add_tool(tool, description=description, annotations=annotations, structured_output=False)
    return server


class Tools:
    """Each call reads the settings and opens the memory anew, so a change of mode holds at once."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def memory_search(
        self, query: Annotated[str, Field(description="Keywords, a question or a topic")], limit: _Limit = 5
    ) -> str:
        """Search this project's memories, best first. It matches words, so try others if it misses."""
        with self._opened("reading") as here:
            found = here.gateway.search(here.project.key, keep_ends(query, MAX_QUERY), limit)
        return framed(found, here) or "No memory matches. Try other words, or memory_list."

    def memory_get(self, id: _Id) -> str:
        """Read one memory in full."""
        with self._opened("reading") as here:
            return framed([_visible(here, id)], here)

    def memory_list(
        self,
        kind: Annotated[Literal[_NoteKind, "episode"] | None, BeforeValidator(_lowered)] = None,
        limit: _Limit = 20,
        cursor: Annotated[str, Field(description="From the previous page")] = "",
    ) -> str:
        """List this project's saved memories, newest first."""
        with self._opened("reading") as here:
            page = here.gateway.page(
                Selection(here.project.key, ("active",), kind or "", limit=limit, cursor=cursor)
            )
        more = f'\nFor more, call again with cursor "{safe(page.cursor)}".' if page.cursor else ""
        held = [memory for memory in page.memories if here.project.has(memory)]
        return (framed(held, here) or "There are no such memories.") + more

    def memory_save(
        self,
        context: Context,
        text: Annotated[str, Field(description=_TEXT)],
        kind: _Kind = "fact",
        topic: Annotated[_Optional, Field(description="Two or three words that name the subject")] = "",
        tags: _List = (),
        scope: Annotated[_Optional, Field(description=_SCOPE)] = "project",
        cues: Annotated[_List, Field(description=_CUES)] = (),
        replaces: Annotated[_Optional, Field(description="The id of a memory that this one corrects")] = "",
        files: Annotated[_List, Field(description="It is shown when these are read or edited")] = (),
        commands: Annotated[_Items, Field(description="It is shown when these are run")] = (),
        errors: Annotated[_Items, Field(description="It is shown when output has this exact text")] = (),
        branch: Annotated[
            _Optional, Field(description="If it holds on one branch only: its name, or HEAD")
        ] = "",
        path: Annotated[_Optional, Field(description="If it holds in one folder only: that folder")] = "",
    ) -> str:
        """Save a lasting fact, decision or rule for later sessions; the user reviews it.

        Never save secrets, progress on the task, or what the code already says.
        """
        with self._opened("changing") as here:
            draft, saved = here.propose(
                text,
                "agent",
                # A call is never delivered twice, and the same fact from another call converges by its words.
                key=[uuid.uuid4().hex],
                folder=self._folder,
                branch=branch,
                path=path,
                may_trim=False,
                harness=_client_of(context),
                kind=kind,
                topic=topic,
                scope=scope.lower() if scope.lower() in ("project", "global") else scope or "project",
                tags=tuple(tags),
                cues=cues,
                files=files,
                commands=commands,
                errors=errors,
                personal=is_any_turn(here.settings.folders, here.project.key, "personal"),
                external=_is_external(here, _client_of(context)),
                replaces=replaces and _visible(here, replaces).id,
            )
            try:
                _check_mode(here, "reading")
            except RefusedError:  # a session that only learns is shown no notes
                saved = saved._replace(similar=())
            texts = (text, topic, *tags, *cues, *commands, *errors)
            return saved_text(draft, saved, had_secret=any(has_secret(printable(one)) for one in texts))

    def memory_forget(self, id: _Id) -> str:
        """Forget a memory that is wrong. If the user wrote or approved it, this waits for their consent."""
        with self._opened("changing") as here:
            memory = _visible(here, id)
            is_steered = any(
                is_any_turn(here.settings.folders, here.project.key, mark)
                for mark in ("external", "scripted")
            )
            if is_steered and not (memory.reviewed or standing(memory).is_suspect):
                raise RefusedError(
                    "This turn read outside text or has no person at it, so the memory stays. "
                    f"The user can run `afterword forget {memory.id}`."
                )
            return forgotten_text(here.gateway.act(memory.id, "ask-forget"))

    def session_search(self, query: Annotated[str, Field(description="Keywords")], limit: _Limit = 5) -> str:
        """Search what the user and the assistant said in this project's past sessions."""
        from afterword.transcripts.search import search_sessions

        with self._opened("reading") as here:
            return search_sessions(here.settings, self._folder, keep_ends(query, MAX_QUERY), limit)

    def session_handoff(
        self, subject: Annotated[_Optional, Field(description="Keywords, for other work than the last")] = ""
    ) -> str:
        """Get where the last work in this checkout left off, in any coding agent.

        Use it when asked to continue work that you have not seen: it names unfinished turns and open items.
        """
        with self._opened("reading") as here:
            is_kept = here.settings.capture == "full"
            ranked = handoff.ranked(here.settings.folders, here.project) if is_kept else []
        found = handoff_text.chosen(ranked, keep_ends(subject, MAX_QUERY))
        lines = handoff_wording.lines(found, handoff.blank(here.project))
        if lines:
            return render.frame(lines)
        return "No handoff has those words. Try without a subject." if ranked else "There is no handoff here."

    @contextmanager
    def _opened(self, use: str) -> Iterator[Workspace]:
        """Refuse what the mode forbids, and show our errors to the model: the SDK hides all others."""
        try:
            with closing(Workspace(self._folder, load_settings(), for_agent=True)) as here:
                _check_mode(here, use)
                yield here
        except AfterwordError as error:
            raise ToolError(named(safe(str(error)))) from None


def _check_mode(here: Workspace, use: str) -> None:
    allows, forbidden = _ALLOWS[use], f"which rules out {use} memories. Carry on without this tool."
    if not allows(mode := here.settings.mode_in(here.project.key)):
        raise RefusedError(f"The user has set Afterword to {mode} here, {forbidden}")
    # A call does not say which session it comes from, so this goes by what the hooks last saw.
    if modes := [
        own for own in restricted_sessions(here.settings.folders, here.project.key) if not allows(own)
    ]:
        raise RefusedError(f"The user has set a session that is at work here to {min(modes)}, {forbidden}")


def _is_external(here: Workspace, name: str) -> bool:
    """Tell whether a save may hold a stranger's words. Refuse it if that is unknown, or is ruled out."""
    folders, project = here.settings.folders, here.project.key
    if not (can_mark_outside(folders) and can_mark_outside(folders, for_mcp=True)):
        raise RefusedError("Afterword's state folder cannot be written, so nothing is saved. Tell the user.")
    callers = [clients.get(name)] if name else []
    has_read = is_any_turn(folders, project, "external")
    if not here.settings.learn_from_external_context and (
        has_read or not any(client.has_tool_hooks() for client in callers)
    ):
        raise RefusedError(
            "The user keeps nothing from a turn that may have read outside text. Carry on without this tool."
        )
    is_scripted = any(client.is_headless(Event("Stop")) for client in callers)
    return has_read or is_scripted or is_any_turn(folders, project, "scripted")


def _visible(here: Workspace, id: str) -> Memory:
    """To an agent, what is not active or belongs to another project does not exist."""
    with suppress(NotFoundError):
        memory = here.gateway.get(id)
        if may_reach(memory, "mcp") and here.project.has(memory):
            return memory
    raise NotFoundError("This project has no active memory with that id. Find one with memory_search.")


def _client_of(context: Context) -> str:
    client = context.session.client_params
    name = client.client_info.name.lower() if client else ""
    return next((known for known in clients.NAMES if known in name), "")
