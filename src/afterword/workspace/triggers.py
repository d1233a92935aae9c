"""Match a tool call against the files, commands and errors of notes. Every tool hook loads this.

Triggers and calls are both reduced to short strings called keys. A trigger fires when one part of a call has
all its keys, and fits its file pattern if it has one. A part is one path, one command, or the output.
"""

from __future__ import annotations

import os
import sys
from binascii import crc32
from itertools import pairwise

from afterword.base.folders import as_text, is_on_other_host, on_disk
from afterword.base.lean import TYPE_CHECKING, Iterable, Iterator, NamedTuple, digest, suppress

if TYPE_CHECKING:
    from afterword.base.folders import Folders
    from afterword.clients.client import Event
    from afterword.settings import Settings

FORMAT = "4"
REMOTE = "gateway"
ANY_FILE = "file"  # a key of every file in the checkout
_WINDOWS = sys.platform == "win32"
_IGNORES_CASE = sys.platform in ("win32", "darwin")
_MARKS_KEPT = 200
_MOST_COMMANDS = 40
_MOST_PATHS = 60
_LONGEST_OUTPUT = 60_000  # characters; of more, both ends are read
_MOST_ARGUMENTS = 40
_PUNCTUATION = bytes(code if chr(code).isalnum() or code > 127 else 32 for code in range(256))
_REDIRECTIONS = ("<<-", "<<", "<&", ">&")  # those of more than one character
_LONGEST_COMMAND = 8_000
_ENDS = frozenset("\n;&|()`")
_KEYWORDS = frozenset(("if", "then", "elif", "else", "while", "until", "do", "{", "!", "export"))
#: Programs whose arguments are another command, as in `sudo make`; and the same for `uv run pytest`.
_WRAPPERS = frozenset(
    ("sudo", "env", "time", "timeout", "nice", "nohup", "exec", "xargs", "npx", "bunx", "uvx", "call", ".")
)
_RUNNERS = frozenset(("run", "exec", "dlx", "-m"))
_SHELLS = frozenset(("sh", "bash", "zsh"))
_WINDOWS_SHELLS = frozenset(("cmd", "powershell", "pwsh"))
_BEFORE_COMMAND = frozenset(("/c", "//c", "/k", "-c", "-command", "-f", "-file"))  # their options
_PROGRAM_ENDINGS = (".exe", ".cmd", ".bat", ".ps1")
_CHANGE_FOLDER = frozenset(("cd", "pushd", "chdir", "set-location", "push-location"))
#: Programs that fetch an address, and those that read from a code host or a tracker by verbs such as `view`.
DOWNLOADERS = frozenset((
    "curl", "wget", "http", "https", "xh", "lynx", "w3m",
    "iwr", "irm", "invoke-webrequest", "invoke-restmethod",
))  # fmt: skip
FORGES = frozenset(("gh", "glab", "jira"))


class Line(NamedTuple):
    """One way in which one trigger can match."""

    id: str
    field: str
    place: int
    rank: int  # of its note: the most needed is 0
    holds_as: str
    hashes: list[str]
    steps: list[str]  # of a file pattern


class Table(NamedTuple):
    """A project's triggers as hashes, in a file that a hook reads without opening the store or a connection.

    The first line says what it was made from. The second has the checksum of each trigger's first key, which
    is all that most calls need. Then comes a line for each trigger.
    """

    made_from: str  # `local_stamp`, or `REMOTE`
    depth: int  # how many folders `checkout_of` lies below the project's root
    checksums: list[str]
    lines: bytes  # hundreds of kilobytes in a large store, so only those that match are decoded
    edition: str = "-"  # a hash of the project, and of what the store called this version of its triggers

    def is_current(self, folders: Folders) -> bool:
        """A gateway's is as current as can be known without asking it."""
        return self.made_from == REMOTE or self.made_from == local_stamp(folders)

    def starting_with(self, first_keys: Iterable[str]) -> Iterator[Line]:
        """The triggers whose first key may be one of these."""
        asked = set(map(checksum_of, first_keys))
        for checksum in asked.intersection(self.checksums):
            for rest in self.lines.split(f"\n{checksum} ".encode())[1:]:
                head, _, steps = rest.partition(b"\n")[0].decode("ascii", "replace").partition("|")
                id, field, place, rank, holds_as, *hashes = head.split()
                yield Line(id, field, int(place), int(rank), holds_as.strip("-"), hashes, steps.split())


class Hit(NamedTuple):
    id: str
    field: str  # files, commands or errors
    place: int  # of the trigger in that field
    rank: int  # of its note: the most needed is 0
    detail: int  # how much the trigger says: an error's words, a command's arguments, a path's parts
    is_exact: bool  # False for a file that only lies in the trigger's folder, or fits its pattern
    holds_as: str  # "constraint" or "preference" if its note may hold a call; otherwise empty
    is_pattern: bool  # with a wildcard, as a rule's globs are


def read_table(folders: Folders, cwd: str) -> Table | None:
    try:
        with open(table_path(folders, cwd), "rb") as file:
            format, depth, edition, made_from = file.readline().decode().rstrip("\n").split(" ", 3)
            checksums = file.readline().decode().split()
            file.seek(-1, os.SEEK_CUR)  # each line is found by the line break before it
            lines = file.read(os.fstat(file.fileno()).st_size)  # without a size, they would be copied twice
        return Table(made_from, int(depth), checksums, lines, edition) if format == FORMAT else None
    except (OSError, ValueError):
        return None


def table_path(folders: Folders, cwd: str) -> str:
    return os.path.join(folders.state, "triggers", digest("folder", checkout_of(cwd))[:32])


def checkout_of(cwd: str) -> str:
    """Find the folder whose table a call uses: the root of its checkout, or else its working folder."""
    root = folder = os.path.realpath(cwd)
    while not (os.path.isfile(f"{root}/.git/HEAD") or os.path.isfile(f"{root}/.git")):
        root, child = os.path.dirname(root), root
        if root == child:
            return folder
    # Below a repository of dotfiles lie many projects.
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    return folder if home.startswith(os.path.join(root, "")) else root


def tool_hook_mark(folders: Folders, session: str) -> str:
    """Name the empty file that shows that tool hooks run in this session."""
    return os.path.join(folders.state, "watched", session)


def note_tool_hook(folders: Folders, session: str) -> None:
    if not os.path.exists(path := tool_hook_mark(folders, session)):
        from afterword.base.files import ensure_file, keep_newest, make_private_folder

        with suppress(OSError):
            make_private_folder(os.path.dirname(path))
            ensure_file(path)
            keep_newest(os.path.dirname(path), _MARKS_KEPT)


def local_stamp(folders: Folders) -> str:
    """Make a stamp that changes with every write to the embedded store."""
    try:
        status = os.stat(folders.database)
    except OSError:
        return "no store"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def stamp(settings: Settings) -> str:
    """Give the `made_from` of a table that is up to date."""
    return local_stamp(settings.folders) if settings.has_own_store else REMOTE


def hits(table: Table, event: Event) -> list[Hit]:
    if not table.checksums:
        return []
    found: list[Hit] = []
    if event.output:
        words = words_of(event.output)
        if lines := [line for line in table.starting_with(set(words)) if line.field == "errors"]:
            found += _fired(lines, [*words, *pairs(words)])
    commands, paths = _commands_and_paths(event)
    parts = [*map(keys_of_command, commands), *_path_keys(event.cwd, table.depth, paths)]
    return found + _hits_of(table, parts)


def holding(table: Table, event: Event) -> list[Hit]:
    """List the hits that may hold a call: a rule's commands for a command, and its files for an edit."""
    if event.edits:
        found = [hit for hit in hits(table, event) if hit.field == "files"]
    else:
        found = hits_of_commands(table, commands_in(event.command))
    return [hit for hit in found if hit.holds_as]


def hits_of_commands(table: Table, commands: Iterable[list[str]]) -> list[Hit]:
    return _hits_of(table, list(map(keys_of_command, commands)))


def _hits_of(table: Table, parts: list[list[str]]) -> list[Hit]:
    lines = list(table.starting_with({key for part in parts for key in part}))
    return [hit for part in parts for hit in _fired(lines, part)] if lines else []


def _fired(lines: list[Line], part: list[str]) -> Iterator[Hit]:
    held = {hashed(key): key for key in set(part)}
    for line in lines:
        if all(map(held.__contains__, line.hashes)) and (not line.steps or _fits(line.steps, part)):
            key = held[line.hashes[0]]
            is_name = key == f"name {part[0].removeprefix('path ').rpartition('/')[2]}"
            is_exact = line.field != "files" or (not line.steps and (key == part[0] or is_name))
            detail = sum(held[one].count(" ") + held[one].count("/") for one in line.hashes)
            detail = max(detail, len(line.steps))
            is_pattern = "*" in line.steps
            yield Hit(line.id, line.field, line.place, line.rank, detail, is_exact, line.holds_as, is_pattern)


def _fits(steps: list[str], keys: list[str]) -> bool:
    from afterword.workspace.patterns import fits

    return fits(steps, keys[0].removeprefix("path "))


def commands_in(line: str) -> list[list[str]]:
    return [inner for words in simple_commands(line)[:_MOST_COMMANDS] for inner in with_inner(words)]


def _commands_and_paths(event: Event) -> tuple[list[list[str]], dict[str, bool]]:
    """Each command's words, and each absolute path with whether it surely is a file."""
    folder = os.path.realpath(event.folder or event.cwd)
    paths = {os.path.realpath(os.path.join(folder, path)): True for path in event.paths if "\0" not in path}
    if not event.command:
        return [[event.tool]], paths  # a note may name a tool, such as one of an MCP server
    commands = commands_in(event.command)
    for program, *arguments in commands:
        name = name_of(program)
        if name in _CHANGE_FOLDER and arguments:
            folder = _path_of(arguments[-1], folder)
            continue
        if "git" in (name, *arguments[:1]):  # it names files that the agent has dealt with already
            continue
        # Some clients have no tool for reading but the shell, so any argument may be a file.
        for word in (program, *arguments) if "/" in program else arguments:
            if word and word[0] != "-" and "\n" not in word and len(paths) < _MOST_PATHS:
                path = _path_of(word, folder)
                paths[path] = not is_on_other_host(path, event.cwd) and os.path.isfile(path)
    return commands, paths


def _path_of(word: str, folder: str) -> str:
    if _WINDOWS and word[:1] == word[2:3] == "/":  # Git Bash writes `C:/shop` as `/c/shop`
        word = f"{word[1]}:{word[2:]}"
    return os.path.normpath(on_disk(os.path.join(folder, os.path.expanduser(word))))


def _path_keys(cwd: str, depth: int, paths: dict[str, bool]) -> Iterator[list[str]]:
    root = os.path.join(os.path.normpath(os.path.join(checkout_of(cwd), *[os.pardir] * depth)), "")
    for path, is_file in paths.items():
        yield keys_of_path(folded(path).removeprefix(folded(root)), with_folders=is_file)
        # A client may keep worktrees inside the checkout, and their files are the project's too.
        folder = os.path.dirname(path)
        while is_file and folded(folder).startswith(folded(root)):
            if os.path.isfile(os.path.join(folder, ".git")):
                yield keys_of_path(folded(os.path.relpath(path, folder)))
            folder = os.path.dirname(folder)


def folded(path: str) -> str:
    """Spell alike the ways of writing one path: on Windows, `SRC\\App.py` is `src/app.py`."""
    path = as_text(path).replace("\\", "/")
    return path.lower() if _IGNORES_CASE else path


def name_of(program: str) -> str:
    """Name a program as a trigger does: `.\\tools\\npm.cmd` is `npm`."""
    name = folded(program).rpartition("/")[2]
    return name.rpartition(".")[0] if name.endswith(_PROGRAM_ENDINGS) else name


def argument_of(word: str) -> str:
    """Spell an argument as a trigger does. Any may be a path, but `-D` is not `-d`."""
    return word if word.startswith("-") else folded(word).removeprefix("./")


def keys_of_path(path: str, *, with_folders: bool = True) -> list[str]:
    """List the keys of a path that a call touched. The first key stands for the very file."""
    parts = path.split("/")
    keys = [f"path {'/'.join(parts[:end])}" for end in range(len(parts), 0, -1)]
    if not with_folders:
        return keys[:1]
    if os.path.isabs(path):  # outside the checkout
        return keys
    # A pattern may fit any folder on the way, so each of them counts as the file does.
    endings = (f"ending .{name.rpartition('.')[2]}" for name in parts if "." in name)
    return [*keys, *(f"name {name}" for name in parts), *endings, ANY_FILE]


def keys_of_command(words: list[str]) -> list[str]:
    """An argument also stands for its start: `--env=dev` for `--env`, `repos/shop/7` for `repos/shop`."""
    program, starts = name_of(words[0]), []
    for word in map(argument_of, words[1:_MOST_ARGUMENTS]):
        parts = word.partition("?")[0].split("/")[:8]
        starts += [word, word.partition("=")[0], *("/".join(parts[: end + 1]) for end in range(len(parts)))]
    return [f"run {program}", *(f"run {program} {start}" for start in starts)]


def words_of(output: str) -> list[str]:
    """Split into lower-case words, without punctuation or colours. A Chinese character counts as a word."""
    if len(output) > _LONGEST_OUTPUT:
        output = f"{output[: _LONGEST_OUTPUT // 2]} {output[-_LONGEST_OUTPUT // 2 :]}"
    if "\x1b" in output:
        from afterword.text.clean import printable

        output = printable(output)
    if not output.isascii():
        for char in set(output):
            if char > "\x7f" and (char >= "\u2e80" or not char.isalnum()):
                output = output.replace(char, f" {char} " if char.isalnum() else " ")
    return output.lower().encode().translate(_PUNCTUATION).decode().split()


def pairs(words: list[str]) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(words)]


def hashed(key: str) -> str:
    return digest(key)[:10]


def checksum_of(key: str) -> str:
    return str(crc32(key.encode("utf-8", "surrogatepass")))


def may_fetch(command: str) -> bool:
    """Tell cheaply whether `fetching.fetches` is worth importing."""
    words = command.lower().encode("utf-8", "replace").translate(_PUNCTUATION).decode().split()
    return "invoke" in words or not (DOWNLOADERS.isdisjoint(words) and FORGES.isdisjoint(words))


def simple_commands(line: str, longest: int = _LONGEST_COMMAND) -> list[list[str]]:
    """List the unquoted words of each command, and pass over what cannot be understood.

    `A=1 make $B` gives `make` and what an earlier `B=` was set to.
    """
    found: list[list[str]] = [[]]
    variables: dict[str, str] = {}
    line = without_documents(line)[:longest].replace("\\\n", " ")
    if _WINDOWS:  # a backslash parts a path, as in `cd "C:\shop\"`, and PowerShell goes on after a backtick
        line = line.replace("\\", "/").replace("\r", "").replace(" `\n", " ")
    for token in shell_tokens(line):
        name, is_assignment, value = token.partition("=")
        if token in _ENDS:
            found.append([])
        elif not found[-1] and is_assignment and name.isidentifier():
            variables[name] = _unquoted(value)
        elif found[-1] or token not in _KEYWORDS:
            found[-1] += _expanded(token, variables)
    return [words for words in found if words]


def shell_tokens(line: str) -> Iterator[str]:
    """Split a command line into its words, still quoted, and what ends a command. Redirections are dropped.

    By hand, since `shlex` and `re` take longer to import than all the rest of a tool hook.
    """
    at = 0
    while at < len(line):
        start = at
        while at < len(line) and (end := _end_of_piece(line, at)):
            at = end
        if at > start:
            yield line[start:at]
        elif line[at] in _ENDS:
            yield line[at]
            at += 1
        else:
            at += next((len(sign) for sign in _REDIRECTIONS if line.startswith(sign, at)), 1)


def _end_of_piece(line: str, at: int) -> int:
    """Find the end of a word's next character, escape or quotation. Give 0 if the word ends here."""
    char = line[at]
    if char == "\\":
        return at + 2 if at + 1 < len(line) else 0
    if char == "'":
        return line.find("'", at + 1) + 1
    if char == '"':
        at += 1
        while at < len(line) and line[at] != '"':
            at += 2 if line[at] == "\\" else 1
        return at + 1 if at < len(line) else 0
    return 0 if char.isspace() or char in _ENDS or char in "<>" else at + 1


def with_inner(words: list[str]) -> list[list[str]]:
    """Add the commands that it runs: `sudo uv run pytest` also gives `uv run pytest` and `pytest`."""
    program, rest = name_of(words[0]), words[1:]
    if run := _run_by_shell(program, rest):
        return [words, *(inner for command in run for inner in with_inner(command))]
    if program in _WRAPPERS or program in _SHELLS or not _RUNNERS.isdisjoint(rest[:1]):
        rest = rest if program in _WRAPPERS or program in _SHELLS else rest[1:]
        start = next((at for at, word in enumerate(rest) if _may_be_program(word)), len(rest))
        return [words, *(with_inner(rest[start:][:40]) if rest[start:] else ())]
    return [words]


def _run_by_shell(program: str, arguments: list[str]) -> list[list[str]]:
    """List the commands in `bash -lc "make && make test"`, `cmd /c make test` or `pwsh -File build.ps1`."""
    if program in _SHELLS and len(arguments) > 1 and arguments[0][:1] == "-" and arguments[0].endswith("c"):
        return simple_commands(arguments[1])
    if program not in _WINDOWS_SHELLS:
        return []
    start = next((at + 1 for at, word in enumerate(arguments) if word.lower() in _BEFORE_COMMAND), 0)
    line = arguments[start:][:_MOST_ARGUMENTS]
    is_line = len(line) == 1 and not line[0].lower().endswith(_PROGRAM_ENDINGS)
    return simple_commands(line[0]) if is_line else [line] * bool(line)


def _may_be_program(word: str) -> bool:
    return not (word.startswith("-") or word[:1].isdigit() or "=" in word)


def without_documents(line: str) -> str:
    """Drop the bodies of here-documents, which are data."""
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
