import contextlib
import io
import json
import sqlite3
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.base.folders import Folders
from afterword.cli.main import cli
from afterword.errors import ConflictError, InvalidError
from afterword.gateway import open_gateway
from afterword.memory.model import ACTIONS, MAX_TEXT, STATUSES, Changes, Draft
from afterword.settings import Settings
from afterword.transfer import jsonl
from afterword.transfer.readers import json_rows
from tests.cli.support import act, on_terminal, other_project, propose, refusal, save, texts, write_rows
from tests.sandbox import BIN

CLEAN = '{"text": "La señal ✓", "kind": "decision", "created_at": "2024-05-01T10:00:00Z"}\n{"text": "缓存"}\n'


def read(data):
    return list(json_rows.read(io.BufferedReader(io.BytesIO(data)), "rows.jsonl", "here"))


def many(box, count):
    return write_rows(box.root / "rows", ({"text": f"Service {n} owns queue q{n}"} for n in range(count)))


def stored_count(box):
    with contextlib.closing(sqlite3.connect(box.data / "memory.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    return len(box.cli("export", "--all").stdout.splitlines())


def test_only_text_is_required(box):
    rows = [
        {"text": "Refunds take a week", "colour": "red"},
        {"text": "Logs go to Loki", "status": "pending"},
    ]
    assert box.json("import", write_rows(box.root / "rows", rows)) == {"added": 2, "updated": 0, "skipped": 0}
    [active] = box.json("list")
    assert (active["text"], active["origin"], active["reviewed"]) == ("Refunds take a week", "imported", True)
    assert texts(box.json("review")) == ["Logs go to Loki"]


def test_a_plain_export_copies_what_is_active_into_another_project(box):
    save("The cache is rebuilt nightly", pinned=True)
    save("I prefer tabs", scope="global")
    act(save("Refunds take a week"), "forget")
    exported = box.cli("export").stdout
    assert not any("project" in json.loads(line) for line in exported.splitlines())
    assert box.json("import", "-", stdin=exported) == {"added": 0, "updated": 0, "skipped": 2}
    assert box.json("import", "-", stdin=exported, cwd=other_project(box))["added"] == 1
    for folder in (box.project, other_project(box)):
        assert texts(box.json("list", cwd=folder)) == ["I prefer tabs", "The cache is rebuilt nightly"]


def test_an_edited_memory_is_not_doubled_by_its_own_export(box):
    box.cli("edit", save("The cache is rebuilt nightly"), "Refunds take a week")
    assert box.json("import", "-", stdin=box.cli("export").stdout)["added"] == 0


def test_a_subagents_note_for_every_project_stays_so(box):
    row = {"text": "Check the tests first", "scope": "agent:reviewer", "project": ""}
    box.cli("import", write_rows(box.root / "rows", [row]))
    assert texts(box.json("list", cwd=other_project(box))) == [row["text"]]
    assert box.json("import", "-", stdin=box.cli("export").stdout)["added"] == 0


def test_export_all_then_import_is_the_identity(box):
    (box.project / "ci.yml").write_text("steps: []")
    old = save("CI runs on Jenkins")
    box.cli(
        "remember", "CI runs on Buildkite, see `ci.yml`", "--replaces", old, "--tag", "ci", "--cue", "a build"
    )
    save("The API server listens on port 8080")
    save("The API server listens on port 9090")
    save("I prefer tabs", scope="global")
    act(save("Refunds take\na week\u2028or so", other_project(box)), "ask-forget")
    propose("Logs go to Loki")
    act(propose("Staging has no email"), "reject")
    rows = ({"text": f"Note {n}", "status": STATUSES[n % 6], "pinned": n % 7 == 0} for n in range(12_000))
    box.cli("import", write_rows(box.root / "rows", rows))
    backup, fresh = box.root / "backup.jsonl", {"AFTERWORD_HOME": str(box.root / "fresh")}
    box.cli("export", backup, "--all")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert box.json("import", backup, env=fresh, cwd=box.home)["added"] == 12_008
    assert box.json("import", backup, env=fresh) == {"added": 0, "updated": 0, "skipped": 12_008}
    assert box.cli("export", "--all", env=fresh).stdout.split("\n") == backup.read_text().split("\n")


WORDS = st.sampled_from(["CI runs on", "We switched to", "Never use", "port 80", "port 90", "señal", "缓存"])
TEXTS = st.builds("{} {} {}".format, WORDS, WORDS, st.text(max_size=8))
STEPS = st.tuples(
    st.sampled_from(["manual", "stated", "lesson", "agent", "edit", *ACTIONS]),
    TEXTS,
    st.sampled_from(["project", "global", "agent:reviewer"]),
    st.integers(0, 20),
)


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=3, max_size=15))
def test_whatever_was_done_to_a_store_a_full_export_restores_it(box, steps):
    def run(home, *args):
        result = CliRunner().invoke(cli, args, env={"AFTERWORD_HOME": home}, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    first, second = tempfile.mkdtemp(dir=box.root), tempfile.mkdtemp(dir=box.root)
    with contextlib.closing(open_gateway(Settings(Folders(first, first, first)))) as memory:
        ids = [memory.save(Draft("Refunds take a week", "one")).id]
        for number, (step, text, scope, pick) in enumerate(steps):
            draft, id = Draft(text, "one" if pick % 4 else "two", step, scope=scope), ids[pick % len(ids)]
            # A global note or an episode cannot be shared, and only a team's note left to its author.
            refusals = (InvalidError,) if step in ("share", "keep-personal") else ()
            with contextlib.suppress(ConflictError, *refusals):
                if step in ACTIONS:
                    memory.act(id, step)
                elif step == "edit":
                    memory.edit(id, Changes(text))
                else:
                    ids.append(
                        (memory.save(draft) if step == "manual" else memory.propose(draft, str(number))).id
                    )
    before, after = Path(first, "backup"), Path(second, "backup")
    run(first, "export", "--all", str(before))
    run(second, "import", str(before))
    run(second, "export", "--all", str(after))
    assert after.read_bytes().splitlines() == before.read_bytes().splitlines()


@given(
    st.fixed_dictionaries(
        {"text": st.text(min_size=1).map("A {}".format)},
        optional={
            "topic": st.text(max_size=20),
            "status": st.sampled_from(STATUSES),
            "pinned": st.booleans(),
            "tags": st.lists(st.text(max_size=20), max_size=3),
            "created_at": st.integers(1, 4_000_000_000),
            "source": st.fixed_dictionaries({"file": st.text(max_size=20)}),
        },
    )
)
def test_any_row_that_is_read_survives_being_written_and_read_again(row):
    [memory] = read(json.dumps(row).encode())
    assert read(jsonl.to_line(memory, with_project=True)) == [memory]


@given(st.binary() | st.text('{}[]":,\\ud83etx1\n').map(str.encode))
def test_any_file_is_read_or_refused_in_one_line(data):
    try:
        assert all(memory.text for memory in read(data))
    except InvalidError as error:
        assert str(error).startswith(("rows.jsonl, line ", "rows.jsonl, item "))
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\n \n\n").encode(),
        CLEAN.replace("\n", "\n\ufeff").encode(),
        CLEAN.strip().encode(),
        json.dumps([*map(json.loads, CLEAN.splitlines())]).encode("utf-8-sig"),
        ("\n" + json.dumps([*map(json.loads, CLEAN.splitlines())], indent=2)).encode("utf-16"),
        CLEAN.replace("text", "Text").replace("decision", "DECISION").encode(),
        CLEAN.replace("}", ', "topic": null, "status": "", "unknown": [1]}').encode(),
        CLEAN.replace("✓", r"✓\ud83d").encode(),
        CLEAN.replace("T10:00:00Z", " 10:00").encode(),
        CLEAN.replace("10:00:00Z", "12:00:00+02:00").encode(),
        CLEAN.replace('"2024-05-01T10:00:00Z"', "1714557600").encode(),
    ],
)
def test_files_as_people_save_them(data):
    first, second = read(data)
    assert (first.text, first.kind, first.created_at, second.text) == (
        "La señal ✓",
        "decision",
        1714557600,
        "缓存",
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "half a li', "not valid JSON"),
        (b'[{"text": "x"}]', "not a JSON object"),
        (b'{"note": "x"}', "`text`"),
        (b'{"text": 7}', "`text`"),
        (b'{"text": "x", "kind": "rumour"}', "kind"),
        (b'{"text": "x", "status": "gone"}', "status"),
        (b'{"text": "x", "scope": "team"}', "scope"),
        (b'{"text": "x", "created_at": "01/02/2024"}', "`created_at`"),
        (b'{"text": "x", "created_at": "20260302"}', "date or seconds"),
        (b'{"text": "x", "created_at": "1900-01-01"}', "1970"),
        (b'{"text": "se\xf1al"}', "UTF-8"),
        (b'{"text": "%s"}' % (b"x " * MAX_TEXT), "2,000"),
        (b'{"text": "%s"}' % (b"x" * json_rows.MAX_LINE), "1,000,000"),
        (b'{"text": ' + b"[" * 100_000, "nests"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(InvalidError, match=f"line 3: .*{cause}"):
        read(CLEAN.encode() + line)


def test_a_json_array_is_read_with_its_triggers(box):
    row = {"text": "Use the shim", "files": "a.py", "commands": ["make"], "errors": "E1", "cues": "a build"}
    assert box.json("import", "-", stdin=json.dumps([row | {"tags": "a, b"}], indent=1))["added"] == 1
    [stored] = box.json("list")
    assert stored["files"][0]["path"] == "a.py"
    lists = [stored[name] for name in ("commands", "errors", "cues", "tags")]
    assert lists == [["make"], ["E1"], ["a build"], ["a", "b"]]
    assert box.json("import", "-", stdin=box.cli("list", "--json").stdout)["skipped"] == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'[{"text": "x"}, {"note": "y"}]', "item 2: `text`"),
        (b'[{"text": "x"}, "y"]', "item 2: it is not a JSON object"),
        (b'\n[\n{"text": "x"},\n{"text"', "line 4: it is not valid JSON"),
        (b'[{"text": "x"}]\n[{"text": "y"}]', "line 2: it is not valid JSON"),
        (b'[\n{"text": "se\xf1al"}]', "line 2: it is not UTF-8"),
        (b"[" + b" " * json_rows.MAX_ARRAY, "over 20,000,000"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_a_bad_array_is_refused_with_its_place(data, message):
    with pytest.raises(InvalidError, match=message):
        read(data)


def test_a_bad_last_line_imports_nothing(box):
    rows = many(box, 2_500)
    rows.write_text(rows.read_text() + '{"text": "x", "scope": "team"}\n')
    assert "line 2501" in refusal(box.cli("import", rows, check=False))
    assert box.json("list") == []


def test_a_dry_run_writes_nothing(box):
    assert "3 valid rows" in box.cli("import", many(box, 3), "--dry-run").stdout
    assert box.json("list") == []


def test_a_changed_source_updates_its_memory(box):
    row = {"id": "ab" * 16, "project": "p", "text": "Refunds take a week", "source": {"digest": "1"}}
    box.cli("import", write_rows(box.root / "rows", [row]))
    row |= {"text": "Refunds take a day", "source": {"digest": "2"}}
    assert box.cli("import", write_rows(box.root / "rows", [row])).stdout.startswith(
        "0 added, 1 updated, 0 skipped"
    )


def test_a_terminal_shows_progress(box):
    assert "Importing" in on_terminal(box, "import", many(box, 10))


def test_export_never_overwrites_the_store(box):
    save("Refunds take a week")
    refusal(box.cli("export", box.data / "memory.db", check=False))
    assert stored_count(box) == 1


@pytest.mark.parametrize("megabytes", [0.3, 1.5])
def test_a_killed_import_keeps_whole_batches_and_can_be_run_again(box, megabytes):
    save("Refunds take a week")
    rows = many(box, 6_000)
    with subprocess.Popen(
        [BIN / "afterword", "import", rows], env=box.env, stdout=subprocess.DEVNULL
    ) as child:
        while child.poll() is None and (box.data / "memory.db").stat().st_size < megabytes * 1e6:
            time.sleep(0.002)
        child.kill()
    assert child.returncode == -9
    assert len(box.json("search", "refunds")) == 1
    assert stored_count(box) % 1_000 == 1
    box.cli("import", rows)
    assert stored_count(box) == 6_001


def test_a_full_disk_loses_nothing(box):
    """A limit on file size makes writes fail the way a full disk does, and needs no privilege."""
    save("Refunds take a week")
    rows, backup = many(box, 6_000), box.root / "backup.jsonl"
    line = refusal(box.run("bash", "-c", f"ulimit -f 1500; afterword import {rows}"))
    count = stored_count(box)
    assert f"The first {count - 1:,} of 6,000 rows are in" in line
    backup.write_text("an earlier backup")
    assert "cannot be written" in refusal(box.run("bash", "-c", f"ulimit -f 100; afterword export {backup}"))
    assert backup.read_text() == "an earlier backup"
    assert box.json("import", rows)["added"] == 6_001 - count
