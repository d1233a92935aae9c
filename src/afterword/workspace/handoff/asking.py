"""Tell whether a prompt asks to go on with earlier work, and choose the session that it means."""

from afterword.text.authorship import own_words
from afterword.text.phrases import has, normalized, phrases
from afterword.text.prose import sentences
from afterword.text.terms import terms
from afterword.workspace.handoff import ASKED_WITHIN
from afterword.workspace.handoff.records import Handoff

_LONGEST_ASKING = 25  # words
_OPENING = 5  # words, in which a loose phrase must stand
# These can only mean an earlier session.
_SURE = phrases(
    """
    where were we | where was i | where did we leave | where did we stop | where did we get to | we left off
    i left off | you left off | we leave off | i leave off | where we left | where we stopped
    what were we doing | what were we working | what was i working | what was i doing | catch me up
    pick up from | pick up where | pick it back up | pick back up | continue from yesterday*
    continue from last | continue yesterday* | resume yesterday* | donde lo dejamos | donde nos quedamos
    donde quedamos | donde estabamos | en que estabamos | por donde ibamos | lo de ayer
    """
)
# These may as well be about this session, or about something that no session has touched.
_LOOSE = phrases(
    """
    what was left | whats left | what is left | what remains | whats remaining | what is remaining
    whats next | continue | resume | carry on | keep going | pick up | que falta* | que queda* | que quedo
    continu* | retom* | sigamos | seguimos
    """
)
_FRAME = """
    left remains remaining next continue resume carry keep going pick work working do lets ok okay please
    yesterday last time session falta faltaba queda quedaba quedo continua continuemos retoma retomemos
    sigamos seguimos ayer hacer pendiente
"""
_LEAST_SHARE = 0.6


def meant(
    prompt: str, handoffs: list[Handoff], session: str, branch: str, *, is_first: bool
) -> Handoff | None:
    """`handoffs` are newest first. None also where it is the session's own, which the model has."""
    for sentence in sentences(own_words(prompt[:ASKED_WITHIN])):
        words = normalized(sentence)
        is_sure = has(words, _SURE)
        opening = f" {' '.join(words.split()[:_OPENING])} "
        if len(words.split()) > _LONGEST_ASKING or not (is_sure or has(opening, _LOOSE)):
            continue
        asking = " ".join(phrase for phrase in _SURE if phrase in words)
        subject = set(terms(sentence)) - set(terms(f"{_FRAME} {asking}"))
        nearest = sorted(handoffs, key=lambda handoff: handoff.branch != branch)
        about = [handoff for handoff in nearest if subject and _share(subject, handoff) >= _LEAST_SHARE]
        if not is_sure and any(handoff.session == session for handoff in about):
            return None
        if chosen := about or (nearest if is_sure or (is_first and not subject) else []):
            return None if chosen[0].session == session else chosen[0]
    return None


def _share(subject: set[str], handoff: Handoff) -> float:
    held = terms(" ".join((handoff.branch, handoff.ended, *handoff.left_open, *handoff.files)))
    return len(subject.intersection(held)) / len(subject)
