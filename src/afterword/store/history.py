"""The SQL for what has happened: the audit trail, which holds no text, and the history of changes."""

from collections.abc import Sequence

from afterword.memory.model import AuditEntry, AuditSelection
from afterword.memory.store import Change, View
from afterword.store.rows import from_text, to_text
from afterword.store.statements import Row, Statements, marks

_AUDIT = "at, actor, action, memory_id, project"
_CHANGE = "memory_id, project, at, actor, role, action, decision, size, became, was"
_EVERYTHING = AuditSelection()


class Trail(Statements):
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

    def last_decision(self, actor: str) -> str:
        select = "SELECT decision FROM changes WHERE decision > '' AND actor = ? ORDER BY number DESC LIMIT 1"
        return next((row[0] for row in self.rows(select, (actor,))), "")

    def changes_in(self, decision: str) -> list[Change]:
        return self._changes("decision > '' AND decision = ? ORDER BY number", decision)

    def end_decision(self, decision: str) -> None:
        self.rows("UPDATE changes SET decision = '' WHERE decision > '' AND decision = ?", (decision,))

    def _changes(self, where: str, value: str) -> list[Change]:
        found = self.rows(f"SELECT {_CHANGE} FROM changes WHERE {where}", (value,))
        return [Change(*row[:-1])._replace(before=from_text(row[-1]) if row[-1] else None) for row in found]

    def _audit(self, where: str, values: Row, limit: int) -> list[AuditEntry]:
        select = f"SELECT {_AUDIT}, number FROM audit WHERE {where} ORDER BY number DESC LIMIT ?"
        return [AuditEntry(*row) for row in self.rows(select, (*values, limit))]
