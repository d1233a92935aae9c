"""The words by which people state lasting rules, in English and Spanish, as `wording` spells them."""

from afterword.text.phrases import FOR_NOW, FROM_NOW_ON, phrases

# Signs that are enough anywhere in a sentence.

LASTING = FROM_NOW_ON + phrases(
    """
    from here on | moving forward | as a rule | as a general rule | rule of thumb | in all future
    our convention | the convention is | by convention | our policy | our rule | the rule is | house rule
    team rule | our standard | my preference is | desde ahora | como norma | como regla | por norma
    por regla | por convencion | nuestra convencion | la convencion es | la regla es | la norma es
    regla del equipo | convencion del equipo | team policy | company policy | for all future
    """
)
DECIDED = phrases(
    """
    we switched | weve switched | we have switched | we are switching | we migrated | weve migrated
    we have migrated | we moved from | weve moved from | we have moved from | we moved to | weve moved to
    we moved off | we moved away | we are moving to | we are moving away | we no longer | we are no longer
    we stopped using | weve stopped using | we now use | now we use | we decided | weve decided
    we have decided | we agreed | weve agreed | we chose | we settled on | we standardi* | weve standardi*
    we are standardi* | we deprecated | weve deprecated | we dropped support | we are phasing out
    is deprecated , use | preferred approach | preferred pattern | preferred way | preferred style
    our coding standard* | project convention* | codebase convention* | is the source of truth
    is our source of truth | ya no usamos | ya no utilizamos | ya no se usa | ahora usamos | dejamos de usar
    hemos dejado de | cambiamos de | hemos cambiado de | migramos | hemos migrado | pasamos de | nos pasamos a
    nos hemos pasado | decidimos | hemos decidido | acordamos | hemos acordado | quedamos en
    """
)
CONDUCT = phrases(
    """
    you should always | you should never | you must always | you must never | you must not | you to always
    you to never | sure you always | sure you never | sure to always | sure to never | remember to always
    we should always | we should never | we must always | we must never | ask me before | ask me first
    check with me | unless i ask | unless i tell | unless i say | unless i explicitly | without asking me
    without my approval | without my permission | only when i ask | preguntame antes | sin preguntarme
    sin mi permiso | que te lo pida | usa siempre | utiliza siempre | ejecuta siempre | escribe siempre
    haz siempre | pasa siempre | pon siempre | responde siempre | respondeme siempre | pregunta siempre
    anade siempre | crea siempre | no uses nunca | no hagas nunca | no subas nunca | no toques nunca
    no edites nunca | no vuelvas a | esta prohibido
    """
)

# Signs at the start of a clause.

LEAD_INS = phrases(
    """
    please | and | also | but | so | just | make sure to | por favor | y | pero | aqui | aca | che | fyi
    in general
    """
)
HABITS = phrases(
    """
    always | never | dont ever | do not ever | we always | we never | we use | we dont use | we do not use
    we only use | we prefer | we dont ever | we avoid | we follow | we dont allow | we dont support
    we only support | we cant use | we cannot use | i prefer | i generally prefer | i always want
    i never want | i always use | i never use | i like my | siempre | nunca | jamas | usamos | utilizamos
    preferimos | prefiero | evitamos | no usamos | no se hace | no se usa | no se toca
    """
)
# After one of the habits, these make it a complaint or a pointer to something just said.
NOT_A_HABIT = phrases(
    """
    mind | fail | fails | failed | get | gets | got | forget | happens | works | worked | seen | heard | used
    been | had | called | tested | finishes | ends | loads | said | asked | saw | did | was | the same | this
    that | these | those | it | them | the first | the second | the third | the last | option | the former
    the latter | falla | sale | da | me | que | he | ha | termina | carga | funciona | pasa | aparece | llega
    esto | eso | este | ese | esa | la primera | la segunda | la tercera | la opcion
    """
)
PROHIBITIONS = phrases("dont | do not | stop | quit | avoid | no | deja de | evita")
# What an agent is told to give up for good, as opposed to "don't change anything".
BAD_HABITS = phrases(
    """
    asking | telling me | apolog* | saying | talking | making | creating | adding
    writing | guessing | assuming | committing | pushing | suggesting | using | add comments | pedirme
    preguntarme | disculparte | usar | anadir | agregar | poner | crear
    """
)
NEXT_TIME = phrases("next time | in the future | in future | la proxima vez | para la proxima | en el futuro")
FORECAST = phrases("next time i | next time it | we will | we can | we may | i will | podemos")
WHENEVER = phrases(
    """
    whenever you | every time you | any time you | anytime you | when writing | when you write | when working
    cada vez que anadas | cada vez que hagas | cada vez que cambies | cada vez que toques | cada vez que crees
    cada vez que modifiques | siempre que cambies | siempre que hagas | siempre que anadas
    siempre que toques | cuando escribas | cuando hagas | cuando crees
    """
)
REPLACING = phrases("instead of | en vez de | en lugar de")
NOW = phrases("now runs | now run | now uses | now lives | now live | now goes | now go | ahora")
ALWAYS = phrases("always | alwyas | alway | allways | never | ever | siempre | nunca | jamas")
OBLIGED = phrases(
    """
    must | mustnt | should | shouldnt | has to | have to | debe* | tiene que | tienen que | hay que
    """
)

ORDERS = phrases(
    "use | keep | write | prefer | no | dont | do not | stop | i hate | i like | usa | escribe | odio"
)
EVERY = phrases("every | all | each | cada | todos | todas")
# On these, people have standing views and rarely one for a single task.
TASTES = phrases(
    """
    emoji* | em dash* | spelling | english | semicolons | single quotes | double quotes | snake_case
    camelcase | commit messages | conventional commits | co-author* | default exports | type hints
    your replies | your answers | this codebase | this repo | this project | mensajes de commit | comillas
    este proyecto
    """
)

# Signs against.

# What the product does, rather than what its builder does.
BEHAVIOUR = phrases(
    """
    show* | display* | render* | hide | hidden | visible | return* | select* | redirect* | scroll* | appear*
    open | opens | expand* | collapse* | highlight* | click* | button* | modal | page | screen | crash*
    be empty | muestr* | mostrar* | ocult* | devuelv* | devolver | redirig* | aparec* | aparezca | boton*
    pantalla | pagina
    """
)
PASSING = FOR_NOW + phrases(
    """
    yet | for this task | in this case | in this pr | for this pr | this file | this function | this test
    this branch | this one | temporar* | for the moment | if we | could | would be | would have | todavia
    en este caso | este archivo | esta funcion | esta rama
    """
)
UNSURE = phrases(
    """
    maybe | perhaps | might | wonder* | not sure | i guess | i feel like | what if | we could | i thought
    suppose | quiza* | tal vez | a lo mejor | no se si | podria*
    """
)
ASKING = phrases(
    """
    why | how | what | where | which | is | are | does | did | didnt | do we | do you | should | shouldnt
    will | por que | como se | como es
    """
)

# Requests to write a rule down.

RECORD = phrases("claude_md | agents_md | gemini_md | a rule | the rule | that rule | this rule | una regla")
RECORD_THIS = phrases(
    """
    this preference | this as a rule | a rule for this | a rule for it | make this a rule | make that a rule
    this to claude_md | that to claude_md | this in claude_md | that in claude_md | this to agents_md
    that to agents_md | this in agents_md | that in agents_md
    """
)
DENIAL = phrases("not | dont | never | remove | delete | drop | no | quita | borra | elimina")

# Neighbouring sentences that a rule cannot do without.

NOT_AGAIN = phrases("that again | this again | it again | vuelvas a")
EXCEPTIONS = phrases("except | unless | the only exception | the exception | salvo | excepto | a menos que")
BACK_REFERENCES = phrases("the latter | the former | that | thats | it | its | this is | they | eso | esa es")
