"""How long each hook takes as a whole process, over `python -c pass` in the same clean environment and run.

The hook is the launcher that `afterword install` writes, shell and all, or the command that
`system-config` prints, under bash. Each line gives the ratio by
the clock, and then by CPU time, which other work on the machine disturbs less.

python -m evals.latency [--sizes 10000 100000] [--runs 100] [--semantic] [--keep FOLDER]
"""

import argparse
import contextlib
import json
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
import uuid
from pathlib import Path

from afterword.base.folders import COPIES
from afterword.setup.commands import LAUNCHER
from evals.corpus import Corpus

REPOSITORY = Path(__file__).parent.parent
IDLE_COMMAND = "cd src && ls -la | head"
# A child inherits its parent's peak memory, so a small parent has to do the measuring.
PEAK_MEMORY = (
    "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
    "print(os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)"
)


def with_triggers(number, row):
    """Every tenth memory names a file, a command and an error."""
    triggers = {
        "files": [f"src/part{number}/main.py"],
        "commands": [f"make target{number}"],
        "errors": [f"cannot open widget{number}"],
    }
    return row if number % 10 else row | triggers


class Bench:
    """An installed copy of this checkout, and one home with a repository and a store of `size` memories."""

    def __init__(self, folder, size):
        self.bin, self.home, self.corpus = folder / "venv" / "bin", folder / str(size), Corpus()
        self.project = self.home / "shop"
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.rows = self.home / "rows.jsonl"
        if not self.home.exists():
            self.project.mkdir(parents=True)
            self.run("git", "init", "-q")
            self.run("git", "remote", "add", "origin", "git@git.example.test:team/shop.git")
            rows = (with_triggers(*numbered) for numbered in enumerate(self.corpus.rows(size)))
            self.rows.write_text("".join(json.dumps(row) + "\n" for row in rows))
            started = time.perf_counter()
            self.run(self.bin / "afterword", "import", self.rows)
            print(f"imported {size:,} rows in {time.perf_counter() - started:.1f} s")
        self.run(self.bin / "afterword", "install", "--harness", "codex")
        self.launcher = self.home / ".codex" / LAUNCHER
        notes = [
            row for row in map(json.loads, self.rows.read_text().splitlines()) if row["kind"] != "episode"
        ]
        self.command = [row["commands"][0] for row in notes if "commands" in row][-1]
        self.corpus.random.seed(1)  # or a paste would repeat the stored rows

    def run(self, *argv, stdin=b"", env=None):
        env = self.env | (env or {})
        return subprocess.run(argv, input=stdin, env=env, cwd=self.project, capture_output=True, check=True)

    def timed(self, *argv, **options):
        """Run a program. Give its result, and its seconds by the clock and of CPU."""
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        result = self.run(*argv, **options)
        ended, after = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        return result, (ended - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    def payload(self, fields):
        ids = {"session_id": str(uuid.uuid4()), "turn_id": str(uuid.uuid4()), "transcript_path": "/dev/null"}
        return json.dumps({**ids, "cwd": str(self.project), **fields}).encode()

    def system_hook(self, event):
        """What Codex runs for an event under `system-config`, once real pipx has made the copy."""
        shutil.rmtree(Path(COPIES.replace("~", str(self.home))), ignore_errors=True)  # of an earlier checkout
        wheel = next(self.bin.parent.parent.glob("wheels/afterword-*.whl"))
        printed = self.run(self.bin / "afterword", "system-config", "--spec", wheel).stdout.decode()
        argv = ["/bin/bash", "-c", tomllib.loads(printed)["hooks"][event][0]["hooks"][0]["command"]]
        with_pipx = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        self.run(
            *argv, stdin=b"{}", env=with_pipx | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheel.parent)}
        )
        return argv

    def measure(self, name, event, fields, runs, env=None, *, by_system=False):
        """Each hook run follows a bare start, so that both meet the same load."""
        hook = self.system_hook(event) if by_system else [self.launcher, event]
        bare, hooked, injected = [], [], 0
        for number in range(-2, runs):  # the first two warm the caches
            stdin = self.payload(fields(number))
            _, bare_cost = self.timed(self.bin / "python", "-c", "pass")
            result, hook_cost = self.timed(*hook, stdin=stdin, env=env)
            if result.stderr:
                sys.exit(f"{name}: the hook failed: {result.stderr.decode()}")
            if number >= 0:
                bare.append(bare_cost)
                hooked.append(hook_cost)
                injected += b"additionalContext" in result.stdout
        stdin = self.payload(fields(runs))
        peak = self.run(self.bin / "python", "-S", "-c", PEAK_MEMORY, *hook, stdin=stdin, env=env)
        base, base_cpu = map(statistics.median, zip(*bare, strict=True))
        median, cpu = map(statistics.median, zip(*hooked, strict=True))
        print(
            f"  {name:<28}{median / base:5.2f}x  {1000 * median:6.1f} ms over {1000 * base:4.1f} ms"
            f"  CPU {cpu / base_cpu:5.2f}x  {int(peak.stderr) / 1024:3.0f} MB  injected {injected}/{runs}"
        )

    def prompt(self, number):
        return {"prompt": self.corpus.prompts[number * 7 % len(self.corpus.prompts)]}

    @staticmethod
    def trivial_prompt(_):
        return {"prompt": "ok, go ahead"}

    def long_prompt(self, number):
        pasted = "\n".join(self.corpus.text(20) for _ in range(100))
        return {"prompt": f"{self.prompt(number)['prompt']}\n\n{pasted}"}

    def tool_call(self, command):
        output = "\n".join(self.corpus.text(10) for _ in range(30))
        return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output}

    @staticmethod
    def idle_command(_):
        return {"tool_name": "Bash", "tool_input": {"command": IDLE_COMMAND}}

    def idle_call(self, _):
        return self.tool_call(IDLE_COMMAND)

    def matching_call(self, _):
        return self.tool_call(self.command)

    @staticmethod
    def reply(_):
        text = f"Fixed the rounding of invoice totals in exporter {uuid.uuid4().int % 10**6}. All tests pass."
        return {"last_assistant_message": text}

    @contextlib.contextmanager
    def served(self):
        """A gateway on loopback, from the environment that runs this script, with the same memories."""
        afterword = Path(sys.executable).with_name("afterword")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        token = self.run(afterword, "token", "create", "bench", "--role", "admin").stdout.decode().strip()
        env = {
            "AMP_MEMORY_GATEWAY_URL": f"http://127.0.0.1:{port}",
            "AMP_MEMORY_AUTH_HEADER": f"Bearer {token}",
        }
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([afterword, "serve", "--port", str(port)], env=self.env, **quiet) as server:
            try:
                for _ in range(100):
                    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.2)
                self.run(afterword, "import", self.rows, env=env)
                yield env
            finally:
                server.terminate()


def install(folder):
    """Into an environment without pip and setuptools, whose start-up hook would flatter the ratios."""
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--compile", REPOSITORY], check=True)
    subprocess.run(
        [*pip, "wheel", "--quiet", "--wheel-dir", folder / "wheels", REPOSITORY, "pip"], check=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument(
        "--semantic", action="store_true", help="also with recall by meaning, at the first size"
    )
    parser.add_argument("--keep", type=Path, help="build the stores here, and reuse them next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = (options.keep or Path(scratch)).absolute(), options.runs
        install(folder)
        for size in options.sizes:
            bench = Bench(folder, size)
            print(f"{size:,} memories")
            bench.measure("prompt", "UserPromptSubmit", bench.prompt, runs)
            bench.measure("prompt of 2,000 words", "UserPromptSubmit", bench.long_prompt, runs)
            bench.measure("trivial prompt", "UserPromptSubmit", bench.trivial_prompt, runs)
            bench.measure(
                "the same, by system-config", "UserPromptSubmit", bench.trivial_prompt, runs, by_system=True
            )
            bench.measure("SessionStart", "SessionStart", lambda _: {"source": "startup"}, runs)
            bench.measure("before a call, no match", "PreToolUse", bench.idle_command, runs)
            bench.measure("tool call, no match", "PostToolUse", bench.idle_call, runs)
            bench.measure("tool call that recalls", "PostToolUse", bench.matching_call, runs)
            bench.measure("Stop that proposes", "Stop", bench.reply, runs)
            if size != options.sizes[0]:
                continue
            with bench.served() as env:
                bench.measure("prompt, loopback gateway", "UserPromptSubmit", bench.prompt, runs, env)
            if options.semantic:
                afterword = Path(sys.executable).with_name("afterword")
                bench.run(afterword, "semantic", "enable", env=os.environ | bench.env)
                bench.measure("prompt, semantic", "UserPromptSubmit", bench.prompt, runs)
                bench.run(afterword, "semantic", "disable")


if __name__ == "__main__":
    main()
