"""The files that a memory is about: record them when it is written, and check them when it is recalled."""

import os
import time

from afterword.base.folders import as_text, is_on_other_host, on_disk
from afterword.base.lean import Iterable, Sequence, digest_bytes
from afterword.memory.model import MAX_NAME, Citation, Memory
from afterword.workspace.git import ask, checkouts_of, common_folder, git_folder
from afterword.workspace.patterns import is_pattern

_MOST_FILES = 8
_MOST_TRIED = 60
_PATIENCE = 0.5  # seconds, for one question to git
_HASHED_BYTES = 200_000  # of a larger file, its start and its size
_SEPARATORS = str.maketrans(dict.fromkeys("`\"'()[]<>,;*“”‘’，。、（）", " "))


def cite(text: str, root: str, named: Iterable[str] = ()) -> tuple[Citation, ...]:
    """The `named` files, folders and patterns, and the files inside the checkout that the text mentions."""
    found = {citation.path: citation for name in named if name.strip() and (citation := _named(root, name))}
    words = (_place(word)[0].rstrip(".!?") for word in _slashed(text).translate(_SEPARATORS).split())
    names = [word for word in dict.fromkeys(words) if "." in word or "/" in word or word.endswith("file")]
    most = max(len(found), _MOST_FILES)
    for name in names[:_MOST_TRIED]:
        path = _inside(root, name)
        if path and len(name) <= MAX_NAME and (digest := _digest_of(path)):
            relative = _relative(path, root)
            found[relative] = Citation(relative, digest)
    return tuple(found.values())[:most]


def cite_again(memory: Memory, text: str, root: str) -> tuple[Citation, ...]:
    """For a memory's new text. Files that it had without mentioning them stay, as do patterns still named."""
    old, new = _slashed(memory.text), _slashed(text)
    kept = (
        path for path, digest in memory.files if _slashed(path) not in old or (not digest and path in new)
    )
    return cite(text, root, kept)


def check(files: Sequence[Citation], root: str, until: float = float("inf")) -> str:
    """Says "stale" if a cited file is gone, "changed" if one differs, and otherwise nothing."""
    verdict = ""
    for name, digest in files[:_MOST_FILES]:
        path = _inside(root, _slashed(name))  # on Windows, 0.1.0 stored `src\app.py`
        if path is None or not digest:
            continue
        if os.path.exists(path):
            verdict = verdict if _digest_of(path) == digest else "changed"
        elif _is_gone(on_disk(_relative(path, root)), root, until):
            return "stale"
    return verdict


def _is_gone(name: str, root: str, until: float) -> bool:
    """Tell a deleted file from one that has yet to reach this checkout, such as an older worktree."""
    if not (common := common_folder(root)):
        return True

    def git(*arguments: str) -> bytes:
        return ask(git_folder(root), *arguments, seconds=min(_PATIENCE, until - time.monotonic()))

    try:
        if time.monotonic() >= until:
            return False
        if git("rev-list", "--max-count=1", "HEAD", "--", name):
            return True
        if git("rev-list", "--max-count=1", "--all", "--not", "HEAD", "--", name):
            return False
    except OSError as error:
        return not isinstance(error, TimeoutError)
    return not any(os.path.exists(os.path.join(other, name)) for other in checkouts_of(common))


def _named(root: str, name: str) -> Citation:
    """Relative to the checkout if it lies there, and without a line number."""
    name = _slashed(name.strip())
    file, line = _place(name)
    name = file if line.replace("-", "").replace(":", "").isdigit() else name
    path = _inside(root, os.path.expanduser(name))
    if path is None:
        return Citation(name, "")
    relative, digest = _relative(path, root), _digest_of(path)
    if digest:
        return Citation(relative, digest)
    # In a pattern these slashes count: `./*.md` is the root's alone, and `test*/` fits only folders.
    start = "./" * (name.startswith("./") and "/" not in relative)
    return Citation(start + relative + "/" * (name.endswith("/") and is_pattern(name)), "")


def _place(name: str) -> tuple[str, str]:
    """The file and the line of `src/app.py:12`. The colon of `C:/shop/app.py` belongs to the file."""
    drive, rest = os.path.splitdrive(name.partition("#")[0])
    file, _, line = rest.partition(":")
    return drive + file, line


def _relative(path: str, root: str) -> str:
    return _slashed(as_text(os.path.relpath(path, os.path.realpath(root))))


def _slashed(text: str) -> str:
    """A citation is spelt alike on every system, since a team shares it."""
    return text.replace("\\", "/")


def _inside(root: str, name: str) -> str | None:
    """The real path, unless `..` or a link leads out of the checkout. Names may come from a gateway."""
    if is_on_other_host(name, root):
        return None
    try:
        root = os.path.realpath(root)
        path = os.path.realpath(on_disk(os.path.join(root, name)))
    except (OSError, ValueError):
        return None
    return path if path.startswith(os.path.join(root, "")) else None


def _digest_of(path: str) -> str:
    if not os.path.isfile(path):  # also keeps us from opening a pipe
        return ""
    try:
        with open(path, "rb") as file:
            start = file.read(_HASHED_BYTES)
            rest = os.fstat(file.fileno()).st_size - len(start)
    except OSError:
        return ""
    # Short, so that the digest of a small secret file is of no use in guessing it; line ends vary by machine.
    return digest_bytes(start.replace(b"\r\n", b"\n") + b"%d" % rest)[:8]
