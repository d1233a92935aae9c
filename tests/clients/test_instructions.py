"""In each real client, the model is sent each rule once: by the client, or else by a hook."""

import json

import pytest

from tests.clients import needs_clients
from tests.clients.support import turn
from tests.transfer.sources import bring, claude_folder, write

pytestmark = needs_clients

FILES = [
    "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/a.md", "GEMINI.md",
    "QWEN.md", ".qwen/rules/a.md", ".github/copilot-instructions.md", "docs/imported.md",
    ".github/instructions/a.instructions.md", ".cursor/rules/a.mdc", ".clinerules", "memory-bank/progress.md",
    "~/.codex/AGENTS.md", "~/.claude/CLAUDE.md", "~/.claude/rules/a.md", "~/.gemini/GEMINI.md",
    "~/.qwen/QWEN.md", "~/.copilot/copilot-instructions.md", "~/.config/opencode/AGENTS.md",
]  # fmt: skip
READS = {
    "codex": ("exec_command", "cmd", "cat "),
    "claude": ("Read", "file_path", ""),
    "gemini": ("read_file", "file_path", ""),
    "qwen": ("read_file", "file_path", ""),
    "copilot": ("view", "path", ""),
    "opencode": ("read", "filePath", ""),
}


def counts(result, marks):
    """How often the model's last request holds each mark. A request for a title offers no tools."""
    sent = [json.dumps(one["body"]) for one in result["requests"] if one["body"].get("tools")][-1]
    return {name: sent.count(f"Always feed the {mark} first") for name, mark in marks.items()}


@pytest.mark.parametrize("client", READS)
def test_each_rule_is_sent_once(box, client):
    box.git("init", "-q")
    box.cli("install", "--harness", client)
    box.configure(tokenBudget=2_000, receipts=False)
    names = [*FILES, "typed", "deleted", "index", "topic", "nested", "globs"]
    marks = {name: f"okapi{number}x" for number, name in enumerate(names)}
    rule = {name: f"- Always feed the {mark} first.\n" for name, mark in marks.items()}
    for name in FILES:
        path = box.home / name[2:] if name[0] == "~" else box.project / name
        write(path, f"# Rules\n\n## Animals\n\n{rule[name]}")
    own = box.project / {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(client, "AGENTS.md")
    write(box.project / "src" / own.name, rule["nested"])
    write(own, own.read_text() + rule["deleted"] + "\n@docs/imported.md\n")
    write(box.project / ".cursor/rules/py.mdc", f"---\nglobs: src/a.py\n---\n{rule['nested']}")
    write(box.project / ".claude/rules/py.md", f"---\npaths:\n  - 'src/**'\n---\n{rule['globs']}")
    write(claude_folder(box) / "MEMORY.md", rule["index"] + "- [Zoo](zoo.md) — whom to feed\n")
    write(claude_folder(box) / "zoo.md", rule["topic"])
    bring(box, "rules")
    bring(box, "claude")
    box.cli("review", "approve", *(row["id"] for row in box.json("list", "--status", "pending")))
    write(own, own.read_text().replace(rule["deleted"], rule["typed"]))
    box.cli("remember", rule["typed"][2:], "--kind", "constraint")
    write(box.project / "src/a.py", "")

    tool, key, command = READS[client]
    read = {"name": tool, "input": {key: f"{command}{box.project / 'src/a.py'}"}}
    result = turn(box, client, "What is in that module?", calls=[read])
    assert counts(result, marks) == dict.fromkeys(marks, 1)


def test_a_subagent_of_claude_gets_its_own_memory_once(box):
    box.cli("install", "--harness", "claude")
    marks = {"own": "okapi", "project": "tapir"}
    write(
        box.project / ".claude/agents/keeper.md",
        "---\nname: keeper\ndescription: Feeds\nmemory: project\n---\nFeed.",
    )
    write(box.project / ".claude/agent-memory/keeper/MEMORY.md", "- Always feed the okapi first.\n")
    write(box.project / "AGENTS.md", "- Always feed the tapir first.\n")
    box.cli("remember", "Always feed the okapi first.", "--scope", "agent:keeper")
    box.cli("remember", "Always feed the tapir first.", "--pin")
    task = {"description": "feed", "prompt": "Look", "subagent_type": "keeper", "run_in_background": False}
    result = turn(box, "claude", "Hello there", calls=[{"name": "Agent", "input": task}])
    subagents = {
        "requests": [one for one in result["requests"] if "Feed." in json.dumps(one["body"]["system"])]
    }
    assert counts(subagents, marks) == {"own": 1, "project": 1}
