"""Match words and phrases with plain substring tests, since compiling patterns is too slow for a hook."""

from afterword.text.terms import fold

Phrases = tuple[str, ...]

CODE = "§"
"""Stands in a wording for inline code or a quotation, whose words are not the writer's own."""

_BLANKS = '.!?¿¡*[]{}"“”«»|#=+<>…。！？'
_PAUSES = ",;:()—–→，；："
_PUNCTUATION = str.maketrans(
    dict.fromkeys(_BLANKS, " ") | dict.fromkeys(_PAUSES, " , ") | dict.fromkeys("'’‘", "")
)
_QUOTES = (("`", "`"), ('"', '"'), ("“", "”"), ("«", "»"))


def phrases(table: str) -> Phrases:
    """Phrases from a table divided by bars or lines, as `normalized` has them. A star leaves a word open."""
    spaced = " ".join(["", *table.replace("\n", " | ").split(), ""])
    return tuple(filter(str.strip, spaced.replace("* ", "").replace(" *", "").split("|")))


FOR_NOW = phrases(
    """
    for now | right now | this time | today | for this one | this change | this fix | por ahora | de momento
    esta vez | hoy
    """
)


def word_set(table: str) -> frozenset[str]:
    return frozenset(table.split())


def normalized(text: str) -> str:
    """The writer's own words: folded, without apostrophes, a space around each and a comma for each pause."""
    for opening, closing in _QUOTES:
        text = _masked(text, opening, closing)
    # Folding would turn the Spanish "yes" into "if", and dropping apostrophes "we'll" into "well".
    text = text.lower().replace("’", "'").replace("sí,", "yes,").replace("'ll ", " will ")
    text = text.replace("'d ", " would ").replace("'re ", " are ").replace(" - ", " , ")
    words = fold(text).replace(". ", " ").rstrip(".").replace(".", "_").translate(_PUNCTUATION).split()
    return f" {' '.join(words)} "


def has(words: str, phrases: Phrases) -> bool:
    return any(map(words.__contains__, phrases))


def without(words: str, phrases: Phrases) -> str:
    for phrase in phrases:
        words = words.replace(phrase, " ")
    return words


def after(words: str, phrases: Phrases) -> str:
    """The wording that is left once any leading run of these phrases is dropped."""
    position = 0
    while words.startswith(phrases, position):
        position += max(len(phrase) for phrase in phrases if words.startswith(phrase, position)) - 1
    return words[position:]


def _masked(text: str, opening: str, closing: str) -> str:
    kept = []
    position = 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start + 1)) >= 0:
        kept.append(text[position:start])
        position = end + 1
    return f" {CODE} ".join([*kept, text[position:]])
