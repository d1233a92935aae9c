"""Read the wording of a change ("now X instead of Y", "no longer"), and test it against an older claim."""

from collections.abc import Iterator
from itertools import pairwise

from afterword.base.lean_typing import NamedTuple
from afterword.conflicts.claims import (
    MOST_DETAIL,
    NUMBER,
    PLAIN,
    SCOPE,
    SETTING,
    SUBJECT,
    VALUE,
    Claim,
    Word,
    are_alike,
    is_chosen,
    is_rival_kind,
    keys_of,
    purpose,
)


class Change(NamedTuple):
    subject: list[Word]
    given_up: list[Word]
    adopted: list[Word]


def changes(note: tuple[Claim, ...]) -> Iterator[Change]:
    for claim in note:
        yield from _changes_in(claim)
    for before, after in pairwise(note):
        # "CI used to run on Jenkins; now it runs on Buildkite."
        is_contrast = before.has("FORMERLY") and after.has("NOW") and not before.keys <= after.keys
        if is_contrast and after.is_present and not before.is_negative:
            yield Change([], before.content, [])


def _changes_in(claim: Claim) -> Iterator[Change]:
    if claim.has("HEDGE") or (claim.has("WILL") and not claim.has("NOW", "GONE")):
        return
    if claim.has("GONE") or (claim.has("NOT") and claim.has("ANYMORE")):
        # In "el puerto ya no es 5433, es 6543", only what stands before the comma is given up.
        denied, instead = claim.split(",")
        is_corrected = denied.has("GONE", "ANYMORE") and instead.words[:1] == (Word("BE"),)
        yield Change([], denied.content, instead.content) if is_corrected else Change([], claim.content, [])
    elif claim.has("NOT"):
        return
    elif claim.has("INSTEAD") or (claim.has("UNLIKE") and claim.has("NOW", "SWITCH")):
        before, after = claim.split("INSTEAD" if claim.has("INSTEAD") else "UNLIKE")
        given_up, rest = _phrase(after)
        yield _between(given_up, [*before.content, *rest])
    elif claim.has("REPLACES"):
        before, after = claim.split("REPLACES")
        given_up, rest = _phrase(after)
        yield Change(rest, given_up, before.content)
    elif claim.has("REPLACE") or (claim.has("SWITCH") and claim.has("BY") and not claim.has("TO")):
        yield _replacement(claim)
    elif claim.has("SWITCH") and claim.has("TO"):
        yield _switch(claim)


def _replacement(claim: Claim) -> Change:
    """Read "A was replaced by B", "B replaced A" and "we replaced A with B"."""
    before, after = claim.split("REPLACE" if claim.has("REPLACE") else "SWITCH")
    first, rest = _phrase(after)
    if after.words and after.words[0].key in ("BY", "WITH"):
        return Change(rest, before.content, first)
    if before.content and not claim.has("WE") and not after.has("BY"):
        return Change(rest, first, before.content)
    # Without a successor, "we replaced the disks" gives nothing up.
    successor, _ = _phrase(
        after.split("WITH" if after.has("WITH") else "BY" if after.has("BY") else "FOR")[1]
    )
    subject = [word for word in [*before.content, *rest] if word not in successor]
    return Change(subject, first if successor else [], successor)


def _switch(claim: Claim) -> Change:
    """Read "moved X from A to B", "moved X to B from A" and "X moved to B"."""
    before, after = claim.split("TO")
    adopted, rest = _phrase(after)
    if after.has("FROM"):
        given_up, _ = _phrase(after.split("FROM")[1])
        return Change([word for word in [*before.content, *rest] if word not in given_up], given_up, adopted)
    keys = [word.key for word in before.words]
    # Spanish has one word for "of" and "from": the last one after the verb is "from".
    origins = [n for n, key in enumerate(keys) if key == "FROM" or (key == "OF" and "SWITCH" in keys[:n])]
    start = origins[-1] if origins else len(keys)
    return Change([*Claim(before.words[:start]).content, *rest], Claim(before.words[start:]).content, adopted)


def _phrase(claim: Claim) -> tuple[list[Word], list[Word]]:
    """The first unbroken run of content words, and the content after it."""
    run: list[Word] = []
    for word in claim.words:
        if word.kind:
            run.append(word)
        elif run and word.key not in ("OF", "THE"):
            break
    return run, claim.content[len(run) :]


def _between(given_up: list[Word], others: list[Word]) -> Change:
    """Tell the adopted value from the subject: it is like the value given up, or stands where values do."""
    kinds = {word.kind for word in given_up} - {PLAIN}
    alike = [word for word in others if word.kind in kinds and word.role != SUBJECT][:1]
    values = [word for word in others if word.role == VALUE] or others[-1:]
    first = (alike or values or given_up or [Word("")])[0]
    adopted = [word for word in others if (word.role, word.link) == (first.role, first.link)]
    if first.role == SUBJECT:
        adopted = [first]
    return Change([word for word in others if word not in adopted], given_up, adopted)


def asserted(claim: Claim) -> Claim:
    """The claim without the alternative that it turns down."""
    for marker in ("INSTEAD", "UNLIKE", *(("FROM",) if claim.has("SWITCH") else ())):
        before, after = claim.split(marker)
        turned_down, _ = _phrase(after)
        if turned_down:
            claim = Claim((*before.words, *after.words[after.words.index(turned_down[-1]) + 1 :]))
    if claim.has("SWITCH", "REPLACE", "REPLACES"):
        for change in _changes_in(claim):
            subject = (word._replace(role=SUBJECT) for word in change.subject)
            return Claim(
                (*subject, Word("USE"), *(word._replace(role=VALUE, link="USE") for word in change.adopted))
            )
    return claim


def retires(change: Change, old: Claim) -> bool:
    if not change.given_up:
        return _is_displaced(change, old)
    unshared = _unshared(change, old)
    if unshared is None:
        return False
    ours, theirs = unshared
    is_anchored = bool(keys_of(change.subject) & old.keys) or (
        not change.adopted and len(change.given_up) > 1
    )
    if not is_anchored and any((word.role, word.link) == (SCOPE, "WITH") for word in ours):
        return False  # An exception for one place: "in the docs folder".
    if not theirs:
        return True
    owners = [word for word in theirs if word.role == SUBJECT]
    if is_anchored:
        is_elaborated = all(word.role == SCOPE for word in theirs)
        return is_elaborated or (
            all(word.kind == PLAIN for word in owners) and is_chosen(change.given_up, old)
        )
    # "The docs site uses npm" may well stay true after "we now use pnpm instead of npm".
    is_own_choice = bool(owners and change.adopted) and old.has("USE")
    return not is_own_choice and _is_named(change) and is_chosen(change.given_up, old)


def unsettles(change: Change, old: Claim) -> bool:
    """Whether the older claim still picks what the change gives up, even if it is not safe to retire."""
    is_given_up_everywhere = not (change.subject or change.adopted) and keys_of(change.given_up) <= old.keys
    is_reached = is_given_up_everywhere or _unshared(change, old) is not None
    return _is_named(change) and is_reached and is_chosen(change.given_up, old)


def _is_named(change: Change) -> bool:
    """Whether what is given up identifies itself, which a bare number does not."""
    return any(not word.kind.startswith(NUMBER) for word in change.given_up)


def _unshared(change: Change, old: Claim) -> tuple[list[Word], list[Word]] | None:
    """What else each side says; None unless the old claim holds what is given up and is no neighbour."""
    adopted = keys_of(change.adopted) - keys_of(change.given_up)
    given_up = [word for word in change.given_up if word.key not in keys_of(change.adopted)]
    telling = [word for word in given_up if word.kind != PLAIN] if change.adopted else []
    if not given_up or (adopted and adopted <= old.keys) or not keys_of(telling or given_up) <= old.keys:
        return None
    known = keys_of([*change.given_up, *change.adopted]).union(*map(purpose, given_up))
    qualifiers = [*change.subject, *(word for word in given_up if word.kind == PLAIN)]
    ours = [
        word
        for word in qualifiers
        if word.key not in old.keys and (word in given_up or word.key not in known)
    ]
    theirs = [word for word in old.content if word.key not in known | keys_of(change.subject)]
    is_neighbour = (ours and theirs) or any(word.kind == SETTING for word in [*ours, *theirs])
    return None if is_neighbour or len(theirs) > MOST_DETAIL else (ours, theirs)


def _is_displaced(change: Change, old: Claim) -> bool:
    """For "CI moved to Buildkite", which does not name what it leaves."""
    subject = keys_of(change.subject) | keys_of(change.adopted)
    rest = [word for word in old.content if word.key not in subject]
    if not rest or not change.adopted or not keys_of(change.subject) <= old.keys or old.has("ADD"):
        return False
    rivals = [
        word for word in rest if word.role == VALUE and any(are_alike(word, new) for new in change.adopted)
    ]
    if not change.subject:
        rivals = [word for word in rivals if is_rival_kind(word.kind) and word.kind == change.adopted[0].kind]
    return (
        bool(rivals)
        and all(word.role == VALUE or word.key in purpose(rivals[0]) for word in rest)
        and len(rest) < 3
        and is_chosen(rest, old)
    )
