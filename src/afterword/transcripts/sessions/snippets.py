"""Cut a message down to the part that a search is about."""

import re
import time
from collections.abc import Collection

from afterword.text.clean import one_line, shorten
from afterword.text.terms import terms
from afterword.transcripts.sessions.search import Passage

LONGEST = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_STEP = LONGEST // 2


def excerpt(passage: Passage, wanted: Collection[str]) -> str:
    """One line that says when, where and by whom."""
    return (
        f"{day(passage.at)}, {passage.transcript.harness}, {passage.speaker}: {snippet(passage.text, wanted)}"
    )


def day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds)) if seconds else "undated"


def snippet(text: str, wanted: Collection[str]) -> str:
    """The best sentence and as many whole ones after it as fit, so that a cut seldom loses a "never"."""
    if len(whole := one_line(text)) <= LONGEST:
        return whole
    sentences = list(filter(None, map(one_line, _SENTENCE_END.split(text))))
    first = _best(sentences, wanted)
    kept, last = sentences[first], first + 1
    if len(kept) > LONGEST:
        windows = [kept[start : start + LONGEST] for start in range(0, len(kept) - _STEP, _STEP)]
        start = _best(windows, wanted) * _STEP
        return ("…" if first or start else "") + shorten(kept[start:], LONGEST)
    while last < len(sentences) and len(kept) + len(sentences[last]) < LONGEST:
        kept, last = f"{kept} {sentences[last]}", last + 1
    return ("… " if first else "") + kept + (" …" if last < len(sentences) else "")


def _best(pieces: list[str], wanted: Collection[str]) -> int:
    return max(range(len(pieces)), key=lambda place: len(set(terms(pieces[place])).intersection(wanted)))
