"""Read a note as claims: what each clause is about, what it says of that, and what it is limited to."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice

from afterword.base.lean_typing import NamedTuple
from afterword.conflicts import words as claim_words
from afterword.text.terms import fold, is_cjk, terms

SUBJECT, VALUE, SCOPE = "subject", "value", "scope"
NUMBER, NAME, PATH, CODE, SETTING, PLAIN = "number", "name", "path", "code", "setting", "plain"
VERBS = frozenset(("USE", "BE", "DO", "OWN", "ADD"))
MOST_DETAIL = 4
"""How many more words a claim may have than another and still be taken to say the same."""
_LINKS = frozenset(("WITH", "BY", "TO", "FROM", "SWITCH", "REPLACE", "REPLACES", "INSTEAD"))
_MEASURES = (NUMBER, "day ", "frequency ", "mode ", "merge ", "quotes ")
_STORES = ("database ", "cache+", "queue ")
_NAME_ENDINGS = (".io", ".com", ".dev", ".ai", ".net")
_LONGEST_PHRASE = 4
_MOST_WORDS = 150
_MOST_CHARACTERS = 2000


class Word(NamedTuple):
    """A marker such as `NOT`, which has no kind, or a word with content."""

    key: str
    kind: str = ""
    """For one of a set of rivals, such as npm and pnpm, its line in the table."""
    role: str = ""
    link: str = ""
    """The verb or preposition that leads to it."""


class Claim(NamedTuple):
    words: tuple[Word, ...]

    @property
    def content(self) -> list[Word]:
        return [word for word in self.words if word.kind]

    @property
    def keys(self) -> set[str]:
        return {word.key for word in self.content}

    @property
    def is_negative(self) -> bool:
        return sum(word.key in ("NOT", "GONE") for word in self.words) % 2 == 1

    @property
    def is_present(self) -> bool:
        """Whether it says how things are, not how they were or might be."""
        return not self.has("PAST", "FORMERLY", "HEDGE") and (self.has("NOW") or not self.has("WILL"))

    def has(self, *markers: str) -> bool:
        return any(word.key in markers for word in self.words)

    def split(self, marker: str) -> tuple["Claim", "Claim"]:
        """The words before and after the marker's first occurrence."""
        index = next((n for n, word in enumerate(self.words) if word.key == marker), len(self.words))
        return Claim(self.words[:index]), Claim(self.words[index + 1 :])


@lru_cache(maxsize=64)
def claims(text: str) -> tuple[Claim, ...]:
    """The note's clauses, without the reasons given for them."""
    clauses: list[list[Word]] = [[]]
    is_reason = False
    words = list(islice(_words(text), _MOST_WORDS))
    for index, word in enumerate(words):
        following = [later.key for later in words[index + 1 : index + 3]]
        if word.key == "BREAK" or (word.key in (",", "AND") and _starts_clause(clauses[-1], following)):
            clauses.append([])
            is_reason = False
        elif word.key == "WHY" or is_reason:
            is_reason = bool(clauses[-1])
        elif word.key == "NOT" and words[index - 1].key in (",", "AND") and _is_whole(clauses[-1]):
            clauses[-1].append(Word("UNLIKE"))
        else:
            clauses[-1].append(word)
    return tuple(Claim(_with_roles(clause)) for clause in clauses if any(word.kind for word in clause))


def is_rival_kind(kind: str) -> bool:
    return " " in kind


def purpose(word: Word) -> set[str]:
    """What a well-known value is for: Jenkins is for CI, whether or not a note says so."""
    return set(map(_key, word.kind.partition(" ")[0].split("+"))) if is_rival_kind(word.kind) else set()


def keys_of(words: list[Word]) -> set[str]:
    return {word.key for word in words}


def is_measure(word: Word) -> bool:
    """Whether the word is a value wherever it stands, as a number or a weekday is."""
    return word.kind.startswith(_MEASURES)


def are_alike(one: Word, other: Word) -> bool:
    """Whether one value could stand in for the other."""
    kinds = {one.kind, other.kind}
    if kinds == {PLAIN}:
        return one.link == other.link
    if len(kinds) == 1:
        # "for 30 days" is a length of time, "every 6 hours" a rate.
        return {one.link, other.link} != {"FOR", "WITH"} or not one.kind.startswith(NUMBER)
    if kinds & {NAME, CODE}:
        is_tool = any(is_rival_kind(word.kind) and not is_measure(word) for word in (one, other))
        return is_tool or kinds in ({NAME, CODE}, {PATH, CODE})
    return all(kind.startswith(_STORES) for kind in kinds)


def is_chosen(value: list[Word], claim: Claim) -> bool:
    """Whether the claim picks this value ("runs on Jenkins") or just speaks of it ("the Jenkins logs")."""
    keys = keys_of(value)
    place = max((n for n, word in enumerate(claim.words) if word.key in keys), default=None)
    if place is None:
        return False
    last = claim.words[place]
    following = claim.words[place + 1] if place + 1 < len(claim.words) else Word("")
    is_modifier = bool(following.kind) and not (is_measure(following) or is_measure(last))
    is_part = following.key == "AND" or claim.words[place - 1].key in ("AND", "OF")
    is_means = (last.role, last.link) == (SCOPE, "WITH") and len(claim.keys - keys) < 3
    is_aside = last.link in ("ADD", "FROM")
    return (last.role == VALUE or is_means) and not (is_modifier or is_part or is_aside)


def _is_whole(clause: list[Word]) -> bool:
    is_fronted = bool(clause) and clause[0].key in ("WITH", "FOR", "HEDGE", "INSTEAD")
    return any(word.kind for word in clause[1:]) and not (is_fronted and Word(",") not in clause)


def _starts_clause(clause: list[Word], following: list[str]) -> bool:
    if following[:1] == ["NOT"]:
        following = following[1:]
    return _is_whole(clause) and any(
        key in ("WE", "USE", "NOW", "GONE", "DO", "SWITCH") for key in following[:1]
    )


def _with_roles(clause: list[Word]) -> tuple[Word, ...]:
    verb = next((n for n, word in enumerate(clause) if word.key in VERBS), 0)
    placed: list[Word] = []
    role, link, is_filled = SUBJECT, "", False
    for index, word in enumerate(clause):
        if word.kind:
            # A plain word after "is" is mostly a participle, with the value still to come.
            is_filled |= role == VALUE and (link, word.kind) != ("BE", PLAIN)
            is_label = index < verb and word.kind == NUMBER
            # In "published to npm" the name is a registry's, which outlives the choice of a tool.
            is_registry = link == "TO" and word.kind.startswith("dependency") and Word("SWITCH") not in clause
            placed.append(
                Word(word.key, NAME if is_label else word.kind, SCOPE if is_registry else role, link)
            )
            continue
        placed.append(word)
        if word.key == "FOR" or (word.key in _LINKS and index < verb):
            role, link = SCOPE, word.key
        elif word.key in VERBS:
            role, link = VALUE, word.key
        elif word.key in _LINKS:
            role, link = SCOPE if is_filled else VALUE, word.key
        elif word.key == "," and index < verb:
            role, link = SUBJECT, ""
    return _upright(placed, verb)


def _upright(words: list[Word], verb: int) -> tuple[Word, ...]:
    """In "Marta owns billing" and "Postgres is our database", the value comes first."""
    form = [word.key for word in words[verb : verb + 2]]
    is_named = verb == 1 and words[0].kind != SETTING
    if not (form[0] == "OWN" or (is_named and (form == ["BE", "THE"] or form == ["BE", "USE"]))):
        return tuple(words)
    name = [
        word._replace(role=VALUE, link="BE", kind=NAME if word.kind == PLAIN else word.kind)
        for word in words[:verb]
    ]
    return (*name, *(word._replace(role=SUBJECT) if word.role == VALUE else word for word in words[verb:]))


def _words(text: str) -> Iterator[Word]:
    tokens = list(_tokens(text))
    folded = [fold(token).replace("'", "").replace("’", "") for token in tokens]
    is_spanish = not set(folded).isdisjoint(claim_words.SPANISH_SIGNS.split()) or any(
        w.endswith("amos") for w in folded
    )
    markers = _markers()
    index = 0
    while index < len(tokens):
        phrases = (" ".join(folded[index : index + size]) for size in range(_LONGEST_PHRASE, 0, -1))
        phrase = next((phrase for phrase in phrases if phrase in markers), "")
        is_first = index == 0 or tokens[index - 1] == ";"
        if is_spanish and tokens[index] in ("a", "cambió") and not phrase:
            yield Word("TO" if tokens[index] == "a" else "SWITCH")
        elif not phrase or (tokens[index] == "Go" and not is_first) or (phrase == "failed" and is_first):
            yield from _content(
                tokens[index], is_first, folded[index - 1] if index else "", folded[index + 1 : index + 3]
            )
        elif markers[phrase] != "SKIP":
            yield Word(markers[phrase])
        index += phrase.count(" ") + 1


def _tokens(text: str) -> Iterator[str]:
    """Words and the punctuation that divides them. A word of inline code keeps a leading backtick."""
    text = text[:_MOST_CHARACTERS]
    if not text.isascii():
        for english, phrases in claim_words.CHINESE.items():
            for phrase in phrases.split():
                text = text.replace(phrase, f" {english} ")
        text = "".join(
            f" {b}" if is_cjk(a) != is_cjk(b) else b for a, b in zip(f" {text}", text, strict=False)
        )
    for number, piece in enumerate(text.replace("\n", " ; ").split("`")):
        for chunk in piece.split():
            if number % 2:
                yield f"`{chunk}"
                continue
            if word := chunk.lstrip("\"'“‘«(¿¡*").rstrip("\"'”’»).,;:!?？*—–"):
                yield word
            if chunk.endswith(("?", "？")):
                yield "maybe"
            if chunk.endswith((".", ";", "!", "?", "—")):
                yield ";"
            elif chunk.endswith((",", ":")):
                yield ","


def _content(token: str, is_first: bool, previous: str, following: list[str]) -> Iterator[Word]:
    word = fold(token.lstrip("`"))
    word = _pairs(claim_words.SYNONYMS).get(word, word)
    if positive := _pairs(claim_words.OPPOSITES).get(word if word.endswith("e") else word.removesuffix("s")):
        yield Word("NOT")
        word = _pairs(claim_words.SYNONYMS).get(positive, positive)
    if word.lstrip("v$€~<>=")[:1].isdigit():
        yield _number(word, following)
    elif _unit(word) and previous[-1:].isdigit():
        return
    elif word and is_cjk(word[0]):
        yield from (Word(term, PLAIN) for term in terms(word))
    elif token[0].isupper() and word.endswith(_NAME_ENDINGS) and "/" not in word:
        yield Word(word, NAME)
    elif "/" in word or "." in word:
        yield Word(word.rstrip("/"), PATH)
    elif key := _key(word) or (word if token in ("Go", "US", "IT") or token[0] == "`" else ""):
        is_name = not token.isalpha() and "-" not in token
        is_name |= any(map(str.isdigit, token)) or (
            not token.islower() and not (is_first and token.istitle())
        )
        known = _known().get(word) or _known().get(word.removesuffix("s"))
        yield Word(key, known or (CODE if token[0] == "`" else NAME if is_name else PLAIN))


def _number(word: str, following: list[str]) -> Word:
    """A number with its unit, so that "30s" equals "30 seconds" and rivals "2 minutes" but not "5 MB"."""
    word = word.lstrip("v$€~<>=").replace(",", "")
    digits = word.rstrip("abcdefghijklmnopqrstuvwxyz%-")
    unit = word[len(digits) :].lstrip("-") or "".join(following[:1])
    if measure := _unit(unit):
        short = "ms" if unit.startswith(("ms", "mil")) else "w" if unit.startswith("sem") else unit[0]
        return Word(digits + ("mo" if unit.startswith(("mon", "mes")) else short), f"{NUMBER}:{measure}")
    return Word(word.rstrip("%"), f"{NUMBER}:clock" if ":" in word or unit in ("am", "pm") else NUMBER)


def _unit(word: str) -> str:
    return next((measure for measure, units in claim_words.UNITS.items() if word in units.split()), "")


def _key(word: str) -> str:
    return "".join(terms(word)[-1:])


@cache
def _markers() -> dict[str, str]:
    tables = claim_words.MARKERS.items()
    found = {phrase.strip(): name for name, table in tables for phrase in table.replace("\n", "|").split("|")}
    return found | {";": "BREAK", ",": ","}


@cache
def _pairs(table: str) -> dict[str, str]:
    return {second: first for first, _, second in (pair.partition(":") for pair in table.split())}


@cache
def _known() -> dict[str, str]:
    lines = map(str.strip, claim_words.RIVALS.strip().splitlines())
    rivals = {word: line for line in lines for word in line.split()[1:]}
    return rivals | dict.fromkeys(claim_words.SETTINGS.split(), SETTING)
