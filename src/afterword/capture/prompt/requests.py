"""What the user asks of the memory itself: to remember, to forget, or to change mode.

This runs on every prompt, so whatever reads sentences is imported only after a hint.
"""

from afterword.base.lean_typing import TYPE_CHECKING
from afterword.capture.prompt.hints import mentions_forgetting, mentions_remembering

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

_MODES = {"on": "on", "off": "off", "recallonly": "recall-only", "learnonly": "learn-only"}


def explicit_request(prompt: str) -> "Candidate | None":
    """The fact that the prompt asks to have remembered, whole and in the user's words."""
    if not mentions_remembering(prompt):
        return None
    from afterword.capture.candidate import Candidate, note_kind, topic_of
    from afterword.capture.prompt.remember import fact_to_remember

    fact = fact_to_remember(prompt)
    return Candidate(fact, topic_of(fact), note_kind(fact), "explicit") if fact else None


def is_loose_request(prompt: str) -> bool:
    """Like "make sure to memorize this". A mere suspicion: the agent can tell what is meant."""
    if not mentions_remembering(prompt):
        return False
    from afterword.capture.prompt.remember import may_ask_to_remember

    return may_ask_to_remember(prompt)


def forget_request(prompt: str) -> str | None:
    """The description of the memory that the prompt asks to have forgotten."""
    if not mentions_forgetting(prompt):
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
