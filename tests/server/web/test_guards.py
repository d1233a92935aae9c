import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.errors import UnavailableError
from afterword.server.web.guard import MAX_FORM_BYTES
from tests.server.web.team import BILLING, SHOP, words

PAGES = (
    "/",
    "/memories",
    "/memories/{id}",
    "/memories/{id}/edit",
    "/memories/idle",
    "/preview",
    "/promote",
    "/new",
    "/receipts",
    "/audit",
    "/settings",
)
FORMS = (
    "/act",
    "/resolve",
    "/undo",
    "/preview",
    "/promote",
    "/memories/{id}/wording",
    "/memories/{id}/edit",
    "/new",
    "/settings",
    "/sign-out",
)


def test_nothing_is_shown_or_changed_without_a_sign_in(team):
    id, client = team.propose("The okapi service owns refunds."), team.client()
    answers = [client.get(path.format(id=id)) for path in PAGES]
    answers += [client.post(path.format(id=id), data={"action": "approve"}) for path in FORMS]
    assert {answer.status_code for answer in answers} == {401}
    assert not any("okapi" in answer.text or SHOP in answer.text for answer in answers)


@pytest.mark.parametrize("token", ["", "wrong", "ñ", "a\0b", "x" * 5_000])
def test_a_bad_token_is_refused(team, token):
    answer = team.client().post("/sign-in", data={"token": token})
    assert answer.status_code == 401
    assert "unknown or revoked" in answer.text and "set-cookie" not in answer.headers


def test_a_sign_in_holds_on_every_replica_until_the_token_is_revoked(team):
    id, first, second = team.propose("Refunds need a ledger entry."), team.client("reviewer"), team.client()
    second.cookies = first.cookies
    second.post("/act", data={"csrf": first.csrf(), "action": "approve", "item": team.item(id)})
    assert team.statuses(id) == ["active"]
    del team.callers["reviewer"]
    assert first.get("/").status_code == second.get("/").status_code == 401


def test_signing_out_needs_no_database(team, monkeypatch):
    def down(token):
        raise UnavailableError("down")

    client = team.client("member")
    proof = client.csrf()
    monkeypatch.setattr(team, "authenticate", down)
    assert "Sign in" in client.post("/sign-out", data={"csrf": proof}).text
    assert not client.cookies


def test_signing_out(team):
    client = team.client("member")
    client.submit("/sign-out")
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    ("headers", "is_secure"),
    [
        ({}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Origin": "https://memory.test"}, True),
        ({"Origin": "https://public.test", "Sec-Fetch-Site": "same-origin"}, True),  # Host was rewritten
    ],
)
def test_the_cookie_is_secure_behind_a_tls_proxy(team, headers, is_secure):
    answer = team.client().post("/sign-in", data={"token": "member"}, headers=headers, follow_redirects=False)
    flags = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "Path=/ui", "SameSite=lax"} <= set(flags)
    assert ("Secure" in flags) == is_secure
    assert answer.headers["location"] == "/ui/"


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_form_from_another_site_is_refused(team, headers):
    id, client = team.propose("Refunds need a ledger entry."), team.client("reviewer")
    form = {"csrf": client.csrf(), "action": "approve", "item": team.item(id), "token": "admin"}
    assert client.post("/act", data=form, headers=headers).status_code == 403
    assert client.post("/sign-in", data=form, headers=headers).status_code == 403
    assert team.statuses(id) == ["pending"]


@pytest.mark.parametrize("path", FORMS)
def test_every_form_needs_the_proof_of_its_own_sign_in(team, path):
    client = team.client("reviewer")
    for proof in ("", "é", team.client("member").csrf()):
        answer = client.post(path.format(id="abc"), data={"csrf": proof})
        assert answer.status_code == 403 and "earlier sign-in" in answer.text


@pytest.mark.parametrize("host", ["other.test", "memory.test.other.test", "", "[", "127.0.0.1.other.test:80"])
def test_other_host_names_are_refused(team, host):
    assert team.client("admin").get("/", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize(
    "back", ["//other.test", "https://other.test/ui/", "/ui/\\other", "/ui/../v1", "/v1"]
)
def test_a_form_returns_only_to_our_own_pages(team, back):
    answer = team.client().post("/sign-in", data={"token": "member", "back": back}, follow_redirects=False)
    assert answer.headers["location"] == "/ui/"


@pytest.mark.parametrize("path", ["/", "/sign-in", "/nowhere", "/static/keys.js", "/static/app.py"])
def test_every_answer_carries_the_content_security_policy(team, path):
    policy = team.client("member").get(path).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_project_outside_the_grant_stays_hidden(team):
    id, client = team.propose("The okapi service owns refunds."), team.client("outsider")
    team.approved("Invoices are rounded half-even.", project=BILLING)
    for path in PAGES:
        assert "okapi" not in client.get(path.format(id=id), params={"project": SHOP, "q": "refunds"}).text
        assert SHOP not in client.get(path.format(id=id)).text
    assert client.get(f"/memories/{id}").status_code == 404
    answer = client.submit("/act", action="approve", item=team.item(id))
    assert answer.status_code == 404 and "okapi" not in answer.text


def test_a_database_that_is_down_gives_503_without_its_address_and_recovers(team, monkeypatch):
    def fail(token):
        raise UnavailableError("db.internal.test refused the connection.")

    client = team.client("member")
    with monkeypatch.context() as patch:
        patch.setattr(team, "authenticate", fail)
        answer = client.get("/")
    assert answer.status_code == 503
    assert "Try again" in words(answer) and "db.internal" not in answer.text
    assert client.get("/").status_code == 200


def test_an_oversized_form_is_refused(team):
    assert team.client("member").submit("/new", text="x" * MAX_FORM_BYTES).status_code == 413


def test_no_input_gives_a_server_error(team):
    id, client = team.conflict()[0], team.client("admin")
    csrf = client.csrf()
    names = "project q status kind origin scope cursor back done count undo select item action keep "
    names += "newer older text topic tags cues approve pinned token beside decision retired others at "
    names += "days budget prompt person revision agent branch path"
    likely = (
        id,
        SHOP,
        f"1:{id}",
        f"{'9' * 30}:{id}",
        "²:a",
        "1:%",
        "1:\0",
        "\0",
        "approve",
        "newer",
        "any",
        "",
    )
    fields = st.dictionaries(st.sampled_from(names.split()), st.sampled_from(likely) | st.text(), min_size=4)

    @settings(max_examples=200)
    @given(
        st.sampled_from(PAGES), st.sampled_from(FORMS[:-1]), st.sampled_from([id, "%00", "%ff", "-"]), fields
    )
    def check(page, form, target, values):
        assert client.get(page.format(id=target), params=values).status_code < 500
        assert client.post(form.format(id=target), data={**values, "csrf": csrf}).status_code < 500

    check()
    assert client.post("/act", content=b"\xff\xfe%ff=%&&=").status_code == 403
