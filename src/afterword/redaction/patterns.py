"""The secrets that are known by their shape or their place, such as a URL or a command line.

To keep matching linear, an expression either fails within a bounded distance or consumes what it has read.
"""

from collections.abc import Iterator

from afterword.base.lean import NamedTuple


class Setting(NamedTuple):
    """A secret in a telling place, captured by the group `secret`.

    The expression is compiled only for a text that holds a word of each entry in `hints`. Both are matched
    against the text in lower case. A short secret is looked for only beside one of `redact._PLACE_SIGNS`.
    """

    name: str
    hints: tuple[str, ...]
    expression: str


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
        r""":\\?/\\?/[^\s:/"'`\[]{0,128}:(?!\d{1,5}(?:[/?#,"'`)]|;[a-z]{4,30}=)|\$\{?\w{0,20}port)"""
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
        ("sshpass login mongo sqlcmd redis-cli", "-p -a"),
        r"(?:(?:sshpass|(?:docker|podman|helm registry|az|oc) login|mongo(?:sh|dump|restore)?|sqlcmd)"
        r" (?:-[^\n|;&]{0,120}? |\S{1,80} (?:-[^\n|;&]{0,120}? )?)??-p"
        rf"""|redis-cli (?:[^\n|;&]{{0,120}}? )?-a) (?!\d+:)["']?{_ARGUMENT}""",
    ),
    Setting(
        "sql-password",
        ("identified", " by "),
        rf"""(?:user|to) \S{{1,100}} identified (?:with \w{{1,40}} )?by ["']{_ARGUMENT}""",
    ),
    Setting(
        "piped-password",
        ("--password-stdin --with-token", "echo printf"),
        r"""(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) ["']?"""
        r"""(?P<secret>(?<=')[^'\n]{1,999}|(?<=")[^"\n]{1,999}|[^\s'"`]{1,999})"""
        r"""["']? ?\|[^\n|]{1,160}?--(?:password-stdin|with-token)""",
    ),
    Setting(
        "stored-secret",
        ("--body -b --value", "secret", "set"),
        rf"""(?:gh|keyvault) secret set [^\n|;&]{{1,160}}? (?:-b|--body|--value)[ =]["']?{_ARGUMENT}""",
    ),
    Setting("openssl-password", ("pass:", "-pass"), rf"""-pass(?:in|out|word)? ["']?pass:{_ARGUMENT}"""),
    Setting(
        "pgpass",
        (":5432:",),
        r""":5432:[\w*-]{1,63}:[a-z_][\w.@-]{0,62}:(?P<secret>[^\s"`\\]{4,})""",
    ),
    Setting(
        "credential-pair",
        ("auth=( basicauth(",),
        r"""(?:auth=|basicauth)\(\\?["'][^\s"']{1,128}["'], ?\\?["'](?P<secret>[^\n"'\\]+)""",
    ),
)
_HINTED = {word for setting in SETTINGS for word in setting.hints[0].split()}


def placed_secrets(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    if not any(map(lowered.__contains__, _HINTED)):
        return
    for setting in SETTINGS:
        if all(any(map(lowered.__contains__, hint.split())) for hint in setting.hints):
            import re

            for found in re.finditer(setting.expression, lowered, re.ASCII):
                start, end = found.span("secret")
                if start < end and not _is_harmless(text[start:end], setting.name):
                    yield start, end


def _is_harmless(value: str, setting: str) -> bool:
    from afterword.redaction.values import is_placeholder, is_wordlike

    if setting == "cookie-header":
        pairs = (pair.partition("=")[2].strip('"') for pair in value.split(";"))
        return all(len(item) < 6 or is_placeholder(item) or is_wordlike(item) for item in pairs)
    if setting == "authorization-header" and len(value) < 12 and value.islower() and is_wordlike(value):
        return True
    return len(value) < 200 and is_placeholder(value.strip("'\"") or value)
