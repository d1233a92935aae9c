"""Tell what a prompt asks from what was pasted along with it."""

from typing import NamedTuple

from afterword.text.terms import is_cjk, terms

# Longer than this, prose is a pasted document: people ask at its start or its end.
_REQUEST_WORDS = 80
_PASSAGE_WORDS = 25
_WORD_EDGES = ".,;:!?¿¡()\"'`’“”"
_MACHINE_OPENINGS = ("error", "warn", "fatal", "info", "debug", "note:", "traceback", "caused by", "panic:")


class Query(NamedTuple):
    request: str
    """The words that the person typed."""
    pasted: list[str]
    """Logs, code and documents, in passages of about a line, without repeats."""


def parse(prompt: str) -> Query:
    lines = prompt.strip().splitlines()
    typed: list[str] = []
    pasted: list[str] = []
    fenced = False
    for number, line in enumerate(lines):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            fenced = not fenced
        elif not fenced and (len(lines) == 1 or _is_typed(line, at_edge=number in (0, len(lines) - 1))):
            typed += line.split()
        else:
            pasted += _passages(line.split())
    if len(typed) > _REQUEST_WORDS:
        edge = _PASSAGE_WORDS
        pasted += _passages(typed[edge:-edge])
        del typed[edge:-edge]
    request = " ".join(typed)
    return Query(request, list(dict.fromkeys(pasted)))


def _passages(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in range(0, len(words), _PASSAGE_WORDS)]


def _is_typed(line: str, *, at_edge: bool) -> bool:
    """True for a line that reads like a sentence. The first and last lines get the benefit of the doubt."""
    words = line.split()
    if not words or line[0] in " \t[{<$>" or line.rstrip()[-1] in "{};":
        return False
    if is_cjk(line[0]):
        return True
    opening = words[0]
    if opening[0].isdigit() and len(opening) > 3:  # a timestamp, not a list's number
        return False
    if opening.endswith(("Error:", "Exception:")) or line.lower().startswith(_MACHINE_OPENINGS):
        return at_edge and opening.isalpha() and opening.islower()
    plain = [word for word in words if word.strip(_WORD_EDGES).replace("'", "").isalpha()]
    if at_edge:
        return len(plain) >= 0.5 * len(words)
    return len(plain) >= 0.75 * len(words) and sum(not terms(word) for word in plain) >= 0.25 * len(words)
