"""A team's memory with the page mounted as the gateway mounts it, and a client that fills in its forms."""

import html
import re
import time

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from afterword.memory.model import Caller, Draft, Memory
from afterword.memory.service import MemoryService
from afterword.server.web.app import create_web_app
from afterword.store.sqlite import SqliteStore
from tests.memory.support import all_rows

SHOP = "git.example.test/acme/shop"
BILLING = "git.example.test/acme/billing"


class Team:
    """Each token is its caller's name."""

    def __init__(self, path):
        self.store = SqliteStore(str(path))
        self.callers = {role: Caller(role, role) for role in ("member", "reviewer", "admin")}
        self.callers["outsider"] = Caller("outsider", "reviewer", (BILLING,))
        self.policy = "manual"
        self.admin = self.authenticate("admin")

    def authenticate(self, token):
        caller = self.callers.get(token)
        return caller and MemoryService(self.store, caller, self.policy)

    def replica(self):
        page = create_web_app(
            authenticate=lambda token: self.authenticate(token), allowed_hosts=["127.0.0.1", "memory.test"]
        )
        return Starlette(routes=[Mount("/ui", page)])

    def client(self, token=None):
        client = Client(self.replica(), base_url="http://memory.test/ui")
        if token:
            assert client.post("/sign-in", data={"token": token}).status_code == 200
        return client

    def propose(self, text, **fields):
        draft = Draft(text, **{"project": SHOP, "origin": "agent", **fields})
        return self.authenticate("member").propose(draft, f"key for {text}"[:100]).id

    def approved(self, text, by="admin", **fields):
        id = self.authenticate(by).save(Draft(text, **{"project": SHOP, **fields})).id
        return self.admin.act(id, "approve").id

    def conflict(self):
        older, newer, now = "a" * 16, "b" * 16, int(time.time())
        shared = {"project": SHOP, "author": "member"}
        self.admin.import_memories(
            [
                Memory("CI runs on Jenkins.", older, conflicts=(newer,), created_at=now - 9_000, **shared),
                Memory("CI runs on Buildkite.", newer, conflicts=(older,), status="pending", **shared),
            ]
        )
        return older, newer

    def item(self, id):
        return f"{self.admin.get(id).revision}:{id}"

    def state(self):
        """All but the revisions and lineages, which only ever advance."""
        return [memory._replace(revision=0, lineage="") for memory in all_rows(self.store)]

    def statuses(self, *ids):
        return [self.admin.get(id).status for id in ids]


class Client(TestClient):
    def csrf(self):
        return field(self.get("/settings"), "csrf")

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf(), **fields})


def field(response, name):
    return html.unescape(re.search(f'name="{name}" value="([^"]*)"', response.text)[1])


def words(response):
    """What a person reads on the page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())
