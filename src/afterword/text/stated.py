"""Notice a lasting rule that the user says in passing.

This runs on every prompt, so it only looks for a hint; the rules are loaded when there is one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from afterword.text.prompts import typed_text

if TYPE_CHECKING:
    from afterword.text.candidate import Candidate

_LONGEST = 6_000
# Every form of rule in rule_signs.py holds one of these words, or one of the pairs.
_HINT_WORDS = """
    always never ever forward future whenever anytime rule convention conventions policy standard standards
    prefer preferred preference use dont should shouldnt must mustnt stop avoid switched switching migrated
    decided agreed chose settled stopped deprecated phasing longer truth unless belong belongs everywhere
    throughout hate stick approval permission claude.md agents.md gemini.md siempre nunca jamás jamas adelante
    próxima proxima futuro regla norma convención convencion prefiero preferimos debe deben usamos utilizamos
    evitamos evita usa uses utiliza pongas utilices vuelvas deja dejamos cambiamos migramos pasamos decidimos
    acordamos quedamos hemos pregúntame preguntame preguntarme preguntes pidas pida permiso
"""
_HINT_PAIRS = (
    "instead of|en vez de|en lugar de"
    "|now on|here on|next time|time you|when writ|when you write|when working|when i ask|we use|we only"
    "|now use|we follow|moved |are moving|dropped support|like my|in mind|ask me|asking me|check with me"
    "|do not|has to|have to|this repo|this project|codebase|this team|de ahora|standardi|ya no |no se "
    "|no quiero|no me gusta|en cuenta|cada vez|cuando |hay que|tiene que|tienen que|en este "
)
_PUNCTUATION = str.maketrans(',;:!?()*"¡', " " * 10, "'’")


def stated_rule(prompt: str) -> Candidate | None:
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = typed_text(prompt)
    if len(text) > _LONGEST:
        text = _shortened(text)
    if not _has_hint(text):
        return None
    from afterword.text.rules import first_rule

    return first_rule(text)


def _has_hint(text: str) -> bool:
    lowered = text.lower()
    words = {word.rstrip(".") for word in lowered.translate(_PUNCTUATION).split()}
    return not words.isdisjoint(_HINT_WORDS.split()) or any(
        pair in lowered for pair in _HINT_PAIRS.split("|")
    )


def _shortened(text: str) -> str:
    """Drop fenced pastes, then keep the start: the end of an unfenced paste looks like typed text."""
    text = "\n".join(text.split("```")[::2])
    if len(text) <= _LONGEST:
        return text
    return text[: max(text.rfind(end, 0, _LONGEST) for end in ("\n\n", ". ", ".\n")) + 1]
