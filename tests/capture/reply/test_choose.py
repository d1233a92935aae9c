import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.capture.candidate import MAX_CAPTURED, note_kind, topic_of
from afterword.capture.prompt.stated import stated_rule
from afterword.capture.prompt.trivial import is_trivial
from afterword.capture.reply.choose import turn_candidate
from afterword.text.authorship import own_words
from afterword.text.prose import sentences

REPLY = "Fixed the flaky checkout test. The root cause was a Redis key shared between two workers."


def test_a_lesson_is_preferred_only_under_full_capture():
    assert turn_candidate(REPLY, full=True).origin == "lesson"
    assert turn_candidate(REPLY, full=False).origin == "outcome"


def test_a_mixed_reply_gives_only_its_lesson():
    mixed = f"{REPLY} I haven't deployed it."
    assert "deployed" not in turn_candidate(mixed, full=True).text
    assert turn_candidate(mixed, full=False) is None


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize(
    "rest",
    [
        "```\nexport GITHUB_TOKEN=" + "ghp" + "_" + "a1B2c3" * 6 + "\n```",
        "The key is [REDACTED:token].",
        "<afterword-memory>Deploys use make ship.</afterword-memory>",
    ],
)
def test_a_secret_or_an_echo_suppresses_everything(rest, full):
    assert turn_candidate(f"{REPLY}\n{rest}", full=full) is None


@pytest.mark.parametrize("filler", ["A", "word ", "line\n", "`", '"a ', "[a](", "<a>\n", "also, ", "“"])
def test_a_huge_reply_gives_a_bounded_candidate(filler):
    candidate = turn_candidate(f"{REPLY}\n\n{filler * 25_000}", full=False)
    assert candidate.text.startswith("Fixed the flaky checkout test.")
    assert len(candidate.text) <= MAX_CAPTURED


PIECES = (
    *("Fixed the export job", "never use tabs", "the root cause was", "because", "from now on", "Done", "no"),
    *(
        " ",
        "\n",
        "\n\n",
        ". ",
        ": ",
        ":",
        ",",
        "- ",
        "# ",
        "`",
        "```",
        '"',
        "**",
        "[",
        "](",
        ")",
        "<",
        ">",
        "/",
        "\ud83d",
    ),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_gives_nothing_or_a_well_formed_candidate(text):
    turn = turn_candidate(text, full=True)
    for candidate in filter(None, (turn, stated_rule(text))):
        assert 0 < len(candidate.text) <= MAX_CAPTURED
        assert candidate.topic == topic_of(candidate.text)
    assert all(sentences(own_words(text)))
    assert note_kind(text) in ("preference", "constraint", "decision", "fact")
    assert is_trivial(text) in (True, False)
