import time

import pytest

from afterword.errors import InvalidError
from afterword.server.arguments import expiry, project_key

SHOP, NOTES = "git.example.test/team/shop", "Notes@0123456789ab"
KNOWN = (SHOP, NOTES, "git.example.test/team/api", "git.example.test/labs/api", "plain")


@pytest.mark.parametrize(
    ("written", "key"),
    [
        *((written, SHOP) for written in ("shop", " Shop ", "shop.git", "team/shop", f"https://{SHOP}.git")),
        ("notes", NOTES),
        ("plain", "plain"),
        ("labs/api", "git.example.test/labs/api"),
        ("git.example.test/new", "git.example.test/new"),
        ("git@forge:shop.git", "forge/shop"),
    ],
)
def test_a_project_is_named_in_any_way_that_is_clear(written, key):
    assert project_key(written, KNOWN) == key


@pytest.mark.parametrize(
    ("written", "words"),
    [("api", "Several"), ("hop", "no project"), ("labs/shop", "no project"), ("a.js", "no project")],
)
def test_a_name_that_would_match_nothing_is_refused(written, words):
    with pytest.raises(InvalidError, match=words):
        project_key(written, KNOWN)


def test_an_expiry_is_a_span_or_a_last_day(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 100)
    found = [expiry(one) for one in ("", "never", "2d", "12H", "1970-01-01")]
    assert found == [0, 0, 172_900, 43_300, 86_399]


@pytest.mark.parametrize("written", ["0d", "-1d", "30", "soon", "2001-01-01", "2999-02-30", "9" * 30 + "d"])
def test_a_bad_expiry_is_refused(written):
    with pytest.raises(InvalidError, match="90d"):
        expiry(written)
