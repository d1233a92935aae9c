import pytest

from afterword.capture.candidate import MAX_CAPTURED, candidate_from, note_kind, topic_of


def test_sentences_are_kept_whole_or_left_out():
    long = f"It {'really ' * MAX_CAPTURED}must never run as root."
    assert candidate_from(["fixed the deploy script", long]).text == "Fixed the deploy script."
    assert candidate_from([long]) is None


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Implemented retry with exponential backoff.", "retry with exponential backoff"),
        ("Corregí el cálculo del IVA en las facturas.", "cálculo del IVA en facturas"),
        ("From now on, always use `pnpm`.", "pnpm"),
    ],
)
def test_topic_names_the_subject(text, topic):
    assert topic_of(text) == topic


def test_topic_is_short_whatever_the_text():
    assert 0 < len(topic_of("缓存" * 1000)) <= 60


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I prefer small pull requests", "preference"),
        ("Usa siempre comillas simples", "preference"),
        ("Never push to main", "constraint"),
        ("Las migraciones deben ser reversibles", "constraint"),
        ("We switched from Jenkins to Buildkite", "decision"),
        ("Ya no usamos Jenkins", "decision"),
        ("Staging listens on port 8443", "fact"),
    ],
)
def test_note_kind(text, kind):
    assert note_kind(text) == kind
