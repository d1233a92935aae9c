"""The Tokens page, on a real gateway."""

import contextlib
import re
import time

import pytest

from afterword.memory.model import Caller, Draft
from afterword.server.web.visit import form_token
from afterword.store import tokens
from tests.server import running
from tests.server.running import SHOP
from tests.server.web.browsing import click, read
from tests.server.web.team import BILLING, words

team = running.team
SECRET = r"awt_[\w-]{43}"


def signed_in(team, *caller):
    token = team.token(*caller)
    client = team.http()
    client.post("/ui/sign-in", data={"token": token})

    def submit(path="", **fields):
        return client.post("/ui/tokens" + path, data={"csrf": form_token(token), "role": "member", **fields})

    return client, submit


def names(team):
    return [token.caller.name for token in tokens.current(team.store)]


def test_an_admin_creates_and_revokes_a_token_in_a_browser(team, browser):
    team.token("eva", "reviewer", (SHOP,))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(team.url)
        page.get_by_label("Token").fill(team.token("ana"))
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Tokens").click()
        page.get_by_label("Name").first.fill("ben <b>")
        page.get_by_role("textbox", name="Projects Names").fill("shop")
        page.get_by_label("Expires").select_option("30d")
        page.get_by_role("button", name="Create token").click()
        secret = page.get_by_label("The new token for ben <b>").input_value()
        made = tokens.find(team.store, secret)
        assert made.caller == ("ben <b>", "member", (SHOP,))
        assert made.expires_at - made.created_at == pytest.approx(30 * 86_400, abs=60)
        page.goto(team.url + "/ui/tokens")
        assert not re.search(SECRET, page.content())
        page.get_by_label(f"Revoke {made.id}").click()
        page.get_by_role("button", name="Revoke now").click()
        page.get_by_text("Revoked the token.").wait_for()
    assert team.http(secret).get("/v1/status").status_code == 401
    latest = team.gateway().audit(3)[1:]
    assert [(one.actor, one.action.split()[0]) for one in latest] == [("ana", "revoked"), ("ana", "created")]


@pytest.mark.parametrize(("role", "proof"), [("member", {}), ("reviewer", {}), ("admin", {"csrf": "wrong"})])
def test_it_takes_an_admin_and_the_pages_own_form(team, role, proof):
    client, submit = signed_in(team, "ana", role)
    assert submit(name="ben", **proof).status_code == submit("/revoke", id="ana", **proof).status_code == 403
    assert names(team) == ["ana"]
    assert client.get("/ui/tokens").status_code == (200 if role == "admin" else 403)
    assert ("/ui/tokens" in client.get("/ui/").text) == (role == "admin")


def test_a_limited_admin_reaches_nothing_wider_than_their_own_token(team):
    wider = [team.token("root"), team.token("wide", "member", (SHOP, BILLING))]
    tokens.revoke(team.store, team.token("gone"))
    client, submit = signed_in(team, "ana", "admin", (SHOP,))
    assert not re.search(r"\b(root|wide|billing)\b", words(client.get("/ui/tokens")))
    for secret in wider:
        token = tokens.find(team.store, secret)
        for which in (token.id, token.caller.name, secret):
            assert submit("/revoke", id=which).status_code == 404
    assert submit(name="ben", projects=f"{SHOP}\r\n{BILLING}").status_code == 403
    assert "no project called billing" in submit(name="ben", projects="billing").text
    assert {submit(name=name).status_code for name in ("root", " wide", "gone")} == {403}
    assert names(team) == ["ana", "root", "wide"]
    made = re.search(SECRET, submit(name="ben", role="admin").text)[0]
    assert tokens.find(team.store, made).caller == ("ben", "admin", (SHOP,))


@pytest.mark.parametrize(
    "wrong",
    [{"name": "(okapi)"}, {"role": "root"}, {"expires": "soon"}, {"projects": "."}, {"projects": "shop"}],
)
def test_a_bad_form_makes_no_token_and_keeps_what_was_typed(team, wrong):
    _, submit = signed_in(team)
    answer = submit(**{"name": "okapi", **wrong})
    assert answer.status_code == 400 and "okapi" in answer.text
    assert names(team) == ["ana"]


def test_an_admin_cannot_read_a_colleagues_global_notes_by_making_their_token(team):
    _, submit = signed_in(team, "ana", "admin")
    with contextlib.closing(team.gateway("ben", "member")) as ben:
        assert submit(name="ben").status_code == 200
        ben.save(Draft("I am looking for another job.", "", scope="global"))
    assert submit(name="ben").status_code == 403


@pytest.fixture
def page(team, browser):
    """An admin's Tokens page, on a phone."""
    with browser.new_context(viewport={"width": 320, "height": 640}) as context:
        page = context.new_page()
        page.goto(team.url + "/ui/tokens")
        page.get_by_label("Token").fill(team.token("ana"))
        click(page, "Sign in")
        yield page


def test_a_reload_makes_no_second_token(team, page):
    page.get_by_label("Name").first.fill("ben")
    click(page, "Create token")
    page.reload()
    assert names(team) == ["ana", "ben"] and "already" in read(page, "[role=alert]")
    assert not re.search(SECRET, page.content())
    page.get_by_label("Name").first.fill("ben")
    click(page, "Create token")
    assert names(team) == ["ana", "ben", "ben"]


def test_a_token_is_renewed_and_limited_for_someone_with_a_global_note(team, page):
    secret = tokens.create(team.store, Caller("ben", "member"), int(time.time()) + 3_600)
    note = {"summary": "I am looking for another job.", "project": "", "scope": "global"}
    page.reload()
    ben = page.locator(".token", has_text="ben")
    assert "expires soon" in ben.inner_text() and "no use is known" in ben.inner_text()
    assert team.http(secret).post("/v1/save-memory", json=note).status_code == 200
    ben.get_by_text("Renew or limit").click()
    ben.get_by_label("May use").fill(f"https://{SHOP}.git")
    ben.get_by_label("Ends").select_option("90d")
    click(ben, "Change the token")
    token = tokens.find(team.store, secret)
    assert token.caller.projects == (SHOP,) and token.expires_at > time.time() + 89 * 86_400
    assert "last used" in ben.inner_text() and "expires soon" not in ben.inner_text()
    assert not re.search(SECRET, page.content())
    click(page, "Audit", "link")
    assert f"changed token {token.id} of ben in {SHOP}, until" in read(page)
    assert "for ben as member in all projects" in read(page)


def test_a_limited_admin_changes_no_token_past_their_own_projects(team):
    wide, narrow = (tokens.find(team.store, team.token("ben", "member", keys)) for keys in ((), (SHOP,)))
    _, submit = signed_in(team, "ana", "admin", (SHOP,))
    before = tokens.current(team.store)
    assert submit("/change", id=wide.id, projects=SHOP).status_code == 404
    assert submit("/change", id=narrow.id, projects=BILLING).status_code == 403
    assert submit("/change", id=narrow.id, projects="").status_code == 303
    assert tokens.current(team.store) == before
    assert signed_in(team, "eva", "reviewer")[1]("/change", id=narrow.id).status_code == 403


@pytest.mark.parametrize("width", [320, 760])
def test_the_tokens_fit_a_narrow_window(team, page, width):
    tokens.create(team.store, Caller("w" * 100, "reviewer", (SHOP + "p" * 100,)), int(time.time()) + 3_600)
    page.set_viewport_size({"width": width, "height": 640})
    page.reload()
    for summary in page.get_by_text("Revoke…").all():
        summary.click()
    boxes = [button.bounding_box() for button in page.get_by_text("Revoke now").all()]
    assert len(boxes) == 2 and all(0 <= box["x"] <= width - box["width"] for box in boxes)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
