"""A person's own store beside the team's gateway, as one `Gateway`.

Reads draw on both, and go on if one fails. A write has one destination, and fails if that does.
"""

from __future__ import annotations

import time

from afterword.base.folders import variable
from afterword.base.lean import TYPE_CHECKING, Callable, NamedTuple, Sequence, cached_property, suppress
from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, UnavailableError
from afterword.gateway import Reach, combine
from afterword.gateway.rest import Rest
from afterword.gateway.ties import Ties
from afterword.memory import policy
from afterword.memory.model import (
    ACTIONS,
    MAX_PAGE,
    SHORT_ID,
    WORDING,
    AuditEntry,
    AuditSelection,
    Changes,
    Context,
    ContextRequest,
    Decided,
    Decision,
    Draft,
    Gone,
    Imported,
    Memory,
    News,
    Page,
    Preview,
    ProjectSummary,
    Recall,
    Recalled,
    RecallRequest,
    Receipt,
    Saved,
    Seen,
    Selection,
    Shown,
    Source,
    Status,
    TriggeredRequest,
    Triggers,
    Undoable,
    Undone,
    Version,
)

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypeVar

    from afterword.gateway.protocol import Gateway
    from afterword.settings import Settings

    T = TypeVar("T")
    Note = TypeVar("Note", Recalled, Shown)

NOT_THE_TEAMS = "this project is not the team's (see teamProjects), so nothing of it is sent"
#: Of the time that a hook has left, what the team's gateway may take. The rest is for the person's notes.
_TEAMS_SHARE = 0.7
#: Starts the version of a note in the person's store. It is a digest of their words, so it is never sent.
_OWN = "own"
_REST_AFTER_FAILURE = 10.0  # seconds, so that one command does not wait for a dead gateway twice


class _Part(NamedTuple):
    """Where some of a project's memories are."""

    is_team: bool
    key: str


class Beside:
    """Implements `Gateway`. Without `personalNotes` it has no own store, and only keeps to `teamProjects`."""

    def __init__(self, settings: Settings, reach: Reach, deadline: float | None, may_run_model: bool) -> None:
        self._settings, self._reach, self._ties = settings, reach, Ties(settings.folders)
        self._deadline, self._may_run_model = deadline, may_run_model
        self._failed_at = -_REST_AFTER_FAILURE
        self._rest = Rest(settings.folders, settings.gateway_url)
        #: Only a hook has a deadline, and one that `doctor` runs must find out how things are now.
        self._may_rest = settings.personal_notes and deadline is not None and not variable("AFTERWORD_PROBE")
        #: Why the last answers lack the "team" store's part or the "own" store's, for the caller to pass on.
        self.troubles: dict[str, AfterwordError] = {}

    @cached_property
    def own(self) -> Gateway:
        if not self._settings.personal_notes:
            raise InvalidError(f"Nothing was done: {NOT_THE_TEAMS}. Set personalNotes to keep notes here.")
        from afterword.gateway.embedded import open_embedded

        return open_embedded(self._settings, self._deadline, may_run_model=self._may_run_model)

    @cached_property
    def team(self) -> Gateway:
        from afterword.gateway.http import HttpGateway

        deadline = self._deadline
        if deadline is not None and self._settings.personal_notes:
            deadline -= (deadline - time.monotonic()) * (1 - _TEAMS_SHARE)
        return HttpGateway(self._settings, deadline)

    def close(self) -> None:
        for name in vars(self).keys() & {"own", "team"}:
            getattr(self, name).close()

    # Reading

    def context(self, request: ContextRequest) -> Context:
        """Ask the team even during a rest, since its standing rules come at no other time."""
        answers = self._gather(
            request.project, lambda store, key: store.context(request._replace(project=key))
        )
        return self._context(request, answers)

    def recall(self, request: RecallRequest) -> Recall:
        asked = request._replace(exclude=self._known(request.exclude))
        answers = self._gather(
            request.project,
            lambda store, key: store.recall(self._part_of(asked, store)._replace(project=key)),
            asks_team=not self._is_resting(request.project),
        )
        own = self.recall_triggered(TriggeredRequest(request.project, ())).triggers_version.partition("+")[0]
        team = "".join(answer.triggers_version for part, answer in answers.items() if part.is_team)
        return self._recall(request, answers)._replace(
            triggers_version=_version(own, team),
            place=self._place(request.project, answers, request.place),
            news=self._news(request, answers),
        )

    def preview(self, start: ContextRequest, prompt: RecallRequest | None = None) -> Preview:
        answers = self._gather(
            start.project,
            lambda store, key: store.preview(
                start._replace(project=key), prompt and prompt._replace(project=key)
            ),
        )
        given = self._context(start, {part: answer.start for part, answer in answers.items()})
        uses = {use.memory.id: use for answer in answers.values() for use in answer.recalled}
        rankings = [[use.memory for use in answer.recalled] for answer in answers.values()]
        recalled = tuple(uses[memory.id] for memory in combine.found(rankings, self._ties.copies()))
        passed_over = tuple(use for answer in answers.values() for use in answer.passed_over)
        if prompt is None:
            return Preview(given)
        known = tuple(key for note in given.shown for key in (note.id, combine.fact_key(note.summary)))
        found = {part: Recall("", answer.results) for part, answer in answers.items()}
        return Preview(
            given, recalled, passed_over, self._recall(prompt._replace(exclude=known), found).results
        )

    def triggers(self, project: str) -> Sequence[Triggers]:
        asks_team = not self._is_resting(project)
        answers = self._gather(project, lambda store, key: store.triggers(key), asks_team=asks_team)
        notes, copies = {note.id: note for one in answers.values() for note in one}, self._ties.copies()
        return [note for note in notes.values() if copies.get(note.id) not in notes]

    def recall_triggered(self, request: TriggeredRequest) -> Recall:
        """The team's gateway is asked only for its own notes, so most tool calls never wait for it."""
        theirs = tuple(fired for fired in request.fired if not self._is_own(fired.id))
        asked = request._replace(exclude=self._known(request.exclude))
        answers = self._gather(
            request.project,
            lambda store, key: store.recall_triggered(
                asked._replace(project=key, fired=theirs if store is vars(self).get("team") else asked.fired)
            ),
            asks_team=bool(theirs) and not self._is_resting(request.project),
        )
        own = "".join(answer.triggers_version for part, answer in answers.items() if not part.is_team)
        return self._recall(request, answers)._replace(triggers_version=_version(own, ""))

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        answers = self._gather(project, lambda store, key: store.search(key, query, limit))
        return combine.found(list(answers.values()), self._ties.copies())[:limit]

    def page(self, selection: Selection) -> Page:
        def fetcher(part: _Part) -> Callable[[str], Page]:
            def fetch(cursor: str) -> Page:
                asked = selection._replace(project=part.key, cursor=cursor)
                found = self._ask(part, lambda store, _: store.page(asked)) or Page((), "")
                if part.key == selection.project:
                    return found
                # What holds in every project is in the first listing already.
                return found._replace(memories=tuple(one for one in found.memories if one.project))

            return fetch

        fetchers = list(map(fetcher, self._parts(selection.project)))
        return combine.page(fetchers, selection.cursor, selection.limit, oldest_first=selection.oldest_first)

    def get(self, id: str) -> Memory:
        return self._holder(id).get(id)

    def history(self, id: str) -> Sequence[AuditEntry]:
        return self._holder(id).history(id)

    def versions(self, id: str) -> Sequence[Version]:
        return self._holder(id).versions(id)

    def receipts(self, project: str, limit: int, starts: bool = False) -> Sequence[Receipt]:
        answers = self._gather(project, lambda store, key: store.receipts(key, limit, starts))
        return combine.receipts(list(answers.values()))[:limit]

    def undoable(self, limit: int) -> Sequence[Undoable]:
        """List a decision that is several in the stores as one, with each of its notes once."""
        standing, copies = self._ties.decisions(), self._ties.copies()
        order = {id: place for place, id in enumerate(standing)}
        whole_of = {part: id for id, parts in standing.items() for part in parts}
        # Forgetting five notes makes five parts, which must not crowd out the decision before.
        most = limit + sum(len(parts) - 1 for parts in list(standing.values())[-limit:])
        by_whole: dict[str, list[Undoable]] = {}
        for answer in self._gather("", lambda store, _: store.undoable(min(most, MAX_PAGE))).values():
            for part in answer:
                by_whole.setdefault(whole_of.get(part.id, part.id), []).append(part)
        joined = []
        for id, parts in by_whole.items():
            notes = {memory.id: memory for part in parts for memory in part.memories}
            twins = {copies.get(one) for one in notes}
            once = tuple(memory for memory in notes.values() if memory.id not in twins)
            joined.append(parts[0]._replace(id=id, memories=once))
        return sorted(joined, key=lambda one: (one.at, order.get(one.id, -1)), reverse=True)[:limit]

    def audit(self, limit: int, selection: AuditSelection | None = None) -> Sequence[AuditEntry]:
        return (self.team if self._reach.asks_team else self.own).audit(limit, selection)

    def projects(self) -> Sequence[ProjectSummary]:
        counts: dict[str, int] = {}
        for answer in self._gather("", lambda store, _: store.projects()).values():
            for key, count in answer:
                counts[key] = counts.get(key, 0) + count
        return [ProjectSummary(*pair) for pair in sorted(counts.items())]

    def status(self) -> Status:
        """Give the team's, unless only the person's store answers."""
        return list(self._gather("", lambda store, _: store.status()).values())[-1]

    # Writing

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        store = self._destination(draft)
        return self._saved(store, store.propose(draft, idempotency_key))

    def save(self, draft: Draft) -> Saved:
        store = self._destination(draft)
        return self._saved(store, store.save(draft))

    def import_memories(self, memories: Sequence[Memory]) -> Imported:
        is_teams = all(not one.project or self._is_teams(one.project) for one in memories)
        return (self.team if is_teams and not self._settings.personal_notes else self.own).import_memories(
            memories
        )

    def decide(self, decision: Decision) -> Decided:
        """A decision about notes in both stores is two, of which the team's comes first."""
        if decision.action in ("share", "unshare", "forget"):
            return self._joined([self._decide_with_copy(decision, item) for item in decision.items])
        stores = {item: self._holder(item.id) for item in (*decision.items, *decision.beside)}
        concerned = sorted({stores[item] for item in decision.items}, key=lambda one: one is self._opened_own)
        if len(concerned) > 1 and decision.action not in ACTIONS:
            raise InvalidError(
                "One of those is yours and one is the team's. Forget the outdated one instead."
            )
        return self._joined(
            [
                store.decide(
                    decision._replace(
                        items=tuple(item for item in decision.items if stores[item] is store),
                        beside=tuple(item for item in decision.beside if stores[item] is store),
                    )
                )
                for store in concerned or [self.own]
            ],
            [item.id for item in decision.items],
        )

    def undo(self, decision: str = "") -> Sequence[Undone]:
        standing = self._ties.decisions()
        decision = decision or next(reversed(standing), "")
        undone: list[Undone] = []
        for part in standing.get(decision, [decision]):
            with suppress(NotFoundError):
                undone += self._undo(part)
        self._ties.undone(decision)
        return undone or self._undo(decision)  # which says that there is nothing to undo

    def edit(self, id: str, changes: Changes, revision: int | None = None) -> Memory:
        return self.decide(Decision("edit", (Seen(id, revision),), changes)).memories[0]

    def act(self, id: str, action: str, revision: int | None = None) -> Memory:
        return self.decide(Decision(action, (Seen(id, revision),))).memories[0]

    def supersede(self, id: str, by: str) -> Memory:
        return self.decide(Decision("supersede", (Seen(by), Seen(id)))).memories[1]

    def purge(self, id: str) -> None:
        store = self._holder(id)
        memory = store.get(id)
        if store is self._opened_own and (copy := self._copy_of(memory)):
            self.team.purge(copy.id)
        store.purge(id)

    def purge_project(self, project: str | None) -> int:
        parts = reversed(self._parts(project or ""))  # the team's first, which is the likelier to fail
        return sum(self._store(part).purge_project(project and part.key) for part in parts)

    def move_project(self, old: str, new: str) -> int:
        is_teams = self._is_teams(new) and (self._is_teams(old) or old == self._reach.fork)
        moved = self.team.move_project(old, new) if is_teams else 0
        return moved + (
            self.own.move_project(old, new) if self._settings.personal_notes or not is_teams else 0
        )

    # Which store

    @property
    def _opened_own(self) -> Gateway | None:
        return self.own if self._settings.personal_notes else None

    def _is_teams(self, project: str) -> bool:
        return self._reach.asks_team and self._settings.is_teams(project)

    def _store(self, part: _Part) -> Gateway:
        return self.team if part.is_team else self.own

    def _parts(self, project: str) -> list[_Part]:
        """List where a project's memories are, the person's own first. Empty stands for all projects."""
        fork, alias = (self._reach.fork, self._reach.alias) if project == self._reach.project else ("", "")
        own = (project, *filter(None, (fork, alias))) if self._settings.personal_notes else ()
        is_teams = self._is_teams(project) if project else self._reach.asks_team
        team = (project, *filter(None, [fork])) if is_teams else ()
        return [*(_Part(False, key) for key in own), *(_Part(True, key) for key in team)]

    def _destination(self, draft: Draft) -> Gateway:
        if not self._settings.personal_notes:
            return self.team if draft.scope == "global" or self._is_teams(draft.project) else self.own
        is_teams = policy.is_for_team(draft) and self._is_teams(draft.project)
        if draft.replaces and self._is_own(draft.replaces):  # a correction stays where its note is
            return self.own
        if draft.replaces and not is_teams:
            raise NotFoundError("Your own note can replace only another of your own. Leave `replaces` out.")
        return self.team if is_teams else self.own

    def _is_own(self, id: str) -> bool:
        return self._settings.personal_notes and _has(self.own, id)

    def _holder(self, id: str) -> Gateway:
        if not self._reach.asks_team:
            return self.own
        if not self._is_own(id):
            return self.team
        if len(id) < SHORT_ID and self._ask(_Part(True, ""), lambda store, _: _has(store, id)):
            raise InvalidError(f"Several ids start with {id}. Give more of it.")
        return self.own

    def _is_resting(self, project: str) -> bool:
        """Tell whether recall is to leave out the team's gateway, which timed out lately, and note that."""
        if not (self._may_rest and self._is_teams(project) and self._rest.is_on):
            return False
        self.troubles.setdefault("team", UnavailableError("The gateway timed out lately.", "timeout"))
        return True

    def _ask(self, part: _Part, question: Callable[[Gateway, str], T]) -> T | None:
        """Give None if this store fails, and the other can still answer."""
        if (
            part.is_team
            and "team" in self.troubles
            and time.monotonic() < self._failed_at + _REST_AFTER_FAILURE
        ):
            return None
        name = "team" if part.is_team else "own"
        try:
            answer = question(self._store(part), part.key)
        except AfterwordError as error:
            if not self._settings.personal_notes or (isinstance(error, InvalidError) and not part.is_team):
                raise
            if not part.is_team and not self._is_teams(self._reach.project):
                raise
            self.troubles[name] = error
            if part.is_team and self._may_rest and error.kind.endswith("timeout"):
                self._rest.begin()
            if len(self.troubles) > 1:
                raise self.troubles["own"] from None
            self._failed_at = time.monotonic()
            return None
        self.troubles.pop(name, None)
        if part.is_team:
            self._rest.end()
        return answer

    def _gather(
        self, project: str, question: Callable[[Gateway, str], T], *, asks_team: bool = True
    ) -> dict[_Part, T]:
        parts = [part for part in self._parts(project) if asks_team or not part.is_team]
        return {part: answer for part in parts if (answer := self._ask(part, question)) is not None}

    # One answer

    def _context(self, request: ContextRequest, answers: dict[_Part, Context]) -> Context:
        labelled = [
            answer._replace(shown=tuple(self._labelled(part, note) for note in combine.notes_in(answer)))
            for part, answer in answers.items()
        ]
        versions = [
            "".join(answer.triggers_version for part, answer in answers.items() if part.is_team == is_team)
            for is_team in (False, True)
        ]
        waiting = sum(answer.waiting for part, answer in answers.items() if part.key == request.project)
        joined = combine.context(labelled, self._ties.copies(), request.budget)
        place = self._place(request.project, answers)
        return joined._replace(triggers_version=_version(*versions), waiting=waiting, place=place)

    def _recall(self, request: RecallRequest | TriggeredRequest, answers: dict[_Part, Recall]) -> Recall:
        labelled = [
            answer._replace(results=tuple(self._labelled(part, one) for one in answer.results))
            for part, answer in answers.items()
        ]
        return combine.recall(labelled, self._ties.copies(), request.budget, request.exclude)

    def _labelled(self, part: _Part, note: Note) -> Note:
        if part.is_team:
            return note._replace(team=self._settings.personal_notes)
        return note._replace(version=_OWN + note.version)

    def _part_of(self, request: RecallRequest, store: Gateway) -> RecallRequest:
        """Give a store its half of the session's place, and the versions of its own notes."""
        own_place, _, team_place = request.place.partition("+")
        if store is vars(self).get("team"):
            theirs = tuple(item for item in request.watched if f" {_OWN}" not in item)
            return request._replace(place=team_place, watched=theirs)
        ours = tuple(item.replace(f" {_OWN}", " ") for item in request.watched)
        return request._replace(place=own_place, watched=ours)

    def _of_store(self, project: str, answers: Mapping[_Part, T], *, is_team: bool) -> dict[_Part, T]:
        """Pick one store's answers, or none if it failed for any of the project's keys."""
        parts = [part for part in self._parts(project) if part.is_team == is_team]
        return {part: answers[part] for part in parts} if answers.keys() >= set(parts) else {}

    def _place(self, project: str, answers: Mapping[_Part, Context | Recall], before: str = "") -> str:
        """Join the two stores' places. One that did not answer keeps its old place, so no news is lost."""
        places = (
            next((one.place for one in self._of_store(project, answers, is_team=is_team).values()), old)
            for is_team, old in zip((False, True), before.partition("+")[::2], strict=True)
        )
        return "+".join(places)

    def _news(self, request: RecallRequest, answers: dict[_Part, Recall]) -> News | None:
        changed: list[Recalled] = []
        added: list[Recalled] = []
        gone: list[Gone] = []
        for is_team in (False, True):
            of_store = self._of_store(request.project, answers, is_team=is_team)
            by_key = {part: answer.news or News() for part, answer in of_store.items()}
            for part, news in by_key.items():
                changed += (self._labelled(part, note) for note in news.changed)
                added += (self._labelled(part, note) for note in news.added)
            gone += combine.gone(list(by_key.values()))
        unknown = combine.unknown(added, self._ties.copies(), request.exclude) if added else ()
        return News(tuple(changed), unknown, tuple(gone)) if changed or unknown or gone else None

    def _known(self, exclude: Sequence[str]) -> tuple[str, ...]:
        """List the ids that a session has, in either store. No digest of a person's own words is sent."""
        ids = [id for id in exclude if not id.startswith(combine.FACT)]
        pairs = [pair for pair in self._ties.copies().items() if not set(pair).isdisjoint(ids)]
        return tuple(dict.fromkeys([*ids, *(id for pair in pairs for id in pair)]))

    def _saved(self, store: Gateway, saved: Saved) -> Saved:
        self._ties.decided(saved.decision)
        if store is vars(self).get("team"):
            self._rest.end()
            return saved
        return saved._replace(version=saved.version and _OWN + saved.version)

    def _joined(self, parts: Sequence[Decided], order: Sequence[str] = ()) -> Decided:
        memories = [memory for part in parts for memory in part.memories]
        if len(parts) > 1:
            memories.sort(key=lambda one: [one.id.startswith(id) for id in order], reverse=True)
        id = self._ties.decided(*(id for part in parts for id in part.id.split()))
        return Decided(id, tuple(memories), tuple(memory for part in parts for memory in part.retired))

    def _undo(self, decision: str) -> Sequence[Undone]:
        if self._settings.personal_notes and self._reach.asks_team:
            with suppress(NotFoundError):
                return self.own.undo(decision)
        return (self.team if self._reach.asks_team else self.own).undo(decision)

    # Sharing

    def _decide_with_copy(self, decision: Decision, item: Seen) -> Decided:
        """Share, unshare or forget one note, and its twin with it. The result's `id` may hold two."""
        store, decision = self._holder(item.id), decision._replace(items=(item,), beside=())
        memory = store.get(item.id)
        if store is not self._opened_own:
            original = self._ties.twin(memory.id)
            if decision.action == "share" or not (original and self._is_own(original)):
                return store.decide(decision)
            if decision.action == "unshare":
                return self._decide_with_copy(decision, Seen(original))
            theirs, ours = store.decide(decision), self.own.decide(decision._replace(items=(Seen(original),)))
            return theirs._replace(id=f"{theirs.id} {ours.id}")
        decided = self.own.decide(decision)
        try:
            other = self._send(decided.memories[0]) if decision.action == "share" else self._withdraw(memory)
        except AfterwordError as error:
            if decision.action != "forget":
                if decided.id:
                    self.own.undo(decided.id)
                raise
            self.troubles["team"], other = error, ""  # one's own note is forgotten all the same
        return decided._replace(id=f"{other} {decided.id}")

    def _send(self, memory: Memory) -> str:
        """Put a note to the team's review, or bring its copy up to date. Give the team's decision."""
        is_here = memory.project in (self._reach.fork, self._reach.alias)
        project = self._reach.project if is_here else memory.project
        if not self._is_teams(project):
            raise InvalidError(f"Nothing was shared: {NOT_THE_TEAMS}.")
        if not policy.may_reach(memory, "gateway"):
            raise ConflictError(f"Memory {memory.id[:SHORT_ID]} is {memory.status}. Restore it first.")
        wording = {name: getattr(memory, name) for name in WORDING}
        if (copy := self._copy_of(memory)) and policy.is_live(copy) and copy.text != memory.text:
            return self.team.decide(Decision("edit", (Seen(copy.id),), Changes(**wording))).id
        source = Source(host=self._settings.host_id, branch=memory.source.branch)
        saved = self.team.save(
            Draft(
                **wording,
                project=project,
                scope=memory.scope,
                source=source,
                branch=memory.branch,
                path=memory.path,
            )
        )
        self._ties.link(memory.id, saved.id)
        return saved.decision

    def _withdraw(self, memory: Memory) -> str:
        copy = self._copy_of(memory)
        return (
            self.team.decide(Decision("forget", (Seen(copy.id),))).id if copy and policy.is_live(copy) else ""
        )

    def _copy_of(self, memory: Memory) -> Memory | None:
        """Find the copy that this person gave the team. A teammate's note of the same words is none."""
        linked = self._ties.copies().get(memory.id)
        if not (linked or (memory.shared and self._is_teams(memory.project))) or not self._reach.asks_team:
            return None
        try:
            if linked:
                found = [self.team.get(linked)]
            else:  # it was shared from another of their machines
                alike = self.team.search(memory.project, memory.text, 10)
                found = [one for one in alike if one.text == memory.text]
        except NotFoundError:
            return None
        name = self.team.status().caller.name
        return next((one for one in found if one.author == name), None)


def _has(store: Gateway, id: str) -> bool:
    try:
        return bool(store.get(id))
    except NotFoundError:
        return False


def _version(own: str, team: str) -> str:
    """Join the versions of the two stores' triggers, so that a tool call can check the first alone."""
    return f"{own}+{team}" if own or team else ""
