"""Find the secrets that only a label gives away: `DB_PASSWORD=…`, `--token …`, "the password is …".

Labels such as "key" and "token" are common in ordinary prompts, so they are read with string methods. Each
is judged within a bounded window, and only an accepted value is followed to its end.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from afterword.text import secret_values as values

Span = tuple[int, int]

# How much a label says: any value of a password is secret, a token's if it is no word, a key's if random.
_PASSWORD, _TOKEN, _KEY = "password", "token", "key"
_LABELS = {
    "pass": _PASSWORD,
    "pw": _PASSWORD,
    "contraseña": _PASSWORD,
    "contrasena": _PASSWORD,
    "密码": _PASSWORD,
    "口令": _PASSWORD,
    "secret": _TOKEN,
    "token": _TOKEN,
    "bearer": _TOKEN,
    "clave": _TOKEN,
    "密钥": _TOKEN,
    "令牌": _TOKEN,
    "key": _KEY,
    "auth": _KEY,
    "credential": _KEY,
    "sig": _KEY,
}
_ENDINGS = {
    "pass": ("word", "phrase", "code", "wd"),
    "pw": ("d",),
    "secret": ("o",),
    "auth": ("orization",),
    "credential": ("s",),
    "sig": ("nature",),
}
_SECRET_KEYS = tuple(
    "api access secret private signing encryption master account auth license subscription app client".split()
)
_NOT_SECRETS = tuple(
    """page next continuation cancel cancellation pad eos bos unk design unexpected max per cache idempotency
    primary foreign partition sort public pub publishable host gpg object s3 routing lock""".split()
)
_ACCOUNTS = tuple("db database mysql pg redis smtp mail ftp admin root user store key".split())
_VARIANTS = frozenset(
    "prod production staging stage dev test local live old new base value b64 base64".split()
)
_NAME = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "「": "」"}
_SIGNS = (":=", "=>", "?=", "=", ":", "：")
_VERBS = frozenset(("is", "was", "es", "era", "to", "será"))
_PREPOSITIONS = frozenset(("for", "of", "on", "to", "de", "del", "para", "i", "we"))
_ADVERBS = ("now ", "still ", "just ", "currently ", "set to ", "ahora ")
_WINDOW = 200


class _Label(NamedTuple):
    kind: str
    name: str
    end: int
    is_bare: bool
    """One plain word, which prose and lexers use too."""


def labelled_secrets(text: str, lowered: str) -> Iterator[Span]:
    for stem in _LABELS:
        position = 0
        while (start := lowered.find(stem, position)) >= 0:
            label = _label_at(text, lowered, start, stem)
            span = _secret_after(text, lowered, label) if label else None
            position = span[1] if span else start + len(stem)
            if span:
                yield span


def _label_at(text: str, lowered: str, start: int, stem: str) -> _Label | None:
    end = start + len(stem)
    end += next((len(ending) for ending in _ENDINGS.get(stem, ()) if lowered.startswith(ending, end)), 0)
    word = lowered[start:end]
    suffix = lowered[end : end + 16]
    suffix = suffix[: len(suffix) - len(suffix.lstrip(_NAME))]
    if suffix and not (suffix.strip("_-") in _VARIANTS or suffix.strip("_-").isdigit()):
        return None
    before = lowered[max(0, start - 40) : start]
    prefix = before[len(before.rstrip(_NAME)) :]
    qualifier = before.rstrip("_-. ")
    is_joined = prefix[-1:].isalpha() and not (text[start].isupper() and text[start - 1].islower())
    if qualifier.endswith(_NOT_SECRETS) and stem in ("key", "token") and not qualifier.endswith("api"):
        return None
    name = text[start - len(prefix) : end + len(suffix)]
    kind = _LABELS[stem]
    if word == "key" and qualifier.endswith(_SECRET_KEYS):
        kind, prefix = _TOKEN, prefix or qualifier
    elif word in ("pass", "pw"):
        is_account = prefix.rstrip("_-").endswith(_ACCOUNTS) or (name.isupper() and prefix.endswith("_"))
        is_login = not prefix.strip("-") and (prefix == "--" or "user" in before or "login" in before)
        if not (is_account or is_login):
            return None
    elif is_joined and word in ("key", "sig") and not before.endswith(("\\n", "\\t")):
        return None
    return _Label(kind, name, end + len(suffix), is_bare=not prefix and not name.isupper())


def _secret_after(text: str, lowered: str, label: _Label) -> Span | None:
    window = lowered[label.end : label.end + _WINDOW]
    link, rest = _link(window, label)
    if not link or not rest:
        return None
    start = label.end + len(window) - len(rest)
    opening = rest[1:] if rest[0] in "bfru" and rest[1:2] in ("'", '"') else rest
    if opening.lstrip("\\")[:1] in _QUOTES:
        return _quoted(text, start + len(rest) - len(opening), label, link)
    return _unquoted(text, start, label, link)


def _link(window: str, label: _Label) -> tuple[str, str]:
    """How the label leads to a value (`=`, ` = `, `:`, `>`, `is` or a space), and the window from there."""
    closed = window.lstrip("\\\"'`]*")
    rest = closed.lstrip(" \t")
    if rest.startswith(("==", "::", "://")):
        return "", ""
    if sign := next((sign for sign in _SIGNS if rest.startswith(sign)), ""):
        value = rest[len(sign) :].removeprefix("** ").lstrip(" \t")
        if sign in ":：":
            return _after_colon(value)
        return ("=" if len(closed) - len(value) == 1 else " = "), value
    if window.startswith(">") and "</" in window:
        return ">", window[1:]
    if not label.is_bare and (field := rest.lstrip(",\r\n \\\"'")).startswith(
        ("value:", "value=", 'value":')
    ):
        return ":", field[len("value") :].lstrip('"')[1:].lstrip(" ")
    if closed != window and label.name.isupper() and rest.startswith((', "', ", '")):
        return " ", rest[2:]
    if rest.startswith(("是", "为")):
        return "is", rest[1:].lstrip(" :：")
    if not window.startswith((" ", "\t", "` ")):
        return "", ""
    return _in_prose(rest)


def _after_colon(value: str) -> tuple[str, str]:
    line, _, below = value.partition("\n")
    if line.strip() in ("", "|", "|-", ">", ">-"):
        first = below.partition("\n")[0].strip()
        is_scalar = not first.endswith(":") and ": " not in first and (line.strip() or " " not in first)
        return (":", below.lstrip(" \t")) if first and is_scalar else ("", "")
    annotation, equals, default = line.partition(" = ")
    if equals and annotation.lstrip("&").startswith(("str", "secretstr", "optional[", "final")):
        return " = ", default + value[len(line) :]
    return ":", value


def _in_prose(rest: str) -> tuple[str, str]:
    """Step over "for the staging database" to a verb. Without one, the value may follow at once."""
    words = rest.partition("\n")[0].split(" ", 7)[:7]
    if words[0] in _VERBS or words[0] in _PREPOSITIONS or words[0] in ("is:", "es:"):
        verbs = [n for n, word in enumerate(words) if word in _VERBS or word.endswith(":") or word == "="]
        if verbs and not any(word.endswith((".", ",", ";")) for word in words[: verbs[0]]):
            verb = verbs[1] if words[0] == "to" and len(verbs) > 1 else verbs[0]
            value = rest.split(" ", verb + 1)[-1].lstrip(" ")
            for adverb in _ADVERBS:
                value = value.removeprefix(adverb)
            return ("is" if words[verb].rstrip(":") in _VERBS - {"to"} else " "), value
    return " ", rest


def _quoted(text: str, start: int, label: _Label, link: str) -> Span | None:
    head = text[start : start + _WINDOW]
    escapes = len(head) - len(head.lstrip("\\"))
    quote = head[escapes]
    closing = quote * 3 if head.startswith(quote * 3) else "\\" * escapes + _QUOTES[quote]
    line_before = text[max(0, start - _WINDOW) : start].rpartition("\n")[2]
    start += len(closing)
    if line_before.count(quote) % 2 and text[start : start + 1] in " \n),;+]}.":
        return None  # As in `input("Password: ")`, where the quote closes the label.
    value = text[start : _closing_quote(text, start, closing, start + _WINDOW)]
    if not value or values.is_placeholder(value) or (quote == "`" and values.is_code(value, value)):
        return None
    is_literal = link != " " or label.name.startswith("--") or (label.name.isupper() and quote == "'")
    if " " in value and value[0].isupper() and _is_message(value):
        return None
    if values.is_wordlike(value):
        is_named = label.kind == _TOKEN and not label.is_bare and len(value) >= 8
        is_secret = is_literal and (label.kind == _PASSWORD or (is_named and link != "is"))
    else:
        is_secret = _is_secret(value, label, link)
    return (start, _closing_quote(text, start, closing, len(text))) if is_secret else None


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


def _unquoted(text: str, start: int, label: _Label, link: str) -> Span | None:
    line = text[start : start + _WINDOW].partition("\n")[0]
    if not line.strip() or line[0].isspace():
        return None
    word = line.split(None, 1)[0]
    plain = word.rstrip(".,;:!?)")
    is_option = label.name.startswith("--")
    is_assigned = link in ("=", ">") or (is_option and link == " ")
    if plain.isalpha() and values.is_wordlike(plain) and link == " " and not is_option:
        return None
    before = text[max(0, label.end - _WINDOW) : label.end - len(label.name)].rpartition("\n")[2]
    if not (plain.isalpha() and word[len(plain) :] in ("", ".", ",")):
        word = line[: _value_length(line, before, label, link)]
        plain = word.rstrip(".,;:?)" if len(word) > 1 else "")
    if not plain or values.is_placeholder(plain) or (is_option and plain.startswith("-")):
        return None
    is_shell = is_assigned and (label.name.isupper() or is_option or before.endswith((";", "?", "&")))
    if not plain.isalpha() or not (plain.islower() or plain.istitle()):
        is_expression = not is_shell or plain.endswith(("(", "]")) or word.endswith(")")
        if is_expression and values.is_code(word, line):
            return None
    if values.is_wordlike(plain):
        length = _words_length(line, plain, label, link, is_shell or link == ">")
    elif _is_secret(plain, label, link):
        length = len(word.rstrip(".,") if link in ("is", " ") or line != word else word)
    else:
        return None
    if not length:
        return None
    if link == ":" and label.kind == _PASSWORD and not before.strip(" \t-"):
        length = max(length, _phrase_length(line))
    if length >= _WINDOW - 1:
        found = re.compile(r"\s").search(text, start + length)
        return start, found.start() if found else len(text)
    return start, start + length


def _value_length(line: str, before: str, label: _Label, link: str) -> int:
    """An unquoted value runs to the next space, or to whatever closes the thing that it stands in."""
    ends = [r"(?<!\\)\s", r"[，。；]", r"\\[nr](?=[A-Z_]{2,}=|\\|\")"]
    ends += [rf"\\*{quote}(?!\w)" for quote in "\"'`" if before.count(quote) % 2]
    if link == ">":
        ends = ["</"]
    elif before.endswith(("?", "&")):
        ends.append(r"&[\w.-]+=")
    elif before.endswith((";", "; ")) and link == "=":
        ends = [*ends[2:], r";(?:[\w ]+=|\W|$)", r"\s(?![^;=]{1,40};)"]
    elif label.kind != _PASSWORD:
        ends.append(r"[,;&\"'][\w\"]*[=:]|\\[nr]|[\"']")
    found = re.search("|".join(ends), line)
    return found.start() if found else len(line)


def _is_secret(value: str, label: _Label, link: str) -> bool:
    """Judge a value that is neither words, code nor a placeholder."""
    is_prose = link in ("is", " ") and not label.name.startswith("--")
    if label.kind == _KEY:
        is_credential = label.name.isupper() or label.name.lower() in ("authorization", "auth")
        return link != " " and values.is_random(value) and (is_credential or not values.is_digest(value))
    if value.isdigit():
        return len(value) >= (12 if label.kind == _TOKEN else 6 if is_prose else 4)
    if not value[:1].isascii() or "://" in value[:10]:
        return label.kind == _PASSWORD and not is_prose and "://" not in value
    if link != "=" and _is_phrase(value) and (is_prose or (label.kind == _TOKEN and label.is_bare)):
        return label.kind == _PASSWORD and link == "is" and value[0].isalpha() and value[-1].isdigit()
    if label.kind == _TOKEN:
        return values.is_random(value) or (len(value) >= 8 and not (link == " " and is_prose))
    return len(value) >= (6 if link == " " and is_prose else 3)


def _is_phrase(value: str) -> bool:
    """Whether it is words and small numbers, as in `32-byte`, `isn't` or `src/auth.py:12`."""
    pieces = re.split(r"[-_./:'’,()*\[\]+—–\s]+", value)
    return all(
        not piece or values.is_wordlike(piece) or (piece.isdigit() and len(piece) < 5) for piece in pieces
    )


def _words_length(line: str, first: str, label: _Label, link: str, is_literal: bool) -> int:
    """How much of the line is a password made of plain words; 0 if the words only talk about one."""
    if label.kind == _KEY or not first.isascii() or (link == " " and not is_literal):
        return 0
    if is_literal:
        is_described = values.is_function_word(first) or (link == " " and values.is_ordinary_word(first))
        return 0 if is_described or (label.kind == _TOKEN and len(first) < 8) else len(first)
    if label.kind == _TOKEN:
        return len(first) if label.name.isupper() and len(first) >= 12 and not first.isupper() else 0
    length = _phrase_length(line)
    words = line[:length].split()
    if len(words) > 3 and not values.is_ordinary_word(words[1]):
        return length
    following = line[len(first) :].split(None, 1)[:1]
    is_last = not following or not following[0][0].isalpha() or following[0] in ("and", "y", "for", "para")
    return len(first) if is_last and len(first) >= 4 and not values.is_ordinary_word(first) else 0


def _phrase_length(line: str) -> int:
    """The length of the line's first clause, or 0 if a function word shows it to be a sentence."""
    clause = line.partition(" #")[0].partition(", ")[0].partition(". ")[0].partition(" (")[0].rstrip(". \r")
    return 0 if any(map(values.is_function_word, clause.split())) else len(clause)
