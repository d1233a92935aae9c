"""What changes memories: the buttons, and the form that adds or edits one.

Each is one decision, about the revisions that the reviewer saw. A refused form comes back as it was typed.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams
from starlette.responses import Response

from afterword.base.lean import digest
from afterword.errors import AfterwordError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway import review
from afterword.gateway.protocol import memory_from
from afterword.gateway.review import related
from afterword.memory import model, policy
from afterword.memory.model import Changes, Citation, Decided, Decision, Draft, Memory
from afterword.server.web.visit import BAD_FORM, PAGE_SIZE, Visit, items_in, parse_item, redirect, status_code
from afterword.transfer.sync import traces
from afterword.workspace.workspace import branch_named, folder_named

ACTIONS = {*model.ACTIONS, "replace"} - {"ask-forget"}  # which is an agent's
REFUSALS = (ConflictError, InvalidError, NotFoundError, RefusedError)
_RETIRED_NAMED = 3


_COLLISION = "Someone changed this memory while you were editing, so yours is not saved."


class Fields(NamedTuple):
    """A memory as the form holds it. A list has one item to a line."""

    text: str = ""
    kind: str = "fact"
    topic: str = ""
    tags: str = ""
    cues: str = ""
    files: str = ""
    commands: str = ""
    errors: str = ""
    project: str = ""  # empty: all of them
    agent: str = ""
    branch: str = ""
    path: str = ""


def act(visit: Visit) -> Response:
    action, items = visit.form.get("action", ""), items_in(visit.form, "item")
    if action not in ACTIONS:
        raise InvalidError(BAD_FORM)
    if not items:
        raise InvalidError("Nothing was selected. Tick the memories first.")
    return _decide(visit, Decision(action, items, beside=items_in(visit.form, "beside")))


def resolve(visit: Visit) -> Response:
    keep = visit.form.get("keep")
    if keep not in ("newer", "older", "both"):
        raise InvalidError(BAD_FORM)
    newer, older = (parse_item(visit.form.get(side, "")) for side in ("newer", "older"))
    items = (older, newer) if keep == "older" else (newer, older)
    return _decide(visit, Decision("keep-both" if keep == "both" else "replace", items), f"keep-{keep}")


def undo(visit: Visit) -> Response:
    if not (decision := visit.form.get("decision")):  # the gateway would take back the last, whichever it is
        raise InvalidError(BAD_FORM)
    undone = visit.gateway.undo(decision)
    if visit.site.is_local:
        traces.remove_undone(visit.settings.folders, undone)
    if any(one.erased and visit.memory_path(one.memory.id) in visit.back() for one in undone):
        return redirect(visit.link("/memories", done="undo"))
    return redirect(visit.back(done="undo", at=undone[0].memory.id if undone else ""))


def show_new(visit: Visit) -> Response:
    return _show_editor(visit, Fields(project=visit.project))


def show_new_as_typed(visit: Visit) -> Response:
    return _show_editor(visit, Fields()._replace(**_typed(visit.form)))


def add(visit: Visit) -> Response:
    fields = Fields()._replace(**_typed(visit.form))
    try:
        if "project" not in visit.form:
            raise InvalidError("Choose where it holds.")
        draft = Draft(**_values(_placed(visit, fields, Fields()), Memory("")), pinned="pinned" in visit.form)
        saved = visit.gateway.save(draft)
    except (ConflictError, InvalidError, RefusedError) as error:
        return _show_editor(visit, fields, error=error)
    done = _who_gets(memory_from(visit.gateway, draft, saved)) if saved.created else "known"
    return redirect(visit.memory_link(saved.id, **_notice(done, saved.decision, saved.superseded)))


def show_edit(visit: Visit) -> Response:
    memory = visit.gateway.get(visit.request.path_params["id"])
    return _show_editor(visit, _stored(memory), memory)


def show_edit_as_typed(visit: Visit, error: AfterwordError | None = None) -> Response:
    """Show the form with the latest revision, and so with that one's fields, except those typed in."""
    seen = parse_item(visit.form.get("item", ""))
    latest = visit.gateway.get(seen.id)
    fields, is_stale = _stored(latest)._replace(**_touched(visit.form)), latest.revision != seen.revision
    return _show_editor(visit, fields, latest, ConflictError(_COLLISION) if is_stale else error, is_stale)


def edit(visit: Visit) -> Response:
    form, seen = visit.form, parse_item(visit.form.get("item", ""))
    memory = visit.gateway.get(seen.id)
    action = "edit-approve" if "approve" in form else "edit"
    try:
        stored = _stored(memory)
        old = _values(stored, memory)
        new = _values(_placed(visit, stored._replace(**_touched(form)), stored), memory)
        changes = Changes(**{name: value for name, value in new.items() if value != old[name]})
        decision = Decision(action, (seen,), changes, items_in(form, "beside"))
        decided = visit.gateway.decide(decision)
    except (ConflictError, InvalidError, RefusedError) as error:
        return show_edit_as_typed(visit, error)
    after = decided.memories[0]
    if action == "edit-approve":
        done = "disputed" if policy.is_waiting(after) and after.conflicts else "approve"
    else:
        done = "same" if changes == Changes() else "edit"
    retired = [other.id for other in decided.retired]
    report = _notice(_outcome(decision, decided, done), decided.id, retired)
    return redirect(visit.back(visit.memory_path(seen.id), **report))


def restore_wording(visit: Visit) -> Response:
    seen = parse_item(visit.form.get("item", ""))
    for version in visit.gateway.versions(seen.id):
        if str(version.memory.revision) == visit.form.get("revision"):
            return _decide(visit, Decision("edit", (seen,), review.wording_of(version.memory)), "wording")
    raise ConflictError("That wording is no longer among the earlier ones. Reload the memory's page.")


def _decide(visit: Visit, decision: Decision, done: str = "") -> Response:
    try:
        decided = visit.gateway.decide(decision)
    except REFUSALS as error:
        return _report(visit, decision, error)
    done = _outcome(decision, decided, done or decision.action)
    retired = (*decided.memories[1:], *decided.retired) if done == "replace" else decided.retired
    fields = _notice(done, decided.id, [memory.id for memory in retired])
    return redirect(visit.back(**fields, count=len(decided.memories)))


def _notice(done: str, decision: str, retired: Sequence[str]) -> dict[str, Any]:
    """Give the fields of an address that report a decision."""
    named, others = retired[:_RETIRED_NAMED], retired[_RETIRED_NAMED:]
    return {"done": done, "undo": decision, "retired": named, "others": len(others)}


def _outcome(decision: Decision, decided: Decided, done: str) -> str:
    """Name what happened, where that is not `done`: on a request to forget, approving forgets."""
    statuses = {memory.status for memory in decided.memories}
    if done == "approve" and statuses == {"forgotten"}:
        return "forget"
    if done == "reject" and all(map(policy.is_live, decided.memories)):
        return "keep"
    if done == "approve" and statuses == {"superseded"}:
        return "merge"
    if not decided.memories[0].id.startswith(decision.items[0].id):  # a note for its edit, or the reverse
        return "propose" if decided.memories[0].edit_of else "accept"
    return done


def _report(visit: Visit, decision: Decision, error: AfterwordError) -> Response:
    seen = dict((*decision.items, *decision.beside))
    now = related(visit.gateway, seen) if isinstance(error, ConflictError) else []
    changed = [memory for memory in now if memory.revision != seen.get(memory.id)]
    code = status_code(error)
    return visit.show("unchanged", code, code=code, error=error, changed=changed[:PAGE_SIZE])


def _who_gets(memory: Memory) -> str:
    if memory.edit_of:
        return "propose"
    return "add-unshared" if memory.private else "add-own" if memory.author and not memory.project else "add"


def _show_editor(
    visit: Visit,
    fields: Fields,
    memory: Memory | None = None,
    error: AfterwordError | None = None,
    is_stale: bool = False,
) -> Response:
    stored = _stored(memory)._asdict() if memory else {}
    return visit.show(
        "editor",
        status_code(error) if error else 200,
        fields=fields,
        memory=memory,
        error=error,
        is_stale=is_stale,
        stored=stored,
        marks={name: _mark(value) for name, value in stored.items()},
    )


def _mark(value: str) -> str:
    """Hash what a field held when the form was shown, to tell later whether it was typed in."""
    return digest(value)[:16]


def _stored(memory: Memory) -> Fields:
    lists = (memory.tags, memory.cues, [file.path for file in memory.files], memory.commands, memory.errors)
    agent = memory.scope.partition("agent:")[2]
    place = (memory.project, agent, memory.branch, memory.path)
    return Fields._make((memory.text, memory.kind, memory.topic, *map("\n".join, lists), *place))


def _typed(form: QueryParams) -> dict[str, str]:
    return {name: form[name].replace("\r\n", "\n").strip() for name in Fields._fields if name in form}


def _touched(form: QueryParams) -> dict[str, str]:
    return {name: value for name, value in _typed(form).items() if form.get(f"was-{name}") != _mark(value)}


def _placed(visit: Visit, fields: Fields, before: Fields) -> Fields:
    """Normalise and check a branch or folder that was typed in. A stored one may be gone, and stays."""
    here = visit.checkout(fields.project)
    if fields.branch != before.branch:
        fields = fields._replace(branch=branch_named(here, fields.branch))
    if (fields.project, fields.path) != (before.project, before.path):
        fields = fields._replace(path=folder_named(here, fields.path, here.project.root if here else ""))
    return fields


def _values(fields: Fields, stored: Memory) -> dict[str, Any]:
    """Convert the fields to what a draft or an edit takes. No choice of project ends the scope `me`."""
    values: dict[str, Any] = fields._asdict()
    for name in ("tags", "cues", "files", "commands", "errors"):
        values[name] = tuple(filter(None, map(str.strip, values[name].splitlines())))
    # The page cannot see the checkout, so only a file that the memory already cites has a digest.
    values["files"] = tuple(Citation(path, dict(stored.files).get(path, "")) for path in values["files"])
    agent = values.pop("agent")
    usual = model.ME if stored.scope == model.ME else "project" if fields.project else "global"
    values["scope"] = f"agent:{agent}" if agent else usual
    if not (fields.project or agent) and (fields.branch or fields.path):
        raise InvalidError(
            "A note for all projects has no branch or folder. Clear those, or choose a project."
        )
    return values
