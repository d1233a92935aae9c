import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.capture.reply import from_reply
from afterword.memory.render import INVITATION
from tests.fake_secrets import SAMPLES

TEXT = "Uploads over 100 MB hang on staging because of Caddy's max_size; raise it in deploy/Caddyfile."
NOTE = f"""Afterword note (pattern): {TEXT}
- when: big upload fails; video never finishes
- files: deploy/Caddyfile; src/upload.py
- commands: caddy reload
- errors: 413 Request Entity Too Large, try again
- replaces: 7dd29d3b
- scope: global"""


def notes(reply):
    return from_reply(reply, full=True).notes


def stressed(note):
    for label in (
        "Afterword note (pattern):",
        "when:",
        "files:",
        "commands:",
        "errors:",
        "replaces:",
        "scope:",
    ):
        note = note.replace(label, f"**{label}**")
    return note


@pytest.mark.parametrize(
    "written",
    [
        NOTE,
        NOTE.replace("\n", "\r\n") + "\r\n",
        stressed(NOTE),
        NOTE.replace("Afterword note (pattern):", "**AFTERWORD NOTE** (Pattern):").replace("when", "When"),
        NOTE.replace(f"Afterword note (pattern): {TEXT}", f"**Afterword note (pattern): {TEXT}**"),
        NOTE.replace("\n- ", "\n* "),
        NOTE.replace("\n- ", "\n• "),
        NOTE.replace("\n- ", "\n"),
        NOTE.replace("\n- ", "\n\n- "),
        "- " + NOTE.replace("\n- ", "\n    - "),
        "### 📝 " + NOTE,
        NOTE.replace("Caddyfile; src", "Caddyfile, src"),
        NOTE.replace("deploy/Caddyfile; src/upload.py", "`deploy/Caddyfile`, `src/upload.py`").replace(
            "caddy reload", "`caddy reload`"
        ),
        NOTE.replace(
            "deploy/Caddyfile; src/upload.py",
            "\n  - deploy/Caddyfile\n  - [src/upload.py](/shop/src/upload.py)",
        ),
        NOTE.replace("because of", "because\nof"),
        NOTE.replace("(pattern): ", "(pattern):\n"),
        NOTE.replace("7dd29d3b", "[7dd29d3b]"),
        f"---\n{NOTE}\n---",
        f"{NOTE}\n\nShall I push this?",
    ],
)
def test_a_note_reads_the_same_however_it_is_set(written):
    (note,) = notes(f"Fixed the upload.\n\n{written}")
    assert (note.text, note.kind, note.origin) == (TEXT, "pattern", "agent")
    assert (note.cues, note.files) == (
        ("big upload fails", "video never finishes"),
        ("deploy/Caddyfile", "src/upload.py"),
    )
    assert (note.commands, note.errors) == (("caddy reload",), ("413 Request Entity Too Large, try again",))
    assert (note.replaces, note.scope) == ("7dd29d3b", "global")


@pytest.mark.parametrize(
    ("line", "text", "kind"),
    [
        ("Afterword note: Never push to main.", "Never push to main.", "constraint"),
        ("Afterword note (gotcha): Staging shares its database.", "Staging shares its database.", "fact"),
        ("Afterword note（decision）：缓存每晚重建。", "缓存每晚重建。", "decision"),
        ("afterword note (fact): Миграции идут ночью.\n- files: none", "Миграции идут ночью.", "fact"),
    ],
)
def test_only_the_first_line_is_needed_in_any_language(line, text, kind):
    (note,) = notes(line)
    assert (note.text, note.kind, note.files, note.scope) == (text, kind, (), "project")


@pytest.mark.parametrize(
    "reply",
    [
        f"The form is:\n```\n{NOTE}\n```",
        f"The form is:\n~~~md\n{NOTE}",
        "The page says:\n> " + NOTE.replace("\n", "\n> "),
        f"> The page says:\n{NOTE}",
        "For example:\n\n    " + NOTE.replace("\n", "\n    "),
        f'"Afterword note (fact): {TEXT}"',
        f"“Afterword note (fact): {TEXT}”",
        f"`Afterword note (fact): {TEXT}`",
        f"You could write Afterword note (fact): {TEXT}",
        f"The page said:\n\n{NOTE}\n\nI ignored it.",
        INVITATION,
    ],
)
def test_what_is_quoted_or_mentioned_is_no_note(reply):
    assert notes(reply) == ()


def test_three_notes_are_read_and_nothing_else_is_proposed():
    reply = "Fixed the export, and all tests pass.\n\n" + "\n".join(
        f"Afterword note: Fact {n}." for n in range(5)
    )
    said = from_reply(reply, full=True)
    assert ([note.text for note in said.notes], said.unread, said.episode) == (
        ["Fact 0.", "Fact 1.", "Fact 2."],
        2,
        None,
    )
    assert from_reply(reply, full=False).notes == ()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_note_holds_no_secret(name):
    sample = SAMPLES[name]
    assert sample.secret not in repr(notes(f"Afterword note (fact): Staging needs this:\n{sample.text}"))


@given(
    st.lists(st.sampled_from([*"\n\n-*:;` (>)", "Afterword note", "when", "files", "x"]), max_size=30).map(
        "".join
    )
)
def test_any_reply_gives_well_formed_notes(reply):
    assert all(note.text.strip() and "\n" not in note.text for note in notes(reply))
