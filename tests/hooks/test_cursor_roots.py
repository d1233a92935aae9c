"""A Cursor workspace with two repositories. The input follows Cursor's documentation."""

import pytest

NOTE = "Done.\n\nAfterword note (fact): The {} service reads its port from the environment."


@pytest.fixture
def api(box):
    (folder := box.root / "shop-api").mkdir()
    return folder


@pytest.fixture
def cursor(box, api):
    def hook(event, **fields):
        roots, env = [str(box.project), str(api)], {"CURSOR_PROJECT_DIR": str(box.project)}
        result = box.hook(event, harness="cursor", env=env, workspace_roots=roots, **fields)
        return result.output.get("additional_context", "")

    return hook


def edit(path):
    return {"tool_name": "Write", "tool_input": {"file_path": str(path)}}


def test_a_call_gets_the_notes_of_its_own_repository(box, api, cursor):
    for folder in (box.project, api):
        box.cli("remember", f"In {folder.name}, app.py is generated", "--file", "app.py", cwd=folder)
    box.cli("remember", "The API builds slowly", "--command", "make", cwd=api)
    assert "In shop-api," in cursor("PostToolUse", **edit(api / "app.py"))
    assert "In shop," in cursor("PostToolUse", **edit(box.project / "app.py"))
    assert cursor("PostToolUse", tool_name="Shell", tool_input={"command": "make"}) == ""
    in_api = {"command": "make", "working_directory": str(api)}
    assert "slowly" in cursor("PostToolUse", tool_name="Shell", tool_input=in_api)


def test_a_note_goes_to_the_repository_that_its_turn_edited(box, api, cursor):
    cursor("UserPromptSubmit", prompt="Make the billing port a setting")
    cursor("PostToolUse", **edit(api / "app.py"))
    cursor("Stop", text=NOTE.format("billing"))
    cursor("UserPromptSubmit", prompt="And how does the storefront get its port?")
    cursor("Stop", text=NOTE.format("storefront"))
    assert [note["text"].split()[1] for note in box.json("list", cwd=api)] == ["billing"]
    assert [note["text"].split()[1] for note in box.json("list")] == ["storefront"]
