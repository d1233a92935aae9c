"""The language of handoffs: what a reply left open, and which session a prompt asks to go on with."""

from afterword.base.lean import Iterator
from afterword.redaction.redact import safe_ends
from afterword.text.authorship import own_words, without_quotations
from afterword.text.clean import keep_ends, one_line, printable, shorten, without_private
from afterword.text.phrases import has, normalized, phrases
from afterword.text.prose import is_heading, is_item, plain, sentences, split_line, unfenced_lines
from afterword.text.terms import terms
from afterword.workspace.handoff import RUNNING, Handoff, current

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
    whats next | continue | resume | carry on | keep going | go on | pick up | take over | finish
    que falta* | que queda* | que quedo | continu* | retom* | sigamos | seguimos
    """
)
_FRAME = """
    work working do lets ok okay please yesterday last time session off
    faltaba quedaba continua continuemos retoma retomemos ayer hacer pendiente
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
    return bounded(list(map(plain, lines)), _open(lines))


def bounded(said: list[str], left_open: list[str]) -> tuple[str, tuple[str, ...]]:
    items = dict.fromkeys(shorten(one_line(item), _LONGEST_OPEN) for item in left_open)
    return one_line(keep_ends(one_line(" ".join(said)), _ENDED)), tuple(items)[:_MOST_OPEN]


def named_in(reply: str, items: list[str]) -> set[str]:
    """Pick the open items of which the reply has most words, apart from those that say they are open."""
    marks = set(terms(" ".join(_OPEN)))
    return {item for item in items if _is_about(set(terms(item)) - marks, reply)}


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


def meant(asking: str, ranked: list[Handoff], here: Handoff, *, is_first: bool) -> list[Handoff]:
    """Choose what a prompt asks to go on with, but never the session's own: the model has that."""
    ranked = [one for one in ranked if one.session != here.session or not one.is_aside]
    for subject, is_sure in _requests(asking):
        found = _about(subject, ranked)
        if not is_sure and any(one.session == here.session for one in found):
            return []
        if not found and (is_sure or (is_first and not subject) or _was_cut_off(ranked, here, is_first)):
            found = ranked
        if standing := current(found):
            others = [one for one in standing if one.session != here.session]
            return [] if standing[0].session == here.session else others
    return []


def _requests(asking: str) -> Iterator[tuple[set[str], bool]]:
    """Find each sentence that asks to go on: its subject's terms, and if it must mean another session."""
    for sentence in sentences(own_words(asking)):
        words = normalized(sentence)
        is_sure = has(words, _SURE)
        opening = f" {' '.join(words.split()[:_OPENING])} "
        if len(words.split()) <= _LONGEST_ASKING and (is_sure or has(opening, _LOOSE)):
            used = " ".join((*_LOOSE, *(phrase for phrase in _SURE if phrase in words)))
            yield set(terms(sentence)) - set(terms(f"{_FRAME} {used}")), is_sure


def _was_cut_off(ranked: list[Handoff], here: Handoff, is_first: bool) -> bool:
    """Tell whether "continue" means an unfinished turn here, as it does after a usage limit.

    A session that was open already must have done nothing since, and know that the turn is not running.
    """
    last_own = max((one.when for one in ranked if one.session == here.session), default=(0, 0))
    turns = (one for one in current(ranked) if one.unfinished and one.checkout == here.checkout)
    return any(one.when > last_own and (is_first or one.unfinished != RUNNING) for one in turns)


def chosen(ranked: list[Handoff], subject: str) -> list[Handoff]:
    """Choose what stands in this checkout, or with a subject, what stands among the records about it."""
    return current(_about(set(terms(subject)), ranked) if subject.strip() else ranked)


def _about(subject: set[str], records: list[Handoff]) -> list[Handoff]:
    return [one for one in records if _is_about(subject, f"{one.client} {one.branch} {one.words}")]


def _is_about(subject: set[str], text: str) -> bool:
    return bool(subject) and len(subject.intersection(terms(text))) >= _LEAST_SHARE * len(subject)
