"""docs/team.md, followed from nothing: a wheel, PostgreSQL, real pipx, and real Codex and Claude Code.

Each turn has a network of its own, which holds the scripted model and, while the developer is online, a
replica of the gateway. The replicas reach the one database by its socket.
"""

import json
import re
import shlex
import sys
from urllib.parse import urlencode

import pytest

from afterword import __version__
from tests.clients import needs_clients
from tests.clients.drive import no_network
from tests.clients.support import programs, turn_under, with_etc
from tests.clients.test_rollout import copies
from tests.postgres import USER, Cluster, find_programs, free_port
from tests.sandbox import Sandbox
from tests.server.running import SHOP, Replica
from tests.setup.support import copy_repository, write

pytestmark = needs_clients

ANAS = "Invoices are rounded with quokka_round"
BENS = "Uploads pass through the wombat proxy"
RULE = "releases are cut from the numbat branch"
NEXT_VERSION = "99.0.0"
SYSTEM_FILES = {"codex": "codex/config.toml", "claude": "claude-code/managed-settings.json"}


@pytest.fixture
def database():
    if not (found := find_programs()) or not no_network():
        pytest.skip("this needs PostgreSQL and network namespaces")
    cluster = Cluster(found)
    cluster.folder.chmod(0o755)
    with (cluster.data / "postgresql.conf").open("a") as settings:
        settings.write(f"unix_socket_directories = '{cluster.folder}'\n")
    try:
        cluster.start()
        yield f"postgresql://{USER}@/postgres?{urlencode({'host': cluster.folder, 'port': cluster.port})}"
    finally:
        cluster.remove()


class Company:
    """The administrator's side: the package index, the machines' /etc, and the gateway."""

    def __init__(self, box, wheels, database):
        self.box, self.wheels, self.database, self.port = box, wheels, database, free_port()
        self.etc, self.releases = box.root / "layer", box.root / "releases"
        self.releases.mkdir()
        self.set_index(wheels, self.releases)
        self.private, self.path = with_etc(box, self.etc), programs(box, "pipx")
        self.admin, self.is_online = Person(self, "ops"), True
        self.program = self.admin.box.home / ".local/bin/afterword"

    def set_index(self, *folders):
        write(
            self.etc / "pip.conf", f"[global]\nno-index = true\nfind-links = {' '.join(map(str, folders))}\n"
        )

    def install(self, version):
        self.admin.run("pipx", "install", "--backend", "pip", "--force", f"afterword[postgres]=={version}")
        self.admin.program = self.program

    def give_token(self, person, *options):
        token = self.admin.afterword("token", "create", person.name, *options, "--database", self.database)
        write(person.box.home / ".config/afterword/token", f"Bearer {token}")

    def roll_out(self, version):
        url = f"http://127.0.0.1:{self.port}"
        settings = {
            "gatewayUrl": url,
            "authCommand": "cat ~/.config/afterword/token",
            "teamProjects": ["git.example.test/team/*"],
            "deadlineSeconds": 25,  # for a busy test machine
        }
        write(self.etc / "xdg/afterword/config.json", settings)
        for client, file in SYSTEM_FILES.items():
            options = ("--spec", f"afterword=={version}", "--harness", client, "--gateway-url", url)
            write(self.etc / file, self.admin.afterword("system-config", *options))

    @property
    def serving(self):
        return ["--port", str(self.port), "--database", self.database]

    def gateway(self):
        """The replica that commands reach."""
        return Replica(self.admin.box, *self.serving, program=self.program)

    def release(self, version):
        source = copy_repository(self.box.root / version)
        file = source / "src/afterword/__init__.py"
        write(file, file.read_text().replace(__version__, version))
        self.admin.run(
            sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", self.releases, source
        )


class Person:
    """An account with pipx and a clone, and no variable or file of ours."""

    def __init__(self, company, name):
        (root := company.box.root / name).mkdir()
        self.company, self.name, self.box, self.program = company, name, Sandbox(root), None
        self.box.env = {
            "HOME": str(self.box.home),
            "PATH": f"{company.path}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }
        self.box.git("init", "-q")
        self.box.git("remote", "add", "origin", f"https://{SHOP}.git")

    def run(self, *argv):
        result = self.box.run(*self.company.private, *argv, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def afterword(self, *args):
        return self.run(self.program, *args)

    def texts(self, *args):
        return {row["text"]: row["id"] for row in json.loads(self.afterword(*args, "--json"))}

    def turn(self, client, prompt, **options):
        company = self.company
        if company.is_online:
            serve = ["env", f"HOME={company.admin.box.home}", str(company.program), "serve", *company.serving]
            options |= {"sidecar": shlex.join(serve), "sidecar_port": company.port}
        result = turn_under(company.private, self.box, client, prompt, path=[company.path], **options)
        assert result["exit_code"] == 0 and result["isolated"], result["stdout"] + result["stderr"]
        return result

    def opening(self, client):
        """What the model is given in a new session, whose prompt recalls nothing."""
        return json.dumps(self.turn(client, "Hello")["requests"][-1])

    def write_note(self, client, text):
        """Also learns from the confirmation how to run Afterword, since nothing else says."""
        reply = f"It is so.\n\nAfterword note (fact): {text}"
        result = self.turn(client, "Look into the exporter", reply=reply, attended=True)
        assert "end your reply with a note" in str(result["requests"])
        self.program = re.search(r"(/\S+/afterword)\s+share", result["stdout"])[1]


def test_the_manual_from_nothing_to_an_upgrade(box, wheels, database):
    company = Company(box, wheels, database)
    admin, ana, ben = company.admin, Person(company, "ana"), Person(company, "ben")
    company.install(__version__)
    company.give_token(admin, "--role", "reviewer")
    for developer in (ana, ben):
        company.give_token(developer, "--project", f"https://{SHOP}.git", "--expires", "90d")
    company.roll_out(__version__)

    # An agent's note opens its own developer's next session, in either client, and nobody else's.
    ana.write_note("codex", ANAS)
    ben.write_note("claude", BENS)
    anas, bens = ana.opening("claude"), ben.opening("codex")
    assert (ANAS in anas, BENS in anas, ANAS in bens, BENS in bens) == (True, False, False, True)

    # She shares hers, and he gets it once a reviewer approves.
    with company.gateway() as gateway:
        assert gateway.url and admin.texts("review") == {}
        ana.afterword("share", ana.texts("list")[ANAS])
        assert ANAS not in ben.opening("claude")
        waiting = admin.texts("review")
        assert list(waiting) == [ANAS]
        admin.afterword("review", "approve", waiting[ANAS])
        report = ben.afterword("doctor")
        assert "0 problems, 0 warnings" in report and "approve the hooks" not in report
    for developer, client in ((ben, "claude"), (ben, "codex"), (ana, "codex")):
        opening = developer.opening(client)
        assert opening.count(ANAS) == 1 and re.search(rf"{ANAS}[^\\]*team memory", opening)

    # Offline, with no index and no gateway, his own note still comes, and a request is not lost in silence.
    company.set_index()
    company.is_online = False
    asked = ben.turn("codex", f"Remember that {RULE}", attended=True)
    assert BENS in str(asked["requests"]) and ANAS not in str(asked["requests"])
    assert "not saved" in asked["stdout"] and "not saved" in str(asked["requests"])
    assert list(ben.texts("list")) == [BENS]

    # The upgrade: the gateway, and then the hooks. Each developer is left with one copy, and every note.
    company.set_index(wheels, company.releases)
    company.is_online = True
    company.release(NEXT_VERSION)
    company.install(NEXT_VERSION)
    company.roll_out(NEXT_VERSION)
    bens, anas = ben.opening("claude"), ana.opening("codex")
    assert (BENS in bens, bens.count(ANAS), anas.count(ANAS), BENS in anas) == (True, 1, 1, False)
    for developer in (ana, ben):
        assert NEXT_VERSION in developer.afterword("--version") and len(copies(developer.box)) == 1
        assert not (developer.box.home / ".config/afterword/config.json").exists()
