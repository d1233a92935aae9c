"""The keys that a vendor's prefix gives away."""

from collections.abc import Iterator

_SHORTEST = 20


def _solid(length: int) -> str:
    return f"[A-Za-z0-9]{{{length}}}"


def _hex(length: int) -> str:
    return f"[0-9a-fA-F]{{{length}}}"


def _mixed(length: int, symbols: str = "") -> str:
    """A body that may hold separators, and so needs a capital or a digit to tell it from a name."""
    return rf"(?![a-z_.-]{{{length}}})[\w{symbols}-]{{{length}}}[\w{symbols}-]*"


# A name, the prefixes, and how the body after a prefix begins.
KEYS = (
    ("1password", "ops_eyJ", _mixed(30, "+/=")),
    ("afterword", "awt_", r"[\w-]{40,}"),
    ("age", "AGE-SECRET-KEY-1", _solid(40)),
    ("alibaba", "LTAI", _solid(16)),
    ("anthropic", "sk-ant-", _mixed(20)),
    ("artifactory", "AKCp cmVmdGtu", _solid(50)),
    ("atlassian", "ATATT ATCTT ATBB", _mixed(28, "=")),
    ("aws-access-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}"),
    ("aws-bedrock", "ABSKQmVk bedrock-api-key-", _mixed(40, "+/=")),
    ("aws-session", "IQoJb3JpZ2lu FwoGZXIvYXdz", _mixed(40, "+/=")),
    ("buildkite", "bkua_ bkct_", _solid(40)),
    ("circleci", "CCIPAT_ CCIPRJ_", _solid(20)),
    ("crates", "cio", "(?![A-Za-z]{32})" + _solid(32) + r"\b"),
    ("databricks", "dapi", _hex(32)),
    ("digitalocean", "dop_v1_ doo_v1_ dor_v1_", _solid(40)),
    ("docker", "dckr_pat_ dckr_oat_", _mixed(24)),
    ("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", _mixed(40, ".")),
    ("figma", "figd_", _mixed(30)),
    ("fly", "fo1_ fm1r_ fm2_", _mixed(40, "+/=")),
    ("github", "ghp_ gho_ ghu_ ghs_ ghr_", _solid(20)),
    ("github-fine-grained", "github_pat_", _mixed(22)),
    ("gitlab", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- GR1348941", r"[\w-]{20,}(?:\.\w{2,})*"),
    ("google-api", "AIza", r"[\w-]{30}"),
    ("google-client-secret", "GOCSPX-", r"[\w-]{20}"),
    ("google-oauth", "ya29. 1//0", _mixed(30, ".")),
    ("grafana", "glsa_ glc_", _solid(30) + r"[\w+/=]*"),
    ("groq", "gsk_", _solid(40)),
    ("heroku", "HRKU-", _mixed(30)),
    ("hugging-face", "hf_ api_org_", _solid(30)),
    ("langsmith", "lsv2_pt_ lsv2_sk_", _solid(30)),
    ("linear", "lin_api_ lin_oauth_", _solid(30)),
    ("mailgun", "key-", _hex(32) + r"\b"),
    ("netlify", "nfp_", _solid(30)),
    ("new-relic", "NRAK- NRII-", _solid(24)),
    ("notion", "ntn_ secret_", _solid(40)),
    ("npm", "npm_", _solid(30)),
    ("openai", "sk-proj- sk-svcacct- sk-admin- sk-None-", _mixed(20)),
    ("openai-style", "sk-", rf"(?:[a-z0-9]{{2,8}}-){{0,2}}{_solid(20)}|(?=[\w-]{{0,30}}[A-Z])[\w-]{{32}}"),
    ("perplexity", "pplx-", _solid(40)),
    ("pinecone", "pcsk_", _mixed(40)),
    ("planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", _mixed(30, ".=")),
    ("postman", "PMAK-", _solid(24)),
    ("pulumi", "pul-", _hex(40)),
    ("pypi", "pypi-AgE", r"[\w-]{30}"),
    ("replicate", "r8_", _solid(30)),
    ("rubygems", "rubygems_", _hex(40)),
    ("sendgrid", "SG.", r"[\w-]{16,32}\.[\w-]{16}"),
    ("sentry", "sntrys_ sntryu_", _mixed(40, "+/=")),
    ("shopify", "shpat_ shpca_ shppa_ shpss_", _solid(30)),
    ("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xapp-", _mixed(16, "%")),
    ("sonar", "squ_ sqp_ sqa_", _hex(40)),
    ("square", "sq0atp- sq0csp-", _mixed(22)),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_", _solid(16)),
    ("stripe-webhook", "whsec_", _mixed(24, "+/=")),
    ("supabase", "sbp_ sb_secret_", _mixed(30)),
    ("tailscale", "tskey-", _mixed(24)),
    ("twilio", "SK", _hex(32) + r"\b"),
    ("vault", "hvs. hvb. hvr.", _mixed(24)),
    ("xai", "xai-", _solid(40)),
)
_BODIES = {prefix: body for _, prefixes, body in KEYS for prefix in prefixes.split()}


def vendor_keys(text: str) -> Iterator[tuple[int, int]]:
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST])
    for prefix in filter(long_words.__contains__, _BODIES):
        position = 0
        while (start := text.find(prefix, position)) >= 0:
            position = start + len(prefix)
            if _is_inside_word(text, start, prefix) or " " in text[start : start + _SHORTEST]:
                continue
            import re

            if found := re.compile(rf"(?:{_BODIES[prefix]})[\w-]*", re.ASCII).match(text, position):
                position = found.end()
                yield start, position - text.endswith(".", 0, position)


def _is_inside_word(text: str, start: int, prefix: str) -> bool:
    """Whether a prefix is just part of a word ("task-", "precious"). `\\n` and `%20` are no word."""
    before = text[max(0, start - 3) : start]
    is_escape = before[-2:-1] == "\\" or before[:1] == "%"
    is_common = len(prefix) < 4 or prefix in ("key-", "secret_", "dapi", "ASIA", "ACCA", "ABIA")
    return is_common and before[-1:].isascii() and before[-1:].isalnum() and not is_escape
