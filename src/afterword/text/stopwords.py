"""Words that say nothing about a subject, folded as `terms.fold` leaves them."""

import os

_ENGLISH = """
    a about above after again against ago all almost already also although always am an and another any
    anyone anything are aren around as at be because been before being below between both but by can cannot
    cant could couldn d did didn didnt do does doesn doesnt doing don done dont during each either else even
    ever every everything few for from further get gets getting got had hadn has hasn have haven having he
    her here hers him his how however i if im in instead into is isn isnt it its itself ive just let lets ll
    m many may maybe me might mine more most much must my myself neither never no nor not nothing now of off
    ok okay on once one only onto or other others otherwise our ours out over own per please quite rather re
    really s same several shall she should shouldn since so some someone something still such t than thank
    thanks that thats the their theirs them then there these they this those though through thus to too
    under unless until up upon us use used uses using ve very via was wasn we were weren what whatever whats
    when whenever where whereas whether which while who whom whose why will with within without won wont
    would wouldn yes yet you your yours
"""
_SPANISH = """
    ahi ahora al algo alguien algun alguna algunas alguno algunos alli ante antes aqui asi aun aunque cada
    como con cual cuales cualquier cuando cuanto de debe deben debes del desde despues donde durante e el
    ella ellas ello ellos en entonces entre eran eres es esa esas ese eso esos esta estaba estaban estamos
    estan estar estas este esto estos estoy favor fue fueron gracias ha haber habia hace hacen hacer hacia
    han hasta hay haz hemos la las le les lo los luego mas mediante mi mientras mis misma mismo mucha muchas
    mucho muchos muy nada nadie ni ningun ninguna nos nosotros nuestra nuestras nuestro nuestros nunca o
    otra otras otro otros para pero podemos podria por porque puede pueden puedes puedo pues que quien
    quienes quiero se segun ser sera si sido siempre sin sino sobre solo somos son soy su sus tambien
    tampoco tan tanto te tenemos tener tengo tiene tienen toda todas todavia todos tras tu tus u un una unas
    uno unos usa usamos usan usar varias varios veces vez y ya yo
"""
# Pairs of characters, since that is how text without spaces is cut.
_CJK = """
    一下 一个 一些 一样 一律 不要 不能 不是 不会 不用 为什 什么 怎么 么样 怎样 如何 如果 这个 这些 这样 这里
    这段 那个 那些 那边 哪些 哪里 我们 你们 他们 帮我 请问 可以 可能 应该 需要 必须 已经 现在 时候 因为 所以
    但是 然后 还是 或者 以及 并且 而且 否则 就是 没有 是否 有没 要不 能不 之前 之后 以后 所有 每个 每次 使用
    进行 通过 看看 我 你 他 它 是 在 和 与 或 有 要 用 为 对 从 到 里 上 下 中 后 时 都 也 就 还 又 不 给 让
    请 这 那 个 会 です ます ません して した する ない ください くだ ださ さい この その
"""

STOP_WORDS = frozenset((_ENGLISH + _SPANISH + _CJK).split())

_WORD_BREAKS = str.maketrans(dict.fromkeys(",;:!?¿¡()\"'’‘“”„«»…-–—،؛؟।", " "))


def words_of(text: str) -> list[str]:
    """The words in lower case, with their accents, parted at hyphens and apostrophes as well."""
    parts = text.replace("İ", "i").lower().translate(_WORD_BREAKS).split()
    return [word for part in parts if (word := part.rstrip("."))]


def stop_list(name: str) -> str:
    """One of the files in `stop_lists`, whose NOTICE says where they come from."""
    with open(os.path.join(os.path.dirname(__file__), "stop_lists", f"{name}.txt"), "rb") as file:
        return file.read().decode()


#: Frequent stop words of other languages in Latin script, which English, Spanish and code hardly use.
SIGNS = frozenset(stop_list("signs").split())
