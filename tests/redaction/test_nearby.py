import random
import string

import pytest

from afterword.redaction.redact import MARK, redact
from tests.fake_secrets import noise

HEX = "0123456789abcdef"
COMMIT = noise(40, HEX)
UUID = "-".join(noise(length, HEX) for length in (8, 4, 4, 4, 12))
RANDOM = noise(24)

PLACES = [
    "API_KEY_STRIPE=§",
    'export GITHUB_TOKEN_CI="§"',
    "stripeSecretKeyLive: '§',",
    "we use § as the API key",
    "The API key:\n```\n§\n```",
    "Here is the deploy token for staging\n\n```text\n§\n```\nUse it once.",
    "https://example.test/cb?api_key_v2=§&page=2",
    "the datadog key is §",
    "the token for this session is §.",
    "I rotated the secret. The new one is §",
    "TWILIO_AUTH=§",
    "GITHUB_PAT=§",
    "Authorization: §",
    '{"auth": "§"}',
    "https://example.test/a?X-Amz-Signature=§",
]
PASSWORD_PLACES = [
    "ansible_become_pass: §",
    "DB_PASS_REPLICA=§",
    'setPassword("§")',
    "the root pw is §",
    "grafana login admin / §",
    "creds: admin:§",
    'client.login("admin", "§")',
    'config.set("db.password", "§")',
    '<property name="password" value="§"/>',
    "§ is the password for the database",
    "§  # prod password",
    "the wifi password, if you need it, is §",
    "| user | password |\n|---|---|\n| admin | § |",
    "tool --db-password-primary § --verbose",
    "usa § como contraseña",
]


@pytest.mark.parametrize(
    "value", [RANDOM, noise(32, HEX), f"acme_production_{noise(20)}", f"{noise(9)}+{noise(9)}/{noise(22)}=="]
)
@pytest.mark.parametrize("place", PLACES + PASSWORD_PLACES)
def test_a_label_anywhere_near_a_generated_value_is_enough(place, value):
    redacted = place.replace("§", MARK)
    assert redact(place.replace("§", value)) == redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize("value", ["hunter2", "Summer2024!", "Tr0ub4dor&3", "Blue-Heron-42", UUID])
@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_made_up_password_goes_where_the_words_point_at_it(place, value):
    assert redact(place.replace("§", value)) == place.replace("§", MARK)


@pytest.mark.parametrize("place", ["ansible_become_pass: §", 'setPassword("§")', "the root pw is §"])
def test_a_plain_word_goes_right_after_its_label(place):
    assert redact(place.replace("§", "swordfish")) == place.replace("§", MARK)


@pytest.mark.parametrize("place", ["API_KEY_STRIPE=§", "we use § as the API key", "login admin / §"])
def test_few_short_generated_values_are_missed(place):
    chance = random.Random(1)
    values = ["".join(chance.choices(string.ascii_letters + string.digits, k=12)) for _ in range(300)]
    assert sum(value in redact(place.replace("§", value)) for value in values) <= 12


def test_a_user_and_password_in_one_word():
    assert redact("credentials are admin/hunter2") == f"credentials are admin/{MARK}"


def test_a_long_list_under_one_label_goes_and_the_text_around_it_stays():
    keys = "".join(f"- {noise(40)}\n" for _ in range(60))
    assert (
        redact(f"Old API keys:\n{keys}Revoke them.")
        == "Old API keys:\n" + f"- {MARK}\n" * 60 + "Revoke them."
    )


@pytest.mark.parametrize(
    "text",
    [
        f"The token refresh was fixed in {COMMIT}",
        f"Fixed the password reset: {COMMIT}",
        f"The password fix is commit {COMMIT}",
        f"{COMMIT[:9]} Rotate the API key",
        f"{COMMIT} Rotate the API key",
        f"The login fails for request {UUID}",
        f"The login fails for {UUID}",
        f"API_KEY_ID={UUID}",
        f"The token belongs to client_id={RANDOM}",
        f"The public key is {RANDOM}",
        f"The tests pass with seed {RANDOM}",
        f"The monkey patch and the author are in {RANDOM}",
        f"The API key guide is at https://example.test/d/{RANDOM}/edit",
        f"The key is in /tmp/build/{RANDOM}/server.pem",
        "The password check moved to src/auth/v2/PasswordV2Form.tsx:120",
        "Reset the password for user123 and tell them",
        "The login page breaks on iPhone15",
        "The token is signed in useSelfSignedToken with secp256k1",
        "password = hash_password(password1)",
        "**Token estimation** takes 250ms",
        'key: "shift+cmd+z"',
    ],
)
def test_hashes_ids_paths_and_names_near_a_label_stay(text):
    assert redact(text) == text
