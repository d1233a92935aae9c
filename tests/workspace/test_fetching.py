"""Which shell commands bring in outside text."""

import pytest

from afterword.workspace.fetching import fetches
from afterword.workspace.triggers import may_fetch

FETCHING = [
    "curl -s https://docs.example.test/a",
    "wget -qO- docs.example.test",
    "/usr/bin/curl $URL",
    "curl localhost:3000 docs.example.test",
    "curl http://localhost@docs.example.test/",
    "curl http://localhost.example.test/",
    "curl -O https://docs.example.test/a.md",
    "curl --url=https://docs.example.test",
    "cat urls | xargs curl -s",
    "cd api && timeout 5 curl docs.example.test | jq . > out.json",
    "sudo -u app curl docs.example.test",
    "docker exec app curl -s https://docs.example.test",
    "bash -lc 'gh issue view 7 | head'",
    "ssh build 'curl docs.example.test'",
    "bash <<'END'\ncurl docs.example.test\nEND",
    'body="$(gh issue view 7)"; echo "$body"',
    'echo "got `curl docs.example.test`"',
    "# it's the ticket\ngh issue view 7 --jq '.body'",
    "echo " + "a" * 9_000 + "; curl docs.example.test",
    "gh -R acme/shop pr diff 7",
    "rtk gh pr view 7",
    "gh search issues rounding",
    "gh api repos/acme/shop/issues/7",
    "gh api -X GET search/issues -f q=rounding",
    "gh api graphql -f query='query { viewer { login } }'",
    "glab mr view 7",
    "Invoke-WebRequest -Uri https://docs.example.test",
    "python3 -c \"import requests; print(requests.get('https://docs.example.test').text)\"",
]
HARMLESS = [
    "gh pr create --title 'View the list' --body 'Try `curl docs.example.test`'",
    "gh pr create --body \"$(cat <<'END'\nRun curl docs.example.test\nEND\n)\"",
    "gh issue comment 7 --body view",
    "gh api repos/acme/shop/issues/7/comments -f body=Done",
    "gh api --method DELETE repos/acme/shop/labels/old",
    "gh api graphql -f query='mutation { x }'",
    "gh auth status",
    "git push https://git.example.test/shop.git",
    "git commit -m 'Use curl docs.example.test'",
    "curl -s localhost:3000/health 2>&1 > out.json",
    "curl -sX POST -H 'Host: a.example.test' -d @body.json -o out.json http://127.0.0.1:$PORT/a",
    "curl --max-time 2 'http://[::1]:8080/' | jq .",
    "http POST :3000/items name=okapi",
    "curl --version",
    "grep -r curl README.md",
    "apt-get install curl wget",
    "go test ./http ./cmd",
    "cat > get.sh <<'END'\ncurl docs.example.test\nEND",
    "python3 -m http.server",
]


@pytest.mark.parametrize("command", FETCHING, ids=lambda command: command[:60])
def test_a_fetch_is_found_wherever_it_runs(command):
    assert may_fetch(command) and fetches(command)


@pytest.mark.parametrize("command", HARMLESS)
def test_sending_mentioning_and_loopback_bring_nothing_in(command):
    assert not fetches(command)
