"""Setting up Qwen Code, Copilot, OpenCode and Cursor, and settings with comments."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.setup.json_file import JsonText
from tests.setup.support import hooks_file, refusal, table, write
from tests.setup.test_properties import files

COMMENTED = """\
// My settings. See https://example.test/docs
{
  /* "hooks": {"old": []}, */
  "theme": "dark // not a comment", // it's "easy" on the eyes
  "hooks": {
    "SessionStart": [
      // none yet
    ]
  } // the last
}
/* The end. */
"""


def findings(box, name):
    found = json.loads(box.cli("doctor", "--json", check=False).stdout)["findings"]
    return [one for one in found if one["subject"] == name and one["level"] in ("warning", "problem")]


def test_a_bare_install_sets_up_a_client_that_it_finds(box):
    (box.home / ".copilot").mkdir()
    assert "afterword-hook Stop --harness copilot" in box.cli("install", "--dry-run").stdout
    box.cli("install")
    assert findings(box, "copilot") == []
    box.cli("uninstall")
    assert list((box.home / ".copilot").iterdir()) == []


def test_cursors_file_has_no_groups(box):
    path = write(hooks_file(box, "cursor"), {"version": 1, "hooks": {"postToolUse": [{"command": "./mine"}]}})
    original = path.read_bytes()
    said = box.cli("install", "--harness", "cursor").stdout
    assert "Cursor (untested)" in said and "mcp.json" in said
    mine, ours = table(box, "cursor")["postToolUse"]
    assert mine == {"command": "./mine"} and "PostToolUse --harness cursor" in ours["command"]
    assert findings(box, "cursor") == [] and "Cursor (untested)" in box.cli("doctor").stdout
    box.cli("uninstall")
    assert path.read_bytes() == original
    path.unlink()
    box.cli("install", "--harness", "cursor")
    assert json.loads(path.read_bytes())["version"] == 1


def test_opencodes_plugin_is_checked_backed_up_and_removed(box):
    plugin = write(box.home / ".config/opencode/plugins/afterword.js", "// mine")
    box.cli("install", "--harness", "opencode")
    assert [backup.read_text() for backup in plugin.parent.glob("*.bak")] == ["// mine"]
    server = {"type": "local", "command": ["afterword", "mcp"]}
    settings = f'{{"mcp": {{"afterword": {json.dumps(server)},}}, // mine\n}}'
    write(box.home / ".config/opencode/opencode.jsonc", settings)
    assert findings(box, "opencode") == []
    plugin.unlink()
    assert [one["level"] for one in findings(box, "opencode")] == ["problem"]
    box.cli("install")
    assert 'delete "afterword" from "mcp"' in box.cli("uninstall").stdout and not plugin.exists()


def test_system_config_for_the_other_clients(box):
    ask = ("system-config", "--spec", "afterword==1.0.0", "--harness")
    assert "is not one of" in box.cli(*ask, "opencode", check=False).stderr
    assert list(json.loads(box.cli(*ask, "qwen", "--strict").stdout)["hooks"]) == [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
    ]
    result = box.cli(*ask, "cursor")
    assert json.loads(result.stdout)["version"] == 1 and "untested" in result.stderr


@pytest.mark.parametrize(("name", "newline"), [("gemini", "\n"), ("qwen", "\r\n")])
def test_comments_are_kept(box, name, newline):
    original = COMMENTED.replace("\n", newline).encode()
    path = write(hooks_file(box, name), original)
    box.cli("install", "--harness", name)
    assert "}, // the last" not in path.read_text() and "// none yet\n      {\n" in path.read_text()
    assert findings(box, name) == []
    box.cli("uninstall")
    assert path.read_bytes() == original


def test_a_comment_added_to_a_file_that_we_made_outlives_our_hooks(box):
    box.cli("install", "--harness", "gemini")
    path = hooks_file(box, "gemini")
    path.write_text(path.read_text().replace('"type"', '// slow?\n"type"', 1))
    box.cli("uninstall")
    assert "// slow?" in path.read_text() and JsonText(path.read_text(), takes_comments=True).value == {}


def test_comments_are_refused_where_the_client_refuses_them(box):
    write(hooks_file(box, "claude"), COMMENTED)
    assert "comments" in refusal(box, "install", "--harness", "claude")
    write(hooks_file(box, "gemini"), '// mine\n{"a": 1,\n}')
    assert "trailing commas" in refusal(box, "install", "--harness", "gemini")


@given(files(), st.booleans(), st.data())
def test_with_comments_anywhere_remove_undoes_append(original, has_last_comma, data):
    comments = st.sampled_from(["", "", ' /* a, "b} */', " // c ] /*\n"])
    tokens = r'"(?:[^"\\]|\\.)*"|[][{},:]'
    text = original.decode()
    if has_last_comma and json.loads(text):
        text = re.sub(r"\s*}\s*\Z", r",\g<0>", text)
    text = re.sub(tokens, lambda found: found[0] + data.draw(comments), text)
    edited = JsonText(text, takes_comments=True, takes_last_commas=True)
    edited.append((), [1], "a key of ours")
    assert edited.value == json.loads(original) | {"a key of ours": [1]}
    edited.remove(("a key of ours",))
    assert edited.text == text
