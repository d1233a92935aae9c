"""An answer that was paid for is kept, as far as it can be used."""

import json

import pytest

from afterword.transcripts.answer import read
from tests.transcripts.recorded import session
from tests.transcripts.support import answer, note

NOTE = 'Start Redis with {"port": 6380} before the API tests.'
WHOLE = json.dumps(answer(note(NOTE)))


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{WHOLE}\n```",
        f'I looked at {{all}} of it, as {{"asked"}}:\n{WHOLE}\nTell me if {{more}} is wanted.',
        f'{{"result": {WHOLE}}}',
        json.dumps([note(NOTE)]),
        WHOLE.replace("}],", "},],"),
        WHOLE.replace("}],", '}, {"text": "Cut o').partition('"repeated"')[0],
        json.dumps(
            {"notes": [{"text": NOTE, "turn": "1", "kind": "gotcha", "cues": "flaky", "files": None}]}
        ),
    ],
)
def test_what_surrounds_a_note_does_not_matter(text):
    answered, unusable = read(text, 1)
    assert [one.text for one in answered.notes] == [NOTE] and unusable == 0


def test_a_bad_item_costs_only_itself(box, client):
    session(box, "claude").turn()
    bad = (note("Not sent.", turn=2), note("long " * 500), note(7))
    client.will(answer(*bad, note(NOTE, pinned=True), pairs=[("akin", "n1", "n2")]))
    assert "4 unusable items" in box.cli("distill", "--yes").stderr
    assert [(row["text"], row["pinned"]) for row in box.json("list")] == [(NOTE, False)]
    assert "anything new" in box.cli("distill", "--yes").stdout


def test_a_list_that_was_written_as_a_string_is_read():
    given = answer(note("Start Redis first."), pairs=[("same", "n1", "n2")])
    quoted = json.dumps({name: json.dumps(items) for name, items in given.items()})
    assert read(quoted, 1) == read(json.dumps(given), 1) == read(json.dumps({"answer": json.dumps(given)}), 1)
    assert len(read(quoted, 1)[0].notes) == 1 and read('{"notes": "[]"}', 1)[0].notes == []
