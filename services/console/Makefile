JETJOB ?= ../../target/debug/jetjob
export JETJOB_BIN := $(abspath $(JETJOB))
BIN := node_modules/.bin

.PHONY: browser-test check firefox-test format timing types

check: $(BIN)/biome
	$(BIN)/biome ci --error-on-warnings
	$(BIN)/tsc
	$(BIN)/playwright test --project unit

# Tests the console that JETJOB embeds. With CONSOLE=dist it tests that build instead.
browser-test: $(BIN)/biome
	$(BIN)/playwright test --project browser --project firefox-short

# The same tests, all in Firefox.
firefox-test: $(BIN)/biome
	$(BIN)/playwright test --project firefox

# Writes src/api/schema.d.ts from JETJOB's OpenAPI document.
types: $(BIN)/biome
	$(BIN)/playwright test types.spec --project browser --update-snapshots

format: $(BIN)/biome
	$(BIN)/biome check --write

# Needs JETJOB_URL and JETJOB_TOKEN. With RUN=ID it also times that run's log.
timing: $(BIN)/biome
	node tests/timing.js

$(BIN)/biome: package.json package-lock.json
	npm ci --include=dev
	touch $@
