"""Decide whether the value after a label is a secret, and where it ends.

A value is judged within a bounded window, and only an accepted one is followed further: time stays linear.
"""

import re

from afterword.redaction import values as values
from afterword.redaction.labels import PASSWORD, SCHEME, TOKEN, WINDOW, Label, Span

_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "「": "」"}
_AFTER_VALUE = ("and", "y", "for", "para", "on", "at", "in", "en")
_FIRST_CJK = "\u2e80"
# The name of the next field, after a value that may itself hold a comma or an ampersand.
_NEXT_FIELD = r'"?(?:[a-z_]{1,2}|[A-Za-z][a-z_]{2}[\w.-]*|[A-Z_]{3}\w*)"?[=:]'


def secret_after(text: str, label: Label) -> Span | None:
    start, link = label.value_start, label.link
    if link == "==":  # A comparison, or a password that begins with the sign.
        word = text[start : start + WINDOW].split(None, 1)[0]
        is_value = "==" not in word and values.is_scrambled(word)
        return _unquoted(text, start, label, "=") if is_value else None
    opening = start + (text[start] in "bfru" and text[start + 1 : start + 2] in ("'", '"'))
    if text[opening : opening + 8].lstrip("\\")[:1] in _QUOTES:
        return _quoted(text, opening, label, link)
    return _unquoted(text, start, label, link)


def _quoted(text: str, start: int, label: Label, link: str) -> Span | None:
    head = text[start : start + WINDOW]
    escapes = len(head) - len(head.lstrip("\\"))
    quote = head[escapes]
    closing = quote * 3 if head.startswith(quote * 3) else "\\" * escapes + _QUOTES[quote]
    is_closing = _line_before(text, start).count(quote) % 2
    start += len(closing)
    if is_closing and text[start : start + 1] in " \n),;+]}.":
        return None  # As in `input("Password: ")`, where the quote closes the label.
    value = text[start : _closing_quote(text, start, closing, start + WINDOW)]
    if not value or values.is_placeholder(value) or (quote == "`" and values.is_code(value, value)):
        return None
    if " " in value and value[0].isupper() and _is_message(value):
        return None
    if not values.is_wordlike(value):
        is_secret = _is_secret(value, label, link)
    elif link == " " and not label.is_option and not (label.name.isupper() and quote == "'"):
        is_secret = False
    elif label.kind == TOKEN:
        is_own_name = all(word in label.name.lower() for word in re.split("[-_ ]", value.lower()))
        is_secret = not (label.is_bare or is_own_name) and len(value) >= 8 and link != "is"
    else:
        is_secret = label.kind == PASSWORD
    return (start, _closing_quote(text, start, closing, len(text))) if is_secret else None


def _line_before(text: str, position: int) -> str:
    return text[max(0, position - WINDOW) : position].rpartition("\n")[2]


def _closing_quote(text: str, start: int, closing: str, limit: int) -> int:
    """Where a quoted value ends: at its quote, which no letter follows, or else at the end of the line."""
    quote = re.escape(closing)
    character = r"[\s\S]" if closing in ('"""', "'''") else r"[^\n]"
    escaped = rf"\\\\{quote}" if closing[0] == "\\" else r"\\."
    body = re.compile(rf"(?:{escaped}|{quote}{quote}|{quote}(?=[A-Za-z0-9])|(?!{quote}){character})*+")
    found = None if text.startswith(closing, start) else body.match(text, start, limit)
    return found.end() if found else start


def _is_message(value: str) -> bool:
    return any(word in value.lower() for word in ("password", "contraseña", "required", "invalid", "must "))


def _unquoted(text: str, start: int, label: Label, link: str) -> Span | None:
    line = text[start : start + WINDOW].partition("\n")[0]
    if not line.strip() or line[0].isspace():
        return None
    before = _line_before(text, label.end - len(label.name))
    length = _secret_length(line, before, label, link)
    if link == ":" and label.kind == PASSWORD and not before.strip(" \t-"):
        # In YAML an unquoted value runs to the end of its line.
        phrase = line[: _phrase_length(line)]
        if length or (
            " " in phrase and phrase[:2].isalnum() and not phrase[:2].isalpha() and phrase[0].isalpha()
        ):
            length = max(length, len(phrase))
    if length >= WINDOW - 1:
        found = re.compile(r"\s").search(text, start + length)
        return start, found.start() if found else len(text)
    return (start, start + length) if length else None


def _secret_length(line: str, before: str, label: Label, link: str) -> int:
    word = line.split(None, 1)[0]
    if label.kind == SCHEME:
        is_adjective = label.name.lower() == "basic" and word.rstrip(".,;:").isalpha() and word.islower()
        return 0 if is_adjective else _credentials_length(line, label)
    if word.rstrip(".,;:!?)").isalpha() and word[0].isascii() and link == " " and not label.is_option:
        plain = word.rstrip(".,;:!?)")
        return (
            len(plain) if len(plain) >= 12 and (values.is_random(plain) or values.is_scrambled(plain)) else 0
        )
    if not (word.isascii() and word.rstrip(".,").isalpha()):
        word = line[: _value_length(line, before, label, link)]
    plain = word.rstrip(".,;:?)")
    is_mentioned = (
        label.is_option
        and link == " "
        and (before.endswith("`") or values.is_function_word(before[-9:].rstrip().rpartition(" ")[2]))
    )
    if (
        not plain
        or values.is_placeholder(plain)
        or (plain[0] == "-" and (label.is_option or link == " ") and not values.is_scrambled(plain))
    ):
        return 0
    is_property = " " not in before and "(" not in before and "\t" not in before and plain == word
    is_shell = link == "=" and (label.name.isupper() or is_property or before.endswith((";", "?", "&")))
    is_literal = is_shell or link == ">" or (label.is_option and link in "= " and not is_mentioned)
    is_plain_word = plain.isalpha() and (plain.islower() or plain.istitle())
    may_be_code = not is_literal or plain.endswith(("(", "]")) or word.endswith(")")
    if may_be_code and not is_plain_word and values.is_code(word, line):
        return 0
    if values.is_wordlike(plain):
        is_variable = link == " = " and ("_" in plain or "," in before)
        return 0 if is_variable else _words_length(line, plain, label, link, is_literal)
    if not _is_secret(plain, label, link):
        return 0
    return len(word.rstrip(".,") if link in ("is", " ") or line != word else word)


def _credentials_length(line: str, label: Label) -> int:
    word = line.split(None, 1)[0].rstrip(".,;:")
    if len(word) < 12 or values.is_wordlike(word):
        return 0
    whole = re.split(r"[\"'`\\]", word)[0]
    if whole.isascii() and not values.is_opaque(whole.rstrip(")]}*")):
        is_named = label.name.lower() == "bearer" and values.is_mixed(whole) and not _is_phrase(whole)
        if values.is_scrambled(whole) or (
            is_named and not (values.is_placeholder(whole) or values.is_code(whole, line))
        ):
            return len(whole)
    found = re.match(r"[\w+/=.~|%-]{12,}(?<!\.)", line, re.ASCII)
    return found.end() if found and not _is_phrase(found[0]) and not values.is_placeholder(found[0]) else 0


def _value_length(line: str, before: str, label: Label, link: str) -> int:
    """An unquoted value runs to the next space, or to whatever closes the thing that it stands in."""
    ends = [r"(?<!\\)\s", r"[，。；]", r"\\[nr](?=[A-Z_]{2,}=|\\|\")"]
    ends += [rf"\\*{quote}(?!\w)" for quote in "\"'`" if before.count(quote) % 2]
    if link == ">":
        ends = ["</"]
    elif before.endswith(("?", "&")):
        ends.append(r"&[\w.-]+=")
    elif before.endswith((";", "; ")) and link == "=":
        ends = [*ends[2:], r";(?:[\w ]+=|\W|$)", r"\s(?![^;=]{1,40};)"]
    elif label.kind != PASSWORD and not _is_one_generated_value(line.split(None, 1)[0]):
        ends.append(rf"[,;&]{_NEXT_FIELD}|\\[nr]|[\"']")
    if any(before.count(opening) > before.count(closing) for opening, closing in ("()", "{}")):
        ends.append(r"[)}]+(?:[\s,;]|\.[a-z_]+\(|$)")
    found = re.search("|".join(ends), line)
    return found.start() if found else len(line)


def _is_one_generated_value(word: str) -> bool:
    """Whether what looks like `value,name=…` is a single generated value."""
    head = re.split("[,;&]", word)[0]
    return values.is_scrambled(word) and not (len(head) >= 8 and values.is_opaque(head))


def _is_secret(value: str, label: Label, link: str) -> bool:
    """Judge a value that is neither words, code nor a placeholder."""
    is_prose = link in ("is", " ") and not label.is_option
    if label.kind == SCHEME:
        return _credentials_length(value, label) == len(value)
    if values.is_scrambled(value) and not (is_prose and label.is_bare and _is_phrase(value)):
        return True
    if value.isdigit():
        return len(value) >= (12 if label.kind == TOKEN else 6 if is_prose else 4)
    if value[0] >= _FIRST_CJK or "://" in value[:10]:
        return label.kind == PASSWORD and not is_prose and "://" not in value
    if link != "=" and _is_phrase(value) and (is_prose or (label.kind == TOKEN and label.is_bare)):
        return label.kind == PASSWORD and link == "is" and value[0].isalpha() and value[-1].isdigit()
    if label.kind == TOKEN:
        is_pattern = value.startswith(("[", "(", "<", "{")) or (label.is_bare and "\\" in value)
        is_shaped = not is_pattern or "secret" in label.name.lower()
        return values.is_random(value) or (is_shaped and len(value) >= 8 and not (link == " " and is_prose))
    return len(value) >= (6 if link == " " and is_prose else 3)


def _is_phrase(value: str) -> bool:
    """Whether it is words and small numbers, as in `32-byte`, `isn't` or `src/auth.py:12`."""
    pieces = re.split(r"[-_./:'’,()*\[\]+—–\s]+", value)
    return all(
        not piece or values.is_wordlike(piece) or (piece.isdigit() and len(piece) < 5) for piece in pieces
    )


def _words_length(line: str, first: str, label: Label, link: str, is_literal: bool) -> int:
    """How much of the line is a password made of plain words; 0 if the words only talk about one."""
    if first[0] >= _FIRST_CJK or (link == " " and not is_literal):
        return 0
    if is_literal:
        is_described = values.is_function_word(first) or (link == " " and values.is_ordinary_word(first))
        return 0 if is_described or (label.kind == TOKEN and len(first) < 8) else len(first)
    if label.kind == TOKEN:
        return len(first) if label.name.isupper() and len(first) >= 12 and not first.isupper() else 0
    length = _phrase_length(line)
    words = line[:length].split()
    if len(words) > 3 and all(map(str.isalpha, words)) and not values.is_ordinary_word(words[1]):
        return length
    following = line[len(first) :].split(None, 1)[:1]
    is_last = not following or following[0][0] in ".,;!#(-—" or following[0] in _AFTER_VALUE
    return len(first) if is_last and len(first) >= 4 and not values.is_ordinary_word(first) else 0


def _phrase_length(line: str) -> int:
    """The length of the line's first clause, or 0 if a function word shows it to be a sentence."""
    clause = line.partition(" #")[0].partition(", ")[0].partition(". ")[0].partition(" (")[0].rstrip(". \r")
    return 0 if any(map(values.is_function_word, clause.split())) else len(clause)
