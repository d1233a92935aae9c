"""The distiller fills gaps and makes no doubles; its model can be chosen; the user hears of it once."""

import pytest

from tests.transcripts.recorded import session
from tests.transcripts.support import answer, note


def test_like_requests_of_earlier_sessions_go_along_unless_private_since(box, client):
    session(box, "claude").turn("Commit and push the branch").turn("Paint the logo")
    shy = session(box, "claude").turn("Commit and push HIDDEN")
    box.cli("distill", "--yes")
    shy.turn("afterword: off")
    session(box, "claude", day="2026-03-03").turn("Push that commit")
    box.cli("distill", "--yes")
    assert "Commit and push the branch" in client.sent[1].partition("Earlier requests:")[2]
    assert "logo" not in client.sent[1] and "HIDDEN" not in client.sent[1]


@pytest.mark.parametrize("is_users", [False, True])
@pytest.mark.parametrize("is_seen", [False, True])
def test_a_note_said_again_is_no_double_and_only_an_agents_gains_triggers(box, client, is_users, is_seen):
    held = "Use pnpm to install packages."
    box.cli("remember", held) if is_users else box.stop(f"Done.\n\nAfterword note (fact): {held}")
    session(box, "claude").turn()
    lists = {"commands": ["npm install"]}
    repeated = answer(repeated=[{"note": "n1", "turn": 1, **lists}])
    client.will(repeated if is_seen else answer(note("Packages are installed with pnpm here.", **lists)))
    box.cli("distill", "--yes")
    kept = [(row["text"], row["needed"], row["commands"]) for row in box.json("list")]
    assert kept == [(held, 1, [] if is_users else ["npm install"])]


@pytest.mark.parametrize(
    ("setting", "flags", "model"),
    [
        ("sonnet", (), "sonnet"),
        ("sonnet", ("--model", "opus"), "opus"),
        ("codex=large, claude=opus", (), "opus"),
        ("codex=large", (), "haiku"),
        ("claude=opus", ("--model", "sonnet"), "sonnet"),
        ("claude=opus", ("--model", "codex=large"), "opus"),
    ],
)
def test_the_model_can_be_chosen(box, client, setting, flags, model):
    box.cli("config", "set", "distillModel", setting)
    session(box, "claude").turn()
    client.will('echo "$@" > arguments; cat default.json')
    box.cli("distill", "--yes", *flags)
    assert f"--model {model} " in (client.folder / "arguments").read_text()


def test_the_plan_names_the_model_and_a_mistyped_client_is_refused(box, client):
    session(box, "claude").turn()
    assert "to Claude Code, model opus:" in box.cli("distill", "--dry-run", "--model", "claude=opus").stdout
    assert "chosen for claud," in box.cli("distill", "--yes", "--model", "claud=opus", check=False).stderr
    assert client.count == 0


def test_ten_invited_sessions_without_a_note_name_the_distiller_once(box):
    def told(numbers):
        return [n for n in numbers if "afterword distill" in box.start(session=f"s{n}").message]

    assert told(range(3)) == []
    box.stop("Done.\n\nAfterword note (fact): Staging runs on Fly.", session="s2")
    box.start("compact", session="s2")
    box.start(session="shy", env={"AFTERWORD_MODE": "recall-only"})
    assert told(range(1, 24)) == [11]
    assert not (box.data / "distill").exists()
