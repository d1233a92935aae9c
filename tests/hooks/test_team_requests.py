"""“Remember that…” and “Forget that…” through a team's gateway: the user hears what really happened."""

import socket
import struct
import time

import pytest

from afterword.memory.model import Selection
from tests.gateway import mock
from tests.postgres import free_port
from tests.server import running
from tests.store.stores import opened

team = running.team
REMEMBER = "Remember that jobs go through bullmq"


def join(box, team, *caller, **settings):
    box.git("init", "-q")
    box.git("config", "remote.origin.url", f"https://{running.SHOP}.git")
    box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token(*caller)}", **settings)


def test_the_user_and_the_model_hear_that_a_reviewer_decides(box, team):
    join(box, team, "ana", "member", deadlineSeconds=20)
    saved = box.prompt(REMEMBER)
    assert "a reviewer must approve" in saved.message and "a reviewer must approve" in saved.context
    eva = team.gateway("eva", "reviewer")
    id = eva.act(eva.page(Selection()).memories[0].id, "approve").id
    join(box, team, "ben", "member", deadlineSeconds=20)
    assert "reviewer" not in box.prompt(REMEMBER).message
    kept = box.prompt("Forget that jobs go through bullmq")
    assert "a reviewer must decide" in kept.message and "a reviewer must decide" in kept.context
    assert id[:8] in kept.message and "doctor" not in kept.message
    assert eva.get(id).status == "active"
    assert [memory.id for memory in eva.page(Selection(waiting=True)).memories] == [id]
    assert eva.act(id, "approve").status == "forgotten"


def test_a_save_that_commits_after_the_deadline_is_not_called_lost(box, team):
    eva = team.gateway("eva", "reviewer")
    join(box, team, "ana", "member", deadlineSeconds=3)
    with opened(team.store.path) as other, other.writing():
        assert "may not have been saved (timeout)" in box.prompt(REMEMBER).message
    deadline = time.monotonic() + 30
    while not eva.page(Selection()).memories:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(handler.connection.detach())


@pytest.mark.parametrize("script", [mock.always(504), reset], ids=["504", "reset"])
def test_a_write_without_an_answer_is_in_doubt(box, script):
    with mock.serving(script) as server:
        box.configure(gatewayUrl=server.url, capture="full")
        assert "may not have been saved" in box.prompt(REMEMBER).message
        assert (
            "may not have been kept" in box.stop("Done.\n\nAfterword note: Jobs go through bullmq.").message
        )


def test_a_save_that_never_left_is_not_in_doubt(box):
    box.configure(gatewayUrl=f"http://127.0.0.1:{free_port()}")
    assert "was not saved (unreachable)" in box.prompt(REMEMBER).message
