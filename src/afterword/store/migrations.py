"""The schema, as a list of steps. Released steps never change: append a new one."""

from afterword.base.lean import NamedTuple


class Step(NamedTuple):
    """Statements that commit together with the new version.

    Each dialect fills in `{number}`, a row number that is never reused, and `{ascii}`, text in byte order.
    """

    name: str
    shared: tuple[str, ...] = ()
    sqlite: tuple[str, ...] = ()
    postgres: tuple[str, ...] = ()


BLOCK_BITS = 1_024  # row numbers to each bitmap of the index in PostgreSQL

RECEIPTS = (
    """CREATE TABLE IF NOT EXISTS receipts (
        number {number}, author TEXT NOT NULL, search_id TEXT NOT NULL, at BIGINT NOT NULL,
        project TEXT NOT NULL, uses TEXT NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS receipts_by_author ON receipts (author, number)",
)

#: Which session called for which memory. Upkeep moves these into `memories`, where a prompt may not write.
NEEDS = """CREATE TABLE IF NOT EXISTS needs (
    memory_id TEXT NOT NULL, session TEXT NOT NULL, at BIGINT NOT NULL, PRIMARY KEY (memory_id, session))"""

STEPS = (
    Step(
        "memories",
        shared=(
            """CREATE TABLE memories (
                number {number}, id {ascii} NOT NULL UNIQUE, fact TEXT NOT NULL, space TEXT NOT NULL,
                project TEXT NOT NULL, scope TEXT NOT NULL, author TEXT NOT NULL,
                status TEXT NOT NULL, kind TEXT NOT NULL, origin TEXT NOT NULL,
                pinned INTEGER NOT NULL, reviewed INTEGER NOT NULL, private INTEGER NOT NULL,
                forget_requested INTEGER NOT NULL, waiting INTEGER NOT NULL, priority INTEGER NOT NULL,
                session TEXT NOT NULL, imported_from TEXT NOT NULL,
                replaces TEXT NOT NULL, superseded_by TEXT NOT NULL, conflicts TEXT NOT NULL,
                created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
                promote_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, revision BIGINT NOT NULL,
                topic TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL, details TEXT NOT NULL,
                UNIQUE (fact, project, scope, author))""",
            "CREATE INDEX memories_by_project ON memories (project, number)",
            "CREATE INDEX memories_waiting ON memories (project, number) WHERE waiting = 1",
            """CREATE INDEX memories_standing ON memories (space, scope, priority, number, imported_from)
                WHERE priority > 0""",
            "CREATE INDEX memories_to_promote ON memories (promote_at) WHERE promote_at > 0",
            "CREATE INDEX memories_to_expire ON memories (expires_at) WHERE expires_at > 0",
            "CREATE INDEX memories_disputed ON memories (conflicts) WHERE conflicts > ''",
            "CREATE INDEX memories_superseded ON memories (superseded_by) WHERE superseded_by > ''",
            "CREATE TABLE spaces (space TEXT PRIMARY KEY, memories BIGINT NOT NULL, length BIGINT NOT NULL)",
            """CREATE TABLE proposals (
                author TEXT NOT NULL, key TEXT NOT NULL, memory_id TEXT NOT NULL, at BIGINT NOT NULL,
                PRIMARY KEY (author, key))""",
            "CREATE INDEX proposals_by_age ON proposals (at)",
            """CREATE TABLE audit (
                number {number}, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
                memory_id TEXT NOT NULL, project TEXT NOT NULL)""",
            "CREATE INDEX audit_by_memory ON audit (memory_id, number)",
            """CREATE TABLE tokens (
                id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
                projects TEXT NOT NULL, created_at BIGINT NOT NULL, revoked_at BIGINT NOT NULL)""",
        ),
        sqlite=(
            """CREATE TABLE term_counts (
                space TEXT NOT NULL, term TEXT NOT NULL, memories INTEGER NOT NULL,
                PRIMARY KEY (space, term)) WITHOUT ROWID""",
            # Terms arrive ready-made, so the plainest tokenizer will do, and ranking needs no positions.
            """CREATE VIRTUAL TABLE postings
                USING fts5 (terms, content='', detail=none, columnsize=0, tokenize='ascii')""",
        ),
        postgres=(
            """CREATE TABLE term_counts (
                space TEXT NOT NULL, term TEXT NOT NULL, memories BIGINT NOT NULL,
                PRIMARY KEY (space, term))""",
            f"""CREATE TABLE postings (
                key {{ascii}} NOT NULL, block BIGINT NOT NULL, bits BIT({BLOCK_BITS}) NOT NULL,
                PRIMARY KEY (key, block)) WITH (fillfactor = 90)""",
            *RECEIPTS,
            "ALTER TABLE receipts SET UNLOGGED",  # disposable, so that a prompt never waits for a disk
        ),
    ),
    Step(
        "notes that are needed, and their triggers",
        shared=(
            "ALTER TABLE memories ADD COLUMN needed BIGINT NOT NULL DEFAULT 0",
            # When a note with triggers was last written, in microseconds. 0 for any other memory.
            "ALTER TABLE memories ADD COLUMN triggered BIGINT NOT NULL DEFAULT 0",
            "DROP INDEX memories_standing",
            """UPDATE memories SET triggered = 1 WHERE status = 'active' AND kind <> 'episode'
                AND replace(details, '"files": ', '') <> details""",
            """UPDATE memories SET priority = CASE priority WHEN 3 THEN 4 ELSE 2 END
                WHERE priority BETWEEN 1 AND 4""",
            """UPDATE memories
                SET priority = CASE WHEN kind IN ('preference', 'constraint', 'pattern') THEN 4 ELSE 1 END
                WHERE status = 'active' AND origin = 'agent' AND reviewed = 0 AND kind <> 'episode'
                    AND scope <> 'global'""",
            """CREATE INDEX memories_standing
                ON memories (space, scope, priority, needed, number, imported_from) WHERE priority > 0""",
            "CREATE INDEX memories_triggered ON memories (space, triggered) WHERE triggered > 0",
        ),
        postgres=(NEEDS, "ALTER TABLE needs SET UNLOGGED"),
    ),
    Step(
        "terms for more scripts",  # `reindex` does the work, which could outlast a hook
        shared=(
            "CREATE TABLE reindexing (highest BIGINT NOT NULL, changed BIGINT NOT NULL)",
            "INSERT INTO reindexing SELECT number, 0 FROM memories ORDER BY number DESC LIMIT 1",
        ),
    ),
    Step(
        "tokens that expire", shared=("ALTER TABLE tokens ADD COLUMN expires_at BIGINT NOT NULL DEFAULT 0",)
    ),
    Step(
        "the history of changes",
        shared=(
            "ALTER TABLE memories ADD COLUMN retired_by TEXT NOT NULL DEFAULT ''",
            """CREATE TABLE changes (
                number {number}, memory_id TEXT NOT NULL, project TEXT NOT NULL, at BIGINT NOT NULL,
                actor TEXT NOT NULL, role TEXT NOT NULL, action TEXT NOT NULL, decision TEXT NOT NULL,
                size BIGINT NOT NULL, became TEXT NOT NULL, was TEXT NOT NULL)""",
            "CREATE INDEX changes_by_memory ON changes (memory_id, number)",
            "CREATE INDEX changes_by_decision ON changes (decision) WHERE decision > ''",
            "CREATE INDEX changes_by_decider ON changes (actor, number) WHERE decision > ''",
        ),
    ),
    Step(
        "what sync has exchanged",
        sqlite=(
            "CREATE TABLE remotes (name TEXT PRIMARY KEY, position TEXT NOT NULL)",
            """CREATE TABLE synced (
                remote TEXT NOT NULL, id TEXT NOT NULL, theirs TEXT NOT NULL, ours TEXT NOT NULL,
                owed INTEGER NOT NULL, sending TEXT NOT NULL, PRIMARY KEY (remote, id)) WITHOUT ROWID""",
            "CREATE INDEX synced_owed ON synced (remote) WHERE owed = 1",
        ),
    ),
    Step(
        "rows that are unique by id alone, and their lineage",
        sqlite=(  # which cannot drop a constraint, so the table is made again, with the same columns
            """CREATE TABLE remade (
                number {number}, id TEXT NOT NULL UNIQUE, fact TEXT NOT NULL, space TEXT NOT NULL,
                project TEXT NOT NULL, scope TEXT NOT NULL, author TEXT NOT NULL,
                status TEXT NOT NULL, kind TEXT NOT NULL, origin TEXT NOT NULL,
                pinned INTEGER NOT NULL, reviewed INTEGER NOT NULL, private INTEGER NOT NULL,
                forget_requested INTEGER NOT NULL, waiting INTEGER NOT NULL, priority INTEGER NOT NULL,
                session TEXT NOT NULL, imported_from TEXT NOT NULL,
                replaces TEXT NOT NULL, superseded_by TEXT NOT NULL, conflicts TEXT NOT NULL,
                created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
                promote_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, revision BIGINT NOT NULL,
                topic TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL, details TEXT NOT NULL,
                needed BIGINT NOT NULL DEFAULT 0, triggered BIGINT NOT NULL DEFAULT 0,
                retired_by TEXT NOT NULL DEFAULT '', lineage TEXT NOT NULL DEFAULT '')""",
            "INSERT INTO remade SELECT *, '' FROM memories",
            "DELETE FROM sqlite_sequence WHERE name = 'remade'",  # a purged row's number is never used again
            "INSERT INTO sqlite_sequence SELECT 'remade', seq FROM sqlite_sequence WHERE name = 'memories'",
            "PRAGMA secure_delete = ON",
            "DROP TABLE memories",
            "ALTER TABLE remade RENAME TO memories",
            "CREATE INDEX memories_by_fact ON memories (fact)",
            "CREATE INDEX memories_by_project ON memories (project, number)",
            "CREATE INDEX memories_waiting ON memories (project, number) WHERE waiting = 1",
            """CREATE INDEX memories_standing
                ON memories (space, scope, priority, needed, number, imported_from) WHERE priority > 0""",
            "CREATE INDEX memories_triggered ON memories (space, triggered) WHERE triggered > 0",
            "CREATE INDEX memories_to_promote ON memories (promote_at) WHERE promote_at > 0",
            "CREATE INDEX memories_to_expire ON memories (expires_at) WHERE expires_at > 0",
            "CREATE INDEX memories_disputed ON memories (conflicts) WHERE conflicts > ''",
            "CREATE INDEX memories_superseded ON memories (superseded_by) WHERE superseded_by > ''",
        ),
        postgres=(
            "ALTER TABLE memories DROP CONSTRAINT memories_fact_project_scope_author_key",
            "CREATE INDEX memories_by_fact ON memories (fact)",
            "ALTER TABLE memories ADD COLUMN lineage TEXT NOT NULL DEFAULT ''",
        ),
    ),
    Step("a token's last use", shared=("ALTER TABLE tokens ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0",)),
    Step(
        "what was sent to teammates stays shared",
        sqlite=(
            """UPDATE memories SET details = '{{"shared": true'
                    || CASE details WHEN '{{}}' THEN '}}' ELSE ', ' || substr(details, 2) END
                WHERE project > '' AND id IN (
                    SELECT id FROM synced JOIN remotes ON name = remote
                    WHERE position NOT LIKE '{{"project": ""%' AND theirs > '')""",
        ),
    ),
    Step(
        "what has been erased",  # backups and `repair` know a purge by its `memory_id` and `action`
        shared=(
            """CREATE TABLE erasures (
                memory_id TEXT NOT NULL, at BIGINT NOT NULL, project TEXT NOT NULL, file TEXT NOT NULL,
                wordings TEXT NOT NULL, action TEXT NOT NULL, PRIMARY KEY (memory_id, at))""",
            """INSERT INTO erasures SELECT memory_id, at, min(project), '', '', 'purged' FROM (
                SELECT memory_id, at, project FROM audit WHERE action = 'purged' AND memory_id > ''
                UNION SELECT memory_id, at, project FROM changes WHERE action = 'purged'
            ) AS earlier GROUP BY memory_id, at""",
        ),
    ),
)
