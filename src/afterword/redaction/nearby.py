"""A value that looks secret is one if a label stands near it, whatever the syntax between them.

The less a value says by itself, the more its place must. A generated string needs only a label within a dozen
words. Hex, a UUID, `hunter2` or a string with brackets could be something else, so the words between must
also point at it.
"""

import re
from bisect import bisect
from collections.abc import Iterator

from afterword.redaction import values
from afterword.redaction.labels import KEY, LOGIN, MARK, PASSWORD, REACH, TOKEN, Mention, Span
from afterword.text.phrases import word_set

GENERATED, SYMBOLS, DIGEST, CHOSEN = "generated", "symbols", "digest", "chosen"
_MOST_WORDS = 12
_MOST_WORDS_IF_UNSURE = 8
_MOST_LINES = 4
_WORD = r"[^\s\"'`\\«»\u2010-\uffff]{6,}+"
_NAME = r"[-(\[{<*_|@$?&/.]{0,4}([A-Za-z_][\w.-]{0,80}+)[\])*]{0,2}(?:=>|:=|=(?!=*$)|[:(>|,;?])"
_NEXT_FIELD = r"[?&,;](?:[a-z_]{3}|[A-Z][a-z]{3}|[A-Z_]{4}|[Xx]-[A-Za-z]{3})[\w.-]{0,40}[=:]|</[a-zA-Z]|$"
# As in `admin / …`, `as admin:…` and `("admin", "…")`.
_AFTER_USER = r"""(?:\w[`'"]? ?/ ?|\s[`'"]?[\w@.]+:|^\w*\(["'][\w@.-]+["'], ?)[`'"]?$"""
# What these name is not the label's value, as in "the token fix is in commit …".
_OTHER_NAMES = word_set("""
    id ids uuid guid sid kid keyid cid commit commits sha hash hashes digest checksum integrity fingerprint
    etag rev revision ref version branch tag pr issue ticket session request trace checkpoint pod container
    image file path public pub pubkey publishable name model algorithm nonce iv user username
""")
_FIRM_LINKS = ("name", "verb", "block")
_VERBS = word_set("is s was are be as es era como 是 为")


def secrets_near(text: str, mentions: list[Mention]) -> Iterator[Span]:
    starts = [start for start, _, _ in mentions]
    listed: list[Mention] = []
    for word in re.finditer(_WORD, text):
        if word[0].isalpha() and word[0][1:].islower() and len(word[0]) < 16:
            continue
        first, last = bisect(starts, word.start() - REACH), bisect(starts, word.end() + REACH)
        if first == last and not (listed and word.start() - listed[0][1] < REACH):
            continue
        for start, end in _fields(text, *word.span()):
            place = bisect(starts, start)
            look = _look(text, start, end)
            for mention in mentions[max(0, place - 3) : place + 3] + listed if look else ():
                if _is_labelled(text, (start, end), look, mention):
                    listed = [(start, end, mention[2])]  # Each secret of a list hands the label to the next.
                    yield start, end
                    break


def _fields(text: str, start: int, end: int) -> Iterator[Span]:
    """The values in a word, without the names and punctuation of `--key=…`, `login(…)` or `a=…&b=…`."""
    while start < end:
        name = re.compile(_NAME).match(text, start, end)
        if name and values.is_name(name[1]) and not text.startswith("//", name.end()):
            start = name.end()
            continue
        following = re.compile(_NEXT_FIELD).search(text, start + 1, end)
        stop = following.start() if following else end
        value = text[start:stop].rstrip(".,;:?")
        for opening, closing in ("()", "[]", "{}", "<>", "||", "**"):
            if value.startswith(opening) and value.endswith(closing):
                start, value = start + len(value) - len(value.lstrip(opening)), value.strip(opening + closing)
            elif opening not in value:
                value = value.rstrip(closing)
        if value.startswith("**") != value.endswith("**"):  # Markdown's bold, around several words
            start, value = start + 2 * value.startswith("**"), value.removeprefix("**").removesuffix("**")
        user, slash, password = value.partition("/")
        if slash and "/" not in password and len(user) > 2 and user.isalpha() and user.islower():
            start, value = start + len(user) + 1, password
        if len(value) >= 6:
            yield start, start + len(value)
        start = stop + 1


def _look(text: str, start: int, end: int) -> str:
    """What kind of secret the value could be, if any."""
    value = text[start:end][:REACH]
    if MARK in value or "://" in value or values.is_placeholder(value) or values.is_file(value):
        return ""
    if values.is_digest(value):
        return DIGEST
    if values.is_expression(value) or text.endswith("\\", 0, start) or text.startswith(" = ", end):
        return ""
    if values.is_generated(value) and not values.has_code_signs(value):
        return GENERATED
    if not values.is_opaque(value) and values.is_scrambled(value):
        return SYMBOLS
    # A vendor's words may stand around the random part, as in `acme_production_…`.
    longest = max(re.split("[-_]", value), key=len)
    if values.is_digest(longest):
        return DIGEST
    if len(longest) >= 16 and longest.isalnum() and values.is_generated(longest):
        return GENERATED
    return CHOSEN if values.is_chosen(value) else ""


def _is_labelled(text: str, span: Span, look: str, mention: Mention) -> bool:
    (start, end), (label_start, label_end, kind) = span, mention
    is_ahead = label_end <= start
    low, high = (label_end, start) if is_ahead else (end, label_start)
    if not 0 < high - low <= REACH:
        return False
    gap = text[low:high].replace(MARK, "")
    words = _words(gap)
    most_words = _MOST_WORDS if look == GENERATED else _MOST_WORDS_IF_UNSURE
    if len(words) > most_words or gap.count("\n") > (_MOST_LINES if is_ahead else 0):
        return False
    link = _link(gap, words, text[end : end + 1]) if is_ahead else _link_back(gap, words)
    is_login = is_ahead and kind in (PASSWORD, LOGIN) and bool(re.search(_AFTER_USER, gap))
    # In "the token for this session is …" the session is whose it is, not what follows.
    is_owned = bool(link) and is_ahead and ("for" in words or "of" in words)
    lead = _words((gap if is_ahead else text[max(0, start - 40) : start]).rpartition("\n")[2])
    named = [word for word in lead if word not in _VERBS][-1:]
    if not (is_login or is_owned or _OTHER_NAMES.isdisjoint(named)):
        return False
    if look == GENERATED or is_login:
        return True
    if look == SYMBOLS:
        return bool(link)
    if look == CHOSEN:
        is_variable = text[start - 1 : start] not in "'\"`" and re.search(r"(?<! )[(\[]|\{| = $|, $", gap)
        is_token = kind == TOKEN and link in _FIRM_LINKS and end - start >= 8
        return not is_variable and (is_token or (kind == PASSWORD and bool(link)))
    # The shapes of commits, checksums and ids.
    is_common = end - start == 40 or (kind != PASSWORD and (end - start == 64 or "-" in text[start:end]))
    if not (_OTHER_NAMES.isdisjoint(words) or (is_owned and not is_common)):
        return False
    if kind in (KEY, LOGIN):
        if link != "name":
            return link in _FIRM_LINKS and "-" not in text[start:end]
        # `"key": …` is mostly a row's or a cache's, unlike `STRIPE_KEY=…`, `stripe_key: …` or `auth=…`.
        is_plain = text[label_start:label_end] in ("key", "keys", "Key", "Keys", "login")
        return not is_plain or (text.endswith(("_", "-"), 0, label_start) and not is_common)
    return link in _FIRM_LINKS or (bool(link) and not is_common)


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]", text)]


def _link(gap: str, words: list[str], following: str) -> str:
    """How the text after a label points at the value."""
    if re.fullmatch(r"[\w.-]*+[\\\"'`\]*]*+\s*+[=:(,>|]*+ *+[bfru]?[\\\"'`\[]*+", gap):
        return "name" if gap.strip() or "\n" in gap else "sign"
    if re.search(r"[.!;]\s", gap):
        return "sign" if words[-2:] in (["one", "is"], ["it", "is"], ["it", "s"]) else ""
    if "\n" in gap:
        if gap.lstrip(" ").startswith("|") and gap.rstrip(" `").endswith("|"):
            return "sign"  # a cell under its heading
        is_alone = not gap.rpartition("\n")[2].strip(" \t>-*`") and following in "\n`"
        return "block" if is_alone and len(_words(gap.partition("\n")[2])) < 2 else ""
    if words and words[-1] in _VERBS:
        return "verb"
    is_signed = gap.rstrip(" `'\"*").endswith(
        (":", "=", ">", "→", "(", "-", "—", "：", " to", " use", " try")
    )
    return "sign" if is_signed else ""


def _link_back(gap: str, words: list[str]) -> str:
    """How the text after a value leads to its label, as in "… as the admin password" or "…  # password"."""
    is_aside = gap.lstrip(" `'\",;").startswith(("(", "#", "//", "<-")) and len(words) < 3
    is_joined = bool(words) and (words[0] in _VERBS or words[0] == "for") and len(words) < 5
    if is_joined and not re.search("[.,;:]", gap):
        return "sign" if words[0] == "for" else "verb"
    return "sign" if is_aside else ""
