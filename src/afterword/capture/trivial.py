"""Recognise prompts that give nothing to search by, so that the hook can leave early."""

from afterword.text.clean import typed_text
from afterword.text.terms import fold, terms

_LONGEST = 160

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


def is_trivial(prompt: str) -> bool:
    """True for acknowledgements, option picks, git chores, bare commands and text that nobody typed."""
    text = typed_text(prompt)
    if len(text) > _LONGEST:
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
