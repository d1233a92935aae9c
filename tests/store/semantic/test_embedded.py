"""Recall by meaning as a user meets it: the real programs and the real model."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

NOTE = "Our dogs and puppies must be vaccinated by the veterinarian"
PARAPHRASE = "which pet canine goes to the vet?"
OTHERS = ["Invoices are rounded half-even", "The staging cluster restarts on Sundays"]


@pytest.fixture
def enabled(box, model):
    (box.root / "notes.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in (NOTE, *OTHERS)))
    box.cli("import", box.root / "notes.jsonl")
    assert "Embedded 3 memories" in box.cli("semantic", "enable", model).stdout
    return box


def vectors(box):
    with closing(sqlite3.connect(box.data / "semantic" / "vectors.db")) as file:
        return file.execute("SELECT count(*) FROM vectors").fetchone()[0]


def semantic_check(box):
    report = json.loads(box.cli("doctor", "--json", check=False).stdout)
    return json.dumps([check for check in report["findings"] if "semantic" in check.values()])


def test_a_paraphrase_is_recalled_until_it_is_disabled(enabled):
    assert NOTE in enabled.prompt(PARAPHRASE).context
    assert enabled.prompt("write a haiku about the sea").context == ""
    assert '"ok"' in semantic_check(enabled)
    enabled.cli("semantic", "disable")
    assert not (enabled.data / "semantic").exists()
    assert enabled.prompt(PARAPHRASE, session="two").context == ""
    assert len(enabled.json("list")) == 3


def test_the_prompt_hook_loads_no_model(enabled):
    result = enabled.prompt(PARAPHRASE, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "afterword.store.semantic.local" in imported
    assert imported.isdisjoint({"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "filelock"})


def test_vectors_follow_edits_forgetting_and_purging(enabled):
    (note,) = (row["id"] for row in enabled.json("list") if row["text"] == NOTE)
    enabled.cli("forget", note)
    assert enabled.prompt(PARAPHRASE, session="a").context == ""
    enabled.cli("restore", note)
    assert NOTE in enabled.prompt(PARAPHRASE, session="b").context
    enabled.cli("edit", note, "--text", "Lunch is at noon")
    assert enabled.prompt(PARAPHRASE, session="c").context == ""
    enabled.cli("purge", note, "--yes")
    assert vectors(enabled) == 2


def test_meaning_stays_inside_the_project(enabled):
    other = enabled.root / "other"
    other.mkdir()
    enabled.cli("remember", OTHERS[0], cwd=other)
    assert enabled.prompt(PARAPHRASE, cwd=other).context == ""


def test_vectors_of_a_replaced_database_count_for_nothing(enabled):
    (enabled.data / "memory.db").unlink()
    enabled.prompt("Remember that lunch is served at noon")
    assert enabled.prompt(PARAPHRASE, session="two").context == ""


def test_a_hooks_memory_is_found_by_keyword_and_then_embedded_by_upkeep(box, model):
    box.cli("semantic", "enable", model)
    box.prompt(f"Remember that {NOTE}")
    assert vectors(box) == 0
    assert "vaccinated" in box.prompt("are the puppies vaccinated?", session="two").context
    box.stop("Noted.")
    deadline = time.monotonic() + 60
    while (box.data / "semantic" / "upkeep").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert "vaccinated" in box.prompt(PARAPHRASE, session="three").context
    box.stop("Nothing new.")
    assert not (box.data / "semantic" / "upkeep").exists()


@pytest.mark.parametrize(
    "fault", ["no model", "another model", "no vectors", "damaged vectors", "broken extra"]
)
def test_a_fault_falls_back_to_keywords_and_doctor_says_so(enabled, fault):
    folder = enabled.data / "semantic"
    if fault == "no model":
        shutil.rmtree(folder / "model")
    elif fault == "another model":
        with (folder / "model" / "tokenizer.json").open("a") as tokenizer:
            tokenizer.write(" ")
    elif fault == "no vectors":
        (folder / "vectors.db").unlink()
    elif fault == "damaged vectors":
        (folder / "vectors.db").write_bytes(b"junk" * 2_000)
    else:
        (enabled.root / "onnxruntime.py").write_text("raise ImportError('broken')")
        enabled.env["PYTHONPATH"] = str(enabled.root)
    enabled.cli("remember", "The okapi feed is rebuilt when invoices close")
    assert "okapi" in enabled.prompt("when is the okapi feed rebuilt?").context
    assert ("extra" if fault == "broken extra" else "semantic enable") in semantic_check(enabled)


@pytest.mark.parametrize("given", ["./missing", "empty", "junk"])
def test_a_bad_model_is_one_line_and_changes_nothing(box, given):
    pytest.importorskip("onnxruntime")
    for name in ("empty", "junk"):
        (box.project / name).mkdir()
    for name in ("tokenizer.json", "model.onnx"):
        (box.project / "junk" / name).write_text("junk")
    result = box.cli("semantic", "enable", given, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert not (box.data / "semantic").exists()


def test_with_a_gateway_there_is_nothing_to_enable(box):
    box.configure(gatewayUrl="http://127.0.0.1:9")
    assert "--semantic-model" in box.cli("semantic", "enable", check=False).stderr
