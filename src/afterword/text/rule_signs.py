"""The words by which people state lasting rules, in English and Spanish, as `wording` spells them.

A phrase that makes a rule by itself must also hold one of the hints in stated.py, or it is never looked for.
"""

from afterword.text.wording import cues

# Signs that are enough anywhere in a sentence.

LASTING = cues(
    """
    from now on | from here on | going forward | moving forward | as a rule | as a general rule
    rule of thumb | for future reference | in all future | in future sessions | our convention
    the convention is | by convention | our policy | our rule | the rule is | house rule | team rule
    our standard | my preference is | a partir de ahora | en adelante | desde ahora | como norma | como regla
    por norma | por regla | por convencion | nuestra convencion | la convencion es | la regla es | la norma es
    regla del equipo
    """
)
DECIDED = cues(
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
CONDUCT = cues(
    """
    you should always | you should never | you must always | you must never | you must not | you should not be
    you shouldnt be | you to always | you to never | sure you always | sure you never | sure to always
    sure to never | remember to always | we should always | we should never | we must always | we must never
    ask me before | ask me first | check with me | unless i ask | unless i tell | unless i say
    unless i explicitly | without asking me | without my approval | without my permission | only when i ask
    preguntame antes | sin preguntarme | sin mi permiso | que te lo pida | usa siempre | utiliza siempre
    ejecuta siempre | escribe siempre | haz siempre | pasa siempre | pon siempre | responde siempre
    respondeme siempre | pregunta siempre | anade siempre | crea siempre | no uses nunca | no hagas nunca
    no subas nunca | no toques nunca | no edites nunca | no vuelvas a
    """
)

# Signs at the start of a clause.

LEAD_INS = cues(
    """
    please | and | also | but | so | just | make sure to | por favor | y | pero | aqui | aca | acordate de que
    """
)
HABITS = cues(
    """
    always | never | dont ever | do not ever | we always | we never | we use | we dont use | we do not use
    we only use | we prefer | we dont ever | we avoid | we follow | we dont allow | we dont support
    we only support | we dont want to use | i prefer | i generally prefer | i always want | i never want
    i always use | i never use | i like my | keep in mind that we | keep in mind we | bear in mind that we
    siempre | nunca | jamas | usamos | utilizamos | preferimos | prefiero | evitamos | ten en cuenta que
    no se hace | no se usa | no se toca
    """
)
# After one of the habits, these make it a complaint or a pointer to something just said.
NOT_A_HABIT = cues(
    """
    mind | fail | fails | failed | get | gets | got | forget | happens | works | worked | seen | heard | used
    been | had | called | tested | finishes | ends | loads | said | asked | saw | did | was | the same | this
    that | these | those | it | them | the first | the second | the third | the last | option | the former
    the latter | falla | sale | da | me | que | he | ha | funciona | pasa | aparece | llega | esto | eso
    este | ese | esa | la primera | la segunda | la tercera | la opcion
    """
)
PROHIBITIONS = cues("dont | do not | stop | avoid | no | deja de | evita")
# What an agent is told to give up for good, as opposed to "don't change anything".
BAD_HABITS = cues(
    """
    ask | asking | tell me what | telling me | apolog* | saying | talking | making | creating | adding
    writing | guessing | assuming | committing | pushing | suggesting | using | add comments | pedirme
    me preguntes | me pidas | preguntarme | disculparte | usar
    """
)
CHOICES = cues(
    """
    use | only use | lets use | prefer | stick to | stick with | we dont | we do not | i dont want
    i dont like | i hate | usa | utiliza | no quiero | no me gusta*
    """
)
WE_DONT = cues("we dont | we do not")
WISHES = cues("really | even | want | need | to | care about")
LACKING = cues("have | know | see | seem | get | handle | check | yet | currently | the")
NEXT_TIME = cues("next time | in the future | in future | la proxima vez | para la proxima | en el futuro")
FORECAST = cues("next time i | next time it | we will | we can | we may | i will | podemos")
WHENEVER = cues(
    """
    whenever you | every time you | any time you | anytime you | when writing | when you write | when working
    cada vez que anadas | cada vez que hagas | cada vez que cambies | cada vez que toques | cada vez que crees
    cada vez que modifiques | siempre que cambies | siempre que hagas | siempre que anadas
    siempre que toques | cuando escribas | cuando hagas | cuando crees
    """
)
EVERY = cues("all | every | each | any | new | todo | toda | todos | todas | cada")

# Weaker signs, which count in pairs.

ALWAYS = cues("always | never | ever | siempre | nunca | jamas")
MUST = cues("must | mustnt | deben")
OBLIGED = MUST + cues("should | shouldnt | has to | have to | debe* | tiene que | tienen que | hay que")
NOT_OBLIGED = cues(
    """
    it should | it must | must have been | must be a | must be something | should pass | must pass
    still pass | should be fine | should work | should now | deben pasar
    """
)
HERE = cues(
    """
    in this repo* | in this project | in this codebase | on this team | on this project | for this project
    in our codebase | en este repo* | en este proyecto | en este equipo
    """
)
WIDE = cues("everywhere | throughout | in all cases | across the board | en todas partes")
PLACEMENT = cues(
    """
    belong in | belongs in | should live in | must live in | should not be in | shouldnt be in
    should not live in | always go in | always goes in | always live in | deben ir en | van siempre en
    """
)
DONT_USE = cues("dont use | do not use | no uses | no utilices")
REPLACING = cues("instead of | en vez de | en lugar de")
NOW = cues(
    "now runs | now run | now uses | now lives | now live | now goes | now go | is now | are now | ahora"
)
MEANS = cues("use | using | via | through | usar | usando")
ADDED_ORDERS = cues("but always | and always | and never | but never use | y siempre | y nunca")
# Matters of taste and tooling, on which people have standing views and rarely one for a single task.
TASTE = cues(
    """
    emoji* | em dash* | em-dash* | spelling | british | american english | us english | tabs for | semicolons
    single quotes | double quotes | snake_case | camelcase | kebab-case | conventional commits
    commit messages | co-author* | coauthor* | backward compatib* | backwards compatib* | default exports
    named exports | type hints | npm | pnpm | yarn | bun | npx | uv | pip | poetry | conda | pytest | jest
    vitest | ruff | biome | prettier | comillas simples | comillas dobles | mensajes de commit | punto y coma
    """
)
PRACTICE = TASTE + cues(
    """
    commit* | push* | merg* | rebas* | squash* | branch* | pr | prs | pull request* | changelog | release*
    deploy* | test* | lint* | format* | typecheck | ci | migration* | dependenc* | librar* | package*
    imports | comment* | docstring* | docs | documentation | naming | english | spanish | indent* | types
    code | codebase | module* | director* | folder* | secrets | production | prod | main | sql | rule | rules
    functions | components | endpoints | scripts | timestamps | dates | variables | logging | rama* | prueba*
    despl* | migracion* | dependencia* | comentario* | documentacion | ingles | espanol | codigo | carpeta*
    produccion | nombres | funciones | componentes | fechas | mensajes | tipos
    """
)

# Signs against.

# What the product does, rather than what its builder does.
BEHAVIOUR = cues(
    """
    show* | display* | render* | hide | hidden | visible | return* | select* | redirect* | scroll* | appear*
    open | opens | expand* | collapse* | highlight* | click* | button* | modal | page | screen | crash*
    be empty | muestr* | mostrar* | ocult* | devuelv* | devolver | redirig* | aparec* | aparezca | boton*
    pantalla | pagina
    """
)
PASSING = cues(
    """
    for now | this time | right now | today | yet | for this task | for this one | in this case | in this pr
    for this pr | this file | this function | this test | this branch | this one | this change | this fix
    temporar* | for the moment | if we | could | would
    por ahora | de momento | esta vez | hoy | todavia | en este caso | este archivo | esta funcion | esta rama
    """
)
UNSURE = cues(
    """
    maybe | perhaps | might | wonder* | not sure | i guess | i feel like | what if | we could | i thought
    suppose | quiza* | tal vez | a lo mejor | no se si | podria*
    """
)
ASKING = cues(
    """
    why | how | what | where | which | is | are | does | did | didnt | do we | do you | should | shouldnt
    will | por que | como se | como es
    """
)

# Requests to write a rule down.

RECORD = cues("claude_md | agents_md | gemini_md | a rule | the rule | that rule | this rule | una regla")
RECORD_THIS = cues(
    """
    this preference | this as a rule | a rule for this | a rule for it | make this a rule | make that a rule
    this to claude_md | that to claude_md | this in claude_md | that in claude_md
    this to agents_md | that to agents_md | this in agents_md | that in agents_md
    """
)
DENIAL = cues("not | dont | never | remove | delete | drop | no | quita | borra | elimina")

# Neighbouring sentences that a rule cannot do without.

EXCEPTIONS = cues("except | unless | the only exception | the exception | salvo | excepto | a menos que")
BACK_REFERENCES = cues("the latter | the former | that | thats | it | its | this is | they | eso | esa es")
