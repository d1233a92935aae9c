import pytest

from afterword.capture.outcome import completed_work

ENGLISH = "Implemented retry with exponential backoff in the billing webhook handler."
SPANISH = "Corregí el cálculo del IVA en las facturas y las pruebas pasan."


@pytest.mark.parametrize(
    "reply",
    [
        ENGLISH,
        SPANISH,
        "I fixed the API tests: they now start Redis first, and all 12 pass.",
        "The pagination cursor has been changed to an opaque token.",
        "The export button now downloads a CSV with the visible columns.",
        "El formulario ahora valida el correo y el teléfono.",
        "The export bug is fixed and the tests pass.",
        "Fixed the bug where uploads failed on large files.",
        "El error de redondeo ha sido corregido en el servicio de pagos.",
        "Se corrigió el error de redondeo en el módulo de facturas.",
        "Se actualizó la imagen base de Docker a Debian 12.",
        'Changed the empty-cart message to "Nothing here yet" and set `retry_if_not_found`.',
    ],
)
def test_finished_work_is_proposed(reply):
    candidate = completed_work(reply)
    assert (candidate.text, candidate.kind) == (reply, "episode")


@pytest.mark.parametrize(
    "rest",
    [
        *("It no longer crashes.", "I didn’t run it.", "It must never run as root.", "No hay errores."),
        *("This probably helps.", "It should work.", "Creo que basta.", "Debería funcionar."),
        *("Deployment is planned for Monday.", "Once merged, it goes live.", "- Tests: 3 failed"),
        *("Queda actualizar la guía.", "Habría que probarlo.", "Now adding the tests."),
        *("It retries if the call times out.", "Si falla, se reintenta."),
        *("I'll add metrics.", "Next, the docs.", "Añadiré métricas.", "Voy a documentarlo."),
        *("Review is pending.", "Ready to commit.", "2 failed.", "Falta la documentación.", "- [ ] Docs"),
        *(
            "Anything else?",
            "Restart the worker.",
            "Reinicia el servicio.",
            "| Docs | pending |",
            "> Not tested.",
        ),
    ],
)
@pytest.mark.parametrize("work", [ENGLISH, SPANISH])
def test_anything_unsettled_suppresses_the_whole_reply(work, rest):
    assert completed_work(f"{work}\n\n{rest}") is None


def test_a_hedge_at_the_end_of_a_long_reply_still_counts():
    reply = f"{ENGLISH}\n" + "".join(f"Updated handler number {number}.\n" for number in range(2000))
    assert completed_work(reply)
    assert completed_work(reply + "None of it is tested.") is None


@pytest.mark.parametrize(
    "reply",
    [
        "Done.",
        "Fixed it.",
        "I haven't fixed the export yet",
        "Usage limit reached",
        "The server now returns 500 on every request.",
        "Ahora el problema es el certificado del proxy.",
        "Perfect! All 214 tests pass and the linter is clean.",
        "The log of the last run:\n```\nFixed the export job for every tenant.\n```",
        "The scheduler reads its jobs from a file and runs them in four threads.",
    ],
)
def test_no_finished_work_to_keep(reply):
    assert completed_work(reply) is None


def test_code_does_not_suppress():
    assert completed_work(f"{ENGLISH}\n```python\nif not ok:  # TODO maybe\n```").text == ENGLISH


def test_greetings_file_lists_and_test_counts_are_left_out():
    reply = f"""Perfect! Here's a summary of the changes:

## What changed
- **{ENGLISH}**

Updated files:
- [webhook.py](/srv/shop/billing/webhook.py)
- `tests/test_webhook.py`

All 214 tests pass."""
    assert completed_work(reply).text == ENGLISH
