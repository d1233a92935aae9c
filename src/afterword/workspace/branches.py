"""What became of a branch. This reads git's files, and asks git only what they cannot tell."""

import os
import time

from afterword.base.files import read_record, write_record
from afterword.base.lean import Callable, cached_property, digest, suppress
from afterword.memory.model import Recalled
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten
from afterword.workspace.git import ask, branch_of, common_folder, git_folder, is_hash, read_small

_MAIN_NAMES = ("main", "master", "trunk", "develop")  # and whichever `origin/HEAD` names
_PATIENCE = 0.5  # seconds, for all that one hook asks of git
_UNKNOWN_FOR = 30 * 86_400  # after that, a branch of which nothing is known is taken to be merged
_LONGEST_NAME = 60
_MOST_ANSWERS = 500
_LOG_END = 500_000  # bytes
_PATCHES = ("-p", "-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv")
_MOST_COMMITS = "--max-count=200"
_MOST_PATHS = 20


class Branches:
    """Of one checkout, for one hook or command. `state` is the folder that keeps git's answers."""

    def __init__(self, root: str, state: str, deadline: float = float("inf"), *, record: bool = True) -> None:
        self._root, self._git, self._common = root, git_folder(root), common_folder(root)
        self._answers_file = os.path.join(state, "branches", digest(self._common)[:32])
        self._deadline = deadline - _PATIENCE  # the hook has yet to answer
        self._has_asked, self._record = False, record
        self._labels: dict[tuple[str, bool], str] = {}

    @cached_property
    def current(self) -> str:
        """The branch that is checked out, also during a rebase, which detaches HEAD."""
        rebased = (os.path.join(self._git, kind, "head-name") for kind in ("rebase-merge", "rebase-apply"))
        return branch_of(self._root) or "".join(map(read_small, rebased)).partition("refs/heads/")[2].strip()

    @property
    def side_branch(self) -> str:
        """The current branch, if there is a main branch that it may one day be merged into."""
        is_side = self.current not in ("", *self._main_names) and any(map(self._tips, self._main_names))
        return self.current if is_side else ""

    def note_worktree(self) -> None:
        """Keep where a linked worktree's branch stands. Git's own record of that goes with the worktree."""
        if self.side_branch and os.path.realpath(self._git) != self._common:
            self._keep(f"worktree {self.current}", "".join(self._tips(self.current)[:1]) or None)

    def exists(self, name: str) -> bool:
        return name == self.current or bool(self._tips(name))

    def has_ended(self, name: str) -> bool:
        """Tell whether it is merged into a main branch, or deleted."""
        return name not in self._main_names and (not self.exists(name) or self._is_merged(name))

    def label(self, result: Recalled) -> str:
        """Say "from unmerged branch fix" of a note from another branch, unless its work has arrived here."""
        key = result.from_branch, time.time() - result.created_at > _UNKNOWN_FOR
        if key not in self._labels:
            self._labels[key] = self._label(*key)
        return self._labels[key]

    def is_news(self, event: str) -> bool:
        """Answer True only the first time for each event, in any worktree of the repository."""
        path = f"{self._answers_file}.told"
        told = read_record(path)
        if event in told:
            return False
        with suppress(OSError):
            write_record(path, told | {event: True})
        return True

    def _label(self, name: str, is_old: bool) -> str:
        if not self._common or name in ("", self.current, *self._main_names) or self._is_merged(name):
            return ""
        tip = self._own_tip(name)
        if tip and self._head and self._ask(_Merges.is_ancestor, tip, self._head):
            return ""
        shown = shorten(one_line(safe(name)), _LONGEST_NAME)
        if self.exists(name):
            return f"from unmerged branch {shown}"
        return "" if not tip and (is_old or self._may_be_merged(name)) else f"from branch {shown}"

    def _may_be_merged(self, name: str) -> bool:
        """Tell whether a main branch has since changed what a deleted worktree was last seen at work on."""
        seen = str(self._answers.get(f"worktree {name}"))
        moved = (main for main in self._main_tips if main != seen)
        return is_hash(seen) and any(self._ask(_Merges.may_have_arrived, seen, main) for main in moved)

    def _is_merged(self, name: str) -> bool:
        """Ask git, and keep a yes for when the branch is deleted and git has forgotten its commits."""
        tip, key = self._own_tip(name), f"merged {name}"
        if not tip:
            was_merged = (what.startswith(f"merge {name}: ") for _, _, what in self._head_log)
            return not self.exists(name) and (key in self._answers or any(was_merged))
        if self._answers.get(key) != tip:
            is_merged = any(self._ask(_Merges.has_arrived, tip, main) for main in self._main_tips)
            self._keep(key, tip if is_merged else None)
        return key in self._answers

    def _own_tip(self, name: str) -> str:
        """Find its last commit. A new branch has none, or it would look merged before its first commit."""
        if not (tips := self._tips(name)):
            moves = [entry for entry in self._head_log if entry[2].startswith("checkout: ")]
            left = [old for old, _, what in moves if f" from {name} to " in what]
            entered = [new for _, new, what in moves if what.endswith(f" to {name}")]
            return left[-1] if left and left[-1:] != entered[:1] else ""
        log = _log(os.path.join(self._common, "logs", "refs", "heads", name))
        is_new = log and log[0][1] == tips[0] and not log[0][2].endswith(f"/{name}")  # or it was fetched
        return "" if is_new else tips[0]

    def _tips(self, name: str) -> list[str]:
        """List the branch's last commit here, then on origin."""
        if ".." in name or "\0" in name:  # names may come from a gateway
            return []
        refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
        tips = (read_small(os.path.join(self._common, ref)).strip() or self._packed(ref) for ref in refs)
        return list(filter(is_hash, tips)) if self._common else []

    def _packed(self, ref: str) -> str:
        end = self._packed_refs.find(f" {ref}\n")
        return self._packed_refs[self._packed_refs.rfind("\n", 0, end) + 1 : end] if end > 0 else ""

    @cached_property
    def _packed_refs(self) -> str:
        with suppress(OSError), open(os.path.join(self._common, "packed-refs"), "rb") as file:
            return os.fsdecode(file.read())
        return ""

    @cached_property
    def _main_names(self) -> tuple[str, ...]:
        default = read_small(os.path.join(self._common, "refs", "remotes", "origin", "HEAD"))
        return tuple(filter(None, (default.partition("refs/remotes/origin/")[2].strip(), *_MAIN_NAMES)))

    @cached_property
    def _main_tips(self) -> list[str]:
        return list(dict.fromkeys(tip for name in self._main_names for tip in self._tips(name)))

    @cached_property
    def _head(self) -> str:
        """HEAD's commit, unless it is a main branch's tip, which `_is_merged` has looked at."""
        detached = read_small(os.path.join(self._git, "HEAD")).strip()
        head = detached if is_hash(detached) else "".join(self._tips(self.current)[:1])
        return "" if head in self._main_tips else head

    @cached_property
    def _head_log(self) -> list[tuple[str, str, str]]:
        """Git deletes a branch's log with the branch, but HEAD's log still says where it was left."""
        folders = dict.fromkeys((self._common, os.path.realpath(self._git)))
        return [entry for folder in folders for entry in _log(os.path.join(folder, "logs", "HEAD"))]

    @cached_property
    def _answers(self) -> dict[str, object]:
        return read_record(self._answers_file)

    def _ask(self, question: "Callable[[_Merges, str, str], bool]", tip: str, target: str) -> bool:
        """Ask git, once for each pair of commits. If it is missing or too slow, the answer is no."""
        key = digest(question.__name__, tip, target)[:16]
        if tip != target and key not in self._answers and time.monotonic() < self._deadline:
            is_first, self._has_asked = not self._has_asked, True
            self._deadline = min(self._deadline, time.monotonic() + _PATIENCE)
            answer = question(_Merges(self._common, self._deadline), tip, target)
            if is_first or time.monotonic() < self._deadline:  # else the next hook has more time for it
                self._keep(key, answer)
        return tip == target or self._answers.get(key) is True

    def _keep(self, key: str, answer: str | bool | None) -> None:
        if self._answers.get(key) == answer:
            return
        self._answers.pop(key, None)
        if answer is not None:
            self._answers[key] = answer
        if self._record:
            with suppress(OSError):  # read-only sandbox
                write_record(self._answers_file, dict(list(self._answers.items())[-_MOST_ANSWERS:]))


class _Merges:
    """Whether one commit's work is in another. The answer is no if git is missing, fails or is late."""

    def __init__(self, git_folder: str, until: float) -> None:
        self._folder, self._until = git_folder, until

    def is_ancestor(self, tip: str, target: str) -> bool:
        with suppress(OSError):
            return not self._git("rev-list", "--max-count=1", f"{target}..{tip}")
        return False

    def has_arrived(self, tip: str, target: str) -> bool:
        """Tell whether the work got there by a merge, a rebase or a squash."""
        with suppress(OSError):
            missing = ("--cherry-pick", "--right-only", "--no-merges", "--max-count=1", f"{target}...{tip}")
            return not self._git("rev-list", *missing) or self._is_squashed(tip, target)
        return False

    def may_have_arrived(self, tip: str, target: str) -> bool:
        """Tell whether work that went on from `tip` could be among the target's commits."""
        with suppress(OSError):
            return bool(self._on_same_files(tip, target)[2])
        return False

    def _on_same_files(self, tip: str, target: str) -> tuple[str, list[bytes], bytes]:
        """Find the branch's base, its files, and the target's later commits to those, or to any if none."""
        base = self._git("merge-base", tip, target).decode().strip()
        paths = self._git("diff-tree", "-r", "-z", "--name-only", base, tip).split(b"\0")[:-1][:_MOST_PATHS]
        commits = self._git("rev-list", _MOST_COMMITS, f"{tip}..{target}", "--", *map(os.fsdecode, paths))
        return base, paths, commits

    def _is_squashed(self, tip: str, target: str) -> bool:
        """Tell whether one of the target's commits makes the same change as the whole branch."""
        base, paths, commits = self._on_same_files(tip, target)
        if not (paths and commits):
            return False
        whole = f"{tip} {base}\n".encode()  # the tip, as if the base were its parent
        patches = self._git("diff-tree", "--stdin", *_PATCHES, given=whole + commits)
        ids = [line.split()[0] for line in self._git("patch-id", "--stable", given=patches).splitlines()]
        return bool(ids) and ids[0] in ids[1:]

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        return ask(self._folder, *arguments, given=given, seconds=self._until - time.monotonic())


def _log(path: str) -> list[tuple[str, str, str]]:
    """Read the end of a reflog: the commit before, the commit after, and what was done."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _LOG_END))
            lines = os.fsdecode(file.read()).splitlines()
    except OSError:
        return []
    parts = ((line.split(" ", 2), line.partition("\t")[2]) for line in lines)
    return [(ids[0], ids[1], what) for ids, what in parts if len(ids) > 2 and all(map(is_hash, ids[:2]))]
