"""Memory does not grow with the amount of text."""

import sys

from tests.sandbox import BIN
from tests.transcripts.support import long_session

PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak >> (20 if sys.platform == "darwin" else 10))
"""


def test_a_thousand_sessions(box, client):
    def peak_megabytes(sessions):
        for number in sessions:
            long_session(box, number, 2)
        done = box.run(sys.executable, "-c", PEAK, BIN / "afterword", "distill", "--yes", timeout=600)
        assert f"Distilled {2 * len(sessions):,} of {2 * len(sessions):,} turns" in done.stdout, done.stderr
        return int(done.stdout.split()[-1])

    few, many = peak_megabytes(range(10)), peak_megabytes(range(10, 1_010))
    print(f"Peak: {few} MB for 10 sessions, {many} MB for 1,000")
    assert many - few < 8
