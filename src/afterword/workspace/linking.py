"""Telling the user that a checkout has joined or left a project, and undoing it."""

from afterword.base.folders import is_place
from afterword.base.program import typed
from afterword.errors import InvalidError
from afterword.gateway.protocol import every
from afterword.memory.model import MAX_PAGE, Memory, Selection
from afterword.workspace.aliases import Aliases, fingerprint
from afterword.workspace.joining import own_key
from afterword.workspace.project import has_memories
from afterword.workspace.workspace import Workspace

_LIVE = ("active", "pending")


def tell(here: Workspace, by: str, *, is_heard: bool = True) -> str:
    """Give the news, unless that was done `by` this way already: "hook" or "cli". It starts in lower case."""
    project, settings = here.project, here.settings
    if not project.news or by in project.told:
        return ""
    if is_heard:
        Aliases(settings.folders, record=True).update(project.mark, told=f"{project.told} {by}")
    undo = "If it is another repository, run `afterword project unlink` here."
    if project.news == "joined":
        return f"this folder has joined the project {project.key}, and may not be a clone of it. {undo}"
    if settings.gateway_url:
        return ""  # the remote decides
    if project.news == "followed":
        return f"this folder's remote has changed, and it keeps the memories of {project.key}. {undo}"
    mode = (settings.project_modes or {}).get(project.former)
    if not (mode or has_memories(settings, project.former)):
        return ""
    return (
        f"this folder is now the project {project.key}, apart from the memories"
        f"{f' and the mode ({mode})' if mode else ''} of {project.former}. "
        f"If the two are one repository, run `afterword project link {typed(project.former)}` here."
    )


def unlink(here: Workspace) -> tuple[str, list[Memory]]:
    """Make the checkout a project of its own, with the memories that it has saved since it joined.

    Returns its key and those memories, which the project that it leaves no longer has.
    """
    project, aliases = here.project, Aliases(here.settings.folders, record=True)
    record = aliases.read(project.mark)
    if not record or record.get("apart"):
        raise InvalidError("This folder has joined no project. `afterword project` shows its own.")
    name = record["name"]
    # A folder that merely names a remote must not take that remote away from the project's real clones.
    is_alias = name != project.key and not is_place(name) and project.news != "joined"
    key = name if is_alias else own_key(record["place"], project.mark, project.key)
    own = _saved_here(here, int(record.get("since") or 0))
    for start in range(0, len(own), MAX_PAGE):
        here.gateway.import_memories([_copy(memory, key) for memory in own[start : start + MAX_PAGE]])
    # A forgotten original would keep its copy from coming back with `project link`.
    arrived = {copy.text for copy in every(here.gateway, Selection(key, _LIVE)) if copy.project}
    for memory in own:
        if memory.text in arrived:
            here.gateway.purge(memory.id)
        else:
            here.gateway.act(memory.id, "forget")
    if is_alias:
        aliases.part(name)
    aliases.update(project.mark, project=key, former=project.key, news="", apart="" if is_alias else "yes")
    return key, own


def rejoin(here: Workspace) -> None:
    """Put a checkout that was kept apart back into its remote's project, and so its later clones."""
    aliases, project = Aliases(here.settings.folders, record=True), here.project
    name = aliases.read(project.mark)["name"]
    aliases.update(project.mark, project=project.former, former="", news="", apart="")
    aliases.point(name, aliases.key_of(name) or project.former)


def _saved_here(here: Workspace, since: int) -> list[Memory]:
    written = Aliases(here.settings.folders, record=False).saved(here.project.mark)
    live = every(here.gateway, Selection(here.project.key, _LIVE)) if written else ()
    return [
        memory
        for memory in live
        if memory.project and memory.created_at >= since and fingerprint(memory.text) in written
    ]


def _copy(memory: Memory, key: str) -> Memory:
    return memory._replace(id="", project=key, replaces="", conflicts=(), lineage="")
