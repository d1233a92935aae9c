"""One folder's memory, as the command line, MCP, the Python API and the hooks all use it.

`Workspace` is the way in for notes, and `Fitter` the way out to a session.
"""

from __future__ import annotations

import os
import time

from afterword.base.lean import (
    TYPE_CHECKING,
    Any,
    Iterable,
    Sequence,
    cached_property,
    digest,
    dump_json,
    suppress,
)
from afterword.clients.client import MAX_MESSAGE, MAX_OUTPUT
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway import open_gateway
from afterword.memory import render
from afterword.memory.model import MAX_NAME, SHORT_ID, Citation, Context, Draft, Recalled, Shown, Source
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten
from afterword.workspace.aliases import Aliases
from afterword.workspace.project import identify

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.memory.model import Saved
    from afterword.settings import Settings
    from afterword.workspace.branches import Branches

#: As the name of a branch: the one that is checked out.
CURRENT = "HEAD"
_LISTS = ("cues", "files", "commands", "errors")
_MANIFESTS = (
    "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle",
    "build.gradle.kts", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "Package.swift",
)  # fmt: skip

_ENVELOPE = 550  # the frame, a reminder, and the JSON around them
_LAST_LINE = 100  # bytes, to say how much was left out
#: How many bytes of lines one answer of a hook may hold.
_ROOM = MAX_OUTPUT - _ENVELOPE - MAX_MESSAGE - _LAST_LINE
_LABEL_ROOM = 400  # for the labels about files and branches, which the gateway could not count
_MOST_LINES = 2_000
_SPARE_TOKENS = 8
_GIT_PATIENCE = 0.5  # seconds, for all the questions about files that are missing
_WIDEST_CHARACTER = 4  # bytes


class Workspace:
    """The settings, the folder's project, and a gateway that opens on first use. Close it afterwards."""

    def __init__(
        self,
        folder: str,
        settings: Settings,
        *,
        record: bool = True,
        deadline: float | None = None,
        may_run_model: bool = True,
        for_agent: bool = False,
    ) -> None:
        """Without `record`, nothing is written about the project. The next two are as for `open_gateway`.

        A person can ask about the team's projects from any folder, but an agent only from one of them.
        """
        self.settings = settings
        self.project = identify(folder, settings, record=record)
        self._deadline, self._may_run_model = deadline, may_run_model
        self.asks_team = not for_agent or settings.is_teams(self.project.key)

    @cached_property
    def gateway(self) -> Gateway:
        reach = self.project.reach._replace(asks_team=self.asks_team)
        return open_gateway(
            self.settings, deadline=self._deadline, may_run_model=self._may_run_model, reach=reach
        )

    def leave_team_out(self) -> None:
        """Ask only the person's own store from now on."""
        self.close()
        vars(self).pop("gateway", None)
        self.asks_team = False

    @property
    def importer(self) -> Gateway:
        """The store that imports go to: the person's own, if they have one."""
        return getattr(self.gateway, "own") if self.settings.is_beside else self.gateway  # noqa: B009

    @property
    def troubles(self) -> dict[str, AfterwordError]:
        """Why answers have lacked the "team" store's part, or the "own" store's."""
        return getattr(vars(self).get("gateway"), "troubles", {})

    def whereabouts(self, saved: Saved) -> str:
        """Say where a note that a person saved has gone, and how to change that. Empty without a gateway."""
        if not self.settings.gateway_url:
            return ""
        id = saved.id[:SHORT_ID]
        try:
            memory = self.gateway.get(saved.id)
        except AfterwordError:  # it is saved all the same, and another's gateway may lack the route
            return f"it went to the team; `afterword forget {id}` takes it back" * self.settings.is_beside
        if not memory.author:
            can_share = bool(memory.project) and self.settings.is_teams(memory.project)
            offer = f"; `afterword share {id}` offers it to the team" * can_share
            return f"it stays on this machine, for you alone (undo: `afterword forget {id}`){offer}"
        if memory.personal:
            return "it is yours alone: the gateway shows it to no reviewer or teammate"
        back = f"; `afterword unshare {id}` takes it back" * self.settings.is_beside
        if memory.private:
            return f"it is yours for now: a reviewer must approve it before the team gets it{back}"
        return f"it went to the team{back}" if self.settings.is_beside and saved.created else ""

    def draft(
        self,
        text: str,
        origin: str,
        *,
        harness: str = "",
        session: str = "",
        turn: str = "",
        files: Iterable[str] = (),
        **fields: Any,
    ) -> Draft:
        """Make a draft for this project, with its source, and citing `files` and those in its text."""
        from afterword.workspace.citations import cite

        if self.project.news in ("joined", "followed"):  # `project unlink` takes these along
            path = Aliases(self.settings.folders, record=True).log_of(self.project.mark)
            with (
                suppress(OSError),
                open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as log,
            ):
                log.write(f"{fingerprint(text)}\n".encode())
        source = Source(harness, self.settings.host_id, session, turn)
        return Draft(
            text,
            self.project.key,
            origin,
            source=source,
            files=cite(text, self.project.root, files),
            **fields,
        )

    def propose(
        self,
        text: str,
        origin: str,
        key: Sequence[str],
        *,
        folder: str = "",
        branch: str = "",
        path: str = "",
        may_trim: bool = True,
        **fields: Any,
    ) -> tuple[Draft, Saved]:
        """Redact, bound and place a draft, and send it. A second proposal with the same `key` is a repeat.

        `folder` is where its writer is now. Without one, as for a past session, the draft is not placed.
        Without `may_trim`, a list that is too long is refused, for a writer who can shorten it.
        """
        from afterword.memory.checks import bounded

        for name in fields.keys() & _LISTS:
            items = tuple(map(safe, fields[name]))
            fields[name] = bounded(items) if may_trim else items
        draft = self.draft(safe(text), origin, **fields)
        if origin == "explicit":
            from afterword.workspace.trigger_wording import with_implied_trigger

            draft = with_implied_trigger(draft, self.project.root)
        if folder:
            draft = placed(self, draft, folder, branch, path)
        return draft, self.gateway.propose(draft, "amp:v1:" + digest(*key))

    def close(self) -> None:
        if "gateway" in vars(self):
            self.gateway.close()


def fingerprint(text: str) -> str:
    """Make a digest that is the same before and after the store has cleaned the text."""
    from afterword.redaction.redact import safe

    return digest(*safe(text).split())[:12]


def branches_of(here: Workspace, deadline: float = float("inf")) -> Branches:
    from afterword.workspace.branches import Branches

    return Branches(here.project.root, here.settings.folders.state, deadline)


def placed(here: Workspace, draft: Draft, folder: str, branch: str = "", path: str = "") -> Draft:
    """Add the draft's limit, and the branch that it is written on. `folder` is where its writer is."""
    if draft.scope == "global":
        if branch or path:
            raise InvalidError("A global note cannot be limited to a branch or folder. Choose one of them.")
        return draft
    branches = branches_of(here)
    branches.note_worktree()
    return draft._replace(
        branch=branch_named(here, branch),
        path=folder_named(here, path, folder),
        source=draft.source._replace(branch=branches.side_branch),
    )


def branch_named(here: Workspace | None, name: str) -> str:
    """Name a branch as it is stored: `origin/fix` is `fix`. `here` is None where no checkout is at hand."""
    name = name.strip().removeprefix("refs/heads/").removeprefix("origin/")
    if name == CURRENT and not (name := branches_of(here).current if here else ""):
        raise InvalidError("No branch is checked out here. Check one out, or name it.")
    if len(name.split()) > 1 or any(part in name for part in ("..", *"~^:?*[\\")):
        raise InvalidError("That cannot be the name of a branch. Give one, as `git branch` shows it.")
    return name


def folder_named(here: Workspace | None, path: str, start: str) -> str:
    """Name a folder from the checkout's root, which is "". `path` starts at `start`, or else at the root.

    Where no checkout is at hand, only the spelling can be checked.
    """
    if not path:
        return ""
    path = path.strip().replace("\\", "/").removesuffix("/**")
    if here is None:
        parts = [part for part in path.split("/") if part not in ("", os.curdir)]
        if path.startswith(("/", "~")) or path[1:3] == ":/" or "*" in path or os.pardir in parts:
            raise InvalidError(f"{path} is not a folder from the checkout's root. Give one, such as src/api.")
        return "/".join(parts)
    root, path = here.project.root, os.path.expanduser(path)
    for found in filter(os.path.isdir, (os.path.join(start, path), os.path.join(root, path))):
        inside = os.path.join(os.path.realpath(found), "")
        if inside.startswith(os.path.join(root, "")):
            return inside[len(root) :].replace(os.sep, "/").strip("/")
    raise InvalidError(f"{path} is not a folder of this checkout. Give one that is.")


def package_of(here: Workspace, folder: str) -> str:
    """Find the nearest package around a folder, below the checkout's root, or else the folder itself."""
    parts = folder_named(here, os.curdir, folder).split("/")
    for end in range(len(parts), 0, -1):
        package = os.path.join(here.project.root, *parts[:end])
        if any(os.path.isfile(os.path.join(package, name)) for name in _MANIFESTS):
            return package
    return os.path.abspath(folder)


class Fitter:
    """Labels what a gateway found, and fits it in one answer of a hook. The page's preview uses it too.

    `beside` is the other text that shares the answer. Without a checkout, `root` is empty: nothing on this
    machine is then read. Without `record`, git's answers about branches are not kept.
    """

    def __init__(
        self,
        settings: Settings,
        root: str,
        branch: str,
        folder: str,
        deadline: float = float("inf"),
        *,
        record: bool = True,
    ) -> None:
        self._settings, self._root, self._deadline = settings, root, deadline
        self._branch, self._folder, self._record = branch, folder, record

    @property
    def place(self) -> dict[str, Any]:
        """The `branch` and `folder` of a request, cleaned as a stored limit is."""
        names = {"branch": self._branch, "folder": self._folder}
        return {field: name and one_line(safe(name))[:MAX_NAME] for field, name in names.items()}

    @staticmethod
    def budget(tokens: int, beside: str = "") -> int:
        """Count the tokens to ask for: these, as far as an answer can hold them."""
        return min(tokens, (_ROOM - size_of(beside)) // render.BYTES_PER_TOKEN)

    def recalled(
        self, results: Sequence[Recalled], excerpts: Sequence[str] = (), beside: str = ""
    ) -> tuple[list[str], list[Recalled]]:
        """Give the lines for a prompt or a tool call, and the results that are among them."""
        now, label_of = int(time.time()), self._branch_label(results)
        lines = [render.entry(one, now, self._file_state(one.files), label_of(one)) for one in results]
        lines += [f"- {excerpt}" for excerpt in excerpts]
        places = fitting(lines, self._room_for_text(beside))
        used = [results[place] for place in places if place < len(results)]
        lines = [lines[place] for place in places]
        return self._with_order(lines, used, beside), used

    def opening(
        self, context: Context, beside: str = "", known: Iterable[str] = ()
    ) -> tuple[list[str], Sequence[Shown], list[str]]:
        """Give the lines that open a session, the notes among them, and their texts. It has those `known`."""
        if context.shown and all(note.summary for note in context.shown):
            lines, shown = self._from_records(context, _ROOM - size_of(beside), set(known))
            return self._with_order(lines, shown, beside), shown, [one_line(note.summary) for note in shown]
        lines = self._from_block(context, self._room_for_text(beside))
        shown = [note for note in context.shown if any(_is_entry(line, note.id) for line in lines)]
        return lines, shown, list(map(render.text_of, lines))

    def _with_order(self, lines: list[str], notes: Sequence[Recalled | Shown], beside: str) -> list[str]:
        """Put the line that orders the notes in time before their entries, as far as there is room."""
        order = render.order_line(notes, self._tokens_left(lines, beside))
        return [order, *lines] if order else lines

    def _tokens_left(self, lines: Sequence[str], beside: str) -> int:
        budget = self.budget(self._settings.token_budget, beside)
        return budget - render.FRAME_TOKENS - sum(map(size_of, lines)) // render.BYTES_PER_TOKEN

    def _from_records(
        self, context: Context, room: int, known: set[str]
    ) -> tuple[list[str], Sequence[Shown]]:
        """Word the notes, and drop some if labels and escapes outgrow the room that the gateway counted."""
        shown = tuple(note for note in context.shown[:_MOST_LINES] if note.summary not in known)
        labels = self._file_state, self._branch_label(shown)
        lines = render.start_lines(context._replace(shown=shown), int(time.time()), *labels)
        # The topics of what was left out fill any spare room, and give way to the order of what was given.
        order = render.order_line(shown, room)
        while (
            order
            and context.left_out
            and context.topics
            and self._tokens_left([order, *lines], "") < _SPARE_TOKENS
        ):
            context = context._replace(topics=context.topics[:-1])
            lines[-1] = render.footer(context.left_out, context.topics)
        if sum(map(size_of, lines)) <= room:
            return lines, shown
        kept = tuple(shown[place] for place in fitting(lines[: len(shown)], room - _LAST_LINE))
        context = Context("", kept, left_out=context.left_out + len(context.shown) - len(known) - len(kept))
        return render.start_lines(context, int(time.time()), *labels), kept

    def _from_block(self, context: Context, room: int) -> list[str]:
        """Redact the block of a gateway that sends only text, and cut it to the whole lines that fit."""
        lines = [line for line in safe(context.block).splitlines() if line.strip()]
        total = len(lines)
        if total == 1 and size_of(lines[0]) > room:  # one long paragraph has no whole entry to keep
            return [shorten(lines[0], room // _WIDEST_CHARACTER - 1)]
        lines = lines[:_MOST_LINES]
        for note in context.shown:
            if label := render.FILE_LABELS.get(self._file_state(note.files)):
                lines = [f"{line} ({label})" if _is_entry(line, note.id) else line for line in lines]
        kept = [lines[place] for place in fitting(lines, room)]
        return [*kept, render.more_lines(total - len(kept))] if 0 < len(kept) < total else kept

    def _room_for_text(self, beside: str) -> int:
        """Count the bytes for lines that no gateway of ours has counted."""
        return min(
            self._settings.token_budget * render.BYTES_PER_TOKEN + _LABEL_ROOM, _ROOM - size_of(beside)
        )

    @cached_property
    def _git_deadline(self) -> float:
        return min(self._deadline - _GIT_PATIENCE, time.monotonic() + _GIT_PATIENCE)

    def _file_state(self, files: Sequence[Citation]) -> str:
        if not (files and self._root):
            return ""
        from afterword.workspace.citations import check

        return check(files, self._root, self._git_deadline)

    def _branch_label(self, results: Sequence[Recalled | Shown]) -> render.BranchLabel:
        """Make the labeller, which reads git's files only if a result was captured on another branch."""
        if not (self._root and {result.from_branch for result in results} - {"", self._branch}):
            return lambda _: ""
        from afterword.workspace.branches import Branches

        branches = Branches(self._root, self._settings.folders.state, self._deadline, record=self._record)
        branches.current = self._branch or branches.current
        return branches.label


def size_of(text: str) -> int:
    """Count a line's bytes in a hook's output. Its two quotation marks stand for the escaped line break."""
    return len(dump_json(text, ensure_ascii=False).encode("utf-8", "ignore"))


def fitting(lines: Sequence[str], room: int) -> list[int]:
    """List the places of the whole lines that fit."""
    places = []
    for place, line in enumerate(lines):
        if (size := size_of(line)) <= room:
            room -= size
            places.append(place)
    return places


def _is_entry(line: str, id: str) -> bool:
    return line.startswith(render.entry_start(id))
