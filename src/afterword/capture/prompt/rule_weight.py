"""Weigh the signs of a rule that has no telling phrase: how firmly it is said, and how widely it reaches.

"Put it in the service" and "Queries go in services, not in handlers" differ in grammar more than in subject:
a rule speaks of kinds of things, in the present, and an instruction points at one thing.
"""

from itertools import pairwise

from afterword.capture.prompt import rule_signs as signs
from afterword.text.phrases import Phrases, after, has, phrases, word_set
from afterword.text.stopwords import STOP_WORDS

ENOUGH = 5

# Firmness.

_REQUIRED = phrases(
    """
    must | mustnt | shouldnt | should not | should always | should only | should all | has to | have to
    need to be | needs to be | need to have | not allowed | only allowed | arent allowed | isnt allowed
    forbidden | banned | off limits | mandatory | you cant | you cannot | you dont need to | deben | no debe
    no debes | tiene que | tienen que | prohibid* | obligatori* | no se puede* | no podemos usar
    """
)
_EXPECTED = phrases("should | needs | need | supposed to | debe* | hay que")
_NOT_REQUIRED = phrases(
    """
    it should | it must | it shouldnt | it has to | it needs | must have been | must be a | must be something
    should pass | must pass | still pass | should be fine | should work | should now | deben pasar | i need
    i have to | we need
    """
)
_LIKING = phrases(
    """
    i prefer | i would rather | id rather | i would prefer | i hate | i dislike | i dont like | i like
    i dont want | i do not want | i dont need | not a fan of | prefer | stick to | stick with | only use | use
    lets use | usa | utiliza | prefiero | odio | no quiero | no me gusta* | me gustan
    """
)
_PLACED = phrases(
    """
    belong | belongs | go in | goes in | go into | go under | go through | goes through | live in | lives in
    live under | lives under | are stored | is stored | are kept | are named | are written | van en | va en
    van siempre | viven en | se guardan | se escriben | se nombran | pasan por | pasa por
    """
)
_ORDERS = phrases("keep | write | put | name | escribe | pon | manten")
_WE_DONT = phrases("we dont | we do not | we cant | we cannot | no queremos")
_WISHES = phrases("really | even | want | need | to | care about | care")
# After "we" or "we don't", these report the state of the work rather than a custom.
_NOT_A_CUSTOM = phrases(
    """
    have | had | know | see | seem | get | got | handle | check | yet | currently | the | need | want | can
    could | should | will | would | may | might | are | were | did | didnt | just | still | already | also
    must | made | ran | lost | found | broke | think | probably | actually | reproduce | call | cant | dont
    """
)
_NOT_SPANISH_CUSTOMS = word_set("tenemos queremos necesitamos podemos vamos estamos hemos sabemos vemos")
_SPANISH_OBJECTS = phrases("me | lo | la | le | los | las")

# Reach.

_HERE = phrases(
    """
    this repo* | this project | this codebase | this team | our codebase | our code | our team | our repo*
    este repo* | este proyecto | este equipo | everywhere | anywhere | throughout | in all cases
    across the board | in general | generally | as a habit | new code | en todas partes | por todas partes
    en general | convention* | the standard | best practice | idiomatic | convencion
    """
)
_EVERY = phrases(
    """
    all | every | each | any | anything | everything | nothing | todo | toda | todos | todas | cada | nada de
    """
)
_OCCASIONS = phrases(
    """
    before commit* | before push* | before merg* | before you | before opening | after each | after every
    when you | whenever | antes de | sin hablar* | sin preguntar | sin avisar*
    """
)
_CONTRAST = phrases(", not | instead | rather | over | only | , no | en vez de | en lugar de | antes que")
_REPROACH = phrases(
    """
    i told you | ive told you | i keep telling | you keep | how many times | not how we | we agreed
    as i said | te dije | te he dicho | otra vez | again | keep in mind | bear in mind | ten en cuenta | fyi
    """
)
_NOT_PLURALS = word_set("needs goes lives belongs means makes works theres heres")
_DETERMINERS = word_set(
    """
    the these those this that both two three four some few its their it he she which what a an my other
    el estos estas esos esas unos unas dos tres
    """
)
# Matters of taste and tooling, on which people have standing views and rarely one for a single task.
_TASTE = phrases(
    """
    emoji* | em dash* | em-dash* | spelling | british | american english | us english | tabs for | semicolons
    single quotes | double quotes | snake_case | camelcase | kebab-case | conventional commits
    commit messages | co-author* | coauthor* | backward compat* | backwards compat* | default exports
    named exports | type hints | npm | pnpm | yarn | bun | npx | uv | pip | poetry | conda | pytest | jest
    vitest | ruff | biome | prettier | force push* | your answers | your replies | your responses | by hand
    comillas simples | comillas dobles | mensajes de commit | punto y coma | a mano
    """
)
_PRACTICE = phrases(
    """
    commit* | push* | merg* | rebas* | squash* | branch* | pr | prs | pull request* | changelog | release*
    deploy* | test* | lint* | format* | typecheck | ci | migration* | dependenc* | librar* | package*
    import* | comment* | docstring* | docs | documentation | naming | names | english | spanish | indent*
    types | code | codebase | module* | director* | folder* | secrets | production | prod | main | sql | rule
    rules | function* | component* | endpoints | scripts | timestamps | dates | variable* | log | logs | logg*
    class | classes | method* | interface* | controller* | service* | handler* | helper* | layer | queries
    schema* | mock* | fixture* | exception* | abstraction* | fallback* | style* | pattern* | strings | files
    config* | api | apis | db | database | stored | generated | version* | workspace* | framework* | constants
    rama* | prueba* | despl* | migracion* | dependencia* | comentario* | documentacion | ingles | espanol
    codigo | carpeta* | produccion | nombres | funciones | componente* | fechas | mensajes | tipos | clases
    servicios | controladores | consulta* | capa | guardan | libreria*
    errors | errores
    """
)

# Against.

_POINTERS = phrases("this | these | those | that one | here | esto | este | estos | ese | esa")
_EVENTS = phrases(
    """
    was | were | did | didnt | failed | failing | fails | broke | broken | got | seems | looks | bug | since
    let me know | tell me if | falla* | estaba | fue
    """
)
_USERS = phrases("user | users | admins | customers | usuario | usuarios")


def weight(words: str, clauses: list[str], remark: str) -> int:
    """How much a sentence sounds like a rule. `remark` is the wording of the whole prompt, if short."""
    firmness = _firmness(words, clauses)
    if not firmness:
        return 0
    is_here = has(words, _HERE)
    subject = 3 if has(words, _TASTE) else has(words, _PRACTICE)
    reach = (
        2 * is_here
        + (has(words, _EVERY) or has(words, _OCCASIONS))
        + _names_a_kind(words)
        + has(words, _CONTRAST)
        + has(remark, _REPROACH)
        + (firmness > 1 and (_says_always(words) or words.startswith(_EVERY)))
    )
    against = (
        (has(words, _POINTERS) and not is_here)
        + 2 * has(words, _EVENTS)
        + 2 * has(words, signs.BEHAVIOUR)
        + has(words, _USERS)
        + (not remark)
    )
    return firmness + subject + reach - against


def _firmness(words: str, clauses: list[str]) -> int:
    """3 for a custom, 2 for a duty, a ban or a liking, 1 for a plain order or statement."""

    def opens(phrases: Phrases) -> bool:
        return any(clause.startswith(phrases) for clause in clauses)

    is_duty = not has(words, _NOT_REQUIRED)
    is_always = _says_always(words)
    if any(map(_is_custom, clauses)) or has(words, _PLACED) or (is_duty and has(words, _REQUIRED)):
        return 3
    if opens(_LIKING) or any(map(_is_ban, clauses)) or is_always or (is_duty and has(words, _EXPECTED)):
        return 2
    return int(opens(_ORDERS) or words.startswith(_EVERY) or has(words, _HERE))


def _says_always(words: str) -> bool:
    """Tell "is always stored" and "always store" from a complaint: "always lists", "never called"."""
    said = ["", *words.split(), ""]
    return any(
        f" {word} " in signs.ALWAYS and (before in ("is", "are", "be") or not verb.endswith(("s", "ed")))
        for before, word, verb in zip(said, said[1:], said[2:], strict=False)
    )


def _is_custom(clause: str) -> bool:
    """Tell "we squash" and "we don't squash" from "we need tests" and "we don't have tests"."""
    if clause.startswith(_WE_DONT):
        return not after(clause, _WE_DONT + _WISHES).startswith(_NOT_A_CUSTOM + signs.NOT_A_HABIT)
    first, _, rest = clause.strip().removeprefix("no ").partition(" ")
    if first == "we":
        return not (f" {rest} ".startswith(_NOT_A_CUSTOM) or rest.partition(" ")[0].endswith("ed"))
    is_spanish = first.endswith(("amos", "emos", "imos")) and first not in _NOT_SPANISH_CUSTOMS
    subject, _, verb = clause.partition(" no se ")
    return is_spanish or (verb.partition(" ")[0].endswith("n") and " que " not in f"{subject} ")


def _is_ban(clause: str) -> bool:
    if clause.startswith(" no "):
        # "No emojis" and "no pongas" both end in s.
        return any(word.endswith("s") for word in after(clause[3:], _SPANISH_OBJECTS).split()[:2])
    if clause.startswith((" stop ", " quit ")):
        return clause.split()[-1 if clause.count(" ") < 3 else 1].endswith("ing")
    return clause.startswith(signs.PROHIBITIONS)


def _names_a_kind(words: str) -> bool:
    """Whether a plural stands without an article: "migrations", as opposed to "the migrations"."""
    said = ["", "", *words.split()]
    return any(
        word.endswith("s")
        and not word.endswith(("ss", "us", "is"))
        and len(word) > 3
        and word not in STOP_WORDS
        and word not in _NOT_PLURALS
        and _DETERMINERS.isdisjoint(before)
        for before, word in zip(pairwise(said), said[2:], strict=False)
    )
