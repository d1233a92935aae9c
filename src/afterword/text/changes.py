"""Judge whether one note retires or contradicts another, and which note a "forget that…" means.

A wrong retirement is the worst error, so each rule asks for evidence and answers no without it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from afterword.text.claims import (
    CODE,
    NAME,
    NUMBER,
    PATH,
    PLAIN,
    SCOPE,
    SETTING,
    SUBJECT,
    VALUE,
    VERBS,
    Claim,
    Word,
    claims,
    is_rival_kind,
    purpose,
)
from afterword.text.terms import fold, terms

CLEAR_MATCH = 0.75
"""The least `matches_description` at which a memory may be forgotten without asking."""

_SIMILAR = 0.6
_MOST_CLAIMS = 4
_MOST_ASIDE = 8
_MOST_DETAIL = 4


class _Change(NamedTuple):
    subject: list[Word]
    given_up: list[Word]
    adopted: list[Word]


def replaces(new: str, old: str) -> bool:
    """Whether the new note's wording gives up what the old note asserts, about the same subject."""
    said = claims(old)
    # Retiring a note that says much else would lose the rest with it.
    if not said or sum(len(claim.keys) for claim in said[1:]) > _MOST_ASIDE:
        return False
    asserted = _asserted(said[0])
    if asserted.is_negative or asserted.has("PAST", "HEDGE"):
        return False
    return any(_retires(change, asserted) for claim in claims(new) for change in _changes(claim))


def contradicts(new: str, old: str, *, same_topic: bool = False, similarity: float | None = None) -> bool:
    """Whether both notes can hardly be true at once. `similarity` is their all-MiniLM-L6-v2 cosine."""
    ours, theirs = ([_asserted(claim) for claim in claims(text)[:_MOST_CLAIMS]] for text in (new, old))
    is_close = similarity is not None and similarity >= _SIMILAR
    for one in ours:
        for other in theirs:
            if one.has("PAST", "HEDGE") or other.has("PAST", "HEDGE"):
                continue
            # A later clause leans on the first for its subject, so the first ones must not be neighbours.
            if (one is not ours[0] or other is not theirs[0]) and not _is_self_contained(
                one, other, ours[0], theirs[0]
            ):
                continue
            if one.is_negative != other.is_negative:
                if _is_denial(one, other):
                    return True
            elif not one.is_negative and _has_rival_values(one, other, ours, theirs, same_topic, is_close):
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
    is_reversed = described[0].has(*VERBS, "NOT", "WE") and described[0].is_negative != nearest.is_negative
    is_mention = (
        len(wanted) == 1 and len(present) > 1 and not _is_chosen(described[0].content, _asserted(said[0]))
    )
    is_other = any(word.kind != PLAIN for word in missing) or (bool(missing) and bool(nearest.keys - wanted))
    return score * 0.7 if is_reversed or is_mention or is_other else score


def _changes(claim: Claim) -> Iterator[_Change]:
    if claim.has("HEDGE"):
        return
    if claim.has("GONE") or (claim.has("NOT") and claim.has("ANYMORE")):
        yield _Change([], claim.content, [])
    elif claim.has("NOT"):
        return
    elif claim.has("INSTEAD") or (claim.has("UNLIKE") and claim.has("NOW", "SWITCH")):
        before, after = claim.split("INSTEAD" if claim.has("INSTEAD") else "UNLIKE")
        given_up, rest = _phrase(after)
        yield _between(given_up, [*before.content, *rest])
    elif claim.has("REPLACES"):
        before, after = claim.split("REPLACES")
        given_up, rest = _phrase(after)
        yield _Change(rest, given_up, before.content)
    elif claim.has("REPLACE") or (claim.has("SWITCH") and claim.has("BY") and not claim.has("TO")):
        before, after = claim.split("REPLACE" if claim.has("REPLACE") else "SWITCH")
        first, rest = _phrase(after)
        if after.words and after.words[0].key in ("BY", "WITH"):
            yield _Change(rest, before.content, first)
        elif not before.content or after.has("WITH", "BY", "FOR"):
            change = _between(first, rest) if rest else _Change([], first, [])
            yield (
                change._replace(subject=[*before.content, *change.subject])
                if rest
                else _Change([], first, before.content)
            )
    elif claim.has("SWITCH") and claim.has("TO"):
        yield _switch(claim)


def _switch(claim: Claim) -> _Change:
    """Read "moved X from A to B", "moved X to B from A" and "X moved to B"."""
    before, after = claim.split("TO")
    adopted, rest = _phrase(after)
    if after.has("FROM"):
        given_up, _ = _phrase(after.split("FROM")[1])
        return _Change([word for word in [*before.content, *rest] if word not in given_up], given_up, adopted)
    keys = [word.key for word in before.words]
    # Spanish has one word for "of" and "from": the last one after the verb is "from".
    origins = [n for n, key in enumerate(keys) if key == "FROM" or (key == "OF" and "SWITCH" in keys[:n])]
    start = origins[-1] if origins else len(keys)
    return _Change(
        [*Claim(before.words[:start]).content, *rest], Claim(before.words[start:]).content, adopted
    )


def _phrase(claim: Claim) -> tuple[list[Word], list[Word]]:
    """The first unbroken run of content words, and the content after it."""
    run: list[Word] = []
    for word in claim.words:
        if word.kind:
            run.append(word)
        elif run and word.key not in ("OF", "THE"):
            break
    return run, claim.content[len(run) :]


def _between(given_up: list[Word], others: list[Word]) -> _Change:
    """Tell the adopted value from the subject: it is like the value given up, or stands where values do."""
    kinds = {word.kind for word in given_up} - {PLAIN}
    alike = [word for word in others if word.kind in kinds and word.role != SUBJECT][:1]
    values = [word for word in others if word.role == VALUE] or others[-1:]
    first = (alike or values or given_up or [Word("")])[0]
    adopted = [word for word in others if (word.role, word.link) == (first.role, first.link)]
    if first.role == SUBJECT:
        adopted = [first]
    return _Change([word for word in others if word not in adopted], given_up, adopted)


def _asserted(claim: Claim) -> Claim:
    """The claim without the alternative that it turns down."""
    for marker in ("INSTEAD", "UNLIKE", *(("FROM",) if claim.has("SWITCH") else ())):
        before, after = claim.split(marker)
        turned_down, _ = _phrase(after)
        if turned_down:
            claim = Claim((*before.words, *after.words[after.words.index(turned_down[-1]) + 1 :]))
    if claim.has("SWITCH", "REPLACE", "REPLACES"):
        for change in _changes(claim):
            subject = (word._replace(role=SUBJECT) for word in change.subject)
            return Claim(
                (*subject, Word("USE"), *(word._replace(role=VALUE, link="USE") for word in change.adopted))
            )
    return claim


def _retires(change: _Change, old: Claim) -> bool:
    adopted = _keys(change.adopted) - _keys(change.given_up)
    given_up = [word for word in change.given_up if word.key not in _keys(change.adopted)]
    if adopted and adopted <= old.keys:
        return False
    if not change.given_up:
        return _is_displaced(change, old)
    telling = [word for word in given_up if word.kind != PLAIN] if change.adopted else []
    if not given_up or not _keys(telling or given_up) <= old.keys:
        return False
    known = _keys([*change.given_up, *change.adopted]).union(*map(purpose, given_up))
    ours = [word for word in change.subject if word.key not in known | old.keys]
    theirs = [word for word in old.content if word.key not in known | _keys(change.subject)]
    if (
        (ours and theirs)
        or any(word.kind == SETTING for word in [*ours, *theirs])
        or len(theirs) > _MOST_DETAIL
    ):
        return False
    if not theirs:
        return True
    is_anchored = bool(_keys(change.subject) & old.keys) or (not change.adopted and len(given_up) > 1)
    if is_anchored and any(word.role == SUBJECT and word.kind != PLAIN for word in theirs):
        return False
    if not is_anchored and all(word.kind.startswith(NUMBER) for word in given_up):
        return False
    return _is_chosen(change.given_up, old) or (is_anchored and all(word.role == SCOPE for word in theirs))


def _is_chosen(value: list[Word], claim: Claim) -> bool:
    """Whether the claim picks this value ("runs on Jenkins"), and does not just speak of it ("the Jenkins logs")."""
    keys = _keys(value)
    places = [n for n, word in enumerate(claim.words) if word.key in keys]
    if not places:
        return False
    last = claim.words[places[-1]]
    neighbours = claim.words[places[-1] + 1 : places[-1] + 2]
    modifies = any(word.kind and not word.kind.startswith(NUMBER) for word in neighbours)
    is_listed = any(
        word.key in ("AND", "OF") for word in claim.words[max(0, places[-1] - 1) : places[-1] + 2]
    )
    is_value = last.role == VALUE or (
        last.role == SCOPE and last.link == "WITH" and len(claim.keys - keys) < 3
    )
    return (
        is_value
        and last.link not in ("ADD", "FROM")
        and not (modifies and not last.kind.startswith(NUMBER))
        and not is_listed
    )


def _is_displaced(change: _Change, old: Claim) -> bool:
    """For "CI moved to Buildkite", which does not name what it leaves."""
    subject = _keys(change.subject) | _keys(change.adopted)
    rest = [word for word in old.content if word.key not in subject]
    if not rest or not change.adopted or not _keys(change.subject) <= old.keys or old.has("ADD"):
        return False
    rivals = [
        word for word in rest if word.role == VALUE and any(_are_alike(word, new) for new in change.adopted)
    ]
    if not change.subject:
        rivals = [word for word in rivals if is_rival_kind(word.kind) and word.kind == change.adopted[0].kind]
    return (
        bool(rivals)
        and all(word.role == VALUE or word.key in purpose(rivals[0]) for word in rest)
        and len(rest) < 3
        and _is_chosen(rest, old)
    )


def _is_self_contained(one: Claim, other: Claim, first: Claim, other_first: Claim) -> bool:
    subjects = [
        {word.key for word in claim.content if word.role == SUBJECT} for claim in (first, other_first)
    ]
    are_neighbours = subjects[0] - other_first.keys and subjects[1] - first.keys
    return bool(one.keys & other.keys) and not are_neighbours


def _is_denial(one: Claim, other: Claim) -> bool:
    """Whether the negative claim rules out all that the other says, and not just a special case of it."""
    negative, positive = (one, other) if one.is_negative else (other, one)
    if not negative.keys or not negative.keys <= positive.keys:
        return False
    extra = [word for word in positive.content if word.key not in negative.keys]
    if len(extra) > _MOST_DETAIL or any(word.kind == SETTING for word in extra):
        return False
    return not extra or len(negative.keys) > 1 or _is_chosen(negative.content, positive)


def _has_rival_values(
    one: Claim, other: Claim, note: list[Claim], other_note: list[Claim], same_topic: bool, is_close: bool
) -> bool:
    ours = [word for word in one.content if not any(word.key in claim.keys for claim in other_note)]
    theirs = [word for word in other.content if not any(word.key in claim.keys for claim in note)]
    pairs = [(a, b) for a in ours for b in theirs if _is_value(a) and _is_value(b) and _are_alike(a, b)]
    if not pairs:
        return False
    a, b = max(pairs, key=lambda pair: (pair[0].kind != PLAIN, pair[0].kind == pair[1].kind))
    is_number = a.kind.startswith(NUMBER)
    is_known = is_rival_kind(a.kind) and a.kind == b.kind
    if not is_number and (one.has("ADD") or other.has("ADD")):
        return False
    ours, theirs = _besides(a, ours), _besides(b, theirs)
    shared = one.keys & other.keys
    if any(word.kind == SETTING for word in [*ours, *theirs]):
        return False
    if ours and theirs:
        is_neighbour = {word.role for word in ours} & {word.role for word in theirs} - {VALUE}
        is_reworded = is_close or (same_topic and bool(shared)) or len(shared) > len(ours) + len(theirs)
        return is_reworded and not is_neighbour and a.kind != PLAIN
    extra = ours or theirs
    if len(extra) > _MOST_DETAIL or (
        is_number and any(word.role != VALUE for word in extra) and not (is_close or same_topic)
    ):
        return False
    if is_number:
        return bool(shared)
    if is_known:
        return bool(shared) or all(word.role != SUBJECT for word in extra) or same_topic or is_close
    # "The API uses Redis" and "The API uses Stripe" are both true, unless both say what for.
    is_open = "USE" in (a.link, b.link) and not any(
        word.role == SCOPE and word.key in shared for word in one.content
    )
    if a.kind == PLAIN == b.kind:
        return (
            bool(shared) and not extra and not is_open and (a.link == "USE" or same_topic or len(shared) > 1)
        )
    return bool(shared) and (
        same_topic or is_close or not (is_open or any(word.role == SUBJECT for word in extra))
    )


def _is_value(word: Word) -> bool:
    is_measure = word.kind.startswith((NUMBER, "day ", "frequency ", "mode ", "merge ", "quotes "))
    return (
        word.role == VALUE
        or (word.role == SCOPE and word.link == "WITH" and word.kind != PLAIN)
        or is_measure
    )


def _besides(value: Word, words: list[Word]) -> list[Word]:
    """The words that are neither the value, part of its name, nor implied by it."""
    return [
        word
        for word in words
        if word != value
        and word.key not in purpose(value)
        and not (
            word.role == value.role == VALUE and word.link == value.link and not value.kind.startswith(NUMBER)
        )
    ]


def _are_alike(one: Word, other: Word) -> bool:
    if one.kind == other.kind:
        return one.kind != PLAIN or one.link == other.link
    open_kinds = [word.kind in (NAME, CODE) for word in (one, other)]
    closed = other if open_kinds[0] else one
    is_tool = is_rival_kind(closed.kind) and not closed.kind.startswith(("day ", "frequency ", "mode "))
    return all(open_kinds) or (
        any(open_kinds) and (is_tool or (closed.kind == PATH and CODE in (one.kind, other.kind)))
    )


def _keys(words: list[Word]) -> set[str]:
    return {word.key for word in words}
