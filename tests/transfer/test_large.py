"""The shortcuts that large imports and exports take give the same results."""

import json

import pytest
import yaml

from tests.transfer.sources import claude_folder, rows, write


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_large_file_imported_again_brings_just_its_news(box):
    notes = [{"text": f"Service {number} is deployed" + " by hand" * 80} for number in range(400)]
    box.cli("import", write(box.root / "rows.jsonl", lines(notes)))
    more = [*notes, notes[0] | {"scope": "global"}, notes[1] | {"branch": "v2"}, {"text": "Okapis are shy."}]
    again = write(box.root / "rows.jsonl", lines(more))
    assert "403 valid rows" in box.cli("import", "--dry-run", again).stdout
    assert box.json("import", again) == {"added": 3, "updated": 0, "skipped": 400}

    exported = [json.loads(line) for line in box.cli("export").stdout.splitlines()]
    exported[0] |= {"text": "Tapirs are bold.", "revision": 2}
    again = write(box.root / "rows.jsonl", lines(exported))
    assert box.json("import", again) == {"added": 0, "updated": 1, "skipped": 402}
    assert "Tapirs are bold." in box.cli("search", "tapirs").stdout
    (other := box.root / "other").mkdir()
    assert box.json("import", again, cwd=other)["added"] == 402  # all but the global one


@pytest.mark.parametrize(
    "text", ["no", "1.10", "It's: #1 - [a] {b}", '"x" & *y \\n', "- a\n- b", "é, 你好", "~"]
)
def test_the_front_matter_of_an_export_is_yaml(box, text):
    box.cli("remember", "--topic", "Null", "--", text)
    box.cli("export", "--to", "claude")
    (file,) = claude_folder(box).glob("afterword-*.md")
    head = next(yaml.safe_load_all(file.read_text("utf-8")))
    assert (head["name"], head["description"]) == ("null", " ".join(text.split()))
    assert head["afterword"].split()[0] == rows(box)[text]["id"]
    assert "0 written, 1 unchanged" in box.cli("export", "--to", "claude").stdout
