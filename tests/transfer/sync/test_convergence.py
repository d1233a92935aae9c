"""Random work on three machines with wrong clocks, partitions and `kill -9` ends the same on all."""

import contextlib
import os
import random
import signal
import subprocess
import sys

import pytest

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError
from afterword.gateway.review import as_seen
from afterword.memory import policy
from afterword.memory.model import Changes, Decision
from tests.memory import support
from tests.memory.support import BANK, DAY, SHOP, all_rows
from tests.sandbox import REPOSITORY
from tests.transfer.sync.machines import settle

COMMON = (support.JENKINS, support.BUILDKITE, support.SWITCHED, support.ROUNDING)
#: A sync that is killed just before its Nth run of git, or write to the store.
DOOMED = """
import os, signal, sys
from afterword.settings import load_settings
from afterword.store.sqlite import SqliteStore
from afterword.transfer.sync import exchange, git

left = int(sys.argv[1])

def counted(step):
    def wrapped(*arguments, **options):
        global left
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        done = step(*arguments, **options)
        if left < 0 and "push" in arguments:
            os.kill(os.getpid(), signal.SIGKILL)
        return done
    return wrapped

git.run, SqliteStore.many = counted(git.run), counted(SqliteStore.many)
exchange.in_background(load_settings())
"""


class Work:
    """What the user does, and what they were told had been done."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.wordings = {}  # each unique text that nobody has knowingly replaced: the id that it was given
        self.purged, self.approved = set(), set()

    def unique(self):
        self.count += 1
        return f"Okapi{self.count}x grazes paddock{self.count}y."

    def step(self, machine):
        me, chance = machine.me, self.chance
        memories = sorted(all_rows(machine.store), key=lambda memory: memory.text)[:6]
        kind = chance.choice(
            ("save", "same", "edit", "edit", "tag", "label", "act", "act", "replace", "purge", "move")
        )
        if len(memories) < 3 or kind in ("save", "same"):
            text = chance.choice(COMMON) if kind == "same" else self.unique()
            saved = me.remember(text) if chance.random() < 0.6 else me.offer(text)
            self.wordings |= {} if kind == "same" else {text: saved.id}
            return
        one, other = chance.sample(memories, 2)
        if kind == "edit":
            text = self.unique() if chance.random() < 0.8 else chance.choice(COMMON)
            me.edit(one.id, Changes(text))
            self.wordings.pop(one.text, None)
            self.wordings |= {} if text in COMMON else {text: one.id}
        elif kind == "tag":
            me.edit(one.id, Changes(tags=(*one.tags, f"tag{chance.randrange(5)}")))
        elif kind == "label":
            labels = {"kind": ("decision", "pattern"), "topic": ("ci", "tax"), "branch": ("euro", "")}
            field = chance.choice(list(labels))
            me.edit(memories[0].id, Changes(**{field: chance.choice(labels[field])}))
        elif kind == "act":
            me.act(one.id, action := chance.choice(("approve", "forget", "pin", "restore")))
            if action == "approve" and one.text in self.wordings:
                self.approved.add(one.text)
        elif kind == "replace":
            me.decide(Decision("replace", as_seen(one, other)))
        elif kind == "purge" and chance.random() < 0.5:
            me.purge(one.id)
            self.purged |= {memory.id for memory in memories} - {
                memory.id for memory in all_rows(machine.store)
            }
            self.wordings.pop(one.text, None)
        elif kind == "move" and chance.random() < 0.3:
            me.move_project(*chance.sample((SHOP, BANK), 2))


def killed_sync(machine, step):
    env = os.environ | {"AFTERWORD_HOME": machine.settings.folders.data}
    done = subprocess.run([sys.executable, "-c", DOOMED, str(step)], env=env, cwd=REPOSITORY, timeout=120)
    assert done.returncode in (0, -signal.SIGKILL)
    return done.returncode != 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "3"))))
def test_three_machines_end_equal_and_lose_nothing(world, seed):
    machines = [world.machine(name, days * DAY) for name, days in (("a", 0), ("b", 20), ("c", -400))]
    work, kills = Work(seed), 0
    for _ in range(130):
        machine, luck = work.chance.choice(machines), work.chance.random()
        if luck < 0.7:
            with contextlib.suppress(ConflictError, InvalidError, NotFoundError):
                work.step(machine)
        elif luck < 0.9:
            machine.sync()
        elif luck < 0.93:
            os.rename(world.url, world.url + ".away")
            with pytest.raises(AfterwordError):
                machine.sync()
            os.rename(world.url + ".away", world.url)
        else:
            kills += killed_sync(machine, work.chance.choice((0, work.chance.randrange(1, 25))))
    settle(*machines)

    final = machines[0].state()
    assert kills and final == machines[1].state() == machines[2].state()
    assert not work.purged & final.keys()
    by_text = {memory.text: memory for memory in final.values()}
    for text, id in work.wordings.items():
        # Unless another machine purged that memory meanwhile, or the twin that it was folded into.
        assert text in by_text or machines[0].store.purged_at([id]), text
    assert all(by_text[t].reviewed or not policy.is_live(by_text[t]) for t in work.approved & by_text.keys())
    for machine in machines:
        support.assert_index_is_true(machine.store)
        support.assert_conflicts_are_live(machine.store)
    newcomer = world.machine("d")
    assert newcomer.sync().sent == 0 and newcomer.state() == final


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "2"))))
def test_two_machines_in_a_team_come_to_rest_equal(world, seed):
    own = [world.machine(name).also_with_team(trusted=seed % 2 == 0) for name in "ab"]
    machines = [*own, world.teammate("trusting", trusted=True), world.teammate("wary")]
    work = Work(seed)
    for _ in range(160):
        machine, luck = work.chance.choice(machines), work.chance.random()
        pending = [memory.id for memory in all_rows(machine.store) if memory.status == "pending"]
        with contextlib.suppress(ConflictError, InvalidError, NotFoundError):
            if luck < 0.5:
                work.step(machine)
            elif luck < 0.56:
                machine.me.undo()
            elif luck < 0.72 and pending:
                machine.me.act(
                    work.chance.choice(pending), work.chance.choice(("approve", "approve", "reject"))
                )
        if luck >= 0.72:
            machine.sync()
    settle(*machines)
    assert own[0].state() == own[1].state()
    for machine in machines:
        support.assert_index_is_true(machine.store)
        support.assert_conflicts_are_live(machine.store)
