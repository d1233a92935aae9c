"""Tell a rule that outlives the task from an instruction for now."""

from afterword.text.candidate import Candidate, candidate_from
from afterword.text.prose import prose, sentences
from afterword.text.wording import cues, has, wording

_LASTING = cues("from now on | going forward | we switched from | ya no usamos | a partir de ahora | we always | we never")


def first_rule(text: str) -> Candidate | None:
    for sentence in sentences(prose(text)):
        words = wording(sentence)
        if has(words, _LASTING) or words.startswith((" always ", " never use ", " siempre ", " nunca ")):
            return candidate_from([sentence])
    return None
