"""Time and peak memory of one command."""

import subprocess
import sys
import time

# Peak memory is inherited, so a small process in between starts the command.
MEASURE = """
import os, subprocess, sys
_, code, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(code != 0)
"""


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of `raresift` with these arguments."""
    start = time.perf_counter()
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "raresift", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stdout) / 1e9
