"""The review queue: conflicts, agents' requests to forget, proposed edits, and proposals."""

from itertools import accumulate

from starlette.responses import Response

from afterword.gateway.review import waiting
from afterword.memory.policy import is_waiting
from afterword.server.web.paging import Window
from afterword.server.web.visit import Visit


def show_queue(visit: Visit) -> Response:
    queue = waiting(visit.gateway, visit.project)
    parts = queue._asdict()
    *starts, total = accumulate(map(len, parts.values()), initial=0)
    window = Window(visit, total)
    shown = {name: parts[name][window.of(before)] for name, before in zip(parts, starts, strict=True)}
    undecided = filter(is_waiting, (*queue.proposals, *(side for pair in queue.conflicts for side in pair)))
    in_use = {memory.id for memory in undecided if memory.status == "active" and not memory.reviewed}
    return visit.show("queue", queue=queue, window=window, in_use=len(in_use), **shown)
