"""Read the fact out of "remember that…", in the user's own words.

A request is one of these, where `orders` finds the verb and what may stand before it:

    VERB that FACT      remember that we use pnpm; recuerda que usamos pnpm
    VERB: FACT          save this to memory: we use pnpm; remember globally: tabs
    VERB to HABIT       remember to always sign commits
    FACT. VERB that.    We use pnpm. Remember that.
    HEADING, FACT       for future reference, we use pnpm

Looser wording gives no fact. `may_ask_to_remember` notices it, so that the agent can be asked for a note.
"""

from collections.abc import Iterator
from itertools import islice

from afterword.capture.candidate import (
    THIS_BRANCH,
    THIS_PACKAGE,
    Candidate,
    is_for_this_session,
    note_kind,
    topic_of,
)
from afterword.capture.hints import mentions_remembering
from afterword.capture.orders import (
    ASIDES,
    EVERYWHERE,
    FROM_NOW,
    GLOBALLY,
    IN_PACKAGE,
    ON_BRANCH,
    PLACES,
    Order,
    find_order,
    in_chinese,
    opening_of,
    points_at_a_thing,
    without_leading,
)
from afterword.text.authorship import own_words
from afterword.text.phrases import FOR_NOW, after, has, normalized, phrases, without
from afterword.text.prose import is_item, plain, sentences, split_line, unmarked_lines, unwrapped
from afterword.text.stopwords import STOP_WORDS
from afterword.text.terms import fold

_REMEMBER = phrases(
    """
    remember | dont forget | do not forget | make a note | save to memory | save this to memory
    save that to memory | recuerda | recuerdalo | recordar | acuerdate | no olvides | no lo olvides
    no te olvides | toma nota
    """
)
# Within a task these give its background. They ask for a note when they stand alone, or say "always".
_KEEP_IN_MIND = phrases(
    "keep in mind | keep that in mind | keep this in mind | ten en cuenta | tenlo en cuenta"
)
_VERBS = _REMEMBER + _KEEP_IN_MIND
_HEADINGS = phrases("for future reference | note for later")
_OBJECTS = phrases("that | this | lo | recuerdalo | tenlo")
_THAT = phrases("that | que | de que")
_PAUSES = (":", ",", "-", "—", "–")
_ASKING = phrases("what | how | why | where | which | is there | do | does | como | donde | cual")
_POINTERS = (*ASIDES, *phrases("this | these | the following | esto | lo siguiente"))
_LASTING = FROM_NOW + phrases(
    """
    always | never | whenever | every time | each time | every | by default | in this repo* | in this project
    siempre | nunca | jamas | cada | por defecto | en este repo* | en este proyecto
    """
)
_THIS_TASK = phrases(
    """
    for now | this once | this task | this session | this conversation | this chat | por ahora | esta tarea
    esta sesion
    """
)
_NOW = phrases("in this session | in this conversation | in this chat | en esta sesion")
_PASSING = (
    FOR_NOW
    + _THIS_TASK
    + phrases(
        """
    this pr | this ticket | tonight | at the moment | you are done | you finish | afterwards | you just
    we just | i asked | you still | este cambio | este pr | cuando termines | cuando acabes | al terminar
    """
    )
)
_HABITUAL = phrases("use | before | after | when | usar | antes de | despues de | cuando")
_CONTINUATIONS = phrases(
    """
    except | but | unless | only | not | never | otherwise | it | its | they | that is | thats | because
    the only | excepto | salvo | pero | solo | nunca | si no | porque | es decir
    """
)
_TASK_OPENINGS = phrases(
    """
    can you | could you | would you | will you | lets | let us | go ahead | now | so please | so now | puedes
    podrias | vamos a | ahora | please | thanks | thank you | ok | next | then | fix | add | write | implement
    update | create | refactor | show | explain | continue | check | gracias | por favor | arregla | anade
    escribe | implementa
    """
)
_LOOSE = phrases(
    "remember | memoriz* | memoris* | your memory | recuerda que | recordar | tu memoria | *记住*"
)
# Given as orders, these are left to the agent too.
_LOOSE_VERBS = phrases(
    """
    remeber | rember | never forget | bear in mind | save in memory | add to memory | add this to memory
    commit to memory | commit this to memory | note to self | note for the future | note for next time
    note for future reference | recuerde | recuerdes | recorda | memoriza | acordate | nunca olvides
    que no se te olvide | guarda en memoria | ten presente | para futuras referencias
    para referencia futura | nota para el futuro | nota para despues | nota para mas tarde
    anota | apunta que | apunta esto
    """
)
_NOT_ASKED = phrases(
    """
    i remember | i dont remember | i cant remember | do you remember | dont you remember | remember when
    remember me | should remember | remember to | you remember what | recuerdo | recuerdas
    """
)
_LONGEST_RIDER = 7  # words
_MOST_LINES = 100
_LONGEST_LABEL = 6  # words before the colon of "remember this for the docs: …"

_PLACE_HINTS = (
    "branch", "package", "folder", "global", "projects", "rama", "paquete", "carpeta", "proyectos",
    "分支", "这个包", "全局", "项目",
)  # fmt: skip
_CONTRASTS = phrases(
    "but | not | not just | not only | except | unlike | than | pero | no | no solo | excepto | salvo | menos"
)
_CHINESE_CONTRASTS = ("但", "除了", "不只", "不仅")


def placed_fact(prompt: str) -> Candidate | None:
    if not (fact := fact_to_remember(prompt)):
        return None
    requests = openings(prompt) if has(prompt.lower(), _PLACE_HINTS) else []
    # Several requests make one note, which cannot keep a place for each. The agent is then asked for notes.
    if len(requests) > 1 and has("".join(requests), (*PLACES, *GLOBALLY)):
        return None
    said = _about_place(requests[0], fact) if len(requests) == 1 else ""
    branch = THIS_BRANCH if has(said, (*ON_BRANCH, "这个分支", "当前分支")) else ""
    path = THIS_PACKAGE if has(said, (*IN_PACKAGE, "这个包里", "这个包中")) else ""
    is_global = has(said, (*EVERYWHERE, *GLOBALLY, "全局记住", "我的所有项目", "我所有的项目")) and not (
        branch or path
    )
    if branch or path or is_global:
        fact = _without_opening_place(fact)
    scope = "global" if is_global else "project"
    return Candidate(fact, topic_of(fact), note_kind(fact), "explicit", scope=scope, branch=branch, path=path)


def _about_place(opening: str, fact: str) -> str:
    """The words that may name the place: not "install it globally", nor "Jenkins, but on this branch…"."""
    first = normalized(fact.partition(". ")[0])
    if first.startswith(GLOBALLY):
        opening = without(opening, GLOBALLY)
    if has(first, _CHINESE_CONTRASTS):
        return opening
    contrasted = tuple(word + place[1:] for word in _CONTRASTS for place in PLACES)
    return opening + without(first, (*GLOBALLY, *contrasted))


def _without_opening_place(fact: str) -> str:
    """Only at the start can the words go: "the bug is in this package" needs them."""
    words = fact.split(" ")
    rest = without_leading(words, PLACES)
    return capitalised(" ".join(rest)) if 1 < len(rest) < len(words) else fact


def fact_to_remember(prompt: str, *, anyones: bool = False) -> str:
    """Every fact that the user asks to keep, as one text. With `anyones`, also from what may be a paste."""
    first, line_break, rest = prompt.strip().partition("\n")
    # An opening line that ends in `init();` is still the user's sentence.
    text = first.rstrip(";\r") + line_break + rest
    own = unmarked_lines(text) if anyones else own_words(text, dictates=is_dictation).splitlines()
    lines = list(unwrapped(own))
    numbers = (n for n, line in enumerate(lines) if mentions_remembering(line))
    text = _joined([fact for n in islice(numbers, _MOST_LINES) for fact in _facts_in(lines, n, prompt)])
    return text if any(map(str.isalnum, text)) else ""


def is_dictation(sentence: str) -> bool:
    verbs = _VERBS + _HEADINGS + _LOOSE_VERBS
    return mentions_remembering(sentence) and bool(find_order(plain(sentence), verbs))


def openings(prompt: str) -> list[str]:
    """The wording of each request before its fact, such as "on this branch , remember that"."""
    lines = filter(mentions_remembering, unwrapped(own_words(prompt, dictates=is_dictation).splitlines()))
    found = []
    for sentence in (one for line in islice(lines, _MOST_LINES) for one in split_line(plain(line))):
        if "记住" in sentence:
            found.append("".join(sentence.partition("记住")[:2]))
        elif order := find_order(sentence, _VERBS) or find_order(sentence, _HEADINGS):
            asides = len(order.rest) - len(without_leading(order.rest, _POINTERS))
            found.append(order.lead_in + opening_of(order.rest[:asides]))
    return found


def may_ask_to_remember(prompt: str) -> bool:
    """Tell whether the user's own words may ask for a note, in whatever form."""
    own = own_words(prompt, dictates=is_dictation)
    said = sentences(own)
    return has(without(normalized(own), _NOT_ASKED), _LOOSE) or any(
        _is_loose_order(sentence, is_alone=len(said) == 1) for sentence in said
    )


def asks_for_one_session(prompt: str) -> bool:
    """Tell whether all that the prompt asks to have remembered ends with the session."""
    said = list(sentences(own_words(prompt, dictates=is_dictation)))
    requests = [index for index, sentence in enumerate(said) if mentions_remembering(sentence)]
    return bool(requests) and all(_ends_with_session(said[n]) or _is_confined_next(said, n) for n in requests)


def _is_confined_next(said: list[str], index: int) -> bool:
    """Tell whether the next sentence is only a rider, such as "Just for this session."."""
    rider = "".join(said[index + 1 : index + 2])
    return len(rider.split()) <= _LONGEST_RIDER and is_for_this_session(rider)


def _is_loose_order(sentence: str, *, is_alone: bool) -> bool:
    """Notice another verb ("note to self: …"), or a fact without "that" ("don't forget we use pnpm")."""
    if find_order(sentence, _LOOSE_VERBS):
        return True
    order = find_order(sentence, _VERBS)
    return bool(
        order
        and len(order.rest) > 2
        and _is_for_later(order, sentence, is_alone)
        and not _is_reminder(opening_of(order.rest), order.verb)
        and _verb_of(order) != " make a note "
    )


def _facts_in(lines: list[str], number: int, prompt: str) -> Iterator[str]:
    said = split_line(plain(_whole_line(lines, number)))
    kept_until = 0
    for index, sentence in enumerate(said):
        previous = said[index - 1] if index > kept_until else ""
        fact = _fact(sentence, previous, len(lines) == len(said) == 1) if index >= kept_until else None
        if fact is None or _is_confined_next(said, index):
            continue
        is_dictated = ":" in sentence.partition(fact[:20] or "\n")[0]
        parts = [fact, *_continuing(said, index + 1, is_dictated)]
        kept_until = index + len(parts)
        if kept_until == len(said) and (not parts[-1] or parts[-1].endswith((":", "："))):
            below = _code_below(prompt, lines[number]) or _announced(lines, number + 1)
            parts = [*parts, below] if below else []
        yield from (part if n else capitalised(part) for n, part in enumerate(filter(None, parts)))


def _whole_line(lines: list[str], number: int) -> str:
    """The line with the next ones, for as long as it breaks off in the middle of a sentence."""
    parts = [lines[number]]
    for line in lines[number + 1 : number + 1 + _MOST_LINES]:
        last = parts[-1].rpartition(" ")[2].lower()
        is_open = last.isalpha() and line[:1].islower()
        if not (is_open and (last in STOP_WORDS or opening_of(line.split()).startswith(_CONTINUATIONS))):
            break
        parts.append(line)
    return " ".join(parts)


def _fact(sentence: str, previous: str, is_alone: bool) -> str | None:
    """Return the fact in one sentence: empty if the sentence only announces it, None if it is no request."""
    if _ends_with_session(sentence):
        return None
    if "记住" in sentence:
        return in_chinese(sentence, ("记住",))
    order = find_order(sentence, _VERBS) or find_order(sentence, _HEADINGS)
    if not order or not _is_for_later(order, sentence, is_alone):
        return None
    verb = _verb_of(order)
    rest = without_leading(order.rest, ASIDES)
    asides = opening_of(order.rest[: len(order.rest) - len(rest)])
    opening = opening_of(rest)
    if asides.endswith(GLOBALLY) and rest and fold(rest[0]) not in STOP_WORDS and not _after_pause(order):
        return None  # "remember globally installed tools are slow"

    if verb in _HEADINGS and rest and not opening.startswith(_THAT):  # HEADING, FACT
        note = " ".join(rest)
        return note if len(rest) > 2 and _is_statement(note) and not opening.startswith(_ASKING) else None
    if verb == " make a note " and not (order.verb.endswith(":") or opening.startswith((*_THAT, " this , "))):
        return None  # "make a note in the README"
    if not after(opening, (*_POINTERS, " that ", " it ", " eso ")).strip():  # FACT. VERB that.
        earlier = " ".join(order.before).rstrip(",;:—–- ") or previous
        is_fact = _is_statement(earlier) and len(earlier.split()) > 2
        return "" if sentence.endswith(":") else earlier if is_fact else None
    if opening.startswith(_THAT):  # VERB that FACT
        fact = without_leading(rest[2 if opening.startswith(" de ") else 1 :], (" - ",))
        return None if points_at_a_thing(opening_of(fact)) else " ".join(fact)
    if _is_reminder(opening, order.verb):  # VERB to HABIT
        is_placed = has(order.lead_in + asides, PLACES + GLOBALLY)
        is_habit = is_alone and (is_placed or has(normalized(" ".join(rest)), _HABITUAL + EVERYWHERE))
        return _instruction(rest, order.lead_in) if is_habit or has(normalized(sentence), _LASTING) else None
    # VERB: FACT. A place does as well as the colon: "remember globally I prefer tabs".
    return _after_pause(order) or (" ".join(rest) if has(asides, PLACES + GLOBALLY) else None)


def _ends_with_session(sentence: str) -> bool:
    """Tell whether a request is for now alone, even if it says "never": "in this session never push"."""
    words = normalized(sentence)
    return is_for_this_session(sentence) or (has(words, _NOW) and not has(words, _CONTRASTS + FROM_NOW))


def _verb_of(order: Order) -> str:
    return normalized(order.verb.strip("(,:"))


def _is_for_later(order: Order, sentence: str, is_alone: bool) -> bool:
    """Tell a request for a note from advice on the task at hand, such as "remember that for this task…"."""
    verb, words = _verb_of(order), normalized(sentence)
    has_object = has(verb, _OBJECTS)
    if order.verb.endswith((".", "!")) and not has_object:
        return False
    if has(words, _LASTING):
        return " for this task " not in words or has(words, _CONTRASTS)
    is_dictated = order.rest[:1] in (["that"], ["que"]) or order.verb.endswith(":")
    if has(words, _THIS_TASK if is_dictated else _PASSING):
        return False
    return verb not in _KEEP_IN_MIND or has_object or (is_alone and not order.before)


def _after_pause(order: Order) -> str:
    """Return what follows the colon or comma after the verb, as in "remember this for next time: …"."""
    words = [order.verb, *order.rest]
    lead = len(words) - len(without_leading(order.rest, _POINTERS))
    pauses = [n for n in range(lead) if words[n].endswith(_PAUSES)]
    if not pauses and opening_of(without_leading(order.rest, ASIDES)).startswith(_POINTERS):
        pauses = [n for n, word in enumerate(words[:_LONGEST_LABEL]) if word.endswith(":")][:1]
    return " ".join(words[pauses[-1] + 1 :]) if pauses else ""


def _is_reminder(opening: str, verb: str) -> bool:
    if opening.startswith((" to ", " not to ", " never to ", " always to ")):
        return True
    first = after(opening, phrases("de | siempre | no | nunca")).split()[:1]
    is_spanish = has(normalized(verb), phrases("rec* | acuerdate | olvide*"))
    return is_spanish and verb[-1].isalpha() and any(word.endswith(("ar", "er", "ir")) for word in first)


def _instruction(rest: list[str], lead_in: str) -> str:
    """Turn "not to push" into "Do not push", keeping an "always" that stood before the verb."""
    opening = opening_of(rest)
    if opening.startswith((" not to ", " to not ")):
        return " ".join(["Do not", *rest[2:]])
    to = next((n for n, word in enumerate(rest[:2]) if word.lower() == "to" or (word, n) == ("de", 0)), None)
    words = rest if to is None else rest[:to] + rest[to + 1 :]
    always = [word for word in ("always", "siempre") if f" {word} " in lead_in and not has(opening, _LASTING)]
    return " ".join([*always, *words])


def _is_statement(sentence: str) -> bool:
    return not sentence.endswith(("?", "？")) and not normalized(sentence[:100]).startswith(_TASK_OPENINGS)


def _continuing(said: list[str], start: int, is_dictated: bool) -> Iterator[str]:
    """The next sentences that belong to a fact: after a colon all statements, else its qualifications."""
    for index in range(start, len(said)):
        sentence = said[index]
        opening = normalized(sentence[:100])
        is_another = has(opening_of(sentence.split()[:4]), (*_REMEMBER, " forget ", " olvida "))
        if (
            is_another
            or not _is_statement(sentence)
            or not (is_dictated or opening.startswith(_CONTINUATIONS))
        ):
            return
        yield sentence


def _announced(lines: list[str], start: int) -> str:
    """The list or the paragraph that follows a colon."""
    taken: list[str] = []
    for index in range(start, len(lines)):
        line = lines[index]
        is_another = has(normalized(line), _REMEMBER)
        if is_another or (taken and (not line.strip() or is_item(taken[0]) != is_item(line))):
            break
        if line.strip():
            taken.append(line)
        elif index > start:
            break
    is_wanted = bool(taken) and (is_item(taken[0]) or _is_statement(taken[0]))
    return _joined([plain(line) for line in taken]) if is_wanted else ""


def _code_below(prompt: str, line: str) -> str:
    """The code that follows a colon, as in "remember that we deploy with:"."""
    below = prompt.partition(line[-40:])[2].strip()
    if below.startswith("```"):
        code = below.partition("\n")[2].partition("```")[0].strip()
    else:
        code = below.partition("\n\n")[0]
        code = "" if code.startswith(">") or own_words(code) else code
    return f"```\n{code}\n```" if "\n" in code else code and f"`{code}`"


def capitalised(fact: str) -> str:
    """Only a common word is capitalised: `pnpm` and `main` are names."""
    first = fact.partition(" ")[0]
    is_common = first.isalpha() and first.islower() and fold(first) in STOP_WORDS
    return fact[0].upper() + fact[1:] if is_common else fact


def _joined(parts: list[str]) -> str:
    ends = (".", "!", ":", ";", ",", "。", "：")
    return " ".join([*(part if part.endswith(ends) else f"{part}." for part in parts[:-1]), *parts[-1:]])
