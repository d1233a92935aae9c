"""The SQL that SQLite and PostgreSQL share. A subclass adds the connection and the full-text index."""

from collections import Counter
from collections.abc import Iterable, Sequence

from afterword.base.lean import TYPE_CHECKING, Any, NamedTuple
from afterword.errors import ConflictError
from afterword.memory.model import (
    ME,
    SHORT_ID,
    AuditEntry,
    AuditSelection,
    Memory,
    Page,
    ProjectSummary,
    Selection,
)
from afterword.memory.store import (
    LIMITED,
    Change,
    Erasure,
    Indexed,
    Need,
    Opening,
    Record,
    StoredReceipt,
    TermStats,
    View,
    name_key,
)
from afterword.store.rows import READ_COLUMNS, WRITTEN, from_text, to_memory, to_row, to_text

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

Row = Sequence[Any]
_VALUES_PER_QUERY = 900  # old SQLite builds take at most 999 parameters
_AUDIT = "at, actor, action, memory_id, project"
_CHANGE = "memory_id, project, at, actor, role, action, decision, size, became, was"
_ERASURE = ", ".join(Erasure._fields)
_NEVER = 1 << 62  # as a time
_EVERYTHING = AuditSelection()
# As expressions, `project` here and `number` in `limited` keep the planner to the index of facts.
_IN_PROJECT = "project || '' = ?"
_NOT_PERSONAL = """replace(details, '"personal": true', '') = details"""

# Upkeep expires a few memories at a time. Until it reaches them, those past their time are passed over.
_NOT_OVERDUE = "expires_at NOT BETWEEN 1 AND ?"
_OPENING = "priority > 0 AND space = ? AND scope = ?"
_BY_PRIORITY = "ORDER BY priority DESC, needed DESC, number DESC"
_COUNT_OVERDUE = """SELECT priority, count(*) FROM memories WHERE expires_at > 0 AND expires_at <= ?
    AND priority + 0 > 0 AND space || '' = ? AND scope = ? GROUP BY priority"""
_MOST_NEEDED = f"{_OPENING} AND {_NOT_OVERDUE} {_BY_PRIORITY} LIMIT ?"
_NEWEST = 30
_LATEST_ROWS = """(SELECT number, priority, space, scope FROM memories
    ORDER BY number DESC LIMIT 200) AS latest"""
# The inner query reads the index alone, which bounds the rows that are read in a large store.
_UNTRIGGERED_RULES = f"""number IN (SELECT number FROM memories WHERE {_OPENING} {_BY_PRIORITY} LIMIT 2000)
    AND triggered = 0 AND kind IN ('constraint', 'preference') AND {_NOT_OVERDUE}
    ORDER BY priority DESC, length(text), number DESC LIMIT ?"""


class Posting(NamedTuple):
    """One active row, as the full-text index sees it."""

    number: int
    space: str
    terms: Sequence[str]  # with repeats


class SqlStore:
    """Statements use `?` for parameters, and hold no other `?` and no `%`."""

    #: Ends a SELECT that holds its row until the commit, where writers of different places run side by side.
    _ROW_LOCK = ""
    for_person = False
    LIKE_IN_ANY_CASE = "LIKE"
    SIZE_IN_BYTES = "length(CAST({} AS BLOB))"

    def rows(self, sql: str, values: Row = ()) -> list[Row]:
        """Run one statement, inside this thread's transaction if there is one, and return any rows."""
        raise NotImplementedError

    def many(self, sql: str, values: Sequence[Row]) -> None:
        """Run one statement for each set of values. Only inside `writing`."""
        raise NotImplementedError

    def writing(self, *places: str, wait: bool = True) -> "AbstractContextManager[None]":
        raise NotImplementedError

    def postings(self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
        raise NotImplementedError

    def _add_postings(self, postings: Sequence[Posting]) -> None:
        raise NotImplementedError

    def _remove_postings(self, postings: Sequence[Posting]) -> None:
        raise NotImplementedError

    def _receipt_rows(self, sql: str, values: Row) -> list[Row]:
        return self.rows(sql, values)

    def add(self, records: Sequence[Record]) -> None:
        insert = f"INSERT INTO memories ({', '.join(WRITTEN)}) VALUES ({marks(WRITTEN)})"
        with self.writing():
            self.many(insert, [to_row(record) for record in records])
            self._index(self._postings_of([record.memory.id for record in records]), +1)

    def replace(self, record: Record) -> None:
        id = record.memory.id
        with self.writing():
            stored = self.rows(f"SELECT revision FROM memories WHERE id = ? {self._ROW_LOCK}", (id,))
            if not stored or stored[0][0] != record.memory.revision - 1:
                raise ConflictError(f"Memory {id[:SHORT_ID]} has just been changed. Look at it again.")
            before = self._postings_of([id])
            assignments = ", ".join(f"{name} = ?" for name in WRITTEN)
            self.rows(f"UPDATE memories SET {assignments} WHERE id = ?", (*to_row(record), id))
            after = self._postings_of([id])
            if after != before:
                self._index(before, -1)
                self._index(after, +1)

    def erase(self, ids: Sequence[str]) -> list[int]:
        with self.writing():
            numbers = [row[0] for row in self._among("SELECT number FROM memories WHERE id", ids)]
            self._index(self._postings_of(ids), -1)
            self._among("DELETE FROM memories WHERE id", ids)
            self._among("DELETE FROM changes WHERE decision = '' AND memory_id", ids)
            # Emptied, so that `undo` stops at such a decision, and does not take back the one before it.
            self._among("UPDATE changes SET was = '', became = '' WHERE memory_id", ids)
        return numbers

    def add_erasures(self, erasures: Sequence[Erasure]) -> None:
        self.many(
            f"""INSERT INTO erasures ({_ERASURE}, action) VALUES ({marks(Erasure._fields)}, 'purged')
                ON CONFLICT DO NOTHING""",
            erasures,
        )
        self._among("UPDATE proposals SET at = ? WHERE memory_id", [e.memory_id for e in erasures], _NEVER)

    def erasures(self) -> list[Erasure]:
        return [Erasure(*row) for row in self.rows(f"SELECT {_ERASURE} FROM erasures")]

    def by_ids(self, ids: Sequence[str]) -> list[Memory]:
        return [to_memory(row) for row in self._among(self._select("id"), ids)]

    def by_facts(self, facts: Sequence[str]) -> list[tuple[str, Memory]]:
        found = self._among(self._select("fact", "fact"), facts)
        return [(row[-1], to_memory(row)) for row in found]

    def with_fact(self, fact: str, project: str) -> list[Memory]:
        where = f"(fact = ? OR (fact > ? AND fact < ?)) AND {_IN_PROJECT}"
        return self._memories(where, (fact, f"{LIMITED}{fact}0", f"{LIMITED}{fact}1", project))

    def limited(self, project: str, author: str, limit: int) -> list[Memory]:
        where = f"fact > ? AND fact < ? AND {_IN_PROJECT} AND author = ? AND status = 'active'"
        values = (LIMITED, f"{LIMITED}z", project, author, limit)
        return self._memories(f"{where} ORDER BY number + 0 DESC LIMIT ?", values)

    def is_private_name(self, name: str, project: str, other: str) -> bool:
        select = """SELECT scope FROM memories WHERE fact > ? AND fact < ? AND project || '' IN (?, ?)
            ORDER BY status = 'active' DESC, project = ? DESC, scope = ? DESC LIMIT 1"""
        key = name_key(name)
        return self.rows(select, (key, f"{key}z", project, other, project, ME)) == [(ME,)]

    def starting_with(self, view: View, start: str, limit: int) -> list[Memory]:
        visible, values = _visible(view)
        where = f"id >= ? AND id < ? AND {visible} ORDER BY id LIMIT ?"  # ids are ASCII, in byte order
        return self._memories(where, (start, start + "~", *values, limit))

    def page(self, view: View, selection: Selection, now: int = 0) -> Page:
        where, values = _selected(view, selection)
        if selection.waiting or (selection.statuses and "expired" not in selection.statuses):
            where, values = f"{where} AND {_NOT_OVERDUE}", (*values, now)
        for word in selection.words:
            from afterword.store.words import may_hold

            test, its_values = may_hold(self, word)
            where, values = f"{where} AND {test}", (*values, *its_values)
        order = "ASC" if selection.oldest_first else "DESC"
        found: list[Row] = []
        # One query for the project and one for what holds everywhere, so that each follows an index.
        for project in (selection.project, "") if selection.project else (None,):
            own, own_values = ("", ()) if project is None else ("project = ? AND", (project,))
            found += self.rows(
                self._select(f"{own} {where} ORDER BY number {order} LIMIT ?", "number"),
                (*own_values, *values, selection.limit + 1),
            )
        found.sort(key=lambda row: row[-1], reverse=not selection.oldest_first)
        cursor = str(found[selection.limit - 1][-1]) if len(found) > selection.limit else ""
        return Page(tuple(to_memory(row) for row in found[: selection.limit]), cursor)

    def projects(self, view: View) -> list[ProjectSummary]:
        visible, values = _visible(view)
        found = self.rows(
            f"""SELECT project, count(*) FILTER (WHERE status = 'active') FROM memories
                WHERE project <> '' AND {visible} GROUP BY project""",
            values,
        )
        return sorted(ProjectSummary(*row) for row in found)

    def disputing(self, id: str) -> list[Memory]:
        found = self._memories("conflicts > '' AND conflicts LIKE ?", (f"%{id}%",))
        return [memory for memory in found if id in memory.conflicts]

    def disputed(self, project: str) -> list[Memory]:
        return self._memories("waiting = 1 AND project = ? AND conflicts > ''", (project,))

    def superseded_by(self, id: str) -> list[Memory]:
        return self._memories("superseded_by > '' AND superseded_by = ?", (id,))

    def due(self, now: int, limit: int) -> list[Memory]:
        found = self._memories("promote_at > 0 AND promote_at <= ? ORDER BY promote_at LIMIT ?", (now, limit))
        found += self._memories(
            "expires_at > 0 AND expires_at <= ? ORDER BY expires_at LIMIT ?", (now, limit)
        )
        return list({memory.id: memory for memory in found}.values())[:limit]

    def opening(self, spaces: Sequence[str], scopes: Sequence[str], limit: int, now: int = 0) -> Opening:
        found: dict[int, Row] = {}
        counts: Counter[int] = Counter()
        count = f"SELECT priority, count(*) FROM memories WHERE {_OPENING} GROUP BY priority"
        for values in ((space, scope) for space in spaces for scope in scopes):
            if not (here := {row[0]: row[1] for row in self.rows(count, values)}):
                continue
            counts.update(here)
            counts.subtract({row[0]: row[1] for row in self.rows(_COUNT_OVERDUE, (now, *values))})
            choices: dict[str, Row] = {_MOST_NEEDED: values}
            # What is new, and a rule without triggers, may never have been needed, so they are sought apart.
            if sum(here.values()) > limit and (newest := self._newest(values)):
                choices[f"number IN ({marks(newest)}) AND {_NOT_OVERDUE} LIMIT ?"] = newest
                choices[_UNTRIGGERED_RULES] = values
            for choice, own_values in choices.items():
                select = self._select(choice, "priority", "needed", "number")
                found |= {row[-1]: row for row in self.rows(select, (*own_values, now, limit))}
        ordered = sorted(found.values(), key=lambda row: tuple(row[-3:]), reverse=True)
        return Opening([to_memory(row) for row in ordered], dict(+counts))

    def triggered(self, spaces: Sequence[str], limit: int) -> list[Memory]:
        where = f"triggered > 0 AND space IN ({marks(spaces)}) ORDER BY needed DESC, number DESC LIMIT ?"
        return self._memories(where, (*spaces, limit))

    def triggers_version(self, spaces: Sequence[str]) -> str:
        """The latest change, and the count, which also shows a note that has gone."""
        latest = "(SELECT max(triggered) || '.' || count(*) FROM memories WHERE triggered > 0 AND space = ?)"
        return " ".join(
            map(str, filter(None, self.rows(f"SELECT {', '.join([latest] * len(spaces))}", spaces)[0]))
        )

    def add_needs(self, ids: Sequence[str], session: str, now: int) -> None:
        self._receipt_rows(
            f"""INSERT INTO needs (memory_id, session, at) VALUES {", ".join(["(?, ?, ?)"] * len(ids))}
                ON CONFLICT (memory_id, session) DO UPDATE SET at = excluded.at""",
            [value for id in ids for value in (id, session, now)],
        )

    def needs(self, limit: int, ids: Sequence[str] = ()) -> list[Need]:
        where = f"WHERE memory_id IN ({marks(ids)})" if ids else ""
        select = f"""SELECT memory_id, count(*), max(at) FROM needs {where}
            GROUP BY memory_id ORDER BY min(at) LIMIT ?"""
        return [Need(*row) for row in self._receipt_rows(select, (*ids, limit))]

    def remove_needs(self, needs: Sequence[Need]) -> None:
        self._receipt_rows(
            f"DELETE FROM needs WHERE memory_id IN ({marks(needs)})", [need.id for need in needs]
        )

    def count_use(self, id: str, sessions: int, expires_at: int) -> None:
        self.rows(
            """UPDATE memories SET needed = needed + ?,
                expires_at = CASE WHEN expires_at BETWEEN 1 AND ? THEN ? ELSE expires_at END WHERE id = ?""",
            (sessions, expires_at, expires_at, id),
        )

    def count_waiting(self, view: View, project: str, limit: int, now: int = 0) -> int:
        visible, values = _visible(view)
        visible, values = f"{visible} AND {_NOT_OVERDUE}", (*values, now)
        waiting = f"""SELECT 1 FROM memories WHERE waiting = 1 AND project IN (?, '') AND {visible}
            AND (status = 'pending' OR conflicts > '' OR forget_requested = 1 OR private = 1) LIMIT ?"""
        return int(self.rows(f"SELECT count(*) FROM ({waiting}) AS found", (project, *values, limit))[0][0])

    def term_stats(self, spaces: Sequence[str], terms: Sequence[str]) -> TermStats:
        sizes = self._among("SELECT space, memories, length FROM spaces WHERE space", spaces)
        frequency: Counter[str] = Counter()
        for space, _, _ in sizes:
            found = self._among(
                "SELECT term, memories FROM term_counts WHERE space = ? AND term", terms, space
            )
            frequency.update({row[0]: row[1] for row in found})
        return TermStats(sum(row[1] for row in sizes), sum(row[2] for row in sizes), dict(frequency))

    def indexed(self, numbers: Sequence[int]) -> list[Indexed]:
        select = self._select("status = 'active' AND number", "terms", "number")
        found = {row[-1]: row for row in self._among(select, numbers)}
        return [Indexed(n, to_memory(found[n]), found[n][-2].split()) for n in numbers if n in found]

    def proposal(self, author: str, key: str) -> str | None:
        found = self.rows("SELECT memory_id FROM proposals WHERE author = ? AND key = ?", (author, key))
        return str(found[0][0]) if found else None

    def add_proposal(self, author: str, key: str, id: str, now: int, forget_before: int) -> None:
        self.rows("DELETE FROM proposals WHERE at < ?", (forget_before,))
        self.rows(
            """INSERT INTO proposals (author, key, memory_id, at) VALUES (?, ?, ?, ?)
                ON CONFLICT (author, key) DO UPDATE SET memory_id = excluded.memory_id, at = excluded.at""",
            (author, key, id, now),
        )

    def add_receipt(self, author: str, receipt: StoredReceipt, keep: int) -> None:
        self._receipt_rows(
            "INSERT INTO receipts (author, search_id, at, project, uses) VALUES (?, ?, ?, ?, ?)",
            (author, *receipt),
        )
        self._receipt_rows(
            """DELETE FROM receipts WHERE author = ? AND number <=
                (SELECT number FROM receipts WHERE author = ? ORDER BY number DESC LIMIT 1 OFFSET ?)""",
            (author, author, keep),
        )

    def receipts(self, author: str, project: str, limit: int) -> list[StoredReceipt]:
        found = self._receipt_rows(
            """SELECT search_id, at, project, uses FROM receipts WHERE author = ? AND ? IN ('', project)
                ORDER BY number DESC LIMIT ?""",
            (author, project, limit),
        )
        return [StoredReceipt(*row) for row in found]

    def add_audit(self, entry: AuditEntry) -> None:
        self.rows(f"INSERT INTO audit ({_AUDIT}) VALUES (?, ?, ?, ?, ?)", entry[:5])

    def history(self, id: str, limit: int) -> list[AuditEntry]:
        return self._audit("memory_id = ?", (id,), limit)[::-1]

    def audit(self, view: View, limit: int, selection: AuditSelection = _EVERYTHING) -> list[AuditEntry]:
        # An entry about a memory that has no project concerns its author alone.
        where = "(project <> '' OR memory_id = '' OR actor = ?)"
        values: list[object] = [view.author]
        if view.projects:
            where += f" AND (project IN ({marks(view.projects)}) OR (project = '' AND actor = ?))"
            values += (*view.projects, view.author)
        for test, wanted in zip(("actor =", "project =", "number <"), selection, strict=True):
            if wanted:
                where += f" AND {test} ?"
                values.append(wanted)
        return self._audit(where, values, limit)

    def purged_at(self, ids: Sequence[str]) -> dict[str, int]:
        found = self._among("SELECT memory_id, at FROM audit WHERE action = 'purged' AND memory_id", ids)
        return dict(sorted((id, at) for id, at in found))

    def add_changes(self, changes: Sequence[Change], keep: int) -> None:
        self.many(
            f"INSERT INTO changes ({_CHANGE}) VALUES ({marks(Change._fields)})",
            [(*change[:-1], to_text(change.before) if change.before else "") for change in changes],
        )
        self.many(
            """DELETE FROM changes WHERE memory_id = ? AND number <=
                (SELECT number FROM changes WHERE memory_id = ? ORDER BY number DESC LIMIT 1 OFFSET ?)""",
            [(change.memory_id, change.memory_id, keep) for change in changes if change.before],
        )

    def changes_of(self, id: str) -> list[Change]:
        return self._changes("memory_id = ? ORDER BY number DESC", id)

    def last_decisions(self, actor: str, limit: int) -> list[str]:
        select = """SELECT decision FROM changes WHERE decision > '' AND actor = ?
            GROUP BY decision ORDER BY max(number) DESC LIMIT ?"""
        return [row[0] for row in self.rows(select, (actor, limit))]

    def place(self) -> str:
        return str(self.rows("SELECT coalesce(max(number), 0) FROM changes")[0][0])

    def place_in(self, project: str, spaces: Sequence[str], after: int) -> str:
        select = f"""SELECT number FROM changes WHERE number > ? AND project IN (?, '') AND EXISTS
            (SELECT 1 FROM memories WHERE id = memory_id AND space IN ({marks(spaces)}))
            ORDER BY number DESC LIMIT 1"""
        return str(next((row[0] for row in self.rows(select, (after, project, *spaces))), after))

    def changes_after(self, number: int, project: str, limit: int) -> list[Change]:
        where = "number > ? AND project IN (?, '') ORDER BY number DESC LIMIT ?"
        return self._changes(where, number, project, limit)

    def with_changes(self, ids: Sequence[str]) -> list[str]:
        return [id for (id,) in self._among("SELECT DISTINCT memory_id FROM changes WHERE memory_id", ids)]

    def changes_in(self, decision: str) -> list[Change]:
        return self._changes("decision > '' AND decision = ? ORDER BY number", decision)

    def end_decision(self, decision: str) -> None:
        self.rows("UPDATE changes SET decision = '' WHERE decision > '' AND decision = ?", (decision,))

    def _among(self, sql: str, items: Sequence[Any], *before: Any) -> list[Row]:
        """Run `sql IN (items)`, in as many parts as it takes."""
        found: list[Row] = []
        for start in range(0, len(items), _VALUES_PER_QUERY):
            part = items[start : start + _VALUES_PER_QUERY]
            found += self.rows(f"{sql} IN ({marks(part)})", (*before, *part))
        return found

    def _newest(self, values: Row) -> list[int]:
        """Find the numbers of the newest rows for `_OPENING`. The latest rows often spare sorting all."""
        for source in (_LATEST_ROWS, "memories"):
            select = f"SELECT number FROM {source} WHERE {_OPENING} ORDER BY number + 0 DESC LIMIT {_NEWEST}"
            if len(found := self.rows(select, values)) == _NEWEST:
                break
        return [row[0] for row in found]

    def _changes(self, where: str, *values: object) -> list[Change]:
        found = self.rows(f"SELECT {_CHANGE} FROM changes WHERE {where}", values)
        changes = (
            Change(*row[:-1])._replace(before=from_text(row[-1]) if row[-1] else None) for row in found
        )
        return [one for one in changes if self.for_person or not (one.before and one.before.scope == ME)]

    def _audit(self, where: str, values: Row, limit: int) -> list[AuditEntry]:
        select = f"SELECT {_AUDIT}, number FROM audit WHERE {where} ORDER BY number DESC LIMIT ?"
        return [AuditEntry(*row) for row in self.rows(select, (*values, limit))]

    def _memories(self, where: str, values: Row) -> list[Memory]:
        return [to_memory(row) for row in self.rows(self._select(where), values)]

    def _select(self, where: str, *more: str) -> str:
        """Word the one statement by which memories leave the store, each followed by `more` columns."""
        withheld = "" if self.for_person else f"scope <> '{ME}' AND "
        return f"SELECT {', '.join((READ_COLUMNS, *more))} FROM memories WHERE {withheld}{where}"

    def _postings_of(self, ids: Sequence[str]) -> list[Posting]:
        found = self._among("SELECT number, space, terms FROM memories WHERE status = 'active' AND id", ids)
        return sorted(Posting(number, space, terms.split()) for number, space, terms in found)

    def _index(self, postings: Sequence[Posting], sign: int) -> None:
        """Add rows to the index and its statistics or, with a negative sign, take them out."""
        if not postings:
            return
        (self._add_postings if sign > 0 else self._remove_postings)(postings)
        sizes = Counter(posting.space for posting in postings)
        lengths = Counter(posting.space for posting in postings for _ in posting.terms)
        self.many(
            """INSERT INTO spaces (space, memories, length) VALUES (?, ?, ?) ON CONFLICT (space) DO UPDATE SET
                memories = spaces.memories + excluded.memories, length = spaces.length + excluded.length""",
            [(space, sign * count, sign * lengths[space]) for space, count in sizes.items()],
        )
        counts = Counter((posting.space, term) for posting in postings for term in set(posting.terms))
        self.many(
            """INSERT INTO term_counts (space, term, memories) VALUES (?, ?, ?) ON CONFLICT (space, term)
                DO UPDATE SET memories = term_counts.memories + excluded.memories""",
            [(*key, sign * count) for key, count in sorted(counts.items())],
        )
        if sign < 0:
            self.many("DELETE FROM term_counts WHERE space = ? AND term = ? AND memories <= 0", list(counts))


def marks(items: Iterable[object]) -> str:
    return ", ".join("?" for _ in items)


def _visible(view: View) -> tuple[str, tuple[Any, ...]]:
    where, values = "author = ?", [view.author]
    if not view.own_only:
        also = (
            f" OR ((retired_by > '' OR status IN ({marks(view.private_statuses)})) AND {_NOT_PERSONAL})"
            if view.private_statuses
            else ""
        )
        where = f"({where} OR (project <> '' AND (private = 0{also})))"
        values += view.private_statuses
    if view.projects:
        where += f" AND project IN ('', {marks(view.projects)})"
        values += view.projects
    return where, tuple(values)


def _selected(view: View, selection: Selection) -> tuple[str, tuple[Any, ...]]:
    where, values = _visible(view)
    for column in ("kind", "origin", "scope", "imported_from"):
        if wanted := getattr(selection, column):
            where, values = f"{where} AND {column} = ?", (*values, wanted)
    if selection.name:
        key = name_key(selection.name)
        where, values = f"{where} AND fact > ? AND fact < ?", (*values, key, f"{key}z")
    if selection.statuses:
        where, values = f"{where} AND status IN ({marks(selection.statuses)})", (*values, *selection.statuses)
    if selection.waiting:
        where += " AND waiting = 1"
    if selection.disputed:
        where += " AND (conflicts > '' OR forget_requested = 1 OR substr(fact, 1, 5) = 'edit:')"
    if selection.least_needed:
        where, values = f"{where} AND needed >= ?", (*values, selection.least_needed)
    if selection.idle_at:
        where, values = f"{where} AND needed = 0 AND updated_at <= ?", (*values, selection.idle_at)
    if selection.cursor:
        beyond = ">" if selection.oldest_first else "<"
        where, values = f"{where} AND number {beyond} ?", (*values, int(selection.cursor))
    return where, values
