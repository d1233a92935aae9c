import json
import random
import re
import string
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.redaction.keys import KEYS
from afterword.redaction.patterns import SETTINGS
from afterword.redaction.redact import has_secret, redact
from tests.fake_secrets import SAMPLES, armour, noise

MARK = "[REDACTED]"
HASH = noise(40, "0123456789abcdef")
UUID = "3f2b8c1e-9d4a-4e6f-8b7a-1c2d3e4f5a6b"
PASSWORD = noise(12)

PLACES = [
    "DB_PASSWORD=§",
    "PGPASSWORD=§ psql -h db",
    "export SMTP_PASS='§'",
    "DB_PASSWORD_PROD=§",
    "ENV DB_PASSWORD §",
    "password = §",
    'password: str = "§"',
    'os.environ["API_KEY"] = "§"',
    "define('DB_PASSWORD', '§');",
    'clientSecret := "§"',
    "'password' => '§',",
    'connect(user="app", password="§")',
    '{"user":"app","password":"§","port":5432}',
    '{"body": "{\\"password\\": \\"§\\"}"}',
    "db:\n  password: §\n  port: 5432",
    "password: |\n  §\nport: 5432",
    "- name: DB_PASSWORD\n  value: §",
    "<password>§</password>",
    '<add key="DbPassword" value="§" />',
    "**Password:** §",
    "spring.datasource.password=§",
    "Server=db;User Id=app;Password=§;Encrypt=true",
    "Driver=x;Uid=app;Pwd=§;",
    "https://example.test/a?access_token=§&page=2",
    "//registry.example.test/:_authToken=§",
    "redis://:§@cache:6379/0",
    "tool --password § --verbose",
    "tool --password=§",
    'tool --api-key "§"',
    'curl -H "X-Api-Key: §" https://example.test',
    'curl -H "Authorization: Bearer §" https://example.test',
    "curl -s --user 'app:§' https://example.test",
    "sshpass -p § ssh app@host",
    "redis-cli -h cache -a § ping",
    "machine example.test login app password §",
    "ALTER ROLE app WITH PASSWORD '§';",
    "user: app, pass: §",
    "the password is §.",
    "The password for the staging database is § and it rotates monthly",
    "I changed the admin password to §",
    "my API key is §",
    "the token is `§`",
    "la contraseña es §",
    "La contraseña de la base de datos es §, no la compartas",
    "数据库密码是§，不要外传",
    "docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres",
    "kubectl create secret generic db --from-literal=password=§ -n shop",
    "jdbc:sqlserver://db:1433;user=app;password=§;encrypt=true",
    "jdbc:postgresql://db:5432/shop?user=app&password=§&ssl=true",
    "AccountName=shop;AccountKey=§;EndpointSuffix=example.test",
    "requirepass §",
    "İİİ password=§",
]

ODD_PASSWORDS = [
    "p@ss/w0rd#1!",
    "Xk9(mP2$;v&L",
    "$ecret*99",
    "a]b}c)9,Z",
    "ñandú-77",
    "Tr0ub4dor&3",
    "77120935",
]
QUOTED_PASSWORDS = [
    *ODD_PASSWORDS,
    "correct horse battery staple",
    "it's the 2nd one",
    "swordfish",
    " lead 9x",
]

HARMLESS = [
    f"Fixed in commit {HASH}",
    f"The request id is {UUID}",
    f"cache key: {HASH}",
    f"idempotency_key={UUID}",
    f'{{"key": "{UUID}"}}',
    "See disk-pressure-alert-runbook and task-queue-backpressure-and-retry-policy",
    "sk-learn-compatible-estimator-interface",
    "max_tokens = 4096",
    "MAX_TOKEN=100000",
    "token_count: 123456",
    'token = os.environ["X"]',
    "password = getpass.getpass()",
    "connect(password=password, token=self.token)",
    "const apiKey = process.env.API_KEY;",
    "password: str",
    "password: Optional[str] = None",
    "password: z.string().min(8),",
    'input("Password: ")',
    'print("password=" + password + "!")',
    'if password == "":',
    "password: required",
    "PASSWORD_MIN_LENGTH=12",
    "password_file: /run/secrets/db",
    "PWD=/home/ana/app2",
    "--- PASS: TestS3Upload (0.01s)",
    "All tests pass: 128 of 128",
    "Bearer tokens expire hourly",
    "Add a basic end-to-end/integration test and basic internationalization",
    "Write a basic tests/unit/test_oauth2_flow.py",
    "Use Basic authentication in the Authorization header",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer YOUR_TOKEN_HERE",
    "API_KEY=your-api-key-here",
    "API_KEY=<your key>",
    "password: ********",
    "password: ${{ secrets.DB_PASSWORD }}",
    'password: "{{ vault_password }}"',
    "postgres://user:password@localhost/app",
    "postgres://app:${DB_PASSWORD}@db/app",
    '"password": "Enter your password"',
    "The password is hashed with bcrypt.",
    "The password is wrong.",
    "the password is in 1Password",
    "The password is 12 characters long",
    "The password isn't stored",
    "The password is `DB_PASSWORD` in the environment",
    "Reset password: users get a link by mail",
    "Pass --password to the installer",
    "The token is base64-encoded and the secret is rotated monthly",
    "The token is valid for 3600 seconds",
    "secret: prod-db-credentials",
    "SyntaxError: Unexpected token: punc123456",
    "La contraseña es obligatoria",
    "La clave es entender el problema",
    "密码是必填项",
    "The primary key is user_id",
    "key: Ed25519PrivateKey",
    "token = cfg.JWTKey(ctx)",
    "token: [A-Za-z0-9_]{20,40}",
    "Authorization: Bearer ${accessToken}",
    'headers = {"Authorization": f"Bearer {self.getToken()}"}',
    "SALT_ROUNDS=12",
    f"The file starts with {armour('BEGIN')} and is read once",
]


def survivors(secret, text):
    return [secret[n : n + 6] for n in range(len(secret) - 5) if secret[n : n + 6] in text]


def test_every_pattern_has_a_sample():
    assert {pattern[0] for pattern in (*KEYS, *SETTINGS)} <= SAMPLES.keys()


@pytest.mark.parametrize("name", SAMPLES)
def test_no_part_of_a_sample_survives(name):
    sample = SAMPLES[name]
    texts = [sample.text, f"Before.\n{sample.text}\nAfter.", f"前 {sample.text} 后", f"(`{sample.text}`)"]
    for text in [*texts, json.dumps({"log": f"start\n{sample.text}\nend"})]:
        redacted = redact(text)
        assert has_secret(text)
        assert not survivors(sample.secret, redacted)
        assert redact(redacted) == redacted
        assert not has_secret(redacted)
    assert redact(texts[1]).startswith("Before.\n")
    assert redact(texts[1]).endswith("\nAfter.")


@pytest.mark.parametrize("text", [*HARMLESS, *(sample.lookalike for sample in SAMPLES.values())])
def test_harmless_text_is_unchanged(text):
    assert redact(text) == text
    assert not has_secret(text)


@pytest.mark.parametrize("place", PLACES)
def test_only_the_value_is_replaced(place):
    assert redact(place.replace("§", PASSWORD)) == place.replace("§", MARK)


@pytest.mark.parametrize("password", ODD_PASSWORDS)
@pytest.mark.parametrize(
    "place",
    ["DB_PASSWORD=§", "password: §", "x --password § y", "the password is § now", "amqp://app:§@mq/x"],
)
def test_odd_characters_do_not_end_a_password(place, password):
    assert redact(place.replace("§", password)) == place.replace("§", MARK)


@pytest.mark.parametrize("password", QUOTED_PASSWORDS)
@pytest.mark.parametrize(
    "place", ['PASSWORD="§" run', '{"password": "§"}', 'the password is "§".', 'password="§']
)
def test_a_quoted_password_goes_whole(place, password):
    assert redact(place.replace("§", password)) == place.replace("§", MARK)


@pytest.mark.parametrize(
    ("place", "password"),
    [
        ("the password is §.", "swordfish"),
        ("POSTGRES_PASSWORD=§", "swordfish"),
        ("db.password=§", "Winter.is.coming"),
        ("send Bearer § with it", "abc123def456"),
        ("send Basic § with it", noise(22) + "=="),
        ("Authorization: Custom §", "k3" + noise(20)),
        ("db:\n  password: §\n", "correct horse battery staple"),
        ("db:\n  password: §\n", "k9 lives 4ever"),
        ('{"password": "§"}', 'ab\\"cd 12'),
        ("password: '§'", "it''s 9"),
        ("TOKEN=§ run", "aB3" * 400),
        ('password="§" run', "aB3 " * 400),
    ],
)
def test_passwords_of_words_escapes_and_great_length(place, password):
    assert redact(place.replace("§", password)) == place.replace("§", MARK)


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", " ", "\n    ", "\n> "])
def test_a_private_key_without_its_end(line_break):
    body = SAMPLES["private-key"].secret
    text = f"{armour('BEGIN', 'OPENSSH PRIVATE')}\n{body}".replace("\n", line_break)
    assert redact(f"Here:\n{text}\n\nWhy does it fail?") == f"Here:\n{MARK}\n\nWhy does it fail?"


@pytest.mark.parametrize(
    "place", ["password: §", "token: §", "API_TOKEN=§", "send Bearer § with it", "Authorization: Bearer §"]
)
def test_generated_passwords_full_of_symbols(place):
    alphabet = string.ascii_letters + string.digits + "!@#$%^&*()-_=+[]{}<>?,.;:~|"
    generator = random.Random(1)
    passwords = ["".join(generator.choices(alphabet, k=20)) for _ in range(500)]
    missed = [each for each in passwords if survivors(each, redact(place.replace("§", each)))]
    assert len(missed) <= 5


def test_an_ordinary_prompt_loads_no_patterns():
    script = (
        "import sys; from afterword.redaction.redact import redact;"
        "redact('Why does the token refresh fail? See **useAuthStore** in v2/login.ts:42, please!');"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name for name in loaded.split() if name.startswith("afterword.redaction.")} == {
        "afterword.redaction.labels",
        "afterword.redaction.redact",
    }


def test_a_technical_name_with_a_separator_inside_is_judged():
    assert redact("token: sha_256.kQz7Xp") == f"token: {MARK}"


def test_a_key_is_found_right_after_other_letters():
    assert redact("x" * 50 + SAMPLES["github"].text) == "x" * 50 + MARK


def test_the_recall_set_is_unchanged():
    data = json.loads((Path(__file__).parents[2] / "evals/data/recall-dev.json").read_text("utf-8"))
    texts = [
        item["text"] for project in data["projects"] for item in project["memories"] + project["prompts"]
    ]
    assert texts
    assert [text for text in texts if has_secret(text)] == []


def test_an_ordinary_prompt_compiles_nothing(monkeypatch):
    monkeypatch.setattr(re, "_compile", lambda pattern, flags: pytest.fail(f"compiled {pattern}"))
    for prompt in (
        "Make the tests pass in src/billing/invoice_totals.py, then update the task-list component",
        "Why does the token refresh fail? The password reset page shows the wrong key.",
        "The token is expired after login, see https://example.test/issues/12",
        "Añade una clave foránea y cambia la contraseña del formulario",
    ):
        assert redact(prompt) == prompt


PIECES = [
    *"\"'`\\=:;@ \n\t(){}<>$İ\ud83d",
    "password",
    "TOKEN",
    "--secret",
    " is ",
    "://",
    MARK,
    PASSWORD,
    "word",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES * 3 + [sample.text for sample in SAMPLES.values()][-30:]), max_size=14)
)
def test_redaction_is_idempotent(pieces):
    text = "".join(pieces)
    redacted = redact(text)
    assert redact(redacted) == redacted
    assert has_secret(text) == (redacted != text)
