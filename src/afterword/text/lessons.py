"""Find the root cause, gotcha or reasoned decision in a reply, whatever the state of the work."""

from afterword.text.candidate import Candidate, candidate_from
from afterword.text.completion import reports_work
from afterword.text.hedges import CONDITION, DOUBT, INTENT, has_spanish_future, is_question
from afterword.text.report import Statement, statements, substance
from afterword.text.wording import CODE, cues, has

_THRESHOLD = 4

_DIAGNOSIS = cues(
    """
    root cause | the cause | the culprit | caused by | the problem was | the problem is | the problem ,
    the issue was | the issue is | the issue , | the bug was | the bug is | is the bug | the bug , | the reason
    turns out | turned out | gotcha | pitfall | the catch | the trick | found that | discovered that
    happened because | happens because | was because | is because | stems from | stemmed from | comes from a
    came from | was due to | is due to | traced it to | thats why | which is why | this is why
    causa raiz | la causa | el culpable | causado por | el problema era | el problema es | el problema estaba
    el problema esta | el fallo era | el fallo estaba | el error estaba | venia de | se debia a | se debe a
    resulta que | resulto que | la razon | el motivo | ojo | descubri que | por eso
    """
)
_DIAGNOSIS_LABELS = cues(
    """
    root cause* | cause | problem | the problem | the issue | issue | the bug | bug | why | gotcha* | diagnosis
    what was wrong | what went wrong | key discovery | key insight | key finding | lesson* | before
    causa | la causa | problema | el problema | diagnostico | por que | motivo
    """
)
_CAUSE = cues(
    """
    because | , so | since | due to | caus* | which meant | which means | this meant | this means | meaning
    leading to | led to | resulting in | resulted in | as a result | therefore | otherwise | which made
    which broke | which left | porque | ya que | asi que | por lo que | debido a | de modo que | provoc* | lo que
    """
)
_PURPOSE = cues(
    "so | to avoid | avoids | to prevent | prevents | preventing | para evitar | evita | para que no"
)
_FAULT = cues(
    """
    fail* | crash* | broke* | break | breaks | hang | hangs | hanging | hung | leak* | race | deadlock* | stale
    corrupt* | overwr* | wrong | incorrect* | falsely | mismatch* | missing | lost | dropped | ignor* | swallow*
    timed out | times out | flaky | slow* | twice | duplicate* | overflow* | truncat* | reject* | throw* | threw
    unsupported | deprecated | incompatible | invalid | bug | bugs | *error | errors | conflict* | blocking
    fall* | romp* | colg* | bloque* | perdi* | pierde* | duplic* | dos veces | erron* | rechaz* | caduc* | lent*
    """
)
_SURPRISE = cues(
    """
    silently | actually | by default | even though | even when | no longer exists | unlike | only works | requires
    en silencio | silenciosamente | en realidad | por defecto | aunque | solo funciona | exige
    """
)
_LIMIT = cues(
    """
    doesnt | does not | didnt | did not | wasnt | was not | werent | were not | isnt | is not | arent | cant
    cannot | couldnt | never | has no | had no | but not | only | no | nunca | solo
    """
)
_CHOICE = cues(
    """
    chose | opted | went with | decided | picked | settled on | deliberately | intentionally | on purpose
    elegi | elegimos | opte | optamos | decidi | decidimos | a proposito | descarte
    """
)
_CONTRAST = cues("instead | rather than | but | whereas | while | en lugar de | en vez de | pero | mientras")
# About the conversation or the agent's own run, which teaches nothing about the project.
_ASIDE = cues(
    """
    i was wrong | my mistake | apolog* | sorry | you asked | you said | i couldnt | i could not | i cant | i cannot
    i didnt | i did not | i havent | i have not | i dont | i was unable | i wasnt | i misunderstood | yet | todo ,
    pre-existing | unrelated | usage limit | this environment | not run
    no pude | no he | no puedo | disculpa | perdon | me equivoque | todavia | aun no
    """
)
_HEDGES = DOUBT + CONDITION + INTENT + _ASIDE
_BACK_REFERENCES = cues(
    "this | that | thats | it | its | they | these | those | so | but | both | esto | eso | por eso | asi | pero"
)
_REMEDY = cues("now | the fix | fix , | instead | ahora | la solucion")


def lesson(reply: str) -> Candidate | None:
    """The one or two unhedged sentences that best explain a fault or a choice."""
    said = [statement for statement in statements(reply) if statement.whole]
    scores = [_score(statement) for statement in said]
    if max(scores, default=0) < _THRESHOLD:
        return None
    best = scores.index(max(scores))
    return candidate_from((statement.text for statement in _with_context(said, scores, best)), "episode")


def _is_firm(statement: Statement) -> bool:
    return not (
        has(statement.words, _HEDGES) or is_question(statement.text) or has_spanish_future(statement.text)
    )


def _score(statement: Statement) -> int:
    words = statement.words
    if substance(statement) < 4 or not _is_firm(statement):
        return 0
    cause, fault, limit = has(words, _CAUSE), has(words, _FAULT), has(words, _LIMIT)
    diagnosis = has(words, _DIAGNOSIS) or statement.label.startswith(_DIAGNOSIS_LABELS)
    choice = has(words, _CHOICE) and (cause or has(words, _PURPOSE))
    return (
        3 * diagnosis
        + 4 * choice
        + (2 if cause else has(words, _PURPOSE))
        + fault
        + limit
        + has(words, _SURPRISE)
        + has(words, _CONTRAST)
        + _describes_past(words)
        + (diagnosis and (CODE in words or substance(statement) > 6))
    )


def _describes_past(words: str) -> bool:
    """Whether it tells how things used to behave: "was reading", "were never closed", "guardaba"."""
    return has(words, (" was ", " were ", "aba ", "aban ", " era ", " previously "))


def _with_context(said: list[Statement], scores: list[int], best: int) -> list[Statement]:
    """Add the sentence that the lesson refers to, or else the one that completes it or gives the remedy."""
    core = said[best]
    if core.words.startswith(_BACK_REFERENCES) and best and _is_context(said[best - 1]):
        return [said[best - 1], core]
    for statement, score in zip(said[best + 1 : best + 4], scores[best + 1 :], strict=False):
        if _is_context(statement) and (score >= 2 or has(statement.words, _REMEDY) or reports_work(statement)):
            return [core, statement]
    work = [statement for statement in said[:best] if _is_context(statement) and reports_work(statement)]
    return [*work[:1], core]


def _is_context(statement: Statement) -> bool:
    return substance(statement) >= 2 and _is_firm(statement)
