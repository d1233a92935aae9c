from afterword.memory.search.synonyms import SYNONYMS
from afterword.memory.search.vocabulary import is_routine, specificity, synonyms
from afterword.text.stem import stem
from afterword.text.terms import terms


def test_subjects_outweigh_ordinary_common_and_bland_words():
    weights = [specificity(term) for term in terms("deadlock okapi module fixing")]
    assert weights == sorted(set(weights), reverse=True)


def test_synonyms_cross_languages():
    assert set(terms("despliegue 部署")) <= set(synonyms(*terms("deployments")))
    assert synonyms("okapi") == []


def test_every_word_in_the_table_is_one_term_and_finds_its_group():
    for line in SYNONYMS.strip().splitlines():
        group = {stem(word) for word in line.split()}
        for word in line.split():
            (term,) = terms(word)
            assert group <= {term, *synonyms(term)}, word


def test_routine_requests():
    assert [is_routine(term) for term in terms("renaming explica 注释 deploy")] == [True, True, True, False]
