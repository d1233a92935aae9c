"""Machines that sync through a real git repository, each with its own data folder and clock."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

from afterword.base.folders import Folders
from afterword.memory import checks
from afterword.settings import load_settings
from afterword.store.sqlite import SqliteStore
from afterword.transfer.sync import exchange, files, remotes, setup
from afterword.transfer.sync import git as sync_git
from afterword.transfer.sync.remotes import OWN_BRANCH, SHARED_BRANCHES, Remote
from tests.memory.support import SHOP, Person, all_rows

REAL_TIME = time.time


def git(*arguments, cwd):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.test")
    return subprocess.run(
        ["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True, text=True
    ).stdout


class Sharer(Person):
    """Someone who shares each note of the shop that they save."""

    def remember(self, text, project=SHOP, **fields):
        saved = super().remember(text, project, **fields)
        if self.get(saved.id).project == SHOP:
            self.act(saved.id, "share")
        return saved


class World:
    def __init__(self, root, monkeypatch):
        self.root, self.url, self.offset = root, str(root / "remote.git"), 0
        self.stack = contextlib.ExitStack()
        self.team_url = str(root / "team.git")
        for url in (self.url, self.team_url):
            git("init", "--quiet", "--bare", url, cwd=root)
        monkeypatch.setattr(time, "time", lambda: REAL_TIME() + self.offset)

    def machine(self, name, offset=0):
        return Machine(self, name, offset, Remote(self.url, OWN_BRANCH))

    def teammate(self, name, *, trusted=False, project=SHOP):
        return Machine(self, name, 0, self.team(project, trusted))

    def team(self, project, trusted):
        return Remote(self.team_url, SHARED_BRANCHES + "shop", project, trusted)

    def history(self):
        return git("log", "--all", "--patch", cwd=self.url)

    def latest(self):
        return git("grep", "-h", "", "HEAD", cwd=self.url)

    def head(self):
        return git("rev-parse", "HEAD", cwd=self.url).strip()

    def put_back(self, commit):
        git("update-ref", "HEAD", commit, cwd=self.url)

    def rename(self, *machines):
        """Move the repository, and set it up again on these machines."""
        self.url = shutil.move(self.url, str(self.root / f"renamed-{time.time_ns()}.git"))
        for machine in machines:
            machine.remote = machine.remote._replace(url=self.url)
            setup.turn_on(machine.settings, machine.remote)

    def edit_by_hand(self, id, **fields):
        with self.by_hand() as clone:
            path = clone / files.path_of(id)
            path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    @contextlib.contextmanager
    def by_hand(self):
        """A clone, whose changes are pushed."""
        clone = self.root / f"clone-{time.time_ns()}"
        git("clone", "--quiet", self.url, str(clone), cwd=self.root)
        yield clone
        git("add", "--all", cwd=clone)
        git("commit", "--quiet", "--allow-empty", "--message", "By hand", cwd=clone)
        git("push", "--quiet", "--force", cwd=clone)


class Machine:
    def __init__(self, world, name, offset, remote):
        self.world, self.offset, self.remote = world, offset, remote
        self.shares = bool(remote.project)
        home = str(world.root / name)
        self.settings = load_settings()._replace(folders=Folders(home, home, home + "/state"))
        self.store = world.stack.enter_context(
            contextlib.closing(SqliteStore(self.settings.folders.database))
        )
        setup.turn_on(self.settings, remote)

    @property
    def me(self):
        self.world.offset = self.offset
        return (Sharer if self.shares else Person)(self.store)

    def sync(self):
        self.world.offset = self.offset
        done = [
            exchange.synchronise(self.settings, remote, may_ask=False)
            for remote in remotes.configured(self.settings.folders)
        ]
        return done[0]._replace(
            sent=sum(one.sent for one in done), received=sum(one.received for one in done)
        )

    def killed_sync(self, step):
        """Sync in a process that is killed just before its Nth run of git or write, or after its push."""
        self.world.offset = self.offset
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL

        def counted(work):
            def wrapped(*arguments, **options):
                nonlocal step
                step -= 1
                if step == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
                done = work(*arguments, **options)
                if step < 0 and "push" in arguments:
                    os.kill(os.getpid(), signal.SIGKILL)
                return done

            return wrapped

        try:
            sync_git.run, SqliteStore.many = counted(sync_git.run), counted(SqliteStore.many)
            exchange.in_background(self.settings)
        finally:
            os._exit(0)

    def backup(self):
        with open(self.settings.folders.database, "rb") as file:
            return file.read()

    def put_back(self, backup):
        self.store.close()
        with open(self.settings.folders.database, "wb") as file:
            file.write(backup)

    def also_with_team(self, *, trusted=False):
        setup.turn_on(self.settings, self.world.team(SHOP, trusted))
        self.shares = True
        return self

    def state(self):
        """All but what each machine keeps for itself."""
        own = {"revision": 0, "promote_at": 0, "expires_at": 0, "needed": 0}
        return {memory.id: checks.checked(memory)._replace(**own) for memory in all_rows(self.store)}

    def texts(self, status="active"):
        return sorted(memory.text for memory in all_rows(self.store) if memory.status == status)


def settle(*machines):
    """Sync in turn until nobody sends or receives anything."""
    for _ in range(8):
        if not sum(sum(machine.sync()[:2]) for machine in machines):
            return
    raise AssertionError("The machines keep sending.")
