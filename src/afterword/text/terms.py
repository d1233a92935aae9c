"""The one tokenizer, shared by the index, the query and the check for trivial prompts."""

from itertools import groupby, pairwise

from afterword.text.stopwords import STOP_WORDS

_VOWELS = frozenset("aeiouy")

# Each ending with the number of letters that must remain before it. Plurals are gone by then.
_INFLECTIONS = {
    ending: letters
    for letters, endings in (
        (3, "ing ed"),
        (4, "ly ando iendo ado ada ido ida aron ieron aba aban amo emo imo an en"),
        (4, "arlo arla arse erlo erla irlo irla"),
        (5, "mente alo ala ame"),
    )
    for ending in endings.split()
}
_DERIVATIONS = {
    ending: letters
    for letters, endings in (
        (4, "ation acion ate at ator ador amiento imiento er ar ir"),
        (5, "ion ment or ity idad ization izacion ize iz izar ication icacion"),
    )
    for ending in endings.split()
}
_LONGEST_ENDING = 7
# Most words can be let go after a look at their last two letters.
_INFLECTION_TAILS = {ending[-2:] for ending in _INFLECTIONS}
_DERIVATION_TAILS = {ending[-2:] for ending in _DERIVATIONS}
# Cut, each of these would turn into another everyday word of programming.
_WHOLE = frozenset(("format", "header", "folder", "container", "pointer", "counter", "provider", "linear"))

_LONGEST_TERM = 40
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_LOWER = frozenset("abcdefghijklmnopqrstuvwxyz")
_SYMBOL_NAMES = {"c++": "cpp", "c#": "csharp", "f#": "fsharp"}
# Chinese particles: a pair of characters that holds one is almost never a word.
_PARTICLES = str.maketrans("的了吗呢吧啊把", " " * 7)
#: Latin letters that have no accent to lose, but are often typed as another. The capital of "ı" is "I".
RESPELT = str.maketrans("ıłŁ", "ilL")

# The terms of recent chunks. `functools` would bring `collections` into a trivial prompt.
_cached: dict[str, tuple[str, ...]] = {}
_MOST_CACHED = 1 << 16


def fold(text: str) -> str:
    """Remove case, accents or compatibility forms."""
    return _unaccented(text).casefold()


def terms(text: str) -> list[str]:
    """Cut the text into search terms, in order and with repeats.

    Words are stemmed and stop words dropped. An identifier gives its parts and then their joined form.
    Chinese, Japanese and Korean give overlapping pairs of characters. `scripts` has the other scripts' rules.
    """
    return [term for chunk in text.split() for term in _chunk_terms(chunk)]


def plain_words(text: str) -> list[str]:
    """List the words and the parts of identifiers, folded but not stemmed, without stop words or CJK."""
    spaced = (
        text if text.isascii() else "".join([" " if is_cjk(char) else char for char in _unaccented(text)])
    )
    parts = (part.casefold() for word in _words(spaced) for part in _parts(word))
    return [part for part in parts if part not in STOP_WORDS]


def characters(found: list[str]) -> list[str]:
    """List the Chinese characters in these terms, once each. Words of like meaning often share one."""
    joined = "".join([term for term in found if not term.isascii()])
    return [char for char in dict.fromkeys(joined) if "\u3400" <= char <= "\u9fff" and char not in STOP_WORDS]


def is_cjk(character: str) -> bool:
    """Recognise a letter of Chinese, Japanese or Korean."""
    return "\u2e80" <= character <= "\ud7ff" or "\U00020000" <= character <= "\U0003ffff"


def has_other_script(text: str) -> bool:
    """Tell if any character is from the part of Unicode between Latin and CJK, where `scripts` applies."""
    return not text.isascii() and any("\u0370" <= char <= "\u17ff" for char in set(text))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", normalize("NFKD", text).translate(_ACCENTS))


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if (found := _cached.get(chunk)) is None:
        found = _cut(chunk)
        if len(_cached) >= _MOST_CACHED:
            _cached.clear()
        if len(chunk) <= _LONGEST_TERM:  # long chunks seldom come again
            _cached[chunk] = found
    return found


def _cut(chunk: str) -> tuple[str, ...]:
    if chunk.isascii():
        return _cut_words(chunk)
    chunk = _unaccented(chunk).translate(RESPELT)
    # A Greek letter or two among Latin ones is a symbol, as in "50μs".
    other = [char for char in chunk if "\u0370" <= char <= "\u17ff"]
    if len(other) <= 2 and all(char <= "\u03ff" for char in other):
        return _cut_words(chunk)
    from afterword.text import scripts

    found: list[str] = []
    for script, run in scripts.runs(chunk):
        found += scripts.run_terms(script, run) if script else _cut_words(run)
    return tuple(found)


def _cut_words(chunk: str) -> tuple[str, ...]:
    if "+" in chunk or "#" in chunk:
        for symbol, name in _SYMBOL_NAMES.items():
            chunk = chunk.replace(symbol, name).replace(symbol.upper(), name)
    found: list[str] = []
    for word in _words(chunk):
        if word.isascii():
            found += _word_terms(word)
            continue
        for cjk, run in groupby(word, is_cjk):
            found += (_pairs if cjk else _word_terms)("".join(run))
    return tuple(found)


def _words(text: str) -> list[str]:
    """Find the runs of letters and digits, with any `_` and `-` between them: "--dry-run" gives "dry-run"."""
    if text.isalnum():
        return [text]
    spaced = "".join([char if char.isalnum() or char in "_-" else " " for char in text])
    return [word for run in spaced.split() if (word := run.strip("_-"))]


def _parts(word: str) -> list[str]:
    """Split an identifier: "parseHTTPReply_v2" gives "parse", "HTTP", "Reply" and "v2"."""
    if not word.islower():
        word = "".join([f" {char}" if _starts_part(word, at) else char for at, char in enumerate(word)])
    return word.replace("_", " ").replace("-", " ").split()


def _starts_part(word: str, at: int) -> bool:
    if not (at and "A" <= word[at] <= "Z"):
        return False
    before, following = word[at - 1], word[at + 1 : at + 3]
    if "A" <= before <= "Z":
        return len(following) == 2 and _LOWER.issuperset(following)
    return before in _LOWER or "0" <= before <= "9"


def _word_terms(word: str) -> list[str]:
    if word.isalnum() and (word.islower() or word.istitle()):
        parts = [word.casefold()]
    else:
        parts = [part.casefold() for part in _parts(word)]
        if len(parts) > 1:
            parts.append("".join(parts))
    return [stem(part[:_LONGEST_TERM]) for part in parts if part not in STOP_WORDS and part.isalnum()]


def _pairs(run: str) -> list[str]:
    pairs: list[str] = []
    for piece in run.translate(_PARTICLES).split():
        pairs += map("".join, pairwise(piece)) if len(piece) > 1 else piece
    return [pair for pair in pairs if pair not in STOP_WORDS]


def stem(word: str) -> str:
    """Stem a folded word. Short words, and those with digits or other alphabets, stay as they are.

    Prompts mix English and Spanish and are too short to tell apart, so both sets of endings apply to every
    word. Cognates then meet as well: "migrations", "migrate", "migración" and "migrar" all become "migr".
    """
    if len(word) < 4 or not (word.isascii() and word.isalpha()):
        return word
    if word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if word.endswith(("ione", "ore", "dade")) and len(word) > 6:  # what a Spanish plural leaves
        word = word[:-1]
    if word[-2:] in _INFLECTION_TAILS:
        word = _strip(_strip(word, _INFLECTIONS), _INFLECTIONS)  # twice, so that "embedded" meets "embed"
    if word[-2:] in _DERIVATION_TAILS and word not in _WHOLE:
        word = _strip(word, _DERIVATIONS)
    # "date" loses its vowel to meet "dated"; "data" keeps its own, to stay apart from both.
    if (word[-1] == "e" and len(word) > 3) or (word[-1] in "ao" and len(word) > 4):
        word = word[:-1]
    return word[:-1] + "i" if word[-1] == "y" and word[-2] not in _VOWELS else word


def _strip(word: str, endings: dict[str, int]) -> str:
    for cut in range(max(3, len(word) - _LONGEST_ENDING), len(word) - 1):
        if endings.get(word[cut:], len(word)) <= cut:
            rest = word[:cut]
            if _VOWELS.isdisjoint(rest) or word.endswith("eed"):  # "string", "speed"
                return word
            return rest[:-1] if _was_doubled(rest) else rest
    return word


def _was_doubled(rest: str) -> bool:
    """Tell "logg(ing)" and "cancell(ed)" from "add(ed)" and "call(ed)"."""
    if len(rest) < 4 or rest[-1] != rest[-2]:
        return False
    return rest[-1] in "bdgmnprt" or (rest.endswith(("ell", "oll")) and len(rest) > 5)
