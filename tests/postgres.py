"""A throwaway PostgreSQL on loopback. Import the fixture `postgres_url` for an empty database."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

USER = "afterword"
_SHARED = pytest.StashKey()


def find_programs():
    """The folder that holds `initdb`: POSTGRES_BIN, else on PATH, else Debian's newest, else None."""
    if named := os.environ.get("POSTGRES_BIN", "").strip():
        return Path(named)
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, programs, *, durable=False):
        self.programs = programs
        self.port = free_port()
        # Not under pytest's own folder, which only its owner may enter: PostgreSQL refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="afterword-postgres-"))
        self.owner = "nobody" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.data = self.folder / "data"
        self._run("initdb", "-U", USER, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                f"fsync = {'on' if durable else 'off'}\n"
            )

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def remove(self):
        with contextlib.suppress(RuntimeError):
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{database}"

    @contextlib.contextmanager
    def database(self, options=""):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name} {options}")
        try:
            yield self.url(name)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    @contextlib.contextmanager
    def pooled(self, url):
        """The same database through PgBouncer in transaction mode, with fewer backends than clients."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("no pgbouncer")
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user={USER}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "--quiet", settings], user=self.owner) as pooler:
            try:
                while pooler.poll() is None and not _listens(port):
                    time.sleep(0.02)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *args):
        result = subprocess.run(
            [self.programs / program, "-D", self.data, *args],
            user=self.owner,
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin"},
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise RuntimeError(f"{program} failed: {result.stdout}{result.stderr}")


@contextlib.contextmanager
def running(programs, *, durable=False):
    cluster = Cluster(programs, durable=durable)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.remove()


def shared_cluster(config):
    """The one cluster of this test process, started on first use. Skips the test if there can be none."""
    pytest.importorskip("psycopg_pool", reason="the `postgres` extra is not installed")
    programs = find_programs()
    if programs is None:
        pytest.skip("no PostgreSQL: put initdb on PATH, or name its folder in POSTGRES_BIN")
    if _SHARED not in config.stash:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        config.stash[_SHARED] = stack.enter_context(running(programs))
    return config.stash[_SHARED]


@pytest.fixture
def postgres(request):
    """The cluster. A test that stops it must start it again."""
    return shared_cluster(request.config)


@pytest.fixture
def postgres_url(request):
    with shared_cluster(request.config).database() as url:
        yield url
