PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NODE_PEERS := $(patsubst %/package.json,%/node_modules/.installed,$(wildcard tests/interop/*/package.json))
PYTHON_PEERS := $(patsubst %/requirements.txt,%/.venv/.ready,$(wildcard tests/interop/*/requirements.txt))
FUZZ_SECONDS ?= 60
WORKERS ?= 6

.PHONY: demo test lint docs package interop lowest old-sqlite windows bench fuzz clean debian-peers

demo: $(VENV)/.installed
	@$(BIN)/pingstone demo

test: $(VENV)/.developed
	$(BIN)/pytest -n $(WORKERS)

lint: $(VENV)/.developed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.developed
	$(BIN)/python -m tools.manual

package: $(VENV)/.developed
	rm -rf dist
	$(BIN)/python -m build
	$(BIN)/twine check --strict dist/*

interop: $(VENV)/.developed debian-peers $(NODE_PEERS) $(PYTHON_PEERS)
	$(BIN)/pytest -n 2 -m interop

lowest:
	$(MAKE) VENV=.venv-lowest .venv-lowest/.developed
	$(PYTHON) tools/lowest_versions.py > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --disable-pip-version-check -r .venv-lowest/lowest.txt
	$(MAKE) VENV=.venv-lowest test

old-sqlite: $(VENV)/.developed
	tools/with_old_sqlite.sh $(BIN)/python -c "import sqlite3 as s; assert s.sqlite_version == '3.34.0'"
	tools/with_old_sqlite.sh $(BIN)/pytest -n $(WORKERS) tests/monitor

windows: $(VENV)/.developed
	PYTHON=$(BIN)/python tests/windows/setup.sh
	tests/windows/run.sh

bench: $(VENV)/.developed debian-peers $(NODE_PEERS)
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: $(VENV)/.developed
	$(PIP) -r fuzz/requirements.txt
	$(BIN)/python -m fuzz --seconds $(FUZZ_SECONDS) $(ONLY)

clean:
	rm -rf $(VENV) .venv-lowest build dist tests/interop/*/node_modules tests/interop/*/.venv fuzz/corpus

debian-peers:
	@sh tests/interop/install-debian-peers.sh

$(VENV)/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --constraint requirements-dev.txt --editable .
	@touch $@

$(VENV)/.developed: $(VENV)/.installed
	$(PIP) --requirement requirements-dev.txt
	@touch $@

%/node_modules/.installed: %/package.json
	cd $* && npm install --ignore-scripts --no-package-lock --no-audit --no-fund
	@touch $@

# These peers pin versions that clash with ours, so each folder has an environment of its own.
%/.venv/.ready: %/requirements.txt
	$(PYTHON) -m venv $*/.venv
	$*/.venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
