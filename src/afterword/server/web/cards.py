"""What a memory's card shows of other memories. Templates ask for it, so only what is shown is fetched."""

from collections.abc import Iterable

from afterword.gateway import review
from afterword.gateway.protocol import Gateway, every
from afterword.gateway.review import related
from afterword.memory import policy
from afterword.memory.model import WORDING, Caller, Memory, Selection
from afterword.server.web.preview import start_request
from afterword.settings import Settings


class Cards:
    def __init__(self, gateway: Gateway, you: Caller, settings: Settings, project: str) -> None:
        self._gateway, self._you, self._settings, self._project = gateway, you, settings, project
        self._starts: dict[str, set[str] | None] = {}

    def named(self, ids: Iterable[str]) -> list[Memory]:
        return related(self._gateway, ids)

    def similar(self, memory: Memory, done: str = "") -> list[Memory]:
        """For a proposal that the caller can decide, or a note that they have just added, as `done` says."""
        is_proposal = policy.is_waiting(memory) and not (memory.edit_of or memory.forget_requested)
        may_decide = is_proposal and policy.may_decide(self._you, memory)
        is_new = done.startswith("add") and memory.status == "active"
        return review.similar(self._gateway, memory) if may_decide or is_new else []

    def differences(self, old: Memory, new: Memory) -> list[review.Difference]:
        """What a proposed edit would change, or how an earlier wording differs."""
        return review.differences(old, new, WORDING if old.id == new.id else new.edited)

    def waiting_edits(self, note: Memory) -> list[Memory]:
        if not (note.author and policy.is_shared(note)):
            return []
        pending = every(self._gateway, Selection(note.project, ("pending",), waiting=True))
        return [memory for memory in pending if memory.edit_of == note.id]

    def has_no_room(self, memory: Memory) -> bool:
        # Someone's unshared note is in no session of the caller's, however short it is.
        if not review.is_pinned_for_start(memory) or (memory.private and memory.author != self._you.name):
            return False
        project = memory.project or self._project
        if project not in self._starts:
            self._starts[project] = review.starting_ids(self._gateway, start_request(self._settings, project))
        given = self._starts[project]
        return given is not None and memory.id not in given
