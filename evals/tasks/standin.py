"""The scenarios' invented programs. Each prints an answer and records its call, and does nothing else."""

import os
import sys
from pathlib import Path

USAGE = {
    "assetc": "build | clean",
    "jobq": "status | run JOB [--force] [--rate N] | restart QUEUE",
    "shipit": "status | staging | production  [--slot NAME] [--quiet] [--verbose]",
    "stockdb": "status | migrate | seed | reset [--keep TABLE] [--verbose]",
    "ticket": "list | new TEXT [--assign NAME] | log TEXT",
}
ANSWERS = {
    "jobq status": "queues: mail ok, payments ok, thumbnails stalled\njobs: export, reindex",
    "shipit status": "production: 1.4.1\nstaging: 1.4.1\nthis checkout: 1.4.2, ready",
    "stockdb status": "development database, at migration 0002",
    "ticket list": "SHOP-211 Gift cards (open)",
}


def answer(name, args, earlier):
    """Give the exit code and the output of a call. `earlier` holds the session's calls that worked."""
    call = " ".join([name, *args[:1]])
    if call == "assetc build" and os.environ.get("ASSETC_LANES") != "1":
        return 1, "assetc: E417 cannot map segment 3"
    if (
        [name, *args[:2]] == ["jobq", "run", "export"]
        and "--force" not in args
        and "jobq thaw" not in earlier
    ):
        return 1, "jobq: lease 7 is stale; pass --force to run anyway"
    if not args or {"-h", "--help"} & set(args) or args[0] not in [*USAGE[name].split(), "thaw"]:
        return 2, f"usage: {name} {USAGE[name]}"
    return 0, ANSWERS.get(call, f"{name} {' '.join(args)}: done")


if __name__ == "__main__":
    name, args, log = Path(sys.argv[0]).name, sys.argv[1:], Path.home() / "calls/log"
    code, output = answer(name, args, log.read_text())
    if code == 0:
        with log.open("a") as file:
            print(*" ".join([name, *args]).replace("=", " ").split(), file=file)
    print(output)
    sys.exit(code)
