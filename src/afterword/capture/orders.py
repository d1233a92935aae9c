"""Find where a sentence gives the agent an order, such as "please remember" or "olvida".

An order is a verb that opens a clause, after nothing but lead-ins: "Fix the build, and please remember…".
It is not in a quotation, nor in a question other than "can you…?".
"""

from itertools import pairwise

from afterword.base.lean import NamedTuple
from afterword.text.phrases import Phrases, after, has, normalized, phrases
from afterword.text.stopwords import STOP_WORDS
from afterword.text.terms import fold

FROM_NOW = phrases(
    """
    from now on | going forward | for future reference | in future sessions | a partir de ahora | en adelante
    in future | in the future | for the future | next time | for next time | for later | for future sessions
    for good | permanently | de ahora en adelante | en el futuro | para el futuro | para la proxima
    para la proxima vez | la proxima vez | para siempre
    """
)
_POLITE = phrases("could you | can you | would you | will you | podrias | puedes | podes")
ON_BRANCH = phrases("on this branch | for this branch | in this branch | en esta rama | para esta rama")
IN_PACKAGE = phrases(
    """
    in this package | for this package | in this folder | for this folder | en este paquete
    para este paquete | en esta carpeta | para esta carpeta
    """
)
EVERYWHERE = phrases(
    """
    in all my projects | for all my projects | in all of my projects | across all my projects
    en todos mis proyectos | para todos mis proyectos
    """
)
GLOBALLY = phrases("globally | globalmente")
PLACES = ON_BRANCH + IN_PACKAGE + EVERYWHERE
ASIDES = (
    *FROM_NOW,
    *PLACES,
    *GLOBALLY,
    *phrases(
        """
    , | - | please | pls | plz | also | too | for this project | in this project | for this repo | for me
    por favor | porfa | tambien | para este proyecto | en este proyecto
    """
    ),
)
_LEAD_INS = (
    *ASIDES,
    *_POLITE,
    *phrases(
        """
    and | but | so | oh | ok | okay | hey | hi | now | just | btw | by the way | always | thanks | actually
    one more thing | afterword | claude | codex | gemini | i want you to | i need you to | i would like you to
    you should | you must | you need to | you can | make sure to | make sure you | be sure to | lets | y
    pero | ah | oye | vale | ahora | ademas | por cierto | siempre | debes | tienes que | gracias | quiero que
    necesito que | something to | one thing to | fyi | kindly
    """
    ),
)
_CHINESE_LEAD_INS = (
    "请",
    "你",
    "帮我",
    "另外",
    "还有",
    "以后",
    "今后",
    "从现在开始",
    "一定",
    "务必",
    "全局",
    "要",
    " ",
)
_THINGS = phrases(
    """
    bug | time | issue | error | thing | problem | test | script | function | file | one | idea | approach
    plan | change | part | comment | request | question | suggestion | fix | stuff | day
    """
)
_AFTER_THINGS = ("we", "you", "i", "from", "where", "when", "that", ",")
_TASK_CLAUSES = phrases(
    """
    can you | could you | would you | so can you | so please | now please | now fix | now add | now write
    now run | now lets | lets | ok | okay | thanks | please | puedes | podrias | vale | gracias | por favor
    """
)
_THIRD_PARTY = phrases("should | must | will | to | can | could | would | debe* | para")
_THANKS = ("thanks", "thx", "pls", "plz", "gracias", "porfa")
_OPENING_WORDS = 16


class Order(NamedTuple):
    """A sentence divided at its verb, which is addressed to the agent."""

    before: list[str]
    lead_in: str
    verb: str
    rest: list[str]


def find_order(sentence: str, verbs: Phrases) -> Order | None:
    """Find one of the verbs where it gives an order: opening a clause, unquoted, and not in a question."""
    words = sentence.split()
    index, end = _place_of(verbs, words)
    if index == end or _is_quoting(words[:index]):
        return None
    verb, colon, joined = " ".join(words[index:end]).partition(":")
    for start in range(max(0, index - _OPENING_WORDS), index + 1):
        lead_in = normalized(" ".join(words[start:index]))
        if _opens_clause(words, start) and not after(lead_in, _LEAD_INS).strip():
            rest = _before_task([*filter(None, [joined]), *words[end:]])
            if (rest or [verb])[-1].rstrip("!)").endswith("?") and not has(lead_in, _POLITE):
                return None
            rest[-1:] = (last.rstrip("?)." if verb[0] == "(" else "?") for last in rest[-1:])
            return Order(words[:start], lead_in, verb + colon, rest)
    return None


def _place_of(phrases: Phrases, words: list[str]) -> tuple[int, int]:
    """The range of words that the first of the phrases takes up; empty if there is none."""
    bare = [fold(word.partition(":")[0]).strip(",.!¡¿?(").replace("'", "").replace("’", "") for word in words]
    spaced = f" {' '.join(bare)} "
    found = [(spaced.find(phrase), -phrase.count(" ")) for phrase in phrases if phrase in spaced]
    position, spaces = min(found, default=(0, -1))
    index = spaced.count(" ", 0, position)
    return index, index - spaces - 1


def _is_quoting(words: list[str]) -> bool:
    """Whether these words leave a quotation or inline code open."""
    text = " ".join(words)
    opened = text.count("“") + text.count("«") + sum(word.startswith(("'", "‘")) for word in words)
    closed = text.count("”") + text.count("»") + sum(word.rstrip(",.").endswith(("'", "’")) for word in words)
    return opened > closed or text.count("`") % 2 == 1 or text.count('"') % 2 == 1


def opening_of(words: list[str]) -> str:
    return normalized(" ".join(words[:_OPENING_WORDS]))


def without_leading(words: list[str], phrases: Phrases) -> list[str]:
    """The words that are left once a leading run of these phrases is dropped."""
    for count in range(min(len(words), _OPENING_WORDS), 0, -1):
        if not after(opening_of(words[:count]), (*phrases, " , ")).strip():
            return words[count:]
    return words


def points_at_a_thing(opening: str, *followers: str) -> bool:
    """Whether "that" was a pointer, as in "remember that bug we fixed"."""
    words = [*opening.split()[:3], ","]
    for word, following in pairwise(words):
        if f" {word} " in _THINGS and following in (*_AFTER_THINGS, *followers):
            return True
        if word in STOP_WORDS or word != words[0]:
            break
    return False


def in_chinese(sentence: str, verbs: tuple[str, ...]) -> str | None:
    for verb in verbs:
        before, found, rest = sentence.partition(verb)
        lead_in = before.rpartition("，")[2]
        for word in _CHINESE_LEAD_INS:
            lead_in = lead_in.replace(word, "")
        is_quoted = any(mark in before for mark in '“"`「')
        is_question = rest.rstrip("。").endswith(("?", "？", "吗", "么", "没"))
        is_other_sense = rest.startswith(("了", "密码", "我功能", "我”", "它", "这个吧", "吧", "刚才"))
        if found and not (lead_in or is_quoted or is_question or is_other_sense):
            return rest.removeprefix("这一点").lstrip("：:，, ")
    return None


def _opens_clause(words: list[str], start: int) -> bool:
    if start == 0 or words[start].startswith("("):
        return True
    earlier = normalized(" ".join(words[max(0, start - _OPENING_WORDS) : start]))
    if has(
        earlier, phrases("said | says | say | type | types | typed | like | example | dice | dijo | ejemplo")
    ):
        return False
    if words[start - 1].endswith((",", ";", ":", "—", "–", " -")) or words[start - 1] == "-":
        return True
    return words[start].lower() in ("and", "but", "y", "pero") and not has(
        earlier, (*_THIRD_PARTY, " i ", " we ")
    )


def _before_task(words: list[str]) -> list[str]:
    """Leave out a request or a courtesy that trails the fact: "…, can you fix the build?"."""
    for index in range(2, len(words)):
        if words[index - 1].endswith((",", ";", "—")) and opening_of(words[index : index + 3]).startswith(
            _TASK_CLAUSES
        ):
            tail = normalized(" ".join(words[index:]))
            is_courtesy = not after(tail, _TASK_CLAUSES).strip()
            is_task = not tail.startswith((" please ", " por favor ", " ok ", " vale "))
            if is_courtesy or (
                is_task and not has(tail, phrases("not | dont | no | never | always | nunca"))
            ):
                return [*words[: index - 1], words[index - 1].rstrip(",;—")]
            break
    return words[:-1] if len(words) > 3 and words[-1].lower().rstrip(".!?") in _THANKS else words
