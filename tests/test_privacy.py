"""Marked text is planted, random things are done, and it must be only where the rules allow.

Ann has a laptop and a desktop that sync, and shares with Bob. For more seeds: `PRIVACY_SEEDS=40 pytest …`.
"""

import json
import os
import random
import re
import shutil
import time
from collections import defaultdict

import pytest

from afterword.base.lean import digest
from afterword.settings import load_settings
from afterword.transfer import importing
from tests.sandbox import Sandbox
from tests.transcripts.recorded import session
from tests.transfer.sources import bring, claude_folder, write
from tests.transfer.sync.test_sharing import bare, checkout

STEPS = 30
SEEDS = range(int(os.environ.get("PRIVACY_SEEDS", "3")))


def marks_in(text):
    return set(re.findall(r"zq[a-j]{2}k", text.lower()))


def sentence(mark):
    return f"The {mark} ledger is closed on Fridays."


def in_objects(box, repository):
    return marks_in(box.git("--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"))


def in_files(box):
    """Read every file of ours, and unpack git's objects."""
    copies = (copy.parent for copy in box.data.glob("sync/**/objects"))
    exported = b"".join(path.read_bytes() for path in claude_folder(box).glob("afterword-*"))
    return marks_in((box.stored_bytes() + exported).decode("latin-1")).union(
        *(in_objects(box, one) for one in copies)
    )


def at_tips(box, repository):
    tips = box.git("for-each-ref", "--format=%(objectname)", cwd=repository).split()
    return marks_in(box.run("git", "grep", "-h", "zq", *tips, "--", cwd=repository).stdout)


class Story:
    """Each step does what a user would, and notes what the rules then demand."""

    def __init__(self, laptop, desktop, bob, seed):
        self.laptop, self.desktop, self.bob = laptop, desktop, bob
        self.random, self.log, self.count = random.Random(seed), [], 0
        self.own, self.team = bare(laptop, "own.git"), bare(laptop, "team.git")
        self.allowed = defaultdict(set)  # by machine or remote, the marks that it may hold
        self.kept = set()  # which the laptop must hold
        self.shared, self.suspect = set(), set()
        self.erased = defaultdict(set)  # by machine or remote, the erasures that it has heard of
        self.older = None
        for machine, name in ((laptop, "Ann"), (desktop, "Ann"), (bob, "Bob")):
            checkout(machine, name)
        for machine in (laptop, desktop):
            machine.cli("sync", "setup", self.own)
        laptop.cli("sync", "setup", self.team, "--project")
        bob.cli("sync", "setup", self.team, "--project", "--trust")
        bring(laptop, "claude", "--follow")
        laptop.cli("sessions", "index")
        self.project = laptop.json("remember", "Invoices are rounded half-even.")["project"]

    def run(self):
        steps = [self.remember, self.ask, self.note, self.import_file, self.follow, self.keep_out]
        steps += [self.share, self.unshare, self.edit, self.undo, self.purge, self.backup, self.restore]
        steps += [self.repair, self.learn, self.recall, self.sync_desktop, self.sync_bob, self.sync]
        steps += [self.share, self.purge, self.sync, self.sync, self.export]
        ending = [self.sync, self.sync_desktop, self.sync_bob, self.follow, self.learn, self.recall]
        for step in [self.ask, self.follow, self.note, *self.random.choices(steps, k=STEPS), *ending]:
            self.log.append(step.__name__)
            step()
            self.check(self.laptop, in_files(self.laptop))
            assert self.kept <= set(self.ids())

    def check(self, place, found):
        assert not found - self.allowed[place]
        assert not found & self.erased[place]

    def ids(self, machine=None):
        lines = (machine or self.laptop).cli("export", "--all").stdout.splitlines()
        return {mark: re.search(r'"id": ?"(\w+)"', line)[1] for line in lines for mark in marks_in(line)}

    def plant(self, *, is_kept=True):
        self.count += 1
        mark = "zq" + "".join(chr(ord("a") + int(digit)) for digit in f"{self.count:02}") + "k"
        self.log.append(mark)
        if is_kept:
            self.allowed[self.laptop].add(mark)
            self.kept.add(mark)
        return mark

    def pick(self, among):
        marks = sorted(among & self.kept)
        self.log.append(mark := self.random.choice(marks) if marks else "")
        return mark

    def hook(self, name, *arguments, machine=None, **options):
        """Run a hook with its background jobs held back, since the story decides when they happen."""
        machine = machine or self.laptop
        for job in ("sync", "backup", f"follow-{digest(self.project)[:16]}"):
            write(machine.data / "state/upkeep" / job, "")
        options = {"harness": "claude", "session": f"s{self.count}"} | options
        return getattr(machine, name)(*arguments, **options)

    def remember(self):
        self.laptop.cli("remember", sentence(self.plant()), *self.random.choice([(), (), ("--global",)]))

    def ask(self):
        mark = self.plant()
        prompt, reply = f"Remember that {sentence(mark)}", f"Shall I also shut the {mark} ledger on Mondays?"
        self.hook("prompt", prompt)
        self.hook("stop", reply)
        session(self.laptop, "claude").turn(prompt, reply)

    def note(self):
        mark, command = self.plant(), self.random.choice(["ls", "gh issue view 7"])
        self.suspect |= {mark} if command != "ls" else set()
        self.hook("shell", command)
        self.hook("stop", reply := f"Done.\n\nAfterword note (fact): {sentence(mark)}")
        session(self.laptop, "claude").turn("look at the ledger", reply, command=command)

    def import_file(self):
        self.laptop.cli("import", self.with_new_line(self.laptop.root / "me.md"))

    def follow(self):
        self.with_new_line(claude_folder(self.laptop) / "MEMORY.md")
        importing.catch_up(load_settings(), str(self.laptop.project))

    def with_new_line(self, path):
        lines = path.read_text().splitlines() if path.exists() else []
        lines.insert(self.random.randint(0, len(lines)), f"- {sentence(self.plant())}")
        return write(path, "\n".join(lines) + "\n")

    def keep_out(self):
        mark = self.plant(is_kept=False)
        how = self.random.choice(["afterword: off\n", "afterword: recall-only\n", "Don't save this: "])
        self.hook("prompt", prompt := f"{how}Remember that {sentence(mark)}")
        then = self.random.choice(["", "interrupt", "resume", "clear", "fork"])
        self.log.append(f"{how}{then}")
        where = {"session": f"next{self.count}"} if then in ("clear", "fork") else {}
        if then not in ("", "interrupt"):
            self.hook("start", then, **where)
        if then:
            self.hook("prompt", "go on", **where)
        edited = {"tool_name": "Edit", "tool_input": {"file_path": str(self.laptop.project / f"{mark}.py")}}
        self.hook("hook", "PostToolUse", **edited, **where)
        self.hook("stop", reply := f"Fixed it.\n\nAfterword note (fact): {sentence(mark)}", **where)
        session(self.laptop, "claude").turn(prompt, reply)

    def share(self):
        if mark := self.pick(self.kept):
            refusal = self.laptop.cli("share", self.ids()[mark], check=False).returncode  # of a global note
            self.shared |= set() if refusal else {mark}
            self.suspect -= set() if refusal else {mark}

    def unshare(self):
        if mark := self.pick(self.shared):
            self.laptop.cli("unshare", self.ids()[mark])
            self.shared.remove(mark)

    def edit(self):
        if mark := self.pick(self.kept - self.suspect):
            self.laptop.cli(
                "edit", self.ids()[mark], "--text", f"Close the {mark} ledger by {self.count} pm."
            )

    def undo(self):
        if undone := self.laptop.cli("undo", "--json", check=False).stdout:
            for mark in marks_in(str([row for row in json.loads(undone) if row["erased"]])):
                self.note_erased(mark)
            self.read_sharing()

    def read_sharing(self):
        """Take the store's word after a step that goes back to an earlier choice, never to a new one."""
        self.shared = marks_in(str([row for row in self.laptop.json("list") if row["shared"]]))
        assert self.shared <= {self.log[at + 1] for at, step in enumerate(self.log) if step == "share"}

    def purge(self):
        if mark := self.pick(self.kept):
            self.laptop.cli("purge", self.ids()[mark])
            self.note_erased(mark)

    def note_erased(self, mark):
        self.log.append(f"erased {mark}")
        self.kept.remove(mark)
        self.shared.discard(mark)
        self.erased[self.laptop].add(mark)

    def backup(self):
        self.laptop.cli("backup")
        self.older = shutil.copy(self.laptop.data / "memory.db", self.laptop.root / f"{time.time_ns()}.db")

    def restore(self):
        if self.older:
            self.laptop.cli("repair", "--yes", "--from", self.older)

    def repair(self):
        """Lose the store, or put an older one in its place, just after a backup."""
        self.laptop.cli("backup")
        is_older = self.older and self.random.random() < 0.7
        self.log.append("older" if is_older else "lost")
        (self.laptop.data / "memory.db").write_bytes(self.older.read_bytes() if is_older else b"")
        self.laptop.cli("repair", "--yes")
        self.read_sharing()

    def export(self):
        self.laptop.cli("export", "--to", "claude")

    def learn(self):
        self.laptop.cli("sessions", "learn")
        self.check(self.laptop, marks_in(self.laptop.cli("sessions", "search", "ledger").stdout))

    def recall(self):
        fresh = {"harness": "codex", "session": f"reader{len(self.log)}"}
        opening = marks_in(self.hook("start", **fresh).context)
        assert not opening & self.suspect
        subject = " ".join(sorted(self.erased[self.laptop])[-2:])
        answer = self.hook("prompt", f"What did we decide about the {subject} ledger?", **fresh).context
        self.check(self.laptop, opening | marks_in(answer))

    def sync(self):
        self.laptop.cli("sync")
        self.allowed[self.own] |= self.kept
        self.allowed[self.team] |= self.shared
        for remote in (self.own, self.team):
            self.erased[remote] |= self.erased[self.laptop]
            assert in_objects(self.laptop, remote) <= self.allowed[remote], self.log  # its history stays
            self.check(remote, at_tips(self.laptop, remote))
        if "older" in self.log:  # sync may have brought a choice that the older store lacked
            self.read_sharing()
        assert at_tips(self.laptop, self.team) == self.shared

    def sync_desktop(self):
        self.receive(self.desktop, self.own)
        assert set(self.ids(self.desktop)) == at_tips(self.laptop, self.own)

    def sync_bob(self):
        self.receive(self.bob, self.team)
        opening = self.hook("start", machine=self.bob, session=f"reader{len(self.log)}").context
        assert marks_in(opening) == at_tips(self.laptop, self.team)

    def receive(self, machine, remote):
        machine.cli("sync")
        self.allowed[machine] |= self.allowed[remote]
        self.erased[machine] |= self.erased[remote]
        self.check(machine, in_files(machine))


@pytest.mark.parametrize("seed", SEEDS)
def test_marked_text_is_only_where_the_rules_allow(box, tmp_path_factory, seed):
    desktop, bob = (Sandbox(tmp_path_factory.mktemp(name)) for name in ("desktop", "bob"))
    story = Story(box, desktop, bob, seed)
    try:
        story.run()
    finally:
        print(*story.log)  # which pytest shows after a failure
