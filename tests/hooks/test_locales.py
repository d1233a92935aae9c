"""Clients send paths as UTF-8 text, whatever the locale by which Python reads the names of files."""

import json
import os
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere names are always Unicode")


@pytest.fixture(params=["ascii", "iso8859-1"])
def locale(request, box):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    if request.param != "ascii":
        if not os.path.exists("/usr/share/i18n/locales/en_US"):
            pytest.skip("the sources of locales are not installed")
        box.run("localedef", "-i", "en_US", "-f", "ISO-8859-1", box.root / "latin")
        env = env | {"LC_ALL": "latin", "LOCPATH": str(box.root)}
    asked = box.run(sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())", env=env)
    assert asked.stdout.strip() == request.param
    return env


@pytest.mark.parametrize("name", ["café", "東京"])
def test_a_folder_outside_ascii_is_the_same_project_in_every_locale(box, locale, name):
    box.project = box.root / name
    (box.project / name).mkdir(parents=True)
    (box.project / name / "menü.py").touch()
    box.cli("remember", "The menu is generated", "--file", f"{name}/menü.py")
    box.prompt("Remember that invoices are rounded half-even", env=locale)
    assert len(box.json("list")) == len(box.json("list", env=locale)) == 2

    claude = locale | {"CLAUDE_PROJECT_DIR": str(box.project)}
    read = {"tool_name": "Read", "tool_input": {"file_path": str(box.project / name / "menü.py")}}
    for result in (
        box.hook("PostToolUse", harness="claude", env=claude, **read),
        box.shell(f"cd {name} && cat menü.py", session="two", env=claude),
        box.prompt("Is the menu generated?", session="three", env=locale),
    ):
        assert "The menu is generated" in result.context and "stale" not in result.context


def test_a_name_that_is_not_utf8_is_found_from_what_the_client_makes_of_it(box, locale):
    box.project = box.root / os.fsdecode(b"caf\xe9")
    box.project.mkdir()
    as_sent = box.root / "caf\ufffd"
    box.prompt("Remember that invoices are rounded half-even", cwd=as_sent, env=locale)
    assert len(box.json("list", env=locale)) == 1
    (box.root / os.fsdecode(b"caf\xe8")).mkdir()
    assert box.prompt("How are invoices rounded?", session="two", cwd=as_sent, env=locale).context == ""


def test_a_key_that_followed_the_locale_keeps_its_notes(box, locale):
    box.project = box.root / "café"
    box.project.mkdir()
    as_before = "import afterword.workspace.project as p, afterword.cli.main as m; p.as_text = str; m.main()"
    saved = box.run(sys.executable, "-c", as_before, "remember", "Invoices are rounded", "--json", env=locale)
    assert json.loads(saved.stdout)["id"][:8] in box.prompt("How are invoices rounded?", env=locale).context
