"""One story, told to the embedded gateway and to ours over HTTP on each database."""

import contextlib

import pytest

from afterword.errors import ConflictError, InvalidError, NotFoundError
from afterword.gateway import open_gateway
from afterword.gateway.protocol import every
from afterword.memory.model import (
    MAX_ITEMS,
    MAX_PAGE,
    MAX_TEXT,
    Changes,
    Citation,
    ContextRequest,
    Draft,
    Imported,
    Memory,
    RecallRequest,
    Selection,
    Source,
)
from afterword.settings import load_settings
from tests.server.running import SHOP, in_thread
from tests.store.stores import empty_database, opened

ROUNDING = Draft("Invoices are rounded half-even", SHOP, kind="constraint", topic="billing")
ASK = RecallRequest("remind me how we round invoices here", SHOP, session="s1")


@pytest.fixture(params=["embedded", "sqlite", "postgres"])
def gateway(request, tmp_path):
    with contextlib.ExitStack() as stack:
        if request.param == "embedded":
            yield stack.enter_context(contextlib.closing(open_gateway(load_settings())))
        else:
            database = stack.enter_context(empty_database(request.param, request, tmp_path))
            store = stack.enter_context(opened(database))
            yield stack.enter_context(in_thread(store, "auto")).gateway()


def test_save_then_find_it_in_every_way(gateway):
    files = (Citation("src/invoice.py", "00ff"),)
    saved = gateway.save(ROUNDING._replace(tags=("money",), files=files, source=Source("codex", "laptop")))
    memory = gateway.get(saved.id[:6])
    assert (memory.text, memory.tags, memory.files, memory.source.host) == (
        ROUNDING.text,
        ("money",),
        files,
        "laptop",
    )
    assert list(gateway.search(SHOP, "invoices", 5_000)) == list(every(gateway, Selection(SHOP))) == [memory]
    context = gateway.context(ContextRequest(SHOP))
    assert ROUNDING.text in context.block
    assert [(note.id, note.files, note.summary) for note in context.shown] == [(saved.id, files, memory.text)]
    recall = gateway.recall(ASK)
    assert [(one.summary, one.topic, one.id) for one in recall.results] == [
        (ROUNDING.text, "billing", saved.id)
    ]
    assert gateway.recall(ASK._replace(exclude=(saved.id,))).results == ()
    assert gateway.recall(ASK._replace(project="another")).results == ()
    (receipt,) = gateway.receipts("", 5)
    assert (receipt.search_id, receipt.uses[0].memory) == (recall.search_id, memory)
    assert list(gateway.projects()) == [(SHOP, 1)]
    assert gateway.status().policy == "auto"


def test_propose_then_review(gateway):
    rule = Draft("Never deploy on Fridays", SHOP, "stated", source=Source(session="s1"))
    first, again = gateway.propose(rule, "key"), gateway.propose(rule, "key")
    assert (first.status, first.created, again.id, again.created) == ("active", True, first.id, False)
    (waiting,) = gateway.page(Selection(SHOP, ("pending", "active"), waiting=True)).memories
    assert gateway.act(first.id, "approve", waiting.revision).reviewed
    with pytest.raises(ConflictError, match="has changed"):
        gateway.act(first.id, "reject", waiting.revision)
    assert [entry.action for entry in gateway.history(first.id)] == ["proposed", "approved"]
    assert [entry.action for entry in gateway.audit(1)] == ["approved"]


def test_edit_supersede_move_and_purge(gateway):
    old = gateway.save(ROUNDING._replace(tags=("money",))).id
    new = gateway.save(Draft("Totals come from the ledger", SHOP)).id
    edited = gateway.edit(old, Changes(topic="", cues=("tax",), files=(Citation("a.py", "0"),)), 1)
    assert (edited.text, edited.topic, edited.tags, edited.cues) == (ROUNDING.text, "", ("money",), ("tax",))
    assert gateway.edit(old, Changes(tags=())).tags == ()
    assert gateway.supersede(old, new).superseded_by == new
    assert gateway.move_project(SHOP, "shop@0123456789ab") == 2
    gateway.purge(old)
    assert (gateway.purge_project(SHOP), gateway.purge_project(None)) == (0, 1)


def test_export_then_import_keeps_everything(gateway):
    rows = [Memory(f"Shard {n} is in zone {n % 7}", f"a.b:{n}", SHOP, pinned=n == 3) for n in range(MAX_PAGE)]
    assert gateway.import_memories(rows) == Imported(MAX_PAGE, 0, 0)
    gateway.save(ROUNDING._replace(scope="global"))
    gateway.act("a.b:7", "forget")
    exported = list(every(gateway, Selection(oldest_first=True)))
    assert gateway.purge_project(None) == len(exported) == MAX_PAGE + 1
    for part in (exported[:MAX_PAGE], exported[MAX_PAGE:]):
        gateway.import_memories(part)
    assert list(every(gateway, Selection(oldest_first=True))) == exported


def test_the_same_mistakes_raise_the_same_errors(gateway):
    gateway.import_memories([Memory(f"Zone {n} is full", f"same{n}", SHOP) for n in range(2)])
    for id in ("nothing", "", "..", "a/history", "a b", "ñ", "\0", "a\nb", "a\tb", "%", "x" * 9_000):
        with pytest.raises(NotFoundError, match="No memory has that id"):
            gateway.get(id)
    for mistake in (
        lambda: gateway.get("same"),
        lambda: gateway.save(ROUNDING._replace(text=" ")),
        lambda: gateway.save(ROUNDING._replace(text="word " * MAX_TEXT)),
        lambda: gateway.save(ROUNDING._replace(kind="rumour")),
        lambda: gateway.save(ROUNDING._replace(tags=tuple(map(str, range(MAX_ITEMS + 1))))),
        lambda: gateway.act("same0", "burn"),
        lambda: gateway.search(SHOP, "zone", 0),
        lambda: gateway.page(Selection(cursor="x")),
        lambda: gateway.purge_project(""),
        lambda: gateway.import_memories([Memory("Fine", project=SHOP), Memory("", project=SHOP)]),
    ):
        with pytest.raises(InvalidError):
            mistake()
    assert len(gateway.page(Selection(limit=10**12)).memories) == 2
