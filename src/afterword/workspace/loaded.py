"""Find the instruction files that a client loads, as `clients/instructions.py` says, and what they hold."""

import os

from afterword.base.files import read_text
from afterword.base.lean import Iterator, Sequence, suppress
from afterword.clients.client import Client, upwards
from afterword.clients.instructions import as_configured, files_named, place
from afterword.redaction.redact import safe
from afterword.text.rule_file import field_in, globs_in, imports_in, keys_of, split_head
from afterword.workspace.project import Project

_MOST_CHARACTERS = 200_000
_MOST_FILES = 200
_MOST_KEYS = 30_000  # a gateway takes requests of up to a megabyte
_OWN = ("local", "override")  # in the name of a file that is not for the team
_DEEPEST_IMPORT = 4
_AGENT_MEMORIES = {"user": "agent-memory", "project": "agent-memory", "local": "agent-memory-local"}


def keys_in(texts: dict[str, str], root: str) -> tuple[str, str]:
    """Digest what the files hold: first the checkout's, and then the person's own, which no gateway gets."""
    shared: set[str] = set()
    personal: set[str] = set()
    for path, text in texts.items():
        is_shared = _lies_in(os.path.realpath(path), root) and not _lies_in(os.path.expanduser("~"), root)
        is_own = not is_shared or any(word in path[len(root) :] for word in _OWN)
        (personal if is_own else shared).update(keys_of(safe(text)))  # redacted, as a note is
    return " ".join(sorted(shared)[:_MOST_KEYS]), " ".join(sorted(personal - shared)[:_MOST_KEYS])


def keys_left(paths: Sequence[str]) -> set[str]:
    """Digest what these files hold now."""
    return set().union(*(keys_of(safe(text_of(path))) for path in paths))


def texts_loaded(
    client: Client, project: Project, cwd: str, agent: str = "", read: Sequence[str] = ()
) -> dict[str, str]:
    """Give what the model gets of each file, by its path, once the agent has `read` these files."""
    loader = _Loader(client, project.root, os.path.realpath(cwd), list(map(os.path.realpath, read)))
    if not agent or loader.files.serves(agent):
        loader.load_instructions()
    index = _agents_index(client, cwd, agent) if agent else client.native_index(project.main_root)
    if os.path.isfile(index) and client.native_is_on(project.root):
        loader.texts[index] = loader.files.of_memory(text_of(index))
    return loader.texts


def text_of(path: str) -> str:
    """Read a file; empty if it is gone, or no ordinary file."""
    with suppress(OSError):
        return read_text(path, _MOST_CHARACTERS) if os.path.isfile(path) else ""
    return ""


def _lies_in(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


class _Loader:
    def __init__(self, client: Client, root: str, cwd: str, read: list[str]) -> None:
        self.texts: dict[str, str] = {}
        self._root = root if _lies_in(cwd, root) else cwd  # Claude Code may have gone on into a checkout
        self._home, self._cwd, self._read = client.home(), cwd, read
        self.files = as_configured(client, self._root)

    def load_instructions(self) -> None:
        for name in self.files.user:
            for path in files_named(self._home, name):
                self._load(path, self._cwd, "" if self.files.imports_from_cwd else self._home)
        room, reach = self.files.most_bytes, self._cwd if self.files.imports_from_cwd else self._root
        for folder, path in self._of_project():
            if room > 0 and self._load(path, folder, reach):
                whole = self.texts[path].encode()
                self.texts[path], room = whole[:room].decode(errors="ignore"), room - len(whole)

    def _of_project(self) -> Iterator[tuple[str, str]]:
        """Yield each file with the folder that it is for, from the outermost folder inwards."""
        above, to_cwd = upwards(self._root)[:0:-1], upwards(self._cwd)[::-1]
        folders = above[max(0, len(above) - self.files.above_root) :] + to_cwd[len(above) :]
        for path in self._read if self.files.is_nested else ():
            if _lies_in(path, self._cwd):
                folders += (one for one in upwards(path)[:0:-1] if one.startswith(self._cwd))
        has_own = False
        for folder in dict.fromkeys(folders):
            for name in self.files.project + self.files.at_root * (folder == self._root):
                for path in files_named(folder, name):
                    # Above a project in the home, `.claude/CLAUDE.md` is the user's.
                    has_own |= "*" not in name and not (folder in above and _lies_in(path, self._home))
                    yield folder, path
        for folder in () if has_own else dict.fromkeys(folders):
            yield from ((folder, path) for name in self.files.fallback for path in files_named(folder, name))

    def _load(self, path: str, folder: str, reach: str, depth: int = 0) -> bool:
        """Take a file, and those that it imports from inside `reach`. False if the client does not."""
        if path in self.texts or len(self.texts) >= _MOST_FILES or _fits(self.files.excluded, path):
            return False
        head, body = split_head(text_of(path))
        if not (depth or self._applies(path, head, folder)):
            return False
        self.texts[path] = body
        if depth < _DEEPEST_IMPORT and (depth or path.endswith(self.files.importing)):
            for name in imports_in(body):
                other = place(os.path.dirname(path), name.rstrip(self.files.after_import))
                if os.path.isfile(other) and (not reach or _lies_in(os.path.realpath(other), reach)):
                    self._load(other, folder, reach, depth + 1)
        return True

    def _applies(self, path: str, head: list[str], folder: str) -> bool:
        """Tell whether a rule is for every session, or for a file that was read."""
        if globs := globs_in(head, self.files.glob_fields):
            inside = (os.path.relpath(one, folder) for one in self._read if _lies_in(one, folder))
            return any(_fits(globs, one) for one in inside)
        return not path.endswith(".mdc") or field_in(head, ("alwaysapply",)) == ["true"]


def _agents_index(client: Client, cwd: str, agent: str) -> str:
    """Find the memory that a subagent of Claude Code loads, if its definition gives it one."""
    homes = (os.path.join(cwd, ".claude"), client.home()) if client.name == "claude" else ()
    for home in homes:
        head, _ = split_head(text_of(os.path.join(home, "agents", f"{agent}.md")))
        if (scope := "".join(field_in(head, ("memory",)))) in _AGENT_MEMORIES:
            return os.path.join(homes[scope == "user"], _AGENT_MEMORIES[scope], agent, "MEMORY.md")
    return ""


def _fits(globs: Sequence[str], path: str) -> bool:
    if not globs:
        return False
    from afterword.workspace.patterns import expanded, fits, steps_of

    choices = (choice.removeprefix("./") for glob in globs for choice in expanded(glob))
    return any(
        fits(
            steps_of(choice.lstrip("/"), is_anchored="/" in choice[:-1], has_classes=True),
            path.replace(os.sep, "/").lstrip("/"),
        )
        for choice in choices
    )
