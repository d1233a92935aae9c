"""The two ways in which claims clash: one denies the other, or they give one thing rival values."""

from afterword.conflicts.claims import (
    CODE,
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
    is_measure,
    is_rival_kind,
    keys_of,
    purpose,
)


def are_neighbours(one: Claim, other: Claim) -> bool:
    """Whether each claim has a subject that the other does not mention."""
    return all(
        any(word.role == SUBJECT and word.key not in second.keys for word in first.content)
        for first, second in ((one, other), (other, one))
    )


def is_denial(one: Claim, other: Claim) -> bool:
    """Whether a negative claim rules out all that the other says, and not just a special case of it."""
    negative, positive = (one, other) if one.is_negative else (other, one)
    if one.is_negative == other.is_negative or not negative.keys or not negative.keys <= positive.keys:
        return False
    extra = [word for word in positive.content if word.key not in negative.keys]
    if len(extra) > MOST_DETAIL or any(word.kind == SETTING for word in extra):
        return False
    return not extra or len(negative.keys) > 1 or is_chosen(negative.content, positive)


def has_rival_values(
    one: Claim, other: Claim, note: list[Claim], other_note: list[Claim], same_topic: bool, is_close: bool
) -> bool:
    """Whether the claims, each from its note, differ in a value and in nothing that could explain it."""
    ours, theirs = _unmentioned(one, other_note), _unmentioned(other, note)
    pairs = [(a, b) for a in ours for b in theirs if _is_value(a) and _is_value(b) and are_alike(a, b)]
    if not pairs or one.is_negative or other.is_negative:
        return False
    a, b = max(pairs, key=lambda pair: (pair[0].kind != PLAIN, pair[0].kind == pair[1].kind))
    ours, theirs = _besides(a, ours), _besides(b, theirs)
    extra = [*ours, *theirs]
    shared = [word for word in one.content if word.key in other.keys]
    is_number = a.kind.startswith(NUMBER)
    is_known = is_rival_kind(a.kind) and a.kind == b.kind
    if any(word.kind == SETTING for word in extra) or (
        not is_number and (one.has("ADD") or other.has("ADD"))
    ):
        return False
    if ours and theirs:
        if not (is_number or is_known) or _places(one, ours) & _places(other, theirs):
            return False
        is_parallel = {word.role for word in ours} & {word.role for word in theirs} - {VALUE}
        is_reworded = is_close and (is_known or bool(shared))
        return is_reworded or (not is_parallel and len(shared) > (0 if same_topic else len(extra)))
    if len(extra) > MOST_DETAIL:
        return False
    is_related = same_topic or is_close
    if is_number:
        return bool(shared) and (is_related or all(word.role == VALUE for word in extra))
    if is_known:
        return bool(shared) or is_related or all(word.role != SUBJECT for word in extra)
    return _are_exclusive(a, b, shared, extra, is_related)


def _are_exclusive(a: Word, b: Word, shared: list[Word], extra: list[Word], is_related: bool) -> bool:
    """Whether the wording leaves room for only one of two values that no table knows to be rivals."""
    # "CI runs the linter" and "CI runs the tests" are both true; so are "uses Stripe" and "uses Twilio",
    # unless both say what for.
    is_open = "USE" in (a.link, b.link) and not any(word.role == SCOPE for word in shared)
    if not shared or is_open or "DO" in (a.link, b.link):
        return False
    if a.kind == PLAIN:
        is_named = a.link != "BE" or any(word.role == VALUE for word in shared)
        return is_named and not extra and (a.link == "USE" or is_related or len(shared) > 1)
    return all(word.role == SCOPE for word in extra)


def _unmentioned(claim: Claim, note: list[Claim]) -> list[Word]:
    mentions = [word for other in note for word in other.content]
    anywhere = keys_of(mentions)
    # In "deploy with `make deploy`", the command is not mentioned just because the verb is.
    as_value = keys_of([word for word in mentions if word.role != SUBJECT or word.kind == CODE])
    return [word for word in claim.content if word.key not in (as_value if word.kind == CODE else anywhere)]


def _is_value(word: Word) -> bool:
    return (
        word.role == VALUE
        or is_measure(word)
        or ((word.role, word.link) == (SCOPE, "WITH") and word.kind != PLAIN)
    )


def _besides(value: Word, words: list[Word]) -> list[Word]:
    """The words that are neither the value, part of its name, nor implied by it."""
    others = [word for word in words if word != value and word.key not in purpose(value)]
    if is_measure(value):
        return others
    return [word for word in others if (word.role, word.link) != (VALUE, value.link)]


def _places(claim: Claim, words: list[Word]) -> set[tuple[str, str]]:
    """Where the words stand. Neighbours differ in the same place: "read timeout", "connect timeout"."""
    places = set()
    for earlier, word, later in zip(
        (Word(""), *claim.words), claim.words, (*claim.words[1:], Word("")), strict=False
    ):
        if word not in words:
            continue
        if later.kind == NUMBER:
            places.add(("before", NUMBER))
        if word.role == SCOPE:
            places.add((SCOPE, word.link))
        if word.role != VALUE and later.key:
            places.add(("before", later.key))
        if word.role != VALUE and (earlier.kind or earlier.key == "OF"):
            places.add(("after", earlier.key))
    return places
