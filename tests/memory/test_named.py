"""Names on a team's gateway, in either database."""

from afterword.memory.model import Selection
from tests.memory.support import SHOP, Person


def values(person):
    return sorted(note.text for note in person.page(Selection(SHOP, ("active",), name="port")).memories)


def test_a_members_value_holds_for_the_team_once_it_is_approved(store, clock):
    ana, ben = (Person(store, name, "member", policy="manual") for name in ("ana", "ben"))
    eva = Person(store, "eva", "reviewer", policy="manual")
    ana.remember("8080", name="proxy")
    eva.act(ana.remember("8080", name="port").id, "approve")
    edit = ana.remember("8081", name="port")
    assert edit.status == "pending" and values(ben) == ["8080"]
    eva.act(edit.id, "approve")
    other = ben.remember("9090", name="port")
    assert values(ana) == ["8081"]
    eva.act(other.id, "approve")
    assert values(ana) == values(ben) == ["9090"]


def test_a_personal_value_leaves_the_teams_as_it_is(store, clock):
    ana, ben = (Person(store, name, "member") for name in ("ana", "ben"))
    ana.remember("8080", name="port")
    ana.remember("9090", name="port", personal=True)
    ana.remember("9091", name="port")
    assert values(ben) == ["8080"] and "9091" in values(ana)
