"""Recall by keyword, through the embedded gateway."""

import random
import unicodedata
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.gateway import open_gateway
from afterword.memory import recall as recalling
from afterword.memory.model import MAX_PAGE, Memory, RecallRequest, Source
from afterword.settings import load_settings
from evals import recall, recall_cases

PROJECT = "example.test/shop"
ROUNDING = "Invoices are rounded half-even"
NOISE = [f"2025-03-04T10:12:{n % 60:02}Z INFO worker={n} GET /health 200 in {n}ms" for n in range(150)]


@pytest.fixture
def gateway():
    with closing(open_gateway(load_settings())) as opened:
        yield opened


def store(gateway, *notes, project=PROJECT):
    memories = [(Memory(note) if isinstance(note, str) else note)._replace(project=project) for note in notes]
    for start in range(0, len(memories), MAX_PAGE):
        gateway.import_memories(memories[start : start + MAX_PAGE])


def injected(gateway, prompt):
    return [result.summary for result in gateway.recall(RecallRequest(prompt, PROJECT)).results]


def found(gateway, query):
    return [memory.text for memory in gateway.search(PROJECT, query, 5)]


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("OPS-417", "The outage is tracked in OPS-417"),
        ("src/app.py", "Routes are declared in src/app.py"),
        ("note: x", "Leave a note when x changes"),
        ('"open', "Keep the socket open"),
        ("C++", "The parser is written in C++"),
        ("缓存", "订单服务的缓存在每晚重建"),
        ("锁", "扣减库存前先加分布式锁"),
        ("배포", "배포는 금요일에 하지 않는다"),
        ("migracion", "La migración se ejecuta de noche"),
        (unicodedata.normalize("NFD", "migración"), "La migracion se ejecuta de noche"),
        ("invoice total", "parseInvoiceTotal ignores discounts"),
        ("parse_invoice_total", "parseInvoiceTotal ignores discounts"),
        ("parseinvoicetotal", "parseInvoiceTotal ignores discounts"),
    ],
)
def test_search_finds(gateway, query, note):
    store(gateway, note, "Lunch is at noon", "内存不够就重启")
    assert found(gateway, query) == [note]


@pytest.mark.parametrize("query", ["what's up", "a AND", "*", "NEAR(", "'; --"])
def test_query_syntax_means_nothing(gateway, query):
    store(gateway, ROUNDING)
    assert found(gateway, query) == []


@settings(max_examples=40)
@given(st.text(min_size=1))
def test_whatever_else_is_typed_the_words_still_match(gateway, noise):
    store(gateway, ROUNDING)
    assert found(gateway, f"rounding invoices {noise}") == [ROUNDING]


def test_a_store_of_one_recalls_and_stays_silent(gateway):
    store(gateway, f"{ROUNDING}; fix the file if not")
    assert len(injected(gateway, "remind me how we round invoices here")) == 1
    assert injected(gateway, "fix the typo in this file") == []


def test_cues_are_indexed_and_not_injected(gateway):
    store(gateway, Memory("Batch location updates", cues=("phone dies on long rides",)))
    assert injected(gateway, "why does the phone die on a ride?") == ["Batch location updates"]


def test_other_projects_neither_crowd_out_nor_leak(gateway):
    store(gateway, ROUNDING)
    store(
        gateway,
        *(f"Round invoices, round invoices, rule {n}" for n in range(500)),
        project="example.test/other",
    )
    assert injected(gateway, "how do we round invoices") == [ROUNDING]


@pytest.mark.parametrize("count", [6, 150])
@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "episode", "source": Source(session="mine")},
        {"scope": "agent:other"},
        {"expires_at": 2**33, "reviewed": False},
    ],
)
def test_what_is_not_for_this_prompt_crowds_nothing_out(gateway, monkeypatch, fields, count):
    closer = (Memory(f"Round invoices in batch {n}", topic="round invoices", **fields) for n in range(count))
    store(gateway, ROUNDING, *closer)
    if "expires_at" in fields:
        monkeypatch.setattr(recalling, "now", lambda: 2**33)
    results = gateway.recall(RecallRequest("how do we round invoices", PROJECT, session="mine")).results
    assert [result.summary for result in results] == [ROUNDING]


def test_as_many_are_fetched_as_the_caller_can_use(gateway):
    store(gateway, *(f"Billing retries a failed charge for plan {n}" for n in range(300)))
    ledger = gateway._ledger
    assert len(recalling.matches(ledger, PROJECT, "billing")) == 40
    assert len(recalling.matches(ledger, PROJECT, "billing", most=1)) == 40
    assert len(recalling.matches(ledger, PROJECT, "billing", most=200)) == 200
    assert len(recalling.matches(ledger, PROJECT, "billing charge", most=MAX_PAGE)) == 300


def test_a_store_about_one_thing(gateway):
    store(gateway, *(f"Billing retries a failed charge for plan {n}" for n in range(200)))
    assert injected(gateway, "write a haiku about the sea") == []
    assert 1 <= len(injected(gateway, "when does billing retry a failed charge?")) <= 5


def test_a_paste_neither_drowns_the_request_nor_speaks_for_it(gateway):
    store(gateway, ROUNDING, "The worker pool has four threads", "Health data is kept for a year")
    assert injected(gateway, "\n".join(["how do we round invoices?", *NOISE])) == [ROUNDING]
    assert injected(gateway, "\n".join([*NOISE, "turn this into a poem"])) == []


def test_one_telling_line_in_a_long_log(gateway):
    note = "bufio.Scanner fails with token too long on big events; use NewStreamScanner"
    store(gateway, note, ROUNDING)
    log = [*NOISE[:70], "[ERR] bufio.Scanner: token too long", *NOISE[70:]]
    assert injected(gateway, "\n".join(["what happened here?", *log])) == [note]


@pytest.mark.parametrize("query", ["amber birch cedar delta ember", "amber birch cedar delta ember fjord"])
def test_the_oldest_memory_is_found_though_all_its_words_are_common(gateway, query):
    best = "amber birch cedar delta ember"
    words, chance = [*best.split(), "fjord", "grove", "heath"], random.Random(0)
    store(gateway, best, *(f"{' '.join(chance.sample(words, 3))} n{n}" for n in range(2_000)))
    assert found(gateway, query)[0] == best


def test_a_rare_word_is_not_outvoted_by_common_ones(gateway):
    rare = "The okapi feed is rebuilt nightly"
    store(gateway, rare, *(f"Service {n} has a module with a list" for n in range(1_000)))
    assert found(gateway, "service module list for the okapi feed")[0] == rare


@pytest.mark.parametrize(
    ("arrange", "with_cues", "least_kept", "least_silence"),
    [(list, True, 0.7, 0.85), (list, False, 0.52, 0.8), (recall_cases.pooled, False, 0.46, 0.75)],
)
def test_quality_on_the_development_set(gateway, arrange, with_cues, least_kept, least_silence):
    stores = arrange(recall_cases.projects(recall_cases.DATA / "recall-dev.json", with_cues=with_cues))
    recall.load(gateway, stores)
    results = list(recall.ask(gateway, stores))
    answerable = [result for result in results if result.prompt.relevant]
    assert sum(result.kept for result in answerable) >= least_kept * len(answerable)
    assert sum(result.injected for result in answerable) <= 2 * len(answerable)
    assert recall.silence(results) >= least_silence
