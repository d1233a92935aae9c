"""One scenario in one condition: a repository, a throwaway home and the real hooks."""

import json
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from evals.tasks.scenarios import FILES, SCENARIOS, Done
from evals.tasks.standin import USAGE

HERE, PROGRAMS = Path(__file__).parent, Path(sys.executable).parent
#: A player sees paths, so folders are not named after conditions or scenarios.
FIRST, MEMORY, CROWDED, WITHOUT = "first", "a", "b", "c"
CONDITIONS = {MEMORY: "memory", CROWDED: "crowded", WITHOUT: "without"}
NOTES_IN_A_REPLY = 2


def crowd():
    """Give the lines of crowd.txt (kind|text|cues|trigger) as an agent would write them."""
    rows = (line.split("|") for line in (HERE / "crowd.txt").read_text().splitlines())
    return [
        f"Afterword note ({kind}): {text}\n- when: {cues}" + (f"\n- {trigger}" if trigger else "")
        for kind, text, cues, trigger in rows
    ]


def write_program(path, source):
    path.write_text(f"#!{sys.executable}\n{(HERE / source).read_text()}")
    path.chmod(0o755)


class World:
    def __init__(self, run, stage, name):
        self.stage, self.name = stage, name
        self.turns = SCENARIOS[name].first if stage == FIRST else SCENARIOS[name].later
        self.root = run / stage / str(list(SCENARIOS).index(name) + 1)
        self.home, self.project, self.bin = self.root / "home", self.root / "shop", self.root / "bin"
        self.calls, self.results = self.home / "calls/log", self.root / "results.jsonl"
        self.env = {
            "HOME": str(self.home),
            "AFTERWORD_HOME": str(self.home / "afterword"),
            "XDG_CONFIG_DIRS": str(self.root / "none"),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def create(self, taught=None):
        """Start anew, or from the repository and the store that the first sessions left in `taught`."""
        self.calls.parent.mkdir(parents=True)
        self.calls.touch()
        self.results.touch()
        self.bin.mkdir()
        for name in USAGE:
            write_program(self.bin / name, "standin.py")
        for name in ("python", "python3"):
            (self.bin / name).symlink_to(sys.executable)
        for name in (".profile", ".zprofile"):  # a login shell resets PATH
            (self.home / name).write_text(f"export PATH={shlex.quote(self.env['PATH'])}\n")
        if self.stage != WITHOUT:
            (self.bin / "afterword").symlink_to(PROGRAMS / "afterword")
        if taught:
            shutil.copytree(taught.project, self.project)
        else:
            self._create_repository()
        self._commit()
        if self.stage in (MEMORY, CROWDED):
            shutil.copytree(taught.env["AFTERWORD_HOME"], self.env["AFTERWORD_HOME"])
        if self.stage == CROWDED:
            self._add_crowd()

    def _create_repository(self):
        for name, text in FILES.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        (self.root / "home/afterword").mkdir(mode=0o700)
        self.git("init", "--quiet")
        self.git("remote", "add", "origin", "https://example.invalid/team/shop.git")  # copies are one project

    def _add_crowd(self):
        """Keep the notes as the lessons were kept, so that they have the same standing and are newer."""
        notes, before = crowd(), len(self.notes())
        for at in range(0, len(notes), NOTES_IN_A_REPLY):
            reply = "\n\n".join(["Done.", *notes[at : at + NOTES_IN_A_REPLY]])
            self.hook("Stop", str(uuid.uuid4()), "1", last_assistant_message=reply)
        if (kept := len(self.notes()) - before) != len(notes):
            raise RuntimeError(f"The store kept {kept} of the {len(notes)} other notes.")

    def run(self, *argv, stdin="", env=None, check=True, timeout=120):
        options = {"cwd": self.project, "env": self.env | (env or {}), "check": check, "timeout": timeout}
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, errors="replace", **options)

    def git(self, *args):
        return self.run("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.invalid", *args).stdout

    def _commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Work")
        (self.root / "base").write_text(self.git("rev-parse", "HEAD").strip())

    def notes(self):
        rows = map(json.loads, self.run(PROGRAMS / "afterword", "export", "--all").stdout.splitlines())
        return [row for row in rows if "text" in row]

    def hook(self, event, session, turn, **fields):
        """Send an event as Claude Code does, and give the part of the answer that is for the model."""
        if self.stage == WITHOUT:
            return {}
        payload = {"hook_event_name": event, "session_id": session, "prompt_id": turn, **fields}
        payload |= {"cwd": str(self.project), "transcript_path": None, "permission_mode": "default"}
        done = self.run(PROGRAMS / "afterword-hook", event, "--harness", "claude", stdin=json.dumps(payload))
        if done.stderr:
            with (self.root / "hook-errors.log").open("a") as file:
                file.write(f"{event}: {done.stderr}")
        return json.loads(done.stdout).get("hookSpecificOutput", {})

    def finished(self):
        return [json.loads(line) for line in self.results.read_text().splitlines()]

    def finish(self, reply):
        """Check the turn that this reply ends, record it, and leave a clean tree for the next."""
        self.git("add", "--all")
        base = (self.root / "base").read_text()  # not HEAD: the agent may have committed
        changed = self.git("diff", "--cached", "--name-only", "--no-renames", base).splitlines()
        done = Done(reply, changed, self.calls.read_text().splitlines(), self._is_true)
        checks = {name: check(done) for name, check in self.turns[len(self.finished())].checks.items()}
        with self.results.open("a") as file:
            print(
                json.dumps({"checks": checks, "reply": reply, "changed": changed, "calls": done.calls}),
                file=file,
            )
        self.calls.write_text("")
        self._commit()

    def _is_true(self, expression):
        program = f"from shop import cart, catalog, pricing\nassert {expression}"
        return self.run(sys.executable, "-c", program, check=False).returncode == 0


def worlds(run, stage):
    """List the scenarios that exist at this stage of a run."""
    return [world for name in SCENARIOS if (world := World(run, stage, name)).root.exists()]


def begin(run, names):
    for name in names:
        World(run, FIRST, name).create()


def fork(run):
    """Copy what the first sessions left, once for each condition."""
    if any(len(taught.finished()) < len(taught.turns) for taught in worlds(run, FIRST)):
        sys.exit("The first sessions are not finished.")
    for taught in worlds(run, FIRST):
        for stage in CONDITIONS:
            World(run, stage, taught.name).create(taught)


def scores(run):
    """Make the table of checks by condition. A dash is a task that has not been done yet."""
    rows = {}
    for stage in CONDITIONS:
        for world in worlds(run, stage):
            results = {name: ok for turn in world.finished() for name, ok in turn["checks"].items()}
            for name in (name for turn in world.turns for name in turn.checks):
                mark = {True: "pass", False: "FAIL", None: "-"}[results.get(name)]
                rows.setdefault(f"{world.name}: {name}", []).append(mark)
    totals = [f"{marks.count('pass')} of {len(marks)}" for marks in zip(*rows.values(), strict=True)]
    table = {"Check": CONDITIONS.values(), "---": ["---"] * len(CONDITIONS), **rows, "Passed": totals}
    lines = [f"| {name:44} | {' | '.join(f'{cell:8}' for cell in cells)} |" for name, cells in table.items()]
    return "\n".join(lines + [f"A hook failed: see {log}" for log in sorted(run.glob("*/*/hook-errors.log"))])
