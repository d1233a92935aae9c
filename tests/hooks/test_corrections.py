"""A person who changes their mind says so once, in the chat."""

import re

import pytest

TABS, SPACES = "Indent with tabs.", "Indent with four spaces."
ELSE = "why is the invoice exporter slow?"


def note(text, replaces="", kind="preference", more=""):
    return f"Done.\n\nAfterword note ({kind}): {text}" + f"\n- replaces: {replaces}" * bool(replaces) + more


def active(box):
    return [row["text"] for row in box.json("list", "--status", "active")]


def kept_ids(box, **options):
    (line,) = re.findall(r"(?m)^Afterword kept.*", box.prompt(ELSE, **options).context)
    return re.findall(r"\[(\w{8})\]", line)


def test_the_model_gets_the_id_once_at_the_next_real_prompt_and_can_replace_the_note(box):
    box.start()
    box.stop(note("Tests go beside the source."))
    assert box.prompt("ok thanks").context == ""
    (id,) = kept_ids(box)
    assert box.prompt(ELSE).context == ""
    box.stop(note("Tests go in a top-level folder.", id))
    assert active(box) == ["Tests go in a top-level folder."]
    assert b"top-level" not in b"".join(path.read_bytes() for path in box.data.rglob("sessions/*"))


def test_a_note_that_was_not_kept_holds_its_place_in_the_line(box):
    box.stop(note("long " * 500) + "\nAfterword note (preference): " + TABS)
    assert f"in order, as one not kept, [{box.json('list')[0]['id'][:8]}]." in box.prompt(ELSE).context


@pytest.mark.parametrize("turn", [{}, {"turn_id": ""}], ids=["with turn ids", "without"])
def test_the_model_can_change_back_again_and_again(box, turn):
    id = ""
    for text in (TABS, SPACES, TABS, SPACES, TABS):
        box.stop(note(text, id), **turn)
        (id,) = kept_ids(box, **turn)
        assert active(box) == [text]
    assert "superseded before" in box.stop(note(SPACES), **turn).message
