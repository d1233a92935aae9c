"""A real gateway on loopback: in a thread, which is quick, or as the program itself."""

import contextlib
import re
import subprocess
import threading
import time
import uuid

import httpx
import pytest
import uvicorn

from afterword.gateway.http import HttpGateway
from afterword.memory.model import Caller
from afterword.server.app import address, create_app, listen
from afterword.settings import load_settings
from afterword.store import tokens
from tests.sandbox import BIN
from tests.store.stores import opened

SHOP = "git.example.test/team/shop"


class Team:
    def __init__(self, store, url, stack):
        self.store, self.url, self._stack = store, url, stack

    def token(self, name="ana", role="admin", projects=()):
        return tokens.create(self.store, Caller(name, role, projects))

    def http(self, token=None):
        """A plain HTTP client."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=60)
        return self._stack.enter_context(client)

    def gateway(self, *caller):
        """Our own client, with a new token."""
        settings = load_settings()._replace(
            gateway_url=self.url, auth_command=f"echo Bearer {self.token(*caller)}"
        )
        return self._stack.enter_context(contextlib.closing(HttpGateway(settings, None)))


@contextlib.contextmanager
def in_thread(store, policy="manual", **options):
    app = create_app(store, policy=policy, **options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off"))
    with listen("127.0.0.1", 0) as listener:
        url = address(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with contextlib.ExitStack() as stack:
                yield Team(store, url, stack)
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


class Replica:
    """`afterword serve` on a free port. It starts at once; `url` waits until it listens."""

    def __init__(self, box, *args, program=BIN / "afterword"):
        self._log = box.root / f"serve-{uuid.uuid4().hex}.log"
        with self._log.open("w") as log:
            argv = [program, "serve", "--port", "0", *args]
            self.process = subprocess.Popen(argv, env=box.env, cwd=box.home, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        deadline = time.monotonic() + 120
        while not (found := re.search(r"Serving on (\S+),", self.log)):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.05)
        return found[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def team(tmp_path):
    """A gateway on SQLite, for tests to which the database makes no difference."""
    with opened(str(tmp_path / "gateway.db")) as store, in_thread(store) as team:
        yield team
