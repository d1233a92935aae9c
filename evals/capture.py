"""Measure the capture rules on labelled replies and prompts.

    python evals/capture.py [FOLDER] [--show RULE]

FOLDER holds `replies.jsonl` and `prompts.jsonl`. Each row has `text`, `label`, `lang` and `source`.
A reply's label is `completed`, `mixed` or `none`. A prompt's label is `trivial` or `substantive`.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from afterword.capture.prompt import from_prompt
from afterword.capture.reply import from_reply
from afterword.text.clean import typed_text

Row = dict[str, Any]
BUNDLED = Path(__file__).parent / "data" / "capture-examples"


class Rule(NamedTuple):
    file: str
    wanted: Callable[[Row], bool]
    captured: Callable[[str], str | None]


def outcome_of(text: str) -> str | None:
    found = from_reply(text, full=False).episode
    return f"[{found.topic}] {found.text}" if found else None


def is_trivial(text: str) -> bool:
    return from_prompt(typed_text(text)).is_trivial


RULES = {
    "strict": Rule("replies", lambda row: row["label"] == "completed", outcome_of),
    "skipped": Rule("prompts", lambda row: row["label"] == "trivial", lambda t: t if is_trivial(t) else None),
    "served": Rule("prompts", lambda row: row["label"] != "trivial", lambda t: None if is_trivial(t) else t),
}


def read(folder: Path, rule: Rule) -> list[Row]:
    with (folder / f"{rule.file}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def groups(rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    yield "all", rows
    for name, language in (("English", "en"), ("Spanish", "es")):
        yield name, [row for row in rows if row["lang"] == language]
    for source in sorted({row["source"] for row in rows}):
        yield source, [row for row in rows if row["source"] == source]


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "-"


def report(name: str, rule: Rule, rows: list[Row]) -> None:
    print(f"\n{name:<34}{'precision':<18}recall")
    for group, members in groups(rows):
        captured = [row for row in members if rule.captured(row["text"]) is not None]
        right = sum(map(rule.wanted, captured))
        print(f"  {group:<32}{share(right, len(captured)):<18}{share(right, sum(map(rule.wanted, members)))}")


def show(rule: Rule, rows: list[Row]) -> None:
    for number, row in enumerate(rows, 1):
        if (captured := rule.captured(row["text"])) is not None:
            print(number, "right" if rule.wanted(row) else "WRONG", captured, sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=BUNDLED)
    parser.add_argument("--show", choices=RULES, help="print what one rule captures instead of the figures")
    arguments = parser.parse_args()
    try:
        data = {name: read(arguments.folder, rule) for name, rule in RULES.items()}
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the data: {error}")
    if arguments.show:
        show(RULES[arguments.show], data[arguments.show])
        return
    for name, rule in RULES.items():
        report(name, rule, data[name])


if __name__ == "__main__":
    main()
