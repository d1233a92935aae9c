"""One limit on the wall clock for work that only knows limits on single reads, or none at all."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def remaining(deadline: float) -> float:
    """Seconds until a `time.monotonic()` deadline. Raises `TimeoutError` if there are none."""
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def within(deadline: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises, or `TimeoutError`.

    A name lookup cannot be interrupted, and a socket's timeout starts again with every byte. So the work runs
    in a thread that can be left behind, and does not keep the process alive.
    """
    results: list[T] = []
    failures: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            failures.append(error)

    seconds = remaining(deadline)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if failures:
        raise failures[0]
    if not results:
        raise TimeoutError
    return results[0]
