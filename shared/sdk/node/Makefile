BIN := node_modules/.bin
INSTALLED := node_modules/.package-lock.json
BUILT := dist/.built
# The one other Node program, which has no tools of its own.
PEER := ../../../loadtest/bullmq

.PHONY: check example format program

check: $(BUILT)
	$(BIN)/biome ci --error-on-warnings .
	cd $(PEER) && $(CURDIR)/$(BIN)/biome ci --error-on-warnings .
	node --test test/*.test.mjs

format: $(INSTALLED)
	$(BIN)/biome check --write .

program: $(BUILT)

# Installs the tarball in DIR, with the README's first example and a script `run` that starts it.
example: $(BUILT)
	@test -n "$(DIR)" || { echo "set DIR to a directory outside the checkout" >&2; exit 1; }
	mkdir -p "$(DIR)"
	npm pack --ignore-scripts --loglevel warn --pack-destination "$(DIR)"
	awk '/^```js$$/ { inside = 1; next } inside && /^```$$/ { exit } inside' README.md >"$(DIR)/example.mjs"
	cd "$(DIR)" && echo '{"private": true}' >package.json && rm -rf node_modules/jetjob \
		&& npm install --prefer-offline --no-audit --no-fund --no-package-lock ./jetjob-*.tgz
	printf '#!/bin/sh\nexec node "$$(dirname "$$0")/example.mjs"\n' >"$(DIR)/run"
	chmod +x "$(DIR)/run"

# Compiling is also the type check.
$(BUILT): $(INSTALLED) tsconfig.json $(shell find src)
	rm -rf dist
	$(BIN)/tsc
	touch $@

$(INSTALLED): package.json package-lock.json
	npm ci --include=dev --prefer-offline --no-audit --no-fund
	touch $@
