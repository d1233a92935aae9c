"""The commands that change memories: remember, edit, pin, unpin, forget, restore and undo."""

import os
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import click

from afterword.base.folders import variable
from afterword.capture.candidate import note_kind
from afterword.cli.common import (
    TEXT,
    current_folder,
    json_option,
    memory_id,
    note,
    opened,
    print_json,
    say,
    say_verbatim,
    words_command,
)
from afterword.cli.describe import note_seen, quoted, quoted_text, say_undone, short, where
from afterword.errors import InvalidError
from afterword.gateway import review
from afterword.gateway.protocol import Gateway, memory_from
from afterword.gateway.review import as_seen
from afterword.memory.checks import redacted_value
from afterword.memory.model import KINDS, ME, Changes, Decided, Decision, Draft, Memory, Saved
from afterword.memory.render import replace_command
from afterword.redaction.redact import has_secret
from afterword.text.clean import counted, printable
from afterword.transfer.jsonl import to_record
from afterword.workspace import names
from afterword.workspace.citations import cite, cite_again
from afterword.workspace.project import label_of
from afterword.workspace.trigger_wording import malformed, with_implied_trigger
from afterword.workspace.workspace import CURRENT, Workspace, branch_named, branches_of, folder_named, placed

_KIND = click.Choice(KINDS, case_sensitive=False)
_REDACTED = "A secret in it was replaced with [REDACTED]."
_PROPOSED = "Proposed {}\nThe approved note stands until a reviewer accepts this edit."


class _TextCommand(click.Command):
    """In `--branch "CI runs on Drone"` the words are the text, since no branch has a space in its name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for place, (word, following) in enumerate(pairwise(args)):
            if word == "--branch" and " " in following:
                args[place] = f"--branch={CURRENT}"
        return super().parse_args(ctx, args)


def _place_options(command: Callable[..., None]) -> Any:
    """Add the options that say where a note holds, for a `_TextCommand`."""
    for option in (
        click.option(
            "--path", type=TEXT, metavar="FOLDER", help="It holds in this folder of the checkout only."
        ),
        click.option(
            "--branch",
            type=TEXT,
            is_flag=False,
            flag_value=CURRENT,
            metavar="[NAME]",
            help="It holds on this branch only: by default, the one that is checked out.",
        ),
        click.option(
            "--scope",
            type=TEXT,
            metavar="SCOPE",
            help="project (all of it), global, agent:NAME, or me (no model sees it).",
        ),
        click.option(
            "--global",
            "everywhere",
            is_flag=True,
            help="It holds in all your projects; also with --scope me.",
        ),
    ):
        command = option(command)
    return command


def _trigger_options(command: Callable[..., None]) -> Any:
    for name, metavar, when in (
        ("error", "TEXT", "a tool's output holds this"),
        ("command", "COMMAND", "the agent runs this"),
        ("file", "PATH", "the agent reads or edits this file, folder or pattern"),
    ):
        meaning = f"Bring it up when {when}. Repeatable."
        command = click.option(
            f"--{name}", f"{name}s", type=TEXT, multiple=True, metavar=metavar, help=meaning
        )(command)
    return command


@words_command("text", cls=_TextCommand)
@click.option("--name", type=TEXT, default="", help="Replace the note of this name. It serves as its ID.")
@click.option("--kind", type=_KIND, metavar="KIND", help=f"{', '.join(KINDS)}; else told from the wording.")
@click.option("--topic", type=TEXT, default="", help="A few words that name the subject.")
@click.option("--pin", "pinned", is_flag=True, help="Give it to the agent at the start of every session.")
@click.option("--personal", is_flag=True, help="With a gateway: keep it for yourself, and from the team.")
@_place_options
@click.option(
    "--tag",
    "tags",
    type=TEXT,
    multiple=True,
    help="A word to find it by, not shown to the agent. Repeatable.",
)
@click.option("--cue", "cues", type=TEXT, multiple=True, help="A phrase for when it matters. Repeatable.")
@_trigger_options
@click.option("--replaces", type=TEXT, default="", metavar="ID", help="The memory that this one supersedes.")
@json_option
def remember(
    text: str,
    name: str,
    kind: str | None,
    everywhere: bool,
    scope: str | None,
    branch: str | None,
    path: str | None,
    files: tuple[str, ...],
    replaces: str,
    as_json: bool,
    **fields: Any,
) -> None:
    """Save a note. It holds in the whole project, unless you say where."""
    scope = _chosen_scope(scope, branch, path, everywhere=everywhere) or "project"
    with opened() as here:
        before = names.named(here, name, asks_team=scope != ME)
        draft = here.draft(
            redacted_value(name, text, ME if before and before.scope == ME else scope),
            "manual",
            name=name.strip(),
            kind=kind or note_kind(text),
            scope=scope,
            files=_located(files),
            replaces=replaces and names.find(here, replaces).id,
            **fields,
        )
        draft = placed(here, draft, current_folder(), branch or "", path or "")
        if everywhere and scope == ME:
            draft = draft._replace(project="", source=draft.source._replace(branch=""))
        labels = (draft.topic, *draft.tags, *draft.cues, *files, *draft.commands, *draft.errors)
        if not (name or files or draft.commands or draft.errors):
            draft = with_implied_trigger(draft, here.project.root)
        saved = here.gateway.save(draft)
        stored = memory_from(here.gateway, draft, saved)
        if before and before.id == saved.id:
            _withdraw_if_now_private(here, before, stored)
        _warn_of_malformed(draft)
        _warn_of_unknown_branch(here, draft.branch)
        if draft.pinned:
            _warn_if_no_room(here, stored)
        redacted = draft.text != text or _holds_secret(text, *labels)
        if as_json:
            outcome = {"created": saved.created, "redacted": redacted, "superseded": saved.superseded}
            similar = [{"id": other.id, "text": other.summary} for other in saved.similar]
            _print_record(stored, **outcome, similar=similar)
            return
        if saved.created:
            say(f"Saved {short(saved.id)} for {where(stored)}.")
        else:  # it may hold in more places than were asked for
            say(f"Already known as {short(saved.id)}{f', for {where(stored)}' * bool(branch or path)}.")
        if before and before.id == saved.id and before.text != stored.text:
            say_verbatim(f"It replaces {quoted(before)}")
            say("`afterword undo` takes that back.")
        if redacted:
            say(_REDACTED)
        if stored.scope != ME and (here.settings.is_beside or draft.personal):
            if went := here.whereabouts(saved):
                say(f"{went[0].upper()}{went[1:]}.")
        elif stored.private:
            say("Your team's agents get it once a reviewer approves it.")
        _explain_effects(here.gateway, saved)


@click.command(cls=_TextCommand)
@memory_id
@click.argument("new_text", type=TEXT, required=False, metavar="[TEXT]")
@click.option("--text", type=TEXT, help="The new text.")
@click.option("--name", type=TEXT, help="The new name.")
@click.option("--kind", type=_KIND, metavar="KIND", help="The new kind.")
@click.option("--topic", type=TEXT, help="The new topic.")
@_place_options
@_trigger_options
@click.option("--replaces", type=TEXT, metavar="ID", help="The memory that this one supersedes.")
@json_option
def edit(
    id: str,
    new_text: str | None,
    text: str | None,
    everywhere: bool,
    scope: str | None,
    branch: str | None,
    path: str | None,
    files: tuple[str, ...],
    commands: tuple[str, ...],
    errors: tuple[str, ...],
    replaces: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    """Change a memory. With only an ID, open its text in your editor.

    --file, --command and --error each replace their whole list; an empty value clears it. An empty
    --branch or --path lifts that limit, and `--scope project` lifts both.
    """
    if new_text is not None and text is not None:
        raise click.UsageError("Give the text once: as TEXT or with --text.")
    scope = _chosen_scope(scope, branch, path, everywhere=everywhere)
    text = text if new_text is None else new_text
    with opened() as here:
        before, replaces = names.find(here, id), replaces and names.find(here, replaces).id
        changes = moved(here, before, scope, branch, path)._replace(
            text=text, commands=commands or None, errors=errors or None, replaces=replaces or None, **fields
        )
        if everywhere and scope == ME:
            changes = changes._replace(project="")
        if files:
            changes = changes._replace(
                files=cite(changes.text or before.text, here.project.root, _located(files))
            )
        if changes == Changes():
            changes = Changes(text_from_editor(before))
        after = before if changes == Changes() else apply_edit(here, before, changes).memories[0]
        replaced = here.gateway.get(replaces) if replaces else None
    if as_json:
        _print_record(after)
    elif after.id != before.id:
        say_verbatim(_PROPOSED.format(quoted(after)))
    elif replaced and replaced.superseded_by == after.id:
        say_verbatim(f"Edited {quoted(after)}\nIt replaces {quoted(replaced)}")
        say("`afterword undo` takes that back.")
    elif replaced and replaced.id in after.conflicts:
        say_verbatim(
            f"Edited {quoted(after)}\nUntil that is approved in review, this stays: {quoted(replaced)}"
        )
    else:
        say_verbatim("Nothing was changed." if after == before else f"Edited {quoted(after)}")
        if where(after) != where(before):
            say(f"It is now for {where(after)}.")


def text_from_editor(memory: Memory) -> str | None:
    """What the user's editor makes of the text; None if it is left as it was."""
    if not (sys.stdin.isatty() or variable("VISUAL") or variable("EDITOR")):
        raise InvalidError("There is no terminal for an editor. Give the new text, --kind or --topic.")
    try:
        edited = (click.edit(memory.text + "\n", require_save=False) or "").strip()
    except UnicodeError:
        raise InvalidError("The editor did not save the text as UTF-8. Change that and try again.") from None
    return None if edited == memory.text else edited


def apply_edit(here: Workspace, memory: Memory, changes: Changes) -> Decided:
    """Save an edit, unless the memory has changed since it was read. New text cites files afresh."""
    if changes.text is not None and changes.files is None and memory.project in ("", here.project.key):
        changes = changes._replace(files=cite_again(memory, changes.text, here.project.root))
    # An agent's note holds in other projects only once it is approved, and asking for that is approval.
    action = "edit-approve" if changes.scope == "global" and memory.status == "active" else "edit"
    edited = here.gateway.decide(Decision(action, as_seen(memory), changes))
    note_seen(here.settings.folders, edited.memories)
    _withdraw_if_now_private(here, memory, edited.memories[0])
    _warn_of_malformed(edited.memories[0])
    _warn_of_unknown_branch(here, changes.branch)
    _warn_if_no_room(here, edited.memories[0])
    if _holds_secret(changes.text or "", changes.topic or ""):
        note(_REDACTED)
    return edited


def _action_command(action: str, done: str, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @memory_id
    @json_option
    def command(id: str, as_json: bool) -> None:
        with opened() as here:
            memory = here.gateway.act(names.find(here, id).id, action)
            _warn_if_no_room(here, memory)
        if as_json:
            _print_record(memory)
            return
        say_verbatim(f"{done} {quoted(memory)}")
        if action == "forget":
            say(f"Undo with `afterword restore {short(memory.id)}`.")

    return command


pin = _action_command(
    "pin", "Pinned", "Give a memory to the agent at the start of every session. That approves it."
)
unpin = _action_command("unpin", "Unpinned", "Recall a memory only when it is relevant.")
forget = _action_command("forget", "Forgot", "Stop recalling a memory, undoably.")


@click.command()
@memory_id
@click.option(
    "--wording",
    type=click.IntRange(1),
    metavar="N",
    help="Go back to this earlier wording, as `show` lists them.",
)
@json_option
def restore(id: str, wording: int | None, as_json: bool) -> None:
    """Make a forgotten, rejected, superseded or expired memory active."""
    with opened() as here:
        if wording is None:
            memory = here.gateway.act(names.find(here, id).id, "restore")
        else:
            memory = names.find(here, id)
            versions = here.gateway.versions(memory.id)
            if wording > len(versions):
                raise InvalidError(
                    f"It has {counted(len(versions), 'earlier wording')}. See `afterword show`."
                )
            memory = apply_edit(here, memory, review.wording_of(versions[wording - 1].memory)).memories[0]
    if as_json:
        _print_record(memory)
    else:
        say_verbatim(
            _PROPOSED.format(quoted(memory)) if wording and memory.edit_of else f"Restored {quoted(memory)}"
        )


@click.command()
@click.argument("decision", default="")
@json_option
def undo(decision: str, as_json: bool) -> None:
    """Take back your last decision, in any project: a save, edit, approval, rejection, pin or forget.

    Everything returns as it was or, if any of it has changed since, nothing does. Run it again to go
    further back. DECISION names another one, as in the line that tells you of a correction.
    """
    from afterword.transfer.sync import traces

    with opened() as here:
        undone = here.gateway.undo(decision)
        traces.remove_undone(here.settings.folders, undone)
    if as_json:
        print_json([to_record(one.memory) | {"undone": one.action, "erased": one.erased} for one in undone])
    else:
        say_undone(undone)


def _chosen_scope(scope: str | None, branch: str | None, path: str | None, *, everywhere: bool) -> str | None:
    if not everywhere:
        return scope
    if scope not in (None, "global", ME):
        raise click.UsageError("Give --global or --scope, not both.")
    if branch or path:
        raise InvalidError("A global note cannot be limited to a branch or folder. Choose one of them.")
    return scope or "global"


def moved(
    here: Workspace, memory: Memory, scope: str | None, branch: str | None, path: str | None
) -> Changes:
    """Work out the changes that move a note.

    A scope alone lifts both limits. A limit alone keeps the other, and brings a global note here.
    """
    if (branch or path) and memory.project not in ("", here.project.key):
        raise InvalidError(f"That note belongs to {label_of(memory.project)}. Limit it from its checkout.")
    if scope:
        branch, path = branch or "", path or ""
    elif (branch or path) and not memory.project:
        scope = {"global": "project", ME: ME}.get(memory.scope)
    comes_here = (
        scope not in (None, "global") and not memory.project and (branch or path or not memory.only_in)
    )
    return Changes(
        scope=scope,
        project=here.project.key if comes_here else None,
        branch=branch and branch_named(here, branch),
        path=path and folder_named(here, path, current_folder()),
    )


def _withdraw_if_now_private(here: Workspace, before: Memory, after: Memory) -> None:
    """Take a note that has entered the scope `me` out of the handoffs and the export that quote it."""
    if before.scope != ME == after.scope:
        from afterword.transfer.sync import traces

        traces.erase_quotations(here.settings.folders, [before])


def _warn_of_unknown_branch(here: Workspace, branch: str | None) -> None:
    """Warn, and no more: the branch may be on another machine, or yet to be made."""
    if branch and not branches_of(here).exists(branch):
        note(f"This checkout has no branch {branch}. If that was a slip, run `afterword undo`.")


def _warn_of_malformed(saved: Draft | Memory) -> None:
    for sentence in malformed(saved):
        note(sentence)


def _located(paths: Sequence[str]) -> list[str]:
    """A path that exists from the current folder means that file. Any other starts at the checkout's root."""
    return [os.path.abspath(path) if os.path.exists(path) else path for path in paths]


def _explain_effects(gateway: Gateway, saved: Saved) -> None:
    for old in saved.superseded:
        say_verbatim(f"It replaces {quoted(gateway.get(old))}")
        say(f"Keep both with `afterword restore {short(old)}`.")
    if saved.superseded and saved.decision:
        say("`afterword undo` takes all of that back.")
    for other in saved.conflicts:
        say_verbatim(f"It may contradict {quoted(gateway.get(other))}")
    if saved.conflicts:
        say("Both are kept. Choose with `afterword review`.")
    for note_like_it in saved.similar:
        say_verbatim(f"It is similar to {quoted_text(note_like_it.id, note_like_it.summary)}")
    if saved.similar:
        say(f"If it makes one outdated, run `{replace_command(saved.id)}`.")


def _warn_if_no_room(here: Workspace, memory: Memory) -> None:
    if review.has_no_room(here.gateway, memory, here.project.key, here.settings.token_budget):
        note(
            "It is pinned, but has no room in what a session starts with. "
            "Shorten it, unpin others, or raise tokenBudget."
        )


def _holds_secret(*texts: str) -> bool:
    return any(has_secret(printable(text)) for text in texts)


def _print_record(memory: Memory, **more: object) -> None:
    print_json(to_record(memory) | more)
