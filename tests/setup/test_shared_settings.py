"""One hooks file on several machines, whose home folders differ."""

import shlex
import shutil

import pytest

from afterword.setup import commands
from tests.setup.support import commands as commands_of
from tests.setup.support import hooks_file, run_hook, write

ARGUMENTS = ["Stop", "--harness", "codex"]
LAUNCHER = ".codex/afterword/afterword-hook"


def test_the_file_works_unchanged_in_another_home(box):
    box.cli("install", "--harness", "claude")
    shared = hooks_file(box, "claude").read_bytes()
    shutil.rmtree(box.home / ".claude")
    there = {"HOME": str(box.root / "Ana O'Neil")}
    copy = write(box.root / "Ana O'Neil/.claude/settings.json", shared)
    box.cli("install", "--harness", "claude", env=there)
    assert copy.read_bytes() == shared
    write(hooks_file(box, "claude"), shared)
    box.cli("remember", "We deploy the shop with Kamal")
    assert "Kamal" in run_hook(box, commands_of(box, "claude", "UserPromptSubmit")[0], env=there).stdout


@pytest.mark.parametrize(
    ("harness", "spelling"), [("claude", "~"), ("gemini", "${HOME}"), ("claude", ""), ("codex", "$HOME")]
)
def test_a_working_spelling_survives_a_reinstall_and_satisfies_doctor(box, harness, spelling):
    """The whole path is what 0.1.0 wrote, and what Codex still gets."""
    box.cli("install", "--harness", harness)
    file = hooks_file(box, harness)
    edited = file.read_text().replace(
        str(box.home) if harness == "codex" else r"\"$HOME\"", spelling or str(box.home)
    )
    assert edited != file.read_text()
    write(file, edited)
    box.cli("install", "--harness", harness)
    assert file.read_text() == edited
    findings = box.json("doctor", check=False)["findings"]
    assert {one["level"] for one in findings if (one["subject"], one["check"]) == (harness, "hooks")} == {
        "ok"
    }
    box.cli("uninstall", "--harness", harness)
    assert not file.exists()


@pytest.mark.parametrize("name", ["ana", "Ana O'Neil"])
@pytest.mark.parametrize(
    "program",
    ["~/{}", "$HOME/{}", "${{HOME}}/{}", '"$HOME/{}"', '"${{HOME}}"/{}', "~/'{}'",
     "'$HOME/{}'", '"~/{}"', "$HOMES/{}", "~nobody/{}", "$HOME/old/{}", "/home/other/{}"],
)  # fmt: skip
def test_a_spelling_is_kept_just_when_the_shell_finds_the_launcher_by_it(box, name, program):
    home, program = str(box.root / name), program.format(LAUNCHER)
    found = box.run("/bin/sh", "-c", f"printf '%s\\n' {program}", env={"HOME": home}).stdout
    wanted = commands.for_sh([f"{home}/{LAUNCHER}", *ARGUMENTS], home)
    is_kept = commands.is_same(f"{program} {shlex.join(ARGUMENTS)}", wanted, home)
    assert is_kept == (found == f"{home}/{LAUNCHER}\n")
    assert not commands.is_same(f"{program} Stop --harness claude", wanted, home)


@pytest.mark.parametrize("home", ["", "/", "relative", "/home/an", '/home/a"$b'])
def test_the_whole_path_is_written_where_the_variable_would_not_do(home, monkeypatch):
    monkeypatch.setenv("HOME", home)
    for argv in ([f"/home/ana/{LAUNCHER}", *ARGUMENTS], [f'/home/a"$b/{LAUNCHER}', *ARGUMENTS]):
        assert commands.for_sh(argv, commands.user_home()) == commands.for_sh(argv)
