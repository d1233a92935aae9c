"""One light stemmer for English and Spanish.

Prompts mix the two and are too short to tell apart, so both sets of endings apply to every word. Cognates
then meet as well: "migrations", "migrate", "migración" and "migrar" all become "migr".
"""

_VOWELS = frozenset("aeiouy")


def _endings(keeping: dict[int, str]) -> dict[str, int]:
    return {ending: letters for letters, endings in keeping.items() for ending in endings.split()}


# Each ending with the number of letters that must remain before it. Plurals are gone by then.
_INFLECTIONS = _endings(
    {
        3: "ing ed",
        4: "ly ando iendo ado ada ido ida aron ieron aba aban amo emo imo an en "
        "arlo arla arse erlo erla irlo irla",
        5: "mente alo ala ame",
    }
)
_DERIVATIONS = _endings(
    {
        4: "ation acion ate at ator ador amiento imiento er ar ir",
        5: "ion ment or ity idad ization izacion ize iz izar ication icacion",
    }
)
_LONGEST_ENDING = 7
# Most words can be let go after a look at their last two letters.
_INFLECTION_TAILS = {ending[-2:] for ending in _INFLECTIONS}
_DERIVATION_TAILS = {ending[-2:] for ending in _DERIVATIONS}
# Cut, each of these would turn into another everyday word of programming.
_WHOLE = frozenset(("format", "header", "folder", "container", "pointer", "counter", "provider", "linear"))


def stem(word: str) -> str:
    """The stem of a folded word. Short words, and those with digits or other alphabets, stay as they are."""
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
    """True for "logg(ing)" and "cancell(ed)", false for "add(ed)" and "call(ed)"."""
    if len(rest) < 4 or rest[-1] != rest[-2]:
        return False
    return rest[-1] in "bdgmnprt" or (rest.endswith(("ell", "oll")) and len(rest) > 5)
