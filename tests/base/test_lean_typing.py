"""Our named tuple must behave like the one that type checkers believe it to be."""

import copy
import typing

import pytest

from afterword.base import lean


@pytest.fixture(params=[typing, lean], ids=["typing", "ours"])
def point(request):
    class Point(request.param.NamedTuple):
        x: int
        y: int = 2

        @property
        def total(self):
            return self.x + self.y

    return Point


def test_it_is_a_tuple_with_names(point):
    assert point(1) == point(x=1) == point(1, y=2) == point(y=2, x=1) == (1, 2)
    assert (point(1, 5).y, point(1, 5).total, repr(point(1))) == (5, 6, "Point(x=1, y=2)")
    assert (point._fields, point._field_defaults) == (("x", "y"), {"y": 2})
    assert point(1)._replace(y=3)._asdict() == {"x": 1, "y": 3}
    assert copy.deepcopy(point(1, 3)).y == 3
    assert typing.get_type_hints(point) == {"x": int, "y": int}


@pytest.mark.parametrize(("values", "named"), [((), {}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1})])
def test_wrong_fields_are_refused(point, values, named):
    with pytest.raises(TypeError):
        point(*values, **named)


def test_it_cannot_be_changed(point):
    with pytest.raises(AttributeError):
        point(1).x = 2
    with pytest.raises((TypeError, ValueError)):
        point(1)._replace(z=2)
