"""The store narrows a listing, and never loses a row that the page's own rule would keep."""

import pytest

from afterword.gateway import review
from afterword.gateway.protocol import every
from afterword.memory.model import Caller, Citation, Memory, Selection
from afterword.memory.service import MemoryService
from afterword.store import sql

TEXTS = (
    "Retention policies hold for a year.",
    "The retry policy is exponential.",
    "Code generation runs before the deployment.",
    "Generative tests live in the catalog.",
    "La facturación de España es mensual.",
    "Счета округляются вниз.",
    "发票金额按银行家舍入法处理。",
    'Quote "paths" such as C:\\temp, 100% of the time.',
    "Use --dry-run with parseHTTPReply. That is how to test it.",
)
SEARCHES = (
    *("policy", "policies", "holding", "generati", "deploym", "log", "espana", "FACTURACION", "ESPAÑA"),
    *(
        "счета",
        "СЧЕТ",
        "发票",
        "票",
        '"paths"',
        "c:\\temp",
        "100%",
        "dry-run",
        "httpreply",
        "how to",
        "retry policy",
    ),
    *("nuke", "tax.py", "late payment", "[a0001c]", "\\", "e"),
)


@pytest.fixture
def service(store):
    service = MemoryService(store, Caller(), "auto")
    notes = [
        Memory(text, f"{status[0]}{number:04}c0ffee", status, status=status)
        for status in ("active", "forgotten")
        for number, text in enumerate(TEXTS)
    ]
    notes += [
        Memory("Ask first.", project="active", commands=("make nuke",), files=(Citation("api/tax.py", ""),)),
        Memory("No nuke without tax.", project="active", cues=("late payments",)),
    ]
    service.import_memories(notes + [Memory(f"Shard{n} is full.", project="active") for n in range(200)])
    return service


@pytest.fixture
def loaded(monkeypatch):
    rows, to_memory = [], sql.to_memory
    monkeypatch.setattr(sql, "to_memory", lambda row: rows.append(row) or to_memory(row))
    return rows


def test_a_search_finds_what_reading_every_note_would(service):
    everything = list(every(service, Selection()))
    for typed in SEARCHES:
        search = review.Search(typed)
        found = search.find(service, Selection(), 1_000)
        assert found and found == list(filter(search.matches, everything)), typed


def test_few_notes_are_loaded(service, loaded):
    assert len(review.Search("policy").find(service, Selection(), 1_000)) == 4
    assert review.Search("zzyzx").find(service, Selection(), 1_000) == []
    assert [note.text for note in service.search("active", "How to", 10)] == [TEXTS[-1]]
    assert not any(review.waiting(service, "active"))
    assert len(loaded) < 30
