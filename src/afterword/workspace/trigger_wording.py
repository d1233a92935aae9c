"""Triggers as people and agents write them: what is wrong with one, and which one a rule's text implies."""

import os
import re

from afterword.base.lean import Iterator
from afterword.memory.model import MAX_NAME, Citation, Draft, Memory
from afterword.memory.policy import is_rule
from afterword.redaction.redact import MARK, safe
from afterword.text.clean import one_line, shorten
from afterword.workspace import patterns
from afterword.workspace.citations import cite
from afterword.workspace.trigger_keys import keys_of_command_trigger, keys_of_error

_QUOTED = 60
_SPAN = r"`+([^`]+)`+"
_PATH = r"[^\s=:]*[/.*][^\s=:]*(?<![)])"
_COMMAND = r"(?:\w+=\S* )*(?:\./)?[a-z][\w./+-]*(?: .*)?"


def malformed(note: Draft | Memory, *, may_quote: bool = True) -> list[str]:
    """Say, in a sentence for each, which of a note's triggers cannot work as written, and why.

    Without `may_quote`, each is a fixed phrase, which may be kept in the state folder.
    """
    faults = [
        *(("file", file.path, _fault_of_file(file)) for file in note.files),
        *(("command", command, _fault_of_command(command)) for command in note.commands),
        *(("error", error, "" if keys_of_error(error) else "it has no words") for error in note.errors),
    ]
    return [
        f"The {field} trigger `{shorten(one_line(safe(trigger)), _QUOTED)}` is malformed: {fault}."
        if may_quote
        else f"one of its {field} triggers is malformed: {fault}"
        for field, trigger, fault in faults
        if fault and trigger.strip()
    ]


def _fault_of_file(file: Citation) -> str:
    if file.digest:  # there is such a file
        return ""
    path, names = file.path, file.path.split("/")
    if path.count("{") != path.count("}"):
        return "its braces do not pair up"
    if any("[" in name and not patterns.class_end(name, name.rindex("[")) for name in names):
        return "a `[` is not closed"
    if len(patterns.expanded(path)) > patterns.MOST_EXPANDED:
        return f"its braces make more than {patterns.MOST_EXPANDED} patterns"
    if path.startswith("!"):
        return "`!` cannot leave files out; name those that count"
    if re.search(r"^\^|\$$|\||[?*+@!]\(|\[:\w+:\]|\{\w+\.\.\w+\}", path):
        return "a pattern has only `*`, `**`, `?`, `[a-z]` and `{a,b}`"
    if re.search(r"<.*>|…", path) or "..." in names:
        return "write `*` for any name, and `**` for any folders"
    if ".." in names or set(names) <= {"", "."}:
        return "give a path inside the checkout, or an absolute one"
    return ""


def _fault_of_command(command: str) -> str:
    keys = keys_of_command_trigger(command)
    if not keys or "*" in keys[0].split()[1]:
        return "it must start with the name of a program"
    if re.search(r"(?:^|\s)[^\s'\"]*(?:\w\|\w|\{\S*,\S*\})", command):
        return "give each alternative as a command of its own"
    if re.search(r"[:.]\*\)?$|^\w+\(", command):
        return "give only how the command starts, such as `git push`"
    return ""


def with_implied_trigger(draft: Draft, root: str) -> Draft:
    """Give a rule the one command or path that it names: "Never run `make clean`"."""
    named = {" ".join(span.split()) for span in re.findall(_SPAN, draft.text)}
    named.update(_bare_paths(draft.text, root))
    if not is_rule(draft) or draft.commands or draft.errors or len(named) != 1:
        return draft
    name = named.pop()
    if len(name) > MAX_NAME or safe(name) != name or MARK in name:
        return draft
    is_path = re.fullmatch(_PATH, name) or os.path.isdir(os.path.join(root, name))
    is_command = re.fullmatch(_COMMAND, name) and (not is_path or name.startswith("./"))
    implied = draft._replace(
        files=draft.files or cite("", root, [name] if is_path else []), commands=(name,) if is_command else ()
    )
    return draft if malformed(implied) else implied


def _bare_paths(text: str, root: str) -> Iterator[str]:
    """Find the words outside code that are paths: `dist/`, `*.lock` or `db/schema.sql`, but not `CI/CD`."""
    for word in re.sub(_SPAN, " ", text).split():
        word = word.lstrip("\"'“(").rstrip("\"'”).,;:!?。")
        has_shape = re.search(r"/$|\*[./]\w|/\*|/.*\.[a-z]\w*$", word) and "://" not in word
        if has_shape or ("/" in word and os.path.isdir(os.path.join(root, word))):
            yield word
