"""Terms and fact ids are stored, so their string methods must do just what these expressions define."""

import re
import unicodedata
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from afterword.text import terms
from afterword.text.fact_id import fact_words

WORD = re.compile(r"[^\W_]+(?:[_-]+[^\W_]+)*")
PART_BOUNDARY = re.compile(r"[_-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z][a-z])")
TEXTS = (
    st.text() | st.text("abzABZ09_-- .*+#éÉßǅİ²٣ª漢\u0301\n", max_size=40) | st.text("abAB1_-", max_size=12)
)


def defined_parts(word):
    return [part for part in PART_BOUNDARY.split(word) if part]


@given(TEXTS)
def test_words_and_their_parts_are_as_defined(text):
    assert terms._words(text) == WORD.findall(text)
    for word in WORD.findall(text):
        assert terms._parts(word) == defined_parts(word)


@given(TEXTS)
def test_terms_are_as_defined(text):
    found = terms.terms(text), terms.plain_words(text)
    with mock.patch.multiple(terms, _words=WORD.findall, _parts=defined_parts, _cached={}):
        assert found == (terms.terms(text), terms.plain_words(text))


@given(TEXTS)
def test_a_fact_is_read_in_its_compatibility_form(text):
    assert fact_words(text) == fact_words(unicodedata.normalize("NFKC", text))
