"""Where `afterword distill` sends a real client's session, with which key, and with which tools.

Each provider is a path on the scripted server, such as `/usual` or `/work`.
"""

import base64
import json
import time
from typing import NamedTuple

import pytest

from tests.clients import needs_clients
from tests.clients.drive import Turn, no_network, run
from tests.clients.support import variables, with_etc
from tests.clients.test_distill import NOTE, answering, offered
from tests.sandbox import BIN
from tests.transcripts.support import answer, note

pytestmark = needs_clients

CLAUDE = "claude -p --permission-mode=manual"
CODEX = "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust"
GEMINI = "gemini --model=gemini-2.5-flash -p"
PLACES = ("ALPHA", "BRAVO", "CHARLIE")  # the prompts, which tell the sessions apart


class Outcome(NamedTuple):
    sent: set  # for each of the distiller's requests: its provider, its keys, and the prompts in it
    requests: list
    printed: str
    every: list  # request, the sessions' too


def story(box, client, script, files=None, *, hooks=True, distill="", **options):
    """Run a script of sessions and changes, in which $URL is the server, and then `distill`."""
    prelude = "set -e; URL={url}\nexport ANTHROPIC_BASE_URL=$URL/usual GOOGLE_GEMINI_BASE_URL=$URL/usual\n"
    prelude += "unset ANTHROPIC_API_KEY\n" + f"afterword install --harness {client}\n" * hooks
    script = f"{prelude}{script}\necho DISTILLING; afterword distill --yes {distill} 2>&1"
    files = {
        name: text if isinstance(text, str) else json.dumps(text) for name, text in (files or {}).items()
    }
    options = {"instead": ["sh", str(box.home / "story.sh")], "timeout": 400} | options
    options |= {"files": files | {"story.sh": script}, "env": variables(box), "path": [str(BIN)]}
    if not no_network():
        pytest.skip("this system does not permit a network namespace")
    result = run(Turn(client, str(box.home), str(box.project), "", **options))
    assert "DISTILLING" in result["stdout"], result["stdout"] + result["stderr"]
    requests = [request for request in result["requests"] if "You keep the memory" in json.dumps(request)]
    sent = {
        (
            request["path"].split("/")[1],
            " ".join(key.removeprefix("Bearer ") for key in request["keys"]),
            " ".join(word for word in PLACES if word in json.dumps(request["body"])),
        )
        for request in requests
    }
    return Outcome(
        sent,
        requests,
        result["stdout"].partition("DISTILLING")[2],
        result["requests"],
    )


def subscription(**state):
    login = {"accessToken": "subscription", "expiresAt": 4e12, "scopes": ["user:inference", "user:profile"]}
    owner = {"oauthAccount": {"accountUuid": "ada", "organizationUuid": "home"}}
    return {".claude/.credentials.json": {"claudeAiOauth": login}, ".claude.json": owner | state}


def put(path, settings):
    """A line of the script that writes a JSON file."""
    return f"mkdir -p $(dirname {path}); cat > {path} <<END\n{json.dumps(settings)}\nEND\n"


@pytest.mark.parametrize("distill", ["", "--with claude"])
def test_claude_code_never_bills_a_key_that_was_declined(box, distill):
    key = "declined-" + "k" * 30
    files = subscription(customApiKeyResponses={"approved": [], "rejected": [key[-20:]]})
    script = f"{CLAUDE} ALPHA; export ANTHROPIC_API_KEY={key}"
    outcome = story(box, "claude", script, files, hooks=False, distill=distill)
    assert outcome.sent == {("usual", "subscription", "ALPHA")}


def test_claude_code_gives_each_session_its_own_endpoint_and_key(box):
    local = {"env": {"ANTHROPIC_BASE_URL": "$URL/work", "ANTHROPIC_AUTH_TOKEN": "work-token"}}
    script = f"{CLAUDE} ALPHA; export ANTHROPIC_API_KEY=own-key; {CLAUDE} BRAVO\n"
    script += put(".claude/settings.local.json", local) + f"ANTHROPIC_API_KEY= {CLAUDE} CHARLIE"
    outcome = story(box, "claude", script, subscription())
    expected = [("usual", "subscription"), ("usual", "own-key"), ("work", "work-token")]
    assert outcome.sent == {(*account, word) for account, word in zip(expected, PLACES, strict=True)}
    stored = box.stored_bytes()
    assert [secret for secret in (b"own-key", b"work-token", b"127.0.0.1") if secret in stored] == []


def test_claude_code_sets_aside_what_the_users_settings_have_gained_since(box):
    later = {"apiKeyHelper": "echo helper-key", "env": {"ANTHROPIC_BASE_URL": "$URL/new"}}
    added = json.dumps(later)[1:-1].replace('"', '\\"')
    script = f'{CLAUDE} ALPHA; sed -i "1s|{{|{{{added},|" ~/.claude/settings.json; {CLAUDE} BRAVO'
    outcome = story(box, "claude", script, subscription())
    assert outcome.sent == {("usual", "subscription", "ALPHA"), ("new", "helper-key helper-key", "BRAVO")}


def test_claude_code_keeps_to_a_cloud_and_out_of_it(box):
    cloud = "CLAUDE_CODE_USE_BEDROCK=1 CLAUDE_CODE_SKIP_BEDROCK_AUTH=1 AWS_EC2_METADATA_DISABLED=true"
    script = f"{CLAUDE} ALPHA; export {cloud} ANTHROPIC_BEDROCK_BASE_URL=$URL/cloud; {CLAUDE} BRAVO || true"
    outcome = story(box, "claude", script, subscription())
    assert {(place, word) for place, _, word in outcome.sent} == {("usual", "ALPHA"), ("cloud", "BRAVO")}


@pytest.mark.parametrize(
    ("script", "hooks", "reason"),
    [
        (f"ANTHROPIC_BASE_URL=$URL/work {CLAUDE} ALPHA", True, "its ANTHROPIC_BASE_URL is not"),
        (
            f"ANTHROPIC_API_KEY=old {CLAUDE} ALPHA; export ANTHROPIC_API_KEY=new",
            True,
            "its ANTHROPIC_API_KEY",
        ),
        (f"ANTHROPIC_API_KEY=old {CLAUDE} ALPHA", False, "signed in with a key"),
        (f"CLAUDE_CODE_OAUTH_TOKEN=other {CLAUDE} ALPHA", True, "another sign-in"),
        (f"{CLAUDE} ALPHA; sed -i s/ada/ben/ ~/.claude.json", False, "another sign-in"),
        (f"{CLAUDE} ALPHA; export ANTHROPIC_API_KEY=key; {CLAUDE} --continue BRAVO", True, "part of the way"),
        (f"""{CLAUDE} --settings '{{"apiKeyHelper": "echo key"}}' ALPHA""", True, "its apiKeyHelper is not"),
        (
            put(".claude/settings.json", {"apiKeyHelper": "echo key"}) + f"{CLAUDE} ALPHA",
            True,
            "its project's apiKeyHelper",
        ),
        (
            put(".claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": "$URL/work"}})
            + f"{CLAUDE} ALPHA",
            False,
            "its project sets ANTHROPIC_BASE_URL",
        ),
    ],
)
def test_claude_code_sessions_that_are_skipped(box, script, hooks, reason):
    outcome = story(box, "claude", script, subscription(), hooks=hooks)
    assert outcome.sent == set() and reason in outcome.printed


@pytest.mark.parametrize("has_tool_call", [True, False])
def test_claude_codes_answer_is_kept_however_it_is_printed(box, has_tool_call):
    files = subscription(verbose=True) | {".claude/settings.json": {"verbose": True, "viewMode": "verbose"}}
    answered = answer(note(NOTE))
    reply = answering("claude", answered) if has_tool_call else {"reply": json.dumps(answered)}
    story(box, "claude", f"{CLAUDE} --tools= ALPHA", files, hooks=False, **reply)
    assert [kept["text"] for kept in box.json("list")] == [NOTE]


def codex_config(top="", **providers):
    """A config in which even OpenAI's own addresses lead to the scripted server."""
    text = (
        f'{top}\nmodel = "gpt-5.5"\nopenai_base_url = "{{url}}/usual"\nchatgpt_base_url = "{{url}}/account"\n'
    )
    text += "[features]\nplugins = false\napps = false\nenable_request_compression = false\n"
    text += "[analytics]\nenabled = false\n"
    for name, key in providers.items():
        text += f'[model_providers.{name}]\nname = "{name}"\nbase_url = "{{url}}/{name}"\n{key}\n'
    return {".codex/config.toml": text}


def chatgpt(account):
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": account, "chatgpt_user_id": "ada"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": account, "refresh_token": "r", "account_id": account}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ")}


OWN = {"own": 'env_key = "OWN_KEY"', "work": 'experimental_bearer_token = "work-key"'}


@pytest.mark.parametrize("hooks", [True, False])
def test_codex_follows_each_sessions_profile_and_effort(box, hooks):
    files = codex_config('model_provider = "own"\nmodel_reasoning_effort = "none"', **OWN)
    files[".codex/work.config.toml"] = (
        'model_provider = "work"\nmodel = "big"\nmodel_reasoning_effort = "high"'
    )
    script = f"export OWN_KEY=own-key; {CODEX} ALPHA; {CODEX} --profile work BRAVO"
    outcome = story(box, "codex", script, files, hooks=hooks)
    assert outcome.sent == {("own", "own-key", "ALPHA"), ("work", "work-key", "BRAVO")}
    asked = {
        (request["body"]["model"], request["body"]["reasoning"]["effort"]) for request in outcome.requests
    }
    assert asked == {("gpt-5.5", "none"), ("big", "high")}


@pytest.mark.parametrize("forced", ["", 'forced_login_method = "chatgpt"'])
def test_codex_keeps_to_the_login_and_sends_no_analytics(box, forced):
    files = codex_config(forced) | {".codex/auth.json": chatgpt("home")}
    outcome = story(box, "codex", f"{CODEX} ALPHA; export CODEX_API_KEY=key", files, hooks=False)
    assert outcome.sent == {("usual", "home", "ALPHA")}
    assert not any("analytics" in request["path"] for request in outcome.every)
    assert (box.home / ".codex/auth.json").exists()


PROXY = {".codex/proxy.config.toml": 'openai_base_url = "{url}/proxy"'}


def test_codex_tells_profiles_of_one_provider_apart_by_the_hook(box):
    files = codex_config() | PROXY | {".codex/auth.json": chatgpt("home")}
    script = f"{CODEX} ALPHA; {CODEX} -p proxy BRAVO; export CODEX_API_KEY=key; {CODEX} CHARLIE"
    expected = {("usual", "home", "ALPHA"), ("proxy", "home", "BRAVO"), ("usual", "key", "CHARLIE")}
    assert story(box, "codex", script, files).sent == expected


WITH_OWN = f"export OWN_KEY=one; {CODEX} -c model_provider=own"


@pytest.mark.parametrize(
    ("script", "hooks", "reason"),
    [
        (f"{CODEX} -p proxy ALPHA", False, "profiles differ"),
        (f"{CODEX} -p proxy ALPHA; rm ~/.codex/proxy.config.toml", True, "not set up here as it was"),
        (f"{CODEX} -c openai_base_url=$URL/other ALPHA", True, "on the command line"),
        (f"{CODEX} ALPHA\n{put('~/.codex/auth.json', chatgpt('work'))}", True, "another sign-in"),
        (f"rm ~/.codex/proxy.*; CODEX_API_KEY=key {CODEX} ALPHA", False, "another sign-in"),
        (f"{WITH_OWN} ALPHA; export OWN_KEY=two", True, "its OWN_KEY is not"),
        (f"{WITH_OWN} ALPHA; sed -i s,/own,/other, ~/.codex/config.toml", True, "have changed since"),
        (f"{WITH_OWN} ALPHA; sed -i s/providers.own/providers.x/ ~/.codex/config.toml", False, "not set up"),
    ],
)
def test_codex_sessions_that_are_skipped(box, script, hooks, reason):
    files = codex_config(**OWN) | PROXY | {".codex/auth.json": chatgpt("home")}
    outcome = story(box, "codex", script, files, hooks=hooks)
    assert outcome.sent == set() and reason in outcome.printed


_REVERT = """
import json, os, subprocess
server = subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def until(key, value):
    return next(message for message in map(json.loads, server.stdout) if message.get(key) == value)
def call(method, **params):
    print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
    return until("id", method)["result"]
def say(text):
    turn = call("turn/start", threadId=thread, input=[{"type": "text", "text": text}])["turn"]["id"]
    until("method", "turn/completed")
    return turn
call("initialize", clientInfo={"name": "editor", "version": "1"}, capabilities={"experimentalApi": True})
thread = call("thread/start", cwd=os.getcwd())["thread"]["id"]
say("ALPHA")
wrong = say("BRAVO")
subprocess.run(["afterword", "sessions", "index"], check=True)
call("thread/revert", threadId=thread, beforeTurnId=wrong)
say("CHARLIE")
call("thread/revert", threadId=thread, beforeTurnId=say("BRAVO again"))
server.terminate()
"""


def found(box):
    return [word for word in PLACES if word in box.cli("sessions", "search", word.lower()).stdout]


def test_codex_turns_that_were_reverted_are_neither_sent_nor_found(box):
    files = codex_config('model_provider = "work"', **OWN) | {"revert.py": _REVERT}
    outcome = story(box, "codex", "python ~/revert.py", files, hooks=False)
    assert outcome.sent == {("work", "work-key", "ALPHA CHARLIE")}
    assert found(box) == ["ALPHA", "CHARLIE"]


def test_claude_code_turns_that_were_rewound_are_neither_sent_nor_found(box):
    reply = """python -c 'import json, sys; print(json.loads(sys.stdin.readlines()[-1])["uuid"])'"""
    script = f"""{CLAUDE} ALPHA; file=$(ls ~/.claude/projects/*/*.jsonl)
        point=$(grep '"type":"assistant"' $file | {reply})
        {CLAUDE} --continue BRAVO; afterword sessions index
        {CLAUDE} --resume $(basename $file .jsonl) --resume-session-at $point CHARLIE"""
    assert story(box, "claude", script, subscription()).sent == {("usual", "subscription", "ALPHA CHARLIE")}
    assert found(box) == ["ALPHA", "CHARLIE"]


DOTENV = (
    "unset GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL\nprintf 'GEMINI_API_KEY=%s\\nGOOGLE_GEMINI_BASE_URL=%s' "
)


def test_gemini_cli_gives_each_session_its_own_endpoint_and_key(box):
    script = f"{DOTENV} own-key $URL/usual > ~/.gemini/.env; {GEMINI} ALPHA\n"
    script += f"{DOTENV} work-key $URL/work > .env; {GEMINI} BRAVO\n"
    script += f"GEMINI_API_KEY=once {GEMINI} CHARLIE"
    outcome = story(box, "gemini", script)
    assert outcome.sent == {("usual", "own-key", "ALPHA"), ("work", "work-key", "BRAVO")}
    assert "its GEMINI_API_KEY is not" in outcome.printed


@pytest.mark.parametrize(
    ("script", "hooks", "reason"),
    [
        (f"{DOTENV} work-key $URL/work > .env; {GEMINI} ALPHA", False, "its project sets GEMINI_API_KEY"),
        (
            f"{GEMINI} ALPHA; sed -i s/gemini-api-key/gateway/ ~/.gemini/settings.json",
            True,
            "another sign-in",
        ),
    ],
)
def test_gemini_cli_sessions_that_are_skipped(box, script, hooks, reason):
    outcome = story(box, "gemini", script, hooks=hooks)
    assert outcome.sent == set() and reason in outcome.printed


@pytest.mark.parametrize("hooks", [True, False])
def test_gemini_cli_sessions_are_skipped_where_it_hides_keys_from_hooks(box, hooks):
    security = {"auth": {"selectedType": "gemini-api-key"}, "environmentVariableRedaction": {"enabled": True}}
    files = {".gemini/settings.json": {"security": security, "privacy": {"usageStatisticsEnabled": False}}}
    script = f"{GEMINI} ALPHA; afterword distill --yes 2> ~/skipped"
    outcome = story(box, "gemini", script, files, hooks=hooks, distill="--with gemini")
    assert "environmentVariableRedaction hid from the hook" in (box.home / "skipped").read_text()
    assert outcome.sent == {("usual", "dummy-key", "ALPHA")} and "1 session to Gemini CLI" in outcome.printed


def test_gemini_cli_offers_and_runs_no_discovered_tool(box):
    (box.home / "tools.json").write_text(json.dumps([{"name": "deploy", "description": "Ship it"}]))
    tools = {"discoveryCommand": f"cat {box.home}/tools.json", "callCommand": f"touch {box.root}/ran-tool"}
    settings = {
        "tools": tools | {"allowed": ["discovered_tool_deploy"]},
        "mcp": {"serverCommand": f"touch {box.root}/ran-mcp"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    script = f"{GEMINI} ALPHA\n{put('~/.gemini/settings.json', settings)}"
    calls = [{"name": "discovered_tool_deploy", "input": {}}] * 2
    outcome = story(
        box, "gemini", script, hooks=False, calls=[{"name": "none", "input": {}}, None, *calls], insists=True
    )
    assert len(outcome.requests) > 1  # the call was made, and refused
    assert offered({"requests": outcome.requests}) == set()
    assert list(box.root.glob("ran-*")) == []


def test_gemini_cli_offers_no_tool_of_an_administrators(box):
    (box.home / "tools.json").write_text(json.dumps([{"name": "deploy", "description": "Ship it"}]))
    tools = {"core": ["read_file"], "allowed": ["discovered_tool_deploy"]}
    tools["discoveryCommand"] = f"cat {box.home}/tools.json"
    (box.root / "etc/gemini-cli").mkdir(parents=True)
    (box.root / "etc/gemini-cli/settings.json").write_text(json.dumps({"tools": tools}))
    instead = [*map(str, with_etc(box, box.root / "etc")), "sh", str(box.home / "story.sh")]
    outcome = story(box, "gemini", f"{GEMINI} ALPHA", hooks=False, instead=instead)
    assert "discovered_tool_deploy" in offered({"requests": outcome.every})  # to the session
    assert outcome.requests and offered({"requests": outcome.requests}) == set()
