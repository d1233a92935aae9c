"""The strict rule: a reply proposes its outcome only if it reports finished work and nothing else."""

from itertools import accumulate, islice, pairwise, takewhile

from afterword.base.lean import NamedTuple
from afterword.capture.candidate import MAX_CAPTURED, Candidate, candidate_from
from afterword.capture.hedges import is_unsettled
from afterword.text.phrases import CODE, after, has, normalized, phrases, word_set
from afterword.text.prose import is_heading, is_item, plain, split_line, unmarked_lines, unwrapped
from afterword.text.stopwords import STOP_WORDS
from afterword.text.terms import terms

_SHORTEST_REPLY = 30
_OPENING = 5
_MOST_SENTENCES = 3
_ENOUGH_TEXT = 240
_HEADLINE = 60

_WORK_VERBS = word_set(
    """
    added addressed adjusted aligned applied built bumped cached capped centralized changed cleaned
    cleared closed combined committed completed configured connected consolidated converted copied corrected
    created cut deduplicated deleted deployed deprecated disabled documented downgraded dropped eliminated
    enabled enforced expanded exported exposed extended extracted finished fixed flattened formatted gated
    generated guarded handled hardened hid hooked implemented imported improved increased initialized inlined
    inserted installed integrated introduced inverted isolated landed limited lowered made marked merged
    migrated modified moved normalized optimized patched pinned polished ported published pushed put raised
    rebased rebuilt reconciled recorded redesigned reduced refactored refined regenerated registered
    reimplemented released removed renamed reordered reorganized repaired replaced resolved restored
    restructured reverted revised reworded reworked rewritten rewrote rolled saved scaffolded separated set
    shipped shortened simplified solved sorted split standardized streamlined stripped swapped switched synced
    tightened translated trimmed tuned turned tweaked unified updated upgraded wired wrapped written wrote
    hice hicimos hecho puse puesto escrito reescrito resuelto reduje introduje extraje traduje deshice
    """
)
# Stems that take the endings of the preterite and the participle.
_SPANISH_STEMS = word_set(
    """
    activ actualiz agreg agregu ajust ampli anad aplic apliqu arregl aument borr cambi complet configur
    convert correg corrig cre desactiv despleg desplegu divid document elimin escrib extra fusion gener
    implement inclu instal integr limpi mejor migr modific modifiqu mov optimiz public publiqu quit reduc
    reemplaz reemplac reescrib refactoriz refactoric actualic optimic renombr reorganiz reorganic repar resolv
    restaur revert separ simplific simplifiqu solucion sub sustitu termin traduc unific unifiqu
    """
)
_SPANISH_ENDINGS = ("é", "í", "ó", "ió", "amos", "imos", "aron", "ieron", "ado", "ada", "ido", "ida", "ído")
_SUBJECTS = phrases(
    """
    i | ive | we | weve | have | also | just | now | then | successfully | and | , | §
    he | hemos | ya | se | ha | han | tambien | ademas | lo | la | le
    """
)
_PASSIVES = phrases("been | is now | are now | esta | estan | quedo | quedaron | sido | fue | fueron")
_DONE = phrases(
    """
    done | all done | all set | all green | all clean | all passing | finished | complete | completed | listo
    hecho
    """
)
_FINISHED = phrases(
    """
    is complete | are complete | is completed | is finished | is done | are done | is fixed | are fixed
    was fixed | were fixed | is implemented | are implemented | was implemented | were implemented
    is resolved | was resolved | was refactored | was completed | is in place | are in place | now works
    works now | the fix was | ya funciona | esta listo | esta lista | esta completa | esta completo
    """
)
_SUCCESS = phrases(
    """
    is now | are now | went through | tests pass | test passes | tests passed | tests are passing
    tests passing | checks pass | the fix works | builds clean | build passes | build succeeds | pruebas pasan
    tests pasan
    """
)
_CHANGES = phrases(
    """
    what changed | what i changed | changes made | summary of changes | cambios realizados | cambios aplicados
    """
)
_RESULT = phrases("now | instead of | ahora | en lugar de | en vez de")
_FILLER = phrases(
    """
    heres what | here is what | heres how | a summary | the summary | following files | added imports
    § imports | aqui tienes | un resumen
    """
)
_ARTICLES = phrases("the | § | el | la | los | las")
_TROUBLE = phrases(
    "*error* | exception* | crash* | throws | hangs | times out | 500 | problem* | right now | cuelga"
)
_PASSING = phrases("pass* | working tree | pasan")
_COMMIT = phrases("committed | message | mensaje")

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
    """The text as `normalized` gives it."""
    label: str
    """The wording of the heading or label that it stands under."""
    depth: int
    """0 in a paragraph, 1 in a list, 2 in a list within a list."""
    leads: bool
    """Whether it introduces a list or a code block."""
    whole: bool
    """False when it makes no sense without what it introduces."""


def completed_work(reply: str) -> Candidate | None:
    """The sentences that say what was finished; None if anything in the reply is negated, hedged or open."""
    if len(reply.strip()) < _SHORTEST_REPLY:
        return None
    said = statements(reply)
    if not any(_reports_completion(statement) for statement in said[:_OPENING]) or is_unsettled(reply):
        return None
    return candidate_from(_summary(said), "episode")


def _reports_work(statement: Statement) -> bool:
    """Whether it has the form of "Added…", "I have fixed…", "… has been removed" or "… is complete"."""
    words = statement.words
    if _opens_with_work(words) or has(words, _FINISHED):
        return True
    if any(map(_is_spanish_work, statement.text.lower().split()[:3])):
        return True
    return any(_opens_with_work(" " + words.partition(passive)[2]) for passive in _PASSIVES)


def _opens_with_work(words: str) -> bool:
    return any(word in _WORK_VERBS or _is_spanish_work(word) for word in after(words, _SUBJECTS).split()[:1])


def _is_spanish_work(word: str) -> bool:
    word = word.strip(".,:;").replace("ñ", "n")
    return any(word.removesuffix(end) in _SPANISH_STEMS for end in _SPANISH_ENDINGS if word.endswith(end))


def _reports_completion(statement: Statement) -> bool:
    return (
        statement.words in _DONE
        or statement.label.endswith(_DONE)
        or statement.label.startswith(_CHANGES)
        or has(statement.words, _SUCCESS)
        or _tells_new_behaviour(statement.words)
        or _reports_work(statement)
    )


def _tells_new_behaviour(words: str) -> bool:
    """The form "The button now downloads a file", unless what it now does is to fail."""
    subject, now, rest = words.replace(" ahora ", " now ").partition(" now ")
    verb = rest.partition(" ")[0]
    is_present = verb.endswith(("s", "a", "e")) and verb not in STOP_WORDS
    return bool(now) and subject.startswith(_ARTICLES) and is_present and not has(words, _TROUBLE)


def _summary(said: list[Statement]) -> list[str]:
    """The first few sentences about the work or its result; failing those, the first that says anything."""
    useful = [index for index, statement in enumerate(said) if _is_useful(statement)]
    chosen: list[str] = []
    for index in useful:
        statement = said[index]
        if _reports_work(statement) or has(statement.words, _RESULT):
            text = statement.text if statement.whole else _with_list(said, index)
            if text and text not in chosen:
                chosen.append(text)
        if len(chosen) == _MOST_SENTENCES or sum(map(len, chosen)) >= _ENOUGH_TEXT:
            break
    others = (_with_list(said, index) for index in useful if not has(said[index].words, _PASSING))
    chosen = chosen or list(islice(filter(None, others), 1)) or _commit_messages(said)
    if len(chosen) == 1 and len(chosen[0]) <= _HEADLINE:
        chosen += _detail(said, chosen[0])
    return chosen


def _detail(said: list[Statement], headline: str) -> list[str]:
    """The sentence after a lone short headline, which is where the substance is."""
    for statement, following in pairwise(said):
        if statement.text == headline and not (statement.leads or following.leads):
            return [following.text] if _is_useful(following) and not has(following.words, _PASSING) else []
    return []


def _is_useful(statement: Statement) -> bool:
    if len(statement.text) >= MAX_CAPTURED or has(statement.words, _FILLER) or statement.label in _CHECKS:
        return False
    return _substance(statement) >= 2 or (_reports_work(statement) and _has_object(statement))


def _has_object(statement: Statement) -> bool:
    """Whether a terse report names what was worked on, as "Fixed the exporter" does."""
    return not statement.whole or (_substance(statement) > 0 and len(statement.words.split()) > 2)


def _commit_messages(said: list[Statement]) -> list[str]:
    """When a reply only reports a commit, its message is all that says what was done."""
    about = (statement for statement in said if has(statement.words, _COMMIT))
    messages = (
        code for statement in about for code in statement.text.split("`")[1::2] if code.count(" ") > 1
    )
    return [f"Committed `{message}`" for message in islice(messages, 1)]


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


def _substance(statement: Statement) -> int:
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


def _with_list(said: list[Statement], index: int) -> str:
    """A statement's text, followed by the first items of the list that it introduces."""
    lead = said[index]
    below = list(takewhile(lambda statement: statement.depth > lead.depth, said[index + 1 :]))
    peers = (item for item in below if item.depth == below[0].depth and _substance(item))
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
