"""Whose words are these? Only a writer's own can save, forget or teach anything.

Marked text is easy: fences, quotations, logs. A paste without marks is known by what introduces it ("what do
you think of this email") or by its own form (a greeting, a heading). When in doubt, words count as another's.
"""

from collections.abc import Callable

from afterword.text.phrases import has, normalized, phrases
from afterword.text.prose import (
    is_heading,
    is_item,
    is_pasted,
    is_question,
    split_line,
    unfenced_lines,
    unmarked_lines,
)

_MARKED = "```"
_LOG = "``` "  # a line that is known by its form alone, so that the next may belong to it
_DOCUMENT_OPENINGS = (
    *("base directory for this skill", "contents of ", "--- content from referenced files"),
    *("from:", "subject:", "asunto:", "name:", "title:", "description:", "globs:", "---------- forwarded"),
)
_GREETINGS = phrases("hi | hello | hey | dear | good morning | team | hola | estimad* | querid* | buenas")
#: Before a colon, these introduce someone else's words.
_REPORTS = phrases(
    """
    says | said | according to | told me | tells me | wrote | writes | reads | sent | replied
    dice | dijo | segun | escribio | envio
    """
)
_REPORTING = phrases("says | said | reads | states | dice | dijo")  # the same, where the writer tells of work
#: Whatever follows one of these is the text to be worked on.
_TEXT_TASKS = phrases(
    """
    translat* | proofread* | proof-read* | reword | rephrase | summariz* | summaris* | the grammar
    spellcheck | traduc* | revisa la ortografia
    """
)
_DOCUMENTS = phrases(
    """
    email* | e-mail* | mail | message | text | ticket | issue | comment | review | article | page | draft
    doc | docs | document | file | readme | guide | skill | contents | paste* | *_md | *_mdc | *_txt | *_rst
    correo | mensaje | texto | comentario | archivo | fichero | documento | guia | contenido
    """
)
_OUTPUT = phrases(
    "log | logs | output | error | errors | trace | traceback | prints | salida | registro | traza"
)
_POINTERS = phrases(
    "this | these | following | below | above | here is | heres | esto | este | esta | siguiente"
)
_LONGEST_INTRODUCTION = 200  # characters
# An apostrophe neither opens nor closes one, and one that is not closed runs on.
_QUOTATION = r"""`[^`]*`|(?<!\w)(?:"[^"]*"?|“[^”]*”?|«[^»]*»?|「[^」]*」?|['‘](?:[^'’]|['’](?=\w))*['’]?)"""
_LONGEST_NAME = 3  # words in quotes, as of a button


def own_words(text: str, *, dictates: Callable[[str], bool] = lambda _: False) -> str:
    """The text without what was pasted, quoted, or handed over to be translated or checked.

    A paste has no sure end, so nothing after it counts.
    After a sentence that `dictates`, such as "Remember this:", the writer is still speaking.
    """
    lines = _with_logs(text)
    filled = [place for place, line in enumerate(lines) if line.strip()]
    following = dict(zip(filled, [lines[place] for place in filled[1:]], strict=False))
    if len(filled) > 1 and _points_back(lines[filled[-1]], dictates) and _MARKED not in lines:
        return lines[filled[-1]]
    kept: list[str] = []
    skipping = ""  # "next": up to the end of the next paragraph; "this": of this one
    for place, line in enumerate(lines):
        if skipping:
            skipping = "this" if line.strip() else "next" if skipping == "next" else ""
            kept.append("")
            continue
        if _opens_document(line, following.get(place, "")):
            break
        own, introduced = _divided(line, following.get(place, ""), dictates)
        kept.append("" if own in (_MARKED, _LOG) else own)
        if introduced == "document":
            break
        skipping = introduced and ("next" if own == line else "this")
    return "\n".join(kept).strip()


def without_quotations(line: str) -> str:
    """Leave out the words that a line reports: 'The README says: "Run it twice"' ends in "says: […]"."""
    if not _may_quote(line):
        return line
    import re

    def left_out(found: re.Match[str]) -> str:
        is_name = found[0][0] == "`" or (len(found[0].split()) <= _LONGEST_NAME and found[0].isascii())
        return found[0] if is_name or len(found[0]) < 16 else "[…]" + "." * (found[0][-2] in ".!?")

    line = re.sub(_QUOTATION, left_out, line)
    for colon in re.finditer(r": | that | que ", line):
        if normalized(line[max(0, colon.start() - 40) : colon.start()]).endswith(_REPORTING):
            return f"{line[: colon.end()]}[…]"
    return line


def _may_quote(line: str) -> bool:
    """Tell, without the cost of `re`, whether a line has an opening quotation mark or a reporting verb."""
    opens_single = any(not before[-1:].isalnum() for before in line.split("'")[:-1])
    signs = (*'"“«「‘', *map(str.strip, _REPORTING))
    return opens_single or any(map(line.lower().__contains__, signs))


def _with_logs(text: str) -> list[str]:
    """Mark the lines that are not prose. A log runs on to the next blank line, whatever its lines say."""
    lines: list[str] = []
    for written, line in zip(unfenced_lines(text), unmarked_lines(text), strict=True):
        is_log = line == _MARKED and is_pasted(written) and not written.lstrip().startswith(tuple('<>"“«'))
        runs_on = lines[-1:] == [_LOG] and line.strip() and line != _MARKED
        lines.append(_LOG if is_log or runs_on else line)
    return lines


def _divided(line: str, following: str, dictates: Callable[[str], bool]) -> tuple[str, str]:
    """The writer's part of a line, and what that introduces: a document, output, or nothing."""
    said = split_line(line[:2_000])
    for place, sentence in enumerate(said):
        head, colon, rest = f"{sentence.replace('：', ': ')} ".partition(": ")
        if dictates(head):
            break
        words, is_last = (
            normalized(head[-_LONGEST_INTRODUCTION:]),
            place == len(said) - 1 and not rest.strip(),
        )
        if is_last and following in ("", _MARKED):
            break  # it introduces nothing, or something whose end is marked
        names_document = (colon or has(words, _POINTERS)) and has(words, _DOCUMENTS)
        if names_document or has(words, _TEXT_TASKS) or (colon and has(words, _REPORTS)):
            introduced = "document"
        elif colon and is_last and has(words, _OUTPUT):
            introduced = "output"
        elif is_last and (colon or is_question(sentence) or has(words, _POINTERS)) and not is_item(following):
            introduced = "document"
        else:
            continue
        return line if is_last else " ".join([*said[:place], head + colon.strip()]), introduced
    return line, ""


def _opens_document(line: str, following: str) -> bool:
    if not following:
        return False
    is_greeting = (
        line.rstrip().endswith((",", ":", "!"))
        and len(line.split()) <= 4
        and normalized(line).startswith(_GREETINGS)
    )
    return is_greeting or is_heading(line) or line.lower().startswith(_DOCUMENT_OPENINGS)


def _points_back(last: str, dictates: Callable[[str], bool]) -> bool:
    """Like "translate the above" or "what do you make of this email?", after the text in question."""
    words = normalized(last) if len(last) <= _LONGEST_INTRODUCTION and not dictates(last) else ""
    is_about_text = has(words, _TEXT_TASKS) or has(words, _DOCUMENTS) or is_question(last)
    return is_about_text and has(words, _POINTERS)
