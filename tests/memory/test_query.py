from hypothesis import given
from hypothesis import strategies as st

from afterword.memory.query import parse

LOG = [
    "2025-03-04T10:12:44Z ERROR pool exhausted",
    "We could not get a connection from the pool in time.",
    "    at Pool.acquire (pool.js:88:7)",
]


def test_one_line_is_all_request():
    assert parse("  error[E0658]: x = {1};  ") == ("error[E0658]: x = {1};", [])


def test_the_request_comes_before_or_after_a_log():
    assert parse("\n".join(["why does this happen", *LOG])).request == "why does this happen"
    assert parse("\n".join([*LOG, "", "这是为什么"])).request == "这是为什么"


def test_a_terse_request_after_a_log_that_opens_like_a_sentence():
    assert parse("\n".join(["Starting the server", *LOG, "fix invoice rounding"])).request.endswith(
        "rounding"
    )


def test_a_sentence_inside_a_log_belongs_to_the_log():
    assert parse("\n".join(["look", *LOG])).pasted == [" ".join(line.split()) for line in LOG]


def test_fenced_text_is_pasted_even_if_it_reads_like_prose():
    query = parse("fix this\n```\nthe cache is cold\n```\nand then add a test for it")
    assert query == ("fix this and then add a test for it", ["the cache is cold"])


def test_a_repeated_line_counts_once():
    assert len(parse("\n".join(["help", *[LOG[0]] * 50])).pasted) == 1


def test_a_long_document_is_not_the_request():
    paragraph = "and so it goes on for a while " * 30
    assert parse(f"shorten the text below\n{paragraph}\n{paragraph}").request == "shorten the text below"
    words = parse(f"first {paragraph} last").request.split()
    assert (words[0], words[-1], len(words)) == ("first", "last", 50)


@given(st.text("ab1 \n\t`{:缓"))
def test_no_word_is_invented(prompt):
    query = parse(prompt)
    assert set(" ".join([query.request, *query.pasted]).split()) <= set(prompt.split())
