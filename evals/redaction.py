"""Redaction's time, false alarms and misses. Run: python evals/redaction.py [time|alarms|misses] [FOLDER...]

time: each hostile input is timed at two sizes, one four times the other. Linear growth is near 4.
alarms: the lines that change in other people's code, docs and conversations, which are taken to hold no
secret. Test passwords and sample keys in them count against us.
misses: wherever those files have a placeholder, or a string given to a name for a secret, a random value is
put in. It is missed if six characters in a row survive.

Files and places are each split in two by a checksum. `--show` prints the failures of the tuning half only.
"""

import argparse
import json
import random
import re
import string
import sys
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from afterword.redaction.redact import MARK, redact

SIZE = 75_000
MOST_GROWTH = 8
PROSE = "The token refresh in src/auth/session_store.py fails when the cache key expires, so fix it. "
BEGIN = "-----BEGIN {} KEY-----".format("PRIVATE")

# Each is repeated to fill the size. The ending holds every hint, so that no pattern is skipped.
UNITS = [
    *(
        "A",
        "a1",
        " ",
        "\\",
        '"',
        PROSE,
        "sk-",
        "-eyJ",
        "AKIA",
        "ghp_",
        "SG.a",
        "1:aa",
        "a://b:",
        "://a:b@",
        "@",
    ),
    *(
        "password",
        "password=",
        "password: ",
        'password="',
        'password="\\',
        "password is ",
        "token=a.b(",
        "key ",
    ),
    *(
        "--password ",
        "PASSWORD=$A ",
        "secret:\n",
        "Bearer ",
        "Authorization: Basic ",
        "Cookie: a=b;",
        "a=b; ",
    ),
    *(
        "echo a | ",
        "gh secret set ",
        "token==aB3$",
        "Bearer aB3$x,",
        "curl -u a",
        " -u 'a:",
        "mysql ",
        "mongo -x ",
        "docker login - ",
        BEGIN,
        f"{BEGIN} a ",
        "A" * 64 + "\n",
    ),
    *("key aB3x9Qz7Lm ", "aB3x9Qz7Lm ", "login a1 / ", "pw abc123 id ", "key=a/", "a=", "key(a1,", "aB3$("),
]
ENDING = " begin -end private key eyj akia q~ :// @ authorization cookie = curl -u mysql -p login @tcp("
ENDING += " --password-stdin --body"


def seconds(texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        redact(text)
    return time.process_time() - start


def best(unit: str, size: int) -> float:
    return min(seconds([unit * (size // len(unit)) + ENDING]) for _ in range(2))


def growth() -> int:
    worst = 0.0
    print(f"{'repeated input':<36}{'ms at 300 KB':>14}{'growth':>8}")
    for unit in UNITS:
        small, large = best(unit, SIZE), best(unit, 4 * SIZE)
        worst = max(worst, large / small)
        print(f"{unit[:30]!r:<36}{large * 1000:>14.0f}{large / small:>8.1f}")
    print(f"\nworst growth for 4 times the size: {worst:.1f} (limit {MOST_GROWTH})")
    print(f"5 MB of prose: {seconds([PROSE * (5_000_000 // len(PROSE))]):.2f} s")
    print(f"100,000 rows: {seconds([f'{PROSE}{row}' for row in range(100_000)]):.2f} s")
    return int(worst > MOST_GROWTH)


HALVES = ("tuning", "held out")
SUFFIXES = {".py": "code", ".js": "code", ".ts": "code", ".md": "docs", ".rst": "docs", ".jsonl": "talk"}
LABEL = r"(?:passw(?:or)?d|passphrase|secret|(?:api|access|private)[_ -]?key|(?:auth|access|api)[_ -]?token)"
PLACES = (
    # Such as YOUR_API_KEY, my-secret and <token>.
    r"(?i)(?P<value>\b(?:your|my)[_-](?:[a-z]+[_-]){0,3}(?:key|token|secret|password)(?:[_-]here)?\b"
    r"|\bmy(?:password|secret|token)\b|<(?:[a-z]+[_ -]){0,3}(?:token|secret|password|api.key)>)",
    # A string assigned or passed to a name that holds a label.
    rf"""(?i){LABEL}\w{{0,30}}["'\]]{{0,2}} ?(?:[=:(]|==) ?b?(["'])(?P<value>[^\s"']{{3,80}})\1""",
    # A setting in a shell or an env file.
    r"\b[A-Z_]{0,40}(?:PASSWORD|PASS|SECRET|TOKEN|API_KEY)(?:_[A-Z]+)*=(?P<value>[\w.<$-][^\s\"'`,)]*)",
)
SOLID = string.ascii_letters + string.digits
SHAPES = {
    "12 letters and digits": lambda chance: "".join(chance.choices(SOLID, k=12)),
    "32 letters and digits": lambda chance: "".join(chance.choices(SOLID, k=32)),
    "40 of base64": lambda chance: "".join(chance.choices(SOLID + "+/", k=40)),
    "16 with symbols": lambda chance: "".join(chance.choices(SOLID + "!@#$%^&*-_+", k=16)),
    "32 of hex": lambda chance: chance.randbytes(16).hex(),
    "UUID": lambda chance: str(uuid.UUID(bytes=chance.randbytes(16))),
}


def half(name: str) -> str:
    return HALVES[zlib.crc32(name.encode()) % 2]


def texts(folders: list[Path]) -> Iterator[tuple[str, str, str]]:
    """The kind, name and content of each distinct file, and of each prompt, reply or note in a JSONL file."""
    seen = set()
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            kind = "docs" if path.name == "METADATA" else SUFFIXES.get(path.suffix)
            name = path.relative_to(folder)
            if not kind or not path.is_file() or "site-packages" in name.parts:
                continue
            content = path.read_text("utf-8", "replace")
            if kind == "talk":
                for number, row in enumerate(map(json.loads, content.splitlines())):
                    for field in ("prompt", "reply", "text"):
                        if row.get(field):
                            yield kind, f"{name}:{number}", row[field]
            elif (checksum := zlib.crc32(content.encode())) not in seen:
                seen.add(checksum)
                yield kind, str(name), content


def alarms(folders: list[Path], show: bool) -> int:
    lines, changed = Counter(), Counter()
    for kind, name, content in texts(folders):
        lines[kind, half(name)] += content.count("\n") + 1
        if (redacted := redact(content)) != content:
            kept = set(content.split("\n"))
            for line in redacted.split("\n"):
                if line not in kept:
                    changed[kind, half(name)] += 1
                    if show and half(name) == "tuning":
                        print(name, line[max(0, line.find(MARK) - 80) :][:160].strip())
    for key, count in sorted(lines.items()):
        rate = changed[key] / count * 10_000
        print(f"{', '.join(key):<16}{changed[key]:>6} of {count:>9,} lines, {rate:.2f} in 10,000")
    return 0


def places(folders: list[Path]) -> dict[str, tuple[str, str]]:
    """For each distinct line, the text before and after its value, if a label is left beside it."""
    found = {}
    for _, _, content in texts(folders):
        lowered = content.lower()
        for hint in re.finditer("passw|passph|secret|token|key", lowered):
            start = content.rfind("\n", max(0, hint.start() - 200), hint.start()) + 1
            end = content.find("\n", hint.end(), hint.end() + 200)
            for expression in PLACES if 0 < start < end else ():
                if place := re.compile(expression).search(content, start, end):
                    left, right = place.span("value")
                    line = f"{content[start:left]}§{content[right:end]}".strip()
                    if re.search("(?i)pass|secret|token|key|auth|bearer|login", line):
                        above = content[max(0, start - 200) : start].partition("\n")[2]
                        found[line] = above + content[start:left], content[right:end] + "\n"
    return found


def misses(folders: list[Path], show: bool) -> int:
    tried, missed = Counter(), Counter()
    for line, (before, after) in places(folders).items():
        for shape, make in SHAPES.items():
            value = make(random.Random(line + shape))
            redacted = redact(before + value + after)
            tried[shape, half(line)] += 1
            if any(value[n : n + 6] in redacted for n in range(len(value) - 5)):
                missed[shape, half(line)] += 1
                if show and half(line) == "tuning":
                    print(line.replace("§", value))
    for name in HALVES:
        for shape in SHAPES:
            print(f"{name:<10}{shape:<24}{missed[shape, name]:>4} of {tried[shape, name]} missed")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", nargs="?", choices=("time", "alarms", "misses"), default="time")
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    if options.measure == "time":
        return growth()
    return (alarms if options.measure == "alarms" else misses)(options.folders, options.show)


if __name__ == "__main__":
    sys.exit(main())
