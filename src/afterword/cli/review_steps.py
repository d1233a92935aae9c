"""Review on a terminal: one question after another, with undo."""

import contextlib
from collections.abc import Mapping, Sequence

import click
from rich.table import Table

from afterword.cli.common import (
    TEXT,
    console,
    say,
    say_verbatim,
)
from afterword.cli.describe import (
    how_old,
    labels,
    provenance,
    quoted,
    say_decided,
    say_proposed,
    say_undone,
    short,
    where,
)
from afterword.cli.write import apply_edit, moved, text_from_editor
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.gateway import review as aids
from afterword.gateway.protocol import Gateway
from afterword.gateway.review import as_seen, related, waiting
from afterword.memory.model import MAX_PAGE, Changes, Decided, Decision, Memory, Selection
from afterword.memory.policy import is_live, is_waiting, standing
from afterword.text.clean import counted, one_line, printable, shorten
from afterword.transcripts.progress import passage
from afterword.transfer.sync import traces
from afterword.transfer.sync.remotes import team_of
from afterword.workspace.project import label_of
from afterword.workspace.workspace import CURRENT, Workspace

_PASSAGE = 300


class _QuitError(Exception):
    """The user has had enough for now."""


class _UndoError(Exception):
    """The user wants their last answer back."""


def _to_ask(gateway: Gateway, project: str) -> list[str]:
    queue = waiting(gateway, project, oldest_first=True)
    sides = (side for conflict in queue.conflicts for side in conflict if is_waiting(side))
    return list(dict.fromkeys(m.id for m in (*sides, *queue.requests, *queue.edits, *queue.proposals)))


def step_through(here: Workspace, project: str) -> bool:
    """Ask about all that waits, and tell whether anything did."""
    if not (ids := _to_ask(here.gateway, project)):
        return False
    with contextlib.suppress(_QuitError):
        _Steps(here, ids).run()
    rest, more = here.gateway.page(Selection(project, waiting=True, limit=MAX_PAGE))
    left = "Over " * bool(more) + counted(len(rest), "memory", "memories")
    say(f"\n{left} left to review." if rest else "\nNothing is left to review.")
    return True


class _Steps:
    def __init__(self, here: Workspace, ids: Sequence[str]) -> None:
        self._here, self._gateway, self._ids = here, here.gateway, ids
        self._position = 0
        self._skipped: set[str] = set()
        self._decided: list[tuple[int, str]] = []  # each with the position where it was made

    def run(self) -> None:
        """Each round reads the memory afresh: an answer, an edit or another session may have changed it."""
        while self._position < len(self._ids):
            found = related(self._gateway, [self._ids[self._position]])
            if not found or not is_waiting(found[0]) or found[0].id in self._skipped:
                self._position += 1
                continue
            console().rule(f"{self._position + 1} of {len(self._ids)}", align="left", style="dim")
            if found[0].project not in ("", self._here.project.key):
                say(f"In {label_of(found[0].project)}:")
            try:
                try:
                    self._ask_about(found[0])
                except _UndoError:
                    self._position, decision = self._decided.pop()
                    say_undone(undone := self._gateway.undo(decision))
                    traces.remove_undone(self._here.settings.folders, undone)
            except (ConflictError, InvalidError, RefusedError) as error:
                say(str(error))

    def _ask_about(self, memory: Memory) -> None:
        rivals = list(filter(is_live, related(self._gateway, memory.conflicts)))
        if memory.forget_requested:
            _print_side_by_side({"Someone asked to forget this": memory})
            if answer := self._ask({"f": "forget", "k": "keep"}, memory):
                self._give_verdict("approve" if answer == "forget" else "reject", memory)
        elif memory.edit_of:
            self._ask_about_edit(memory, related(self._gateway, [memory.edit_of]))
        elif [rival.id for rival in rivals] == [memory.replaces]:
            self._ask_about_proposal(memory, rivals)
        elif rivals and (rivals[0].replaces, rivals[0].conflicts) == (memory.id, (memory.id,)):
            self._ask_about_proposal(rivals[0], [memory])
        elif rivals:
            self._settle_conflict(memory, rivals[0])
        else:
            self._ask_about_proposal(memory, [])

    def _ask_about_proposal(self, memory: Memory, replaced: Sequence[Memory]) -> None:
        _print_side_by_side(
            {"Proposed": memory, **dict(zip(["Approving it retires"], replaced, strict=False))}
        )
        for part, text in passage(self._here.settings.folders, memory.source).items():
            say_verbatim(f"From its turn ({part}): {shorten(one_line(text), _PASSAGE)}")
        alike = {} if replaced else dict(enumerate(aids.similar(self._gateway, memory), 1))
        for number, other in alike.items():
            say_verbatim(f"Similar note {number} is {quoted(other)}")
        choices = {"a": "approve", "e": "edit", "r": "reject", "w": "where"}
        if memory.author and memory.project:
            choices["p"] = "personal"
        if (
            not memory.shared
            and memory.kind != "episode"
            and team_of(self._here.settings.folders, memory.project)
        ):
            choices["t"] = "team (approve and share)"
        choices |= {str(number): f"{number} replaces note {number}" for number in alike}
        answer = self._ask(choices, memory, *replaced)
        if answer in ("approve", "reject"):
            self._give_verdict(answer, memory, *replaced)
        elif answer == "personal":
            self._give_verdict("keep-personal", memory, *replaced)
        elif answer == "edit":
            self._edit(memory)
        elif answer == "where":
            self._move(memory)
        elif answer.startswith("team"):
            self._decide(Decision("share", as_seen(memory), beside=as_seen(*replaced)))
            say_verbatim(f"Shared {quoted(memory)}")
        elif answer:
            self._keep(memory, alike[int(answer[0])])

    def _ask_about_edit(self, proposal: Memory, notes: Sequence[Memory]) -> None:
        for approved in notes:
            say_verbatim(f"{standing(proposal).by or 'Someone'} proposes to change {quoted(approved)}")
            say_proposed(approved, proposal)
        answer = self._ask({"a": "approve", "e": "edit", "r": "reject"}, proposal)
        if answer == "edit":
            self._edit(proposal)
        elif answer:
            self._give_verdict(answer, proposal, *notes)

    def _settle_conflict(self, memory: Memory, other: Memory) -> None:
        older, newer = sorted((other, memory), key=lambda side: side.created_at)
        say("These two seem to disagree.")
        _print_side_by_side({"Newer": newer, "Older": older})
        answer = self._ask(
            {"n": "newer", "o": "older", "b": "both", "w": "where the newer holds"},
            memory,
            other,
            lead="Keep",
        )
        if answer.startswith("where"):
            self._move(newer)
        elif answer == "both":
            self._decide(Decision("keep-both", as_seen(newer, older)))
            say("Kept both.")
        elif answer:
            self._keep(*((newer, older) if answer == "newer" else (older, newer)))

    def _edit(self, memory: Memory) -> None:
        if (text := text_from_editor(memory)) is not None:
            self._note(apply_edit(self._here, memory, Changes(text)))

    def _move(self, memory: Memory) -> None:
        choices = {"p": "project", "g": "global", "b": "branch", "f": "folder"}
        if not (answer := self._ask(choices, lead="It holds for")):
            return
        scope = answer if answer in ("project", "global") else None
        branch = (
            click.prompt("Branch", memory.source.branch or CURRENT, type=TEXT) if answer == "branch" else None
        )
        path = click.prompt("Folder", type=TEXT) if answer == "folder" else None
        decided = apply_edit(self._here, memory, moved(self._here, memory, scope, branch, path))
        after = self._note(decided).memories[0]
        say(f"It is {'proposed' if after.edit_of else 'now'} for {where(after)}.")

    def _keep(self, kept: Memory, retired: Memory) -> None:
        self._decide(Decision("replace", as_seen(kept, retired)))
        say_verbatim(f"Retired {quoted(retired)}\nKept {quoted(kept)}")

    def _give_verdict(self, action: str, memory: Memory, *beside: Memory) -> None:
        say_decided(
            action, [memory], self._decide(Decision(action, as_seen(memory), beside=as_seen(*beside)))
        )

    def _decide(self, decision: Decision) -> Decided:
        return self._note(self._gateway.decide(decision))

    def _note(self, decided: Decided) -> Decided:
        if decided.id:
            self._decided.append((self._position, decided.id))
        return decided

    def _ask(self, choices: Mapping[str, str], *shown: Memory, lead: str = "") -> str:
        """One of the choices, by its first letter or in full. Enter alone skips, which gives nothing."""
        choices = {**choices, **({"u": "undo"} if self._decided else {}), "s": "skip", "q": "quit"}
        question = f"{lead} {', '.join(f'[{key}]{word[1:]}' for key, word in choices.items())}".strip()
        while True:
            typed = click.prompt(question, default="s", show_default=False).strip().lower()
            answer = choices.get(typed, typed)
            if answer in choices.values():
                break
        if answer == "quit":
            raise _QuitError
        if answer == "undo":
            raise _UndoError
        if answer == "skip":
            self._skipped.update(memory.id for memory in shown)
            return ""
        return answer


def _print_side_by_side(memories: Mapping[str, Memory]) -> None:
    table = Table(box=None, pad_edge=False, padding=(0, 2), expand=True, header_style="bold")
    for heading in memories:
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(*(printable(memory.statement) for memory in memories.values()))
    table.add_row(*(printable(_caption(memory)) for memory in memories.values()), style="dim")
    console().print(table)


def _caption(memory: Memory) -> str:
    needed = f"needed in {counted(memory.needed, 'session')}" if memory.needed else ""
    facts = (short(memory.id), memory.kind, memory.topic, how_old(memory), needed, *labels(memory))
    return f"{', '.join(filter(None, facts))}\n{provenance(memory)}"
