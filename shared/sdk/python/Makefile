PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALLED := .venv/installed
BUILT := dist/built
# The one other Python program, which has no tools of its own, and needs a newer Python than the SDK does.
PEER := ../../../loadtest/temporal
OLDEST := .venv-oldest
TARGET := $(or $(CARGO_TARGET_DIR),../../../target)
SUITE ?= "$(TARGET)/debug/jetjob-conformance" --jetjob "$(TARGET)/debug/jetjob"

.PHONY: check example program test-oldest wheel

check: $(INSTALLED)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --config pyproject.toml --target-version py311 $(PEER)
	$(BIN)/ruff check --config pyproject.toml --target-version py311 $(PEER)
	$(BIN)/mypy
	$(BIN)/mypy --python-version 3.11 --ignore-missing-imports --allow-untyped-decorators $(PEER)
	$(BIN)/pytest --quiet

# The unit tests and the conformance suite on Python 3.9. The suite is built unless SUITE names one.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/python -m pytest --quiet --exitfirst
	$(if $(filter file,$(origin SUITE)),$(MAKE) -C .. suite)
	$(SUITE) suite "'$(CURDIR)/conformance/run' $(OLDEST)"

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "these tools need Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv --clear .venv
	$(PIP) install --no-compile --requirement requirements-dev.txt
	$(PIP) install --no-build-isolation --editable .
	touch $@

$(OLDEST)/installed: pyproject.toml requirements-oldest.txt
	rm -rf $(OLDEST)
	if python3.9 -c '' 2>/dev/null; then python3.9 -m venv $(OLDEST); \
	elif command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$(OLDEST)" --channel conda-forge python=3.9 pip; \
	else echo "this needs python3.9, or micromamba to install it" >&2; exit 1; fi
	$(OLDEST)/bin/python -m pip --quiet --disable-pip-version-check install --requirement requirements-oldest.txt --editable .
	touch $@

$(BUILT): $(INSTALLED) README.md $(wildcard src/jetjob/*.py)
	rm -rf dist
	$(BIN)/hatchling build --target wheel
	touch $@
