"""Our bare copy of one branch of a remote, worked by the user's own git."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from afterword.base import processes
from afterword.errors import UnavailableError
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

MAX_FILE = 1_000_000
_PATIENCE = 120  # seconds for one command, where nobody can interrupt it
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


class GitError(UnavailableError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"git says: {shorten(one_line(safe(cause)), 300).rstrip('.')}.", "git failed")


class Copy:
    """One process at a time may use it."""

    def __init__(self, folder: str, url: str, branch: str, *, may_ask: bool) -> None:
        self._folder, self._url, self._branch, self._may_ask = folder, url, f"refs/heads/{branch}", may_ask

    def prepare(self) -> None:
        """Create it, or clear away the locks of a git that was killed."""
        folder = Path(self._folder)
        for lock in (*folder.glob("*.lock"), *folder.glob("refs/heads/*.lock")):
            lock.unlink(missing_ok=True)
        if not all((folder / part).exists() for part in ("HEAD", "objects", "refs")):
            self._git("init", "--quiet", "--bare", "--template=")
            self._git("symbolic-ref", "HEAD", _MADE)  # a pre-push hook may look at HEAD

    def drop_if_damaged(self) -> bool:
        """It can be fetched again. A power cut, for one, leaves git with empty files."""
        if self._succeeds("fsck", "--no-progress", "--no-dangling"):
            return False
        shutil.rmtree(self._folder, ignore_errors=True)
        return True

    def branches(self, start: str) -> dict[str, str]:
        """The remote's branches whose names start like this, with their commits."""
        lines = self._git("ls-remote", "--", self._url, f"refs/heads/{start}*").decode(errors="replace")
        return {
            name.removeprefix("refs/heads/"): commit for commit, name in map(str.split, lines.splitlines())
        }

    def fetch(self) -> str:
        """The branch's newest commit, or nothing if there is no such branch yet."""
        name = self._branch.removeprefix("refs/heads/")
        head = self.branches(name).get(name, "")
        if head and head != self._commit_of(_FETCHED):
            self._git("fetch", "--quiet", "--no-tags", "--", self._url, f"+{self._branch}:{_FETCHED}")
            return self._commit_of(_FETCHED)
        return head

    def leads_to(self, commit: str, head: str) -> bool:
        return bool(head) and (commit == head or self._succeeds("merge-base", "--is-ancestor", commit, head))

    def paths(self, head: str, since: str = "") -> set[str]:
        """Those that differ between the two commits, or else all."""
        if not head or head == since:
            return set()
        command = ("diff-tree", "--no-renames", since) if since else ("ls-tree",)
        listed = self._git(command[0], "-r", "-z", "--name-only", *command[1:], head)
        return set(filter(None, listed.decode(errors="replace").split("\0")))

    def read(self, head: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of these files that exist. One that is over `MAX_FILE` reads as empty."""
        paths = list(paths) if head else []
        if not paths:
            return {}
        asked = "".join(f"{head}:{path}\n" for path in paths).encode()
        described = map(bytes.split, self._git("cat-file", "--batch-check", data=asked).splitlines())
        blobs = {path: words for path, words in zip(paths, described, strict=True) if words[1] == b"blob"}
        small = {path: words[0] for path, words in blobs.items() if int(words[2]) <= MAX_FILE}
        stream = io.BytesIO(
            self._git("cat-file", "--batch", data=b"".join(id + b"\n" for id in small.values()))
        )
        contents = dict.fromkeys(blobs, b"")
        for path in small:
            contents[path] = stream.read(int(stream.readline().split()[2]) + 1)[:-1]
        return contents

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        """A commit that is `parent` with these files written over it."""
        parts = [
            f"reset {_MADE}\ncommit {_MADE}\ncommitter ".encode(),
            self._committer(),
            _data(message.encode()),
        ]
        parts.append(f"from {parent}\n".encode() if parent else b"")
        parts += (f"M 100644 inline {path}\n".encode() + _data(content) for path, content in files.items())
        self._git("fast-import", "--quiet", "--force", "--done", data=b"".join((*parts, b"done\n")))
        return self._commit_of(_MADE)

    def push(self, commit: str) -> None:
        self._git("push", "--quiet", "--", self._url, f"{commit}:{self._branch}")
        self._git("update-ref", _FETCHED, commit)

    def _committer(self) -> bytes:
        with contextlib.suppress(GitError):  # the user has never told git their name
            return self._git("var", "GIT_COMMITTER_IDENT")
        return self._git(
            "-c", "user.name=Afterword", "-c", "user.email=afterword@localhost", "var", "GIT_COMMITTER_IDENT"
        )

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

    def _git(self, *arguments: str, data: bytes = b"") -> bytes:
        return run(f"--git-dir={self._folder}", *arguments, data=data, may_ask=self._may_ask)


def run(*arguments: str, data: bytes = b"", may_ask: bool = False) -> bytes:
    """Unless it `may_ask`, git has no terminal, so that neither it nor ssh can wait for a password."""
    command = ["git", *(part for setting in _CONFIG for part in ("-c", setting)), *arguments]
    env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    pipe = subprocess.PIPE
    try:
        if may_ask and sys.stdin.isatty():
            process, patience = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=pipe), None
        else:
            process = processes.start(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env | _NEVER_ASK)
            patience = _PATIENCE
    except FileNotFoundError:
        raise UnavailableError("Sync needs git, which is not on PATH. Install it.", "no git") from None
    try:
        output, errors = process.communicate(data, patience)
    except subprocess.TimeoutExpired:
        processes.end_tree(process)
        raise GitError(f"no answer in {_PATIENCE} seconds") from None
    if process.returncode:
        lines = errors.decode(errors="replace").strip().splitlines()
        raise GitError(" ".join(line.removeprefix("fatal: ") for line in lines[:2]) or "it failed")
    return output


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
