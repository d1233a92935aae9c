import pytest

from afterword.memory.model import Citation, Draft
from afterword.workspace.trigger_wording import malformed, with_implied_trigger


def draft(field, trigger):
    return Draft("A note.", "shop", **{field: (Citation(trigger, "") if field == "files" else trigger,)})


@pytest.mark.parametrize(
    ("field", "trigger", "why"),
    [
        ("files", "src/*.{ts", "braces"),
        ("files", "src/[ab.py", "not closed"),
        ("files", "{a,b}" * 7, "more than 64"),
        ("files", "!tests/**", "cannot leave files out"),
        ("files", "*.(ts|tsx)", "has only"),
        ("files", "locale/<lang>/app.po", "any name"),
        ("files", "../other/app.py", "inside the checkout"),
        ("commands", "<anything>", "program"),
        ("commands", "terraform apply|destroy", "alternative"),
        ("commands", "Bash(git push:*)", "how the command starts"),
        ("errors", "...", "no words"),
    ],
)
def test_a_malformed_trigger_is_named_with_its_fault(field, trigger, why):
    [sentence] = malformed(draft(field, trigger))
    assert f"`{trigger}`" in sentence and why in sentence


@pytest.mark.parametrize(
    ("field", "trigger"),
    [
        *(
            ("files", name)
            for name in ("app/[[...slug]]/page.tsx", "app/(shop)/a b.ts", "{{name}}/", "~/.zshrc")
        ),
        *(("commands", name) for name in ("git push <remote>", "git add .", "rm -rf *", "jq '.a|keys'")),
    ],
)
def test_an_unusual_trigger_is_not_malformed(field, trigger):
    assert malformed(draft(field, trigger)) == []


@pytest.mark.parametrize(
    ("text", "files", "commands"),
    [
        ("Never run `terraform apply`, not even `terraform apply`.", [], ["terraform apply"]),
        ("Never run `./deploy.sh`.", ["./deploy.sh"], ["./deploy.sh"]),
        ("Never edit `src/**/*.{ts,tsx}`.", ["src/**/*.{ts,tsx}"], []),
        ("Never edit `uv.lock`.", ["uv.lock"], []),
        ("Never edit db/schema.sql.", ["db/schema.sql"], []),
        ("Never edit what is in vendor/.", ["vendor"], []),
        ("Use `pnpm`, never `npm`.", [], []),
        ("Never run `make` in vendor/.", [], []),
        ("Never call `time.sleep()`.", [], []),
        ("Never skip CI/CD and/or https://ci.example.test/a.html.", [], []),
    ],
)
def test_a_rule_that_names_one_thing_gets_it_as_its_trigger(box, text, files, commands):
    rule = with_implied_trigger(Draft(text, "shop", kind="constraint"), str(box.project))
    assert ([file.path for file in rule.files], list(rule.commands)) == (files, commands)
    assert with_implied_trigger(fact := Draft(text, "shop"), str(box.project)) == fact
