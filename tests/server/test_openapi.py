"""Generated requests, valid and not, get only the answers that the OpenAPI document lists."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from afterword.memory.model import Memory
from tests.server.running import SHOP, in_thread
from tests.store import stores

store = stores.store
CHECKS = (not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance)


@pytest.fixture
def served(store, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with in_thread(store) as team:
        yield team


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
def test_no_request_is_answered_with_a_server_error(served, mode):
    schema = schemathesis.openapi.from_url(served.url + "/openapi.json")
    headers = {"Authorization": f"Bearer {served.token()}"}
    gateway, statuses = served.gateway(), set()
    for operation in (result.ok() for result in schema.get_all_operations()):
        if mode.is_negative and not (operation.body or operation.query):
            continue
        # Short ids, so that generated ones find a memory.
        gateway.import_memories([Memory(f"Zone {id} is full", id, SHOP) for id in ("0", "00")])

        @settings(max_examples=15, phases=[Phase.generate])
        @given(case=operation.as_strategy(mode))
        def send(case):
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

        send()
    assert statuses >= ({422} if mode.is_negative else {200, 404})
