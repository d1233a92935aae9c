"""Word the notes that a gateway found, and fit them in one answer of a hook."""

from __future__ import annotations

import time

from afterword.base.lean import TYPE_CHECKING, Any, Iterable, Sequence, cached_property, dump_json
from afterword.clients.client import MAX_MESSAGE, MAX_OUTPUT
from afterword.memory import render
from afterword.memory.model import MAX_NAME, Citation, Context, Recalled, Shown
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

if TYPE_CHECKING:
    from afterword.settings import Settings

_ENVELOPE = 550  # the frame, a reminder, and the JSON around them
_LAST_LINE = 100  # bytes, to say how much was left out
#: How many bytes of lines one answer of a hook may hold.
_ROOM = MAX_OUTPUT - _ENVELOPE - MAX_MESSAGE - _LAST_LINE
_LABEL_ROOM = 400  # for the labels about files and branches, which the gateway could not count
_MOST_LINES = 2_000
_SPARE_TOKENS = 8
_GIT_PATIENCE = 0.5  # seconds, for all the questions about files that are missing
_WIDEST_CHARACTER = 4  # bytes


class Fitter:
    """Labels what a gateway found, and fits it in one answer of a hook.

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
