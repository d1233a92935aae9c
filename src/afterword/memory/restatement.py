"""Whether two notes state one fact in different words.

Both notes are kept whatever this says. It only spares the start block a repeat, so doubt counts as no.
"""

from functools import lru_cache

from afterword.text.terms import fold, terms

_SHARE_OF_SHORTER, _SHARE_OF_LONGER = 0.65, 0.4
_LEAST_SHARED = 3
_NEGATIONS = frozenset(("no", "not", "never", "dont", "doesnt", "cannot", "cant", "nunca", "jamas"))


def restates(first: str, second: str) -> bool:
    """True for "Use pnpm to install packages" and "Packages are installed with pnpm here"."""
    one, other = sorted((_terms(first), _terms(second)), key=len)
    shared = set(one).intersection(other)
    if len(shared) < max(_LEAST_SHARED, _SHARE_OF_SHORTER * len(one), _SHARE_OF_LONGER * len(other)):
        return False
    own, others = ([term for term in side if term not in shared] for side in (one, other))
    if any(char.isdigit() for term in own + others for char in term) or denies(first) != denies(second):
        return False
    # One sentence with a word swapped is two facts: "staging runs on…" and "production runs on…".
    is_same_sentence = [term for term in one if term in shared] == [term for term in other if term in shared]
    return not (is_same_sentence and _gaps(one, shared) & _gaps(other, shared))


@lru_cache(maxsize=512)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(text)))


def _gaps(side: tuple[str, ...], shared: set[str]) -> set[int]:
    """Where it has terms of its own, each place given as the number of shared terms before it."""
    return {len(shared.intersection(side[:place])) for place, term in enumerate(side) if term not in shared}


def denies(text: str) -> bool:
    """Tell whether the text holds a negation, such as "never" or "isn't"."""
    words = [word.strip(".;:!?") for word in fold(text).replace("’", "'").replace(",", " ").split()]
    return any(word in _NEGATIONS or word.endswith("n't") for word in words)
