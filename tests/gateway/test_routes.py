"""The light reader that hooks use agrees with the pydantic contract."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from afterword.errors import BadReplyError
from afterword.gateway import routes
from afterword.gateway.protocol import Gateway
from afterword.memory import model
from afterword.server import contract

REPLIES = ("Context", "Recall", "Recalled", "Saved")
RECORDS = (
    *REPLIES, "AuditEntry", "Caller", "Citation", "ContextRequest", "Draft", "Imported", "Memory", "Page",
    "ProjectSummary", "Receipt", "Selection", "Shown", "Source", "Use",
    "Fired", "TriggeredRequest", "Triggers", "Decided", "Preview", "Undone", "Version", "Changes", "Decision",
)  # fmt: skip


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_has_the_fields_and_defaults_of_its_model(name):
    record = getattr(model, name)
    fields = contract.model_of(record).model_fields
    assert set(routes.wire_names(record)) == set(fields)
    for field, on_wire in zip(record._fields, routes.wire_names(record), strict=True):
        if field in record._field_defaults and not fields[on_wire].is_required():
            default = fields[on_wire].default
            expected = default.model_dump() if hasattr(default, "model_dump") else default
            assert routes.encode(record._field_defaults[field]) == expected


def values_of(kind):
    if hasattr(kind, "_fields"):
        return st.tuples(*map(values_of, kind.__annotations__.values())).map(lambda values: kind(*values))
    if getattr(kind, "__origin__", None) is tuple:
        return st.lists(values_of(kind.__args__[0]), max_size=3).map(tuple)
    if type(None) in getattr(kind, "__args__", ()):
        return st.none() | values_of(kind.__args__[0])
    return st.from_type(kind)


@pytest.mark.parametrize("name", RECORDS)
@settings(max_examples=15)
@given(data=st.data())
def test_a_record_survives_the_wire(name, data):
    kind = getattr(model, name)
    record = data.draw(values_of(kind))
    assert routes.decode(kind, json.loads(json.dumps(routes.encode(record)))) == record


WORDS = st.text("ab", max_size=2)
RESULT = st.fixed_dictionaries(
    {"summary": WORDS}, optional={"topic": WORDS | st.none(), "reviewed": st.booleans()}
)
VALUES = WORDS | WORDS | st.none() | st.booleans() | st.integers() | st.lists(WORDS | RESULT, max_size=2)


@pytest.mark.parametrize("name", REPLIES)
@settings(max_examples=300)
@given(data=st.data())
def test_the_light_reader_takes_all_that_the_contract_does_and_gives_nothing_else(name, data):
    kind = getattr(model, name)
    schema = contract.model_of(kind)
    required = [field for field, info in schema.model_fields.items() if info.is_required()]
    reply = data.draw(st.fixed_dictionaries(dict.fromkeys(required, VALUES)))
    reply |= data.draw(
        st.dictionaries(st.sampled_from([*schema.model_fields, "unknown"]), VALUES, max_size=2)
    )
    try:
        strict = schema.model_validate(reply, strict=True).model_dump()
    except ValidationError:
        strict = None
    try:
        light = routes.encode(routes.decode(kind, reply))
    except BadReplyError:
        assert strict is None
    else:
        assert schema.model_validate(light, strict=True).model_dump() == light
        assert strict in (None, light)


@pytest.mark.parametrize("name", REPLIES)
def test_both_require_the_same_fields(name):
    kind = getattr(model, name)
    fields = contract.model_of(kind).model_fields
    names = dict(zip(kind._fields, routes.wire_names(kind), strict=True))
    required = {on_wire for field, on_wire in names.items() if field not in kind._field_defaults}
    assert required == {field for field, info in fields.items() if info.is_required()}


def test_every_method_of_a_gateway_has_a_route():
    assert set(routes.ROUTES) == {name for name in vars(Gateway) if not name.startswith("_")} - {"close"}


WITH_NEW_FIELDS = """
import json
from typing import NamedTuple
from afterword.memory import model

added = {"colour": str, "is_loud": bool, "moods": tuple[str, ...], "sung_at": int}
Memory = NamedTuple("Memory", [*(model.Memory.__annotations__ | added).items()])
Memory._field_defaults = model.Memory._field_defaults | dict(colour="", is_loud=False, moods=(), sung_at=0)
Memory.__new__.__defaults__ = tuple(Memory._field_defaults.values())
model.Memory = Memory

from afterword.server import contract
from afterword.transfer import jsonl
from afterword.transfer.readers import json_rows

row = {"text": "A fact", "Colour": "red", "is_loud": "yes", "moods": "calm", "sung_at": "2026-03-02"}
exported = jsonl.to_record(json_rows.from_record(row, "shop"))
published = contract.model_of(Memory).model_json_schema()["properties"]
print(json.dumps({name: [exported[name], published[name]] for name in added}))
"""


def test_a_new_field_of_a_memory_is_read_exported_and_bounded_by_its_type():
    run = subprocess.run([sys.executable, "-c", WITH_NEW_FIELDS], capture_output=True, check=True)
    found = json.loads(run.stdout)
    assert [value for value, _ in found.values()] == ["red", True, ["calm"], "2026-03-02T00:00:00Z"]
    colour, is_loud, moods, sung_at = (schema for _, schema in found.values())
    assert colour["maxLength"] == moods["items"]["maxLength"] == model.MAX_NAME
    assert (is_loud["type"], moods["maxItems"], sung_at["minimum"]) == ("boolean", model.MAX_ITEMS, 0)
