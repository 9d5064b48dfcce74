# Runs real XXL-JOB executors through the bridge: make test JETJOB=path/to/jetjob
JAVA_VERSIONS ?= 2.4.2 3.3.2
PYTHON ?= python3

SOURCE := tests/executors
# A short build costs less CPU without the optimizing compiler.
MVN = MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $$MAVEN_OPTS" \
	mvn --batch-mode --quiet --file $(SOURCE)/java/pom.xml
# The Java executor listens on every interface, so the test gets a network with nothing but loopback.
# The Go one panics unless that has some other address too.
ISOLATED := unshare --map-root-user --net sh -c 'ip link set lo up && ip addr add 192.0.2.1/32 dev lo && exec "$$@"' sh

works = $(shell $(1) >/dev/null 2>&1 && echo yes)
HAS_JAVA := $(call works,command -v mvn && command -v javac && $(ISOLATED) true)
HAS_PYTHON := $(call works,$(PYTHON) -c 'import ensurepip')
HAS_GO := $(call works,command -v go)
EXECUTORS := $(if $(HAS_JAVA),$(JAVA_VERSIONS:%=java-%)) $(if $(HAS_PYTHON),pyxxl) $(if $(HAS_GO),go)
MISSING := $(strip $(if $(HAS_JAVA),,Java (needs mvn, javac, ip, and leave to unshare a network);) \
	$(if $(HAS_PYTHON),,pyxxl (needs $(PYTHON) with venv);) $(if $(HAS_GO),,Go (needs go);))

.PHONY: ready test

test: ready $(EXECUTORS:%=build/%/run)
	@# Installs nats-server while there is still a network.
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT \
		&& "$(JETJOB)" dev --listen 127.0.0.1:0 --data-dir "$$dir" --for 1ms >/dev/null
	cargo test --workspace --test real --no-run
	JETJOB_BINARY="$(abspath $(JETJOB))" XXL_EXECUTORS="$(strip $(EXECUTORS))" \
		$(if $(HAS_JAVA),$(ISOLATED)) cargo test --offline --workspace --test real

ready:
	@[ -x "$(JETJOB)" ] || { echo "name the binary: make test JETJOB=path/to/jetjob" >&2; exit 1; }
	@[ -z "$(MISSING)" ] || { echo "cannot test these executors: $(MISSING)" >&2; [ "$$CI" != true ]; }

build/java-%/run: $(SOURCE)/java/pom.xml $(SOURCE)/java/Executor.java
	rm -rf $(@D)
	$(MVN) -Dxxl.version=$* -DoutputDirectory="$(CURDIR)/$(@D)" dependency:copy-dependencies \
		$(if $(filter $*,$(firstword $(JAVA_VERSIONS))),spotless:check)
	javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path,-classfile -Werror -proc:none -encoding UTF-8 \
		-cp '$(@D)/*' -d $(@D) $(SOURCE)/java/Executor.java
	printf '%s\n' '#!/bin/sh' 'here=$$(dirname "$$0")' \
		'exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dfile.encoding=UTF-8 -cp "$$here:$$here/*" Executor "$$@"' > $@
	chmod +x $@

build/pyxxl/run: $(wildcard $(SOURCE)/python/*)
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip --quiet --disable-pip-version-check install --no-compile -r $(SOURCE)/python/requirements.txt
	@# Its client needs nothing of what its shell does.
	$(@D)/bin/python -m pip --quiet --disable-pip-version-check install --no-compile --no-deps xxl-admin-sh==0.1.1
	$(@D)/bin/ruff format --no-cache --check $(SOURCE)/python
	$(@D)/bin/ruff check --no-cache $(SOURCE)/python
	cp $(SOURCE)/python/*.py $(@D)
	printf '%s\n' '#!/bin/sh' 'here=$$(dirname "$$0")' 'exec "$$here/bin/python" -X utf8 "$$here/executor.py" "$$@"' > $@
	chmod +x $@

build/go/run: $(wildcard $(SOURCE)/go/*)
	@[ -z "$$(gofmt -l $(SOURCE)/go)" ] || { echo "run gofmt -w $(SOURCE)/go" >&2; exit 1; }
	go vet -C $(SOURCE)/go
	go build -C $(SOURCE)/go -buildvcs=false -o "$(CURDIR)/$@"
