PYTHON ?= python3
BIN := .venv/bin
MAIN_FLOWS := page focus time incidents_view explore policy rules_view layout

.PHONY: demo test lint wheel lowest pins chromium firefox

demo: .venv/ready
	$(BIN)/raresift demo

# Without stored bytecode, every process that a test starts would compile the source again.
# BLAS threads would only spin on the core that the other worker needs.
test: .venv/ready chromium
	PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/ready
	rm -rf dist
	$(BIN)/pip wheel -q --no-deps -w dist .
	$(BIN)/python .ci/check_install.py dist/*.whl -c requirements-dev.txt

# The same check on the lowest versions that pyproject.toml allows.
lowest: .venv/ready
	$(BIN)/python .ci/check_install.py --lowest .

# The page's tests need a browser: the one in $CHROMIUM, else Debian's headless shell, which is quickest,
# else one on PATH, else Playwright's own.
chromium: .venv/ready
	@test -n "$$CHROMIUM" || command -v chromium-headless-shell >/dev/null \
		|| { test "$$(id -u)" = 0 && apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium-headless-shell fonts-liberation; } \
		|| command -v chromium >/dev/null || command -v google-chrome >/dev/null || $(BIN)/playwright install chromium

# The page's main flows again, in the Firefox in $FIREFOX or on PATH. They get a Playwright of their own, because
# the pinned one sends a command that Firefox 153 ESR does not know.
firefox: .venv/ready
	test -d .venv/firefox || $(BIN)/pip install -q --target .venv/firefox playwright==1.62.0
	FIREFOX=$${FIREFOX:-$$(command -v firefox-esr || command -v firefox)}; export FIREFOX; \
		test -n "$$FIREFOX" || { echo "Install Firefox, such as Debian's firefox-esr."; exit 1; }; \
		PYTHONPATH=.venv/firefox $(BIN)/pytest -q $(MAIN_FLOWS:%=tests/web/test_%.py)

# Rewrites the pin file from pyproject.toml.
pins: .venv/ready
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements-dev.txt

.venv/ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements-dev.txt -e .
	touch $@
