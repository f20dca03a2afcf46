"""Time and memory of `init` on made-up syslog lines, and the cost of lines that are meant to stall a reader.

    python benchmarks/text_log.py [--lines 5000000]

Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from measuring import run

from raresift.io.columns import ReadOptions
from raresift.io.formats.read import read

HOSTS, DAYS, AT_ONCE = 100, 30, 500_000
MOST_OF_POLARS, MOST_GIGABYTES, MOST_GROWTH = 10, 2, 2
SYSLOG = r"^(\w{3} +\d+ [\d:]+) (\S+) ([^\s:\[]+)(?:\[(\d+)\])?: (.*)$"
MESSAGES = (
    "sshd[{pid}]: Accepted publickey for user{user} from 10.0.{net}.{node} port {port} ssh2",
    "sshd[{pid}]: Failed password for invalid user guest{user} from 203.0.113.{node} port {port} ssh2",
    "sshd[{pid}]: Received disconnect from 10.0.{net}.{node} port {port}:11: disconnected by user",
    "CRON[{pid}]: pam_unix(cron:session): session opened for user root by (uid=0)",
    "CRON[{pid}]: pam_unix(cron:session): session closed for user root",
    "systemd[1]: Started Session {pid} of user user{user}.",
    "kernel: [{pid}.{port}] eth0: dropped a packet from 10.0.{net}.{node} to port {port}",
    "postfix/smtpd[{pid}]: connect from unknown[198.51.100.{node}]",
)
# The start of a line, what is repeated in it, and a pattern.
STALLERS = {
    "syslog": ("Mar  1 00:00:00 web app: ", "a [", None),
    "an access log": ('10.0.0.1 - - [01/Mar/2026:00:00:00 +0000] "GET / HTTP/1.1" 200 1 ', '" 200 1 "', None),
    "fast alerts": ("03/01-00:00:00.000000  [**] [1:2:3] ", " [**] {TCP} 1 ->", None),
    "a pattern that would backtrack": ("2026-03-01T00:00:00 ", "a", r"^(?P<time>\S+) (?P<message>(a+)+b|.)"),
}


def write_log(path: Path, lines: int) -> None:
    rng, ranges = np.random.default_rng(0), {"pid": 60_000, "user": 40, "net": 8, "node": 250, "port": 60_000}
    with path.open("wb") as file:
        for start in range(0, lines, AT_ONCE):
            numbers = np.arange(start, min(start + AT_ONCE, lines))
            drawn = ranges | {"host": HOSTS, "kind": len(MESSAGES)}
            frame = pl.DataFrame(
                {name: rng.integers(most, size=len(numbers)) for name, most in drawn.items()}
            )
            frame = frame.with_columns(time=1_772_323_200 + numbers * DAYS * 86_400 // lines)
            message = pl.coalesce(pl.when(kind=n).then(filled(text)) for n, text in enumerate(MESSAGES))
            stamp = pl.from_epoch("time").dt.strftime("%b %e %H:%M:%S")
            text = frame.select(pl.format("{} web-{} {}", stamp, "host", message))
            text.write_csv(file, include_header=False, quote_style="never")


def filled(text: str) -> pl.Expr:
    parts = text.replace("}", "{").split("{")
    return pl.concat_str(pl.col(part) if at % 2 else pl.lit(part) for at, part in enumerate(parts))


def growth(path: Path, start: str, repeated: str, pattern: str | None) -> float:
    """The cost of a character in a line of a megabyte, over that in a line a tenth as long."""
    seconds = []
    for length in (100_000, 100_000, 1_000_000):  # The first compiles the patterns.
        path.write_text(f"{start}{repeated}\n" * 3 + f"{start}{repeated * (length // len(repeated) - 40)}\n")
        began = time.perf_counter()
        read(path, ReadOptions(pattern=pattern))
        seconds.append(time.perf_counter() - began)
    return seconds[2] / seconds[1] / 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=5_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        write_log(log := Path(scratch, "syslog"), parser.parse_args().lines)
        began = time.perf_counter()
        lines = pl.scan_csv(log, has_header=False, separator="\x01", quote_char=None, new_columns=["line"])
        lines.select(pl.col("line").str.extract_groups(SYSLOG)).collect()
        peer = time.perf_counter() - began
        seconds, gigabytes = run("init", Path(scratch, "p"), log, "--year", 2026)
        print(f"init {seconds:.1f} s, Polars {peer:.1f} s")
        figures = {
            "init, times Polars' read with one regex": (seconds / peer, MOST_OF_POLARS),
            "peak gigabytes": (gigabytes, MOST_GIGABYTES),
        }
        for name, staller in STALLERS.items():
            figures[f"a character of a long line, in {name}"] = growth(log, *staller), MOST_GROWTH
    for name, (figure, target) in figures.items():
        print(f"{name}: {figure:.2f} (target {target})")
    sys.exit(any(figure > target for figure, target in figures.values()))


if __name__ == "__main__":
    main()
