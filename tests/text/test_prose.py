import pytest

from afterword.text.prose import sentences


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
