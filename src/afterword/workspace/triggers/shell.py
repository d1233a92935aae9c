"""The simple commands in a shell command line. What cannot be understood is passed over."""

import re

_LONGEST = 8_000
_TOKEN = r"""(?:[^\s'"\\;&|()<>`]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|<<-?|[<>]&?|[\n;&|()`]"""
_ENDS = frozenset("\n;&|()`")
_KEYWORDS = frozenset(("if", "then", "elif", "else", "while", "until", "do", "{", "!", "export"))
#: Programs whose arguments are another command, as in `sudo make`; and the same for `uv run pytest`.
_WRAPPERS = frozenset(
    ("sudo", "env", "time", "timeout", "nice", "nohup", "exec", "xargs", "npx", "bunx", "uvx")
)
_RUNNERS = frozenset(("run", "exec", "dlx", "-m"))
_SHELLS = frozenset(("sh", "bash", "zsh"))


def commands(line: str) -> list[list[str]]:
    """The words of each command, unquoted. `A=1 make $B` gives `make` and what an earlier `B=` was set to."""
    found: list[list[str]] = [[]]
    variables: dict[str, str] = {}
    for token in re.findall(_TOKEN, _without_documents(line)[:_LONGEST].replace("\\\n", " "), re.DOTALL):
        name, is_assignment, value = token.partition("=")
        if token in _ENDS:
            found.append([])
        elif not found[-1] and is_assignment and name.isidentifier():
            variables[name] = _unquoted(value)
        elif token[0] not in "<>" and (found[-1] or token not in _KEYWORDS):
            found[-1] += _expanded(token, variables)
    return [words for words in found if words]


def with_inner(words: list[str]) -> list[list[str]]:
    """The command and those that it runs: `sudo uv run pytest` also gives `uv run pytest` and `pytest`."""
    program, rest = words[0].rpartition("/")[2], words[1:]
    if program in _SHELLS and len(rest) > 1 and rest[0].startswith("-") and rest[0].endswith("c"):
        return [words, *(inner for command in commands(rest[1]) for inner in with_inner(command))]
    if program in _WRAPPERS or program in _SHELLS or not _RUNNERS.isdisjoint(rest[:1]):
        rest = rest if program in _WRAPPERS or program in _SHELLS else rest[1:]
        start = next((at for at, word in enumerate(rest) if _may_be_program(word)), len(rest))
        return [words, *(with_inner(rest[start:][:40]) if rest[start:] else ())]
    return [words]


def _may_be_program(word: str) -> bool:
    return not (word.startswith("-") or word[:1].isdigit() or "=" in word)


def _without_documents(line: str) -> str:
    """Without the bodies of here-documents, which are data."""
    if "<<" not in line:
        return line
    kept, end = [], ""
    for row in line.split("\n"):
        if end:
            end = "" if row.strip() == end else end
            continue
        kept.append(row)
        if word := row.replace("<<<", " ").partition("<<")[2].lstrip("- ").partition(" ")[0].strip("'\"\\);"):
            end = word if word.isidentifier() else ""
    return "\n".join(kept)


def _expanded(token: str, variables: dict[str, str]) -> list[str]:
    word = _unquoted(token)
    if "$" not in word:
        return [word]
    name, slash, rest = word.partition("/")
    value = variables.get(name.removeprefix("$").strip("{}"), name)
    return (value + slash + rest).split() if token[0] == "$" else [value + slash + rest]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] in "'\"":
        return token[1:-1]
    return token.replace('"', "").replace("'", "").replace("\\ ", " ")
