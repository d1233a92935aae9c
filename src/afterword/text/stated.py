"""Notice a lasting rule that the user says in passing.

This runs on every prompt, so it only looks for a hint; the rules are loaded when there is one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from afterword.text.prompts import typed_text

if TYPE_CHECKING:
    from afterword.text.candidate import Candidate

_LONGEST = 6_000
# Every form that rules.py accepts holds one of these.
_HINTS = (
    "always|never| ever|now on|here on|forward|future|next time|any time|anytime|when you|when writ|when add"
    "|when creat|when work|rule|convention|policy|standard|practice|prefer|should|must|has to|have to|need to"
    "|don't|dont|don’t|do not|stop |quit |avoid|we use|we only|we keep|we follow|switch|migrated|moved|decided"
    "|agreed|chose|settled|stopped|deprecated|dropped|longer|now use|use |in this |i like|i hate"
    "|siempre|nunca|jamá|jamas|ahora|adelante|próxima|proxima|futuro|regla|norma|convenci|prefier|debe|amos |imos "
    "|hemos |ya no |no uses|no me |no pongas|evita|deja de|cada vez|cuando |hay que|tiene que|tienen que|en este "
)


def stated_rule(prompt: str) -> Candidate | None:
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = typed_text(prompt)
    if len(text) > _LONGEST:
        text = _shortened(text)
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS.split("|")):
        return None
    from afterword.text.rules import first_rule

    return first_rule(text)


def _shortened(text: str) -> str:
    """Drop fenced pastes, then keep the start: the end of an unfenced paste looks like typed text."""
    text = "\n".join(text.split("```")[::2])
    if len(text) <= _LONGEST:
        return text
    return text[: max(text.rfind(end, 0, _LONGEST) for end in ("\n\n", ". ", ".\n")) + 1]
