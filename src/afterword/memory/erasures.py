"""What is kept of an erased memory so that it stays erased: its id and hashes, but none of its words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from afterword.base.lean import digest
from afterword.memory.model import Memory
from afterword.memory.store import Erasure, Store
from afterword.redaction.redact import safe
from afterword.text.fact_id import fact_words
from afterword.text.prose import plain

FOLLOWED = "followed"  # as the source's turn, in a row that was imported without anyone asking
_CLAUSE_END = r"(?<=[:：.。!?])[*_]* "
_MOST_CLAUSES = 12  # in a run that stops before the end of its line
_FEWEST_QUOTED = 3  # words; after a purge of "test", not every text with that word is a quotation


def erasure_of(memory: Memory, earlier: Sequence[Memory], at: int) -> Erasure:
    wordings = {
        "+".join(sorted({_hashed(memory.author, fact_words(line)) for line in _lines(state.text)}))
        for state in (memory, *earlier)
    }
    return Erasure(memory.id, at, memory.project, _file_of(memory), " ".join(sorted(filter(None, wordings))))


def kept_out(store: Store, rows: Sequence[Memory], stored: Mapping[str, Memory]) -> list[str]:
    """List the ids of the rows that an import must leave out.

    What was purged by its id stays out of every import, and what went with its project stays out of a
    follower's. A line of another tool's file is also known by its words, since its id changes as it moves.
    """
    by_id = store.purged_at([row.id for row in rows])
    erasures = store.erasures() if any(row.source.digest for row in rows) else []
    by_id |= store.purged_at([erasure.memory_id for erasure in erasures])
    erased = {erasure.memory_id for erasure in erasures}
    by_line: dict[str, list[tuple[Erasure, list[str]]]] = {}
    for erasure in erasures:
        for lines in (wording.split("+") for wording in erasure.wordings.split()):
            by_line.setdefault(lines[0], []).append((erasure, lines))

    def is_erased(row: Memory) -> bool:
        is_followed = row.source.turn == FOLLOWED
        old = stored.get(row.id)
        if not old and (row.id in by_id or (is_followed and row.id in erased)):
            return True
        if not (by_line and row.source.digest) or (old and old.text == row.text):
            return False
        held = {_hashed(row.author, fact_words(run)) for run in _runs(_lines(row.text))}
        return any(
            held.issuperset(lines) and _is_same_place(row, erasure)
            for line in held
            for erasure, lines in by_line.get(line, ())
            if erasure.memory_id not in stored and (is_followed or erasure.memory_id in by_id)
        )

    return [row.id for row in rows if is_erased(row)]


class ErasedLines:
    """Finds the lines of the user's own erased memories inside other text, such as a past session's."""

    def __init__(self, erasures: Iterable[Erasure]) -> None:
        self._hashes = {line for erasure in erasures for line in erasure.wordings.replace("+", " ").split()}
        self._sizes: dict[str, set[int]] = {}  # by the hint of a line's first word
        for hint, size in re.findall(r"(\w+)\.(\d+)\.", " ".join(self._hashes)):
            self._sizes.setdefault(hint, set()).add(int(size))

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def are_in(self, *texts: str) -> bool:
        """Tell whether one is quoted word for word, as "Use port 80." is in "Remember to use port 80"."""
        return bool(self) and any(map(self._are_in, texts))

    def _are_in(self, text: str) -> bool:
        words = fact_words(" ".join(_lines(safe(text))))  # a memory is stored redacted
        return any(
            _hashed("", words[start : start + size]) in self._hashes
            for start, word in enumerate(words)
            for size in self._sizes.get(_hint(word), ())
            if size >= _FEWEST_QUOTED or size == len(words)
        )


def _is_same_place(row: Memory, erasure: Erasure) -> bool:
    return row.project in ("", erasure.project) or not erasure.project or _file_of(row) == erasure.file


def _file_of(memory: Memory) -> str:
    return digest("file", memory.source.file)[:16]


def _hashed(author: str, words: Sequence[str]) -> str:
    """Hash a line. Its hint and its length spare a search from hashing every run of a text's words."""
    return f"{_hint(''.join(words[:1]))}.{len(words)}.{digest('erased', author, ' '.join(words))[:16]}"


def _hint(word: str) -> str:
    return digest(word)[:2]  # one word in 256 has the same


def _lines(text: str) -> list[str]:
    return [plain(line) for line in text.split("\n") if any(map(str.isalnum, line))]


def _runs(lines: Iterable[str]) -> Iterator[str]:
    """Yield each run of clauses: "Ports: Use 80. Not 81." also holds "Use 80." and "Use 80. Not 81."."""
    for line in lines:
        clauses = re.split(_CLAUSE_END, line)
        for start in range(len(clauses)):
            ends = {*range(start + 1, min(start + _MOST_CLAUSES, len(clauses))), len(clauses)}
            yield from (" ".join(clauses[start:end]) for end in ends)
