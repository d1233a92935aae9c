"""Replay a project's history with the distiller at work, and any model in place of the client.

    python -m evals.distill start FOLDER DATA PROJECT [--notes] [--requests N]
    python -m evals.distill next FOLDER
    python -m evals.distill answer FOLDER FILE
    python -m evals.distill score FOLDER... [--dump FOLDER]

`next` plays on until a request is due, and writes it to a file. Have a model that has not seen the labels
answer it, and hand that in with `answer`, which also does `next`. FOLDER holds no label and no later turn.
`score` plays the whole history anew, as `evals/replay.py` does, and takes each kept answer in where it was
asked for. So it can be run again on changed code.

A request is due after a turn's last hook, once the sessions that have been idle for half an hour hold an Nth
of the history's text, or a full batch. That is later than `distill: background`, which waits for no amount.
Turns that read outside text gather apart. What is left at the end is not sent, since no need follows it.

To be quick, `next` plays only the tool calls that may read outside text. The others change no note's text.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from afterword.base.lean import hashed_session
from afterword.errors import BadReplyError
from afterword.memory.render import tokens
from afterword.settings import load_settings
from afterword.transcripts import answer, progress, request
from afterword.transcripts.catalogue import Catalogue
from afterword.transcripts.distiller import IDLE_SECONDS, Backlog
from afterword.transcripts.reader import turns
from afterword.workspace.triggers import may_fetch
from afterword.workspace.workspace import Workspace
from evals.replay import Replay, figures, line, of_project, read, tally


def records(turn):
    """One turn as Claude Code writes it. The data has each failure's command, but not always its place."""
    yield "user", turn["prompt"]
    errors = {error["command"]: error["error"] for error in turn["errors"]}
    # A failure of another tool is listed under that tool's name, such as "Read src/a.ts".
    unplaced = [c for c in errors if c not in turn["commands"] and not re.match(r"[A-Z]\w+( |$)|mcp__", c)]
    for number, command in enumerate([*turn["commands"], *unplaced]):
        call, error = f"{turn['turn']}-{number}", errors.pop(command, "")
        result = {"type": "tool_result", "tool_use_id": call, "is_error": bool(error), "content": error}
        yield "assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}]
        yield "user", [result]
    yield "assistant", turn["reply"]


class Distilled(Replay):
    """A replay that also leaves Claude Code's transcripts, and distils them."""

    def __init__(self, folder, home):
        self.folder, self.setup = folder, load(folder / "setup.json")
        self.data, self.project = Path(self.setup["data"]), self.setup["project"]
        notes = of_project(self.data / "notes.jsonl", self.project) if self.setup["notes"] else []
        super().__init__(read(self.data / f"{self.project}.jsonl"), notes, Path(sys.executable).parent, home)

    def play(self, turn, **options):
        super().play(turn, **options)
        at = self.times[turn["turn"]]
        path = self.home / ".claude/projects/history" / f"{turn['session']}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = datetime.fromtimestamp(at, UTC).isoformat()
        common = {"sessionId": turn["session"], "cwd": str(self.checkout), "timestamp": stamp}
        with path.open("a", encoding="utf-8") as file:
            for speaker, content in records(turn):
                file.write(json.dumps({"type": speaker, "message": {"content": content}} | common) + "\n")
        os.utime(path, (at, at))

    @contextmanager
    def after(self, number):
        """Be in the replay's home, at the time of that turn."""
        with (
            patch.dict(os.environ, self.env, clear=True),
            patch("time.time", lambda: float(self.times[number])),
            closing(Workspace(str(self.checkout), load_settings())) as here,
            progress.opened(here.settings.folders, create=True) as done,
        ):
            yield here, done, Backlog(Catalogue(here.settings, here.project))

    def due(self, number):
        """The request that is due after that turn, with what is needed to take its answer in."""
        earlier, now = self.times[number - 1] - IDLE_SECONDS, self.times[number] - IDLE_SECONDS
        last_at = {turn["session"]: self.times[turn["turn"]] for turn in self.turns[: number + 1]}
        if not any(earlier <= at < now for at in last_at.values()):  # no session has just become idle
            return None
        whole = sum(tokens(turn["prompt"][:2_400] + turn["reply"][:2_400]) for turn in self.turns)
        least = min(request.BATCH_TOKENS, whole // self.setup["requests"])
        with self.after(number) as (here, done, backlog):
            idle = [one for one in backlog.sessions if one.last_at < now]
            batch = next((batch for batch in backlog.batches(idle, done) if batch.size >= least), None)
            if batch is None:
                return None
            asked = request.like_requests(batch, backlog.earlier(batch, done))
            shown = request.shown_notes(here, request.known_notes(here, done), batch.lines + asked)
            question = request.question(batch, shown, asked)
        return {
            "after": number,
            "turns": [turn.prompt.at for turn in batch.turns],
            "labels": {label: held.memory.text for label, held in shown.items()},
            "text": f"{question.rules}\nIts schema: {json.dumps(question.schema)}\n\n{question.text}",
        }

    def take(self, asked, text):
        """Keep an answer. Notes are found by their text, since ids differ from one replay to the next."""
        with self.after(asked["after"]) as (here, done, backlog):
            by_time = {turn.prompt.at: turn for session in backlog.sessions for turn in turns(session)}
            sent, known = [by_time[at] for at in asked["turns"]], request.known_notes(here, done)
            by_text = {held.memory.text: held for held in reversed(known)}
            shown = {label: by_text[said] for label, said in asked["labels"].items() if said in by_text}
            answered, unusable = answer.read(text, len(sent))
            counts = answer.keep(here, done, answered, sent, shown, known)
            done.add_turns(sent)
        counts.update(unusable=unusable, unmatched=len(asked["labels"]) - len(shown))
        return counts


def load(path):
    return json.loads(path.read_text("utf-8"))


def answered(folder):
    """Each request that has its answer, in order."""
    return [
        (load(folder / f"asked-{path.stem[-2:]}.json"), path.read_text("utf-8"))
        for path in sorted(folder.glob("answer-??.txt"))
    ]


def start(args):
    args.folder.mkdir(parents=True)
    setup = {name: vars(args)[name] for name in ("project", "notes", "requests")}
    (args.folder / "setup.json").write_text(json.dumps(setup | {"data": str(args.data.resolve())}))


def step(args):
    """Take in the answers that are new, then play on until a request is due."""
    folder = args.folder.resolve()
    replay, kept, path = Distilled(folder, folder / "home"), answered(folder), folder / "place.json"
    place = load(path) if path.exists() else {"played": 0, "taken": 0}
    for asked, text in kept[place["taken"] :]:
        replay.take(asked, text)
    place["taken"], name = len(kept), f"{len(kept) + 1:02}"
    while not (folder / f"asked-{name}.json").exists():
        path.write_text(json.dumps(place))
        if place["played"] == len(replay.turns):
            print(f"Done: {len(kept)} requests were answered.")
            return
        if place["played"] and (asked := replay.due(place["played"] - 1)):
            (folder / f"request-{name}.txt").write_text(asked["text"], "utf-8")
            (folder / f"asked-{name}.json").write_text(json.dumps(asked))
        else:
            replay.play(replay.turns[place["played"]], wants_call=is_fetch)
            place["played"] += 1
    print(f"Answer {folder / f'request-{name}.txt'}")


def is_fetch(call):
    tool = call["tool_name"]
    return may_fetch(call["tool_input"]["command"]) if tool == "Bash" else tool not in ("Read", "Edit")


def hand_in(args):
    name, text = f"{len(answered(args.folder)) + 1:02}", args.file.read_text("utf-8")
    if not (args.folder / f"asked-{name}.json").exists():
        raise SystemExit("No request is open. Run `next`.")
    if any(text == last for _, last in answered(args.folder)[-1:]) and '"text"' in text:
        raise SystemExit("That answer is kept already. Run `next`.")
    try:
        answer.read(text, len(load(args.folder / f"asked-{name}.json")["turns"]))
    except BadReplyError as error:
        raise SystemExit(f"Not kept: {error}.") from None
    (args.folder / f"answer-{name}.txt").write_text(text, "utf-8")
    step(args)


def scored(folder, dump):
    kept, counts = answered(folder), Counter()
    with tempfile.TemporaryDirectory() as home:
        replay = Distilled(folder, Path(home).resolve())
        for turn in replay.turns:
            replay.play(turn)
            for asked, text in kept:
                if asked["after"] == turn["turn"]:
                    counts.update(replay.take(asked, text))
                    counts.update(requests=1, sent=tokens(asked["text"]), received=tokens(text))
                    counts.update(distilled=len(asked["turns"]))
        result = replay.result()
    sessions = {hashed_session("claude", turn["session"]): turn["session"] for turn in replay.turns}
    for memory in result["memories"]:  # a distilled note is of the session that it cites
        memory["session"] = sessions[memory["source"]["session"]]
    if dump:
        dump.mkdir(parents=True, exist_ok=True)
        (dump / f"{folder.name}.json").write_text(json.dumps(result, indent=1))
    return counts + tally(replay.turns, of_project(replay.data / "needs.jsonl", replay.project), result)


def score(args):
    with ProcessPoolExecutor(2) as pool:
        counts = list(pool.map(scored, args.folders, [args.dump] * len(args.folders)))
    names = [folder.name for folder in args.folders]
    for name, count in zip([*names, "all"], [*counts, sum(counts, Counter())], strict=True):
        cost = {
            "requests": count["requests"],
            "turns distilled": count["distilled"],
            "tokens sent": count["sent"],
            "tokens received": count["received"],
            "distiller's tokens a session": (count["sent"] + count["received"]) // count["sessions"],
            "notes added": count["added"],
            "merged": count["merged"],
            "unusable items": count["unusable"],
            "notes shown then, and missing now": count["unmatched"],
        }
        print(f"{name:18} {line(figures(count) | cost)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands, parsers = parser.add_subparsers(required=True), {}
    for name, run in (("start", start), ("next", step), ("answer", hand_in), ("score", score)):
        parsers[name] = commands.add_parser(name)
        parsers[name].set_defaults(run=run)
    for name in ("start", "next", "answer"):
        parsers[name].add_argument(
            "folder", type=Path, help="outside the repository: it gets the history's text"
        )
    parsers["start"].add_argument("data", type=Path, help="as for evals.replay")
    parsers["start"].add_argument("project")
    parsers["start"].add_argument("--notes", action="store_true", help="the agent writes notes too")
    parsers["start"].add_argument("--requests", type=int, default=12, metavar="N")
    parsers["answer"].add_argument("file", type=Path)
    parsers["score"].add_argument("folders", type=Path, nargs="+")
    parsers["score"].add_argument("--dump", type=Path, help="as for evals.replay")
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
