"""`python -m tests.promises.record` keeps this version's files in releases/, for later ones to open."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from afterword import __version__
from afterword.memory.model import Caller
from afterword.store import tokens
from afterword.store.postgres import PostgresStore
from tests import postgres
from tests.sandbox import Sandbox

RELEASES = Path(__file__).with_name("releases")
REMOTE = "git@git.example.test:team/shop.git"
PROJECT = "git.example.test/team/shop"
FIRST_WORDING = "Refunds take a week"
FOR_ME, PURGED = "The third from the left", "The wombat account is overdue"
TOKEN_BODY = "x" * 43
SETTINGS = {
    "hostId": "desk", "capture": "full", "mode": "on", "reviewPolicy": "auto", "tokenBudget": "800",
    "deadlineSeconds": "20", "receipts": "true", "learnFromExternalContext": "true",
    "authCommand": "pass show afterword", "allowInsecureAuth": "false",
}  # fmt: skip


def use(box):
    """Leave a memory of every status and origin, through the real programs."""
    box.git("init", "-q")
    box.git("remote", "add", "origin", REMOTE)
    (box.project / "money.py").write_text("CENTS = 100\n")
    for key, value in SETTINGS.items():
        box.cli("config", "set", key, value)
    box.cli("mode", "learn-only", cwd=box.home)
    box.cli(
        "remember",
        "Invoices are rounded half-even in money.py",
        "--pin",
        "--tag",
        "billing",
        "--cue",
        "off by a cent",
    )
    box.cli("remember", "La migración del índice tarda una hora", "--kind", "reference", "--topic", "índices")
    box.cli("remember", "订单服务的缓存在每晚重建")
    box.cli("remember", "Prefer small commits", "--kind", "preference", "--global")
    box.cli("remember", "Flag SQL that is built by concatenation", "--scope", "agent:reviewer")
    box.cli(
        "remember", "CI runs on Buildkite", "--replaces", box.json("remember", "CI runs on Jenkins")["id"]
    )
    box.cli("remember", "The request timeout is 30 seconds")
    box.cli("remember", "The request timeout is 60 seconds")
    box.cli("forget", box.json("remember", "The okapi cluster is for demos")["id"])
    box.prompt("Remember that we never deploy on Fridays")
    box.stop("Fixed parseInvoiceTotal so that it reads negative amounts. All tests pass.")
    rows = [
        {"text": f"A proposal that is {status}", "status": status, "origin": "agent"}
        for status in ("pending", "rejected", "expired")
    ]
    (box.root / "rows.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"text": "An imported fact"}])))
    box.cli("import", box.root / "rows.jsonl")
    box.stop("Done.\n\nAfterword note (pattern): Uploads hang at the proxy's limit.\n- errors: 413 too large")
    box.cli("remember", "The new API is behind a flag", "--branch", "v2", "--command", "make api")
    box.cli("remember", "make deploy", "--name", "deploy-cmd")
    box.cli("remember", FOR_ME, "--name", "locker", "--scope", "me")
    box.cli("purge", box.json("remember", PURGED)["id"])
    box.stop("Moved the ledger to its own table.\n\nStill to do: backfill the old rows.", session="open")
    edited = box.json("remember", FIRST_WORDING)["id"]
    box.cli("edit", edited, "Refunds take two weeks")
    box.prompt("afterword: off", session="private")


def keep_client_home(box, target):
    """Without the paths of the machine that recorded it."""
    box.cli("install", "--harness", "codex")
    shutil.copytree(box.home / ".codex", target)
    hooks, launcher, manifest = (
        target / name for name in ("hooks.json", "afterword/afterword-hook", "afterword/manifest.json")
    )
    hooks.write_text(hooks.read_text().replace(str(box.home), "@HOME@"))
    before = hashlib.sha256(launcher.read_bytes()).hexdigest()
    launcher.write_text(launcher.read_text().replace(sys.prefix, "/opt/afterword"))
    manifest.write_text(
        manifest.read_text().replace(before, hashlib.sha256(launcher.read_bytes()).hexdigest())
    )


def keep_synced(box, target):
    """The files of a sync repository."""
    box.git("init", "-q", "--bare", remote := box.root / "remote.git")
    box.cli("sync", "setup", remote)
    box.git("clone", "-q", remote, target)
    shutil.rmtree(target / ".git")


def keep_postgres(export, target):
    from afterword.memory.service import MemoryService
    from afterword.transfer.readers import json_rows

    with postgres.running(postgres.find_programs()) as cluster, cluster.database() as url:
        with contextlib.closing(PostgresStore(url)) as store, export.open("rb") as rows:
            with mock.patch("secrets.token_urlsafe", lambda _: TOKEN_BODY):
                tokens.create(store, Caller("admin"))
            for_team = [memory for memory in json_rows.read(rows, "export", "") if memory.scope != "me"]
            MemoryService(store, Caller("admin"), "manual").import_memories(for_team)
        dump = subprocess.check_output(
            [cluster.programs / "pg_dump", "--inserts", "--no-owner", url], text=True
        )
    portable = (
        line
        for line in dump.splitlines()
        if line and not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog.set_config"))
    )
    target.write_text("\n".join(portable) + "\n")


def main():
    release = RELEASES / __version__
    release.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        box = Sandbox(Path(scratch))
        use(box)
        (release / "recorded-at").write_text(f"{int(time.time())}\n")
        (release / "export.jsonl").write_text(box.cli("export", "--all").stdout, "utf-8")
        with contextlib.closing(sqlite3.connect(box.data / "memory.db")) as database:
            database.execute("VACUUM")
        shutil.copytree(box.data, release / "home", ignore=shutil.ignore_patterns("*.lock"))
        for path in (*release.glob("home/projects/*"), *release.glob("home/handoffs/*/*")):
            path.write_text(path.read_text().replace(scratch, "/recorded"))
        box.cli("backup", release / "backup.db")
        keep_synced(box, release / "synced")
        keep_client_home(box, release / "codex")
    keep_postgres(release / "export.jsonl", release / "postgres.sql")
    print(os.path.relpath(release))


if __name__ == "__main__":
    main()
