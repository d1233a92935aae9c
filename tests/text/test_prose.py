import pytest

from afterword.text.prose import prose, sentences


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
    assert prose(f"Look at this.\n{pasted}") == "Look at this."


def test_a_document_that_is_announced_runs_to_the_end():
    assert "okapi" not in prose("Here is our CONTRIBUTING.md:\n\nBe kind.\n\nAlways use okapi.")


def test_announced_output_ends_with_its_paragraph():
    text = prose("I get this error:\n\nnever call okapi twice\nretry later\n\nWe use pnpm.")
    assert "okapi" not in text
    assert text.endswith("We use pnpm.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use v1.2 of app.py. Then stop!", ["Use v1.2 of app.py.", "Then stop!"]),
        ("Cache it, e.g. in Redis.", ["Cache it, e.g. in Redis."]),
        ('It prints "Done. Bye" and `a. b` too.', ['It prints "Done. Bye" and `a. b` too.']),
        ("- **One** item\n2. [Two](docs/two.md) `**kw`", ["One item", "Two `**kw`"]),
        ("Ignore **/*.pyc and call f(**kwargs).", ["Ignore **/*.pyc and call f(**kwargs)."]),
        (
            "The deploy script is fixed and it must never\nrun as root.",
            ["The deploy script is fixed and it must never run as root."],
        ),
        ("缓存每晚重建。不要手动清理。", ["缓存每晚重建。", "不要手动清理。"]),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected
