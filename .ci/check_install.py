"""Install raresift as a user would, and run the demo, the page and a report from that install.

    python .ci/check_install.py SOURCE [PIP OPTION...]

SOURCE is a wheel, or a URL such as git+file:///path/to/checkout. The Python that runs this is the one tested.
"""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path


def check_page(raresift: Path, project: Path) -> None:
    command = [raresift, "review", project, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            origin, token = server.stdout.readline().strip().split("/?token=")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def get(path: str) -> str:
                request = urllib.request.Request(origin + path, headers={"Authorization": f"Bearer {token}"})
                with direct.open(request, timeout=120) as reply:
                    return reply.read().decode()

            files = re.findall(r'(?:src|href)="/?([^"#]+\.(?:js|css))"', get("/"))
            assert files and all(get(f"/{name}") for name in files)
            assert "<svg" in json.dumps(json.loads(get("/api/network")))
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        venv.create(folder / "venv", with_pip=True)
        raresift, project, report = folder / "venv/bin/raresift", folder / "demo", folder / "report.html"
        subprocess.run([folder / "venv/bin/pip", "install", "-q", *sys.argv[1:]], check=True)
        subprocess.run(
            [raresift, "demo", "--keep", project], check=True, cwd=folder, stdout=subprocess.DEVNULL
        )
        check_page(raresift, project)
        subprocess.run([raresift, "report", project, "--out", report], check=True, cwd=folder)
        assert "<svg" in report.read_text(encoding="utf-8")
    print(f"The demo, the page and a report run on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
