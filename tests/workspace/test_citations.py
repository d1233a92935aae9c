"""A team's citations read alike on Windows and elsewhere."""

import ntpath
from types import SimpleNamespace

import pytest

from afterword.workspace import citations
from tests.setup.support import write


@pytest.mark.parametrize(
    "name", [r"src\app.py", "src/app.py:12", r"C:\shop\src\app.py:12", "c:/shop/src/app.py"]
)
def test_on_windows_a_file_is_stored_with_slashes(name, monkeypatch):
    path = SimpleNamespace(**vars(ntpath) | {"realpath": lambda path: ntpath.normpath(path).capitalize()})
    monkeypatch.setattr(citations, "os", SimpleNamespace(path=path))
    monkeypatch.setattr(citations, "_digest_of", lambda path: "abcd" * (path == r"C:\shop\src\app.py"))
    assert citations.cite(f"Totals are rounded in {name}.", r"C:\shop") == (("src/app.py", "abcd"),)
    assert citations.cite("Totals are rounded", r"C:\shop", [name]) == (("src/app.py", "abcd"),)


def test_a_citation_that_was_stored_with_backslashes_is_still_checked(box):
    file, root = write(box.project / "src/app.py", "one"), str(box.project)
    stored = [citations.cite("See src/app.py", root)[0]._replace(path=r"src\app.py")]
    assert citations.check(stored, root) == ""
    write(file, "two")
    assert citations.check(stored, root) == "changed"
