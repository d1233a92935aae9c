"""Judge whether one note retires or contradicts another, and which note a "forget that…" means.

A wrong retirement is the worst error, so each rule asks for evidence and answers no without it.
"""

from afterword.conflicts.claims import PLAIN, VERBS, claims, is_chosen
from afterword.conflicts.rivalry import are_neighbours, has_rival_values, is_denial
from afterword.conflicts.switches import asserted, changes, retires, unsettles
from afterword.text.terms import fold, terms

CLEAR_MATCH = 0.75
"""The least `matches_description` at which a memory may be forgotten without asking."""

_SIMILAR = 0.6
_MOST_CLAIMS = 4
_MOST_ASIDE = 8


def replaces(new: str, old: str) -> bool:
    """Whether the new note's wording gives up what the old note asserts, about the same subject."""
    announced = list(changes(claims(new)))
    said = claims(old) if announced else ()
    # Retiring a note that says much else would lose the rest with it.
    if not said or sum(len(claim.keys) for claim in said[1:]) > _MOST_ASIDE:
        return False
    main = asserted(said[0])
    return main.is_present and not main.is_negative and any(retires(change, main) for change in announced)


def contradicts(new: str, old: str, *, same_topic: bool = False, similarity: float | None = None) -> bool:
    """Whether both notes can hardly be true at once. `similarity` is their all-MiniLM-L6-v2 cosine."""
    ours, theirs = ([asserted(claim) for claim in claims(text)[:_MOST_CLAIMS]] for text in (new, old))
    is_close = similarity is not None and similarity >= _SIMILAR
    for other in (claim for claim in theirs if claim.is_present):
        if not other.is_negative and any(unsettles(change, other) for change in changes(claims(new))):
            return True
        for one in (claim for claim in ours if claim.is_present):
            # A later clause leans on the first for its subject, so the first ones must not be neighbours.
            is_later = one is not ours[0] or other is not theirs[0]
            if is_later and (not one.keys & other.keys or are_neighbours(ours[0], theirs[0])):
                continue
            if is_denial(one, other) or has_rival_values(one, other, ours, theirs, same_topic, is_close):
                return True
    return False


def matches_description(description: str, text: str) -> float:
    """From 0 to 1: how fully the memory is the one that "forget that <description>" means."""
    described, said = claims(description), claims(text)
    wanted = {key for claim in described for key in claim.keys}
    present = {key for claim in said for key in claim.keys}
    if not wanted or not present:
        return float(bool(description.strip()) and fold(description).strip(". ") == fold(text).strip(". "))
    found = wanted & (present | set(terms(text)))
    # The description must be nearly all there; a memory that says much more is a little less surely meant.
    score = (len(found) / len(wanted)) ** 2 * (0.7 + 0.3 * min(1.0, len(found) / len(said[0].keys)))
    missing = [word for claim in described for word in claim.content if word.key not in found]
    nearest = max(said, key=lambda claim: len(claim.keys & wanted))
    is_statement = described[0].has(*VERBS, "NOT", "WE")
    is_reversed = is_statement and described[0].is_negative != nearest.is_negative
    is_bare = is_statement and len(wanted) == 1 and len(present) > 1
    is_mention = is_bare and not is_chosen(described[0].content, asserted(said[0]))
    is_other = any(word.kind != PLAIN for word in missing) or (bool(missing) and bool(nearest.keys - wanted))
    return score * 0.7 if is_reversed or is_mention or is_other else score
