PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALLED := .venv/installed
BUILT := dist/built
# The one other Python program, which has no tools of its own.
PEER := ../../../loadtest/temporal

.PHONY: check example program wheel

check: $(INSTALLED)
	$(BIN)/ruff format --check --config pyproject.toml . $(PEER)
	$(BIN)/ruff check --config pyproject.toml . $(PEER)
	$(BIN)/mypy
	$(BIN)/mypy --ignore-missing-imports --allow-untyped-decorators $(PEER)
	$(BIN)/pytest --quiet

program: $(INSTALLED)

wheel: $(BUILT)

example: $(BUILT)
	@[ -n "$(DIR)" ] || { echo "name a directory outside the checkout: make example DIR=..." >&2; exit 1; }
	$(PYTHON) -m venv --clear --without-pip "$(DIR)/venv"
	$(PIP) --python "$(DIR)/venv/bin/python" install --no-compile --constraint requirements-dev.txt dist/*.whl
	awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' README.md > "$(DIR)/example.py"
	printf '%s\n' '#!/bin/sh' 'here=$$(dirname "$$0")' 'exec "$$here/venv/bin/python" "$$here/example.py"' > "$(DIR)/run"
	chmod +x "$(DIR)/run"

$(INSTALLED): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv --clear .venv
	$(PIP) install --no-compile --requirement requirements-dev.txt
	$(PIP) install --no-build-isolation --editable .
	touch $@

$(BUILT): $(INSTALLED) README.md $(wildcard src/jetjob/*.py)
	rm -rf dist
	$(BIN)/hatchling build --target wheel
	touch $@
