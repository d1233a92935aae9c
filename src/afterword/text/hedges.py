"""The language of unsettled work, in English and Spanish: negation, doubt, conditions, plans and hand-offs."""

from afterword.text.prose import plain, split_line, unfenced_lines
from afterword.text.wording import after, cues, has, without, wording

_NEGATION = cues(
    """
    no | not | never | none | nothing | nobody | nowhere | neither | nor | without | cannot | unable | cant | wont
    dont | doesnt | didnt | isnt | arent | wasnt | werent | hasnt | havent | hadnt | couldnt | wouldnt | shouldnt
    mustnt | nunca | jamas | nada | nadie | ningun* | ni | sin | tampoco | imposible
    """
)
DOUBT = cues(
    """
    maybe | perhaps | probabl* | possibly | presumably | likely | unlikely | apparently | hopefully | might | may
    seem | seems | seemed | appears to | appear to | looks like | i think | i believe | i suspect | i guess
    i assume | i expect | i hope | my guess | assuming | unsure | not sure | unclear | in theory | hypothesis
    could | would | should | potentially | possible cause* | suggests | tentative*
    quiza* | tal vez | a lo mejor | puede que | puede ser | posiblemente | es posible | parece* | creo | supongo
    sospecho | espero | en principio | en teoria | seguramente | aparentemente | podria* | deberia* | seria
    """
)
CONDITION = cues(
    """
    if | unless | provided that | as long as | in case | depending on | as soon as | once you | once the | once it
    once we | once that | once this | once they | once ci | when you | whenever you | after you | before you
    si | a menos que | a no ser que | siempre que | en caso de | en cuanto | una vez que | cuando quieras
    cuando puedas | cuando confirmes | cuando me
    """
)
INTENT = cues(
    """
    will | shall | going to | about to | plan to | planning to | intend to | let me | lets | i can | we can
    i need | we need | you need | want me | you want | happy to | next step* | next , | next up | next i | up next
    propos* | i suggest | recommend* | consider | im | i am | we are
    voy a | vamos a | va a | van a | puedo | podemos | quieres | propongo | propuesta | sugiero | recomiendo
    siguiente paso | siguientes pasos | proximo paso | proximos pasos | a continuacion | estoy | dime | avisame
    """
)
_PENDING = cues(
    """
    pending | yet | todo , | wip | in progress | still | remain* | outstanding | left to | waiting | awaiting
    blocked | blocker* | ready to | ready for | ready when | follow-up* | followup* | later | tomorrow | for now
    so far | partial fix | partially | partly | mostly | almost | incomplete | unfinished | untested | unverified
    uncommitted | unresolved | deferred | postponed | skipped | needs | need to | must be | has to | have to
    tried | attempted | started | began | drafted | except | however | but | although | though | caveat*
    known issue* | is failing | are failing | tests failing | tests fail | test fails | tests failed | test failed
    build fails | build failed | failed , | failed to | is broken | more running | are running | please
    you can | feel free | to apply | take effect | takes effect | limit reached | action required
    pendiente* | todavia | aun | falta* | queda por | quedan | queda | por hacer | en curso | en progreso
    de momento | por ahora | mas tarde | manana | esperando | a la espera | bloquead* | parcial* | casi | intente
    empece | he empezado | pero | aunque | salvo | excepto | sigue | siguen | fallan | hay que | tienes que
    debes | necesita* | necesito | puedes | por favor | listo para | lista para
    """
)
# These hold a word of the tables above, yet describe finished work.
_SETTLED = cues(
    """
    still pass | still passes | still passing | still works | still work | still green | remains the same
    remain the same | remains unchanged | remain unchanged | remains intact | remain intact | 0 failed
    siguen pasando | sigue funcionando | you can see
    """
)
_UNSETTLED = _NEGATION + DOUBT + CONDITION + INTENT + _PENDING
_ORDERS = cues(
    """
    run | rerun | re-run | reload | restart | refresh | rebuild | reinstall | try | retry | make sure | remember
    give it | take a look | tell me | say | go to | review the | check the | check that | verify the | test it
    ejecuta | reinicia | recarga | prueba a | pruebalo | revisa | comprueba | recuerda | confirma | asegurate
    """
)
_BEFORE_ORDERS = cues("now | just | then | also | and | important | note | , | ahora | solo | luego")
_FUTURE_ENDINGS = ("rá", "rán", "rás", "aré", "eré", "iré", "dré", "aremos", "eremos", "iremos", "aría", "arían")
_PRETERITES = ("separé", "reparé", "preparé", "declaré", "aclaré", "comparé", "generé", "regeneré", "retiré")
_OPEN_MARKS = ("❌", "⚠", "⏳", "🚧", "- [ ]", "TODO")


def is_unsettled(reply: str) -> bool:
    """Whether anything outside code is negated, doubtful, conditional, planned, pending or left to the user."""
    lines = dict.fromkeys(unfenced_lines(reply))
    if any(mark in line for line in lines for mark in _OPEN_MARKS):
        return True
    said = dict.fromkeys(sentence for line in lines for sentence in split_line(plain(line)))
    words = [wording(sentence) for sentence in said]
    return (
        has(without("|".join(words), _SETTLED), _UNSETTLED)
        or any(after(each, _BEFORE_ORDERS).startswith(_ORDERS) for each in words)
        or any(is_question(sentence) or has_spanish_future(sentence) for sentence in said)
    )


def is_question(sentence: str) -> bool:
    return sentence.rstrip(")*_ ").endswith(("?", "？")) or "¿" in sentence


def has_spanish_future(sentence: str) -> bool:
    """Spanish marks the future and the conditional on the verb, where no phrase table can see them."""
    words = (word.strip(".,;:()") for word in sentence.lower().split())
    return any(word.endswith(_FUTURE_ENDINGS) and word not in _PRETERITES for word in words)
