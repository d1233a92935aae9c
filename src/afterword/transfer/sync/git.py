"""Our bare copy of one branch of a remote, worked by the user's own git."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from afterword.base import processes
from afterword.base.files import locked, remove_tree
from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import MAX_TOPIC
from afterword.redaction.redact import safe
from afterword.text.clean import one_line
from afterword.transfer.sync.remotes import Remote, folder_of

MAX_FILE = 1_000_000
_READ_AT_ONCE = 8_000_000  # bytes
_PATIENCE = 120  # seconds for one command, where nobody can interrupt it
_LOCK_SECONDS = 60
_LONGEST_CAUSE = 700  # characters
_NOBODY = "Afterword"
_FETCHED, _MADE = "refs/heads/fetched", "refs/heads/made"
#: Inside one of git's own hooks these name another repository.
_OF_ANOTHER_REPOSITORY = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
)  # fmt: skip
_NEVER_ASK = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
#: What we write is on disk before the store refers to it, no process stays behind, and no key is asked for.
_CONFIG = (
    "core.fsync=committed",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "push.gpgSign=false",
)
#: How git says, on a fetch and on a push, that the two repositories name their objects by different hashes.
_OTHER_HASH = ("mismatched algorithms", "hash algorithm")


class GitError(UnavailableError):
    def __init__(self, output: str) -> None:
        super().__init__(f"git says: {_cause_in(output).rstrip('.')}.", "git failed")


class Copy:
    """One process at a time may change it. It can always be fetched again."""

    def __init__(self, folders: Folders, remote: Remote, *, may_ask: bool = False) -> None:
        self._folder = os.path.join(folder_of(folders, remote), "git")
        self._url, self._branch, self._may_ask = remote.url, remote.branch, may_ask
        self._is_teams, self._checkout = bool(remote.project), remote.folder
        self._hash = "sha1"  # whatever the user's default, until the remote turns out to use the other

    @property
    def name(self) -> str:
        """The user's name, as the commits give it. Nothing, if git knows none."""
        name = one_line(safe(self._committer.partition(b" <")[0].decode(errors="replace")))[:MAX_TOPIC]
        return "" if name == _NOBODY else name

    def prepare(self) -> None:
        """Create it, or clear away the locks of a git that was killed."""
        folder = Path(self._folder)
        for lock in (*folder.glob("*.lock"), *folder.glob("refs/heads/*.lock")):
            lock.unlink(missing_ok=True)
        if not all((folder / part).exists() for part in ("HEAD", "objects", "refs")):
            self.remove()
            formats = {"GIT_DEFAULT_HASH": self._hash, "GIT_DEFAULT_REF_FORMAT": "files"}
            run(f"--git-dir={self._folder}", "init", "--quiet", "--bare", "--template=", env=formats)
            self._git("symbolic-ref", "HEAD", _MADE)  # a pre-push hook may look at HEAD

    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            remove_tree(self._folder)

    def renew(self) -> None:
        """Drop the history, which may hold text that has been purged, and fetch the newest commit alone."""
        self._hash = self._own_hash()
        self.remove()
        with contextlib.suppress(GitError):  # or the next sync does
            self.prepare()
            self.fetch()

    def mend(self, error: GitError) -> bool:
        """Remove the copy if the failure was its fault, as when a power cut has left git with empty files."""
        if any(words in str(error) for words in _OTHER_HASH):
            self._hash = "sha1" if self._own_hash() == "sha256" else "sha256"
        elif self._succeeds("fsck", "--no-progress", "--no-dangling"):
            return False
        self.remove()
        return True

    def branches(self) -> dict[str, str]:
        """List the remote's branches, with their commits."""
        lines = self._git("ls-remote", "--heads", "--", self._url).splitlines()
        pairs = (os.fsdecode(line).partition("\trefs/heads/") for line in lines)
        return {name: commit for commit, _, name in pairs if name}

    def files_on(self, branch: str, commit: str) -> list[str]:
        """List the files of another branch. It is fetched apart, without contents if the host can."""
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
            formats = {"GIT_DEFAULT_HASH": "sha256" if len(commit) == 64 else "sha1"}
            run(f"--git-dir={folder}", "init", "--quiet", "--bare", "--template=", env=formats)
            run(f"--git-dir={folder}", "remote", "add", "--", "origin", self._url)
            fetch = ("fetch", "--quiet", "--no-tags", "--depth=1", "--filter=blob:none", "origin")
            run(f"--git-dir={folder}", *fetch, f"refs/heads/{branch}", may_ask=self._may_ask)
            listed = run(f"--git-dir={folder}", "ls-tree", "-z", "--name-only", "FETCH_HEAD")
        return [os.fsdecode(name) for name in listed.split(b"\0") if name]

    def fetch(self, branches: Mapping[str, str] | None = None) -> str:
        """Get the branch's newest commit, or nothing if there is no such branch yet."""
        head = (self.branches() if branches is None else branches).get(self._branch, "")
        known = self._commit_of(_FETCHED)
        if not head or head == known:
            return head
        depth = () if known else ("--depth=1",)  # the history may hold what has been purged
        self._git(
            "fetch", "--quiet", "--no-tags", *depth, "--", self._url, f"+refs/heads/{self._branch}:{_FETCHED}"
        )
        return self._commit_of(_FETCHED)

    def has(self, commit: str) -> bool:
        return bool(commit and self._commit_of(commit))

    def leads_to(self, commit: str, head: str) -> bool:
        return bool(commit and head) and (
            commit == head or self._succeeds("merge-base", "--is-ancestor", commit, head)
        )

    def paths(self, head: str, since: str = "") -> set[str]:
        """List those that differ between the two commits, or else all."""
        if not head or head == since:
            return set()
        command = ("diff-tree", "--no-renames", since) if since else ("ls-tree",)
        listed = self._git(command[0], "-r", "-z", "--name-only", *command[1:], head)
        return set(filter(None, listed.decode(errors="replace").split("\0")))

    def read(self, head: str, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        """Give each file's content, or None if it is missing. One that is over `MAX_FILE` reads as empty."""
        asked = "".join(f"{head}:{path}\n" for path in paths).encode()
        described = self._git("cat-file", "--batch-check", data=asked).splitlines() if head and paths else []
        blobs, size = {}, 0
        for path, words in zip(paths, map(bytes.split, described or [b""] * len(paths)), strict=True):
            if words[1:2] != [b"blob"]:
                yield path, None
            elif int(words[2]) > MAX_FILE:
                yield path, b""
            else:
                blobs[path], size = words[0], size + int(words[2])
            if size > _READ_AT_ONCE:
                yield from self._contents(blobs)
                blobs, size = {}, 0
        yield from self._contents(blobs)

    def commit(self, parent: str, files: Iterable[tuple[str, bytes]], message: str) -> str:
        """Make a commit that is `parent` with these files written over it."""
        # Sent again after a force push, it must not be the very commit at which our history was cut off.
        message += f"\n\nAttempt: {os.urandom(4).hex()}\n"
        with tempfile.TemporaryFile(dir=self._folder) as script:
            script.write(f"reset {_MADE}\ncommit {_MADE}\ncommitter ".encode() + self._committer)
            script.write(_data(message.encode()) + (f"from {parent}\n".encode() if parent else b""))
            for path, content in files:
                script.write(f"M 100644 inline {path}\n".encode() + _data(content))
            script.write(b"done\n")
            script.seek(0)
            self._git("fast-import", "--quiet", "--force", "--done", data=script)
        return self._commit_of(_MADE)

    def push(self, commit: str) -> None:
        self._git("push", "--quiet", "--", self._url, f"{commit}:refs/heads/{self._branch}")
        self._git("update-ref", _FETCHED, commit)
        self._succeeds("gc", "--auto", "--quiet")  # as a fetch does

    def _contents(self, blobs: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
        if blobs:
            stream = io.BytesIO(self._git("cat-file", "--batch", data=b"\n".join((*blobs.values(), b""))))
            for path in blobs:
                yield path, stream.read(int(stream.readline().split()[2]) + 1)[:-1]

    def _own_hash(self) -> str:
        return "sha256" if b"sha256" in self._git("rev-parse", "--show-object-format") else "sha1"

    @cached_property
    def _committer(self) -> bytes:
        """Ask git who the user is. Teammates get the identity of the project's commits, and never another."""
        place = ("-C", self._checkout) if self._is_teams else (f"--git-dir={self._folder}",)
        if not self._is_teams or os.path.isdir(self._checkout):
            with contextlib.suppress(GitError):  # the user has never told git their name
                return run(*place, "var", "GIT_COMMITTER_IDENT")
        return f"{_NOBODY} <afterword@localhost> {int(time.time())} +0000\n".encode()

    def _commit_of(self, ref: str) -> str:
        with contextlib.suppress(GitError):
            return self._git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").decode().strip()
        return ""

    def _succeeds(self, *arguments: str) -> bool:
        try:
            self._git(*arguments)
        except GitError:
            return False
        return True

    def _git(self, *arguments: str, data: bytes | IO[bytes] = b"") -> bytes:
        return run(f"--git-dir={self._folder}", *arguments, data=data, may_ask=self._may_ask)


def alone(folders: Folders, remote: Remote) -> contextlib.AbstractContextManager[object]:
    """Keep other processes from the copy, and from syncing with its remote."""
    busy = UnavailableError("Another sync is still running. Try again shortly.")
    return locked(folder_of(folders, remote) + ".lock", _LOCK_SECONDS, busy)


def run(
    *arguments: str,
    data: bytes | IO[bytes] = b"",
    may_ask: bool = False,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Run git. Unless it `may_ask` it has no terminal, so that neither it nor ssh can wait for a password."""
    command = ["git", *(part for setting in _CONFIG for part in ("-c", setting)), *arguments]
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    env = {**inherited, "LANGUAGE": "en", **(env or {})}
    pipe = subprocess.PIPE
    stdin, given = (pipe, data) if isinstance(data, bytes) else (data.fileno(), None)
    try:
        if may_ask and sys.stdin.isatty():
            process, patience = (
                subprocess.Popen(command, env=env, stdin=stdin, stdout=pipe, stderr=pipe),
                None,
            )
        else:
            process = processes.start(command, stdin=stdin, stdout=pipe, stderr=pipe, env=env | _NEVER_ASK)
            patience = _PATIENCE
    except FileNotFoundError:
        raise UnavailableError("Sync needs git, which is not on PATH. Install it.", "no git") from None
    try:
        output, errors = process.communicate(given, patience)
    except subprocess.TimeoutExpired:
        processes.end_tree(process)
        raise GitError(f"no answer in {_PATIENCE} seconds") from None
    if process.returncode:
        raise GitError(errors.decode(errors="replace"))
    return output


def _cause_in(output: str) -> str:
    """Keep git's and the host's words, without hints and rules. A banner comes first, so that is cut."""
    lines = (line.removeprefix("remote:").removeprefix("fatal:").strip() for line in output.splitlines())
    worded = (line for line in lines if any(map(str.isalpha, line)) and not line.startswith("hint:"))
    cause = one_line(safe(" ".join(dict.fromkeys(worded)))) or "it failed"
    head = _LONGEST_CAUSE // 5
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:head]} … {cause[head - _LONGEST_CAUSE :]}"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
