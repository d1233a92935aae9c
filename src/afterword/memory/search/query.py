"""Tell what a prompt asks from what was pasted along with it."""

from itertools import takewhile

from afterword.base.lean_typing import NamedTuple
from afterword.text.pasted import is_pasted
from afterword.text.stopwords import STOP_WORDS, signs, words_of
from afterword.text.terms import fold, has_other_script, is_cjk, terms

# Longer than this, prose is a pasted document: people ask at its start or its end.
_REQUEST_WORDS = 80
_PASSAGE_WORDS = 25
_WORD_EDGES = ".,;:!?¿¡()\"'`’“”"
_ONLY_ENGLISH = frozenset(("the", "and", "with", "this", "that", "how", "what", "why", "does", "you", "it"))
_TROUBLE = (
    "err",
    "fail",
    "exception",
    "fatal",
    "panic",
    "denied",
    "refused",
    "cannot",
    "not found",
    "错误",
    "失败",
)


class Query(NamedTuple):
    request: str
    """The words that the person typed."""
    pasted: list[str]
    """Logs, code and documents, in passages of about a line, without repeats."""


def parse(prompt: str) -> Query:
    """Split a prompt. People type before or after a paste, so sentences in the midst of one belong to it."""
    lines, pasted_lines = _unfence(prompt)
    start = len(lines) if len(lines) == 1 else _typed_run(lines, expected=True)
    end = len(lines) - _typed_run(lines[start:][::-1], expected=not start)
    typed = [line.split() for line in lines[:start] + lines[end:]]
    pasted_lines += lines[start:end]
    request = [word for line in typed for word in line]
    if len(request) > _REQUEST_WORDS:
        pasted_lines += map(" ".join, typed)
        short_ends = [
            word for line in (typed[0], typed[-1]) if len(line) <= _REQUEST_WORDS / 2 for word in line
        ]
        request = short_ends or request[:_PASSAGE_WORDS] + request[-_PASSAGE_WORDS:]
    passages = [passage for line in dict.fromkeys(pasted_lines) for passage in _passages(line.split())]
    return Query(" ".join(request), passages)


def prompt_terms(text: str) -> list[str]:
    """The terms to search by. Another language's stop words are loaded only for a text that shows it."""
    if not _may_be_foreign(text):
        return terms(text)
    from afterword.text.languages import subject_terms

    return subject_terms(text)


def reports_error(passage: str) -> bool:
    """True for the kind of line for whose sake a log gets pasted."""
    return any(map(passage.lower().__contains__, _TROUBLE))


def _may_be_foreign(text: str) -> bool:
    words = set(words_of(text))
    return (
        len(words & signs()) > len(words & _ONLY_ENGLISH)
        or has_other_script(text)
        or (not text.isascii() and any("ぁ" <= char <= "ゖ" or "가" <= char <= "힣" for char in set(text)))
    )


def _unfence(prompt: str) -> tuple[list[str], list[str]]:
    """The lines outside code fences and those inside, without the blank ones."""
    outside: list[str] = []
    inside: list[str] = []
    fenced = False
    for line in prompt.strip().splitlines():
        if line.lstrip().startswith("```") and line.count("```") == 1:
            fenced = not fenced
        elif line.strip():
            (inside if fenced else outside).append(line)
    return outside, inside


def _typed_run(lines: list[str], *, expected: bool) -> int:
    """How many of the first lines read like sentences. `expected`: no request has been found yet."""
    typed = (_is_typed(line, lenient=expected and at == 0) for at, line in enumerate(lines))
    return sum(takewhile(bool, typed))


def _passages(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS)]


def _is_typed(line: str, *, lenient: bool) -> bool:
    """True for a line that reads like a sentence."""
    words = line.split()
    if is_pasted(line):
        return False
    if is_cjk(line[0]) or (lenient and has_other_script(line[0])):  # vowel signs do not count as letters
        return True
    if not lenient and any(word.endswith(":") for word in words[:-1]):
        return False
    plain = list(filter(str.isalpha, (word.strip(_WORD_EDGES).replace("'", "") for word in words)))
    if lenient:
        return len(plain) >= 0.5 * len(words)
    if words[-1].endswith("?") or (len(plain) == len(words) > 1 and words[0].islower()):
        return True
    return len(plain) >= 0.75 * len(words) and sum(fold(word) in STOP_WORDS for word in plain) >= 0.25 * len(
        words
    )
