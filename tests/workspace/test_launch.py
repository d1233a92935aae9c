"""Claude Code's launch folder, and the repository that its work is in."""

import pytest
from mcp import StdioServerParameters

from afterword.base import folders
from afterword.workspace import running
from tests.cli.support import save, texts
from tests.mcp.support import with_client
from tests.sandbox import BIN
from tests.workspace.test_project import key, repository

FACT, QUESTION = "Invoices are rounded half-even", "how are invoices rounded?"


def prompt(box, text, cwd, **options):
    return box.prompt(
        text, harness="claude", cwd=cwd, env={"CLAUDE_PROJECT_DIR": str(box.project)}, **options
    )


@pytest.mark.parametrize("is_repository", [False, True])
def test_memory_follows_into_a_repository_inside_the_launch_folder(box, is_repository):
    if is_repository:
        repository(box, "shop")
    save(FACT, inner := repository(box, "shop/billing"))
    (inner / "src").mkdir()
    assert FACT in prompt(box, QUESTION, inner / "src").context
    prompt(box, "Remember that CI runs on Buildkite", inner)
    assert len(box.json("list", cwd=inner)) == 2 and texts(box.json("list")) == []


def test_it_stays_for_a_submodule_a_subfolder_and_a_repository_outside(box):
    save(FACT, repository(box, "shop"))
    outside = repository(box, "library", "https://git.example.test/t/lib")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", outside, "vendor")
    (box.project / "src").mkdir()
    for folder in (outside, box.project / "vendor", box.project / "src"):
        assert FACT in prompt(box, QUESTION, folder, session=folder.name).context


def test_the_launch_folders_mode_still_holds(box):
    save(FACT, inner := repository(box, "shop/billing"))
    box.cli("mode", "off")
    assert prompt(box, QUESTION, inner).context == ""


def test_the_mcp_server_still_hears_of_a_private_session(box):
    env = {"CLAUDE_PROJECT_DIR": str(box.project), "AFTERWORD_MODE": "off"}
    box.prompt(QUESTION, harness="claude", cwd=repository(box, "shop/billing"), env=env)
    assert running.restricted_sessions(folders.find(), key(box.project)) == {"off"}


def test_a_session_that_began_in_a_plain_folder_keeps_its_memory_there(box):
    save(FACT)
    (box.project / "notes").mkdir()
    assert FACT in prompt(box, QUESTION, box.project / "notes").context


def test_an_mcp_server_that_was_started_elsewhere_has_the_hooks_project(box):
    save(FACT)
    env = box.env | {"CLAUDE_PROJECT_DIR": str(box.project)}
    server = StdioServerParameters(command=str(BIN / "afterword"), args=["mcp"], env=env, cwd=box.home)
    found = with_client(lambda client: client.call_tool("memory_search", {"query": "invoices"}), server)
    assert FACT in found.content[0].text
