"""What the tools answer."""

import time
from collections.abc import Sequence

from afterword.base.program import named
from afterword.memory import render
from afterword.memory.model import SHORT_ID, Draft, Memory, Saved
from afterword.redaction.redact import safe
from afterword.workspace.citations import check
from afterword.workspace.trigger_wording import malformed
from afterword.workspace.workspace import Workspace, branches_of


def framed(memories: Sequence[Memory], here: Workspace) -> str:
    """The memories as a hook would inject them, marked as untrusted. Empty if there are none."""
    now, ordered = int(time.time()), render.newer_first(memories)
    is_beside, branches = here.settings.is_beside, branches_of(here)
    results = [render.recalled(one, ordered)._replace(team=is_beside and bool(one.author)) for one in ordered]
    lines = [
        render.entry(one, now, check(one.files, here.project.root), branches.label(one)) for one in results
    ]
    gaps = [f"The {store} memory is out of reach, and left out." for store in here.troubles]
    return "\n".join([render.frame(lines), *gaps] if lines else gaps)


def saved_text(draft: Draft, saved: Saved, *, had_secret: bool) -> str:
    id = saved.id[:SHORT_ID]
    if saved.status not in ("active", "pending"):
        return f"Not saved: this fact was already {saved.status}, and only the user can bring it back."
    sentences = [
        f"Saved {id}." if saved.created else f"Already known as {id}, which keeps any new cues and triggers."
    ]
    if saved.created and (limit := render.limit(draft.branch, draft.path)):
        sentences.append(f"It is for use {safe(limit)}.")
    if saved.status == "pending":
        sentences.append("It is recalled once the user approves it in `afterword review`.")
    if saved.created and draft.scope == "global":
        sentences.append("It holds in other projects once the user approves it.")
    if saved.superseded:
        old = saved.superseded[0][:SHORT_ID]
        sentences.append(f"It replaces {old}; the user can undo that with `afterword restore {old}`.")
    elif saved.created and draft.replaces and (draft.branch or draft.path) and not saved.conflicts:
        sentences.append(f"{draft.replaces[:SHORT_ID]} stays.")
    elif draft.replaces and (saved.created or draft.replaces in saved.conflicts):
        sentences.append(f"{draft.replaces[:SHORT_ID]} stays until the user approves this in review.")
    if others := [other[:SHORT_ID] for other in saved.conflicts if other != draft.replaces]:
        sentences.append(f"It may contradict {', '.join(others)}; the user will choose in review.")
    sentences += malformed(draft)
    if had_secret:
        sentences.append("A secret in it was replaced with [REDACTED].")
    if not (entries := render.similar_entries(saved.similar, render.SIMILAR_TOKENS, int(time.time()))):
        return named(" ".join(sentences))
    sentences.append(
        "These notes are similar, and stay. If yours makes one outdated, save yours again with `replaces`."
    )
    return named(" ".join(sentences)) + "\n" + render.frame(entries.values())


def forgotten_text(memory: Memory) -> str:
    id = memory.id[:SHORT_ID]
    if memory.status == "forgotten":
        return named(f"Forgot {id}. The user can undo it with `afterword restore {id}`.")
    return named(f"{id} is not forgotten yet: the user must confirm it in `afterword review`.")
