"""The end of a session's log, for what Copilot's hook input lacks. It is written a moment after the fact."""

import time
from collections.abc import Callable

from afterword.clients.records import end_of, last_first, object_at, text_at

_PATIENCE, _PAUSE = 1.5, 0.02  # seconds
_STOP_BEGUN, _STOP_ENDED = b'"hookType":"agentStop","input"', b'"hookType":"agentStop","success"'


def reply(path: str, timestamp: object) -> str:
    """The main agent's last message before the Stop of this time. Never that of an earlier turn."""
    stop = f'"timestamp":{timestamp},'.encode()
    before = _awaited(path, lambda end: stop in end).rpartition(stop)[0]
    for record in last_first(before):
        kind, data = text_at(record, "type"), object_at(record, "data")
        if record.get("agentId"):
            continue
        if kind == "user.message":
            break
        if kind in ("assistant.message", "session.task_complete"):
            return text_at(data, "content") or text_at(data, "summary")
    return ""


def stop_hook_reason(path: str) -> str:
    """What another Stop hook said to make the last turn go on. It comes back as a prompt."""
    end = _awaited(path, lambda end: end.rfind(_STOP_ENDED) >= end.rfind(_STOP_BEGUN))
    last = end[end.rfind(b"\n", 0, end.rfind(_STOP_ENDED)) + 1 :].partition(b"\n")[0]
    outputs = (object_at(object_at(record, "data"), "output") for record in last_first(last))
    return text_at(next(outputs, {}), "reason")


def _awaited(path: str, is_written: Callable[[bytes], bool]) -> bytes:
    until = time.monotonic() + _PATIENCE
    while not is_written(end := end_of(path)) and path and time.monotonic() < until:
        time.sleep(_PAUSE)
    return end
