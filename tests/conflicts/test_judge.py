import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.conflicts.judge import CLEAR_MATCH, contradicts, matches_description, replaces
from evals.conflicts import compatible_pairs, labelled_pairs, verdict


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("We now use pnpm instead of npm", "We use npm to install dependencies"),
        ("We switched from Jenkins to Buildkite", "CI runs on Jenkins"),
        ("CI moved to Buildkite", "CI runs on Jenkins"),
        ("CI used to run on Jenkins; now it runs on Buildkite", "CI runs on Jenkins"),
        ("We no longer deploy on Fridays", "We deploy on Fridays"),
        ("We're switching from npm to pnpm", "Our package manager is npm"),
        ("El puerto de staging ya no es 5433, es 6543", "El puerto de staging es 5433"),
        ("Ya no usamos Jenkins", "El CI corre en Jenkins"),
        ("我们不再使用 Jenkins", "我们使用 Jenkins"),
    ],
)
def test_wording_of_a_change_retires_the_old_note(new, old):
    assert replaces(new, old)
    assert not replaces(old, new)
    assert not replaces(new, new)


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("CI runs on Buildkite", "CI runs on Jenkins"),
        ("We now use pnpm instead of npm", "The npm token lives in Vault"),
        ("We now use pnpm instead of npm", "The docs site uses npm"),
        ("Use pnpm instead of npm in the docs folder", "We use npm"),
        ("The worker stopped", "Jobs run on the worker"),
        ("Should we use pnpm instead of npm?", "We use npm"),
        ("We will switch from npm to pnpm", "We use npm"),
        (
            "We no longer use Jenkins",
            "CI runs on Jenkins. Deploys need Ana's approval, a signed tag, notes and a green smoke test.",
        ),
    ],
)
def test_a_note_is_not_retired_on_less(new, old):
    assert not replaces(new, old)


def test_a_note_that_is_not_safe_to_retire_is_flagged():
    assert contradicts("We now use pnpm instead of npm", "The docs site uses npm")


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("CI now runs on Buildkite", "CI runs on Jenkins"),
        ("The API now runs on Fly.io", "The API runs on Heroku"),
        ("El puerto de staging ahora es 6543", "El puerto de staging es 5433"),
        ("We no longer use webpack", "The frontend is built with webpack"),
    ],
)
def test_a_change_that_does_not_name_the_old_fact_keeps_both(new, old):
    assert contradicts(new, old)
    assert not replaces(new, old)


def test_the_development_pairs():
    judged = [(pair.label, verdict(pair)) for pair in labelled_pairs("dev")]
    assert all(label == "replaces" for label, said in judged if said == "replaces")
    assert all(said == "fine" for label, said in judged if label == "fine")
    assert sum(label == said for label, said in judged) >= 0.95 * len(judged)


def test_the_notes_of_a_consistent_project_leave_each_other_alone():
    assert [pair for pair in compatible_pairs() if verdict(pair) != "fine"] == []


def test_similarity_finds_a_reworded_contradiction_but_spares_neighbours():
    notes = "Access tokens are valid for one hour", "Access tokens expire after 15 minutes"
    assert not contradicts(*notes)
    assert contradicts(*notes, similarity=0.8)
    assert not contradicts("Refresh tokens expire after 30 days", notes[1], same_topic=True, similarity=0.95)


@pytest.mark.parametrize(
    ("description", "text", "is_clear"),
    [
        ("we use pnpm", "We use pnpm.", True),
        ("we use pnpm", "We use pnpm for all installs, because it is fast.", True),
        ("the staging port", "The staging database listens on port 5433.", True),
        ("we deploy on fridays", "Deploys happen on Friday afternoons.", True),
        ("we never deploy on fridays", "Never deploy on Fridays.", True),
        ("the mascot is an okapi", "The project mascot is an okapi called Olga.", True),
        ("the okapi", "The project mascot is an okapi called Olga.", True),
        ("invoices are rounded half-even", "Invoices are rounded half-even, as finance asked.", True),
        ("usamos la migracion manual", "Usamos la migración manual.", True),
        ("数据库端口是5433", "数据库端口是5433。", True),
        ("we use pnpm", "We use npm.", False),
        ("we use npm", "The npm token lives in Vault.", False),
        ("we use npm", "We use pnpm instead of npm.", False),
        ("we deploy on Fridays", "Never deploy on Fridays.", False),
        ("the staging database port is 5433", "The staging database port is 6543.", False),
        ("the staging database port", "The production database port is 5432.", False),
        ("the billing service listens on port 8080", "The search service listens on port 8080.", False),
        ("it", "It is what it is.", False),
    ],
)
def test_a_description_clearly_matches_only_its_own_memory(description, text, is_clear):
    assert (matches_description(description, text) >= CLEAR_MATCH) == is_clear


WORDS = "we use not no longer instead of switched from to replaced by with is the owns for now and because"
PIECES = [*WORDS.split(), *",.;`-/?$sva是\ud83d", "npm", "pnpm", "30", "Fridays", "de", "缓存"]
NOTES = st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(NOTES, NOTES)
def test_any_two_notes_can_be_compared(new, old):
    assert replaces(new, old) in (True, False)
    assert contradicts(new, old, same_topic=True, similarity=0.9) in (True, False)
    assert 0 <= matches_description(new, old) <= 1
