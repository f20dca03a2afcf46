"""Time from a key press to the next card on screen, in a real browser against a real server.

    python benchmarks/review_latency.py unsw_backdoor.csv.gz

The table needs a 0/1 column `truth`, which gives the verdicts. Exits with 1 if the target is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from raresift import Project

TARGET_MS = 100

# The clock starts at the key event and stops once the frame with another card has been painted.
TIME_NEXT_CARD = """() => {
  const id = () => document.querySelector("[data-card-id]")?.dataset.cardId;
  const before = id();
  window.latency = new Promise((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const observer = new MutationObserver(() => {
        if (!id() || id() === before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
      });
      observer.observe(document.body, { childList: true, subtree: true });
    }, { once: true, capture: true });
  });
  return before;
}"""


def measure(url: str, truth: pl.Series, cards: int, pause: float) -> list[float]:
    with sync_playwright() as playwright:
        found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=found).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.goto(url)
        times = []
        for _ in range(cards):
            page.wait_for_timeout(1000 * pause)
            page.wait_for_selector('[data-card-id] .verdict[aria-disabled="false"]')
            id = page.evaluate(TIME_NEXT_CARD)
            page.keyboard.press("2" if truth[int(id) - 1] else "1")
            times.append(page.evaluate("window.latency"))
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cards", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.5, help="seconds spent on each card")
    options = parser.parse_args()
    truth = pl.read_csv(options.data, columns=["truth"]).to_series()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "project")
        answers = [name for name in pl.scan_csv(options.data).collect_schema() if name.startswith("truth")]
        with Project.create(path, options.data, ignore=answers) as project:
            size = f"{len(project.rows):,} rows x {len(project.schema.detectors):,} detectors"
        command = [sys.executable, "-m", "raresift", "review", str(path), "--no-browser", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                times = measure(server.stdout.readline().strip(), truth, options.cards, options.pause)
            finally:
                server.terminate()
    median, p95 = np.percentile(times, [50, 95])
    load = f", load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else ""
    print(f"{size}, {len(times)} cards, {os.cpu_count()} cores{load}")
    print(f"key press to next card: median {median:.0f} ms, p95 {p95:.0f} ms, worst {max(times):.0f} ms")
    sys.exit(int(p95 > TARGET_MS))


if __name__ == "__main__":
    main()
