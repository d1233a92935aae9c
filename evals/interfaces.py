"""What every command, MCP tool and page costs, in a small store and a large one.

Commands are in CPU time, and a server's answers by the clock, each over a bare interpreter start and over a
plain `search` in the same run. It exits with 1 if a command that shows a few rows takes over 1.5 searches.

python -m evals.interfaces [--sizes 50 20000] [--rounds 3] [--only PATTERN] [--semantic] [--keep FOLDER]
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import httpx

from afterword.cli.main import ALIASES, cli
from afterword.server.web.visit import form_token
from evals.latency import Bench, install
from tests.postgres import free_port
from tests.transcripts.recorded import HARNESSES, Session

SEARCH = "search rounding of invoice totals"
MOST_SEARCHES = 1.5
PROJECT = "git.example.test/team/shop"
#: In this order, on a fresh copy of the home. `{0}` is a note's id, and `{waiting[0]}` that of a proposal.
#: Those with a star show a few rows at any size.
TOUR = f"""
    * --help
    * --version
    * {SEARCH}
    * {SEARCH} --json
    * search 'how to'
      list
      list --json
    * show {{0}}
    * show {{0}} --json
    * why
    * why 'How do we round the totals of invoices?'
    * handoff
    * audit
    * audit --json
    * review
    * review --json
    * mode
    * project
    * project list
    * config get mode
    * config list
    * sync status
    * token list
      remember 'The staging database restarts on Sundays.'
      remember 8080 --name port
    * show port
      edit {{0}} 'Invoices are rounded once, at the end.'
      pin {{0}}
      unpin {{0}}
      forget {{0}}
      restore {{0}}
      undo
      review approve {{waiting[0]}}
      review reject {{waiting[1]}}
      review idle --yes
      promote {{1}} --to AGENTS.md
      promote {{2}} --skill invoices
      mode on
      config set receipts false
      token create reader
      token revoke reader
      system-config --spec afterword==1.0
      sessions index
    * sessions list
    * sessions search invoice
    * sessions show {{message}}
      sessions learn --yes
      distill --dry-run
      sessions delete
      backup
      purge {{3}}
      export ~/all.jsonl
      export ~/all.md
      import ~/rows.jsonl
      install --harness claude
      doctor
      setup --yes
      uninstall
      export --to claude
      sync setup ~/team.git --project
      share {{1}}
      unshare {{1}}
      review share {{1}}
      review unshare {{1}}
      sync off
      sync setup ~/own.git
      sync
    * sync status --json
      sync off
      repair --yes
      project unlink
      project link {PROJECT}
      semantic disable
      demo
      purge --project --yes
      import ~/rows.jsonl --json
"""
#: Timed by methods of their own: three are servers, one needs a model, and the last a gateway.
ELSEWHERE = {"mcp", "ui", "serve", "semantic enable", "review keep-personal"}
TOOLS = (
    ("memory_search", {"query": "rounding of invoice totals"}),
    ("memory_search", {"query": "how to"}),
    ("memory_get", {"id": "{0}"}),
    ("memory_list", {}),
    ("session_search", {"query": "invoice"}),
    ("session_handoff", {}),
    ("memory_save", {"text": "The nightly build starts at two."}),
    ("memory_forget", {"id": "{0}"}),
)
PAGES = (
    *("/", "/memories", "/memories?q=invoice+totals", "/memories?q=how+to", "/memories/idle"),
    *("/memories/{0}", "/memories/{0}/edit", "/new", "/preview", "/decisions", "/receipts", "/audit"),
    *("/settings", f"/?project={PROJECT}", f"/promote?project={PROJECT}"),
)
#: In this order, so that each finds the revision that it names. `{undo}` is the last decision.
FORMS = (
    (f"/preview?project={PROJECT}", {"prompt": "How do we round the totals of invoices?"}),
    ("/new", {"text": "The staging database restarts on Sundays.", "project": PROJECT}),
    ("/memories/{0}/edit", {"item": "1:{0}", "text": "Invoices are rounded once, at the end."}),
    ("/memories/{0}/wording", {"item": "2:{0}", "revision": "1"}),
    ("/act", {"action": "approve", "item": "1:{waiting[0]}"}),
    ("/undo", {"decision": "{undo}"}),
    ("/resolve", {"keep": "newer", "newer": "1:{1}", "older": "1:{2}"}),
    (f"/promote?project={PROJECT}", {"item": "1:{3}", "target": "skill", "name": "invoices", "write": "1"}),
    ("/settings", {"receipts": "false"}),
    ("/sign-out", {}),
)


def untimed(command=cli, path=()):
    """Name the commands that the tour leaves out."""
    if isinstance(command, click.Group):
        for name in set(command.list_commands(click.Context(command))) - set(ALIASES):
            yield from untimed(command.get_command(click.Context(command), name), (*path, name))
    elif (name := " ".join(path)) not in ELSEWHERE and not re.search(rf"^[ *]*{name}\b", TOUR, re.MULTILINE):
        yield name


class Tour:
    def __init__(self, folder, size, only):
        self.bench, self.only, self.seconds = Bench(folder, size), only, defaultdict(list)
        self.program, self.pristine = self.bench.bin / "afterword", folder / f"{size}-pristine"
        if not self.pristine.exists():
            self.furnish(size)
            shutil.copytree(self.bench.home, self.pristine, symlinks=True)

    def furnish(self, size):
        """Add proposals, past sessions, remotes, and up to 3,000 files of Claude Code's memory."""
        bench = self.bench
        rows = ({"text": bench.corpus.text(20), "status": "pending"} for _ in range(10))
        (waiting := bench.home / "waiting.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        bench.run(self.program, "import", waiting)
        for number in range(30):
            session = Session(HARNESSES[number % 3], bench.home, bench.project)
            for _ in range(10):
                session.turn(f"Why is the invoice {bench.corpus.text(12)}?", bench.corpus.text(80))
        memory = bench.home / ".claude" / "projects" / "-elsewhere" / "memory"
        memory.mkdir(parents=True)
        for number in range(min(size, 3_000)):
            (memory / f"{number}.md").write_text(f"---\ntype: project\n---\n{bench.corpus.text(30)}\n")
        for remote in ("own.git", "team.git"):
            bench.run("git", "init", "-q", "--bare", bench.home / remote)
        for event, fields in (("SessionStart", {}), ("UserPromptSubmit", bench.prompt(0))):
            bench.run(bench.launcher, event, stdin=bench.payload(fields))

    def reset(self):
        shutil.rmtree(self.bench.home)
        shutil.copytree(self.pristine, self.bench.home, symlinks=True)
        found = self.json("search", "database tests release", "--limit", "30")
        self.ids = [row["id"] for row in found if row["kind"] != "episode"]
        self.waiting = [row["id"] for row in self.json("review")]

    def json(self, *argv, env=None):
        return json.loads(self.bench.run(self.program, *argv, "--json", env=env).stdout)

    def commands(self):
        self.reset()
        for line in TOUR.strip("\n").splitlines():
            name = line.strip()
            if not (self.only.search(name) or name == f"* {SEARCH}"):
                continue
            message = self.json("sessions", "search", "invoice")[0]["id"] if "{message}" in name else ""
            words = name.lstrip("* ").format(*self.ids, waiting=self.waiting, message=message)
            argv = [word.replace("~", str(self.bench.home)) for word in shlex.split(words)]
            self.seconds["bare"].append(self.bench.timed(self.bench.bin / "python", "-c", "pass")[1][1])
            try:
                self.seconds[name].append(self.bench.timed(self.program, *argv)[1][1])
            except subprocess.CalledProcessError as error:
                sys.exit(f"{name} failed: {error.stdout.decode()[-500:]}{error.stderr.decode()}")

    @contextlib.contextmanager
    def clocked(self, name):
        started = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - started)

    @contextlib.contextmanager
    def serving(self, *argv):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        options = {"env": self.bench.env, "cwd": self.bench.project, "text": True, **pipes}
        with subprocess.Popen([self.program, *argv], **options) as server:
            try:
                yield server
            finally:
                server.terminate()

    def tools(self):
        def ask(method, params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin
            )
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        with self.serving("mcp") as server:
            with self.clocked("mcp, until it lists its tools"):
                client = {"name": "bench", "version": "1"}
                ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
                print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
                listed = {tool["name"] for tool in ask("tools/list", {})["tools"]}
            assert listed == set(dict(TOOLS)), "add every tool to TOOLS"
            with self.clocked("mcp, its first call"):
                ask("tools/call", {"name": "memory_list", "arguments": {}})
            for name, given in TOOLS:
                arguments = {key: value.format(*self.ids) for key, value in given.items()}
                with self.clocked(f"mcp {name} {given.get('query', '')}"):
                    answer = ask("tools/call", {"name": name, "arguments": arguments})
                assert not answer.get("isError"), answer

    def pages(self):
        with self.serving("ui", "--no-open") as server, httpx.Client(trust_env=False, timeout=60) as browser:
            with self.clocked("ui, until it is signed in to"):
                link = server.stdout.readline().strip()
                browser.get(link)
            browser.base_url, undo = link.partition("/sign-in")[0], ""
            for page in PAGES:
                self.visit(browser, page)
            for page, given in FORMS:
                known = {"waiting": self.waiting, "undo": undo}
                fields = {name: value.format(*self.ids, **known) for name, value in given.items()}
                answer = self.submit(browser, page, fields)
                undo = httpx.URL(answer.headers.get("Location", "")).params.get("undo")

    def visit(self, browser, page):
        browser.get(address := page.format(*self.ids))  # which compiles its template
        with self.clocked(f"page {page}"):
            browser.get(address).raise_for_status()

    def submit(self, browser, page, fields):
        proof = {"csrf": form_token(next(iter(browser.cookies.values())))}
        with self.clocked(f"page, form {page}"):
            answer = browser.post(page.format(*self.ids), data=fields | proof)
        assert not answer.is_error, (page, answer.text)
        return answer

    def gateway(self):
        """What only a gateway has: the tokens page, and a note that is left to its author."""
        bench = self.bench
        with bench.served() as admin, httpx.Client(trust_env=False, timeout=60) as browser:
            secret = bench.run(self.program, "token", "create", "member").stdout.decode().strip()
            member = admin | {"AMP_MEMORY_AUTH_HEADER": f"Bearer {secret}"}
            note = self.json("remember", "I prefer short answers.", env=member)["id"]
            _, (_, seconds) = bench.timed(self.program, "review", "keep-personal", note, env=admin)
            self.seconds["review keep-personal, through a gateway"].append(seconds)
            token = next(one["id"] for one in self.json("token", "list") if one["name"] == "member")
            browser.base_url = admin["AMP_MEMORY_GATEWAY_URL"] + "/ui"
            with self.clocked("page, form /sign-in"):
                browser.post("/sign-in", data={"token": admin["AMP_MEMORY_AUTH_HEADER"]})
            self.visit(browser, "/tokens")
            self.submit(browser, "/tokens", {"name": "reader", "role": "member"})
            self.submit(browser, "/tokens/change", {"id": token, "expires": "7d"})
            self.submit(browser, "/tokens/revoke", {"id": token})

    def semantic(self):
        """Only the environment that runs this script has the extra. The model is fetched each time."""
        program = Path(sys.executable).with_name("afterword")
        _, (_, seconds) = self.bench.timed(program, "semantic", "enable", env=os.environ | self.bench.env)
        self.seconds["semantic enable"].append(seconds)

    def serve(self):
        port = free_port()
        with (
            httpx.Client(trust_env=False) as client,
            self.serving("serve", "--port", str(port)),
            self.clocked("serve, until it answers"),
        ):
            for _ in range(3_000):
                with contextlib.suppress(httpx.ConnectError):
                    client.get(f"http://127.0.0.1:{port}/healthz").raise_for_status()
                    return
                time.sleep(0.01)
        sys.exit("serve did not answer")

    def run(self, rounds, *, semantic):
        parts = {"mcp": self.tools, "page": self.pages, "serve": self.serve, "gateway": self.gateway}
        parts |= {"semantic": self.semantic} if semantic else {}
        for _ in range(rounds):
            self.commands()
            for name, part in parts.items():
                if self.only.search(name):
                    self.reset()
                    part()
        self.reset()
        return {name: statistics.median(seconds) for name, seconds in self.seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 20_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", type=re.compile, default=re.compile(""), help="such as 'export|page'")
    parser.add_argument("--semantic", action="store_true", help="also `semantic enable`")
    parser.add_argument("--keep", type=Path, help="build the stores here, and reuse them next time")
    options = parser.parse_args()
    if missing := sorted(untimed()):
        sys.exit(f"Add to the tour: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as scratch:
        install(folder := (options.keep or Path(scratch)).absolute())
        tours = (Tour(folder, size, options.only) for size in options.sizes)
        results = [tour.run(options.rounds, semantic=options.semantic) for tour in tours]
    print(f"{'Bare starts (searches), by notes':<56}", *(f"{size:>16,}" for size in options.sizes))
    missed = []
    for name in results[0]:
        searches = [result[name] / result[f"* {SEARCH}"] for result in results]
        starts = [result[name] / result["bare"] for result in results]
        print(f"{name:<56}", *(f"{a:8.1f} ({b:5.2f})" for a, b in zip(starts, searches, strict=True)))
        if name.startswith("*") and max(searches) > MOST_SEARCHES:
            missed.append(name.lstrip("* "))
    sys.exit(f"Over {MOST_SEARCHES} searches: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
