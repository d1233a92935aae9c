"""Reading a repository's own files, since starting git would cost a hook too much."""

import os

_MAX_GIT_FILE = 1_000_000
_MAX_INDEX = 20_000_000


def tracks(root: str, folder: str) -> bool:
    """Whether git's index names a file in the folder. There, a path follows two bytes with its length."""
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


def git_folder(root: str) -> str:
    git = os.path.join(root, ".git")
    if os.path.isfile(git):  # a worktree or a submodule
        git = os.path.join(root, read_small(git).removeprefix("gitdir:").strip())
    return git


def common_folder(root: str) -> str:
    git = git_folder(root)
    if not os.path.isfile(os.path.join(git, "HEAD")):
        return ""
    return os.path.realpath(os.path.join(git, read_small(os.path.join(git, "commondir")).strip()))


def remote_url(common: str) -> str:
    """The URL of `origin`, else of the first remote."""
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
    return urls.get("origin") or next(iter(urls.values()), "")


def read_small(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_MAX_GIT_FILE)).replace("\0", "")
    except OSError:
        return ""
