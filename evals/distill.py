"""Run the distiller over a project history, with any model in place of the client.

    python -m evals.distill PROJECT.jsonl FOLDER

Each run writes the next real request to FOLDER/request-N.txt and stops. Have a model that has not seen the
labels answer it, under FOLDER/rules.txt and FOLDER/schema.json, in FOLDER/answer-N.json, and run again. After
the last, FOLDER/notes.jsonl holds the notes as `evals/replay.py --notes` reads them.

A note is dated at the turn that it cites, though its writer saw the whole batch. `batch_end` is the latest
turn that the writer had seen: put it in place of `turn` for a score without any hindsight.
"""

import argparse
import json
import os
import re
from contextlib import closing
from itertools import count
from pathlib import Path

from afterword.clients.history import Reply
from afterword.gateway.protocol import every
from afterword.memory.model import Selection
from afterword.settings import load_settings
from afterword.transcripts.catalogue import Catalogue
from afterword.transcripts.distiller import Backlog, Run
from afterword.transcripts.reader import turns
from afterword.transcripts.request import batches
from afterword.workspace.workspace import Workspace
from evals.replay import read, seconds


class ByFiles(Run):
    def __init__(self, backlog, folder):
        super().__init__(backlog)
        self.folder = folder

    def ask(self, client, question):
        (self.folder / "rules.txt").write_text(question.rules, "utf-8")
        (self.folder / "schema.json").write_text(json.dumps(question.schema), "utf-8")
        for number in count(1):
            request, answer = self.folder / f"request-{number}.txt", self.folder / f"answer-{number}.json"
            if not (answer.exists() and request.exists()) or request.read_text("utf-8") == question.text:
                break
        request.write_text(question.text, "utf-8")
        if not answer.exists():
            raise SystemExit(f"Answer {request} in {answer}, then run this again.")
        return Reply(answer.read_text("utf-8"))


def records(turn):
    """One turn as Claude Code writes it. The data has each failure's command, but not always its place."""
    yield "user", turn["prompt"]
    errors = {error["command"]: error["error"] for error in turn["errors"]}
    # A failure of another tool is listed under that tool's name, such as "Read src/a.ts".
    unplaced = [c for c in errors if c not in turn["commands"] and not re.match(r"[A-Z]\w+( |$)|mcp__", c)]
    for number, command in enumerate([*turn["commands"], *unplaced]):
        call, error = f"{turn['turn']}-{number}", errors.pop(command, "")
        yield "assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}]
        yield (
            "user",
            [{"type": "tool_result", "tool_use_id": call, "is_error": bool(error), "content": error}],
        )
    yield "assistant", turn["reply"]


def write_transcripts(history, home, checkout):
    folder = home / ".claude/projects/history"
    folder.mkdir(parents=True)
    for turn in history:
        path = folder / f"{turn['session']}.jsonl"
        common = {"sessionId": turn["session"], "cwd": str(checkout), "timestamp": turn["time"]}
        with path.open("a", encoding="utf-8") as file:
            for speaker, content in records(turn):
                record = {"type": speaker, "uuid": str(turn["turn"]), "message": {"content": content}}
                file.write(json.dumps(record | common) + "\n")
        os.utime(path, (seconds(turn["time"]),) * 2)


def notes_of(here, backlog, history):
    numbers = {seconds(turn["time"]): turn["turn"] for turn in history}
    by_id, batch_ends = {}, {}
    for batch in batches(turn for session in backlog.sessions for turn in turns(session)):
        sent = {turn.id: numbers[turn.prompt.at] for turn in batch.turns}
        by_id |= sent
        batch_ends |= dict.fromkeys(sent, max(sent.values()))
    memories = {memory.id: memory for memory in every(here.gateway, Selection(oldest_first=True))}
    for memory in memories.values():
        old = memories.get(memory.replaces)
        yield {
            "project": history[0]["project"],
            "turn": by_id[memory.source.turn],
            "batch_end": batch_ends[memory.source.turn],
            **{
                name: getattr(memory, name)
                for name in ("kind", "text", "topic", "cues", "commands", "errors")
            },
            "files": [file.path for file in memory.files],
            "replaces": by_id[old.source.turn] if old else None,
        }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("history", type=Path)
    parser.add_argument("folder", type=Path, help="outside the repository, since it gets the history's text")
    args = parser.parse_args()
    history, folder = read(args.history), args.folder.resolve()
    home, checkout = folder / "home", folder / "project"
    os.environ.clear()
    os.environ.update(HOME=str(home), AFTERWORD_HOME=str(home / "afterword"), XDG_CONFIG_DIRS=str(home))
    if not home.exists():
        checkout.mkdir(parents=True)
        write_transcripts(history, home, checkout)
    with closing(Workspace(str(checkout), load_settings())) as here:
        backlog = Backlog(Catalogue(here.settings, here.project))
        run = ByFiles(backlog, folder)

        def stop_at_nonsense(_):
            if run.failures:
                raise SystemExit(f"Mend the last answer: {run.failures['claude']}.")

        run.distil(backlog.sessions, after=stop_at_nonsense)
        notes = sorted(notes_of(here, backlog, history), key=lambda note: note["turn"])
    (folder / "notes.jsonl").write_text("".join(json.dumps(note) + "\n" for note in notes), "utf-8")
    print(f"{len(notes)} notes are in {folder / 'notes.jsonl'}.")


if __name__ == "__main__":
    main()
