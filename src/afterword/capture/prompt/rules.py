"""Tell a rule that outlives the task from an instruction for now.

"Always show the header" and "always run the linter" have one form. What differs is the subject: the product
being built, or the way the work is done.
Only a few sure forms are taken: the agent's notes have the rest.
"""

from afterword.capture.prompt import rule_signs as signs
from afterword.text.authorship import is_reported, own_words
from afterword.text.phrases import CODE, after, has, wording
from afterword.text.prose import is_question, sentences
from afterword.text.terms import terms

_LONGEST_SENTENCE = 400
# A longer prompt is usually a specification, whose "must" and "every" are about the feature.
_LONGEST_REMARK = 10
_FILLERS = """
    ok okay yes yeah yep no, nope and also but so oh btw hey well please actually plus fyi again ps
    vale bueno y pero oye además ademas también tambien sí ojo ah
"""
_REQUESTS = (", can you ", ", could you ", ", would you ", ", ¿")
_CONSEQUENCES = ("never", "always", "dont", "we cant", "we cannot")
_OWN_WAYS = (" i prefer ", " we prefer ", " we avoid ", " we use ", " prefiero ", " preferimos ", " usamos ")
_JOINTS = (" says that ", " states that ", " specifies that ", " that ", " to always ", " to never ", " que ")
# With only these, a sentence points back at the conversation and says nothing a month later.
_EMPTY = """
    forward going future next time make sure rule rules update create add existing stop want like way continue
    thing things remember record prefer option first second keep mind adelante partir proxima hagas hazlo
    vuelvas prefiero opcion primera segunda
"""


def first_rule(text: str) -> list[str]:
    """The first sentence of the user's own prose that states a lasting rule, with those it depends on."""
    said = [_trimmed(each) for each in sentences(own_words(text)) if len(each) <= _LONGEST_SENTENCE]
    for before, sentence, following in zip(["", *said], said, [*said[1:], ""], strict=False):
        dictated = _dictated(sentence)
        words = wording(dictated or sentence)
        is_rule = _is_rule(words, is_remark=len(said) <= _LONGEST_REMARK)
        if dictated and (is_rule or has(words, signs.ALWAYS + signs.OBLIGED)) and _is_assertion(dictated):
            return [dictated]
        if is_rule and _is_assertion(sentence):
            refers_back = words.startswith(signs.BACK_REFERENCES)
            limits_it = wording(following).startswith(signs.EXCEPTIONS)
            return list(
                filter(None, (before if refers_back else "", sentence, following if limits_it else ""))
            )
        if is_rule and has(words, signs.NOT_AGAIN) and _is_assertion(before):
            return [before, sentence]
        if (
            has(words, signs.RECORD_THIS)
            and _is_assertion(before)
            and not has(words, signs.UNSURE + signs.DENIAL)
        ):
            return [before]
    return []


def _trimmed(sentence: str) -> str:
    """The sentence without its opening fillers, or a request that is tacked on to it."""
    fillers = _FILLERS.split()
    words = sentence.split()
    # A bare "no" may be the Spanish negation; with a comma it only contradicts the agent.
    while words and (words[0].lower() in fillers or words[0].lower().rstrip(",:!") in fillers):
        del words[0]
    sentence = " ".join(words).removesuffix(" :)")
    for request in _REQUESTS:
        sentence = sentence.partition(request)[0]
    return sentence


def _dictated(sentence: str) -> str:
    """The rule inside a request to write it down, such as "add to AGENTS.md that…"; else nothing."""
    for joint in _JOINTS:
        head, found, rule = sentence.partition(joint)
        request = wording(head) if found else ""
        if has(request, signs.RECORD) and not (
            has(request, signs.DENIAL) or request.startswith(signs.ASKING)
        ):
            return (joint.removeprefix(" to ") + rule if joint.startswith(" to ") else rule).rstrip("?")
    return ""


def _is_assertion(sentence: str) -> bool:
    """Whether it says something firm that can be understood without the conversation."""
    words = wording(sentence)
    if (
        is_question(sentence)
        or sentence.endswith(":")
        or words.startswith(signs.ASKING)
        or is_reported(sentence)
    ):
        return False
    has_subject = CODE in words or any(map(terms, set(words.split()).difference(_EMPTY.split())))
    return has_subject and not has(words, signs.UNSURE)


def _is_rule(words: str, *, is_remark: bool) -> bool:
    if has(words, signs.LASTING):
        return True
    if has(words, signs.PASSING):
        return False
    if has(words, signs.DECIDED) or _tells_of_a_change(words):
        return True
    clauses = [after(f" {clause.strip()} ", signs.LEAD_INS) for clause in _clauses(words)]
    # "Always show the total" is a feature; "I prefer early returns" is a rule, whatever its words.
    is_feature = has(words, signs.BEHAVIOUR) and not words.startswith(_OWN_WAYS)
    if not is_feature and any(map(_is_standing_clause, clauses)):
        return True
    is_duty = has(words, signs.OBLIGED)
    is_taste = has(words, signs.TASTES) and (is_duty or clauses[0].startswith(signs.ORDERS))
    return is_remark and not is_feature and (is_taste or (is_duty and words.startswith(signs.EVERY)))


def _clauses(words: str) -> list[str]:
    for consequence in _CONSEQUENCES:
        words = words.replace(f" so {consequence} ", f" , {consequence} ")
    return words.split(",")


def _is_standing_clause(clause: str) -> bool:
    """Forms that state a rule by themselves: "we use X", "never do Y", "stop asking"."""
    if has(clause, signs.CONDUCT) or clause.startswith(signs.WHENEVER):
        return True
    if clause.startswith(signs.NEXT_TIME):
        return not has(clause, signs.FORECAST)
    if clause.startswith(signs.HABITS):
        return not after(clause, signs.HABITS).startswith(signs.NOT_A_HABIT)
    forbidden = after(clause, signs.PROHIBITIONS)
    return forbidden != clause and forbidden.startswith(signs.BAD_HABITS)


def _tells_of_a_change(words: str) -> bool:
    """Like "CI now runs on X instead of Y". In Spanish only the "we" form differs from an order."""
    is_order = " ahora " in words and "mos " not in words
    return (
        has(words, signs.NOW)
        and has(words, signs.REPLACING)
        and not (is_order or has(words, signs.BEHAVIOUR))
    )
