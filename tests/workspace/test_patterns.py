"""File patterns mean what `pathspec` makes of `.gitignore`, after `bracex` has expanded their braces."""

import bracex
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from afterword.clients.client import Event
from afterword.memory.model import Citation, Triggers
from afterword.workspace import patterns, trigger_table, triggers

# Unlike git, `pathspec` lets `[!a]` match a slash. So these negated classes leave the slash out themselves.
CLASSES = ("[ab]", "[!+-a]", "[a-c]", "[^+-0b-c]", "[]a]")
PIECES = st.sampled_from(["a", "b", "ab", ".c", "é", "*", "*", "?", *CLASSES])
PLAIN = st.lists(PIECES, min_size=1, max_size=3).map("".join).filter(lambda name: "**" not in name)
CHOICE = st.recursive(PLAIN, lambda one: st.builds("{{{},{}}}".format, one, one), max_leaves=3)
NAME = st.one_of(st.just("**"), CHOICE, st.builds("a{}.c".format, CHOICE), st.just("{a/b,b}"))
SLASH = st.sampled_from(["", "", "/"])
PATTERN = st.builds("{}{}{}".format, SLASH, st.lists(NAME, min_size=1, max_size=3).map("/".join), SLASH)
PART = st.sampled_from(["a", "b", "c", "ab", "aa", "é", ".c", "a.c", "ab.c", "aa.c", "b.c.c"])
PATH = st.lists(PART, min_size=1, max_size=4)


def is_ignored(pattern, parts):
    spec = GitIgnoreSpec.from_lines(bracex.expand(pattern))
    return spec.match_file("/".join(parts))


@settings(max_examples=300, deadline=None)
@given(PATTERN, st.lists(PATH, min_size=8, max_size=8))
@example("a/**", [["a"], ["a", "b"], ["b", "a", "b"]])
def test_a_pattern_fires_on_what_gitignore_would_match(pattern, paths):
    table = trigger_table.build("", 0, [Triggers("a", (Citation(pattern, ""),))])
    for parts in paths:
        edit = Event("PostToolUse", cwd="/nowhere/shop", tool="Edit", paths=("/".join(parts),))
        assert bool(triggers.hits(table, edit)) == is_ignored(pattern, parts), parts


@given(PATTERN)
def test_braces_expand_as_in_a_shell(pattern):
    assert set(patterns.expanded(pattern)) == set(bracex.expand(pattern))


def test_no_pattern_takes_long():
    steps = patterns.steps_of("**/" * 30 + "*a" * 100 + "b", is_anchored=True, has_classes=True)
    assert not patterns.fits(steps, "a/" * 30 + "a" * 200)
    assert len(patterns.expanded("{a,b}" * 60)) == patterns.MOST_EXPANDED + 1
