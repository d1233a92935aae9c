"""A file far past its limit is refused in one line, by a process that has too little memory to hold it."""

import json
import os

import pytest

from tests.sandbox import BIN, CONTINUE

HUGE = 2_000_000_000
CAPPED = 'ulimit -v 700000; exec "$0" "$@"'  # KiB


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("home/afterword/config.json", ("list",)),
        ("home/.claude/settings.json", ("install", "--harness", "claude")),
        ("shop/rows.jsonl", ("import", "rows.jsonl")),
        ("shop/notes/fact.md", ("import", "--from", "claude", "notes")),
    ],
)
def test_a_huge_file(box, name, args):
    path = box.root / name
    path.parent.mkdir(exist_ok=True)
    path.write_text('{"text": "a')
    os.truncate(path, HUGE)  # sparse, so it takes no disk
    result = box.run("sh", "-c", CAPPED, BIN / "afterword", *args)
    [line] = [line for line in (result.stdout + result.stderr).splitlines() if path.name in line]
    assert ",000" in line  # the limit
    assert "Traceback" not in result.stderr


def test_stop_with_no_room_to_write_fails_open_and_loses_nothing(box):
    box.cli("remember", "Invoices are rounded half-even")
    reply = "Added a retry with backoff to the billing webhook handler. All tests pass."
    payload = json.dumps({"cwd": str(box.project), "last_assistant_message": reply})
    result = box.run("sh", "-c", 'ulimit -f 0; exec "$0" Stop', BIN / "afterword-hook", stdin=payload)
    assert (result.returncode, result.stdout) == (0, CONTINUE)
    assert "disk full" in result.stderr
    assert len(box.json("list")) == 1
    assert box.run(BIN / "afterword-hook", "Stop", stdin=payload).stderr == ""
    assert len(box.json("list")) == 2
