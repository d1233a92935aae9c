"""Tell a rule that outlives the task from an instruction for now, in English and Spanish.

"Always show the header" and "always run the linter" have one form. What differs is the subject: the first is about
the product being built, the second about the way the work is done. So most forms count only with a word of practice.
"""

from afterword.text.candidate import Candidate, candidate_from
from afterword.text.hedges import is_question
from afterword.text.prose import prose, sentences
from afterword.text.terms import terms
from afterword.text.wording import CODE, after, cues, has, wording

_LONGEST_SENTENCE = 400

_LASTING = cues(
    """
    from now on | from here on | going forward | moving forward | as a rule | as a general rule | rule of thumb
    for future reference | in all future | in future sessions | our convention | the convention is | by convention
    our policy | our rule | the rule is | house rule | team rule | our standard | our practice | my preference is
    a partir de ahora | de ahora en adelante | de aqui en adelante | en adelante | a partir de hoy | desde ahora
    como norma | como regla | por norma | por regla | por convencion | nuestra convencion | la convencion es
    la regla es | la norma es | regla del equipo | norma del equipo
    """
)
_NEXT_TIME = cues("next time | in the future | in future | la proxima vez | para la proxima | en el futuro")
_CHANGE = cues(
    """
    we switched | weve switched | we have switched | we migrated | weve migrated | we have migrated | we moved from
    weve moved from | we have moved from | we moved to | weve moved to | we moved off | we moved away | we no longer
    we are no longer | we stopped using | weve stopped using | we now use | now we use | we decided | weve decided
    we have decided | we agreed | weve agreed | we chose | we settled on | we standardi* | weve standardi*
    we deprecated | weve deprecated | we dropped support | we are switching | we are standardi*
    ya no usamos | ya no utilizamos | ya no se usa | ahora usamos | dejamos de usar | hemos dejado de | cambiamos de
    hemos cambiado de | migramos | hemos migrado | pasamos de | nos pasamos a | nos hemos pasado | decidimos
    hemos decidido | acordamos | hemos acordado | quedamos en
    """
)
_CUSTOM = cues(
    """
    we always | we never | we use | we dont use | we do not use | we only use | we prefer | we dont ever | we avoid
    we dont allow | we dont support | we only support | we dont want to use | i prefer | i always prefer
    i generally prefer | i always want | i never want | i always use | i never use | i like my
    usamos | utilizamos | preferimos | prefiero | evitamos
    """
)
_HERE = cues(
    """
    in this repo* | in this project | in this codebase | on this team | on this project | for this project
    in our codebase | across the codebase | en este repo* | en este proyecto | en este equipo | en el equipo
    """
)
_ALWAYS = cues("always | never | ever | siempre | nunca | jamas")
_OBLIGED = cues(
    "should | must | shouldnt | mustnt | has to | have to | need to | needs to | debe* | tiene que | tienen que"
    " | hay que | tienes que"
)
_EVERY = cues("all | every | each | any | new | todo | toda | todos | todas | cada")
_WHENEVER = cues(
    """
    whenever you | every time you | any time you | anytime you | when writing | when you write | when adding
    when creating | when working | cada vez que | siempre que | cuando escribas | cuando hagas | cuando crees
    """
)
_ADDRESSED = cues(
    """
    you should always | you should never | you must always | you must never | you must not | we should always
    we should never | we must always | we must never | you should not be | you shouldnt be | you to always
    you to never | sure you always | sure you never | sure to always | sure to never | remember to always
    """
)
_STANDING_ORDERS = cues("always | never | dont ever | do not ever | siempre | nunca | jamas")
_PROHIBITIONS = cues("dont | do not | stop | avoid | quit | no | deja de | evita")
# What an agent is told to give up for good, as opposed to "don't change anything".
_BAD_HABITS = cues(
    """
    ask | asking | tell me | telling me | apolog* | saying | use emoji* | using | add comments | adding comments
    me preguntes | me pidas | preguntarme | disculparte | usar | pongas emoji* | uses emoji*
    """
)
_PRACTICE = cues(
    """
    commit* | push* | merg* | rebas* | squash* | branch* | pr | prs | pull request* | changelog | release* | deploy*
    test* | lint* | format* | typecheck | ci | migration* | dependenc* | librar* | package* | import* | comment*
    docstring* | docs | documentation | naming | spelling | english | spanish | indent* | tabs | quotes | types
    type hints | code | codebase | module* | director* | folder* | secrets | production | prod | main | sql | rules
    functions | components | endpoints | scripts | timestamps | dates | variables | emoji* | logging | workspace
    rama* | prueba* | despl* | migracion* | dependencia* | comentario* | documentacion | ingles | espanol | codigo
    carpeta* | produccion | nombres | funciones | componentes | fechas | importes | mensajes | tipos
    """
)
# Verbs for what the product does, rather than for what its builder does.
_BEHAVIOUR = cues(
    """
    show* | shown | display* | render* | hide | hidden | visible | return* | select* | redirect* | scroll* | appear*
    open | opens | expand* | collapse* | highlight* | click* | button* | modal | page | screen | crash* | be empty
    muestr* | mostrar* | ocult* | devuelv* | devolver | redirig* | aparec* | aparezca | boton* | pantalla | pagina
    """
)
_COMPLAINT = cues(
    """
    never mind | fail | fails | failed | error , | get | gets | got | forget | happens | works | worked | seen
    heard | used | been | had | called | tested | finishes | ends | loads | falla | sale | da | me da | funciona
    """
)
_FOR_NOW = cues(
    """
    for now | this time | right now | today | yet | for this task | for this one | in this case | in this pr
    for this pr | this file | this function | this test | this branch | this one | temporar* | for the moment
    por ahora | de momento | esta vez | hoy | todavia | en este caso | este archivo | esta funcion | esta rama
    """
)
_UNSURE = cues(
    """
    maybe | perhaps | might | wonder* | not sure | i guess | i feel like | what if | if we | could | would
    i thought | suppose | quiza* | tal vez | a lo mejor | no se si | podria*
    """
)
_QUESTION_OPENINGS = cues(
    """
    why | how | what | where | which | is | are | does | did | didnt | do we | do you | should | shouldnt | can | will
    por que | como se | como es | que
    """
)
_RECORD = cues(
    """
    claude_md | agents_md | gemini_md | a rule | the rule | that rule | this rule | cursor rule | global rule
    una regla | la regla
    """
)
_FILLERS = frozenset(
    """
    ok okay yes yeah yep no nope and also but so oh btw hey well please actually plus fyi again ps
    vale bueno y pero oye además ademas también tambien sí ojo ah
    """.split()
)
_LEAD_INS = cues(
    "please | and | also | but | so | just | , | make sure to | note | important | por favor | y | pero | aqui"
)
# With only these, a sentence points back at the conversation and says nothing a month later.
_EMPTY = frozenset(
    """
    always never ever again now forward going future next time make sure rule rules update create add existing one
    please dont stop do want like way continue thing things remember record use prefer option first second keep mind
    siempre nunca ahora adelante partir vez proxima hagas hazlo haz vuelvas hacer asi prefiero opcion primera segunda
    """.split()
)


def first_rule(text: str) -> Candidate | None:
    """The first sentence of the user's own prose that states a lasting rule."""
    for sentence in sentences(prose(text)):
        if len(sentence) <= _LONGEST_SENTENCE and not sentence.endswith(":"):
            rule = _without_fillers(sentence)
            if _is_rule(rule):
                return candidate_from([rule])
    return None


def _without_fillers(sentence: str) -> str:
    words = sentence.split()
    while words and words[0].lower().rstrip(",:!") in _FILLERS and words[0].lower() != "no":
        del words[0]
    return " ".join(words)


def _is_rule(sentence: str) -> bool:
    words = wording(sentence)
    if is_question(sentence) or words.startswith(_QUESTION_OPENINGS) or has(words, _UNSURE):
        return False
    if not _stands_alone(words):
        return False
    if has(words, _LASTING):
        return True
    if has(words, _FOR_NOW):
        return False
    if has(words, _CHANGE):
        return True
    if has(words, _BEHAVIOUR) and not has(words, _HERE):
        return False
    clauses = [after(f" {clause.strip()} ", _LEAD_INS) for clause in words.split(",")]
    return any(map(_is_standing_clause, clauses)) or _is_general(words, clauses)


def _stands_alone(words: str) -> bool:
    content = " ".join(word for word in words.split() if word not in _EMPTY)
    return len(terms(content)) + 2 * words.count(CODE) >= 2 or has(words, _CHANGE + _CUSTOM) and bool(terms(content)[1:])


def _is_standing_clause(clause: str) -> bool:
    """Forms that state a rule by themselves: "we use X", "never do Y", "stop asking"."""
    if clause.startswith(_STANDING_ORDERS):
        return not after(clause, _STANDING_ORDERS).startswith(_COMPLAINT) and " never mind " not in clause
    if clause.startswith(_PROHIBITIONS) and after(clause, _PROHIBITIONS).startswith(_BAD_HABITS):
        return True
    if clause.startswith(_CUSTOM):
        return not after(clause, _CUSTOM).startswith(_COMPLAINT)
    return has(clause, _ADDRESSED)


def _is_general(words: str, clauses: list[str]) -> bool:
    """Two weaker signs together: a wide reach or an obligation, and a matter of practice."""
    obliged, always = has(words, _OBLIGED), has(words, _ALWAYS)
    if any(clause.startswith(_NEXT_TIME) for clause in clauses):
        return not has(words, (" next time i ", " next time it ", " we will ", " we can ", " we may "))
    if has(words, _RECORD) and (obliged or always):
        return True
    if has(words, _HERE) and (obliged or always or has(words, _CUSTOM + _PROHIBITIONS + (" we ", "mos "))):
        return True
    if not has(words, _PRACTICE):
        return False
    return (
        (obliged and always and not has(words, (" it should ", " it must ")))
        or (obliged and any(clause.startswith(_EVERY) for clause in clauses))
        or any(clause.startswith(_WHENEVER) for clause in clauses)
        or has(words, (" but always ", " and always ", " and never ", " but never use ", " y nunca "))
        or words.endswith((" , always ", " , ever ", " , siempre "))
    )
