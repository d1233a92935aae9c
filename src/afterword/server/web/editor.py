"""Adding and editing a memory. A refused form comes back with what was typed."""

from typing import Any, NamedTuple

from starlette.datastructures import QueryParams
from starlette.responses import Response

from afterword.base.lean import digest
from afterword.errors import AfterwordError, ConflictError, InvalidError, RefusedError
from afterword.gateway import review
from afterword.gateway.protocol import memory_from
from afterword.memory import policy
from afterword.memory.model import Changes, Citation, Decision, Draft, Memory
from afterword.server.web import actions
from afterword.server.web.items import items_in, parse_item
from afterword.server.web.visit import Visit, redirect, status_code

_COLLISION = "Someone changed this memory while you were editing, so yours is not saved."


class Fields(NamedTuple):
    """As the form holds them. A list has one item to a line."""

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


def show_new(visit: Visit) -> Response:
    return _show(visit, Fields(project=visit.project))


def add(visit: Visit) -> Response:
    fields = Fields()._replace(**_typed(visit.form))
    try:
        if "project" not in visit.form:
            raise InvalidError("Choose where it holds.")
        draft = Draft(**_values(fields), pinned="pinned" in visit.form)
        saved = visit.gateway.save(draft)
    except (ConflictError, InvalidError, RefusedError) as error:
        return _show(visit, fields, error=error)
    done = _who_gets(memory_from(visit.gateway, draft, saved)) if saved.created else "known"
    return redirect(visit.memory_link(saved.id, **actions.notice(done, saved.decision, saved.superseded)))


def show_edit(visit: Visit) -> Response:
    memory = visit.gateway.get(visit.request.path_params["id"])
    return _show(visit, _stored(memory), memory)


def edit(visit: Visit) -> Response:
    form, seen = visit.form, parse_item(visit.form.get("item", ""))
    memory = visit.gateway.get(seen.id)
    touched = {name: value for name, value in _typed(form).items() if form.get(f"was-{name}") != _mark(value)}
    action = "edit-approve" if "approve" in form else "edit"
    try:
        old = _values(_stored(memory), memory.files)
        new = _values(_stored(memory)._replace(**touched), memory.files)
        changes = Changes(**{name: value for name, value in new.items() if value != old[name]})
        decision = Decision(action, (seen,), changes, items_in(form, "beside"))
        decided = visit.gateway.decide(decision)
    except (ConflictError, InvalidError, RefusedError) as error:
        # The form now carries the latest revision. So it takes that one's fields, except those typed in.
        latest = visit.gateway.get(seen.id)
        fields, is_stale = _stored(latest)._replace(**touched), latest.revision != seen.revision
        return _show(visit, fields, latest, ConflictError(_COLLISION) if is_stale else error, is_stale)
    after = decided.memories[0]
    if action == "edit-approve":
        done = "disputed" if policy.is_waiting(after) and after.conflicts else "approve"
    else:
        done = "same" if changes == Changes() else "edit"
    retired = [other.id for other in decided.retired]
    notice = actions.notice(actions.outcome(decision, decided, done), decided.id, retired)
    return redirect(visit.back(visit.memory_path(seen.id), **notice))


def restore_wording(visit: Visit) -> Response:
    seen = parse_item(visit.form.get("item", ""))
    for version in visit.gateway.versions(seen.id):
        if str(version.memory.revision) == visit.form.get("revision"):
            return actions.decide(
                visit, Decision("edit", (seen,), review.wording_of(version.memory)), "wording"
            )
    raise ConflictError("That wording is no longer among the earlier ones. Reload the memory's page.")


def _who_gets(memory: Memory) -> str:
    if memory.edit_of:
        return "propose"
    return "add-unshared" if memory.private else "add-own" if memory.author and not memory.project else "add"


def _show(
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
    """Stands for what a field held when the form was shown, to tell later whether it was typed in."""
    return digest(value)[:16]


def _stored(memory: Memory) -> Fields:
    lists = (memory.tags, memory.cues, [file.path for file in memory.files], memory.commands, memory.errors)
    agent = memory.scope.partition("agent:")[2]
    place = (memory.project, agent, memory.branch, memory.path)
    return Fields._make((memory.text, memory.kind, memory.topic, *map("\n".join, lists), *place))


def _typed(form: QueryParams) -> dict[str, str]:
    return {name: form[name].replace("\r\n", "\n").strip() for name in Fields._fields if name in form}


def _values(fields: Fields, cited: tuple[Citation, ...] = ()) -> dict[str, Any]:
    """As a draft or an edit takes them."""
    values: dict[str, Any] = fields._asdict()
    for name in ("tags", "cues", "files", "commands", "errors"):
        values[name] = tuple(filter(None, map(str.strip, values[name].splitlines())))
    # The page cannot see the checkout, so only a file that the memory already cites has a digest.
    values["files"] = tuple(Citation(path, dict(cited).get(path, "")) for path in values["files"])
    agent = values.pop("agent")
    values["scope"] = f"agent:{agent}" if agent else "project" if fields.project else "global"
    if values["scope"] == "global" and (fields.branch or fields.path):
        raise InvalidError(
            "A note for all projects has no branch or folder. Clear those, or choose a project."
        )
    return values
