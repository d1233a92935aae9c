from afterword.memory.vocabulary import specificity
from afterword.text.terms import terms


def test_subjects_outweigh_common_and_bland_words():
    assert [specificity(term) for term in terms("okapi module fixing")] == [1.0, 0.6, 0.25]
