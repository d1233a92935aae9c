"""Reading the files of git and of the SSH that it uses, and asking git what they cannot tell.

A project's key is made from the files, so that it is the same where neither program is on PATH. Their own
answers would also be wrong here: git gives a mirror's address where `url.insteadOf` leads to one, and
`ssh -G` runs the commands in `Match exec` lines.
"""

import os

from afterword.base.lean import Iterator, suppress

_MAX_FILE = 1_000_000
_MAX_INDEX = 20_000_000
_DEEPEST_INCLUDE = 4
_PATIENCE = 0.7  # seconds, for one question about a project's identity
# Nothing that a repository's own settings name may run, and a partial clone may not fetch.
_SAFE = ("--literal-pathspecs", "-c", "protocol.allow=never")
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}  # which outrank `protocol.NAME.allow`


def git_folder(root: str) -> str:
    """Find the folder that holds this checkout's HEAD and index."""
    git = os.path.join(root, ".git")
    if os.path.isfile(git):  # a worktree or a submodule
        git = os.path.join(root, read_small(git).removeprefix("gitdir:").strip())
    return git


def common_folder(root: str) -> str:
    """Find the git folder that all worktrees of a repository share. Empty if `root` is not a checkout."""
    git = git_folder(root)
    if not os.path.isfile(os.path.join(git, "HEAD")):
        return ""
    return os.path.realpath(os.path.join(git, read_small(os.path.join(git, "commondir")).strip()))


def checkouts_of(common: str) -> list[str]:
    """List the roots of a repository's worktrees."""
    linked = os.path.join(common, "worktrees")
    names = os.listdir(linked) if os.path.isdir(linked) else []
    marks = (read_small(os.path.join(linked, name, "gitdir")).strip() for name in names)
    return [os.path.dirname(mark) for mark in (common, *marks) if mark]


def branch_of(root: str) -> str:
    """Read the current branch. Empty outside git, and where no branch is checked out."""
    name = read_small(os.path.join(git_folder(root), "HEAD")).partition("refs/heads/")[2].strip()
    return "" if name == ".invalid" else name  # with reftable, the real HEAD is in a binary file


def remote_url(common: str) -> str:
    """Read the URL of `origin`, else of the first remote, as the repository's own config has it."""
    urls = remote_urls(common)
    return urls.get("origin") or next(iter(urls.values()), "")


def remote_urls(common: str) -> dict[str, str]:
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, read_small(os.path.join(common, "config")).splitlines()):
        if line.startswith("["):
            section = line[1:].partition("]")[0].strip()
        elif section.lower().startswith("remote "):
            key, _, value = line.partition("=")
            if key.strip().lower() == "url":
                value = value.partition(" #")[0].partition(" ;")[0]
                urls.setdefault(section[7:].strip('" '), value.strip().strip('"'))
    return urls


def expanded(common: str, url: str) -> str:
    """Ask what `url.insteadOf` makes of an address. This contacts nobody. Empty if git does not answer."""
    with suppress(OSError):
        return os.fsdecode(ask(common, "ls-remote", "--get-url", "--", url)).strip()
    return ""


def config_stamp(common: str) -> str:
    """Give a text that changes when the user's or the repository's git settings do."""
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    own = os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")
    paths = (own, os.path.join(home, "git", "config"), os.path.join(common, "config"))
    return " ".join(str(os.stat(path).st_mtime_ns) for path in paths if os.path.exists(path))


def visited(common: str) -> list[str]:
    """List the commits that the main checkout has been at, oldest first."""
    lines = read_small(os.path.join(common, "logs", "HEAD")).splitlines() if common else []
    return [commit for line in lines for commit in line.split(" ", 2)[1:2] if _is_commit(commit)]


def fetched(common: str) -> list[str]:
    """List the commits that the last fetch brought."""
    lines = read_small(os.path.join(common, "FETCH_HEAD")).splitlines()
    return list(filter(_is_commit, (line.partition("\t")[0] for line in lines)))


def cloned_from(common: str) -> str:
    first = read_small(os.path.join(common, "logs", "HEAD")).partition("\n")[0]
    return first.partition("\tclone: from ")[2].removeprefix("file://")


def share_history(common: str, commits: list[str], others: list[str]) -> bool | None:
    """Tell whether any of the commits has an ancestor in common with any of the others. None if unknown."""
    try:
        present = ask(common, "rev-list", "--no-walk", "--ignore-missing", *commits, "--").decode().split()
        return any(_has_merge_base(common, commit, others) for commit in present)
    except OSError:
        return None


def _has_merge_base(common: str, commit: str, others: list[str]) -> bool:
    with suppress(ChildProcessError):
        return bool(ask(common, "merge-base", commit, *others))
    return False


def is_hash(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _is_commit(text: str) -> bool:
    return is_hash(text) and bool(text.strip("0"))  # a log has zeros where there was none


def ask(folder: str, *arguments: str, given: bytes = b"", seconds: float = _PATIENCE) -> bytes:
    """Run git on a git folder, and raise OSError unless it succeeds in time. Few hooks get here."""
    import subprocess

    from afterword.base import processes

    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    } | _NO_FETCH
    command = ("git", f"--git-dir={folder}", *_SAFE, *arguments)
    with processes.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as git:
        try:
            output = git.communicate(given, seconds)[0]
        except subprocess.TimeoutExpired:
            processes.end_tree(git)
            raise TimeoutError from None
    if git.returncode:
        raise ChildProcessError(git.returncode)
    return output


def tracks(root: str, folder: str) -> bool:
    """Tell whether git's index names a file in the folder. There, a path follows two bytes of length."""
    start = os.fsencode(os.path.relpath(folder, root).replace(os.sep, "/") + "/")
    try:
        with open(os.path.join(git_folder(root), "index"), "rb") as file:
            index = file.read(_MAX_INDEX)
    except OSError:
        return False
    at = 1
    while (at := index.find(start, at + 1)) > 0:
        if int.from_bytes(index[at - 2 : at]) & 0xFFF == index.find(b"\0", at) - at:
            return True
    return False


def real_host(host: str) -> str:
    """Look up what `work`, `github.com-work` or `github.work` stands for in the user's SSH settings.

    A host that is only routed, as `git.example.com` to an address or an inner name, is HTTPS's host already.
    """
    applies = True
    for keyword, values in _ssh_settings(os.path.expanduser("~/.ssh/config"), _DEEPEST_INCLUDE):
        if keyword == "host":
            applies = _is_among(host, values)
        elif keyword == "match":
            applies = False  # its conditions may run programs
        elif keyword == "hostname" and applies:
            real = values[0].replace("%h", host).lower()
            stem, _, ending = real.rpartition(".")
            is_alias = "." not in host or stem.removeprefix("ssh.").removeprefix("altssh.") in host.lower()
            return real if stem and ending.isalpha() and is_alias else host
    return host


def _ssh_settings(path: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    """Yield each line's keyword and values, with included files in their place."""
    text = os.fsencode(read_small(path)).decode("utf-8", "replace").removeprefix("\ufeff")
    for line in text.splitlines():
        words = line.partition(" #")[0].replace("=", " ", 1).replace('"', "").split()
        if len(words) < 2:
            continue
        if words[0].lower() != "include":
            yield words[0].lower(), words[1:]
        elif depth:
            for name in words[1:]:
                for included in _files(os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(name))):
                    yield from _ssh_settings(included, depth - 1)


def _is_among(host: str, patterns: list[str]) -> bool:
    """Tell whether a `Host` line covers the host: `gh-* !gh-not` covers `gh-two`, but not `gh-not`."""
    is_excluded = any(_fits(host, pattern[1:]) for pattern in patterns if pattern[0] == "!")
    return not is_excluded and any(_fits(host, pattern) for pattern in patterns)


def _fits(name: str, pattern: str) -> bool:
    """Match a name against wildcards. One `*` is usual, and does without `fnmatch`, which loads `re`."""
    start, star, end = pattern.partition("*")
    if not star and "?" not in pattern:
        return name == pattern
    if "*" not in end and "?" not in pattern and "[" not in pattern:
        return name.startswith(start) and name[len(start) :].endswith(end)
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)


def _files(pattern: str) -> list[str]:
    """List the files that an `Include` names. `conf.d/*` is usual, and does without `glob`."""
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    folder, wanted = os.path.split(os.path.normcase(pattern))
    if wanted.startswith(".") or any(sign in folder for sign in "*?["):
        from glob import glob

        return sorted(glob(pattern))
    try:
        names = [name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    except OSError:
        return []
    return [os.path.join(folder, name) for name in names if _fits(os.path.normcase(name), wanted)]


def read_small(path: str) -> str:
    """Read the start of a regular file. Empty for a pipe, which might never end, and on any failure."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_MAX_FILE)).replace("\0", "")
    except OSError:
        return ""
