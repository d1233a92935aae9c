"""What a prompt asks of the memory: to remember, to forget, to keep nothing, or nothing at all.

Every prompt comes through here, so whatever reads sentences is imported only after a hint.
"""

from afterword.base.lean import TYPE_CHECKING, NamedTuple
from afterword.capture.hints import mentions_forgetting, mentions_remembering, mentions_withholding
from afterword.text.clean import typed_text
from afterword.text.terms import fold, terms

if TYPE_CHECKING:
    from afterword.capture.candidate import Candidate


_LONGEST_REQUEST = 200_000  # characters; of a longer prompt, both ends are read
_LONGEST_UNCLEAR = 4_000  # a longer prompt is mostly a plan or a paste
_MODES = {"on": "on", "off": "off", "recallonly": "recall-only", "learnonly": "learn-only"}

# Ways to ask that nothing of a turn be kept.
_VERB = r"(?:save|store|remember|memori[sz]e|record|keep|add|put|write|commit|note)"
_NOT = r"(?:do ?n[o'’]?t|never|not to|no need to|without)"
# A bare "in memory" is a program's: "the export is 4 GB, so don't keep it in memory".
_MEMORY = (
    r"\b(?!in memory\b)(?:to|in|into|out of|from) "
    r"(?:your |the |afterword'?s? |long-term )?(?:memory|notes|afterword)\b"
)
_NOT_EN_MEMORIA = r"(?! en memoria\b(?! (?:a largo plazo|de afterword|ni)\b))"
_WITHHOLDING = (
    r"<private[\s>]|\boff the record\b|不要记",
    # "don't save this", but not "I don't remember this" or "don't save this file".
    rf"(?<!\bi )(?<!\bwe )(?<!\bit )\b{_NOT} (?:save|store|remember|memori[sz]e|record) "
    r"(?:any of |anything (?:of|from|in) )?(?:this|that|it|anything|what i\b.*?|the following)"
    r"(?: (?:conversation|chat|turn|message|prompt|session|part|bit|one|info\w*))?"
    r"(?= *(?:$|[\n.,:;!)—–-]|please|anywhere|but|for later))",
    rf"\b{_NOT} {_VERB}\w* (?:any of )?(?:this|that|it|anything|what|the following)\b[^.\n]{{0,40}}{_MEMORY}",
    # Where the verb itself asks for privacy, "in memory" does not take that back.
    rf"\b{_NOT} (?:save|remember|memori[sz]e|record|note)\w* (?:any of )?"
    r"(?:this|that|it|anything|what|the following)\b[^.\n]{0,40}\bin memory\b",
    r"\bkeep (?:this|that|it) out of (?:your |the )?(?:memory|notes|afterword)\b",
    r"\bno (?:lo (?:recuerdes|memorices)|(?:recuerdes|memorices) (?:esto|eso|nada))\b",
    rf"\bno (?:lo guardes|guardes (?:esto|eso|nada))\b{_NOT_EN_MEMORIA}",
)

_LONGEST_TRIVIAL = 160

# Assent, thanks, and ways to point back at what was just said.
_CHAT = """
    ok okay okey k kk yes yeah yea yep yup ya sure no nope nah fine good great nice cool perfect awesome
    excellent amazing wonderful lovely brilliant alright right correct exactly agreed agree approved approve
    confirm confirmed lgtm sgtm thanks thank thx ty cheers please pls plz sorry hi hello hey bye morning hmm
    hm oh ah oops wow lol haha continue proceed resume go going ahead keep carry do done did try retry again
    redo undo revert stop wait cancel skip next start finish fix apply implement address remove delete add
    change changes make makes sense sounds looks look seems works worked working work job got get see
    understood lets let option options number first second third last one ones two three both all everything
    rest remaining left thing things stuff never mind nevermind later now still yet too also much lot very
    really well way idea like love want need would could should that thats it its them those these this up out
    back same pick choose take use whats im ill ive youre dont didnt doesnt clear exit quit ls help ready else
    anything more best better true false indeed totally absolutely definitely certainly anyway actually fair
    enough gotcha noted interesting sweet neat super fantastic beautiful happy glad guess think know mean
    meant said say tell show explain check run rerun leave drop ignore forget hold pause execute tackle handle
    knock move update plan write give shot come put bring answer finished complete top piece step steps item
    items point points part phase observation finding findings suggestion suggestions recommendation
    recommendations approach fourth fifth four five previous latter former wrong broken failing happening
    happened luck were youve theyre isnt wasnt cant wont uh uhh um umm hmmm huh yay woo ugh damn goodbye night
    afternoon evening sir mate dejalo deja olvidalo corrige arregla explica explicalo quita quitalo borralo
    punto puntos paso pasos cierto verdad bastante mejor igual fenomenal guay okis ninguno resto demas sigamos
    empieza empecemos termina si vale bueno bien genial perfecto estupendo excelente listo claro correcto
    exacto acuerdo dale venga va vamos gracias muchas mil favor porfa hola buenas buenos dias tardes adios
    sigue seguimos siga continua continuar continuemos adelante procede haz hazlo hagamoslo hecho entendido
    opcion primera primero segunda segundo tercera ultima ambas ambos todo todos eso asi otra vez nuevo
    intenta intentalo prueba pruebalo reintenta arreglalo corrigelo aplicalo aplica deshaz deshazlo espera
    cancela funciona funciono parece ahora cambios siguiente
    bad trick mistake fault worries problem appreciate appreciated welcome pleasure congrats kudos boom voila
    ace legend bro dude man buddy friend aye yah yess yeh ye roger alrighty righto okie oki np nvm btw
    idk tbh imo sec minute moment time moving onward onwards forward along begin started continuing
    repeat roll reverse discard scrap scratch abort accept accepted reject suggested
    recommended proposed proposal described above below mentioned earlier choice decide prefer
    reasonable sensible simple simplest simpler easiest easy quick quickly minimal proper properly
    carefully harder deeper ultrathink fixed fixes fixing solved sorted resolved helped helps tried failed
    fails worse nothing hear understand ask question thoughts opinion elaborate clarify summarize summarise
    recap stuck finally almost close wouldnt havent arent id hows lemme gonna wanna six seven
    eight nine ten dos tres cosa cosas fallando falla fallo mal peor momento segundito veas quieras prefieras
    creas quedo queda quedamos entiendo entendi sirve sirvio anda anduvo resuelto arreglado solucionado
    buenisimo barbaro joya chevere excelentes gusta encanta perdon disculpa noches chau repite revierte
    reviertelo implementa implementalo ejecuta ejecutalo hazlos hazlas hacelo hagamos dejemoslo tercero
    cuarta anterior propuesta sugerencia recomendacion propones dices sentido supuesto obvio intentemos
    probemos vuelve intentarlo probar aplicalos terminaste
"""
_GIT_CHORES = """
    commit commits committed push pushed pull merge merged amend stage force git pr draft open create branch
    ship commitea sube subelo subelos abre crea rama
"""
# With one of these, git is the subject of a question or a rule rather than a chore.
_ABOUT = "how why where which what when who always never dont como donde cual cuando siempre nunca"
_CJK_CHAT = """
    没问题 谢谢你 知道了 明白了 好的 继续 谢谢 可以 是的 不是 不用 不要 明白 收到 你好
    确认 同意 开始 不错 重试 好 行 对 是 嗯 请 吧 了 啊 的
    감사합니다 고마워요 고마워 계속해 계속 좋아요 좋아 아니요 주세요 진행 네 응 예
    ありがとうございます ありがとう お願いします 続けて ください はい いいえ 了解
"""
_OFTEN_MISTYPED = ("commit", "please", "continue", "proceed", "address", "thanks", "implement", "perfect")
# Higher numbers are status codes, ports and years rather than places in a list.
_HIGHEST_PICK = 299
_PUNCTUATION = str.maketrans(".,;:!?¿¡()…。，！？", " " * 15, "'’")


class PromptRequests(NamedTuple):
    """What a prompt holds for the memory."""

    remember: "Candidate | None" = None  # the fact of "remember that…"
    forget: str | None = None  # the description in "forget that…"
    is_trivial: bool = False  # "ok, go ahead": nothing to keep, and nothing to search by
    unclear: str = ""  # it speaks of remembering, but in "loose" words, "pasted", or for one "session"
    is_vague: bool = False  # `forget` is enough to list memories by, not to forget one
    keeps_nothing: bool = False  # "don't save this": that wins over all capture in its turn
    by_subject: bool = False  # `forget` was asked as "the note about…"


def from_prompt(typed: str) -> PromptRequests:
    """Read the requests in a prompt. `typed` comes from `typed_text`."""
    remember, forget = explicit_request(typed), forget_request(typed)
    by_subject = bool(forget) and _forgets_by_subject(typed)
    if withholding_request(typed):
        return PromptRequests(forget=forget, keeps_nothing=True, by_subject=by_subject)
    if remember or forget:
        return PromptRequests(remember, forget, by_subject=by_subject)
    if is_trivial(typed):
        return PromptRequests(is_trivial=True)
    if vague := forget_request(typed, loose=True):
        return PromptRequests(forget=vague, is_vague=True)
    return PromptRequests(unclear=unclear_request(typed))


def mode_request(prompt: str) -> tuple[str, str] | None:
    """Read the mode that a first line such as `afterword: off` sets, and the rest of the prompt."""
    first, _, rest = prompt.lstrip("\ufeff").lstrip().partition("\n")
    name, _, setting = first.replace("：", ":").partition(":")
    if name.rstrip().lower() != "afterword":
        return None
    mode = _MODES.get("".join(setting.lower().replace("-", " ").replace("_", " ").split()).rstrip(".!"))
    return (mode, rest.strip()) if mode else None


def withholding_request(prompt: str) -> bool:
    """Tell whether the prompt asks that nothing of its turn be kept.

    Pasted text counts too: where privacy is in doubt nothing is kept. A false alarm costs one turn.
    """
    if not mentions_withholding(prompt):
        return False
    import re

    return re.search("|".join(_WITHHOLDING), prompt.lower()) is not None


def explicit_request(prompt: str) -> "Candidate | None":
    """Find the fact that the prompt asks to have remembered, whole and in the user's words."""
    if not mentions_remembering(prompt):
        return None
    from afterword.capture.remember import placed_fact

    return placed_fact(_redacted(prompt))


def unclear_request(prompt: str) -> str:
    """Tell why a prompt gave no fact: "pasted", "loose", "session", or nothing if it asked for none."""
    if len(prompt) > _LONGEST_UNCLEAR or not mentions_remembering(prompt):
        return ""
    from afterword.capture.remember import asks_for_one_session, fact_to_remember, may_ask_to_remember

    if asks_for_one_session(prompt):
        return "session"
    return (
        "loose" if may_ask_to_remember(prompt) else "pasted" if fact_to_remember(prompt, anyones=True) else ""
    )


def forget_request(prompt: str, *, loose: bool = False) -> str | None:
    """Find the id or a description of the memory that the prompt asks to have forgotten."""
    if not mentions_forgetting(prompt):
        return None
    from afterword.capture.forget import description_to_forget, loose_description

    return (loose_description if loose else description_to_forget)(_redacted(prompt)) or None


def _forgets_by_subject(prompt: str) -> bool:
    from afterword.capture.forget import names_subject

    return names_subject(_redacted(prompt))


def _redacted(prompt: str) -> str:
    """Redact before reading: choosing sentences can part a secret from the label that gives it away."""
    from afterword.redaction.redact import safe_ends

    return safe_ends(prompt, _LONGEST_REQUEST)


def is_trivial(prompt: str) -> bool:
    """Recognise acknowledgements, option picks, git chores, bare commands and text that nobody typed."""
    text = typed_text(prompt)
    if len(text) > _LONGEST_TRIVIAL:
        return False
    typed = text.split()
    if typed and _is_command(typed[0]):
        del typed[0]
    words = fold(" ".join(typed)).translate(_PUNCTUATION).split()
    chat = set(_CHAT.split())
    if set(_ABOUT.split()).isdisjoint(words):
        chat.update(_GIT_CHORES.split())
    rest = (word for word in words if word not in chat)
    return not any(
        terms(word) for word in rest if not (_is_pick(word) or _is_mistyped(word) or _is_cjk_chat(word))
    )


def _is_command(word: str) -> bool:
    """A slash command or a `$skill`, as opposed to a path or a variable."""
    name = word[1:].replace("-", "").replace(":", "").replace("_", "")
    return word[0] in "/$" and name.isalnum() and name.islower()


def _is_pick(word: str) -> bool:
    """A letter or a number from a list of options: "b", "2a", "4/5", "1-3"."""
    if word[0] == "#":  # Longer ones are issues.
        return len(word) == 2
    numbers = word.rstrip("abc").replace("-", "/").split("/")
    return word.isascii() and (
        len(word) == 1
        or all(part.isdigit() and part[0] != "0" and int(part) <= _HIGHEST_PICK for part in numbers)
    )


def _is_mistyped(word: str) -> bool:
    """One of a few common words, with a letter dropped or out of place."""
    return any(
        sorted(word) == sorted(meant) or any(word == meant[:at] + meant[at + 1 :] for at in range(len(meant)))
        for meant in _OFTEN_MISTYPED
        if word != meant and word[0] == meant[0]
    )


def _is_cjk_chat(word: str) -> bool:
    if word.isascii():
        return False
    for phrase in fold(_CJK_CHAT).split():
        word = word.replace(phrase, "")
    return not word
