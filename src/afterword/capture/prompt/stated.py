"""Notice a lasting rule that the user says in passing."""

from afterword.capture.candidate import Candidate, candidate_from
from afterword.capture.prompt.rules import first_rule
from afterword.redaction.redact import has_secret
from afterword.text.clean import printable
from afterword.text.typed import typed_text

_LONGEST = 2_000  # past this, most of a prompt is pasted
_LONGEST_OPENING = 600


def stated_rule(prompt: str) -> Candidate | None:
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = printable(typed_text(prompt))
    text = _shortened(text) if len(text) > _LONGEST else text
    rule = candidate_from(first_rule(text))
    # The whole prompt is checked: a secret's label may stand in another sentence than the secret.
    return rule._replace(origin="stated") if rule and not has_secret(text) else None


def _shortened(text: str) -> str:
    """Drop fenced pastes, then keep the opening: the rest of an unfenced paste looks like typed text."""
    text = "\n".join(text.split("```")[::2])
    if len(text) <= _LONGEST:
        return text
    opening = text.lstrip().partition("\n\n")[0]
    if len(opening) <= _LONGEST_OPENING:
        return opening
    return opening[: max(opening.rfind(end, 0, _LONGEST_OPENING) for end in (". ", ".\n")) + 1]
