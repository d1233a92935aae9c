"""Codex's memories. One store serves all projects and a model writes most of it, so everything is pending."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from afterword.harnesses.codex.hooks import HARNESS
from afterword.interop.facts import EVERYWHERE, Fact, Findings, Placing, seconds
from afterword.interop.markdown import Item, items
from afterword.interop.notes import Note, notes_in
from afterword.settings.load import Settings
from afterword.text.clean import counted
from afterword.workspace.project import Project, identify

_STORES = ("memories", "memories_v2")
_DISTILLED = ("memory.md", "memory_summary.md")
_WORKING = ("raw_memories.md", "rollout_summaries", "phase2_workspace_diff.md")
# Sections that only tell Codex where to look.
_ROUTING = ("rollout_summary_files", "keywords", "what's in memory", "what’s in memory")
_BOOKKEEPING = re.compile(
    r"v\d+$|(?:scope|applies_to|updated_at|cwd|thread_id|rollout_path|rollout_summary_file|git_branch|keywords"
    r"|task|task_group|task_outcome):.*",
    re.IGNORECASE,
)
_SECTION_KINDS = {
    "preference": "preference",
    "failures": "pattern",
    "tips": "pattern",
    "references": "reference",
}


def read(settings: Settings, project: Project, path: Path | None) -> Findings:
    found = Findings()
    stores = [(path or Path(HARNESS.home())) / name for name in _STORES]
    for store in stores if path is None or any(map(Path.is_dir, stores)) else [path]:
        notes = list(notes_in(store, project, found))
        is_distilled = any(note.path.name.lower() == _DISTILLED[0] and items(note.body) for note in notes)
        left_out = []
        for note in notes:
            parts = [part.lower() for part in note.path.relative_to(store).parts]
            if (
                parts[:1] == ["skills"]
                or (parts[:1] == ["extensions"] and "notes" not in parts)
                or (is_distilled and not set(parts).isdisjoint(_WORKING))
            ):
                left_out.append(note)
            elif note.path.parent.name == "notes":
                found.facts += ((fact, EVERYWHERE) for fact in _requested(note, found))
            else:
                found.facts += _generated(note, settings)
        if left_out:
            found.remarks.append(
                f"{store}: {counted(len(left_out), 'file')} left out: skills, extensions' instructions, "
                "and raw material that MEMORY.md sums up. To import one, give it as the path."
            )
    return found


def _requested(note: Note, found: Findings) -> Iterator[Fact]:
    """A note that the user asked for, named `<timestamp>-<slug>.md`."""
    named = re.match(r"(\d{4}-\d\d-\d\d)[T_-](\d\d)-?(\d\d)-?(\d\d)Z?-?(.*)", note.path.stem)
    fact = note.whole()
    if not fact.text:
        found.fail(note.path, "it is empty")
    elif named:
        at = seconds("{}T{}:{}:{}".format(*named.groups()))
        yield fact._replace(at=at or fact.at, topic=fact.topic or named[5].replace("-", " "))
    else:
        yield fact


def _generated(note: Note, settings: Settings) -> Iterator[tuple[Fact, Placing]]:
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in items(note.body):
        groups[next(filter(_opens_group, item.headings), "")].append(item)
    for title, group in groups.items():
        text = "\n".join(item.text for item in group)
        placing = _placing(text, settings)
        at = max(map(seconds, re.findall(r"updated_at[=:] ?([\w:.+-]+)", text)), default=0)
        for item in group:
            lines = [line for line in item.text.split("\n") if item.is_listed or not _BOOKKEEPING.match(line)]
            body = re.sub(r" ?\[Task \d+\]", "", "\n".join(lines)).strip()
            if body and not any(heading.lower() in _ROUTING for heading in item.headings):
                section = item.headings[-1].lower() if item.headings else ""
                kind = next((kind for word, kind in _SECTION_KINDS.items() if word in section), "")
                # Codex's own section titles, such as "Failures and how to do differently", are no topic.
                fact = note.part(item._replace(text=body, headings=() if kind or title else item.headings))
                topic = title.partition(":")[2].strip() or fact.topic
                yield fact._replace(kind=kind, topic=topic, at=at or fact.at), placing


def _opens_group(heading: str) -> bool:
    return heading.lower().startswith(("task group", "thread "))


def _placing(text: str, settings: Settings) -> Placing:
    """A group of facts about one folder of this machine stays with that folder's project."""
    named = re.search(r"^(?:applies_to: *cwd=|cwd: *)([^;\n]+)", text, re.IGNORECASE | re.MULTILINE)
    folder = os.path.expanduser(named[1].strip(" `\"'")) if named else ""
    if os.path.isabs(folder) and os.path.isdir(folder):
        return Placing(identify(folder, settings, record=False).key)
    return EVERYWHERE
