"""Random work on three machines ends the same on all, with every change in force or waiting in review."""

import contextlib
import os
import random

import pytest

from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError
from afterword.gateway.review import as_seen
from afterword.memory import policy
from afterword.memory.ledger import fact_key
from afterword.memory.model import Changes, Decision
from tests.memory import support
from tests.memory.support import BANK, DAY, SHOP, all_rows
from tests.transfer.sync.machines import git, settle

FIELDS = ("text", "topic", "branch")
COMMON = (support.JENKINS, support.BUILDKITE, support.SWITCHED, support.ROUNDING)


class Work:
    """What the user does, and what they were told had been done. It knows nothing of lineages."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.chosen = {}  # each unique text, topic or branch that nobody has knowingly replaced: its id
        self.replaced = set()  # the others, with the id of the memory in which they were replaced
        self.purged, self.approved = set(), set()

    def unique(self, field):
        self.count += 1
        return (
            f"Okapi{self.count}x grazes paddock{self.count}y." if field == "text" else f"{field}{self.count}"
        )

    def edit(self, me, memory, field, value):
        me.edit(memory.id, Changes(**{field: value}))
        self.replace(memory, field)
        self.chosen |= {} if value in COMMON else {value: memory.id}

    def replace(self, memory, field):
        if self.chosen.pop(value := getattr(memory, field), None):
            self.replaced.add((memory.id, value))

    def step(self, machine):
        me, chance = machine.me, self.chance
        memories = [memory for memory in all_rows(machine.store) if not memory.text.startswith("Switch")]
        memories = sorted(memories, key=lambda memory: memory.text)[:6]
        kind = chance.choice(
            (
                "save",
                "same",
                "edit",
                "edit",
                "tag",
                "label",
                "label",
                "act",
                "act",
                "replace",
                "purge",
                "move",
            )
        )
        if len(memories) < 3 or kind in ("save", "same"):
            text = chance.choice(COMMON) if kind == "same" else self.unique("text")
            before = {memory.id: memory for memory in all_rows(machine.store)}
            saved = me.remember(text) if chance.random() < 0.6 else me.offer(text)
            self.chosen |= {} if kind == "same" else {text: saved.id}
            for field in (
                FIELDS if saved.id in before else ()
            ):  # saving it again can lift a limit, or start afresh
                if getattr(me.get(saved.id), field) != getattr(before[saved.id], field):
                    self.replace(before[saved.id], field)
            return
        one, other = chance.sample(memories, 2)
        if kind == "edit":
            self.edit(
                me, one, "text", self.unique("text") if chance.random() < 0.8 else chance.choice(COMMON)
            )
        elif kind == "tag":
            me.edit(one.id, Changes(tags=(*one.tags, f"tag{chance.randrange(5)}")))
        elif kind == "label":
            field, memory = chance.choice(("topic", "branch")), chance.choice(memories[-2:])
            if memory.text not in COMMON and not memory.edit_of:
                self.edit(me, memory, field, self.unique(field))
        elif kind == "act":
            self.act(me, one, chance.choice(("approve", "forget", "pin", "restore")))
        elif kind == "replace":
            me.decide(Decision("replace", as_seen(one, other)))
        elif kind == "purge" and chance.random() < 0.5:
            me.purge(one.id)
            left = {memory.id for memory in all_rows(machine.store)}
            for memory in memories:
                if memory.id not in left:
                    self.purged.add(memory.id)
                    for field in FIELDS:
                        self.replace(memory, field)
        elif kind == "move" and chance.random() < 0.3:
            me.move_project(*chance.sample((SHOP, BANK), 2))

    def act(self, me, memory, action):
        note = me.get(memory.edit_of) if memory.edit_of and action == "approve" else None
        me.act(memory.id, action)
        for field in set(FIELDS) & set(memory.edited) if note else ():
            if getattr(note, field) != getattr(memory, field):
                self.replace(note, field)
                self.replaced.discard((note.id, getattr(memory, field)))
        if action == "approve" and memory.text in self.chosen:
            self.approved.add(memory.text)


class Switch:
    """A note that only one machine forgets, restores, pins and unpins, so that its last word must hold."""

    def __init__(self, machine, number):
        self.id = machine.me.remember(f"Switch{number} is a note.").id
        self.status, self.pinned = "active", False

    def flip(self, me, chance):
        if self.status == "active" and chance.random() < 0.5:
            self.pinned = me.act(self.id, "unpin" if self.pinned else "pin").pinned
        else:
            self.status = me.act(self.id, "forget" if self.status == "active" else "restore").status


def spoil(world, chance):
    with world.by_hand() as clone:
        paths = sorted(clone.glob("memories/*/*.json"))
        for path in [*chance.sample(paths, len(paths) // 2), *[clone / "format.json"] * chance.randrange(2)]:
            if chance.random() < 0.5:
                path.unlink(missing_ok=True)
            else:
                path.write_text('{"id": ')


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "3"))))
def test_three_machines_end_equal_and_lose_nothing(world, seed):
    machines = [world.machine(name, days * DAY) for name, days in (("a", 0), ("b", 20), ("c", -400))]
    switches = {machine: Switch(machine, number) for number, machine in enumerate(machines)}
    settle(*machines)
    work, heads, backups = Work(seed), [world.head()], {machine: machine.backup() for machine in machines}
    chance, out_of_date = work.chance, set()
    for _ in range(150):
        machine, luck = chance.choice(machines), chance.random()
        if luck < 0.55:
            with contextlib.suppress(ConflictError, InvalidError, NotFoundError):
                work.step(machine)
        elif luck < 0.65:
            if machine not in out_of_date:
                switches[machine].flip(machine.me, chance)
        elif luck < 0.82:
            machine.sync()
            heads.append(world.head())
        elif luck < 0.87:
            machine.killed_sync(chance.choice((0, chance.randrange(1, 25))))
        elif luck < 0.89:
            os.rename(world.url, world.url + ".away")
            with pytest.raises(AfterwordError):
                machine.sync()
            os.rename(world.url + ".away", world.url)
        elif luck < 0.915:
            spoil(world, chance)
        elif luck < 0.94:
            world.put_back(chance.choice(heads))
        elif luck < 0.95:
            world.rename(*machines)
        elif luck < 0.97:
            backups[machine] = machine.backup()
        elif luck < 0.98:
            machine.offset += chance.choice((-1, 1)) * 30 * DAY
        else:
            for one in (machine, chance.choice([other for other in machines if other is not machine])):
                one.sync()  # or what only this store holds would be lost with it
            machine.put_back(backups[machine])
            out_of_date.add(machine)
    settle(*machines)

    final = machines[0].state()
    assert final == machines[1].state() == machines[2].state()
    assert not work.purged & final.keys()
    for switch in switches.values():
        assert (final[switch.id].status, final[switch.id].pinned) == (switch.status, switch.pinned)
    held = {(memory.id, getattr(memory, field)) for memory in final.values() for field in FIELDS}
    for value, id in work.chosen.items():
        # Unless another machine purged that memory meanwhile, or the twin that it was folded into.
        assert value in {value for _, value in held} or machines[0].store.purged_at([id]), value
    assert not held & work.replaced
    by_text = {memory.text: memory for memory in final.values() if not memory.edit_of}
    assert all(by_text[t].reviewed or not policy.is_live(by_text[t]) for t in work.approved & by_text.keys())
    facts = [(fact_key(m), m.project, m.scope) for m in final.values() if not m.edit_of]
    assert len(facts) == len(set(facts))
    for machine in machines:
        support.assert_index_is_true(machine.store)
        support.assert_conflicts_are_live(machine.store)
    newcomer = world.machine("d")
    assert newcomer.sync().sent == 0 and newcomer.state() == final


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", "2"))))
def test_two_machines_in_a_team_come_to_rest_equal(world, seed):
    own = [world.machine(name).also_with_team(trusted=seed % 2 == 0) for name in "ab"]
    machines = [*own, world.teammate("trusting", trusted=True), world.teammate("wary")]
    work, heads = Work(seed), []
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
        if luck >= 0.97 and heads:
            git("update-ref", "HEAD", work.chance.choice(heads), cwd=world.team_url)
        elif luck >= 0.72:
            machine.sync()
            heads.append(git("rev-parse", "HEAD", cwd=world.team_url).strip())
    settle(*machines)
    assert own[0].state() == own[1].state()
    for machine in machines:
        support.assert_index_is_true(machine.store)
        support.assert_conflicts_are_live(machine.store)
