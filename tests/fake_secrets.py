"""A fake secret for each redaction pattern, built at run time so that none is ever committed."""

import base64
import random
import string
from typing import NamedTuple

_SOLID = string.ascii_letters + string.digits
_UPPER = string.ascii_uppercase + string.digits
_HEX = "0123456789abcdef"
_random = random.Random(7)


class Sample(NamedTuple):
    text: str
    """The secret where it would stand in real text."""
    secret: str
    """The part of the text that must not survive."""
    lookalike: str
    """Harmless text that resembles it and must stay unchanged."""


def noise(length: int, alphabet: str = _SOLID) -> str:
    """Random characters, the same on every run, with a digit among them."""
    return "".join(_random.choices(alphabet, k=length - 1)) + _random.choice("23456789")


def _key(prefix: str, length: int, alphabet: str = _SOLID) -> Sample:
    secret = prefix + noise(length, alphabet)
    return Sample(
        secret, secret, f"Those from this vendor start with {prefix} and look like {prefix}short-name"
    )


def _placed(template: str, secret: str, lookalike: str) -> Sample:
    return Sample(template.replace("@@", secret), secret, lookalike)


def _encoded(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def armour(edge: str, kind: str = "RSA PRIVATE") -> str:
    return f"-----{edge} {kind} KEY-----"


def _key_body() -> str:
    return "\n".join(noise(length, _SOLID + "+/") for length in (64, 64, 64, 22))


_KEYS = {
    "1password": _key("ops_" + "eyJ", 80),
    "age": _key("AGE-SECRET-KEY-1", 58, _UPPER),
    "alibaba": _key("LTAI", 20),
    "anthropic": _key("sk-ant-api03-", 95),
    "artifactory": _key("AKCp", 69),
    "atlassian": _key("ATATT", 180),
    "aws-access-key": _key("AKIA", 16, _UPPER),
    "aws-bedrock": _key("ABSKQmVk", 110),
    "aws-session": _key("IQoJb3JpZ2lu", 200, _SOLID + "+/"),
    "buildkite": _key("bkua_", 40, _HEX),
    "circleci": _key("CCIPAT_", 62),
    "crates": _key("cio", 32),
    "databricks": _key("dapi", 32, _HEX),
    "digitalocean": _key("dop_v1_", 64, _HEX),
    "docker": _key("dckr_pat_", 27),
    "doppler": _key("dp.pt.", 43),
    "figma": _key("figd_", 40),
    "fly": _key("fo1_", 43),
    "github": _key("ghp_", 36),
    "github-fine-grained": _key("github_pat_", 82),
    "gitlab": _key("glpat-", 20),
    "google-api": _key("AIza", 35),
    "google-client-secret": _key("GOCSPX-", 28),
    "google-oauth": _key("ya29.", 90),
    "grafana": _key("glsa_", 41),
    "groq": _key("gsk_", 52),
    "heroku": _key("HRKU-", 60),
    "hugging-face": _key("hf_", 34),
    "langsmith": _key("lsv2_pt_", 43, _HEX),
    "linear": _key("lin_api_", 40),
    "mailgun": _key("key-", 32, _HEX),
    "netlify": _key("nfp_", 36),
    "new-relic": _key("NRAK-", 27, _UPPER),
    "notion": _key("ntn_", 46),
    "afterword": _key("awt_", 43),
    "npm": _key("npm_", 36),
    "openai": _key("sk-proj-", 120),
    "openai-style": _key("sk-", 48),
    "perplexity": _key("pplx-", 48),
    "pinecone": _key("pcsk_", 70),
    "planetscale": _key("pscale_tkn_", 43),
    "postman": _key("PMAK-", 59, _HEX),
    "pulumi": _key("pul-", 40, _HEX),
    "pypi": _key("pypi-AgE", 150),
    "replicate": _key("r8_", 37),
    "rubygems": _key("rubygems_", 48, _HEX),
    "sendgrid": _placed(
        "@@", f"SG.{noise(22)}.{noise(43)}", "Mail goes through SG.client.send_in_the_background"
    ),
    "sentry": _key("sntryu_", 64, _HEX),
    "shopify": _key("shpat_", 32, _HEX),
    "slack": _placed("@@", f"xoxb-{noise(12, string.digits)}-{noise(24)}", "xoxb-your-bot-token-goes-here"),
    "sonar": _key("squ_", 40, _HEX),
    "square": _key("sq0atp-", 22),
    "stripe": _key("sk_live_", 24),
    "stripe-webhook": _key("whsec_", 32),
    "supabase": _key("sbp_", 40, _HEX),
    "tailscale": _key("tskey-auth-", 45),
    "twilio": _key("SK", 32, _HEX),
    "vault": _key("hvs.", 90),
    "xai": _key("xai-", 80),
}

_SETTINGS = {
    "private-key": _placed(
        f"{armour('BEGIN')}\n@@\n{armour('END')}",
        _key_body(),
        f"{armour('BEGIN', 'PUBLIC')}\n{_key_body()}\n{armour('END', 'PUBLIC')}",
    ),
    "private-key-end": _placed(f"@@\n{armour('END')}", _key_body(), f"The file ends with {armour('END')}"),
    "encoded-private-key": _placed(
        "data: @@",
        _encoded(f"{armour('BEGIN')}\n{noise(64)}"),
        "data: " + _encoded(f"-----BEGIN CERTIFICATE-----\n{noise(64)}"),
    ),
    "putty-key": _placed(
        "Private-Lines: 4\n@@\n", _key_body(), "Private-Lines: 4 is a header in that format"
    ),
    "jwt": _placed(
        "@@",
        ".".join((_encoded('{"alg":"HS256"}'), _encoded('{"sub":"1234567890"}'), noise(43))),
        "The cursor is " + _encoded('{"page":2,"size":50}'),
    ),
    "aws-secret-key": _placed(
        f"AKIA{noise(16, _UPPER)},@@", noise(40, _SOLID + "+/"), f"Slovakia was added in {noise(40, _HEX)}"
    ),
    "azure-client-secret": _placed("@@", f"{noise(4)}Q~{noise(34)}", "git diff seq~1 shows the change"),
    "terraform": _placed("@@", f"{noise(14)}.atlasv1.{noise(67)}", "See registry.atlasv1.example"),
    "telegram": _placed("@@", f"{noise(10, string.digits)}:AA{noise(33)}", "The MAC is 12:34:56:AA:BB:CC"),
    "webhook": _placed(
        "https://hooks.slack.com/services/@@",
        f"T{noise(8, _UPPER)}/B{noise(8, _UPPER)}/{noise(24)}",
        "Alerts go to https://hooks.slack.com/services/...",
    ),
    "url-password": _placed(
        "postgres://app:@@" + "@db.example.test/app",
        noise(14),
        "http://localhost:3000/users/ana@example.test",
    ),
    "url-token": _placed(
        "https://@@" + "@git.example.test/t/app", noise(32), "ssh://git@git.example.test:22/t/app"
    ),
    "dsn-password": _placed("app:@@" + "@tcp(db:3306)/app", noise(14), "user:password@tcp(db:3306)/app"),
    "oracle-password": _placed(
        "jdbc:oracle:thin:app/@@" + "@db:1521", noise(14), "jdbc:oracle:thin:@db:1521/app"
    ),
    "authorization-header": _placed(
        "Authorization: Basic @@", _encoded(f"app:{noise(14)}"), "Authorization: Bearer <token>"
    ),
    "cookie-header": _placed(
        "Cookie: theme=dark; sid=@@", noise(26), "Set-Cookie: theme=dark; Path=/; HttpOnly"
    ),
    "curl-user": _placed("curl -u app:@@ https://example.test", noise(14), "docker run -u 1000:1000 curl"),
    "mysql-password": _placed("mysql -u root -p@@ app", noise(14), "mysql -u root -p app -P3306"),
    "command-password": _placed(
        "docker login -u app -p @@", noise(14), "docker run --name mongo -p 27017:27017"
    ),
    "sql-password": _placed("CREATE USER app IDENTIFIED BY '@@'", noise(14), "Rows are identified by 'id'"),
    "piped-password": _placed(
        "echo '@@' | docker login --password-stdin", noise(14), "echo $CR_PAT | docker login --password-stdin"
    ),
    "stored-secret": _placed("gh secret set DEPLOY -b '@@'", noise(14), 'gh secret set DEPLOY -b "$DEPLOY"'),
    "openssl-password": _placed(
        "openssl rsa -passin pass:@@ -in a", noise(14), "openssl rsa -passin pass:$PW"
    ),
    "pgpass": _placed("db:5432:shop:app:@@", noise(14), "docker run -p 127.0.0.1:5432:5432 postgres"),
    "credential-pair": _placed('get(url, auth=("app", "@@"))', noise(14), 'get(url, auth=("user", "pass"))'),
}

_LABELLED = {
    "shell-assignment": _placed("export DB_PASSWORD=@@", noise(14), "export DB_PASSWORD=$VAULT_PASSWORD"),
    "code-assignment": _placed('api_key = "@@"', noise(32), 'token = os.environ["X"]'),
    "json-field": _placed('{"password": "@@"}', noise(14), '{"max_tokens": 4096, "password": null}'),
    "yaml-field": _placed("db:\n  password: @@\n", noise(14), "db:\n  password: required\n"),
    "option": _placed("deploy --password @@", noise(14), "docker login --password-stdin"),
    "bearer": _placed("Bearer @@", noise(40), "Bearer tokens expire hourly"),
    "prose": _placed("the password is @@", noise(14), "the password is stored in the vault"),
}

SAMPLES: dict[str, Sample] = _KEYS | _SETTINGS | _LABELLED
