# A short build costs less CPU without the optimizing compiler.
MVN = MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $$MAVEN_OPTS" mvn --batch-mode --no-transfer-progress
SOURCES = pom.xml jetjob/pom.xml conformance/pom.xml $(shell find jetjob/src/main conformance/src)
PROGRAM = conformance/target/built

# The README's first block of code in a language.
block = awk '/^```/ && inside { exit } inside; /^```$(1)$$/ { inside = 1 }' README.md

.PHONY: check example format program

check:
	$(MVN) -P dev spotless:check checkstyle:check test

format:
	$(MVN) -P dev spotless:apply

program: $(PROGRAM)

# Also puts the jetjob jar in the local Maven repository, where the example finds it.
$(PROGRAM): $(SOURCES)
	$(MVN) --quiet -P dev --projects conformance --also-make -Dmaven.test.skip install
	touch $@

example: $(PROGRAM)
	@test -n "$(DIR)" || { echo "name a directory outside the checkout: make example DIR=/tmp/billing" >&2; exit 1; }
	mkdir -p "$(DIR)/src/main/java"
	$(call block,java) > "$(DIR)/src/main/java/Billing.java"
	$(call block,xml) | sed '/<dependencies>/r /dev/stdin' example/pom.xml > "$(DIR)/pom.xml"
	cd "$(DIR)" && $(MVN) --quiet compiler:compile dependency:copy-dependencies
	cp example/run "$(DIR)/run"
