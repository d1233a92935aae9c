"""What differs when the program runs from the copy that the system's hooks keep, which is not on PATH."""

import json
import site
import subprocess
import sys

import pytest
from mcp import StdioServerParameters

from afterword.base.folders import COPIES, CURRENT
from afterword.setup.rollout import copy_for
from tests.gateway.test_beside import OWN, THEIRS, approved, clone, seen_by
from tests.mcp.support import with_client
from tests.server import running
from tests.server.web import test_ui_command as ui
from tests.setup.support import run_hook, system_command, write

team = running.team
SPEC = "afterword==1.0.0"
QUOTING = "Before a release, run `afterword doctor` on it"


@pytest.fixture
def program(box):
    """The copy's command. It borrows the tests' packages; tests/clients has pipx make a real one."""
    copy = copy_for(system_command(box, SPEC))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", copy], check=True)
    packages = next(copy.glob("lib/*/site-packages"))
    write(packages / "tests.pth", f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    script = f"#!{copy}/bin/python\nfrom afterword.cli.main import main\nmain()\n"
    write(copy / "bin/afterword", script).chmod(0o755)
    current = box.home / COPIES.removeprefix("~/") / CURRENT
    current.symlink_to(copy.name)
    return current / "bin/afterword"


def test_the_mcp_server_shares_the_hooks_flags(box, team, program):
    clone(box)
    approved(eva := team.gateway("eva", "reviewer"), THEIRS)
    box.configure(authCommand=f"echo Bearer {team.token('ana', 'member')}", deadlineSeconds=20)

    async def save_and_list(client):
        await client.call_tool("memory_save", {"text": OWN})
        return (await client.call_tool("memory_list", {})).content[0].text

    run_hook(box, system_command(box, SPEC, "--gateway-url", team.url), "ok")
    server = StdioServerParameters(command=str(program), args=["mcp"], env=box.env, cwd=box.project)
    listed = with_client(save_and_list, server)
    assert OWN in listed and THEIRS in listed and seen_by(eva) == []


def test_advice_names_the_copy_and_a_note_stays_as_it_was_written(box, program):
    def hook(event, **fields):
        payload = json.dumps({"session_id": event, "cwd": str(box.project), **fields})
        return box.run("/bin/sh", "-c", system_command(box, SPEC, event=event), stdin=payload).stdout

    box.configure(deadlineSeconds=20)
    said = [
        hook("UserPromptSubmit", prompt=f"Remember that {QUOTING}"),
        hook("SessionStart", source="startup"),
    ]
    id = box.json("list")[0]["id"]
    said.append(forgot := hook("UserPromptSubmit", prompt=f"Forget {id[:8]}"))
    assert f"`{program} restore" in forgot
    for command in (
        ["restore", id],
        ["edit", id, f"{QUOTING} twice"],
        ["show", id],
        ["undo"],
        ["forget", id],
    ):
        said.append(box.run(program, *command).stdout)
    assert f"`{program} restore" in said[-1]
    for text in said:
        assert "`afterword doctor`" in text and f"{program} doctor" not in text


def test_the_page_names_the_copy(box, program):
    id = box.json("remember", QUOTING)["id"]
    with ui.running(box, "--no-open", program=program) as link, ui.visitor(link) as me:
        assert f"<code>{program} ui</code>" in me.get("/sign-in").text
        me.get(link)
        assert f"<code>{program} config</code>" in me.get("/settings").text
        assert f"`{program} list`" in me.get("/memories/abcdef12").text
        assert f"{program} doctor" not in me.get(f"/memories/{id}").text
