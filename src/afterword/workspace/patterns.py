"""File patterns: those of `.gitignore`, with a shell's braces.

A pattern is turned into steps that hold none of its text, since they are kept in the state folder:
`*_test.go` is `**/`, `*`, and eight characters with a certain hash. A tool hook follows them without `re`.
"""

from afterword.base.lean import Iterator, Sequence, digest

MOST_EXPANDED = 64
_FOLDERS, _RUN, _ONE, _ONLY_FOLDER = "**/", "*", "?", "/"
_LITERAL, _AMONG, _NOT_AMONG = "=", "[", "!"


def is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[{")


def expanded(pattern: str) -> list[str]:
    """Expand braces, to at most one pattern more than `MOST_EXPANDED`: `*.{c,h}` is `*.c` and `*.h`."""
    done: list[str] = []
    waiting = [pattern]
    while waiting and len(done) <= MOST_EXPANDED:
        if choices := _choices(first := waiting.pop(0)):
            waiting[:0] = choices
        else:
            done.append(first)
    return done


def _choices(pattern: str) -> list[str]:
    """Expand the first pair of braces to close that holds a comma. `{id}` is plain text."""
    opened: list[list[int]] = []  # the places of each open brace and of its commas
    for at, char in enumerate(pattern):
        if char == "{":
            opened.append([at])
        elif char == "," and opened:
            opened[-1].append(at)
        elif char == "}" and opened and len(marks := opened.pop()) > 1:
            spans = zip(marks, [*marks[1:], at], strict=True)
            return [
                pattern[: marks[0]] + pattern[start + 1 : end] + pattern[at + 1 :] for start, end in spans
            ]
    return []


def steps_of(pattern: str, *, is_anchored: bool, has_classes: bool) -> list[str]:
    """Compile a pattern without braces. Without `has_classes`, brackets are text, as in `app/[id]/*.tsx`."""
    names = pattern.removesuffix("/").split("/")
    if not is_anchored:  # it holds at any depth
        names.insert(0, "**")
    steps: list[str] = []
    for name in names[:-1]:
        steps += [_FOLDERS] if name == "**" else _steps_of_name(f"{name}/", has_classes)
    return [*steps, *_steps_of_name(names[-1], has_classes), *[_ONLY_FOLDER] * pattern.endswith("/")]


def _steps_of_name(name: str, has_classes: bool) -> Iterator[str]:
    text, at = "", 0
    while at < len(name):
        end = class_end(name, at) if has_classes and name[at] == "[" else 0
        if end or name[at] in (_RUN, _ONE):
            yield from _literal(text)
            yield _class(name[at + 1 : end]) if end else name[at]
            text = ""
        else:
            text += name[at]
        at = max(at, end) + 1
    yield from _literal(text)


def class_end(name: str, start: int) -> int:
    """Find the bracket that closes the one at `start`, or give 0. In `[]]` and `[!]]` it is the last."""
    first = start + 1 + name.startswith(("!", "^"), start + 1)
    return max(0, name.find("]", first + 1))


def _literal(text: str) -> list[str]:
    return [f"{_LITERAL}{len(text)}:{digest(text)[:10]}"] if text else []


def _class(inside: str) -> str:
    """Write `a-c_` as sorted ranges of code points."""
    is_negated = inside[0] in "!^"
    rest, ranges = inside[is_negated:], set()
    while rest:
        length = 3 if len(rest) > 2 and rest[1] == "-" else 1
        ranges.add((ord(rest[0]), ord(rest[length - 1])))
        rest = rest[length:]
    return (_NOT_AMONG if is_negated else _AMONG) + ",".join(f"{low}-{high}" for low, high in sorted(ranges))


def fits(steps: Sequence[str], path: str) -> bool:
    """Tell whether a file, or a folder that it lies in, fits a pattern."""
    places = {0}  # how far into the path the steps so far can reach
    for step in steps:
        if step == _ONLY_FOLDER:
            places.discard(len(path))
        elif not (places := {end for start in places for end in _ends(step, path, start)}):
            return False
    return any(path[place : place + 1] in ("", "/") for place in places)


def _ends(step: str, path: str, start: int) -> Sequence[int]:
    """List the places that one step can lead to."""
    if step == _FOLDERS:
        return [start, *(at + 1 for at in range(start, len(path)) if path[at] == "/")]
    if step[0] == _LITERAL:
        end = start + int(step[1:].partition(":")[0])
        return [end] if _literal(path[start:end]) == [step] else []
    name = path[start:].partition("/")[0]
    if step == _RUN:
        return range(start, start + len(name) + 1)
    return [start + 1] if name and (step == _ONE or _is_in_class(name[0], step)) else []


def _is_in_class(char: str, step: str) -> bool:
    ranges = (span.split("-") for span in step[1:].split(","))
    return any(int(low) <= ord(char) <= int(high) for low, high in ranges) == (step[0] == _AMONG)
