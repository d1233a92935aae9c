import pytest

from afterword.memory.similar import restates


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Use pnpm to install packages.", "Packages are installed with pnpm here.", True),
        ("Run the linter before each commit.", "The user wants the linter run before each commit.", True),
        ("Staging deploys from the release branch.", "Production deploys from the release branch.", False),
        ("The upload limit on staging is 100 MB.", "On staging, uploads have a limit of 200 MB.", False),
        ("Squash commits before merging a branch.", "Never squash commits before merging a branch.", False),
        ("Use tabs.", "Use tabs in Makefiles, since make rejects spaces in a recipe.", False),
    ],
)
def test_restates(first, second, expected):
    assert restates(first, second) is restates(second, first) is expected
