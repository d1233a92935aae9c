from tests.server.web.test_ui_command import running, visitor
from tests.transcripts.recorded import session
from tests.transcripts.support import Client, answer, note


def test_the_page_of_a_distilled_note_shows_its_turn(box):
    session(box, "claude").turn("Why does <b>pytest</b> hang?")
    Client(box).will(answer(note("Start Redis before the API tests.")))
    box.cli("distill", "--yes")
    with running(box, "--no-open") as link, visitor(link) as me:
        me.get(link)
        page = me.get(f"/memories/{box.json('list')[0]['id']}").text
    assert "Why does &lt;b&gt;pytest&lt;/b&gt; hang?" in page
