"""Notes that hold on one branch or in one folder, and changing where a note holds."""

import pytest

from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.memory.model import Changes, ContextRequest, Fired, Source, TriggeredRequest
from tests.memory.support import SHOP, assert_conflicts_are_live, assert_index_is_true

JENKINS, DRONE = "CI runs on Jenkins", "CI runs on Drone"


def limits(person):
    return sorted((memory.branch, memory.path) for memory in person.everything(statuses=("active",)))


@pytest.mark.parametrize(
    ("limit", "where", "label"),
    [
        ({"branch": "v2"}, {"branch": "v2"}, "only on branch v2"),
        ({"branch": "v2"}, {}, "only on branch v2"),
        ({"branch": "v2"}, {"branch": "main"}, None),
        ({"path": "apps/api"}, {}, "only in apps/api/"),
        ({"path": "apps/api"}, {"folder": "apps"}, "only in apps/api/"),
        ({"path": "apps/api"}, {"folder": "apps/api/src"}, "only in apps/api/"),
        ({"path": "apps/api"}, {"folder": "apps/api-docs"}, None),
        ({"branch": "v2", "path": "api"}, {"branch": "v2", "folder": "web"}, None),
    ],
)
def test_a_limited_note_is_labelled_or_left_out(me, limit, where, label):
    id = me.remember(DRONE, commands=("make ci",), **limit).id
    fired = me.recall_triggered(TriggeredRequest(SHOP, (Fired(id, "commands", 0),), **where)).results
    for results in (me.results("does CI run on Drone?", **where), fired):
        assert [result.scope for result in results] == [label] * bool(label)
    assert me.block(**where) == (f"- [{id[:8]}] {DRONE} ({label})" if label else "")


def test_touching_a_file_of_another_package_brings_its_note(me):
    id = me.remember(DRONE, path="api").id
    request = TriggeredRequest(SHOP, (Fired(id, "files", 0),), folder="web")
    assert [result.scope for result in me.recall_triggered(request).results] == ["only in api/"]


def test_notes_of_other_branches_take_no_room_at_the_start(me):
    me.remember(JENKINS)
    for number in range(30):
        me.remember(f"Never touch table t{number}", kind="constraint", branch=f"b{number}")
    assert me.block(branch="main", budget=120).endswith(JENKINS)


def test_a_branchs_note_is_reported_however_low_it_ranks(me):
    id = me.offer(DRONE, branch="v2", external=True).id
    me.remember(JENKINS, branch="v3", source=Source(host="laptop"))
    me.remember(JENKINS, path="api")
    assert me.context(ContextRequest(SHOP, branch="main")).elsewhere == ((id, "v2"),)


def test_only_notes_for_the_same_place_are_similar(me):
    for text, limit in ((JENKINS, {}), (DRONE, {"branch": "v2"}), ("CI runs on Travis", {"path": "api"})):
        saved = me.remember(text, topic="ci", **limit)
        assert (saved.superseded, saved.conflicts, saved.similar) == ((), (), ())
    saved = me.remember("CI runs on Buildkite", topic="ci", branch="v2")
    assert [note.summary for note in saved.similar] == [DRONE]


@pytest.mark.parametrize("how", ["remember", "offer"])
def test_the_same_fact_for_two_places_holds_in_both(me, how):
    for limit in ({"path": "api"}, {"path": "web"}, {"branch": "v2"}, {"path": "web"}):
        getattr(me, how)(DRONE, **limit)
    assert limits(me) == [("", "api"), ("", "web"), ("v2", "")]
    assert me.block(branch="main").count(DRONE) == 2


def test_saving_it_for_the_project_widens_a_note_and_nothing_narrows_it(me):
    id = me.remember(DRONE, branch="v2", pinned=True).id
    assert me.remember(DRONE).id == me.remember(DRONE, path="api").id == id
    assert (limits(me), me.get(id).pinned) == ([("", "")], True)


def test_an_agent_that_leaves_out_the_limit_does_not_lift_it(me):
    on_v2 = Source(branch="v2")
    id = me.offer(DRONE, branch="v2").id
    assert me.offer(DRONE, source=on_v2).id == id
    assert me.offer("CI runs on Drone 2", source=on_v2, replaces=id).superseded == (id,)
    assert limits(me) == [("v2", "")]
    me.offer("CI runs on Drone 2")  # on main
    assert limits(me) == [("", ""), ("v2", "")]


def test_an_agents_branch_note_does_not_retire_the_projects(me):
    id = me.offer(JENKINS).id
    saved = me.offer(DRONE, branch="v2", replaces=id)
    me.act(saved.id, "approve")
    assert (me.get(id).status, saved.conflicts) == ("active", ())


def test_a_person_who_says_it_again_elsewhere_ends_its_tie_to_a_branch(me):
    me.offer(DRONE, source=Source(branch="v2"))
    assert [result.from_branch for result in me.results("Drone CI")] == ["v2"]
    me.remember(DRONE)
    assert [result.from_branch for result in me.results("Drone CI")] == [""]


def test_a_limit_ends_a_conflict(me, store):
    old, new = me.remember(JENKINS, topic="ci").id, me.offer(DRONE, topic="ci").id
    me.edit(new, Changes(conflicts=(old,)))
    assert me.get(old).conflicts == (new,)
    assert me.edit(new, Changes(branch="v2")).conflicts == me.get(old).conflicts == ()
    assert_conflicts_are_live(store)


def test_a_note_moves_to_all_projects_and_back(me, store):
    id = me.remember(DRONE, branch="v2", path="api").id
    me.edit(id, Changes(scope="global"))
    assert (me.recalls("Drone CI", "other"), limits(me)) == ([DRONE], [("", "")])
    with pytest.raises(InvalidError, match="global note cannot"):
        me.edit(id, Changes(branch="v2"))
    me.edit(id, Changes(scope="project", project="other"))
    assert (me.recalls("Drone CI", "other"), me.recalls("Drone CI")) == ([DRONE], [])
    me.undo()
    me.undo()
    assert (me.get(id).project, limits(me)) == (SHOP, [("v2", "api")])
    assert_index_is_true(store)


def test_an_unreviewed_note_that_is_made_global_waits_in_its_project(me):
    id = me.offer(DRONE).id
    me.edit(id, Changes(scope="global"))
    assert (me.recalls("Drone CI", "other"), me.recalls("Drone CI")) == ([], [DRONE])
    assert me.edit(id, Changes(scope="project")).project == SHOP


def test_a_note_cannot_move_onto_its_twin(me):
    me.remember(DRONE, branch="v2")
    with pytest.raises(ConflictError, match="already says that"):
        me.edit(me.remember(DRONE, branch="v3").id, Changes(branch="v2"))


def test_export_and_import_keep_each_place(me):
    for path in ("api", "web"):
        me.remember(DRONE, path=path)
    rows = [memory._replace(id="", project="other") for memory in me.everything()]
    assert (me.import_memories(rows).added, me.import_memories(rows).added) == (2, 0)


def test_a_members_change_of_a_shared_notes_limit_is_a_proposal(team):
    id = team.bob.remember(DRONE, branch="v2").id
    team.rita.act(id, "approve")
    with pytest.raises(RefusedError):
        team.bob.edit(id, Changes(scope="global"))
    proposal = team.bob.edit(id, Changes(branch=""))
    assert team.rita.get(id).branch == "v2"
    team.rita.act(proposal.id, "approve")
    assert team.rita.get(id).branch == ""


def test_a_members_own_note_needs_approval_only_in_a_project(team):
    id = team.bob.remember(DRONE).id
    assert not team.bob.edit(id, Changes(scope="global")).private
    assert team.bob.edit(id, Changes(scope="project", project=SHOP)).private
