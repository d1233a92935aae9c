"""Read the description of a memory out of "forget that…".

    forget that FACT               olvida que usamos npm; forget: we use npm
    forget the note about TOPIC    olvida la nota sobre el puerto
    forget ID                      forget memory [7dd29d3b]

Looser wording forgets nothing: `loose_description` gives words to list the likely memories by.
"""

from afterword.capture.hints import mentions_forgetting
from afterword.capture.orders import find_order, in_chinese, opening_of, points_at_a_thing, without_leading
from afterword.text.authorship import own_words
from afterword.text.phrases import FOR_NOW, has, normalized, phrases
from afterword.text.prose import plain, sentences, split_line, unwrapped
from afterword.text.terms import terms

_FORGET = phrases("forget | olvida | olvidate | olvidar")
_LOOSE_VERBS = _FORGET + phrases(
    """
    stop remembering | remove from your memory | delete from your memory | delete the memory about
    remove the memory about | borra de tu memoria | elimina de tu memoria | borra el recuerdo
    """
)
_ABOUT_MEMORY = phrases(
    "that memory | this memory | the memory is | your memory | that note | ese recuerdo | esa nota"
)
_THE_NOTE = phrases(
    """
    the note about | the note that | the note that says | the memory about | the memory that
    the memory that says | la nota sobre | la nota de | el recuerdo sobre
    """
)
_SAID = phrases("i said | i told you | i ever said | te dije que | dije que")
# After "forget that", these change the subject: "forget that and fix the build".
_DISMISSALS = phrases(
    """
    , | - | and | for | then | now | please | last | previous | i asked | i mentioned | i even | it happened
    you are | lets | let us | just | instead | do | try | y | te lo | lo dije
    """
)


def description_to_forget(prompt: str) -> str:
    own = own_words(prompt, dictates=lambda sentence: bool(find_order(sentence, _FORGET)))
    for line in unwrapped(own.splitlines()):
        if mentions_forgetting(line):
            for sentence in split_line(plain(line)):
                description = _description(sentence).rstrip(".!。！ ")
                if terms(description[:1000]):
                    return description
    return ""


def names_subject(prompt: str) -> bool:
    """Tell "forget the note about npm", which gives only a subject, from "forget that we use npm"."""
    orders = (find_order(sentence, _FORGET) for sentence in sentences(own_words(prompt)))
    return any(order and opening_of(order.rest).startswith(_THE_NOTE) for order in orders)


def loose_description(prompt: str) -> str:
    """For "forget bullmq", or "that memory is wrong, we dropped bullmq. forget it". Too vague to act on."""
    own = own_words(prompt)
    for sentence in sentences(own):
        if (order := find_order(sentence, _LOOSE_VERBS)) and not has(normalized(sentence), FOR_NOW):
            opening = opening_of(order.rest)
            points_back = opening.startswith((" it ", " that ", " this ", " eso ")) or not opening.strip()
            if points_back and normalized(order.verb).startswith(_FORGET):
                return own if has(normalized(own), _ABOUT_MEMORY) else ""
            return "" if " , " in opening else " ".join(order.rest)
    return ""


def _description(sentence: str) -> str:
    if "忘" in sentence:
        return in_chinese(sentence, ("忘记", "忘掉")) or ""
    order = find_order(sentence, _FORGET)
    if not order or has(normalized(sentence), (*FOR_NOW, " for a moment ")):
        return ""
    opening = opening_of(order.rest)
    if ids := [
        word
        for word in order.rest[:3]
        if len(word.strip("[]`.,")) >= 6 and not word.strip("[]`.,0123456789abcdef")
    ]:
        return ids[0].strip("[]`.,")
    if order.verb.endswith(":"):
        return " ".join(order.rest)
    if opening.startswith(_THE_NOTE):
        return " ".join(without_leading(order.rest, _THE_NOTE))
    that = 2 if opening.startswith(" de que ") else 1
    if not opening.startswith((" that ", " que ", " de que ")) or not order.rest[that - 1][-1].isalpha():
        return ""
    described = without_leading(order.rest[that:], _SAID)
    words = opening_of(described)
    is_dismissal = (
        words.startswith(_DISMISSALS)
        or points_at_a_thing(words, "and", "for", "about", "with")
        or len(described) < 2
    )
    return "" if is_dismissal else " ".join(described)
