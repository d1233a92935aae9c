import pytest

from tests.cli.support import act, get, on_terminal, propose, refusal, save, write_rows

FACTS = ("The cache is rebuilt nightly", "Refunds take a week", "Logs go to Loki", "Staging has no email")


def disagreeing(box):
    """An older and a newer note that contradict each other."""
    row = {"text": "The API server listens on port 8080", "created_at": "2020-01-01"}
    box.cli("import", write_rows(box.root / "rows", [row]))
    return box.json("list")[0]["id"], save("The API server listens on port 9090")


def test_a_pipe_gets_the_queue_as_a_table(box):
    save(FACTS[0])
    id = propose(FACTS[1])
    _, row = box.cli("review").stdout.splitlines()
    assert row.startswith(id[:8])
    assert row.endswith("[unreviewed] Refunds take a week")
    assert [record["id"] for record in box.json("review")] == [id]


def test_approve_and_reject_take_several_ids(box):
    box.configure(reviewPolicy="manual")
    ids = [propose(fact) for fact in FACTS[:3]]
    box.cli("review", "approve", ids[0][:8], ids[1], ids[0])
    box.cli("review", "reject", ids[2])
    assert [get(id).status for id in ids] == ["active", "active", "rejected"]
    assert box.json("review") == []


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_one_bad_id_changes_nothing(box, action):
    good, gone = propose(FACTS[0]), save(FACTS[1])
    act(gone, "forget")
    before = get(good)
    for bad in ("feedface", gone):
        assert bad[:8] in refusal(box.cli("review", action, good, bad, check=False))
    assert get(good) == before


def test_stepping_through(box):
    for fact in FACTS:
        propose(fact)
    ids = [record["id"] for record in box.json("review")]
    editor = {"EDITOR": "sed -i '1s/$/, always/'"}
    shown = on_terminal(box, "review", typed="what\na\nr\n\ne\napprove\n", env=editor)
    approved, rejected, skipped, edited = map(get, ids)
    assert (approved.reviewed, rejected.status, skipped.reviewed) == (True, "rejected", False)
    assert edited.text.endswith(", always")
    assert edited.reviewed
    assert "1 memory left" in shown


@pytest.mark.parametrize("typed", ["q\n", "\x04"])
def test_leaving_changes_nothing(box, typed):
    id = propose(FACTS[0])
    assert FACTS[0] in on_terminal(box, "review", typed=typed)
    assert not get(id).reviewed


@pytest.mark.parametrize(
    ("key", "statuses"),
    [("n", ["superseded", "active"]), ("o", ["active", "superseded"]), ("b", ["active"] * 2)],
)
def test_a_conflict_is_shown_side_by_side_and_settled_once(box, key, statuses):
    ids = disagreeing(box)
    shown = on_terminal(box, "review", typed=f"{key}\nq\n")
    assert any(0 <= line.find("9090") < line.find("8080") for line in shown.splitlines())
    assert [get(id).status for id in ids] == statuses
    assert "Nothing is left" in shown


def test_a_skipped_conflict_is_not_shown_again_from_its_other_side(box):
    disagreeing(box)
    assert on_terminal(box, "review", typed="s\nq\n").count("seem to disagree") == 1


@pytest.mark.parametrize(("key", "status"), [("f", "forgotten"), ("k", "active")])
def test_the_user_decides_about_an_agents_forget(box, key, status):
    id = save(FACTS[0])
    act(id, "ask-forget")
    assert "asked to forget" in on_terminal(box, "review", typed=f"{key}\n")
    assert get(id).status == status
    assert box.json("review") == []


def test_an_agents_replacement_shows_what_it_would_retire(box):
    old = save("CI runs on Jenkins")
    propose("Builds moved to Buildkite", replaces=old)
    assert get(old).status == "active"
    shown = on_terminal(box, "review", typed="a\nq\n")
    assert any("Jenkins" in line and "Buildkite" in line for line in shown.splitlines())
    assert f"Retired {old[:8]}" in shown
    assert get(old).status == "superseded"
