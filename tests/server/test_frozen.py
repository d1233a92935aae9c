"""A gateway whose PostgreSQL keeps its port open, and answers nothing."""

import contextlib
import os
import signal
import time

from tests import postgres
from tests.server.running import in_thread
from tests.store.stores import opened


@contextlib.contextmanager
def frozen(cluster, store):
    postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
    processes = [postmaster, *(pid for (pid,) in store.rows("SELECT pid FROM pg_stat_activity"))]

    def send(number):
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def test_requests_fail_within_seconds_and_work_again_after_the_thaw(request):
    cluster = postgres.shared_cluster(request.config)
    with cluster.database() as url, opened(url) as store, in_thread(store) as team:
        token = team.token()
        client = team.http(token)
        client.post("/ui/sign-in", data={"token": token})
        for path in ("/healthz", "/ui/"):
            with frozen(cluster, store):
                assert client.get(path, timeout=15).status_code == 503
            deadline = time.monotonic() + 15
            while client.get(path).status_code != 200:
                assert time.monotonic() < deadline


def test_a_slow_statement_is_not_taken_for_a_frozen_server(request):
    with postgres.shared_cluster(request.config).database() as url, opened(url) as store:
        assert store.rows("SELECT 1 FROM pg_sleep(4.5)") == [(1,)]
