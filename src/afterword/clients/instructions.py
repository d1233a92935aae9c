"""Which instruction files each client loads, and where it finds skills."""

import os

from afterword.base.lean import Any, Callable, NamedTuple
from afterword.clients.client import Client, text_of, texts_in

_MOST_FOLDERS = 200


class Instructions(NamedTuple):
    """One client's files. "A|B" is the first of the two that exists, and "rules/*.md" those at any depth."""

    project: tuple[str, ...]  # in each folder from the checkout's root to the working folder
    user: tuple[str, ...]  # from the client's home, or from "~"
    project_skills: tuple[str, ...]  # folders of `NAME/SKILL.md`, from the checkout's root
    user_skills: tuple[str, ...]  # from the client's home, or from "~"
    fallback: tuple[str, ...] = ()  # in place of `project`'s single files, if no folder has one
    at_root: tuple[str, ...] = ()  # in the checkout's root only
    above_root: int = 0  # how many folders above the root count too
    is_nested: bool = False  # reading a file loads those of the folders that lead to it
    glob_fields: tuple[str, ...] = ()  # of a rule's front matter: it is loaded with the files that they fit
    importing: tuple[str, ...] = ()  # how the names of the files end whose `@file` it follows
    after_import: str = ""  # punctuation that it does not take for the end of that file's name
    imports_from_cwd: bool = False  # a project imports from the working folder, a user from anywhere
    most_bytes: int = 1_000_000  # of a project's files together
    excluded: tuple[str, ...] = ()  # patterns of absolute paths
    serves: Callable[[str], bool] = lambda agent: True  # whether a subagent of this type gets the files
    of_memory: Callable[[str], str] = lambda index: index  # what it loads of its own memory's index


INSTRUCTIONS = {
    "codex": Instructions(
        project=("AGENTS.override.md|AGENTS.md",),
        user=("AGENTS.override.md|AGENTS.md",),
        project_skills=(".agents/skills", ".codex/skills"),
        user_skills=("~/.agents/skills", "skills"),
        most_bytes=32_768,
        of_memory=lambda index: index if len(index) <= 10_000 else index[:5_000],  # cut to 2,500 tokens
    ),
    "claude": Instructions(
        project=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/*.md"),
        user=("CLAUDE.md", "rules/*.md"),
        project_skills=(".claude/skills",),
        user_skills=("skills",),
        fallback=("AGENTS.md", ".claude/AGENTS.md"),
        above_root=100,
        is_nested=True,
        glob_fields=("paths",),
        importing=(".md",),
        after_import=".,",
        imports_from_cwd=True,
        serves=lambda agent: agent not in ("Explore", "Plan"),
        of_memory=lambda index: "\n".join(index[:25_000].split("\n")[:200]),
    ),
    "gemini": Instructions(
        project=("GEMINI.md",),
        user=("GEMINI.md",),
        project_skills=(".agents/skills", ".gemini/skills"),
        user_skills=("~/.agents/skills", "skills"),
        is_nested=True,
        importing=(".md",),
    ),
    "qwen": Instructions(
        project=("QWEN.md", "AGENTS.md"),
        user=("QWEN.md", "AGENTS.md", "rules/*.md"),
        project_skills=(".agents/skills", ".qwen/skills"),
        user_skills=("~/.agents/skills", "skills"),
        at_root=(".qwen/QWEN.local.md", ".qwen/rules/*.md"),
        above_root=1,
        glob_fields=("paths",),
        importing=("QWEN.md", "QWEN.local.md", "AGENTS.md"),
    ),
    "copilot": Instructions(
        project=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
        user=("copilot-instructions.md", "instructions/*.instructions.md"),
        project_skills=(".agents/skills", ".claude/skills", ".github/skills"),
        user_skills=("~/.agents/skills", "skills"),
        at_root=(".claude/rules/*.md", ".github/instructions/*.instructions.md"),
        is_nested=True,
        glob_fields=("paths", "applyto"),
        importing=("AGENTS.md", "CLAUDE.md", "copilot-instructions.md"),
        after_import=".,",
        serves=lambda agent: agent == "general-purpose",
    ),
    "opencode": Instructions(
        project=("AGENTS.md",),
        user=("AGENTS.md|~/.claude/CLAUDE.md",),
        project_skills=(".agents/skills", ".claude/skills", ".opencode/skills"),
        user_skills=("~/.agents/skills", "~/.claude/skills", "~/.opencode/skills", "skills"),
        fallback=("CLAUDE.md",),
        is_nested=True,
    ),
    # From its documentation; the others were observed.
    "cursor": Instructions(
        project=("AGENTS.md",),
        user=(),
        project_skills=(".agents/skills", ".claude/skills", ".cursor/skills"),
        user_skills=("~/.agents/skills", "~/.claude/skills", "skills"),
        at_root=(".cursorrules", ".cursor/rules/*.mdc"),
        glob_fields=("globs",),
    ),
}


def as_configured(client: Client, root: str) -> Instructions:
    """Give the client's files as the user's and the project's settings rename, exclude or limit them."""
    files = INSTRUCTIONS[client.name]
    match client.name:
        case "codex":
            names = texts_in(_setting(client, root, "project_doc_fallback_filenames"))
            most = _setting(client, root, "project_doc_max_bytes")
            files = files._replace(project=("|".join((*files.project, *names)),))
            return files._replace(most_bytes=most) if isinstance(most, int) else files
        case "claude":
            return files._replace(excluded=tuple(texts_in(_setting(client, root, "claudeMdExcludes"))))
        case "gemini" | "qwen" if names := texts_in(_setting(client, root, "context", "fileName")):
            # Gemini CLI adds them to its own name, and Qwen Code takes them in place of its two.
            kept = files.project if client.name == "gemini" else ()
            rules = [name for name in files.user if "*" in name]
            return files._replace(project=(*names, *kept), user=(*names, *kept, *rules))
    return files


def _setting(client: Client, root: str, *keys: str) -> Any:
    """Look up a setting. Few files name it, and only those are parsed."""
    names = ("config.toml",) if client.name == "codex" else ("settings.json", "settings.local.json")
    folders, value = (client.home(), os.path.join(root, f".{client.name}")), None
    for path in (os.path.join(folder, name) for folder in folders for name in names):
        if keys[-1] in text_of(path):
            from afterword.clients import config

            found = config.lookup(config.read_settings(path), *keys)
            value = value if found is None else found
    return value


def files_named(folder: str, name: str) -> list[str]:
    """List the files that a name from the table stands for."""
    inner, star, ending = name.partition("/*")
    if not star:
        return [path for choice in name.split("|") if os.path.isfile(path := place(folder, choice))][:1]
    walked = zip(range(_MOST_FOLDERS), os.walk(place(folder, inner)), strict=False)  # it may link to anywhere
    below = (os.path.join(top, one) for _, (top, _, names) in walked for one in names)
    return sorted(path for path in below if path.endswith(ending) and os.path.isfile(path))


def skill_folders(client: Client, root: str = "") -> list[str]:
    """List where the client finds `NAME/SKILL.md`: in this checkout, or without one, in every project.

    Folders that several clients read come first.
    """
    files = INSTRUCTIONS[client.name]
    names = files.project_skills if root else files.user_skills
    return [place(root or client.home(), name) for name in names]


def place(folder: str, name: str) -> str:
    """Find where a name from the table lies."""
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
