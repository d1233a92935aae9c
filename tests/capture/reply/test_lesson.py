import pytest

from afterword.capture.reply.lesson import lesson


@pytest.mark.parametrize(
    "taught",
    [
        "The root cause was a shared Redis key that two workers wrote at the same time.",
        "The export was timing out because the query loaded every order into memory.",
        "I chose SQLite over Postgres because the tool runs offline on laptops.",
        "It turns out that S3 lists at most 1,000 keys a call.",
        "La causa era que los importes se guardaban como float en lugar de Decimal.",
        "El informe fallaba porque la consulta comparaba fechas en UTC con fechas locales.",
    ],
)
def test_a_lesson_is_taken_from_a_mixed_reply(taught):
    candidate = lesson(f"Good question! {taught} I haven't changed anything yet. Shall I?")
    assert (candidate.text, candidate.kind) == (taught, "episode")


def test_the_remedy_comes_along():
    reply = (
        "Checkout failed because two workers were sharing one Redis key. Each worker now gets its own prefix."
    )
    assert lesson(f"{reply} All 12 tests pass.").text == reply


def test_open_work_does_not_come_along():
    taught = "Checkout failed because two workers were sharing one Redis key."
    assert lesson(f"{taught} The fix is pending review. Now restart the Redis container.").text == taught


def test_the_lesson_is_never_crowded_out_by_its_context():
    taught = f"The export was timing out because {'the very ' * 59}old cron host runs in UTC."
    assert lesson(f"Rewrote the nightly report query and its date filter. {taught}").text == taught


def test_what_a_lesson_refers_to_comes_along():
    reply = "The report skipped the last hour of orders. This happened because cron runs in UTC there."
    assert lesson(reply).text == reply


@pytest.mark.parametrize(
    "reply",
    [
        "The root cause is probably a shared Redis key that two workers write.",
        "Could the root cause be a shared Redis key that two workers write?",
        "Creo que la causa es que los importes se guardan como float.",
        "I couldn't run the tests because the sandbox has no network access.",
        "I haven't found the root cause of the failing export job.",
        "Fixed the export. Two tests still fail because the fixtures are stale.",
        "API Error: 529. The request failed because the server was overloaded.",
        "I found the root cause and fixed it.",
        "```\nThe root cause was a shared Redis key that two workers wrote.\n```",
        "> The root cause was a shared Redis key that two workers wrote.",
        "Implemented retry with exponential backoff in the billing webhook handler.",
    ],
)
def test_no_lesson(reply):
    assert lesson(reply) is None
