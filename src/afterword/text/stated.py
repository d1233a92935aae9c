"""Notice a lasting rule that the user says in passing.

This runs on every prompt, so it only looks for a hint; the rules are loaded when there is one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from afterword.text.prompts import typed_text

if TYPE_CHECKING:
    from afterword.text.candidate import Candidate

_LONGEST = 6_000
_HINTS = (
    "always|never| ever|now on|forward|future|next time|whenever|every time|rule|convention|policy|prefer|should"
    "|must|don't|dont|don’t|do not|stop |avoid|we use|we only|we're|we are|we've|we have|we keep|we run|we deploy"
    "|switched|migrated|moved|decided|agreed|chose|dropped|longer|anymore|instead|, not |please use|i like|i hate"
    "|siempre|nunca|jam|ahora|adelante|próxima|proxima|regla|norma|convenci|prefier|debe|mos |no |evita|deja de"
)


def stated_rule(prompt: str) -> Candidate | None:
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = typed_text(prompt)
    if len(text) > _LONGEST:
        text = text[:_LONGEST].rpartition("\n")[0]
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS.split("|")):
        return None
    from afterword.text.rules import first_rule

    return first_rule(text)
