"""Read "remember that…" and "forget that…" in the user's own sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from afterword.text.prose import is_item, plain, prose, split_line, unwrapped
from afterword.text.stopwords import STOP_WORDS
from afterword.text.terms import fold, terms
from afterword.text.wording import Cues, after, cues, has, wording

_REMEMBER = frozenset(
    "remember memorize memorise recuerda recuerdalo recuerde memoriza acuerdate recordar".split()
)
_FORGET = frozenset(("forget", "olvida", "olvidate"))
_FROM_NOW = """
    from now on | going forward | in future | in the future | for the future | for future reference | next time
    for next time | for later | for future sessions | in future sessions | for good | permanently
    a partir de ahora | de ahora en adelante | en adelante | en el futuro | para el futuro | para la proxima
    para la proxima vez | la proxima vez | para siempre
"""
_POLITE = cues(
    """could you please | can you please | would you please | will you please | could you | would you
    podrias | por favor puedes | puedes por favor"""
)
_ASIDES = cues(
    f"""{_FROM_NOW} | , | - | please | pls | plz | also | too | for this project | in this project | for this repo
    for me | por favor | porfa | tambien | para este proyecto | en este proyecto"""
)
_LEAD_INS = (
    *_ASIDES,
    *_POLITE,
    *cues(
        """and | but | so | oh | ok | okay | hey | hi | now | just | btw | by the way | always | thanks | actually
        one more thing | afterword | claude | codex | gemini | i want you to | i need you to | i would like you to
        you should | you must | you need to | you can | make sure to | make sure you | be sure to | lets
        y | pero | ah | oye | vale | ahora | ademas | por cierto | siempre | debes | tienes que | gracias"""
    ),
)
_LASTING = cues(
    f"""{_FROM_NOW} | always | never | whenever | every time | each time | every | by default | in this repo*
    in this project | siempre | nunca | jamas | cada | por defecto | en este repo* | en este proyecto"""
)
_PASSING = cues(
    """for now | right now | this time | this once | this task | this pr | this change | this ticket | this session
    this conversation | this chat | this fix | for this one | today | tonight | at the moment | you are done
    you finish | afterwards | you just | we just | i asked | you still | we still need | we still have to
    por ahora | de momento | esta vez | esta tarea | este cambio | esta sesion | este pr | hoy | ahora mismo
    cuando termines | cuando acabes | al terminar | acabas de | te pedi"""
)
_HABITUAL = cues("use | before | after | when | usar | antes de | despues de | cuando")
_SUBJECTS = cues("we | i | im | our | my | always | never | siempre | nunca")
_PAST_EVENT = cues("we had | we were | i had | i was | we did | i said | i told | we talked | we discussed")
_THINGS = frozenset(
    """bug time issue error thing problem test script function file one idea approach plan change part comment
    request question suggestion fix stuff day""".split()
)
_AFTER_THINGS = frozenset(
    ("we", "you", "i", "from", "where", "when", "that", "with", "about", "and", "for", ",")
)
_CONTINUATIONS = cues(
    """except | but | unless | only | not | never | otherwise | it | its | they | that is | thats | because | the only
    excepto | salvo | pero | solo | nunca | si no | porque | es decir"""
)
_TASKS = """
    can you | could you | would you | will you | lets | let us | go ahead | now | so please | so now | then please
    puedes | podrias | vamos a | ahora
"""
_TASK_OPENINGS = cues(
    f"""{_TASKS} | please | thanks | thank you | ok | next | then | fix | add | write | implement | update | create
    refactor | show | explain | continue | check | gracias | por favor | arregla | anade | escribe | implementa"""
)
_TASK_CLAUSES = cues(
    """can you | could you | would you | so can you | so please | now please | now fix | now add | now write
    now run | now lets | lets | ok | okay | thanks | please | puedes | podrias | vale | gracias | por favor"""
)
_THIRD_PARTY = cues("should | must | will | to | can | could | would | debe* | para")
_NOTE_NAMES = cues(
    """the note | the memory | the rule | the fact | your note | your memory | my note | what i said
    what i told you | what you know | la nota | el recuerdo | la regla | lo que dije | lo que te dije"""
)
_NOTE_LINKS = cues(", | that | about | on | saying | that says | que | sobre | de | de que | acerca de")
_SAID = cues("i said | i told you | i ever said | te dije que | dije que")
_DISMISSALS = cues(
    """, | - | and | for | then | now | please | last | previous | i asked | i mentioned | i even | it happened
    you are | lets | let us | just | instead | do | try | y | te lo | lo dije"""
)
_OPENING_WORDS = 16


class _Order(NamedTuple):
    """A sentence divided at its verb, which is addressed to the agent."""

    before: list[str]
    lead_in: str
    verb: str
    rest: list[str]


def fact_to_remember(prompt: str) -> str:
    """Every fact that the prompt asks to keep, as one text."""
    facts: list[str] = []
    lines = list(unwrapped(prose(prompt).splitlines()))
    for number, line in enumerate(lines):
        if not any(map(fold(line).__contains__, (*_REMEMBER, "记住"))):
            continue
        said = split_line(plain(line))
        kept_until = 0
        for index, sentence in enumerate(said):
            previous = said[index - 1] if index else ""
            fact = _fact(sentence, previous, len(lines) == len(said) == 1) if index >= kept_until else None
            if fact is None:
                continue
            more = list(_continuing(said, index + 1, ":" in sentence.partition(fact[:20] or "\n")[0]))
            kept_until = index + 1 + len(more)
            parts = [fact, *more]
            if kept_until == len(said) and (not parts[-1] or parts[-1].endswith((":", "："))):
                below = _announced(lines, number + 1) or ("" if facts else _fenced(prompt, line))
                parts = [*parts, below] if below else []
            facts += (part if n else _capitalised(part) for n, part in enumerate(filter(None, parts)))
    text = _joined(facts)
    return text if terms(text[:1000]) else ""


def description_to_forget(prompt: str) -> str:
    for line in unwrapped(prose(prompt).splitlines()):
        if any(map(fold(line).__contains__, (*_FORGET, "忘"))):
            for sentence in split_line(plain(line)):
                description = _description(sentence).rstrip(".!。！ ")
                if terms(description[:1000]):
                    return description
    return ""


def _fact(sentence: str, previous: str, is_alone: bool) -> str | None:
    """The fact in one sentence; empty if the sentence only announces it."""
    if "记住" in sentence:
        return _in_chinese(sentence, ("记住",))
    order = _order(sentence, _REMEMBER)
    if not order:
        return None
    rest = _without(order.rest, _ASIDES)
    opening = _opening(rest)
    skipped = " ".join([order.verb, *order.rest[: len(order.rest) - len(rest)]])
    is_lasting = has(wording(sentence), _LASTING)
    if order.verb.endswith((".", "!")) and not fold(order.verb).startswith("recuerdalo"):
        return None
    if has(wording(sentence), _PASSING) and not is_lasting:
        return None
    if not after(
        opening, (*_ASIDES, *cues("this | that | it | these | the following | esto | eso | lo siguiente"))
    ).strip():
        if sentence.endswith(":"):
            return ""
        earlier = " ".join(order.before).rstrip(",;:—–- ") or previous
        return earlier if _is_statement(earlier) and len(earlier.split()) > 2 else None
    pointed = _without(rest, (*cues("this | the following | esto | lo siguiente"), *_ASIDES))
    if pointed != rest and rest[len(rest) - len(pointed) - 1].endswith((":", ",", "-", "—", ".")):
        return " ".join(pointed)
    if opening.startswith((" that ", " que ", " de que ")):
        fact = _without(rest[2 if opening.startswith(" de ") else 1 :], cues(", | -"))
        return None if _points_at_a_thing(_opening(fact)) else " ".join(fact)
    if _is_reminder(opening, order.verb):
        is_habit = is_alone and has(wording(" ".join(rest)), _HABITUAL)
        return _instruction(rest, order.lead_in) if is_lasting or is_habit else None
    is_set_off = skipped.endswith((":", ",", "-", "—", "–"))
    is_clause = opening.startswith(_SUBJECTS) and not opening.startswith(_PAST_EVENT)
    return " ".join(rest) if is_set_off or is_clause else None


def _description(sentence: str) -> str:
    if "忘" in sentence:
        return _in_chinese(sentence, ("忘记", "忘掉")) or ""
    order = _order(sentence, _FORGET)
    if not order or has(wording(sentence), cues("for now | for a moment | por ahora | de momento")):
        return ""
    opening = _opening(order.rest)
    if order.verb.endswith(":"):
        return " ".join(order.rest)
    if opening.startswith(_NOTE_NAMES):
        named = _without(order.rest, _NOTE_NAMES)
        return " ".join(_without(named, _NOTE_LINKS)) if _opening(named).startswith(_NOTE_LINKS[1:]) else ""
    that = 2 if opening.startswith(" de que ") else 1
    if not opening.startswith((" that ", " que ", " de que ")) or not order.rest[that - 1][-1].isalpha():
        return ""
    described = _without(order.rest[that:], _SAID)
    words = _opening(described)
    is_dismissal = words.startswith(_DISMISSALS) or _points_at_a_thing(words) or len(described) < 2
    return "" if is_dismissal else " ".join(described)


def _order(sentence: str, verbs: frozenset[str]) -> _Order | None:
    """Find one of the verbs where it gives an order: opening a clause, unquoted, and not in a question."""
    words = sentence.split()
    for index, word in enumerate(words):
        verb, colon, joined = word.partition(":")
        if fold(verb).strip(",.!¡(") in verbs:
            break
    else:
        return None
    head = " ".join(words[:index])
    if (
        head.count("`") % 2
        or head.count('"') % 2
        or head.count("“") + head.count("«") > head.count("”") + head.count("»")
    ):
        return None
    if any(word.startswith(("'", "‘")) for word in words[:index]) and not any(
        w.rstrip(",.").endswith(("'", "’")) for w in words[:index]
    ):
        return None
    for start in range(max(0, index - _OPENING_WORDS), index + 1):
        lead_in = wording(" ".join(words[start:index]))
        if _opens_clause(words, start) and not after(lead_in, _LEAD_INS).strip():
            rest = _before_task([*filter(None, [joined]), *words[index + 1 :]])
            last = rest[-1] if rest else word
            if last.rstrip("!)").endswith("?") and not has(lead_in, _POLITE):
                return None
            rest[-1:] = (end.rstrip("?)" if word[0] == "(" else "?") for end in rest[-1:])
            return _Order(words[:start], lead_in, verb + colon, rest)
    return None


def _opens_clause(words: list[str], start: int) -> bool:
    if start == 0 or words[start].startswith("("):
        return True
    earlier = wording(" ".join(words[max(0, start - _OPENING_WORDS) : start]))
    if has(
        earlier, cues("said | says | say | type | types | typed | like | example | dice | dijo | ejemplo")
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
        if words[index - 1].endswith((",", ";", "—")) and _opening(words[index : index + 3]).startswith(
            _TASK_CLAUSES
        ):
            tail = wording(" ".join(words[index:]))
            is_courtesy = not after(tail, _TASK_CLAUSES).strip()
            is_task = not tail.startswith((" please ", " por favor ", " ok ", " vale "))
            if is_courtesy or (is_task and not has(tail, cues("not | dont | no | never | always | nunca"))):
                return [*words[: index - 1], words[index - 1].rstrip(",;—")]
            break
    return words


def _opening(words: list[str]) -> str:
    return wording(" ".join(words[:_OPENING_WORDS]))


def _without(words: list[str], phrases: Cues) -> list[str]:
    """The words that are left once a leading run of these phrases is dropped."""
    for count in range(min(len(words), _OPENING_WORDS), 0, -1):
        if not after(_opening(words[:count]), (*phrases, " , ")).strip():
            return words[count:]
    return words


def _points_at_a_thing(opening: str) -> bool:
    """Whether "that" was a pointer, as in "remember that bug we fixed"."""
    words = [*opening.split()[:4], ","]
    if words[0] in STOP_WORDS and words[0] not in _THINGS:
        return False
    return any(word in _THINGS and words[n + 1] in _AFTER_THINGS for n, word in enumerate(words[:2]))


def _is_reminder(opening: str, verb: str) -> bool:
    if fold(verb).startswith(("rem", "memorize", "memorise")):
        return opening.startswith((" to ", " not to ", " never to ", " always to "))
    first = after(opening, cues("de | siempre | no | nunca")).split()[:1]
    return verb[-1].isalpha() and any(word.endswith(("ar", "er", "ir")) for word in first)


def _instruction(rest: list[str], lead_in: str) -> str:
    """Turn "not to push" into "Do not push", keeping an "always" that stood before the verb."""
    opening = _opening(rest)
    if opening.startswith((" not to ", " to not ")):
        return " ".join(["Do not", *rest[2:]])
    to = next((n for n, word in enumerate(rest[:2]) if word.lower() == "to" or (word, n) == ("de", 0)), None)
    words = rest if to is None else rest[:to] + rest[to + 1 :]
    always = [word for word in ("always", "siempre") if f" {word} " in lead_in and not has(opening, _LASTING)]
    return " ".join([*always, *words])


def _in_chinese(sentence: str, verbs: tuple[str, ...]) -> str | None:
    for verb in verbs:
        before, found, rest = sentence.partition(verb)
        lead_in = before.rpartition("，")[2]
        for word in (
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
            "要",
            " ",
        ):
            lead_in = lead_in.replace(word, "")
        is_quoted = any(mark in before for mark in '“"`「')
        is_question = rest.rstrip("。").endswith(("?", "？", "吗", "么", "没"))
        is_other_sense = rest.startswith(("了", "密码", "我功能", "我”", "它", "这个吧", "吧", "刚才"))
        if found and not (lead_in or is_quoted or is_question or is_other_sense):
            return rest.removeprefix("这一点").lstrip("：:，, ")
    return None


def _is_statement(sentence: str) -> bool:
    return not sentence.endswith(("?", "？")) and not wording(sentence[:100]).startswith(_TASK_OPENINGS)


def _continuing(said: list[str], start: int, is_dictated: bool) -> Iterator[str]:
    """The following sentences that belong to a fact: after a colon all statements, else those that qualify it."""
    for index in range(start, len(said)):
        sentence = said[index]
        opening = wording(sentence[:100])
        is_another = not (_REMEMBER | _FORGET).isdisjoint(opening.split()[:4])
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
        is_another = not _REMEMBER.isdisjoint(wording(line).split())
        if is_another or (taken and (not line.strip() or is_item(taken[0]) != is_item(line))):
            break
        if line.strip():
            taken.append(line)
        elif index > start:
            break
    return (
        _joined([plain(line) for line in taken])
        if taken and _is_statement(taken[0]) or any(map(is_item, taken))
        else ""
    )


def _fenced(prompt: str, line: str) -> str:
    """The code block that follows a colon, as in "remember that we deploy with:"."""
    below = prompt.partition(line[-40:])[2].lstrip()
    code = below.partition("\n")[2].partition("```")[0].strip() if below.startswith("```") else ""
    return f"```\n{code}\n```" if "\n" in code else code and f"`{code}`"


def _capitalised(fact: str) -> str:
    """Only a common word is capitalised: `pnpm` and `main` are names."""
    first = fact.partition(" ")[0]
    is_common = first.isalpha() and first.islower() and fold(first) in STOP_WORDS
    return fact[0].upper() + fact[1:] if is_common else fact


def _joined(parts: list[str]) -> str:
    ends = (".", "!", ":", ";", ",", "。", "：")
    return " ".join([*(part if part.endswith(ends) else f"{part}." for part in parts[:-1]), *parts[-1:]])
