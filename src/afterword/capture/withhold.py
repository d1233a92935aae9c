"""Notice a request that nothing of this turn be kept. A false alarm costs one turn's capture."""

import re

_VERB = r"(?:save|store|remember|memori[sz]e|record|keep|add|put|write|commit|note)"
_NOT = r"(?:do ?n[o'’]?t|never|not to|no need to|without)"
# A bare "in memory" is a program's: "the export is 4 GB, so don't keep it in memory".
_MEMORY = (
    r"\b(?!in memory\b)(?:to|in|into|out of|from) "
    r"(?:your |the |afterword'?s? |long-term )?(?:memory|notes|afterword)\b"
)
_NOT_EN_MEMORIA = r"(?! en memoria\b(?! (?:a largo plazo|de afterword|ni)\b))"
_REQUESTS = (
    r"<private[\s>]|\boff the record\b|不要记",
    # "don't save this", but not "I don't remember this" or "don't save this file".
    rf"(?<!\bi )(?<!\bwe )(?<!\bit )\b{_NOT} (?:save|store|remember|memori[sz]e|record) "
    r"(?:any of |anything (?:of|from|in) )?(?:this|that|it|anything|what i\b.*?|the following)"
    r"(?: (?:conversation|chat|turn|message|prompt|session|part|bit|one|info\w*))?"
    r"(?= *(?:$|[\n.,:;!)—–-]|please|anywhere|but|for later))",
    rf"\b{_NOT} {_VERB}\w* (?:any of )?(?:this|that|it|anything|what|the following)\b[^.\n]{{0,40}}{_MEMORY}",
    # Where the verb itself asks for privacy, "in memory" does not take that back.
    rf"\b{_NOT} (?:save|remember|memori[sz]e|record|note)\w* (?:any of )?"
    r"(?:this|that|it|anything|what|the following)\b[^.\n]{0,40}\bin memory\b",
    r"\bkeep (?:this|that|it) out of (?:your |the )?(?:memory|notes|afterword)\b",
    r"\bno (?:lo (?:recuerdes|memorices)|(?:recuerdes|memorices) (?:esto|eso|nada))\b",
    rf"\bno (?:lo guardes|guardes (?:esto|eso|nada))\b{_NOT_EN_MEMORIA}",
)


def asks_to_withhold(prompt: str) -> bool:
    """Pasted text counts too: where privacy is in doubt, nothing is kept."""
    return re.search("|".join(_REQUESTS), prompt.lower()) is not None


def without_private(prompt: str) -> str:
    """Without what stands in `<private>` tags, which must not even be searched with. An open tag runs on."""
    return re.sub(r"(?is)<private[\s>].*?(?:</private>|\Z)", " ", prompt)
