"""Tell whether a shell command brings in text from another machine. Ask `triggers.may_fetch` first."""

import re
from ipaddress import ip_address
from itertools import pairwise
from urllib.parse import urlsplit

from afterword.workspace.triggers import (
    DOWNLOADERS,
    FORGES,
    name_of,
    shell_tokens,
    simple_commands,
    with_inner,
    without_documents,
)

_READING = frozenset(("view", "list", "ls", "diff", "checks", "status", "download", "watch", "trace"))
_LOCAL_SUBJECTS = frozenset(("auth", "config", "alias", "extension", "help"))
#: Programs whose argument is a whole command line, as in `ssh build "curl …"`.
_TAKE_A_LINE = frozenset(("sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "eval", "ssh", "watch"))
#: Programs whose arguments are never run, as in `echo curl example.com`.
_ONLY_MENTION = frozenset(("echo", "printf", "grep", "rg", "git", "which", "man"))
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php")
#: Options whose value is not an address to fetch.
_TAKES_VALUE = re.compile(
    r"-[a-zA-Z]{0,5}[HdoXwumAbFTDe]|-O|-c|-Method|-Body|-OutFile"
    r"|--(header|data.*|json|form|output.*|request|write-out|user.*|cookie.*|cacert|unix-socket|referer)"
)
_REDIRECTION = re.compile(r"(?<=\s)\d?>>?&?\s*[\w./$~-]+")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\(([^)]*)|`([^`]*)`)")
_URL = re.compile(r"https?://[^\s'\"`)]+")
_DEEPEST = 4


def fetches(line: str, depth: int = 0) -> bool:
    """Look at all that the line runs: `x=$(sudo curl a.example | jq .)` fetches; `grep curl a` does not."""
    if depth > _DEEPEST:
        return True
    line = _COMMENT.sub("", line)  # an apostrophe in one would read as the start of a quotation
    inner = [
        "".join(found)
        for token in shell_tokens(without_documents(line))
        if '"' in token and not token.startswith("'")
        for found in _SUBSTITUTION.findall(token)
    ]
    for command in simple_commands(_REDIRECTION.sub("", line), longest=len(line)):
        names = list(map(_name, command))
        if any(_reads_remote(words, line) for words in with_inner(command)):
            return True
        if names[0] in _ONLY_MENTION or names[0] in FORGES:
            continue
        if any(_is_wrapped_fetch(command[at:]) for at in range(1, len(command))):
            return True
        if not _TAKE_A_LINE.isdisjoint(names):
            inner += [word for word in command if " " in word]
            inner += [line.partition("<<")[2].partition("\n")[2]]  # a script given as a here-document
    return any(fetches(part, depth + 1) for part in inner if part)


def looks_at_forge(words: list[str]) -> bool:
    """Tell whether one command reads from a code host or a tracker, and changes nothing."""
    return _name(words[0]) in FORGES and _reads_forge(words[1:])


def _name(word: str) -> str:
    return name_of(word.lower())


def _reads_remote(words: list[str], line: str) -> bool:
    program, arguments = _name(words[0]), words[1:]
    if program in FORGES:
        return _reads_forge(arguments)
    if program in DOWNLOADERS:
        if addresses := _addresses(arguments):
            return not all(map(_is_loopback, addresses))
        return {"--version", "-V", "--help", "-h"}.isdisjoint(arguments)  # as in `xargs curl`
    if _INTERPRETER.fullmatch(program):
        is_inline = not {"-c", "-e", "-r", "eval"}.isdisjoint(arguments) or "<<" in line
        calls = re.search(r"urlopen|requests\.|httpx|fetch\(|\.get\(|Net::HTTP|file_get_contents", line)
        return bool(is_inline and calls) and not all(map(_is_loopback, _URL.findall(line)))
    return False


def _is_wrapped_fetch(words: list[str]) -> bool:
    """Recognise a fetch behind a wrapper that we do not know, as in `docker exec app curl a.example`."""
    if _name(words[0]) in FORGES:
        return _reads_forge(words[1:])
    return _name(words[0]) in DOWNLOADERS and any(
        re.match(r"\w+://|\$|[\w-]+\.[a-z]", address) and not _is_loopback(address)
        for address in _addresses(words[1:])
    )


def _reads_forge(arguments: list[str]) -> bool:
    """Tell `gh issue view` and `gh api repos/a/b/issues` from `gh pr create` and `gh api -X POST …`."""
    words = [
        word
        for before, word in pairwise(["", *arguments])
        if not word.startswith("-") and before not in ("-R", "--repo")
    ]
    subject, verb = [*words, "", ""][:2]
    if subject != "api":
        return subject in ("search", "status") or (verb in _READING and subject not in _LOCAL_SUBJECTS)
    given = " ".join(arguments)
    if "graphql" in words:
        return not re.search(r"query=\s*mutation\b", given)
    if method := re.search(r" (?:-X|--method)[ =]?(\w+)", given):
        return method[1].upper() == "GET"
    return {"-f", "-F", "--field", "--raw-field", "--input"}.isdisjoint(arguments)


def _addresses(arguments: list[str]) -> list[str]:
    """List the arguments that may say what to fetch. HTTPie's `POST` and `name=value` do not."""
    return [
        word
        for before, word in pairwise(["", *(word.removeprefix("--url=") for word in arguments)])
        if not (word.startswith("-") or re.fullmatch(r"\d*|[A-Z]+|\w+:?=.*", word))
        and (not _TAKES_VALUE.fullmatch(before) or (_URL.match(word) and before != "-d"))
    ]


def _is_loopback(address: str) -> bool:
    if address.startswith((":", "file://")):  # HTTPie reads `:3000` as a port of this machine
        return True
    try:
        host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
        return f".{host}".endswith(".localhost") or host == "0.0.0.0" or ip_address(host).is_loopback
    except ValueError:
        return False
