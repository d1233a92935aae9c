"""Leave the stop words of other languages than English, Spanish and Chinese out of a prompt's terms.

The index keeps them: "die", "war" and "son" are subjects in an English note, and a search for one word
cannot show its language. A prompt can, so the lists may change without a migration.
"""

import re
from functools import cache
from itertools import pairwise

from afterword.text import scripts
from afterword.text.stopwords import SIGNS, STOP_WORDS, stop_list, words_of
from afterword.text.terms import fold, terms

_LATIN = "cs da de fi fr hu id it nb nl pl pt ro sv tr vi"
_BY_SCRIPT = {
    "arabic": "ar fa ur",
    "bengali": "bn",
    "cyrillic": "ru uk bg",
    "devanagari": "hi",
    "greek": "el",
    "hebrew": "he",
}
_SURE_SIGNS = 3
_LONGEST_WORD = 12
_THAI_WORD = 6  # clusters, at most, in nearly all words
_JOINED_CONJUNCTIONS = "وفוש"
_KANA = "[ぁ-ゖ]"
_HANGUL = "[가-힣]+"
# What follows a Korean stem: a form of "do", "become" or "be", a polite ending, or particles.
_KOREAN_ENDING = (
    "(?<=..)[하합해했한할함되됩돼됐된될].*|(?:[습입]?니[다까]|[으주]?세요|[어아나까에예]요|[는인]가요?)$"
    "|(?:에서|에게|으로|부터|까지|처럼|보다|[에로와과])?[은는이가을를의도만]?$"
)
_KOREAN_AUXILIARY = (
    "[있없않했됐]|[합입됩]니|(?:[하되][는고여기지면나]|해[야서요줘]|[대위관][한해])(?:서|요)?$"
)


def subject_terms(text: str) -> list[str]:
    """The text's terms, without those that come from the grammar of its language."""
    words = words_of(text)
    stops = _latin_stop_words(words)
    for script in {scripts.script_of(word[0]) for word in words if word[0] < "\u1800"} & _BY_SCRIPT.keys():
        stops |= _likeliest(_BY_SCRIPT[script].split(), words)
    is_japanese = not text.isascii() and bool(re.search(_KANA, text))
    chunks = text.split()
    found = [term for chunk in chunks for term in _chunk_terms(chunk, stops, is_japanese)]
    # Whoever searches for a single word means it.
    return found or (terms(text) if len(chunks) == 1 and len(text) <= _LONGEST_WORD else [])


def _latin_stop_words(words: list[str]) -> frozenset[str]:
    """The stop words of the text's language, unless English or Spanish accounts for the text as well."""
    distinct = set(words)
    shown = distinct & SIGNS
    if not shown:
        return frozenset()
    stops = _likeliest([code for code in _LATIN.split() if not shown.isdisjoint(_list(code))], words)
    familiar = {word for word in distinct if fold(word) in STOP_WORDS}
    held = distinct & stops
    is_ahead = len(held - familiar) > len(familiar - held)
    strong = [word for word in shown if len(word) > 2 or not word.isascii()]  # "du" and "et" prove little
    is_more_than_a_name = len(held - familiar) > 1 or (
        strong and (len(held) > 1 or not "".join(distinct).isascii())
    )
    return stops if len(strong) >= _SURE_SIGNS or (is_ahead and is_more_than_a_name) else frozenset()


def _likeliest(codes: list[str], words: list[str]) -> frozenset[str]:
    """The list that holds most of the words, or all those that share first place."""
    keys = set(map(_key, words))
    held = {code: len(keys & _list(code)) for code in codes}
    return frozenset().union(*(_list(code) for code in codes if held[code] == max(held.values())))


@cache
def _list(code: str) -> frozenset[str]:
    """A language's stop words, with their accents and as people type them without."""
    listed = stop_list(code)
    bare = scripts.normal(fold(listed))
    # In Vietnamese the accents are all that tells many a noun from a stop word.
    return frozenset((listed if code == "vi" else f"{listed} {bare}").split())


def _key(word: str) -> str:
    return scripts.normal(fold(word)) if "\u0370" <= word[0] < "\u1e00" else word


def _is_stop(word: str, stops: frozenset[str]) -> bool:
    key = _key(word)
    return key in stops or (key[:1] in _JOINED_CONJUNCTIONS and len(key) > 2 and key[1:] in stops)


def _chunk_terms(chunk: str, stops: frozenset[str], is_japanese: bool) -> list[str]:
    if len(chunk) > 1 and chunk.isascii() and chunk.isupper():  # "MIT" and "CI" are names in any language
        return terms(chunk)
    words = words_of(chunk)
    idle = [word for word in words if _is_stop(word, stops)]
    if words and len(idle) == len(words):
        return []
    unwanted = set(terms(" ".join(idle)))
    found = [term for term in terms(chunk) if term not in unwanted]
    if chunk.isascii():
        return found
    if is_japanese:
        found = list(filter(_is_japanese_subject, found))
    folded = fold(chunk)
    for word in re.findall(_HANGUL, folded):
        unwanted |= set(terms(word)) - set(_korean_terms(word))
    for script, run in scripts.runs(folded):
        if script == "unspaced":
            unwanted |= set(scripts.run_terms(script, run)) - set(_unspaced_terms(run))
    return [term for term in found if term not in unwanted]


def _is_japanese_subject(term: str) -> bool:
    """Hiragana spell the grammar, except after a stem, as in 丸め. ョン and ート end all kinds of words."""
    return not (re.match(_KANA, term) or term[-1] in "はがをにのでともへや" or term[0] in "ーッャュョ")


def _korean_terms(word: str) -> list[str]:
    stem = word[0] + re.sub(_KOREAN_ENDING, "", word, count=1)[1:]
    if word in _list("ko") or stem in _list("ko") or re.match(_KOREAN_AUXILIARY, word):
        return []
    return terms(word[: max(2, len(stem))])


def _unspaced_terms(run: str) -> list[str]:
    """The pairs of clusters that overlap no stop word."""
    clusters, stops = scripts.clusters(run), _list("th")
    if len(clusters) == 1:
        return [] if run in stops else clusters
    kept = list(clusters)
    for start in range(len(clusters)):
        for end in range(start + 1, min(start + _THAI_WORD, len(clusters)) + 1):
            if "".join(clusters[start:end]) in stops:
                kept[start:end] = [""] * (end - start)
    pairs = [first + second for first, second in pairwise(kept) if first and second]
    # In a sentence, the shortest pairs are mostly scraps that many words share.
    return [pair for pair in pairs if len(pair) > 2 or len(clusters) <= _THAI_WORD]
