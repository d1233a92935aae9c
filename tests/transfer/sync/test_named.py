"""Named notes, and the scope `me`, between machines and teammates."""

import json

import pytest

from afterword.memory.model import Changes
from afterword.transfer.sync import files
from tests.memory.support import Person, all_rows
from tests.transfer.sync.machines import git, settle


def machines(world):
    pair = world.machine("laptop"), world.machine("desktop")
    for machine in pair:
        machine.store.for_person = True
    return pair


def active(machine):
    return sorted(
        (m.text, m.scope, len(m.conflicts)) for m in all_rows(machine.store) if m.status == "active"
    )


@pytest.mark.parametrize("scope", ["project", "me"])
@pytest.mark.parametrize("had_a_value", [False, True])
def test_two_values_for_one_name_meet_in_review_until_it_is_set_again(world, scope, had_a_value):
    laptop, desktop = machines(world)
    if had_a_value:
        laptop.me.remember("80", name="port", scope=scope)
        settle(laptop, desktop)
    laptop.me.remember("8080", name="port", scope=scope)
    desktop.me.remember("9090", name="port", scope=scope)
    settle(laptop, desktop)
    assert active(laptop) == active(desktop) == [("8080", scope, 1), ("9090", scope, 1)]
    desktop.me.remember("9090", name="port")
    settle(desktop, laptop)
    assert active(laptop) == [("9090", scope, 0)] and laptop.state() == desktop.state()


def test_two_names_with_one_value_stay_two_and_one_name_is_one(world):
    laptop, desktop = machines(world)
    id = laptop.me.remember("8080", name="port").id
    desktop.me.remember("8080", name="port")
    desktop.me.remember("8080", name="proxy")
    settle(laptop, desktop)
    assert active(laptop) == [("8080", "project", 0)] * 2
    # Without a `text`, a release that knows no names skips the file.
    record = json.loads(git("show", f"HEAD:{files.path_of(id)}", cwd=world.url))
    assert record["value"] == "8080" and "text" not in record


def test_the_scope_holds_over_what_another_machine_did_meanwhile(world):
    laptop, desktop = machines(world)
    id = laptop.me.remember("in the hall", name="key").id
    settle(laptop, desktop)
    laptop.me.edit(id, Changes(scope="global"))
    desktop.me.remember("under the doormat", name="key", scope="me")
    settle(laptop, desktop)
    assert active(laptop) == active(desktop) == [("under the doormat", "me", 0)]


def test_lifting_the_scope_gives_away_no_words_that_were_written_elsewhere(world):
    laptop, desktop = machines(world)
    id = laptop.me.remember("in the hall", name="key", scope="me").id
    settle(laptop, desktop)
    laptop.me.edit(id, Changes(scope="project"))
    desktop.me.remember("under the doormat", name="key")
    settle(desktop, laptop)
    for machine in (laptop, desktop):
        assert [row[:2] for row in active(machine)] == [
            ("in the hall", "project"),
            ("under the doormat", "me"),
        ]


def test_teammates_get_names_and_nothing_of_the_scope(world):
    laptop, desktop = (machine.also_with_team() for machine in machines(world))
    ben = world.teammate("ben", trusted=True)
    id = Person(laptop.store).remember("in the hall", name="key").id
    settle(laptop, desktop)
    laptop.me.act(id, "share")
    settle(laptop, ben)
    assert ben.me.get(id).statement == "key: in the hall"
    Person(desktop.store).remember("under the doormat", name="key", scope="me")
    settle(desktop, laptop, ben)
    assert "doormat" not in git("log", "--all", "--patch", cwd=world.team_url)
    assert laptop.me.get(id).scope == "me" and ben.texts() == []


def test_one_for_all_projects_reaches_ones_own_machines(world):
    laptop, desktop = machines(world)
    id = laptop.me.remember("in the hall", name="key", scope="me").id
    settle(laptop, desktop)
    laptop.me.edit(id, Changes(scope="me", project=""))
    desktop.me.remember("under the doormat", name="key")
    settle(desktop, laptop)
    for machine in (laptop, desktop):
        assert active(machine) == [("under the doormat", "me", 0)] and machine.me.get(id).project == ""
