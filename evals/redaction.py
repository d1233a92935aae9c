"""How redaction time grows on hostile inputs. Run: python evals/redaction.py

Each input is timed at two sizes, one four times the other: linear growth is near 4, quadratic near 16.
"""

import sys
import time

from afterword.redaction.redact import redact

SIZE = 75_000
MOST_GROWTH = 8
PROSE = "The token refresh in src/auth/session_store.py fails when the cache key expires, so fix it. "
BEGIN = "-----BEGIN {} KEY-----".format("PRIVATE")

# Each is repeated to fill the size. The ending holds every hint, so that no pattern is skipped.
UNITS = [
    *(
        "A",
        "a1",
        " ",
        "\\",
        '"',
        PROSE,
        "sk-",
        "-eyJ",
        "AKIA",
        "ghp_",
        "SG.a",
        "1:aa",
        "a://b:",
        "://a:b@",
        "@",
    ),
    *(
        "password",
        "password=",
        "password: ",
        'password="',
        'password="\\',
        "password is ",
        "token=a.b(",
        "key ",
    ),
    *(
        "--password ",
        "PASSWORD=$A ",
        "secret:\n",
        "Bearer ",
        "Authorization: Basic ",
        "Cookie: a=b;",
        "a=b; ",
    ),
    *(
        "echo a | ",
        "gh secret set ",
        "token==aB3$",
        "Bearer aB3$x,",
        "curl -u a",
        " -u 'a:",
        "mysql ",
        "mongo -x ",
        "docker login - ",
        BEGIN,
        f"{BEGIN} a ",
        "A" * 64 + "\n",
    ),
]
ENDING = " begin -end private key eyj akia q~ :// @ authorization cookie = curl -u mysql -p login @tcp("
ENDING += " --password-stdin --body"


def seconds(texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        redact(text)
    return time.process_time() - start


def best(unit: str, size: int) -> float:
    return min(seconds([unit * (size // len(unit)) + ENDING]) for _ in range(2))


def main() -> int:
    worst = 0.0
    print(f"{'repeated input':<36}{'ms at 300 KB':>14}{'growth':>8}")
    for unit in UNITS:
        small, large = best(unit, SIZE), best(unit, 4 * SIZE)
        worst = max(worst, large / small)
        print(f"{unit[:30]!r:<36}{large * 1000:>14.0f}{large / small:>8.1f}")
    print(f"\nworst growth for 4 times the size: {worst:.1f} (limit {MOST_GROWTH})")
    print(f"5 MB of prose: {seconds([PROSE * (5_000_000 // len(PROSE))]):.2f} s")
    print(f"100,000 rows: {seconds([f'{PROSE}{row}' for row in range(100_000)]):.2f} s")
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
