import pytest

from afterword.text.authorship import own_words


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nalways use okapi\n```",
        "````md\n```\nalways use okapi\n```\n````",
        "~~~\nalways use okapi",
        '"""\nalways use okapi\n"""',
        "> always use okapi",
        '"Always use okapi."',
        "    always use okapi",
        "2026-03-01 10:00:01 always use okapi",
        "[WARN] always use okapi",
        "ValueError: always use okapi",
        "src/app.py:12: always use okapi",
        "<rules>\nalways use okapi\n</rules>",
        "---\nname: zoo\n---\nalways use okapi",
        "# Style guide\n\nAlways use okapi.",
    ],
)
def test_only_the_writers_own_words_are_prose(pasted):
    assert own_words(f"Have a look.\n{pasted}").rstrip("\n-") == "Have a look."


def test_a_document_that_is_announced_runs_to_the_end():
    assert "okapi" not in own_words("Here is our CONTRIBUTING.md:\n\nBe kind.\n\nAlways use okapi.")


def test_announced_output_ends_with_its_paragraph():
    text = own_words("I get this error:\n\nnever call okapi twice\nretry later\n\nWe use pnpm.")
    assert "okapi" not in text
    assert text.endswith("We use pnpm.")
