"""Whether a list item or paragraph makes sense without its neighbours.

Only plain English is judged. Whatever cannot be judged, in any language, stays with its neighbour.
"""

import re

from afterword.text.phrases import word_set

_ENGLISH = """
    the and with from into through when where which before after between during about under every each any
    must should never always don't doesn't isn't can't cannot not have were been you your our than uses using
    run runs go goes need needs keep keeps prefer prefers avoid live lives write writes read reads
"""
_ALSO_IN_OTHER_LANGUAGES = "a an is are was be has to of on in at by for do no we i use all will"
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_OPENS_AS_A_SEQUEL = re.compile(
    r"(?:and|but|or|nor|so|then|yet|because|since|except\w*|unless|until|however|without|only|not|hence|thus"
    r"|which|both|neither|next|finally|afterwards?|even|again|still|plus|besides|see|why|how to apply|reason"
    r"|fix|fixed|cause|root cause|result|solution|workaround|note|caveat|update|for example|for instance"
    r"|example|e g|i e|if so|if not|in which|as a|doing so|to (?:fix|avoid|undo))\b"
)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:it|its|they|them|their|he|she|his|her|these|those|such|there|here|same|former|latter|ones?|above"
    r"|below|follow(?:s|ing)|previous|everything|none|others?|another|otherwise|else|also|too|either|as well"
    r"|therefore|though|instead(?! of)|this(?! (?:project|repo|repository|codebase|file|machine|team)\b)"
    r"|(?:^|(?:without|with|of|for|in|after|before|from|to|on|do|if|when) )that|that$)\b"
)
_JUDGED = 1_000  # characters


def is_english(text: str) -> bool:
    words, english = _words(text), word_set(_ENGLISH)
    return 20 * sum(word in english for word in words) >= len(words) > 0


def stands_alone(text: str) -> bool:
    """For a part of a document that is in English."""
    words = _words(text[:_JUDGED])
    if not "".join(words).isascii() or text.lstrip("*_ ").startswith(("(", "→", "->", "=>", "…", "...")):
        return False
    if word_set(_ENGLISH).isdisjoint(words) and word_set(_ALSO_IN_OTHER_LANGUAGES).isdisjoint(words):
        return False
    # After the first sentence, a pronoun has something of its own to refer to.
    first = " ".join(_words(re.split(r"[.;!?]\s", text[:_JUDGED], maxsplit=1)[0]))
    return not (_OPENS_AS_A_SEQUEL.match(" ".join(words)) or _POINTS_ELSEWHERE.search(first))


def _words(text: str) -> list[str]:
    prose = re.sub(r"`[^`]*`", " ", text).replace("’", "'").lower()
    return _WORD.findall(" ".join(word for word in prose.split() if "/" not in word))
