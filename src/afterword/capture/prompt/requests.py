"""What the user asks of the memory itself: to remember, to forget, or to change mode.

This runs on every prompt, so whatever reads sentences is imported only once a telling word is seen.
"""

from afterword.base.lean_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

_MODES = {"on": "on", "off": "off", "recallonly": "recall-only", "learnonly": "learn-only"}
# Each way of asking holds one of these.
_REMEMBER_HINTS = (
    "remember", "remeber", "rember", "memoriz", "memoris", "t forget", "r forget", "in mind", "to memory",
    "save in memory", "your memory", "a note", "note for", "note to self", "future reference",
    "recuerd", "recordá", "recorda", "acuérdate", "acuerdate", "acordate", "olvide", "en cuenta",
    "ten presente", "toma nota", "nota para", "anota", "apunta", "en memoria", "tu memoria", "referencia",
    "记住",
)  # fmt: skip
_FORGET_HINTS = (
    "forget", "olvida", "olvída", "忘", "stop remembering", "the memory", "your memory",
    "el recuerdo", "tu memoria",
)  # fmt: skip


def speaks_of_remembering(text: str) -> bool:
    return any(map(text.lower().__contains__, _REMEMBER_HINTS))


def speaks_of_forgetting(text: str) -> bool:
    return any(map(text.lower().__contains__, _FORGET_HINTS))


def explicit_request(prompt: str) -> "Candidate | None":
    """The fact that the prompt asks to have remembered, whole and in the user's words."""
    if not speaks_of_remembering(prompt):
        return None
    from afterword.capture.candidate import Candidate, note_kind, topic_of
    from afterword.capture.prompt.remember import fact_to_remember

    fact = fact_to_remember(prompt)
    return Candidate(fact, topic_of(fact), note_kind(fact)) if fact else None


def forget_request(prompt: str) -> str | None:
    """The description of the memory that the prompt asks to have forgotten."""
    if not speaks_of_forgetting(prompt):
        return None
    from afterword.capture.prompt.forget import description_to_forget

    return description_to_forget(prompt) or None


def mode_request(prompt: str) -> tuple[str, str] | None:
    """The mode that a first line such as `afterword: off` sets, and the rest of the prompt."""
    first, _, rest = prompt.lstrip("\ufeff").lstrip().partition("\n")
    name, _, setting = first.replace("：", ":").partition(":")
    if name.rstrip().lower() != "afterword":
        return None
    mode = _MODES.get("".join(setting.lower().replace("-", " ").replace("_", " ").split()).rstrip(".!"))
    return (mode, rest.strip()) if mode else None
