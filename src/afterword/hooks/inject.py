"""Put lines before the model, within the output limit, and keep track of what it has been given."""

from collections.abc import Iterable, Sequence

from afterword.digest import digest
from afterword.hooks import wire
from afterword.hooks.turn import Turn
from afterword.memory.render import BYTES_PER_TOKEN
from afterword.text.facts import fact_words

_ENVELOPE = 450  # the frame and the JSON around it
_LABEL_ROOM = 400  # for the labels about files, which the gateway could not count
_LEAST_ECHO_WORDS = 3


def room(turn: Turn) -> int:
    """How many bytes of lines this answer may hold."""
    budget = turn.settings.token_budget * BYTES_PER_TOKEN + _LABEL_ROOM
    return min(budget, wire.MAX_OUTPUT - _ENVELOPE - wire.MAX_MESSAGE - 100)


def fitting(lines: Sequence[str], room: int) -> list[int]:
    """The places of the whole lines that fit."""
    places = []
    for place, line in enumerate(lines):
        if (size := wire.size(line)) <= room:
            room -= size
            places.append(place)
    return places


def note_given(turn: Turn, ids: Iterable[str], texts: Iterable[str]) -> None:
    """Remember not to send these memories again, and not to capture these texts when they are repeated."""
    sentences = (fact_words(sentence) for text in texts for sentence in text.split(". "))
    echoes = [_fingerprint(words) for words in sentences if len(words) >= _LEAST_ECHO_WORDS]
    session = turn.session
    turn.keep(
        session._replace(
            shown=tuple(dict.fromkeys((*session.shown, *ids))),
            echoes=tuple(dict.fromkeys((*session.echoes, *echoes))),
        )
    )


def is_echo(turn: Turn, text: str) -> bool:
    """Whether the text repeats a sentence that was injected into this session."""
    echoes, words = set(turn.session.echoes), fact_words(text)
    lengths = {int(length) for echo in echoes if (length := echo.partition(":")[0]).isdecimal()}
    return any(
        _fingerprint(words[start : start + length]) in echoes
        for length in lengths
        for start in range(len(words) - length + 1)
    )


def _fingerprint(words: Sequence[str]) -> str:
    return f"{len(words)}:{digest(*words)[:10]}"
