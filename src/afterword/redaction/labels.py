"""Find the secrets that only a label gives away: `DB_PASSWORD=…`, `--token …`, "the password is …".

Labels such as "key" and "token" are common in ordinary prompts, so they are read with string methods.
"""

from collections.abc import Iterator

# How much a label says: any value of a password is secret, a token's if it is no word, a key's if random.
# After a scheme, such as Bearer, a space alone leads to the value. After a login, a user's name comes first.
PASSWORD, TOKEN, KEY, SCHEME, LOGIN = "password", "token", "key", "scheme", "login"
WINDOW = 200
#: How many characters may stand between a label and a value that looks secret.
REACH = 240
MARK = "[REDACTED]"

Span = tuple[int, int]
#: Where a label starts and ends, and its kind.
Mention = tuple[int, int, str]

_LABELS = {
    "pass": PASSWORD,
    "pw": PASSWORD,
    "contraseña": PASSWORD,
    "contrasena": PASSWORD,
    "密码": PASSWORD,
    "口令": PASSWORD,
    "secret": TOKEN,
    "token": TOKEN,
    "bearer": SCHEME,
    "basic": SCHEME,
    "clave": TOKEN,
    "密钥": TOKEN,
    "令牌": TOKEN,
    "key": KEY,
}
# These lead to no value by themselves, but mark one nearby that looks secret.
_HINTS = {
    **dict.fromkeys(("auth", "sig", "salt", "pat", "hmac", "psk"), KEY),
    **dict.fromkeys(("cred", "login", "log in", "sign in"), LOGIN),
}
_ENDINGS = {
    "pass": ("word", "phrase", "code", "wd"),
    "pw": ("d",),
    "secret": ("o",),
    "auth": ("orization",),
    "cred": ("ential",),
    "sig": ("nature",),
}
_SECRET_KEYS = (
    "api", "access", "secret", "private", "signing", "encryption", "master", "account", "auth", "license",
    "subscription", "app", "client",
)  # fmt: skip
_NOT_SECRETS = (
    "page", "next", "continuation", "cancel", "cancellation", "pad", "eos", "bos", "unk", "design",
    "unexpected", "max", "per", "cache", "idempotency", "primary", "foreign", "partition", "sort", "public",
    "pub", "publishable", "host", "gpg", "object", "s3", "routing", "lock",
)  # fmt: skip
_ACCOUNTS = (
    "db", "database", "mysql", "pg", "redis", "smtp", "mail", "ftp", "admin", "root", "user", "store",
    "key", "require", "become", "sudo", "ssh",
)  # fmt: skip
_VARIANTS = (
    "prod", "production", "staging", "stage", "dev", "test", "local", "live", "old", "new", "base", "value",
    "b64", "base64",
)  # fmt: skip
_NAME = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_SIGNS = (":=", "=>", "?=", "=", ":", "：")
_VERBS = frozenset(("is", "was", "es", "era", "to", "será"))
_PREPOSITIONS = frozenset(("for", "of", "on", "at", "in", "to", "en", "de", "del", "para", "i", "we"))
_MEANS = ("with", "using", "use", "uses", "and", "con", "usando", "usa", "y")
# After "password" these make the name of something else.
_ABOUT_PASSWORDS = (
    "manager", "polic", "file", "store", "form", "rule", "hash", "auth", "grant", "login", "change",
    "recovery", "strength", "length", "field", "prompt", "database", "page", "screen", "dialog", "flow",
)  # fmt: skip
_ADVERBS = ("now ", "still ", "just ", "currently ", "set to ", "ahora ")


class Label:
    """A name for a secret. Not a NamedTuple, which costs more to define than this module to load."""

    def __init__(self, kind: str, name: str, end: int, *, is_bare: bool) -> None:
        self.kind, self.name, self.end = kind, name, end
        self.is_bare = is_bare
        """One plain word, which prose and lexers use too."""
        self.is_option = name.startswith("--")
        self.link = ""
        """What leads to the value: `=`, `==`, ` = `, `:`, `>`, `is` or a space."""
        self.value_start = end


def labels(text: str, lowered: str) -> Iterator[Label]:
    """The labels that lead to a value."""
    for stem in filter(lowered.__contains__, _LABELS):
        start = -1
        while (start := lowered.find(stem, start + 1)) >= 0:
            if label := _label_at(text, lowered, start, stem):
                window = lowered[label.end : label.end + WINDOW]
                label.link, rest = _link(window, label)
                if label.link == " " and rest == window[1:] and _is_means(lowered, label, rest):
                    label.link = "is"
                label.value_start += len(window) - len(rest)
                if label.link and rest and not _is_talk(text, label):
                    yield label


def mentions(text: str, lowered: str) -> list[Mention]:
    """Each label that is a word of a sentence or of a name, in order."""
    found = []
    for stem, kind in (_LABELS | _HINTS).items():
        start = -1
        while (start := lowered.find(stem, start + 1)) >= 0:
            end = _word_end(lowered, start, stem)
            qualifier = lowered[max(0, start - 40) : start].rstrip("_-. ")
            is_api_key = stem == "key" and qualifier.endswith(_SECRET_KEYS)
            may_be_joined = is_api_key or end - start > 4 or not stem.isascii() or text[start:end].isupper()
            end += lowered.startswith("s", end) and _is_break(text, end + 1)
            is_word = (may_be_joined or _is_break(text, start)) and _is_break(text, end)
            if is_word and not _is_excused(stem, qualifier) and not _is_plain(text, lowered, start, end):
                found.append((start, end, TOKEN if is_api_key else kind))
    return sorted(found)


def _word_end(lowered: str, start: int, stem: str) -> int:
    end = start + len(stem)
    return end + next(
        (len(ending) for ending in _ENDINGS.get(stem, ()) if lowered.startswith(ending, end)), 0
    )


def _is_break(text: str, place: int) -> bool:
    """Whether a word of a name may end here, as in `apiKey` and `API_KEY`."""
    pair = text[max(0, place - 1) : place + 1]
    if len(pair) < 2 or not (pair.isascii() and pair.isalpha()):
        return True
    return pair[1].isupper() and (pair[0].islower() or text[place + 1 : place + 2].islower())


def _is_plain(text: str, lowered: str, start: int, end: int) -> bool:
    """Whether it is the everyday word, as in "the tests pass", unlike `vault_pass` or "user ana pass …"."""
    if lowered[start:end] != "pass":
        return lowered[start:end] == "basic"
    line = lowered[max(0, start - 40) : start].rpartition("\n")[2]
    is_named = (
        line.endswith(("_", "-", ".")) or text[start - 1 : start].isalpha() or text.startswith("_", end)
    )
    return not (is_named or "user" in line or line.rstrip().endswith((*_ACCOUNTS, "the", "my")))


def _is_excused(stem: str, qualifier: str) -> bool:
    return stem in ("key", "token") and qualifier.endswith(_NOT_SECRETS)


def _is_means(lowered: str, label: Label, rest: str) -> bool:
    """Tell whether the label names what to log in with, as in "with the password marmalade"."""
    before = lowered[max(0, label.end - 40) : label.end].split()[:-1]
    while before and before[-1] in ("the", "la"):
        before.pop()
    is_named = label.kind == PASSWORD and label.is_bare and before[-1:] and before[-1] in _MEANS
    is_pair = " ".join(before).endswith(("name and", "user and", "login and", "mail and", "usuario y"))
    return bool(is_named) and not is_pair and not rest.startswith(_ABOUT_PASSWORDS)


def _is_talk(text: str, label: Label) -> bool:
    """Whether an ordinary word follows, as in "the token refresh"."""
    word = text[label.value_start : label.value_start + WINDOW].partition(" ")[0].rstrip(".,;:!?)")
    is_plain = word.isascii() and word.isalpha() and len(word) < 20 and word[1:] == word[1:].lower()
    return is_plain and label.link == " " and not label.is_option


def _label_at(text: str, lowered: str, start: int, stem: str) -> Label | None:
    end = _word_end(lowered, start, stem)
    word = lowered[start:end]
    suffix = lowered[end : end + 16]
    suffix = suffix[: len(suffix) - len(suffix.lstrip(_NAME))]
    if suffix and not (suffix.strip("_-") in _VARIANTS or suffix.strip("_-").isdigit()):
        return None
    before = lowered[max(0, start - 40) : start]
    prefix = before[len(before.rstrip(_NAME)) :]
    qualifier = before.rstrip("_-. ")
    if _is_excused(stem, qualifier):
        return None
    name = text[start - len(prefix) : end + len(suffix)]
    kind = _LABELS[stem]
    if word == "key":
        if not qualifier.endswith(_SECRET_KEYS):
            return None
        kind, prefix = TOKEN, prefix or qualifier
    elif word in ("pass", "pw"):
        owner = qualifier if word == "pw" else prefix.rstrip("_-")  # "root pw", but not "let the user pass"
        is_account = owner.endswith(_ACCOUNTS) or (name.isupper() and prefix.endswith("_"))
        is_field = not prefix and lowered[end : end + 4].lstrip("\"' ").startswith((":", "="))
        is_login = prefix == "--" or (is_field and ("user" in before or "login" in before))
        if not (is_account or is_login):
            return None
    return Label(kind, name, end + len(suffix), is_bare=not prefix and not name.isupper())


def _link(window: str, label: Label) -> tuple[str, str]:
    """How the label leads to a value, and the window from that value on."""
    closed = window.lstrip("\\\"'`]*")
    rest = closed.lstrip(" \t")
    if window.startswith("=="):
        return "==", window[1:]
    if rest.startswith(("==", "::", "://")):
        return "", ""
    if sign := next((sign for sign in _SIGNS if rest.startswith(sign)), ""):
        value = rest[len(sign) :].removeprefix("** ").lstrip(" \t")
        if sign in ":：":
            return _after_colon(value)
        return ("=" if len(closed) - len(value) == 1 else " = "), value
    if label.name.lower().startswith(("set", "with")) and window.startswith(('("', "('")):
        return " = ", window[1:]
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
    if (
        equals
        and "," not in annotation
        and annotation.lstrip("&").startswith(("str", "secretstr", "optional[", "final"))
    ):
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
