"""Tell a rule that outlives the task from an instruction for now, in English and Spanish.

"Always show the header" and "always run the linter" have one form. What differs is the subject: the first is about
the product being built, the second about the way the work is done. So most forms count only with a word of practice.
"""

from afterword.text.candidate import Candidate, candidate_from
from afterword.text.prose import is_question, prose, sentences
from afterword.text.terms import terms
from afterword.text.wording import CODE, Cues, after, cues, has, wording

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
    we have decided | we agreed | weve agreed | we chose | we explicitly chose | we deliberately | we settled on | we standardi* | weve standardi*
    we deprecated | weve deprecated | we dropped support | we are switching | we are standardi*
    ya no usamos | ya no utilizamos | ya no se usa | ahora usamos | dejamos de usar | hemos dejado de | cambiamos de
    hemos cambiado de | migramos | hemos migrado | pasamos de | nos pasamos a | nos hemos pasado | decidimos
    hemos decidido | acordamos | hemos acordado | quedamos en
    """
)
_CUSTOM = cues(
    """
    we always | we never | we use | we dont use | we do not use | we only use | we prefer | we dont ever | we avoid | we follow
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
    when creating | when working | cada vez que anadas | cada vez que hagas | cuando escribas | cuando hagas | cuando crees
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
    pedirme | me preguntes | me pidas | preguntarme | disculparte | usar | pongas emoji* | uses emoji*
    """
)
# Matters of taste and tooling, on which people have standing views and rarely one for a single task.
_TASTE = cues(
    """
    emoji* | em dash* | em-dash* | spelling | british | american english | us english | tabs for | semicolons
    single quotes | double quotes | snake_case | camelcase | kebab-case | conventional commits | commit messages
    co-author* | coauthor* | backward compatib* | backwards compatib* | default exports | named exports | type hints
    npm | pnpm | yarn | bun | npx | uv | pip | poetry | conda | pytest | jest | vitest | ruff | biome | prettier
    comillas simples | comillas dobles | mensajes de commit | punto y coma
    """
)
_USE = cues("use | only use | prefer | stick to | stick with | lets use | usa | utiliza")
_DISLIKE = cues(
    "we dont | we do not | i dont want | i dont like | i do not want | i hate | no quiero | no me gusta*"
)
_WIDE = cues("everywhere | throughout | in all cases | across the board | en todas partes | en todo el")
_POINTING = cues(
    """
    this | that | these | those | it | them | the first | the second | the third | the last | option | the former
    the latter | esto | eso | este | ese | esa | la primera | la segunda | la tercera | la opcion
    """
)
_SPANISH_ORDERS = cues(
    """
    usa siempre | utiliza siempre | ejecuta siempre | escribe siempre | haz siempre | pasa siempre | pon siempre
    responde siempre | respondeme siempre | pregunta siempre | anade siempre | crea siempre | no uses nunca
    no hagas nunca | no subas nunca | no toques nunca | no edites nunca | no vuelvas a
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
    mind | fail | fails | failed | error , | get | gets | got | forget | happens | works | worked | seen
    heard | used | been | had | called | tested | finishes | the same | said | asked | saw | did | was | ends | loads | falla | sale | da | me | que | he | ha | funciona | pasa | aparece | llega
    """
)
_FOR_NOW = cues(
    """
    for now | this time | right now | today | yet | for this task | for this one | in this case | in this pr
    for this pr | this file | this function | this test | this branch | this one | temporar* | for the moment | this change | this fix
    por ahora | de momento | esta vez | hoy | todavia | en este caso | este archivo | esta funcion | esta rama
    """
)
_UNSURE = cues(
    """
    maybe | perhaps | might | wonder* | not sure | i guess | i feel like | what if | we could
    i thought | suppose | quiza* | tal vez | a lo mejor | no se si | podria*
    """
)
_HYPOTHETICAL = cues("if we | could | would")
_ASKING = cues(
    """
    why | how | what | where | which | is | are | does | did | didnt | do we | do you | should | shouldnt | will
    por que | como se | como es
    """
)
_RECORD = cues(
    """
    claude_md | agents_md | gemini_md | a rule | the rule | that rule | this rule | cursor rule | global rule
    mention | una regla | la regla
    """
)
_DENIAL = cues("not | dont | never | remove | delete | drop | no | quita | borra | elimina")
_FORECAST = cues("next time i | next time it | we will | we can | we may | i will | podemos")
_ADDED_ORDERS = cues("but always | and always | and never | but never use | y siempre | y nunca")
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
            said = _without_fillers(sentence)
            dictated = _dictated(said)
            if _is_rule(dictated or said, for_the_record=bool(dictated)):
                return candidate_from([dictated or said])
    return None


def _without_fillers(sentence: str) -> str:
    words = sentence.split()
    # A bare "no" may be the Spanish negation; with a comma it only contradicts the agent.
    while words and words[0].lower().rstrip(",:!") in _FILLERS and words[0].lower() != "no":
        del words[0]
    return " ".join(words)


def _dictated(sentence: str) -> str:
    """The rule inside a request to write it down, such as "add to AGENTS.md that…"; else nothing."""
    for joint in (
        " says that ",
        " states that ",
        " specifies that ",
        " that ",
        " to always ",
        " to never ",
        " que ",
    ):
        head, found, rule = sentence.partition(joint)
        request = wording(head)
        if found and has(request, _RECORD) and not has(request, _DENIAL) and not request.startswith(_ASKING):
            return (joint.removeprefix(" to ") + rule if joint.startswith(" to ") else rule).rstrip("?")
    return ""


def _is_rule(sentence: str, *, for_the_record: bool) -> bool:
    words = wording(sentence)
    if is_question(sentence) or words.startswith(_ASKING) or has(words, _UNSURE) or not _stands_alone(words):
        return False
    if has(words, _LASTING) or (for_the_record and has(words, _ALWAYS + _OBLIGED)):
        return True
    if has(words, _FOR_NOW + _HYPOTHETICAL):
        return False
    if has(words, _CHANGE):
        return True
    if has(words, _BEHAVIOUR) and not has(words, _HERE):
        return False
    clauses = [after(f" {clause.strip()} ", _LEAD_INS) for clause in words.split(",")]
    return any(map(_is_standing_clause, clauses)) or _is_general(words, clauses)


def _stands_alone(words: str) -> bool:
    return CODE in words or bool(terms(" ".join(word for word in words.split() if word not in _EMPTY)))


def _is_standing_clause(clause: str) -> bool:
    """Forms that state a rule by themselves: "we use X", "never do Y", "stop asking"."""
    for opening in (_STANDING_ORDERS, _CUSTOM):
        if clause.startswith(opening):
            return not after(clause, opening).startswith(_COMPLAINT + _POINTING)
    if clause.startswith(_PROHIBITIONS) and after(clause, _PROHIBITIONS).startswith(_BAD_HABITS):
        return True
    if clause.startswith(_USE + _PROHIBITIONS + _DISLIKE) and has(clause, _TASTE):
        return True
    return has(clause, _ADDRESSED + _SPANISH_ORDERS)


def _is_general(words: str, clauses: list[str]) -> bool:
    """Two weaker signs together: a wide reach or an obligation, and a matter of practice."""

    def opens(phrases: Cues) -> bool:
        return any(clause.startswith(phrases) for clause in clauses)

    obliged, always = has(words, _OBLIGED), has(words, _ALWAYS)
    if opens(_NEXT_TIME):
        return not has(words, _FORECAST)
    if has(words, _HERE) and (
        obliged or always or opens(_HERE) or has(words, _CUSTOM + _PROHIBITIONS + _USE)
    ):
        return True
    if has(words, _TASTE) and (obliged or always or has(words, _WIDE)):
        return True
    if opens(_WHENEVER):
        return True
    if not has(words, _PRACTICE):
        return False
    return (
        (obliged and always and not has(words, (" it should ", " it must ")))
        or (obliged and opens(_EVERY))
        or has(words, _ADDED_ORDERS)
        or (always and opens(_PROHIBITIONS))
        or words.endswith((" , always ", " , ever ", " , siempre "))
    )
