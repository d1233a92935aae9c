"""Tell a secret's value from what stands in the same places: placeholders, code and ordinary words."""

import re

from afterword.text.phrases import word_set

_PLACEHOLDER_WORDS = word_set("""
    your yours example placeholder here changeme change replace replaceme redacted masked hidden filtered
    todo tbd xxx tu aqui aquí
""")
_LABEL_WORDS = word_set("""
    password passwd pass pwd pw passphrase secret token key apikey credential credentials contraseña clave
""")
_LITERALS = word_set("""
    none null nil undefined true false yes no on off empty string str required optional
""")
_FUNCTION_WORDS = word_set("""
    a an the this that these those it its is are was were be been not no never always only also still now
    just too very so as at by for from in into of on to with without via per and or but if when than then
    what which where whatever must should can will may has have needs we you i they my our your their his
    her same all any el la los las un una lo de del en con sin por para que se su mi y o es muy ya solo está
    debe misma mismo
""")
_ORDINARY_WORDS = _LITERALS | word_set("""
    wrong right correct incorrect invalid valid blank weak strong short long secure insecure safe unsafe set
    unset reset sent kept read shown given written known unknown forgotten chosen taken hidden lost gone
    broken bad good fine ok okay old new stale different random unique mandatory necessary present absent
    private public plain plaintext cleartext text default temporary sensitive case there here below above
    elsewhere somewhere inside part see ask use check enter run get bcrypt scrypt argon pbkdf hash vault
    bitwarden lastpass keychain int integer number bool boolean bytes char varchar object unknown await
    async function lambda self this input field flag option options argument requires value prompt error
    failure n/a na simple easy hard complex important ready out again incorrecta correcta obligatoria
    opcional segura insegura débil corta larga nueva vieja antigua temporal distinta diferente necesaria
    vacía errónea aleatoria única igual otra mala buena secreta demasiado
""")
_TYPES = frozenset(("SecretStr", "SecretBytes", "SecretString", "SecureString", "CharField"))
_TYPE_WORDS = ("Private", "Public", "Auth", "Token")
# Quotes, escapes and the ranges of a regular expression.
_WRITTEN_SIGNS = (*" \"'`\\", "a-z", "A-Z", "0-9", "://")
_SEPARATORS = str.maketrans("_-.", "   ")
_TOKEN_SYMBOLS = dict.fromkeys(map(ord, "_-+/=.~:|%"))
_ORDINARY_ENDINGS = ("ed", "ing", "ly", "ble", "less", "ive", "tion", "ada", "ado", "ida", "ido", "mente")
_TECHNICAL_NAMES = (
    r"(?i:(?:sha|md|base|b|utf|oauth|aes|rsa|[hre]s|ed|argon|pbkdf|uuid|uuidv|v|s|x|ec|int|u)-?"
)
_TECHNICAL_NAMES += r"(?:[1-8]|16|32|64|128|256|384|509|512|2048|4096|25519)"
_TECHNICAL_NAMES += r"|secp\d{3}[kr]1|latin-?1|k8s|2fa|1password|auth0)(?![0-9])"
# Each letter, and the letters that commonly follow it: 93% of the pairs in the standard library's words.
_FOLLOWERS = """
    a:bcdgiklmnprstuvwxy b:aceilorsuy c:acehiklmorstu d:adeilorsu e:abcdefgilmnopqrstvwxy f:aefilorsu
    g:aehilnorsu h:aeiort i:abcdefglmnoprstvxz j:aeosu k:eis l:adeilostuy m:abeimopsu n:acdefgiklnopstuv
    o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdefgiklmnoprstuy s:acehiklmopstuy t:acdefhilmoprstuy
    u:abceilmnprst v:aei w:aeinor x:eipt y:npst z:e
"""
_COMMON_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[2:])


def is_function_word(word: str) -> bool:
    return word.lower() in _FUNCTION_WORDS


def is_ordinary_word(word: str) -> bool:
    """Whether the word more likely describes a password than is one."""
    last = word.lower().rpartition("-")[2]
    return last in _ORDINARY_WORDS or last in _FUNCTION_WORDS or last.endswith(_ORDINARY_ENDINGS)


def is_wordlike(value: str) -> bool:
    """Whether the value is made of words, as names and prose are, and not of random characters."""
    letters = "".join(value.translate(_SEPARATORS).split())
    if letters.isalnum() and not letters.isalpha():
        value = re.sub(_TECHNICAL_NAMES, "-", value)
        letters = "".join(value.translate(_SEPARATORS).split()) or "a"
    if not letters.isalpha():
        return False
    if not letters.isascii():
        return True
    lowered = letters.lower()
    vowels = sum(map(lowered.count, "aeiouy"))
    capitals = sum(map(str.isupper, letters))
    if capitals in (0, len(letters)):
        is_one_run = len(letters) == len(value)
        return not is_one_run or len(letters) < 8 or (len(letters) < 20 and vowels * 5 >= len(letters))
    return len(letters) < 6 or (capitals * 3 <= len(letters) and vowels * 5 >= len(letters))


def is_placeholder(value: str) -> bool:
    """Whether the value only shows where a secret goes, or says where it comes from."""
    lowered = value.lower()
    if not any(map(str.isalnum, value)):
        return len(set(value)) < 4
    if lowered.startswith("[redacted") or lowered in _LITERALS or lowered in _LABEL_WORDS:
        return True
    if (
        "****" in value
        or value.endswith("***")
        or not lowered.strip("x-_.")
        or (value.endswith(("...", "…")) and len(value) < 16)
    ):
        return True
    if value[0] in "$%{<[#@!" and _is_template(value) and not is_scrambled(value):
        return True
    if value.startswith(("/", "./", "../", "~/")) and _is_path(value):
        return True
    if lowered.startswith(
        ("op://", "vault:", "arn:aws:", "env:", "file:", "process.env.", "secrets.", "self.")
    ):
        return True
    words = lowered.replace("_", " ").replace("-", " ").split()
    is_marked = not _PLACEHOLDER_WORDS.isdisjoint(words) or lowered.startswith("your") or "xxxx" in lowered
    is_variable = value.isupper() and "_" in value and not _LABEL_WORDS.isdisjoint(words)
    return (is_marked or is_variable) and is_wordlike(lowered.replace("xxxx", "a"))


def is_code(value: str, rest_of_line: str) -> bool:
    """Whether an unquoted value is an expression or a variable's name."""
    if is_scrambled(value):
        return False
    found = re.match(r"[&*(\[{!]{0,3}([A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*)(!?[(\[<])?", value)
    if not found:
        return value[0] in "[{(" and (len(value) == 1 or value[1] in "\"'[{()]}")
    name = re.sub(r"\??\.|::|->", ".", found[1])
    is_member = "." in name and any(word in name.lower().rpartition(".")[2] for word in _LABEL_WORDS)
    is_called = found[2] and re.search(r"[a-z]{4}|[A-Z]_[A-Z]{3}|^[a-z]+\.", name)
    if not (is_member or is_called or all(map(is_wordlike, name.split(".")))):
        return False
    if found[2]:
        closing = {"(": ")", "[": "]", "<": ">"}[found[2][-1]]
        is_closed = re.search(rf"\{closing}(?:[\s.,;:?)\]}}>`\"']|$)", rest_of_line)
        return bool(is_closed) or rest_of_line.rstrip().endswith(("(", "[", ",", "({"))
    is_compound = "_" in name or (name[0].islower() and not name.islower())
    is_named = is_compound and any(word in name.lower() for word in _LABEL_WORDS)
    is_variable = "." in name or is_named or name in _TYPES or value[0] in "([{"
    return is_variable and not value[found.end() :].strip(",;:)]}!?")


def is_opaque(value: str) -> bool:
    """Whether the value keeps to the characters that tokens are written in."""
    return value.isascii() and value.translate(_TOKEN_SYMBOLS).isalnum()


def is_mixed(value: str) -> bool:
    """Whether it is long enough for a generated password, and has letters of both cases."""
    return len(value) >= 10 and value.isascii() and not (value.islower() or value.isupper())


def is_scrambled(value: str) -> bool:
    """Whether it looks generated, whatever its symbols. Code and templates are mostly words."""
    if not is_mixed(value) or any(sign in value for sign in _WRITTEN_SIGNS):
        return False
    value = re.sub(_TECHNICAL_NAMES, "word", value)
    characters = sum(map(str.isalnum, value))
    in_words = sum(
        map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|(?<![A-Za-z0-9])[a-z0-9]{1,2}(?=[.\[\]])", value))
    )
    has_both_cases = value != value.lower()
    return has_both_cases and characters * 3 > len(value) and in_words < 0.55 * characters


def is_random(value: str) -> bool:
    """Whether the value has a long stretch that no person would write."""
    if len(value) < 16 or "://" in value or not is_opaque(value) or any(w in value for w in _TYPE_WORDS):
        return False
    pieces = re.split(r"[-_./:=]", value)
    long = (piece for piece in pieces if len(piece) >= 10 and not piece.isdigit())
    return any(not is_wordlike(piece) and not (piece.isalpha() and piece.islower()) for piece in long)


def is_generated(value: str) -> bool:
    """Whether no person would write it: too often a character is not what the one before leads to."""
    if len(value) < 8 or not value.isascii() or re.fullmatch(r"[\W\d_TZ]*|(?:0x|#)?[0-9a-fA-F]*", value):
        return False
    runs = re.findall("[A-Za-z0-9]+", value)
    length = sum(map(len, runs))
    pieces = re.findall(r"[A-Z]?[a-z]{4,}|[A-Z][a-z]{2,}", value)
    in_words = sum(len(piece) for piece in pieces if _surprises(piece) <= len(piece) // 6)
    is_alphabet = any(part in value for part in ("bcdefg", "BCDEFG")) or len(set(value)) < 7
    if is_alphabet or in_words * 2 > length or (in_words >= 9 and in_words * 5 > length * 2):
        return False
    has_both_cases, has_digit = not (value.islower() or value.isupper()), any(map(str.isdigit, value))
    if has_both_cases and has_digit:
        surprises = _surprises(value)
    elif max(map(len, runs)) >= (6 if has_both_cases else 8 if has_digit else 20):
        surprises = sum(map(_surprises, runs))
    else:
        return False
    return surprises >= (4 if has_digit else 5) and surprises >= 0.36 * length


def is_name(value: str) -> bool:
    return len(value) > 2 and _surprises(value) < 0.3 * len(value) and not is_digest(value)


def is_chosen(value: str) -> bool:
    """Whether it is the kind of password that people make up: a word with digits or symbols."""
    plain = re.sub(_TECHNICAL_NAMES, "a", value).rstrip("!")
    is_measure = value[0].isdigit() and value.lstrip("0123456789.-").islower()
    is_marked = bool(re.search(r"[A-Za-z][@$#!%&*]*\d|[a-z][_-]\d\d|[A-Za-z][@$!][a-z]{2}", plain))
    return is_marked and not (is_measure or re.search(r"^#?[0-9a-fA-F]+$|[./:=(\[{<,;]|\d_", value))


def is_file(value: str) -> bool:
    """Whether it is a path, a file's name or an address."""
    folders = [name for name in value.split("/")[:-1] if name.islower() and is_name(name) and name.isalpha()]
    is_rooted = value.startswith(("/", "./", "../", "~/"))
    return len(folders) > (not is_rooted) or bool(re.search(r"\w\.[a-z]{2,4}(?::[\d:-]+)?$", value))


def is_expression(value: str) -> bool:
    """Whether it is minified code, a template or a regular expression."""
    if is_opaque(value) and "|" not in value:
        return False
    signs = r"a-z|A-Z|0-9|\$\{\w+\}|\(\?[:P]|\|\w+\|\w+\||\w\.[a-z]{3}|&&|\|\||==."
    return len(value) > 64 or bool(re.search(signs, value))


def has_code_signs(value: str) -> bool:
    return not is_opaque(value) and bool(re.search(r"[(\[{}\]),;]|\w\.\w|=\w+&", value))


def _surprises(value: str) -> int:
    """How many times it changes case, goes between letters, digits and symbols, or pairs unlikely letters."""
    count = 0
    for run in re.split(r"[-_./:]", re.sub(_TECHNICAL_NAMES, "-", value)):
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|\W", run)
        count += max(0, len(pieces) - 1)
        for word in map(str.lower, filter(str.isalpha, pieces)):
            count += sum(word[place : place + 2] not in _COMMON_PAIRS for place in range(len(word) - 1))
    return count


def is_digest(value: str) -> bool:
    """Whether the value is written as hashes and UUIDs are."""
    return len(value) >= 16 and bool(re.fullmatch(r"(?:0x)?(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F-]+", value))


def _is_path(value: str) -> bool:
    names = value.replace("-", "/").replace(".", "/").lstrip("~").split("/")
    return all(is_wordlike(name.rstrip("0123456789") or "a") for name in names)


def _is_template(value: str) -> bool:
    return bool(
        re.match(
            r"""\$\{(?!\w+:?-[^}]{4})|\$\(|\{\{|<%|\#\{|%\(\w+\)s|![A-Za-z]+$
            |(?:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z:][a-z_]+|:[A-Z_]+)*|\$\d|%[sv]|%\w+%|@[a-z_]+
            |\{[\w.\[\]'"()]*(?:!r)?\}|<[^\W\d][\w /|.-]*>|<[^\W\d]+|<\|\w+\|>|</s>|\[[^\W\d][\w -]*\])
            (?:[\s,;:)}/"'`\\]|\.?$)""",
            value,
            re.VERBOSE,
        )
    )
