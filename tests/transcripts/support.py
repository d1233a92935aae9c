"""A stand-in for Claude Code that records what it is sent and gives prepared answers."""

import json

from tests.transcripts.recorded import session

# A step N is the file N.sh, N.json or else default.json.
_CLIENT = """#!/bin/sh
cd "$(dirname "$0")"
n=$(($(cat count) + 1))
cat > "sent-$n"
echo $n > count
if [ -e $n.sh ]; then . ./$n.sh; elif [ -e $n.json ]; then cat $n.json; else cat default.json; fi
"""


def note(text, turn=1, **fields):
    lists = {name: [] for name in ("cues", "files", "commands", "errors")}
    return {"text": text, "kind": "pattern", "turn": turn, "replaces": "", **lists, **fields}


def answer(*notes, repeated=(), pairs=()):
    keys = ("relation", "keep", "other")
    pairs = [dict(zip(keys, pair, strict=True)) for pair in pairs]
    return {"notes": list(notes), "repeated": list(repeated), "pairs": pairs}


class Client:
    def __init__(self, box):
        self.folder = box.root / "client"
        self.folder.mkdir()
        (self.folder / "claude").write_text(_CLIENT)
        (self.folder / "claude").chmod(0o755)
        (self.folder / "count").write_text("0")
        self._write("default", answer())
        box.env["PATH"] = f"{self.folder}:{box.env['PATH']}"

    @property
    def count(self):
        return int((self.folder / "count").read_text() or 0)

    @property
    def sent(self):
        return [(self.folder / f"sent-{number + 1}").read_text() for number in range(self.count)]

    def will(self, *steps):
        """Answers, or lines of shell, for the next requests."""
        for number, step in enumerate(steps, self.count + 1):
            if isinstance(step, str):
                (self.folder / f"{number}.sh").write_text(step)
            else:
                self._write(number, step)

    def _write(self, name, answered):
        result = {"structured_output": answered, "usage": {"input_tokens": 900, "output_tokens": 100}}
        (self.folder / f"{name}.json").write_text(json.dumps(result))


def long_session(box, name, turns=10):
    """Ten turns fill one request."""
    made = session(box, "claude")
    for number in range(turns):
        made.turn(f"{name}-{number} " + "ask " * 600, "say " * 600)
    return made
