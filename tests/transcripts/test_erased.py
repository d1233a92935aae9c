"""Past sessions do not bring back what was purged, and keep all else."""

import pytest

from tests.server.running import in_thread
from tests.store.stores import opened
from tests.transcripts.recorded import HARNESSES, REPLY, session
from tests.transcripts.support import answer, note

SECRET = "The payroll vault is behind the zanzibar poster."
TURNS = [
    (f"Remember that {SECRET.lower()}", "So zanzibar hides the payroll vault."),
    ("Find zanzibar's payroll vault", f"Done.\n\nAfterword note (fact): {SECRET}"),
    ("Tidy up", "Moved the key, as the payroll vault is **behind** the\nzanzibar poster, and it works."),
]


def purge(box, text=SECRET):
    box.cli("purge", box.json("remember", text)["id"])


@pytest.mark.parametrize("harness", HARNESSES)
@pytest.mark.parametrize("turn", TURNS)
def test_no_search_excerpt_or_lesson_has_the_turn(box, harness, turn):
    past = session(box, harness).turn(*turn).turn()
    box.cli("sessions", "index")
    assert "zanzibar" in box.cli("sessions", "search", "payroll vault").stdout
    purge(box)
    commands = (("search", "payroll vault"), ("list",), ("show", past.id), ("learn",))
    shown = "".join(box.cli("sessions", *command).stdout for command in commands)
    assert "zanzibar" not in shown and REPLY in shown
    assert "zanzibar" not in box.prompt("What did we decide about the payroll vault?").context
    assert [row["text"] for row in box.json("review")] == [REPLY]


@pytest.mark.parametrize("turn", TURNS)
def test_distilling_neither_sends_nor_keeps_it(box, client, turn):
    session(box, "claude").turn(*turn).turn()
    box.cli("remember", SECRET)
    box.cli("undo")
    client.will(answer(note(SECRET), note("Start Redis first.")))
    box.cli("distill", "--yes")
    assert "zanzibar" not in client.sent[0] and b"zanzibar" not in box.stored_bytes()
    assert [row["text"] for row in box.json("list")] == ["Start Redis first."]


def test_a_purged_word_hides_no_turn_that_merely_uses_it(box):
    session(box).turn()
    box.cli("sessions", "index")
    purge(box, "tests")
    assert REPLY in box.cli("sessions", "search", "redis").stdout


def test_a_purged_project_can_be_learnt_anew(box):
    session(box).turn(*TURNS[0])
    box.cli("remember", SECRET)
    box.cli("purge", "--project", "--yes")
    box.cli("sessions", "index")
    box.cli("sessions", "learn")
    assert "zanzibar" in box.cli("review", "--json").stdout


def test_a_purge_on_a_gateway_counts_too(box):
    session(box).turn(*TURNS[0])
    with opened(str(box.root / "gateway.db")) as store, in_thread(store) as team:
        box.configure(gatewayUrl=team.url)
        box.env["AMP_MEMORY_AUTH_HEADER"] = f"Bearer {team.token('ana', 'member')}"
        box.cli("sessions", "index")
        assert "zanzibar" in box.cli("sessions", "search", "vault").stdout
        purge(box)
        assert "zanzibar" not in box.cli("sessions", "search", "vault").stdout
