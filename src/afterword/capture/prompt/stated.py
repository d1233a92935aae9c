"""Notice a lasting rule that the user says in passing.

This runs on every prompt, so it only looks for a hint; the rules are loaded when there is one.
"""

from afterword.base.lean_typing import TYPE_CHECKING
from afterword.text.typed import typed_text

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

_LONGEST = 2_000  # past this, most of a prompt is pasted
_LONGEST_OPENING = 600
# A rule holds one of these words, pairs or openings.
_HINT_WORDS = """
    always never ever forward future whenever anytime rule convention conventions policy standard standards
    prefer preferred preference use dont should shouldnt must mustnt stop avoid switched switching migrated
    decided agreed chose settled stopped deprecated phasing longer truth unless belong belongs everywhere
    throughout hate stick approval permission claude.md agents.md gemini.md siempre nunca jamás jamas adelante
    próxima proxima futuro regla norma convención convencion prefiero preferimos debe deben usamos utilizamos
    evitamos evita usa uses utiliza pongas utilices vuelvas deja dejamos cambiamos migramos pasamos decidimos
    acordamos quedamos hemos pregúntame preguntame preguntarme preguntes pidas pida permiso
    allowed forbidden banned mandatory rather dislike quit alwyas alway allways anywhere general generally
    odio prohibido prohibida obligatorio viven
"""
_HINT_PAIRS = (
    "instead of|en vez de|en lugar de|now on|here on|next time|time you|when writ|when you write|when working"
    "|when i ask|i like|like my|keep your|in mind|ask me|asking me|check with me|off limits|go in|goes in"
    "|go through|goes through|live in|lives in|are stored|is stored|we only|we follow|we cant"
    "|we cannot|you cant|you cannot|moved |are moving|dropped support|standardi|do not|has to|have to"
    "|this repo|this project|codebase|this team|de ahora|ya no |no se |no quiero|no me gusta|en cuenta"
    "|cada vez|cuando |hay que|tiene que|tienen que|en este |se guardan| va en | van en "
)
# These are too common to be a hint anywhere but at the start of a clause.
_HINT_OPENINGS = ("we ", "all ", "every ", "each ", "any ", "no ", "todo", "toda", "cada ", "nada ")
_RECORDING = (".md", "rule", "regla")
_PUNCTUATION = str.maketrans(';:!()*"¡', ",,,,,   ", "'’")


def stated_rule(prompt: str) -> "Candidate | None":
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = typed_text(prompt)
    if len(text) > _LONGEST:
        text = _shortened(text)
    if not _has_hint(text):
        return None
    from afterword.capture.prompt.rules import first_rule

    if not (sentences := first_rule(text)):
        return None
    from afterword.capture.candidate import candidate_from

    return candidate_from(sentences)


def _has_hint(text: str) -> bool:
    lowered = text.lower().replace("?", "?,").replace(". ", ",").replace("\n", ",")
    clauses = [clause.strip(" -.") for clause in lowered.translate(_PUNCTUATION).split(",")]
    # A question states no rule, though it may ask to have one written down.
    if not any(map(lowered.__contains__, _RECORDING)):
        clauses = [clause for clause in clauses if not clause.endswith("?")]
    said = " ".join(clauses)
    return (
        any(
            clause.startswith(_HINT_OPENINGS) or clause.partition(" ")[0].endswith("mos")
            for clause in clauses
        )
        or not set(said.split()).isdisjoint(_HINT_WORDS.split())
        or any(map(said.__contains__, _HINT_PAIRS.split("|")))
    )


def _shortened(text: str) -> str:
    """Drop fenced pastes, then keep the opening: the rest of an unfenced paste looks like typed text."""
    text = "\n".join(text.split("```")[::2])
    if len(text) <= _LONGEST:
        return text
    opening = text.lstrip().partition("\n\n")[0]
    if len(opening) <= _LONGEST_OPENING:
        return opening
    return opening[: max(opening.rfind(end, 0, _LONGEST_OPENING) for end in (". ", ".\n")) + 1]
