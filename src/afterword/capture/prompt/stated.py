"""Notice a lasting rule that the user says in passing."""

from afterword.capture.candidate import Candidate, candidate_from
from afterword.capture.prompt.rules import first_rule
from afterword.text.typed import typed_text

_LONGEST = 2_000  # past this, most of a prompt is pasted
_LONGEST_OPENING = 600


def stated_rule(prompt: str) -> Candidate | None:
    """The sentence that states a preference, constraint or decision meant to outlive the task."""
    text = typed_text(prompt)
    rule = candidate_from(first_rule(_shortened(text) if len(text) > _LONGEST else text))
    return rule and rule._replace(origin="stated")


def _shortened(text: str) -> str:
    """Drop fenced pastes, then keep the opening: the rest of an unfenced paste looks like typed text."""
    text = "\n".join(text.split("```")[::2])
    if len(text) <= _LONGEST:
        return text
    opening = text.lstrip().partition("\n\n")[0]
    if len(opening) <= _LONGEST_OPENING:
        return opening
    return opening[: max(opening.rfind(end, 0, _LONGEST_OPENING) for end in (". ", ".\n")) + 1]
