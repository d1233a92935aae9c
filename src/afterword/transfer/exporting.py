"""Export memories: as JSON Lines, as a Markdown document for people, or into Claude Code's memory folder."""

import contextlib
import html
import json
import os
import re
import textwrap
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from afterword.base.files import read_text, write_atomically
from afterword.base.lean import digest
from afterword.capture.candidate import topic_of
from afterword.clients import claude
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway.protocol import every
from afterword.memory import policy
from afterword.memory.model import KINDS, NOTE_KINDS, Memory, Selection
from afterword.memory.render import spelled_out
from afterword.redaction.redact import safe
from afterword.store import repair
from afterword.text.clean import counted, one_line, shorten
from afterword.text.terms import fold
from afterword.transfer import jsonl
from afterword.transfer.facts import is_missing
from afterword.transfer.importing import Progress
from afterword.transfer.readers.files import EXPORTED, EXPORTED_NAME, OVERFLOW, front_matter
from afterword.transfer.readers.notes import INDEX, export_seal, exported_id, pointed_file
from afterword.workspace import aliases
from afterword.workspace.workspace import Workspace

MAX_INDEX = (200, 25_000)  # the lines and bytes that Claude Code loads
_OUR_SHARE = (180, 22_500)  # the rest is left for the lines that Claude Code adds at the end
_HOOK = 150
_TYPES = {"preference": "feedback", "constraint": "feedback", "reference": "reference"}
#: What YAML reads as this very text without quotes.
_PLAIN = re.compile(r"(?!(?:yes|no|true|false|on|off|null)$)[^\W\d_][\w ,.;()/-]*", re.IGNORECASE)
_PARSER = MarkdownIt().disable("text_join")


class Exported(NamedTuple):
    counts: Counter[str]  # of files written, unchanged and removed
    remarks: list[str]


def json_lines(here: Workspace, *, everything: bool) -> Iterator[bytes]:
    """Yield the project's active memories, or `everything`. Then each project's first row has its aliases."""
    selection = Selection() if everything else Selection(here.project.key, ("active",))
    names: dict[str, list[str]] = {}
    if everything:
        for name, key in aliases.portable(here.settings.folders).items():
            names.setdefault(key, []).append(name)
    for memory in every(here.gateway, selection._replace(oldest_first=True)):
        yield jsonl.to_line(memory, with_project=everything, aliases=names.pop(memory.project, ()))


def write_json_lines(here: Workspace, file: str, *, everything: bool) -> int:
    """Write the file, and return its number of rows."""
    _refuse_the_store(here, file, file)
    lines = json_lines(here, everything=everything)
    first = next(lines, b"")
    if everything and os.path.isfile(file) and os.path.getsize(file):
        # The earlier export may be the last copy of what the store has lost.
        loss = repair.loss(here.settings.folders.database) if here.settings.has_own_store else ""
        if loss or not first:
            cure = "Run `afterword repair`" if loss else "Delete it first"
            cause = loss or "There are no memories to export."
            raise InvalidError(f"{cause} {file} was left as it is. {cure}, or name another file.")
    data = first + b"".join(lines)
    _write_file(file, data)
    return data.count(b"\n")


def for_reading(here: Workspace) -> list[Memory]:
    """List the project's active memories, each with its branch or folder said in its text."""
    selection = Selection(here.project.key, ("active",), oldest_first=True)
    return [spelled_out(one) for one in every(here.gateway, selection) if policy.may_reach(one, "hook")]


def write_markdown(here: Workspace, place: Path, name: str) -> int:
    """Write the document to the place that the user calls `name`, and return its number of memories."""
    _refuse_the_store(here, place, name)
    memories = for_reading(here)
    _write_file(str(place), to_markdown(here.project.label, memories).encode())
    return len(memories)


def _refuse_the_store(here: Workspace, path: Path | str, name: str) -> None:
    if os.path.realpath(path) == os.path.realpath(here.settings.folders.database):
        raise InvalidError(f"{name} is the memory store itself. Name another file.")


def _write_file(path: str, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            with open(path, "wb") as device:
                device.write(data)
        else:
            write_atomically(path, data)
    except OSError as error:
        raise AfterwordError(f"{path} cannot be written: {error.strerror}. Name another file.") from None


def to_markdown(label: str, memories: Sequence[Memory]) -> str:
    sections = [_inert(f"# Memory of {one_line(safe(label))}")]
    for kind in KINDS:
        chosen = sorted(
            (memory for memory in memories if memory.kind == kind), key=lambda memory: not memory.pinned
        )
        if chosen:
            sections += f"## {kind.capitalize()}s", "\n".join(map(_entry, chosen))
    return "\n\n".join(sections if memories else [*sections, "There are no active memories."]) + "\n"


def _entry(memory: Memory) -> str:
    details = (
        one_line(safe(memory.topic)),
        time.strftime("%Y-%m-%d", time.localtime(memory.created_at)),
        "" if memory.scope == "project" else memory.scope,
        "pinned" if memory.pinned else "",
        "" if memory.reviewed else "unreviewed",
        "external" if policy.standing(memory).is_suspect else "",
    )
    text = textwrap.indent(safe(memory.text), "  ").lstrip()
    gap = "\n  " if "\n" in text else " "  # the text may end with a code fence
    return _inert(f"- {text}{gap}*({', '.join(filter(None, details))})*")


def _inert(markdown: str) -> str:
    """Escape HTML and images. Code is left as it is, unless there is HTML beside it."""
    if "![" not in markdown and not ((set(markdown) & set("<&")) and _holds_html(markdown)):
        return markdown
    # No code span or fence may remain: it would show the escapes.
    return re.sub(r"[\\`~\[]", r"\\\g<0>", html.escape(markdown, quote=False))


def _holds_html(markdown: str) -> bool:
    tokens = (part for token in _PARSER.parse(markdown) for part in (token, *(token.children or ())))
    return any(token.type.startswith("html") or token.info == "entity" for token in tokens)


def to_claude(memories: Iterable[Memory], folder: Path, progress: Progress) -> Exported:
    """Write a project's active notes into Claude Code's memory folder.

    Each file carries its memory's id and a digest of its text, which prove that it is ours and unchanged.
    In MEMORY.md, only the lines that point to such files are ours.
    """
    if folder.exists() and not folder.is_dir():
        raise InvalidError(f"{folder} is a file. Name a folder, or none for Claude Code's own.")
    done = Exported(Counter(), [])
    index = _index_in(folder)
    before = _bytes_of(index)
    if not json.detect_encoding(before).startswith("utf-8") or b"\0" in before:
        raise InvalidError(f"{index} is not UTF-8, so Claude Code cannot load it. Save it as UTF-8.")
    with progress("Comparing", None):
        notes = {_file_name(memory): _note(memory) for memory in _chosen(memories, folder, done)}
        there = {path.name for path in folder.glob(f"{EXPORTED}*.md")}
        same = {name for name in there & notes.keys() if _is_file_with(folder / name, notes[name][0])}
        ours = same | {name for name in there - same if _was_exported(str(folder / name))}
    files, lines = {}, []
    for name, (content, line) in notes.items():
        if name in there and name not in ours:
            done.remarks.append(f"{folder / name} was changed since it was exported, and is left as it is.")
        else:
            files[name] = content
            lines.append(line)
    kept = _other_lines(before, folder, ours)
    after, unlisted = _index(kept, lines, b"\r\n" if b"\r\n" in before else b"\n", done)
    if unlisted and (OVERFLOW in ours or OVERFLOW not in there):
        files[OVERFLOW] = _sealed("", "index", "\n".join(unlisted))
    if _bytes_of(index) != before:
        raise InvalidError(f"{index} changed while it was being read. Try again.")
    if after != before:  # first, since it is the likeliest to fail or to be changed meanwhile
        _write_index(index, after)
    with progress("Exporting", len(files)) as advance:
        for name, content in files.items():
            if name not in same and not (name == OVERFLOW and _is_file_with(folder / name, content)):
                write_atomically(str(folder / name), content, durable=False)
            done.counts["unchanged" if name in same else "written"] += name != OVERFLOW
            advance(1)
    for name in ours - files.keys():
        (folder / name).unlink()
        done.counts["removed"] += name != OVERFLOW
    return done


def withdraw_from_claude(erased: Sequence[Memory] | None) -> None:
    """Remove what `to_claude` wrote of these, or of all, from the folders that Claude Code loads."""
    home = claude.CLIENT.home()
    for folder in {Path(claude.memory_folder(home, "")), *Path(home).glob("projects/*/memory")}:
        with contextlib.suppress(OSError):
            _withdraw(folder, erased)


def _withdraw(folder: Path, erased: Sequence[Memory] | None) -> None:
    names = {path.name for path in folder.glob(f"{EXPORTED}*.md")}
    if names and erased is not None:
        names.intersection_update(map(_file_name, erased))
    gone = {name for name in names if _was_exported(str(folder / name))}
    if not gone:
        return
    if before := _bytes_of(index := _index_in(folder)):
        _write_index(index, b"".join(_other_lines(before, folder, gone)))
    if OVERFLOW not in gone and _was_exported(str(folder / OVERFLOW)):
        lines = _other_lines(_bytes_of(folder / OVERFLOW), folder, gone)
        unlisted = b"".join(line for line in lines if line.startswith(b"- [")).decode().rstrip()
        write_atomically(str(folder / OVERFLOW), _sealed("", "index", unlisted))
    for name in gone:
        (folder / name).unlink()


def _chosen(memories: Iterable[Memory], folder: Path, done: Exported) -> list[Memory]:
    """Choose the notes to write, those that most deserve a line in the index first."""
    chosen, left_out = [], Counter[str]()
    for memory in memories:
        source = memory.source.file
        if memory.kind not in NOTE_KINDS or memory.scope.startswith("agent:"):
            continue
        if not policy.may_reach(memory, "client's memory"):
            left_out["not reviewed yet (see `afterword review`)"] += 1
        elif (
            source
            and Path(source).is_relative_to(folder)
            and os.path.exists(source)
            and not _was_exported(source)
        ):
            left_out["imported from this folder"] += 1
        else:
            chosen.append(memory)
    done.remarks.extend(f"{counted(count, 'note')} left out: {why}." for why, count in left_out.items())
    return sorted(
        chosen,
        key=lambda note: (not note.pinned, _TYPES.get(note.kind) != "feedback", -note.created_at, note.id),
    )


def _is_file_with(path: Path, content: bytes) -> bool:
    return path.is_file() and not path.is_symlink() and path.read_bytes() == content


def _was_exported(path: str) -> bool:
    """Tell whether we wrote the file, and nobody has changed its text."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and not os.path.islink(path):
            return bool(exported_id(*front_matter(read_text(path))))
    return False


def _index_in(folder: Path) -> Path:
    return next((path for path in folder.glob("*") if path.name.lower() == INDEX.lower()), folder / INDEX)


def _write_index(index: Path, content: bytes) -> None:
    write_atomically(str(index), content, mode=index.stat().st_mode & 0o777 if index.exists() else 0o600)


def _other_lines(index: bytes, folder: Path, ours: set[str]) -> list[bytes]:
    """Leave out the lines that point to these files, or to an exported one that has been deleted."""
    lines = index.splitlines(keepends=True)
    names = (pointed_file(line.decode("utf-8-sig", "replace").removeprefix("- ")) for line in lines)
    return [
        line
        for line, name in zip(lines, names, strict=True)
        if name not in ours and not (EXPORTED_NAME.fullmatch(name) and is_missing(folder / name))
    ]


def _index(kept: list[bytes], lines: list[str], newline: bytes, done: Exported) -> tuple[bytes, list[str]]:
    """Return the new index, and the lines that it has no room for."""
    if kept and lines and not kept[-1].endswith((b"\n", b"\r")):
        kept[-1] += newline
    added = [line.encode() + newline for line in lines]
    if not added or _fits(kept + added, _OUR_SHARE):
        return b"".join(kept + added), []
    last = (
        _index_line("More notes from Afterword", OVERFLOW, "those that have no room here").encode() + newline
    )
    count = next(
        count for count in range(len(added)) if not _fits([*kept, *added[: count + 1], last], _OUR_SHARE)
    )
    index = [*kept, *added[:count], last]
    has_room = _fits(index, MAX_INDEX)
    pointer = "which it points to" if has_room else "which it has no room to point to"
    done.remarks.append(
        f"{INDEX} is full: {counted(len(lines) - count, 'note')} went into {OVERFLOW}, {pointer}."
    )
    return b"".join(index if has_room else kept), lines[count:]


def _fits(lines: list[bytes], limits: tuple[int, int]) -> bool:
    return len(lines) <= limits[0] and sum(map(len, lines)) <= limits[1]


def _index_line(title: str, name: str, summary: str) -> str:
    return f"- [{re.sub(r'[][()]', '', one_line(title))}]({name}) — {summary}"


def _file_name(memory: Memory) -> str:
    # Not from the topic, which can be edited, nor from the id itself, which a gateway chooses.
    return f"{EXPORTED}{digest(memory.id)[:12]}.md"


def _note(memory: Memory) -> tuple[bytes, str]:
    """Write a memory's file, and its line for the index. `yaml.dump` would take ten times as long."""
    text = safe(memory.text)
    topic, summary = safe(memory.topic) or topic_of(text) or memory.kind, shorten(one_line(text), _HOOK)
    name = "-".join(re.findall(r"\w+", fold(topic))) or memory.kind
    fields = (
        f"name: {_scalar(name)}\ndescription: {_scalar(summary)}\n"
        f"metadata:\n  type: {_TYPES.get(memory.kind, 'project')}\n"
        f"modified: {_scalar(jsonl.iso_time(memory.created_at) or '')}\n"
    )
    return _sealed(fields, memory.id, text), _index_line(topic, _file_name(memory), summary)


def _sealed(fields: str, id: str, body: str) -> bytes:
    return f"---\n{fields}afterword: {_scalar(f'{id} {export_seal(body)}')}\n---\n\n{body}\n".encode()


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else "'" + one_line(text).replace("'", "''") + "'"


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
