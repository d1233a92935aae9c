"""The strict rule: a reply proposes its outcome only if it reports finished work and nothing else."""

from itertools import islice, pairwise

from afterword.capture.candidate import MAX_CAPTURED, Candidate, candidate_from
from afterword.capture.hedges import is_unsettled
from afterword.capture.statements import Statement, is_about_checks, statements, substance, with_list
from afterword.text.phrases import after, has, phrases, word_set
from afterword.text.stopwords import STOP_WORDS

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
            text = statement.text if statement.whole else with_list(said, index)
            if text and text not in chosen:
                chosen.append(text)
        if len(chosen) == _MOST_SENTENCES or sum(map(len, chosen)) >= _ENOUGH_TEXT:
            break
    others = (with_list(said, index) for index in useful if not has(said[index].words, _PASSING))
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
    if len(statement.text) >= MAX_CAPTURED or has(statement.words, _FILLER) or is_about_checks(statement):
        return False
    return substance(statement) >= 2 or (_reports_work(statement) and _has_object(statement))


def _has_object(statement: Statement) -> bool:
    """Whether a terse report names what was worked on, as "Fixed the exporter" does."""
    return not statement.whole or (substance(statement) > 0 and len(statement.words.split()) > 2)


def _commit_messages(said: list[Statement]) -> list[str]:
    """When a reply only reports a commit, its message is all that says what was done."""
    about = (statement for statement in said if has(statement.words, _COMMIT))
    messages = (
        code for statement in about for code in statement.text.split("`")[1::2] if code.count(" ") > 1
    )
    return [f"Committed `{message}`" for message in islice(messages, 1)]
