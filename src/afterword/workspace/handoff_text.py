"""The language of handoffs: what a reply left open, and which session a prompt asks to go on with."""

from afterword.redaction.redact import safe_ends
from afterword.text.authorship import own_words, without_quotations
from afterword.text.clean import keep_ends, one_line, printable, shorten, without_private
from afterword.text.phrases import has, normalized, phrases
from afterword.text.prose import is_heading, is_item, plain, sentences, split_line, unfenced_lines
from afterword.text.terms import terms
from afterword.workspace.handoff import ASKED_WITHIN, Handoff

_READ = 12_000  # characters of a reply, from both ends
_ENDED = 700
_MOST_OPEN, _LONGEST_OPEN = 5, 160
# In any other language, what is open usually closes the reply, and `ended` keeps that end.
_OPEN = phrases(
    """
    remaining | remains to | remain to | left to | whats left | still need* | still to | still open
    still fail* | outstanding | unfinished | not done | yet | todo | next step* | next up | up next | next ,
    follow-up* | tomorrow | blocked | pendiente* | falta* | queda* | por hacer | siguiente* paso*
    proximo* paso* | manana
    """
)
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


def summarise(reply: str) -> tuple[str, tuple[str, ...]]:
    """Say how the turn ended and what it left open: redacted, bounded, and without code or notes."""
    lines = []
    for line in unfenced_lines(safe_ends(without_private(printable(reply)), _READ)):
        if plain(line).lower().startswith("afterword note"):
            break
        if line.strip() and line != "```" and not line.lstrip().startswith(">"):
            lines.append(without_quotations(line))
    ended = keep_ends(one_line(" ".join(map(plain, lines))), _ENDED)
    return one_line(ended), tuple(
        shorten(one_line(item), _LONGEST_OPEN) for item in _open(lines)[:_MOST_OPEN]
    )


def _open(lines: list[str]) -> list[str]:
    found, in_list = [], False
    for line in lines:
        text = plain(line)
        if in_list and is_item(line):
            found.append(text)
        elif is_heading(line) or text.endswith(":"):
            in_list = has(normalized(text), _OPEN)
        elif in_list:  # a paragraph under such a heading
            found.append(text)
            in_list = False
        else:
            found += (sentence for sentence in split_line(text) if has(normalized(sentence), _OPEN))
    return found


def meant(
    prompt: str, handoffs: list[Handoff], session: str, branch: str, *, is_first: bool
) -> Handoff | None:
    """Choose among `handoffs`, which are newest first, but never the session's own: the model has that."""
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
