"""Terms for the scripts that are neither Latin nor CJK.

The rules go by script alone, since one word does not tell Russian from Ukrainian, and index and query must
agree on it. Affixes come off again and again, so that a word and its longer forms end at the same stem even
where that is not their root. The output is stored: a change needs a migration that indexes again.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise

from afterword.base.lean import NamedTuple

_LONGEST = 40
_SHORTEST_STEM = 3
_BLOCKS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u052f", "cyrillic"),
    ("\u0590", "\u05ff", "hebrew"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "devanagari"),
    ("\u0980", "\u09ff", "bengali"),
    ("\u0a00", "\u0dff", "indic"),
    ("\u0e00", "\u0eff", "unspaced"),  # Thai and Lao
    ("\u1000", "\u109f", "unspaced"),  # Burmese
    ("\u1780", "\u17ff", "unspaced"),  # Khmer
)
# Vowel points, the stretching stroke and the dot under borrowed sounds: writers may leave them all out.
_OPTIONAL = (*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7, *range(0x64B, 0x660), 0x670)
_SPELLING = {
    **dict.fromkeys((*_OPTIONAL, 0x640, 0x93C, 0x9BC, 0x200D)),
    **str.maketrans("ךםןףץ", "כמנפצ"),
    **str.maketrans("آأإٱؤئىیةۀک", "ااااويييههك"),
    0x901: 0x902,  # two ways to mark a nasal vowel in Hindi
}
# A letter with the vowels that are written before, around and after it.
_CLUSTER = "[เ-ไເ-ໄ]?.[ะ-ฺๅ็-๎ະ-ຼ່-ໍ\u102b-\u103e\u17b6-\u17d3]*"


class _Affixes(NamedTuple):
    endings: str = ""
    beginnings: str = ""
    shortest: int = _SHORTEST_STEM
    longest: int = _LONGEST
    """A longer stem is cut, which takes care of the suffixes that make one word from another."""


# Longer affixes come first, spelt as `normal` leaves them.
_AFFIXES = {
    "cyrillic": _Affixes(
        "ого его ся сь ть ти ов ев ів ам ям ах ях ом ем им ым их ых ют ет а е и о у ы ь э ю я і є", longest=7
    ),
    "greek": _Affixes("ουν ων οσ ησ ασ εσ υσ ισ α ε η ι ο υ ω", longest=7),
    "arabic": _Affixes("ها ان ات ون ين ه ي ا", "كال فال ال و ب ل"),
    "hebrew": _Affixes("ימ ות ה ת י ו", "ו ה ב ל מ ש כ"),
    "devanagari": _Affixes("ियों ियां ाओं ाएं ों ें ां ा ि ी ु ू े ो", shortest=2),
    "bengali": _Affixes("গুলো গুলি দের ের কে টি টা া ি ী ে"),
}


@cache
def script_of(character: str) -> str:
    """The script of a letter or a mark, or nothing for any that this module leaves to `terms`."""
    for first, last, name in _BLOCKS:
        if first <= character <= last and unicodedata.category(character)[0] in "LM":
            return name
    return ""


def normal(text: str) -> str:
    """Folded text without the differences of spelling that readers overlook."""
    return text.translate(_SPELLING)


def runs(text: str) -> Iterator[tuple[str, str]]:
    """The stretches of one script, each after the script's name."""
    for script, run in groupby(normal(text), _script_in_block):
        yield script, "".join(run)


def run_terms(script: str, run: str) -> list[str]:
    if script != "unspaced":
        return [_stem(run.casefold()[:_LONGEST], script)] if any(map(str.isalpha, run)) else []
    found = clusters(run)
    if len(found) == 1:
        return found
    # A cluster of three characters is often a word by itself.
    return [*map("".join, pairwise(found)), *(cluster for cluster in found if len(cluster) > 2)]


def clusters(run: str) -> list[str]:
    """The pieces of a script without spaces that no word boundary can fall inside."""
    return [cluster[: _LONGEST // 2] for cluster in re.findall(_CLUSTER, run)]


def _script_in_block(character: str) -> str:
    return script_of(character) if "\u0370" <= character <= "\u17ff" else ""  # keeps the cache small


def _stem(word: str, script: str) -> str:
    if script not in _AFFIXES:
        return word
    affixes = _AFFIXES[script]
    endings, beginnings = _split(affixes.endings), _split(affixes.beginnings)
    while beginning := _affix(word, beginnings, affixes.shortest, at_end=False):
        word = word[len(beginning) :]
    word = _without_endings(word, endings, affixes.shortest)
    if script == "cyrillic" and len(word) > 4 and word.endswith(("ок", "ек")):
        word = word[:-2] + "к"  # "ошибок" has a vowel that "ошибка" lacks
    return _without_endings(word[: affixes.longest], endings, affixes.shortest)


def _without_endings(word: str, endings: tuple[str, ...], shortest: int) -> str:
    while ending := _affix(word, endings, shortest, at_end=True):
        word = word[: -len(ending)]
    return word


def _affix(word: str, affixes: tuple[str, ...], shortest: int, *, at_end: bool) -> str:
    has = word.endswith if at_end else word.startswith
    if has(affixes):
        for affix in affixes:
            if has(affix) and len(word) - len(affix) >= shortest:
                return affix
    return ""


@cache
def _split(affixes: str) -> tuple[str, ...]:
    return tuple(affixes.split())
