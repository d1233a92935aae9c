"""What the user asks of the memory itself: to remember, forget or keep nothing, or to change mode.

This runs on every prompt, so whatever reads sentences is imported only after a hint.
"""

from afterword.base.lean import TYPE_CHECKING
from afterword.capture.hints import mentions_forgetting, mentions_remembering, mentions_withholding

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate

_LONGEST_REQUEST = 200_000  # characters; of a longer prompt, both ends are read
_LONGEST_UNCLEAR = 4_000  # a longer prompt is mostly a plan or a paste
_MODES = {"on": "on", "off": "off", "recallonly": "recall-only", "learnonly": "learn-only"}


def explicit_request(prompt: str) -> "Candidate | None":
    """The fact that the prompt asks to have remembered, whole and in the user's words."""
    if not mentions_remembering(prompt):
        return None
    from afterword.capture.place import placed_fact

    return placed_fact(_redacted(prompt))


def unclear_request(prompt: str) -> str:
    """Why a prompt gave no fact to remember: "pasted", "loose", or nothing if it asked for none."""
    if len(prompt) > _LONGEST_UNCLEAR or not mentions_remembering(prompt):
        return ""
    from afterword.capture.remember import fact_to_remember, may_ask_to_remember

    return (
        "loose" if may_ask_to_remember(prompt) else "pasted" if fact_to_remember(prompt, anyones=True) else ""
    )


def forget_request(prompt: str, *, loose: bool = False) -> str | None:
    """The id or a description of the memory that the prompt asks to have forgotten."""
    if not mentions_forgetting(prompt):
        return None
    from afterword.capture.forget import description_to_forget, loose_description

    return (loose_description if loose else description_to_forget)(_redacted(prompt)) or None


def withholding_request(prompt: str) -> bool:
    """Whether the prompt asks that nothing of its turn be kept."""
    if not mentions_withholding(prompt):
        return False
    from afterword.capture.withhold import asks_to_withhold

    return asks_to_withhold(prompt)


def mode_request(prompt: str) -> tuple[str, str] | None:
    """The mode that a first line such as `afterword: off` sets, and the rest of the prompt."""
    first, _, rest = prompt.lstrip("\ufeff").lstrip().partition("\n")
    name, _, setting = first.replace("：", ":").partition(":")
    if name.rstrip().lower() != "afterword":
        return None
    mode = _MODES.get("".join(setting.lower().replace("-", " ").replace("_", " ").split()).rstrip(".!"))
    return (mode, rest.strip()) if mode else None


def _redacted(prompt: str) -> str:
    """First of all: choosing and joining sentences can part a secret from the label that gives it away."""
    from afterword.redaction.redact import safe_ends

    return safe_ends(prompt, _LONGEST_REQUEST)
