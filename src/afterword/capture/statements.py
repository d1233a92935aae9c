"""Read an agent's reply as a list of statements that could each stand in a memory."""

from itertools import accumulate, takewhile

from afterword.base.lean import NamedTuple
from afterword.text.phrases import CODE, normalized, phrases, word_set
from afterword.text.prose import is_heading, is_item, plain, split_line, unmarked_lines, unwrapped
from afterword.text.terms import terms

_READ_LIMIT = 12_000
_LABEL_WORDS = 4
_LIST_SIZE = 240

# Words of greeting, bookkeeping and test counts. A sentence made of these alone says nothing.
_CEREMONY = word_set(
    """
    a an the all both and also is are was were be been has have had i ive we it its this that these those in
    on to of for with as at by now here heres what whats you your my me let one two three four five again
    still done fixed implemented updated added changed applied completed complete finished verified ran run
    running created modified removed made everything successfully success successful perfect great excellent
    good ok okay yes sure right exactly correct absolutely thanks question catch point requested summary
    change changes fix fixes implementation task work plan full final following file files place test tests
    suite unit integration e2e new existing pass passes passed passing green clean cleanly lint linter linting
    typecheck type types build builds check checks ci errors issues warnings validation verification result
    results compiles succeeds succeeded commit commits committed push pushed branch remote origin main master
    origin/main working tree ahead hooks pre-commit message mensaje went through single pr npm cargo go pytest
    works expected el la los las un una y de del en con se que ya esta estan todo todos todas he ha han listo
    hecho perfecto claro vale prueba pruebas pasa pasan pasaron verde correctamente resumen cambio cambios
    archivo archivos aqui tienes compila limpio
    """
) | {CODE, ","}
_OPENERS = phrases(
    """
    done | all done | fixed | perfect | great | yes | ok | okay | sure | right | confirmed | also | and | so
    additionally | finally | good catch | found it | you are right | implemented | summary | note | important
    listo | hecho | perfecto | ademas | tambien | nota
    """
)
_CHECKS = phrases(
    """
    validation | validation run | verification | tests | testing | test results | checks | verificacion
    pruebas
    """
)
_PRESENTING = ("Here's the ", "Here is the ", "Here are the ")
_DANGLING = word_set(
    """
    at to for with by as of on from that now is are was were this like include follows because and
    con de para por que es son así incluye porque
    """
)


class Statement(NamedTuple):
    text: str
    words: str
    """The text as `wording` gives it."""
    label: str
    """The wording of the heading or label that it stands under."""
    depth: int
    """0 in a paragraph, 1 in a list, 2 in a list within a list."""
    leads: bool
    """Whether it introduces a list or a code block."""
    whole: bool
    """False when it makes no sense without what it introduces."""


def statements(reply: str) -> list[Statement]:
    """The sentences in the opening part of a reply, without code, quotations, tables and logs."""
    found: list[Statement] = []
    label = " "
    size = 0
    for line in unwrapped(unmarked_lines(reply)):
        if size + len(line) > _READ_LIMIT:
            return found + _statements_of(_whole_start(line), label, 0)
        size += len(line) + 1
        text = plain(line)
        if _is_label(line, text):
            label = normalized(text.rstrip(":"))
        elif text and line != "```":
            depth = (2 if line.startswith((" ", "\t")) else 1) if is_item(line) else 0
            found += _statements_of(text, label, depth)
            label = label if depth else " "
    return found


def substance(statement: Statement) -> int:
    """How many of its words are more than greetings, file names and bookkeeping."""
    named = sum(" " in code for code in statement.text.split("`")[1::2])
    words = statement.words.split()
    return named + sum(word not in _CEREMONY and word.replace("-", "").isalpha() for word in words)


def names_a_subject(text: str) -> bool:
    """False for "Everything's been resolved", which says only that something was done."""
    words = [
        word
        for word in normalized(text.replace("'s ", " ").replace("’s ", " ")).split()
        if word not in _CEREMONY
    ]
    return "`" in text or any(terms(word) and not word.endswith(("ed", "ado", "ido")) for word in words)


def is_about_checks(statement: Statement) -> bool:
    return statement.label in _CHECKS


def with_list(said: list[Statement], index: int) -> str:
    """A statement's text, followed by the first items of the list that it introduces."""
    lead = said[index]
    below = list(takewhile(lambda statement: statement.depth > lead.depth, said[index + 1 :]))
    peers = (item for item in below if item.depth == below[0].depth and substance(item))
    items = [item.text.rstrip(".") for item in peers if item.whole]
    if not (lead.leads and items):
        return lead.text if lead.whole else ""
    shown = [
        item for item, size in zip(items, accumulate(map(len, items)), strict=True) if size <= _LIST_SIZE
    ]
    return f"{lead.text}: {'; '.join(shown or items[:1])}"


def _whole_start(line: str) -> str:
    return " ".join(split_line(plain(line[:_READ_LIMIT]))[:-1])


def _is_label(line: str, text: str) -> bool:
    is_short = len(text.split()) <= _LABEL_WORDS and not is_item(line)
    is_open = text.endswith(":") and _closed(text)[1]
    return is_heading(line) or (is_short and (is_open or (line.endswith("**") and not text.endswith("."))))


def _statements_of(line: str, label: str, depth: int) -> list[Statement]:
    found = []
    for sentence in split_line(line):
        head, colon, _ = sentence.partition(": ")
        if colon and len(head.split()) <= _LABEL_WORDS:
            label = normalized(head)
        opener, rest = _split_opener(sentence)
        if opener:
            found.append(Statement(opener, normalized(opener), label, depth, leads=False, whole=True))
        text, whole = _closed(rest)
        if rest.endswith(":") and rest.startswith(_PRESENTING):
            text, whole = text.split(" ", 1 if rest.startswith("Here'") else 2)[-1], False
        found.append(Statement(text, normalized(text), label, depth, sentence.endswith(":"), whole))
    return found


def _split_opener(sentence: str) -> tuple[str, str]:
    for pause in (" — ", " - ", " – ", ", ", ": "):
        head, found, rest = sentence.partition(pause)
        if found and normalized(head) in _OPENERS:
            return head, rest
    return "", sentence


def _closed(sentence: str) -> tuple[str, bool]:
    """Drop the colon that leads to a list of files: "Added a cache in:" is whole as "Added a cache"."""
    if not sentence.endswith(":"):
        return sentence, True
    text = sentence.rstrip(": ")
    start, _, last = text.rpartition(" ")
    if last in ("in", "en") or start.endswith(","):
        return start.rstrip(","), True
    return text, last not in _DANGLING and not last.endswith(("ing", "includes", "shows"))
