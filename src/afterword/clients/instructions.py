"""Which instruction files each client loads, and where it finds skills."""

import os

from afterword.base.lean import NamedTuple
from afterword.clients.client import Client


class Instructions(NamedTuple):
    """One client's files. "A|B" is the first of the two that exists, and "rules/" every file below there."""

    project: tuple[str, ...]  # in each folder from the checkout's root to the working folder
    user: tuple[str, ...]  # from the client's home, or from "~"
    project_skills: tuple[str, ...]  # folders of `NAME/SKILL.md`, from the checkout's root
    user_skills: tuple[str, ...]  # from the client's home, or from "~"


INSTRUCTIONS = {
    "codex": Instructions(
        project=("AGENTS.override.md|AGENTS.md",),
        user=("AGENTS.override.md|AGENTS.md",),
        project_skills=(".agents/skills", ".codex/skills"),
        user_skills=("~/.agents/skills", "skills"),
    ),
    "claude": Instructions(
        project=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/"),
        user=("CLAUDE.md", "rules/"),
        project_skills=(".claude/skills",),
        user_skills=("skills",),
    ),
    "gemini": Instructions(
        project=("GEMINI.md",),
        user=("GEMINI.md",),
        project_skills=(".agents/skills", ".gemini/skills"),
        user_skills=("~/.agents/skills", "skills"),
    ),
    "qwen": Instructions(
        project=("QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md", ".qwen/rules/"),
        user=("QWEN.md", "AGENTS.md", "rules/"),
        project_skills=(".agents/skills", ".qwen/skills"),
        user_skills=("~/.agents/skills", "skills"),
    ),
    "copilot": Instructions(
        project=(
            "AGENTS.md",
            "CLAUDE.md",
            "GEMINI.md",
            ".claude/rules/",
            ".github/copilot-instructions.md",
            ".github/instructions/",
        ),
        user=("copilot-instructions.md", "instructions/"),
        project_skills=(".agents/skills", ".claude/skills", ".github/skills"),
        user_skills=("~/.agents/skills", "skills"),
    ),
    "opencode": Instructions(
        project=("AGENTS.md",),
        user=("AGENTS.md|~/.claude/CLAUDE.md",),
        project_skills=(".agents/skills", ".claude/skills", ".opencode/skills"),
        user_skills=("~/.agents/skills", "~/.claude/skills", "~/.opencode/skills", "skills"),
    ),
    # From its documentation; the others were observed.
    "cursor": Instructions(
        project=("AGENTS.md", ".cursorrules", ".cursor/rules/"),
        user=(),
        project_skills=(".agents/skills", ".claude/skills", ".cursor/skills"),
        user_skills=("~/.agents/skills", "~/.claude/skills", "skills"),
    ),
}


def skill_folders(client: Client, root: str = "") -> list[str]:
    """List where the client finds `NAME/SKILL.md`: in this checkout, or without one, in every project.

    Folders that several clients read come first.
    """
    files = INSTRUCTIONS[client.name]
    names = files.project_skills if root else files.user_skills
    return [_path(root or client.home(), name) for name in names]


def _path(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
