"""Find the root cause, gotcha or reasoned decision in a reply, whatever the state of the work."""

from afterword.capture.candidate import MAX_CAPTURED, Candidate, candidate_from
from afterword.capture.reply.hedges import CONDITION, DOUBT, INTENT, has_spanish_future, leaves_work_open
from afterword.capture.reply.outcome import reports_work
from afterword.capture.reply.statements import Statement, is_about_checks, statements, substance
from afterword.text.authorship import is_reported, own_words
from afterword.text.phrases import has, phrases, without, wording
from afterword.text.prose import is_question

# Scores: enough for a lesson, and enough with support from the rest of the reply.
_THRESHOLD = 4
_EXPLAINS = 3
# Counts of sentences.
_OPENING = 3
_NEARBY = 4
# A sentence that introduces a list needs more words of its own to stand without it.
_FEWEST_WORDS = 3
_LEAD_WORDS = 7

_DIAGNOSIS = phrases(
    """
    root cause | the cause | the culprit | caused by | the problem was | the problem is | the problem ,
    the issue was | the issue is | the issue , | the bug was | the bug is | is the bug | the bug ,
    the reason | turns out | turned out | gotcha | pitfall | the catch | the trick | found that
    discovered that | happened because | happens because | was because | is because | stems from
    stemmed from | comes from a | errors come from | failures come from | came from | boils down to
    what happens is | this happens when | this happened when | was due to | is due to | traced it to
    thats why | which is why | this is why | thats because | happen because | fails because | fail because
    failed because | causa raiz | la causa | el culpable | causado por | el problema era | el problema es
    el problema estaba | el problema esta | el fallo era | el fallo estaba | el error estaba | venia de
    se debia a | se debe a | heads up | beware | watch out | resulta que | resulto que | la razon | el motivo
    ojo | descubri que | por eso | ocurre porque | pasa porque | falla porque | viene de que
    """
)
_DIAGNOSIS_LABELS = phrases(
    """
    root cause* | cause | problem | the problem | the issue | issue | the bug | bug | why | gotcha*
    diagnosis | what was wrong | what went wrong | key discovery | key insight | key finding | lesson* | causa
    la causa | problema | el problema | diagnostico | por que | motivo
    """
)
_BECAUSE = phrases("because | due to | porque | debido a | ya que")
_CONSEQUENCE = phrases(
    """
    , so | since | caus* | which meant | which means | this meant | this means | meaning | leading to | led to
    resulting in | resulted in | as a result | therefore | otherwise | which made | which broke | which left
    asi que | por lo que | de modo que | provoc* | lo que | hacia que
    """
)
_PURPOSE = phrases(
    "so | to avoid | avoids | to prevent | prevents | preventing | para evitar | evita | para que no"
)
_FAULT = phrases(
    """
    fail* | crash* | broke* | break | breaks | hang | hangs | hanging | hung | leak* | race | deadlock*
    stale | corrupt* | overwr* | wrong | incorrect* | falsely | mismatch* | missing | lost | dropped | ignor*
    swallow* | timed out | timing out | undefined | empty | misleading | times out | flaky | slow* | twice
    duplicate* | overflow* | truncat* | reject* | throw* | threw | unsupported | deprecated | incompatible
    invalid | bug | bugs | *error | errors | conflict* | blocking | fall* | romp* | colg* | bloque* | perdi*
    pierde* | duplic* | dos veces | erron* | rechaz* | caduc* | lent*
    """
)
_SURPRISE = phrases(
    """
    silently | falsely | incorrectly | accidentally | actually | by default | even though | even when
    no longer exists | no longer supports | doesnt support | does not support | doesnt allow | unlike
    only works | requires | en silencio | silenciosamente | en realidad | por defecto | aunque | solo funciona
    exige
    """
)
_LIMIT = phrases(
    """
    doesnt | does not | didnt | did not | wasnt | was not | werent | were not | isnt | is not | arent | cant
    cannot | couldnt | never | has no | had no | but not | only | no | nunca | solo
    """
)
_PAST_BEHAVIOUR = phrases("was | were | previously | used to | *aba | *aban | era | eran | tenia")
_FAULT_FOUND = phrases(
    "fix | fixed | fixes | bug | found it | patched | the error | corregi* | arregl* | el fallo | el error"
)
# Negative in form only: these say that all is well.
_REASSURANCE = phrases(
    """
    but no longer | no longer needed | no changes | no need | no errors | no issues | were needed | was needed
    was added | were added | was updated | were updated | was removed | were removed | was already
    were already
    """
)
_CHOICE = phrases(
    """
    chose | opted | went with | decided | picked | settled on | deliberately | intentionally | on purpose
    elegi | elegimos | opte | optamos | decidi | decidimos | a proposito | descarte
    """
)
_CONTRAST = phrases(
    "instead | rather than | but | whereas | while | en lugar de | en vez de | pero | mientras"
)
# About the conversation or the agent's own run, which teaches nothing about the project.
_ASIDE = phrases(
    """
    i was wrong | my mistake | apolog* | sorry | you asked | you said | i couldnt | i could not | i cant
    i cannot | i didnt | i did not | i havent | my fix | i have not | i dont | i was unable | i wasnt
    i misunderstood | yet | todo , | pre-existing | unrelated | usage limit | this environment | not run
    not tested | not verified | untested | unverified | still fail* | did not pass | siguen fallando | no pude
    no he | no puedo | disculpa | perdon | me equivoque | todavia | aun no
    """
)
# These say that there is a cause without giving it.
_ANNOUNCEMENT = phrases(
    "the root cause and | root cause analysis | find the root cause | the cause and | la causa y"
)
_HEDGES = DOUBT + CONDITION + INTENT + _ASIDE
_BACK_REFERENCES = phrases(
    """
    this | that | thats | it | its | they | these | those | so | but | both | esto | eso | por eso | asi
    pero
    """
)
_REMEDY = phrases("now | the fix | fix , | after , | instead | ahora | la solucion")


def lesson(reply: str) -> Candidate | None:
    """The one or two unhedged sentences that best explain a fault or a choice."""
    said = [statement for statement in statements(own_words(reply, of_agent=True)) if statement.whole]
    scores = [_score(statement) for statement in said]
    best = max(scores, default=0)
    # A weaker explanation will do where the reply is about a fault, or keeps on explaining.
    about_a_fault = any(has(statement.words, _FAULT_FOUND) for statement in said[:_OPENING])
    keeps_explaining = sum(score >= _EXPLAINS for score in scores) > 1
    if best + about_a_fault + keeps_explaining < _THRESHOLD or best < _EXPLAINS:
        return None
    chosen = _with_context(said, scores, scores.index(best))
    # "This makes sense because…" has lost its subject. "It turns out that…" needs none.
    if chosen[0].words.startswith(_BACK_REFERENCES) and not chosen[0].words.startswith(" it turn"):
        return None
    return candidate_from((statement.text for statement in chosen), "episode")


def _is_firm(statement: Statement) -> bool:
    return not (
        has(statement.words, _HEDGES)
        or is_reported(statement.text)
        or is_question(statement.text)
        or has_spanish_future(statement.text)
    )


def _score(statement: Statement) -> int:
    """Add up the signs of an explanation. No sign is enough alone, except naming a cause outright."""
    if substance(statement) < (_LEAD_WORDS if statement.leads else _FEWEST_WORDS) or not _is_firm(statement):
        return 0
    if len(statement.text) >= MAX_CAPTURED or has(statement.words, _ANNOUNCEMENT):
        return 0
    words = without(statement.words, _REASSURANCE)
    reason = 3 if has(words, _BECAUSE) else 2 if has(words, _CONSEQUENCE) else has(words, _PURPOSE)
    signs = (_FAULT, _LIMIT, _SURPRISE, _CONTRAST, _PAST_BEHAVIOUR)
    return (
        reason
        + sum(has(words, sign) for sign in signs)
        + words.startswith(" before , ")
        + 3 * _explains_fix(statement)
        + 4 * (has(words, _DIAGNOSIS) or statement.label.startswith(_DIAGNOSIS_LABELS))
        + 3 * (reason > 0 and has(words, _CHOICE))
        - (reports_work(statement) and reason < 3)
    )


def _explains_fix(statement: Statement) -> bool:
    """The form "Fixed the leak: the listener was never removed", where a colon stands for "because"."""
    fixed, _, how = statement.text.partition(": ")
    return has(wording(fixed), _FAULT_FOUND) and has(wording(how), _PAST_BEHAVIOUR)


def _with_context(said: list[Statement], scores: list[int], best: int) -> list[Statement]:
    """Add the sentence that the lesson refers to, or else the one that gives the remedy or completes it."""
    core = said[best]
    room = MAX_CAPTURED - len(core.text) - len(". .")
    usable = [index for index, each in enumerate(said) if len(each.text) <= room and _is_context(each)]
    if core.words.startswith(_BACK_REFERENCES) and best - 1 in usable:
        return [said[best - 1], core]
    if reports_work(core):
        return [core]
    following = [index for index in usable if best < index <= best + _NEARBY]
    for index in following:
        other = said[index]
        continues = index == best + 1 and (scores[index] >= 2 or other.words.startswith(_BACK_REFERENCES))
        if continues or has(other.words, _REMEDY) or reports_work(other):
            return [core, other]
    fixes = [said[index] for index in usable if index < best and reports_work(said[index])]
    return [*fixes[:1], core]


def _is_context(statement: Statement) -> bool:
    is_aside = is_about_checks(statement) or leaves_work_open(statement.words)
    return substance(statement) >= 2 and _is_firm(statement) and not is_aside
