import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.capture.candidate import MAX_CAPTURED, note_kind, topic_of
from afterword.capture.prompt import is_trivial
from afterword.capture.reply import turn_candidate
from afterword.text.authorship import own_words
from afterword.text.prose import sentences

REPLY = "Fixed the flaky checkout test. The root cause was a Redis key shared between two workers."


def test_finished_work_is_an_outcome_and_a_mixed_reply_gives_nothing():
    assert turn_candidate(REPLY).origin == "outcome"
    assert turn_candidate(f"{REPLY} I haven't deployed it.") is None


@pytest.mark.parametrize(
    "rest",
    [
        "```\nexport GITHUB_TOKEN=" + "ghp" + "_" + "a1B2c3" * 6 + "\n```",
        "The key is [REDACTED:token].",
        "<afterword-memory>Deploys use make ship.</afterword-memory>",
    ],
)
def test_a_secret_or_an_echo_suppresses_everything(rest):
    assert turn_candidate(f"{REPLY}\n{rest}") is None


@pytest.mark.parametrize("filler", ["A", "word ", "line\n", "`", '"a ', "[a](", "<a>\n", "also, ", "“"])
def test_a_huge_reply_gives_a_bounded_candidate(filler):
    candidate = turn_candidate(f"{REPLY}\n\n{filler * 25_000}")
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
    if candidate := turn_candidate(text):
        assert 0 < len(candidate.text) <= MAX_CAPTURED
        assert candidate.topic == topic_of(candidate.text)
    assert all(sentences(own_words(text)))
    assert note_kind(text) in ("preference", "constraint", "decision", "fact")
    assert is_trivial(text) in (True, False)
