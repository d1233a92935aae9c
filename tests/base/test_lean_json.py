import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.base import lean
from tests.sandbox import BIN

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(VALUES, st.booleans())
def test_it_writes_and_reads_what_json_does(value, ascii):
    text = lean.dump_json(value, ensure_ascii=ascii)
    assert text == json.dumps(value, ensure_ascii=ascii)
    assert lean.load_json(f" {text}\n") == lean.load_json(text.encode("utf-16")) == value


@pytest.mark.parametrize("text", ["", "{", '{"a": 1} x', '"a\nb"', "[1,]"])
def test_its_errors_are_jsons(text):
    with pytest.raises(json.JSONDecodeError):
        lean.load_json(text)


def test_good_input_needs_no_json_module(box):
    script = "from afterword.base import lean; lean.dump_json(lean.load_json(b'[1]')); "
    script += "import sys; print('json' in sys.modules)"
    assert box.run(BIN / "python", "-c", script).stdout == "False\n"
