# A short build costs less CPU without the optimizing compiler.
MVN = MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $$MAVEN_OPTS" mvn --batch-mode --no-transfer-progress
SOURCES = pom.xml jetjob/pom.xml conformance/pom.xml conformance/run $(shell find jetjob/src/main conformance/src)
PROGRAM = conformance/target/classes.jsa

# The README's first block of code in a language.
block = awk '/^```/ && inside { exit } inside; /^```$(1)$$/ { inside = 1 }' README.md

ROOT := $(abspath ../../..)
TARGET := $(or $(CARGO_TARGET_DIR),$(ROOT)/target)
JETJOB ?= $(TARGET)/debug/jetjob
CONFORMANCE ?= $(TARGET)/debug/jetjob-conformance
JDK8 ?= $(TARGET)/tmp/jdk8

.PHONY: check example format java8 program

check:
	$(MVN) -P dev spotless:check checkstyle:check test

format:
	$(MVN) -P dev spotless:apply

program: $(PROGRAM)

# The default JDK compiles, and Java 8 runs the starter's tests on Spring Boot 2.7 and then the conformance suite.
java8: $(PROGRAM) | $(JDK8)/bin/java
	$(if $(filter file,$(origin JETJOB) $(origin CONFORMANCE)),$(MAKE) -C .. suite)
	JETJOB="$(JETJOB)" $(MVN) -P dev --projects spring-boot-2-test --also-make -Djava8="$(JDK8)/bin/java" test
	"$(CONFORMANCE)" --jetjob "$(JETJOB)" suite "conformance/run '$(JDK8)/bin/java'"

$(JDK8)/bin/java:
	@command -v micromamba >/dev/null || { echo "install micromamba, or set JDK8 to the home of a JDK 8" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(JDK8)" --override-channels --channel conda-forge openjdk=8

# Also puts the jetjob jar in the local Maven repository, where the example finds it.
# A start that fails just before it would dial NATS leaves an archive of classes, which makes later starts cheaper.
$(PROGRAM): $(SOURCES)
	$(MVN) --quiet -P dev --projects conformance --also-make -Dmaven.test.skip install
	ARCHIVE_FLAG=ArchiveClassesAtExit JETJOB_APP=archive JETJOB_NAME=archive JETJOB_DATA_DIR=$(@D)/data \
		JETJOB_NATS=unused.invalid JETJOB_NATS_CREDS=$(@D)/absent conformance/run 2>/dev/null || test -f $@

example: $(PROGRAM)
	@test -n "$(DIR)" || { echo "name a directory outside the checkout: make example DIR=/tmp/billing" >&2; exit 1; }
	mkdir -p "$(DIR)/src/main/java"
	$(call block,java) > "$(DIR)/src/main/java/Billing.java"
	$(call block,xml) | sed '/<dependencies>/r /dev/stdin' example/pom.xml > "$(DIR)/pom.xml"
	cd "$(DIR)" && $(MVN) --quiet compiler:compile dependency:copy-dependencies
	cp example/run "$(DIR)/run"
