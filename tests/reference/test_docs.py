import re

import click
import pytest

from afterword import clients
from afterword.cli.main import cli
from afterword.settings import KEYS
from tests.reference import generate
from tests.sandbox import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def commands(group=cli, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join((*prefix, name)), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


def reference(name):
    return (generate.REFERENCE / name).read_text("utf-8")


def without_code_blocks(page):
    return re.sub(r"```.*?```", "code", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    written = {path.name: path.read_text("utf-8") for path in generate.REFERENCE.iterdir()}
    assert written == generate.pages(), "run `python -m tests.reference.generate`"


def test_every_command_is_in_the_reference():
    page = reference("commands.md")
    assert [name for name, _ in commands() if f"Usage: afterword {name}" not in page] == ["status"]


def test_every_setting_and_variable_is_in_the_reference():
    page = reference("settings.md")
    assert [name for name in (*KEYS, *generate.variables()) if f"`{name}`" not in page] == []
    assert [name for name, key in KEYS.items() if not key.meaning] == []
    assert generate.DESCRIPTIONS["settings"].keys() <= KEYS.keys()


def test_every_client_is_in_the_reference():
    assert [name for name in clients.NAMES if f"| `{name}` |" not in reference("clients.md")] == []


def test_every_public_limit_is_in_the_reference():
    templates = "".join(path.read_text("utf-8") for path in generate.TEMPLATES.iterdir())
    shown = {generate.find_constant(path) for path in re.findall(r'\b(?:n|value)\("([\w.]+)"', templates)}
    limits = {(module, name) for module, name in generate.constants() if name.startswith("MAX_")}
    assert limits - shown == set(), "describe it in tests/reference/pages/limits.md"


def test_a_name_without_a_description_stops_the_generator():
    with pytest.raises(LookupError, match="colour"):
        generate.described("fields", [*generate.DESCRIPTIONS["fields"], "colour"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "code", without_code_blocks(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_pages_that_the_code_and_skills_name_exist():
    patterns = ("src/**/*.py", "src/**/*.html", "skills/**/*.md", "evals/*.py")
    texts = [path.read_text("utf-8") for pattern in patterns for path in REPOSITORY.glob(pattern)]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and [name for name in named if not (REPOSITORY / name).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    names = [page.relative_to(REPOSITORY).as_posix() for page in REPOSITORY.glob("docs/**/*.md")]
    assert [name for name in names if f"]({name})" not in readme] == []
