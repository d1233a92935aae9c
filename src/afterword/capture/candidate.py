"""What a capture rule proposes, and how it is titled and classed."""

from collections.abc import Iterable

from afterword.base.lean import NamedTuple
from afterword.text.phrases import has, normalized, phrases, without, word_set
from afterword.text.terms import terms

MAX_CAPTURED = 600
#: In place of a name, for the hook to look up.
THIS_BRANCH, THIS_PACKAGE = "HEAD", "(this package)"
THIS_SESSION = "session"  # as a scope, of what must not be stored
_MAX_TOPIC = 60
_TOPIC_WORDS = 4

# Words that frame a statement without saying what it is about.
_FRAME = """
    added fixed implemented updated changed created removed replaced renamed refactored moved made done wrote
    built switched migrated resolved successfully root cause caused problem issue bug reason turns turned out
    because since instead rather always never ever use uses used using prefer prefers must should need needs
    want remember note rule going forward future next time please make sure stop don't dont doesn't didn't
    wasn't isn't can't we've i've let's lets longer now only also just actually still new both two three
    decided chose went found happened keep we're you're here's it's that's fix avoid anymore every each
    corregí corregido arreglé añadí agregué implementé actualicé cambié eliminé creé he hemos causa raíz
    problema fallo era porque siempre nunca jamás usa usamos usar prefiero debe deben ahora adelante partir
    like well let you'll i'm update create add work completed way gotcha came ten cuenta mind repo project
    proyecto decidimos hagas toques looking seeing recuerda favor ya vez lugar quiero
"""
_LINKS = ("of", "in", "on", "for", "with", "to", "from", "de", "del", "en", "con", "para", "por")
_ARTICLES = ("the", "a", "an", "el", "la", "los", "las", "un", "una")
_PAST_ENDINGS = ("ed", "é", "ó", "í", "ado")
_CLAUSE_OPENINGS = word_set("and but so because that which when is are was were y que")
_DECISION = """
    decid* | our decision | decision , | we are moving | we chose | i chose | chosen | we picked | agreed
    settled on | went with | going with | switched | migrated | we moved | we dropped | we no longer
    instead of | we now use | we will use | elegimos | acordamos | optamos | hemos elegido | cambiamos
    migramos | hemos migrado | pasamos de | ya no | ahora usamos
"""
_PREFERENCE = "prefer* | prefier* | i like | i dont like | i hate | i want | rather | me gusta* | quiero"
_CONSTRAINT = """
    never | must | mustnt | dont | do not | should not | shouldnt | cannot | cant | forbidden | not allowed
    required | has to | have to | nunca | jamas | debe* | prohibido | obligatorio | hay que | tiene que
    tienen que | no uses | no hagas | no toques | no se puede | no se hace | no me
"""
_HABIT = """
    always | should | from now on | going forward | next time | please | avoid | stop | make sure | whenever
    as a rule | ask me | cada vez | siempre | a partir de ahora | en adelante | evita | por favor
"""
_ONE_SESSION = """
    for this session | for this conversation | for this chat | during this session
    during this conversation | rest of this session | rest of the session | rest of this conversation
    this session only | only in this session | in this session , | in this conversation , | in this chat ,
    para esta sesion | por esta sesion | durante esta sesion | solo en esta sesion | en esta sesion ,
    *本次会话* | *这次会话*
"""
_NOT_ONLY = "not just for this | not only for this | not only in this | no solo para esta | no solo en esta"


class Candidate(NamedTuple):
    text: str
    topic: str
    kind: str
    origin: str = ""  # set by `capture.prompt` and `capture.reply`
    cues: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    replaces: str = ""
    scope: str = "project"
    branch: str = ""
    path: str = ""
    adds_to: str = ""  # the id of a stored note, if the text is only that: the cues and triggers are for it


def candidate_from(sentences: Iterable[str], kind: str | None = None) -> Candidate | None:
    """Join as many leading sentences as fit. None is ever cut: a cut could lose a negation."""
    text = ""
    for sentence in sentences:
        longer = f"{text} {_finished(sentence)}".lstrip()
        if len(longer) > MAX_CAPTURED:
            break
        text = longer
    return Candidate(text, topic_of(text), kind or note_kind(text)) if text else None


def topic_of(text: str) -> str:
    """The first few words that say what the text is about."""
    frame = word_set(_FRAME)
    chosen: list[str] = []
    count = 0
    link = previous = ""
    for token in text[:MAX_CAPTURED].replace("’", "'").split():
        word = _bare(token)
        if not chosen and word.isalpha() and word.endswith(_PAST_ENDINGS) and not word.endswith("eed"):
            continue
        if word.lower() not in frame and word not in chosen and not word.isdigit() and terms(word):
            chosen += filter(None, (link, word))
            count, link = count + 1, ""
        elif count > 1 and (not word or word in _CLAUSE_OPENINGS):
            break
        elif word not in _ARTICLES:
            link = word if word in _LINKS and chosen[-1:] == [previous] else ""
        previous = word
        if count == _TOPIC_WORDS or (count > 1 and token.endswith((".", ",", ":", ";"))):
            break
    while len(chosen) > 1 and (len(" ".join(chosen)) > _MAX_TOPIC or chosen[-1] in _LINKS):
        chosen.pop()
    return " ".join(chosen)[:_MAX_TOPIC]


def is_for_this_session(text: str) -> bool:
    """Tell whether the words confine a request: "for this session", but not "not just for this session"."""
    return has(without(normalized(text[:MAX_CAPTURED]), phrases(_NOT_ONLY)), phrases(_ONE_SESSION))


def note_kind(text: str) -> str:
    """Class something the user said as a preference, constraint, decision or fact."""
    words = normalized(text[:MAX_CAPTURED])
    for kind, table in (
        ("preference", _PREFERENCE),
        ("decision", _DECISION),
        ("constraint", _CONSTRAINT),
        ("preference", _HABIT),
    ):
        if has(words, phrases(table)):
            return kind
    return "preference" if words.startswith((" use ", " usa ")) else "fact"


def _bare(token: str) -> str:
    word = token.replace("`", "").strip("*\"'“”«»()[]{}<>,;:!?¿¡—–。").rstrip(".)]").partition("(")[0]
    return word.rpartition("/")[2] if len(word) > _MAX_TOPIC // 2 else word


def _finished(sentence: str) -> str:
    sentence = sentence.removesuffix(" .").rstrip(" ,;:")
    first = sentence.partition(" ")[0].rstrip(",")
    if first.replace("'", "").isalpha() and first.islower():
        sentence = sentence[0].upper() + sentence[1:]
    return sentence if sentence.rstrip('"”»').endswith((".", "!", "?", "。")) else f"{sentence}."
