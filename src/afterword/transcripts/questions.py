"""Tell whether a prompt asks about earlier work, in English or Spanish, and what about."""

import re

from afterword.base.lean import NamedTuple
from afterword.memory.query import parse
from afterword.text.clean import keep_ends, typed_text
from afterword.text.phrases import after, has, normalized, phrases, word_set
from afterword.text.terms import terms

_LONGEST = 4_000
_ANY_TIME = (0, 100_000)
_FILLER = "hey | hi | ok | okay | so | and | but | also | btw | wait | please | , | oye | hola | y | pero"
_WH = "what | why | how | when | where | which | who"
_ASKING = f"""
    {_WH} | whats | did | didnt | have we | havent we | had we | were we | do you | can you | could you
    remind | recall | tell me | show me | summari* | recap | find | look up | search | check what | i forg*
    i cant re* | i dont re* | remember when | remember what | remember how | remember why | que | por que
    como | cuando | donde | cual* | quien | en que | de que | recuerdas | te acuerdas | dime
    recuerdame que | recuerdame como | recuerdame por | recuerdame lo | recuerdame cual | resume* | busca
    no recuerdo | no me acuerdo
"""
# These can only mean an earlier conversation.
_TALK = """
    did we decide | did we discuss | did we talk | did we agree | did we say | did we settle
    did we conclude | did we ever | didnt we decide | didnt we discuss | didnt we talk | didnt we agree
    didnt we already | did we already | we decided | we discussed | we talked | we agreed | we settled on
    we concluded | weve discussed | weve talked | weve decided | we had decided | we had agreed
    we already discussed | we ever discussed | we already talked | we ever talked | we previously
    we left off | we leave off | remember when we | remember how we | remember what we | remember why we
    were we working on | our last session | our previous session* | our earlier session* | our past session*
    our last conversation | our previous conversation* | our earlier conversation* | our past conversation*
    our last chat | our previous chat* | our conversation about | our discussion* | our earlier discussion*
    our previous discussion* | our last discussion | our decision | decidimos | acordamos | hablamos de
    hablamos sobre | que hablamos | que hicimos | como lo hicimos | discutimos | dijimos | que quedamos
    nos quedamos | habiamos decidido | habiamos hablado | habiamos acordado | habiamos quedado
    hemos decidido | hemos hablado | hemos acordado | lo dejamos | recuerdas cuando | te acuerdas de cuando
    nuestra ultima sesion | nuestra ultima conversacion | nuestra conversacion | nuestra sesion anterior
"""
# With a past action of ours, these date it before this session. Each has its least and most days ago.
_TIMES = {
    "yesterday | yesterdays | last night | ayer | anoche": (1, 1),
    "last week | last weeks | semana pasada": (1, 14),
    "last month | mes pasado": (1, 62),
    """
    last time | the other day | a while back | a while ago | days ago | week ago | weeks ago | month ago
    months ago | previously | in the past | earlier this week | this morning | last sprint | last year
    last monday | last tuesday | last wednesday | last thursday | last friday | on monday | on tuesday
    on wednesday | on thursday | on friday | last session | previous session* | earlier session*
    past session* | prior session* | another session | last conversation | previous conversation*
    earlier conversation* | past conversation* | previous chat* | last chat | ultima vez | vez pasada
    el otro dia | anteayer | hace unos dias | hace unas semanas | hace una semana | hace un mes
    hace tiempo | anteriormente | esta manana | el lunes | el martes | el miercoles | el jueves | el viernes
    sesion anterior | sesiones anteriores | ultima sesion | sesion pasada | conversacion anterior
    conversaciones anteriores
    """: _ANY_TIME,
}
_PAST_SUBJECT = """
    did we | did you | did i | didnt we | didnt you | were we | were you | was i | had we | have we
    was decided | was discussed | was agreed | was said | was the decision | was the conclusion
    was the fix | se decidio | se acordo | se hablo | se dijo | te dije | te pedi | hice
"""
_IRREGULAR = word_set(
    "did had made said told wrote found chose went saw ran built gave got hit set took spoke were thought"
)
_NOT_PAST = word_set(
    "need feed speed proceed embed seed vamos podemos tenemos estamos necesitamos ultimos minimos"
)
_THIS_SESSION = (
    "just | above | a moment ago | this session | this conversation | acabamos | acabas | esta sesion"
)
_FRAME = """
    decide decided decision discuss discussion talk agree say said told tell settle conclude conclusion
    remind recall remember forget forgot summarize summarise recap find look search check show work worked
    thing stuff end ended exactly regarding earlier back leave left go went hey hi btw wait two three couple
    weve choose chose pick suggest recommend approach handle decidimos decidido decidio acordamos acordado
    hablamos hablado discutimos dijimos dijiste dije hicimos quedamos quedado dejamos habiamos recuerdas
    recuerdame recuerdo acuerdas acuerdo dime resume busca acerca respecto final trabajamos oye hola
"""


class Question(NamedTuple):
    subject: list[str]  # terms; none in "what did we do yesterday?"
    days_ago: tuple[int, int]


def question_in(prompt: str) -> Question | None:
    """Find a question such as "What did we decide last week about the cache?", with its subject and time."""
    request = parse(keep_ends(typed_text(prompt), _LONGEST)).request
    for sentence in re.split(r"(?<=[.!?])\s+", request):
        words = normalized(sentence)
        when = [
            (phrase, days) for table, days in _TIMES.items() for phrase in phrases(table) if phrase in words
        ]
        if _asks_about_the_past(sentence, words, is_dated=bool(when)):
            framing = [phrase for phrase, _ in when] + [
                phrase for phrase in phrases(_TALK) if phrase in words
            ]
            frame = set(terms(" ".join((_FRAME, *framing))))
            # In "The import hangs. Did we ever discuss this?", the subject is in another sentence.
            subjects = ([term for term in terms(text) if term not in frame] for text in (sentence, request))
            return Question(
                list(dict.fromkeys(next(filter(None, subjects), []))), when[0][1] if when else _ANY_TIME
            )
    return None


def _asks_about_the_past(sentence: str, words: str, *, is_dated: bool) -> bool:
    opening = after(words, phrases(_FILLER))
    if not ("?" in sentence or opening.startswith(phrases(_ASKING))):
        return False
    if is_dated:
        return has(words, phrases(_TALK)) or has(words, phrases(_PAST_SUBJECT)) or _has_our_past_action(words)
    if has(words, phrases(_THIS_SESSION)):
        return False
    is_joint_history = opening.startswith(phrases(_WH)) and " did we " in words
    is_before = words.endswith((" before ", " earlier ", " antes ")) and has(
        words, phrases("did we | have we | hemos")
    )
    # "We decided on Redis, right?" corrects the agent; it does not ask.
    is_open = "¿" in sentence or has(words, phrases(_ASKING))
    return is_joint_history or is_before or (is_open and has(words, phrases(_TALK)))


def _has_our_past_action(words: str) -> bool:
    tokens = words.split()
    for before, word in zip(["", *tokens], tokens, strict=False):
        is_english = before in ("we", "you", "i") and (word.endswith("ed") or word in _IRREGULAR)
        is_spanish = len(word) > 5 and word.endswith(("amos", "imos", "aste", "iste")) and word != "existe"
        if (is_english or is_spanish) and word not in _NOT_PAST:
            return True
    return False
