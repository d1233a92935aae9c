import pytest

from afterword.capture.prompt import is_trivial


@pytest.mark.parametrize(
    "prompt",
    [
        *(
            "",
            "ok thanks",
            "Yes, please do!",
            "option 2",
            "C)",
            "commit and push",
            "/compact",
            "$review",
            "👍",
        ),
        *(
            "sí, hazlo",
            "continúa",
            "好的",
            "继续",
            "好的，继续吧",
            "네",
            "<task-notification>done</task-notification>",
        ),
        "<hook_context>Deploys go through make ship.</hook_context>\n\nok",
    ],
)
def test_nothing_to_search_by(prompt):
    assert is_trivial(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        *(
            "缓存",
            "배포",
            "好的，清理缓存",
            "OPS-417",
            "parseInvoiceTotal",
            "migracion",
            "deploy",
            "C++",
            "S3",
            "2FA",
        ),
        *("/src/app.py", "$PATH", "/review the payment module", "/review\npayments", "ok, fix the tests"),
        *("how do we commit?", "¿dónde está el índice?", "never force push", "always use git"),
    ],
)
def test_short_prompts_with_a_subject_are_served(prompt):
    assert not is_trivial(prompt)
