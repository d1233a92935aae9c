import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import afterword
from tests.sandbox import BIN, REPOSITORY


def test_the_public_names():
    assert afterword.__all__ == ["AfterwordError", "Memory", "ProjectMemory", "open_memory"]
    assert [getattr(afterword, name).__name__ for name in afterword.__all__] == afterword.__all__
    assert not hasattr(afterword, "nothing")


def test_importing_the_package_loads_none_of_it(box):
    code = "import sys, afterword; print([name for name in sys.modules if name.startswith('afterword.')])"
    assert box.run(BIN / "python", "-c", code).stdout == "['afterword.base', 'afterword.base.lean']\n"


def test_remember_search_list_and_forget(box):
    with afterword.open_memory(box.project) as memory:
        note = memory.remember("Invoices are rounded half-even", kind="decision", tags="billing", pin=True)
        assert isinstance(note, afterword.Memory)
        assert (note.kind, note.tags, note.pinned, note.origin) == ("decision", ("billing",), True, "manual")
        assert memory.remember("Invoices are rounded half-even").id == note.id
        assert [found.id for found in memory.search("how do we round an invoice?")] == [note.id]
        assert [listed["id"] for listed in box.json("list")] == [note.id]
        assert memory.forget(note.id[:8]).status == "forgotten"
        assert memory.list() == memory.search("invoice") == []
        assert [listed.id for listed in memory.list(status="forgotten")] == [note.id]


def test_projects_are_apart(box):
    with afterword.open_memory() as here, afterword.open_memory(box.home) as there:
        here.remember("Refunds take a week")
        assert there.list() == []


def test_a_secret_is_redacted(box):
    secret = "ghp_" + "a1B2" * 9
    with afterword.open_memory() as memory:
        assert memory.remember(f"The deploy token is {secret}").text == "The deploy token is [REDACTED]"
    assert secret.encode() not in box.stored_bytes()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda memory: memory.remember(""),
        lambda memory: memory.remember("A fact", kind="rumour"),
        lambda memory: memory.forget("feedface"),
        lambda memory: memory.list(status="gone"),
        lambda memory: memory.search("x", limit=-1),
        lambda _: afterword.open_memory("missing"),
    ],
)
def test_every_failure_is_ours(misuse):
    with afterword.open_memory() as memory, pytest.raises(afterword.AfterwordError):
        misuse(memory)


def test_the_documented_example_prints_what_the_page_says(box):
    page = (REPOSITORY / "docs/reference/python.md").read_text("utf-8")
    code, output = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    assert box.run(BIN / "python", "-c", code).stdout == output


def test_threads_with_a_memory_each_lose_nothing():
    def remember(number):
        with afterword.open_memory() as memory:
            return memory.remember(f"Service {number} owns queue q{number}").id

    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(remember, range(12)))
    with afterword.open_memory() as memory:
        assert {note.id for note in memory.list()} == ids
    assert len(ids) == 12
