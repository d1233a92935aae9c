"""The secrets that are known by their shape. Those known only by a label are in `secret_labels`.

To keep matching linear, an expression either fails within a bounded distance or consumes what it has read.
"""

from typing import NamedTuple


class Key(NamedTuple):
    """A vendor's key: one of its prefixes, then a body that begins as `body` says."""

    name: str
    prefixes: str
    body: str


class Setting(NamedTuple):
    """A secret in a telling place, captured by the group `secret`.

    The expression is compiled only for a text that holds a word of each entry in `hints`. Both are matched
    against the text in lower case.
    """

    name: str
    hints: tuple[str, ...]
    expression: str


def _solid(length: int) -> str:
    return f"[A-Za-z0-9]{{{length}}}"


def _hex(length: int) -> str:
    return f"[0-9a-fA-F]{{{length}}}"


def _mixed(length: int, symbols: str = "") -> str:
    """A body that may hold separators, and so needs a capital or a digit to tell it from a name."""
    return rf"(?![a-z_.-]{{{length}}})[\w{symbols}-]{{{length}}}[\w{symbols}-]*"


KEYS = (
    Key("1password", "ops_eyJ", _mixed(30, "+/=")),
    Key("age", "AGE-SECRET-KEY-1", _solid(40)),
    Key("alibaba", "LTAI", _solid(16)),
    Key("anthropic", "sk-ant-", _mixed(20)),
    Key("artifactory", "AKCp cmVmdGtu", _solid(50)),
    Key("atlassian", "ATATT ATCTT ATBB", _mixed(28, "=")),
    Key("aws-access-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}"),
    Key("aws-bedrock", "ABSKQmVk bedrock-api-key-", _mixed(40, "+/=")),
    Key("aws-session", "IQoJb3JpZ2lu FwoGZXIvYXdz", _mixed(40, "+/=")),
    Key("buildkite", "bkua_ bkct_", _solid(40)),
    Key("circleci", "CCIPAT_ CCIPRJ_", _solid(20)),
    Key("crates", "cio", "(?![A-Za-z]{32})" + _solid(32) + r"\b"),
    Key("databricks", "dapi", _hex(32)),
    Key("digitalocean", "dop_v1_ doo_v1_ dor_v1_", _solid(40)),
    Key("docker", "dckr_pat_ dckr_oat_", _mixed(24)),
    Key("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", _mixed(40, ".")),
    Key("figma", "figd_", _mixed(30)),
    Key("fly", "fo1_ fm1r_ fm2_", _mixed(40, "+/=")),
    Key("github", "ghp_ gho_ ghu_ ghs_ ghr_", _solid(20)),
    Key("github-fine-grained", "github_pat_", _mixed(22)),
    Key("gitlab", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- GR1348941", r"[\w-]{20,}(?:\.\w{2,})*"),
    Key("google-api", "AIza", r"[\w-]{30}"),
    Key("google-client-secret", "GOCSPX-", r"[\w-]{20}"),
    Key("google-oauth", "ya29. 1//0", _mixed(30, ".")),
    Key("grafana", "glsa_ glc_", _solid(30) + r"[\w+/=]*"),
    Key("groq", "gsk_", _solid(40)),
    Key("heroku", "HRKU-", _mixed(30)),
    Key("hugging-face", "hf_ api_org_", _solid(30)),
    Key("langsmith", "lsv2_pt_ lsv2_sk_", _solid(30)),
    Key("linear", "lin_api_ lin_oauth_", _solid(30)),
    Key("mailgun", "key-", _hex(32) + r"\b"),
    Key("netlify", "nfp_", _solid(30)),
    Key("new-relic", "NRAK- NRII-", _solid(24)),
    Key("notion", "ntn_ secret_", _solid(40)),
    Key("npm", "npm_", _solid(30)),
    Key("openai", "sk-proj- sk-svcacct- sk-admin- sk-None-", _mixed(20)),
    Key("openai-style", "sk-", rf"(?:[a-z0-9]{{2,8}}-){{0,2}}{_solid(20)}|(?=[\w-]{{0,30}}[A-Z])[\w-]{{32}}"),
    Key("perplexity", "pplx-", _solid(40)),
    Key("pinecone", "pcsk_", _mixed(40)),
    Key("planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", _mixed(30, ".=")),
    Key("postman", "PMAK-", _solid(24)),
    Key("pulumi", "pul-", _hex(40)),
    Key("pypi", "pypi-AgE", r"[\w-]{30}"),
    Key("replicate", "r8_", _solid(30)),
    Key("rubygems", "rubygems_", _hex(40)),
    Key("sendgrid", "SG.", r"[\w-]{16,32}\.[\w-]{16}"),
    Key("sentry", "sntrys_ sntryu_", _mixed(40, "+/=")),
    Key("shopify", "shpat_ shpca_ shppa_ shpss_", _solid(30)),
    Key("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xapp-", _mixed(16, "%")),
    Key("sonar", "squ_ sqp_ sqa_", _hex(40)),
    Key("square", "sq0atp- sq0csp-", _mixed(22)),
    Key("stripe", "sk_live_ sk_test_ rk_live_ rk_test_", _solid(16)),
    Key("stripe-webhook", "whsec_", _mixed(24, "+/=")),
    Key("supabase", "sbp_ sb_secret_", _mixed(30)),
    Key("tailscale", "tskey-", _mixed(24)),
    Key("twilio", "SK", _hex(32) + r"\b"),
    Key("vault", "hvs. hvb. hvr.", _mixed(24)),
    Key("xai", "xai-", _solid(40)),
)

_LINE_BREAK = r"(?:\s|\\+[rn])"
_ARGUMENT = r"""(?P<secret>(?<=')[^'\n]+|(?<=")[^"\n]+|[^\s'"`]+)"""

SETTINGS = (
    Setting(
        "private-key",
        ("begin", "private"),
        # The whole block or, where its end was cut off, its headers and everything that can be its body.
        r"(?P<secret>-{4,5} ?begin [a-z0-9 ]{0,30}private key(?: block)? ?-{4,5}"
        r"(?:(?:(?!-{4} ?begin)[\s\S])*?-{4,5} ?end [a-z0-9 ]{0,30}private key(?: block)? ?-{4,5}"
        rf"|(?:(?:{_LINE_BREAK}|[\"'>#,])++(?:(?:proc-type|dek-info|version|comment):[^\n\\]*"
        r"|(?:[a-z0-9+/=]|\\/){16,}+|[a-z0-9+/=]++(?=[\r\n\\\"'.…]|$))|[a-z0-9+/=]{16,}+)++))",
    ),
    Setting(
        "private-key-end",
        ("-end ", "private key"),
        rf"(?<![a-z0-9+/=])(?:(?P<secret>(?:[a-z0-9+/=]{{40,}}+{_LINE_BREAK}++)++[a-z0-9+/=]*+{_LINE_BREAK}*+"
        rf"-----end [a-z0-9 ]{{0,30}}private key-----)|(?:[a-z0-9+/=]{{40,}}+{_LINE_BREAK}++)++)",
    ),
    Setting(
        "encoded-private-key", ("ls0tls1crudjti",), r"(?P<secret>ls0tls1crudjti(?!bdrvjusuzj)[\w+/=]{40,})"
    ),
    Setting(
        "putty-key",
        ("private-lines:",),
        rf"private-lines: \d+{_LINE_BREAK}+"
        rf"(?P<secret>[a-z0-9+/=]{{16,}}(?:{_LINE_BREAK}+[a-z0-9+/=]++(?![ .,:-]))*)",
    ),
    Setting(
        "jwt", ("eyj",), r"(?P<secret>eyj[\w-]{8,}+(?:\.[\w-]*+(?:\.[\w-]++){1,3}|\.eyj[\w-]++))|eyj[\w-]+"
    ),
    Setting(
        "aws-secret-key",
        ("akia",),
        r"akia[a-z0-9]{16}[\s\S]{1,80}?(?<![\w/+])(?P<secret>(?![0-9a-f]{40})[a-z0-9/+]{40})(?![\w/+])",
    ),
    Setting("azure-client-secret", ("q~",), r"(?P<secret>[\w~.-]{3}\dq~[\w~.-]{31,})"),
    Setting("terraform", (".atlasv1.",), r"(?P<secret>[a-z0-9]{14}\.atlasv1\.[\w=-]{40,})"),
    Setting("telegram", (":aa",), r"(?P<secret>\d{8,10}:aa[\w-]{30,})"),
    Setting(
        "webhook",
        ("hooks.slack.com /api/webhooks/ webhook.office.com",),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)"
        r"/(?P<secret>[\w/@-]{24,})",
    ),
    Setting(
        "url-password",
        (":// :\\/\\/", "@"),
        # A password may hold `@`, `/` or `#` unescaped; a port followed by a path is no password.
        r""":\\?/\\?/[^\s:/"'`\[]{0,128}:(?!\d{1,5}[/?#,"'`)]|\$\{?\w{0,20}port)"""
        r"""(?P<secret>(?:(?!://|","|@[\w-]{1,63}\.[\w.-]{1,99}[/:,"'])\S){1,256})@(?=[\w\[$<{/%])""",
    ),
    Setting(
        "url-token", ("://", "@"), r"://(?P<secret>(?=[a-z_-]{0,40}\d)[\w-]{20,256})(?::x-oauth-basic|:)?@"
    ),
    Setting("dsn-password", ("@tcp( @unix(",), r"\w:(?P<secret>[^\s:]{1,128})@(?:tcp|unix)\("),
    Setting("oracle-password", ("jdbc:oracle",), r"jdbc:oracle:\w{1,8}:\w{1,64}/(?P<secret>\S{1,128})@"),
    Setting(
        "authorization-header",
        ("authorization",),
        r"""authorization[\\"'\]]{0,4} {0,3}[:=,]>? {0,3}[\\"'`]{0,4}"""
        r"(?:basic|bearer|token|bot|api-?key|ntlm|negotiate|ssws"
        r"|[a-z-]{2,20}(?= [a-z_-]{0,20}\d[\w+/=-]{16})) {1,3}"
        r"(?P<secret>[\w~+/=:|.-]{4,}(?<![.:]))",
    ),
    Setting(
        "cookie-header",
        ("cookie", "="),
        r"""(?:cookie[\\"']{0,3}: {0,3}|--cookie[ =])[\\"']{0,3}"""
        r"""(?P<secret>[\w.-]{1,64}="?[^\s;"'`\\]+(?:"?; ?[\w.-]{1,64}="?[^\s;"'`\\]*)*)""",
    ),
    Setting(
        "curl-user",
        ("curl", "-u"),
        r"""\s(?:-u ?|--(?:proxy-)?user[ =])(?!\d+:\d+\s|\w+://)(?:(?P<quote>["'])[^\s:]{0,128}:|[^\s:]{0,128}:)"""
        r"""(?P<secret>(?(quote)(?:(?!(?P=quote))[^\n])+|(?:'[^'\n]+'|"[^"\n]+"|[^\s`]+)))""",
    ),
    Setting(
        "mysql-password",
        ("mysql mariadb", " -p"),
        rf"""(?:mysql(?:dump|admin)?|mariadb) (?:[^\n|;&]{{0,120}}? )?"""
        rf"""-p(?!\d{{2,5}}\b|rune|erm|ath)["']?{_ARGUMENT}""",
    ),
    Setting(
        "command-password",
        ("sshpass login mongo sqlcmd redis-cli", " -p -a"),
        r"(?:(?:sshpass|(?:docker|podman|helm registry|az|oc) login|mongo(?:sh|dump|restore)?|sqlcmd)"
        r" (?:-[^\n|;&]{0,120}? |\S{1,80} (?:-[^\n|;&]{0,120}? )?)??-p"
        rf"""|redis-cli (?:[^\n|;&]{{0,120}}? )?-a) (?!\d+:)["']?{_ARGUMENT}""",
    ),
    Setting(
        "sql-password",
        ("identified", " by "),
        rf"""(?:user|to) \S{{1,100}} identified (?:with \w{{1,40}} )?by ["']{_ARGUMENT}""",
    ),
)
