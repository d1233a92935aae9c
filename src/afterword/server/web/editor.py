"""Adding and editing a memory. A refused form comes back with what was typed."""

from typing import NamedTuple

from starlette.datastructures import QueryParams
from starlette.responses import Response

from afterword.errors import AfterwordError, ConflictError, InvalidError, RefusedError
from afterword.memory.model import Changes, Citation, Draft, Memory
from afterword.server.web.items import parse_item
from afterword.server.web.visit import Visit, redirect, status_code


class Fields(NamedTuple):
    text: str = ""
    kind: str = "fact"
    topic: str = ""
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    files: tuple[Citation, ...] = ()
    commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


def show_new(visit: Visit) -> Response:
    return _show(visit, Fields())


def add(visit: Visit) -> Response:
    fields, project = _typed(visit.form), visit.form.get("project", "")
    draft = Draft(
        project=project,
        scope="project" if project else "global",
        pinned="pinned" in visit.form,
        **fields._asdict(),
    )
    try:
        saved = visit.gateway.save(draft)
    except (ConflictError, InvalidError, RefusedError) as error:
        return _show(visit, fields, error=error)
    return redirect(visit.memory_link(saved.id, done="add" if saved.created else "known"))


def show_edit(visit: Visit) -> Response:
    memory = visit.gateway.get(visit.request.path_params["id"])
    return _show(visit, _stored(memory), memory)


def edit(visit: Visit) -> Response:
    gateway = visit.gateway
    id, revision = parse_item(visit.form.get("item", ""))
    memory = gateway.get(id)
    fields = _typed(visit.form, memory.files)
    try:
        if memory.revision != revision:
            raise ConflictError("Someone changed this memory while you were editing, so yours is not saved.")
        stored = _stored(memory)._asdict()
        sent = {name: value for name, value in fields._asdict().items() if name in visit.form}
        if changes := {name: value for name, value in sent.items() if value != stored[name]}:
            memory = gateway.edit(id, Changes(**changes), revision)
        done = "edit"
        if "approve" in visit.form:
            # Approving would keep both sides of a conflict that the reviewer has not seen.
            done = "disputed" if memory.conflicts else "approve"
        if done == "approve":
            gateway.act(id, "approve", memory.revision)
    except (ConflictError, InvalidError, RefusedError) as error:
        # The form now carries the latest revision, so it shows that text too if it is news.
        latest = gateway.get(id)
        return _show(visit, fields, latest, error, is_stale=latest.revision != revision)
    return redirect(visit.back(visit.memory_path(id), done=done))


def _show(
    visit: Visit,
    fields: Fields,
    memory: Memory | None = None,
    error: AfterwordError | None = None,
    is_stale: bool = False,
) -> Response:
    code = status_code(error) if error else 200
    return visit.show("editor", code, fields=fields, memory=memory, error=error, is_stale=is_stale)


def _stored(memory: Memory) -> Fields:
    return Fields(
        memory.text,
        memory.kind,
        memory.topic,
        memory.tags,
        memory.cues,
        memory.files,
        memory.commands,
        memory.errors,
    )


def _typed(form: QueryParams, cited: tuple[Citation, ...] = ()) -> Fields:
    def lines(name: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, form.get(name, "").splitlines())))

    text = form.get("text", "").replace("\r\n", "\n").strip()
    kind, topic = form.get("kind", "fact"), form.get("topic", "").strip()
    # The page cannot see the checkout, so only a file that the memory already cites has a digest.
    files = tuple(Citation(path, dict(cited).get(path, "")) for path in lines("files"))
    return Fields(text, kind, topic, lines("tags"), lines("cues"), files, lines("commands"), lines("errors"))
