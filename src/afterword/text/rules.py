"""Tell a rule that outlives the task from an instruction for now.

"Always show the header" and "always run the linter" have one form. What differs is the subject: the product
being built, or the way the work is done. So the weaker forms count only beside a word of practice.
"""

from afterword.text import rule_signs as signs
from afterword.text.candidate import Candidate, candidate_from
from afterword.text.prose import is_question, prose, sentences
from afterword.text.terms import terms
from afterword.text.wording import CODE, Cues, after, has, wording

_LONGEST_SENTENCE = 400
# A longer prompt is usually a specification, whose "must" and "every" are about the feature.
_LONGEST_REMARK = 10
_FILLERS = """
    ok okay yes yeah yep no, nope and also but so oh btw hey well please actually plus fyi again ps
    vale bueno y pero oye además ademas también tambien sí ojo ah
"""
_REQUESTS = (", can you ", ", could you ", ", would you ", ", ¿")
_JOINTS = (" says that ", " states that ", " specifies that ", " that ", " to always ", " to never ", " que ")
# With only these, a sentence points back at the conversation and says nothing a month later.
_EMPTY = """
    forward going future next time make sure rule rules update create add existing stop want like way continue
    thing things remember record prefer option first second keep mind adelante partir proxima hagas hazlo
    vuelvas prefiero opcion primera segunda
"""


def first_rule(text: str) -> Candidate | None:
    """The first sentence of the user's own prose that states a lasting rule."""
    said = [_trimmed(each) for each in sentences(prose(text)) if len(each) <= _LONGEST_SENTENCE]
    for before, sentence, following in zip(["", *said], said, [*said[1:], ""], strict=False):
        dictated = _dictated(sentence)
        words = wording(dictated or sentence)
        is_rule = _is_rule(words, remark=len(said) <= _LONGEST_REMARK)
        if dictated and (is_rule or has(words, signs.ALWAYS + signs.OBLIGED)) and _is_assertion(dictated):
            return candidate_from([dictated])
        if is_rule and _is_assertion(sentence):
            refers_back = words.startswith(signs.BACK_REFERENCES)
            limits_it = wording(following).startswith(signs.EXCEPTIONS)
            return candidate_from(
                filter(None, (before if refers_back else "", sentence, following if limits_it else ""))
            )
        if (
            has(words, signs.RECORD_THIS)
            and _is_assertion(before)
            and not has(words, signs.UNSURE + signs.DENIAL)
        ):
            return candidate_from([before])
    return None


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
    if is_question(sentence) or sentence.endswith(":") or words.startswith(signs.ASKING):
        return False
    has_subject = CODE in words or any(map(terms, set(words.split()).difference(_EMPTY.split())))
    return has_subject and not has(words, signs.UNSURE)


def _is_rule(words: str, *, remark: bool) -> bool:
    if has(words, signs.LASTING):
        return True
    if has(words, signs.PASSING):
        return False
    if has(words, signs.DECIDED):
        return True
    if has(words, signs.BEHAVIOUR) and not has(words, signs.HERE + signs.TASTE):
        return False
    clauses = [after(f" {clause.strip()} ", signs.LEAD_INS) for clause in words.split(",")]
    return any(map(_is_standing_clause, clauses)) or (remark and _has_weaker_signs(words, clauses))


def _is_standing_clause(clause: str) -> bool:
    """Forms that state a rule by themselves: "we use X", "never do Y", "stop asking"."""
    if has(clause, signs.CONDUCT) or clause.startswith(signs.WHENEVER):
        return True
    if clause.startswith(signs.HABITS):
        return not after(clause, signs.HABITS).startswith(signs.NOT_A_HABIT)
    if clause.startswith(signs.PROHIBITIONS) and after(clause, signs.PROHIBITIONS).startswith(
        signs.BAD_HABITS
    ):
        return True
    return clause.startswith(signs.CHOICES + signs.PROHIBITIONS) and has(clause, signs.TASTE)


def _has_weaker_signs(words: str, clauses: list[str]) -> bool:
    """Two weaker signs together: a wide reach or an obligation, and a matter of practice."""

    def opens(phrases: Cues) -> bool:
        return any(clause.startswith(phrases) for clause in clauses)

    if opens(signs.NEXT_TIME):
        return not has(words, signs.FORECAST)
    obliged = has(words, signs.OBLIGED) and not has(words, signs.NOT_OBLIGED)
    must, always = obliged and has(words, signs.MUST), has(words, signs.ALWAYS)
    in_any_matter = (
        has(words, signs.PLACEMENT),
        has(words, signs.HERE) and (obliged or always or opens(signs.CHOICES + signs.PROHIBITIONS)),
        opens(signs.HERE) and not has(words, signs.BEHAVIOUR),
        has(words, signs.WIDE) and (obliged or has(words, signs.TASTE)),
        must and has(words, signs.MEANS) and opens((" not ", " no ")),
        words.endswith((" , always ", " , ever ", " , siempre ")),
    )
    in_matters_of_practice = (
        must,
        obliged and (always or opens(signs.EVERY) or has(words, signs.TASTE)),
        always and opens(signs.PROHIBITIONS),
        has(words, signs.ADDED_ORDERS),
        opens(signs.DONT_USE),
        _tells_of_a_change(words),
        any(map(_declines, clauses)),
    )
    return any(in_any_matter) or (has(words, signs.PRACTICE) and any(in_matters_of_practice))


def _tells_of_a_change(words: str) -> bool:
    """Like "CI now runs on X instead of Y". In Spanish only the "we" form differs from an order."""
    is_order = " ahora " in words and "mos " not in words
    return has(words, signs.NOW) and has(words, signs.REPLACING) and not is_order


def _declines(clause: str) -> bool:
    """Tell a custom ("we don't squash") from a lack ("we don't have tests")."""
    rest = after(clause, signs.WE_DONT + signs.WISHES)
    return (
        clause.startswith(signs.WE_DONT)
        and has(clause, signs.PRACTICE)
        and not rest.startswith(signs.LACKING + signs.NOT_A_HABIT)
    )
