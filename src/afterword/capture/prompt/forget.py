"""Read the description of a memory out of "forget that…"."""

from afterword.capture.prompt.hints import mentions_forgetting
from afterword.capture.prompt.orders import (
    find_order,
    in_chinese,
    opening_of,
    points_at_a_thing,
    without_leading,
)
from afterword.text.authorship import own_words
from afterword.text.phrases import FOR_NOW, has, phrases, wording
from afterword.text.prose import plain, sentences, split_line, unwrapped
from afterword.text.terms import terms

_FORGET = phrases(
    """
    forget | stop remembering | remove from your memory | delete from your memory | olvida | olvidate
    olvidar | borra de tu memoria | elimina de tu memoria
    """
)
# These are about a memory only when they name one: "delete the memory about…".
_DELETE = phrases("delete | remove | erase | drop | borra | elimina")
_MEMORY_NAMES = phrases(
    """
    the memory about | the memory that says | the memory saying | your memory about | your memory of
    el recuerdo sobre | el recuerdo de que
    """
)
_ABOUT_MEMORY = phrases(
    "that memory | this memory | the memory is | your memory | that note | ese recuerdo | esa nota"
)
_NOTE_WORDS = ("note", "memory", "rule", "preference", "thing", "stuff")
_NOTE_NAMES = phrases(
    """
    the note | the memory | the rule | the fact | your note | your memory | my note | what i said
    what i told you | what you know | la nota | el recuerdo | la regla | lo que dije | lo que te dije
    everything | everything you know | todo lo que sabes
    """
)
_NOTE_LINKS = phrases(", | that | about | on | saying | that says | que | sobre | de | de que | acerca de")
_SAID = phrases("i said | i told you | i ever said | te dije que | dije que")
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


def loose_description(prompt: str) -> str:
    """For "forget bullmq", or "that memory is wrong, we dropped bullmq. forget it". Too vague to act on."""
    own = own_words(prompt)
    for sentence in sentences(own):
        if (order := find_order(sentence, _FORGET)) and not has(wording(sentence), FOR_NOW):
            opening = opening_of(order.rest)
            if opening.startswith((" it ", " that ", " this ", " eso ")) or not opening.strip():
                return own if has(wording(own), _ABOUT_MEMORY) else ""
            return "" if " , " in opening else " ".join(order.rest)
    return ""


def _description(sentence: str) -> str:
    if "忘" in sentence:
        return in_chinese(sentence, ("忘记", "忘掉")) or ""
    deletion = find_order(sentence, _DELETE)
    if deletion and opening_of(deletion.rest).startswith(_MEMORY_NAMES):
        return " ".join(without_leading(deletion.rest, _MEMORY_NAMES))
    order = find_order(sentence, _FORGET)
    if not order or has(wording(sentence), (*FOR_NOW, " for a moment ")):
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
    if opening.startswith(_NOTE_NAMES):
        named = without_leading(order.rest, _NOTE_NAMES)
        return (
            " ".join(without_leading(named, _NOTE_LINKS))
            if opening_of(named).startswith(_NOTE_LINKS[1:])
            else ""
        )
    if opening.startswith((" the ", " about the ")) and order.rest[-1].rstrip(".!") in _NOTE_WORDS:
        return "" if " , " in opening else " ".join(without_leading(order.rest[:-1], (" about ",)))
    if opening.startswith((" we ", " i prefer ")) and order.verb[-1].isalpha():
        return (
            ""
            if has(opening, phrases("ever | even | had | did | talked | discussed"))
            else " ".join(order.rest)
        )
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
