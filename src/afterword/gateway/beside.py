"""A person's own store beside the team's gateway, as one `Gateway`.

Reads draw on both, and go on if one fails. A write has one destination, and fails if that does.
"""

from __future__ import annotations

from afterword.base.lean import TYPE_CHECKING, Callable, Sequence, suppress
from afterword.errors import InvalidError, NotFoundError
from afterword.gateway import combine
from afterword.gateway.stores import Part, Stores
from afterword.memory import model
from afterword.memory.model import Context, Decision, Memory, News, Page, Recall, RecallRequest, Seen

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypeVar

    from afterword.gateway.protocol import Gateway

    T = TypeVar("T")
    Note = TypeVar("Note", model.Recalled, model.Shown)

#: Starts the version of a note in the person's store. It is a digest of their words, so it is never sent.
_OWN = "own"


class Beside:
    """Implements `Gateway`. Without `personalNotes` it has no own store, and only keeps to `teamProjects`."""

    def __init__(self, stores: Stores) -> None:
        self._stores, self._ties = stores, stores.ties
        self.troubles = stores.troubles

    @property
    def own(self) -> Gateway:
        return self._stores.own

    def close(self) -> None:
        self._stores.close()

    # Reading

    def context(self, request: model.ContextRequest) -> Context:
        """Ask the team even during a pause, since its standing rules come at no other time."""
        answers = self._stores.gather(
            request.project, lambda store, key: store.context(request._replace(project=key))
        )
        return self._context(request, answers)

    def recall(self, request: RecallRequest) -> Recall:
        asked = request._replace(exclude=self._known(request.exclude))
        answers = self._stores.gather(
            request.project,
            lambda store, key: store.recall(self._part_of(asked, store)._replace(project=key)),
            asks_team=not self._stores.skips_team(request.project),
        )
        # The own store's recall gives no version, and a table made without one would lack its triggers.
        own = self._stores.gather(
            request.project,
            lambda store, key: store.recall_triggered(model.TriggeredRequest(key, ())),
            asks_team=False,
        )
        return self._recall(request, answers)._replace(
            triggers_version=_version(own, answers),
            place=self._place(request.project, answers, request.place),
            news=self._news(request, answers),
        )

    def preview(self, start: model.ContextRequest, prompt: RecallRequest | None = None) -> model.Preview:
        asked = prompt and prompt._replace(exclude=self._known(prompt.exclude), place="", watched=())
        answers = self._stores.gather(
            start.project,
            lambda store, key: store.preview(
                start._replace(project=key), asked and asked._replace(project=key)
            ),
        )
        given = self._context(start, {part: answer.start for part, answer in answers.items()})
        uses = {use.memory.id: use for answer in answers.values() for use in answer.recalled}
        rankings = [[use.memory for use in answer.recalled] for answer in answers.values()]
        recalled = tuple(uses[memory.id] for memory in combine.found(rankings, self._ties.copies()))
        passed_over = tuple(use for answer in answers.values() for use in answer.passed_over)
        if prompt is None:
            return model.Preview(given)
        known = tuple(key for note in given.shown for key in (note.id, combine.fact_key(note.summary)))
        found = {part: Recall("", answer.results) for part, answer in answers.items()}
        merged = self._recall(prompt._replace(exclude=(*prompt.exclude, *known)), found)
        return model.Preview(given, recalled, passed_over, merged.results)

    def triggers(self, project: str) -> Sequence[model.Triggers]:
        asks_team = not self._stores.skips_team(project)
        answers = self._stores.gather(project, lambda store, key: store.triggers(key), asks_team=asks_team)
        notes, copies = {note.id: note for one in answers.values() for note in one}, self._ties.copies()
        return [note for note in notes.values() if copies.get(note.id) not in notes]

    def recall_triggered(self, request: model.TriggeredRequest) -> Recall:
        """The team's gateway is asked only for its own notes, so most tool calls never wait for it."""
        theirs = tuple(fired for fired in request.fired if not self._stores.is_own(fired.id))
        asked = request._replace(exclude=self._known(request.exclude))
        answers = self._stores.gather(
            request.project,
            lambda store, key: store.recall_triggered(
                asked._replace(project=key, fired=theirs if self._stores.is_team(store) else asked.fired)
            ),
            asks_team=bool(theirs) and not self._stores.skips_team(request.project),
        )
        return self._recall(request, answers)._replace(triggers_version=_version(answers, {}))

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        answers = self._stores.gather(project, lambda store, key: store.search(key, query, limit))
        return combine.found(list(answers.values()), self._ties.copies())[:limit]

    def page(self, selection: model.Selection) -> Page:
        def fetcher(part: Part) -> Callable[[str], Page]:
            def fetch(cursor: str) -> Page:
                asked = selection._replace(project=part.key, cursor=cursor)
                found = self._stores.ask(part, lambda store, _: store.page(asked)) or Page((), "")
                if part.key == selection.project:
                    return found
                # What holds in every project is in the first listing already.
                return found._replace(memories=tuple(one for one in found.memories if one.project))

            return fetch

        fetchers = list(map(fetcher, self._stores.parts(selection.project)))
        return combine.page(fetchers, selection.cursor, selection.limit, oldest_first=selection.oldest_first)

    def get(self, id: str) -> Memory:
        return self._stores.holder(id).get(id)

    def history(self, id: str) -> Sequence[model.AuditEntry]:
        return self._stores.holder(id).history(id)

    def versions(self, id: str) -> Sequence[model.Version]:
        return self._stores.holder(id).versions(id)

    def receipts(self, project: str, limit: int, starts: bool = False) -> Sequence[model.Receipt]:
        answers = self._stores.gather(project, lambda store, key: store.receipts(key, limit, starts))
        return combine.receipts(list(answers.values()))[:limit]

    def undoable(self, limit: int) -> Sequence[model.Undoable]:
        """List a decision that is several in the stores as one, with each of its notes once."""
        standing, copies = self._ties.decisions(), self._ties.copies()
        order = {id: place for place, id in enumerate(standing)}
        whole_of = {part: id for id, parts in standing.items() for part in parts}
        # Forgetting five notes makes five parts, which must not crowd out the decision before.
        most = limit + sum(len(parts) - 1 for parts in list(standing.values())[-limit:])
        by_whole: dict[str, list[model.Undoable]] = {}
        for answer in self._stores.gather(
            "", lambda store, _: store.undoable(min(most, model.MAX_PAGE))
        ).values():
            for part in answer:
                by_whole.setdefault(whole_of.get(part.id, part.id), []).append(part)
        joined = []
        for id, parts in by_whole.items():
            notes = {memory.id: memory for part in parts for memory in part.memories}
            copied = {copies.get(one) for one in notes}
            once = tuple(memory for memory in notes.values() if memory.id not in copied)
            joined.append(parts[0]._replace(id=id, memories=once))
        return sorted(joined, key=lambda one: (one.at, order.get(one.id, -1)), reverse=True)[:limit]

    def audit(self, limit: int, selection: model.AuditSelection | None = None) -> Sequence[model.AuditEntry]:
        return self._stores.main.audit(limit, selection)

    def projects(self) -> Sequence[model.ProjectSummary]:
        counts: dict[str, int] = {}
        for answer in self._stores.gather("", lambda store, _: store.projects()).values():
            counts |= {key: counts.get(key, 0) + count for key, count in answer}
        return [model.ProjectSummary(*pair) for pair in sorted(counts.items())]

    def status(self) -> model.Status:
        """Give the team's, unless only the person's store answers."""
        return list(self._stores.gather("", lambda store, _: store.status()).values())[-1]

    # Writing

    def propose(self, draft: model.Draft, idempotency_key: str) -> model.Saved:
        store = self._stores.destination(draft)
        return self._saved(store, store.propose(draft, idempotency_key))

    def save(self, draft: model.Draft) -> model.Saved:
        store = self._stores.destination(draft)
        return self._saved(store, store.save(draft))

    def import_memories(self, memories: Sequence[Memory]) -> model.Imported:
        stores = self._stores
        is_teams = all(not one.project or stores.is_teams_project(one.project) for one in memories)
        store = stores.team if is_teams and not stores.settings.personal_notes else stores.own
        return store.import_memories(memories)

    def decide(self, decision: Decision) -> model.Decided:
        """A decision about notes in both stores is two, of which the team's comes first."""
        if decision.action in ("share", "unshare", "forget"):
            from afterword.gateway import sharing  # recall does without it

            return self._joined(
                [sharing.decide_with_copy(self._stores, decision, item) for item in decision.items]
            )
        holders = {item: self._stores.holder(item.id) for item in (*decision.items, *decision.beside)}
        concerned = sorted(
            {holders[item] for item in decision.items}, key=lambda one: not self._stores.is_team(one)
        )
        if len(concerned) > 1 and decision.action not in model.ACTIONS:
            raise InvalidError(
                "One of those is yours and one is the team's. Forget the outdated one instead."
            )
        return self._joined(
            [
                store.decide(
                    decision._replace(
                        items=tuple(item for item in decision.items if holders[item] is store),
                        beside=tuple(item for item in decision.beside if holders[item] is store),
                    )
                )
                for store in concerned or [self._stores.own]
            ],
            [item.id for item in decision.items],
        )

    def undo(self, decision: str = "") -> Sequence[model.Undone]:
        standing = self._ties.decisions()
        decision = decision or next(reversed(standing), "")
        undone: list[model.Undone] = []
        for part in standing.get(decision, [decision]):
            with suppress(NotFoundError):
                undone += self._undo(part)
        self._ties.undone(decision)
        return undone or self._undo(decision)  # which says that there is nothing to undo

    def edit(self, id: str, changes: model.Changes, revision: int | None = None) -> Memory:
        return self.decide(Decision("edit", (Seen(id, revision),), changes)).memories[0]

    def act(self, id: str, action: str, revision: int | None = None) -> Memory:
        return self.decide(Decision(action, (Seen(id, revision),))).memories[0]

    def supersede(self, id: str, by: str) -> Memory:
        return self.decide(Decision("supersede", (Seen(by), Seen(id)))).memories[1]

    def purge(self, id: str) -> None:
        from afterword.gateway import sharing

        store = self._stores.holder(id)
        memory = store.get(id)
        if not self._stores.is_team(store) and (copy := sharing.copy_of(self._stores, memory)):
            self._stores.team.purge(copy.id)
        store.purge(id)

    def purge_project(self, project: str | None) -> int:
        parts = reversed(self._stores.parts(project or ""))  # the team's first, which is the likelier to fail
        return sum(self._stores.of(part).purge_project(project and part.key) for part in parts)

    def move_project(self, old: str, new: str) -> int:
        stores = self._stores
        was_teams = stores.is_teams_project(old) or old == stores.reach.fork
        is_teams = was_teams and stores.is_teams_project(new)
        moved = stores.team.move_project(old, new) if is_teams else 0
        if stores.settings.personal_notes or not is_teams:
            moved += stores.own.move_project(old, new)
        return moved

    # One answer

    def _context(self, request: model.ContextRequest, answers: dict[Part, Context]) -> Context:
        labelled = [
            answer._replace(shown=tuple(self._labelled(part, note) for note in combine.notes_in(answer)))
            for part, answer in answers.items()
        ]
        waiting = sum(answer.waiting for part, answer in answers.items() if part.key == request.project)
        joined = combine.context(labelled, self._ties.copies(), request.budget)
        place = self._place(request.project, answers)
        return joined._replace(triggers_version=_version(answers, answers), waiting=waiting, place=place)

    def _recall(self, request: RecallRequest | model.TriggeredRequest, answers: dict[Part, Recall]) -> Recall:
        labelled = [
            answer._replace(results=tuple(self._labelled(part, one) for one in answer.results))
            for part, answer in answers.items()
        ]
        return combine.recall(labelled, self._ties.copies(), request.budget, request.exclude)

    def _labelled(self, part: Part, note: Note) -> Note:
        if part.is_team:
            return note._replace(team=self._stores.settings.personal_notes)
        return note._replace(version=_OWN + note.version)

    def _part_of(self, request: RecallRequest, store: Gateway) -> RecallRequest:
        """Give a store its half of the session's place, and the versions of its own notes."""
        own_place, _, team_place = request.place.partition("+")
        if self._stores.is_team(store):
            theirs = tuple(item for item in request.watched if f" {_OWN}" not in item)
            return request._replace(place=team_place, watched=theirs)
        ours = tuple(item.replace(f" {_OWN}", " ") for item in request.watched)
        return request._replace(place=own_place, watched=ours)

    def _of_store(self, project: str, answers: Mapping[Part, T], *, is_team: bool) -> dict[Part, T]:
        """Pick one store's answers, or none if it failed for any of the project's keys."""
        parts = [part for part in self._stores.parts(project) if part.is_team == is_team]
        return {part: answers[part] for part in parts} if answers.keys() >= set(parts) else {}

    def _place(self, project: str, answers: Mapping[Part, Context | Recall], before: str = "") -> str:
        """Join the two stores' places. One that did not answer keeps its old place, so no news is lost."""
        places = (
            next((one.place for one in self._of_store(project, answers, is_team=is_team).values()), old)
            for is_team, old in zip((False, True), before.partition("+")[::2], strict=True)
        )
        return "+".join(places)

    def _news(self, request: RecallRequest, answers: dict[Part, Recall]) -> News | None:
        changed: list[model.Recalled] = []
        added: list[model.Recalled] = []
        gone: list[model.Gone] = []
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

    def _saved(self, store: Gateway, saved: model.Saved) -> model.Saved:
        self._ties.decided(saved.decision)
        if self._stores.is_team(store):
            self._stores.pause.end()
            return saved
        return saved._replace(version=saved.version and _OWN + saved.version)

    def _joined(self, parts: Sequence[model.Decided], order: Sequence[str] = ()) -> model.Decided:
        memories = [memory for part in parts for memory in part.memories]
        if len(parts) > 1:
            memories.sort(key=lambda one: [one.id.startswith(id) for id in order], reverse=True)
        id = self._ties.decided(*(id for part in parts for id in part.id.split()))
        return model.Decided(id, tuple(memories), tuple(memory for part in parts for memory in part.retired))

    def _undo(self, decision: str) -> Sequence[model.Undone]:
        if self._stores.settings.personal_notes and self._stores.reach.asks_team:
            with suppress(NotFoundError):
                return self._stores.own.undo(decision)
        return self._stores.main.undo(decision)


def _version(ours: Mapping[Part, Context | Recall], theirs: Mapping[Part, Context | Recall]) -> str:
    """Join the versions of the two stores' triggers, so that a tool call can check the first alone."""
    own = "".join(answer.triggers_version for part, answer in ours.items() if not part.is_team)
    team = "".join(answer.triggers_version for part, answer in theirs.items() if part.is_team)
    return f"{own}+{team}" if own or team else ""
