"""The language of unsettled work, in English and Spanish: negation, doubt, conditions and plans."""

from collections.abc import Iterable

from afterword.text.phrases import after, has, normalized, phrases, without, word_set
from afterword.text.prose import is_item, is_question, plain, split_line, unfenced_lines

_NEGATION = phrases(
    """
    no | not | never | none | nothing | nobody | nowhere | neither | nor | without | cannot | unable | cant
    wont | dont | doesnt | didnt | isnt | arent | wasnt | werent | hasnt | havent | hadnt | couldnt | wouldnt
    shouldnt | mustnt | nunca | jamas | nada | nadie | ningun* | ni | sin | tampoco | imposible
    """
)
_DOUBT = phrases(
    """
    maybe | perhaps | probabl* | possibly | presumably | likely | unlikely | apparently | hopefully | might
    may | seem | seems | seemed | looks like | i think | i believe | i suspect | i guess | i assume | i expect
    i hope | my guess | assuming | unsure | uncertain | appears to | appear to | appears correct
    appears fine | it appears that | not sure | unclear | in theory | hypothesis | could | would | should
    potentially | possible cause* | suggests | tentative* | quiza* | tal vez | a lo mejor | puede que
    puede ser | posiblemente | es posible | parece* | creo | supongo | sospecho | espero | en principio
    en teoria | seguramente | aparentemente | podria* | deberia* | seria
    """
)
_CONDITION = phrases(
    """
    if | unless | provided that | as long as | in case | depending on | as soon as | once you | once the
    once it | once we | once that | once this | once they | once ci | when you | whenever you | after you
    before you | si | a menos que | a no ser que | siempre que | en caso de | en cuanto | una vez que
    cuando quieras | cuando puedas | cuando confirmes | cuando me | cuando se | una vez
    """
)
_INTENT = phrases(
    """
    will | shall | going to | about to | plan to | planning to | intend to | let me | lets | i can | we can
    i need | you need | want me | you want | happy to | next step* | next we | next , | next up | next i
    up next | propos* | i suggest | recommend* | consider | im | i am | voy a | vamos a | va a | van a | puedo
    podemos | quieres | propon* | propuesta | sugiero | recomiendo | siguiente paso | siguientes pasos
    proximo paso | proximos pasos | a continuacion | estoy | dime | avisame
    """
)
_PENDING = phrases(
    """
    pending | yet | tbd | planned | scheduled for | we need | your approval | your review | a draft
    first pass | working on | still missing | is missing | are missing | are red | is red | to do , | todo ,
    wip | in progress | remaining | remains to | remain to | outstanding | left to | waiting | awaiting
    blocked | blocker* | ready to | ready for | ready when | follow-up* | followup* | tomorrow | for now
    so far | partial fix | partially | partly | half of | halfway | almost | incomplete | unfinished
    untested | unverified | uncommitted | unresolved | postponed | comes next | is next | still need*
    still fail* | still to | still has | still broken | still open | i tried | attempted | i started | i began
    ive started | drafted | caveat* | known issue* | is failing | are failing | tests failing | tests fail
    test fails | tests failed | test failed | build fails | build failed | is broken | more running
    are running | please | you can | feel free | to apply | take effect | takes effect | limit reached
    action required | must be | needs to | need to | pendiente* | todavia | aun | falta* | queda | habria
    planeo | tengo que | resta | quedan | por hacer | en curso | en progreso | la mitad | de momento
    por ahora | mas tarde | manana | esperando | a la espera | bloquead* | parcial* | casi | intente | empece
    he empezado | siguen fallando | sigue fallando | fallan | hay que | tienes que | debes | necesito | puedes
    por favor | listo para | lista para
    """
)
# In a paragraph these tell the state of the work; in a list of changes they describe the code.
_RESERVATIONS = phrases(
    """
    broken | luego | but | however | although | though | except | still | remain | remains | later | mostly
    needs | has to | have to | tried | started | deferred | skipped | failed | fails | pero | aunque | salvo
    excepto | sigue | siguen | necesita* | falla
    """
)
# These hold a word of the tables above, yet describe finished work.
_SETTLED = phrases(
    """
    still pass | still passes | still passing | still works | still work | still green | remains the same
    remain the same | remains unchanged | remain unchanged | remains intact | remain intact | 0 failed
    the failed | on failed | for failed | of failed | retries failed | retry failed | checks if | you can see
    you can now see | siguen pasando | sigue funcionando
    """
)
_HEDGES = _NEGATION + _DOUBT + _CONDITION + _INTENT
_ORDERS = phrases(
    """
    run | rerun | re-run | reload | restart | refresh the | rebuild the | reinstall | try | make sure
    remember | give it | take a look | tell me | go to | review the | check the | check that | verify the
    test it | add the | add these | add this | add your | add its | install the | set your | replace the
    copy the | open the | ejecuta | reinicia | recarga | prueba a | pruebalo | revisa | comprueba | recuerda
    confirma | asegurate
    """
)
_BEFORE_ORDERS = phrases("now | just | then | also | and | important | note | , | ahora | solo | luego")
_OPEN_OPENINGS = phrases(
    """
    once | until | now adding | now running | now checking | now writing | now starting | moving on
    investigating
    """
)
_FAILURES = phrases("failed | failing | failure* | fallid* | fallaron")
_FUTURE_ENDINGS = tuple(word_set("rá rán rás aré eré iré dré aremos eremos iremos aría arían"))
# These end like a future without being one.
_NOT_FUTURE = word_set(
    """
    separé reparé preparé declaré aclaré comparé generé regeneré retiré mejoré recuperé aceleré liberé alteré
    miré enumeré consideré varía varían
    """
)
# Reading more would hold up the hook, and what was not read may hold a negation.
_LONGEST_PROSE = 200_000
_OPEN_MARKS = ("❌", "⚠", "⏳", "🚧", "- [ ]", "TODO")


def is_unsettled(reply: str) -> bool:
    """Whether anything outside code is negated, doubtful, conditional, planned, or left open."""
    lines = dict.fromkeys(unfenced_lines(reply))
    if sum(map(len, lines)) > _LONGEST_PROSE or any(mark in line for line in lines for mark in _OPEN_MARKS):
        return True
    said = {sentence: is_item(line) for line in lines for sentence in split_line(plain(line))}
    words = {sentence: normalized(sentence) for sentence in said}
    paragraphs = (_without_old_fault(words[each]) for each, listed in said.items() if not listed)
    return (
        has(_open_wording(words.values()), _HEDGES)
        or has(_open_wording(paragraphs), _RESERVATIONS)
        or any(map(_leaves_work_open, words.values()))
        or any(is_question(sentence) or _has_spanish_future(sentence) for sentence in said)
    )


def _has_spanish_future(sentence: str) -> bool:
    """Spanish marks the future and the conditional on the verb, where no phrase table can see them."""
    words = (word.strip(".,;:()") for word in sentence.lower().split())
    return any(word.endswith(_FUTURE_ENDINGS) and word not in _NOT_FUTURE for word in words)


def _leaves_work_open(words: str) -> bool:
    """Whether a wording tells of pending work, gives the user an order, or counts failures."""
    counts = (words.partition(failure)[0].rpartition(" ")[2] for failure in _FAILURES if failure in words)
    return (
        has(without(words, _SETTLED), _PENDING)
        or words.startswith(_OPEN_OPENINGS)
        or after(words, _BEFORE_ORDERS).startswith(_ORDERS)
        or any(count.isdigit() and count != "0" for count in counts)
    )


def _without_old_fault(words: str) -> str:
    """In "the bug where uploads failed", the failure is the one that was fixed."""
    return without(words, (" failed ", " fails ")) if " where " in words else words


def _open_wording(wordings: Iterable[str]) -> str:
    # "The page will now show…" reports a result; "I will now…" is a plan.
    words = "|".join(wordings).replace(" i will ", " will , ").replace(" we will ", " will , ")
    return without(words.replace(" will now ", " now "), _SETTLED)
