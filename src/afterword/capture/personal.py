"""Notice that the user wants something kept from the team. A miss is a leak, so doubt counts as a yes."""

import re

_FOR_ME = (
    r"(?:just|only|solely) (?:for|to|between) (?:me|myself|us|you and me)|for (?:me|my eyes) (?:only|alone)"
    r"|for myself|for my own \w+|between (?:us|you and me|ourselves)|privately|in private|in confidence"
    r"|personally|confidentially|as a (?:personal|private) \w+"
    r"|s[oó]lo para m[ií]|para m[ií] (?:s[oó]lo|solamente|nada m[aá]s)|en privado"
    r"|entre (?:nosotros|t[uú] y yo)"
)
_NOT = r"(?:not|\w+n['’]t|dont|never|no|nobody|none|without|nunca|sin|nadie)"
_OTHERS = r"(?:team\w*|colleagues?|co-?workers?|reviewers?|anyone|anybody|everyone|others|equipo|compañer\w+)"
_SIGNS = (
    rf"\b(?:{_FOR_ME})\b|\b(?:remember|save|note|recuerda|guarda)\b[^.\n]{{0,20}}\b(?:for me|para m[ií])\b",
    rf"\b{_NOT}\b[^.\n]{{0,25}}\b(?:shar(?:e|ing)|be shared|compart\w+)\b",
    rf"\b{_NOT}\b[^.\n]{{0,25}}\b(?:tell|show|send|let|want|give|go|for|with|digas|para)\b"
    rf"[^.\n]{{0,20}}\b{_OTHERS}\b",
    rf"\b(?:keep|hide|hidden|kept|secret)\b[^.\n]{{0,25}}\b(?:from|out of|off) (?:\w+ )?{_OTHERS}\b",
    rf"\b(?:{_OTHERS}|(?:nobody|no one)(?: else)?)\b"
    rf"[^.\n]{{0,15}}\b(?:{_NOT}|should|needs?|must)\b[^.\n]{{0,15}}"
    r"\b(?:know|see|read)\b|\bto (?:myself|yourself)\b|\bonly (?:i|me)\b|\bmine (?:only|alone)\b",
    # Not "the private registry", nor "a personal access token".
    r"\b(?:private|personal|confidential|privad[oa]|confidencial)\b"
    r"(?= *(?:$|[\n.,:;!)—–-]|notes?\b|reminder|memory|that\b|to me|please|and\b|so\b))",
    r"只给我|只为我|仅我|不要(?:分享|共享|告诉)|别(?:分享|告诉)|私下",
)
_ASIDE = rf"(?i)[,(—– ]*\b(?:{_FOR_ME}|for me|para m[ií])\b[,)—– ]*(?=that\b|que\b|:|remember\b|recuerda\b)"


def is_personal(prompt: str) -> bool:
    """Recognise "just for me", "do not share this with the team" and the like, anywhere in a prompt."""
    return re.search("|".join(_SIGNS), prompt.lower()) is not None


def without_aside(prompt: str) -> str:
    """Turn "Remember, just for me, that…" into "Remember that…"."""
    return re.sub(_ASIDE, " ", prompt).replace(" :", ":").lstrip()
