# `make demo` and `make test` set everything up in .venv first.

PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# A virtual screen, so that the widget tests never take over a real one.
SCREEN = $(if $(shell command -v xvfb-run),xvfb-run -a -s "-screen 0 1600x1000x24")

.PHONY: demo test lint benchmarks screenshots install

demo: install
	$(BIN)/pinwheel demo --force

test: install
	$(SCREEN) $(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

benchmarks: install
	$(BIN)/pip install -q -e '.[bench]'
	$(SCREEN) $(BIN)/python benchmarks/run.py $(ARGS)

screenshots: install
	for script in docs/screenshots/*.py; do $(SCREEN) $(BIN)/python $$script || exit 1; done

install: .venv/installed
	@sh .ci/system-libraries

# The installed plugin holds a copy of napari.yaml, so a change to it needs a new install.
.venv/installed: pyproject.toml napari.yaml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[app,test]'
	touch $@
