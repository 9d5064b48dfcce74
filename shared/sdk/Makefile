# make conformance SDK=python             the suite on one SDK; CASE=NAME[,NAME] runs only those cases
# make conformance PROGRAM='COMMAND'      the suite on your own program, from the repository's root
# make test                               every SDK's checks, suite and installed example, then one broadcast on all

ROOT := $(abspath ../..)
TARGET := $(or $(CARGO_TARGET_DIR),$(ROOT)/target)
SUITE := "$(TARGET)/debug/jetjob-conformance" --jetjob "$(TARGET)/debug/jetjob"
# More than a small machine has cores, since the suite mostly waits.
JOBS ?= 3

SDKS := java rust python node go
TOOLS.java := javac mvn
TOOLS.rust := cargo
TOOLS.python := $(or $(PYTHON),python3)
TOOLS.node := node npm
TOOLS.go := go
TOOLS.shell := bash jq

missing = $(strip $(foreach tool,$(TOOLS.$1),$(if $(shell command -v $(tool)),,$(tool))))
SKIPPED := $(strip $(foreach name,$(SDKS) shell,$(if $(call missing,$(name)),$(name))))
TESTED := $(filter-out $(SKIPPED),$(SDKS))
NAME_SKIPPED := $(foreach name,$(SKIPPED),echo "skipped: $(name), for lack of $(call missing,$(name))" >&2;)

.PHONY: conformance suite test test-shell $(addprefix test-,$(SDKS))

conformance:
	@[ -n "$$PROGRAM" ] || [ -n "$(filter $(SDKS),$(SDK))" ] \
		|| { echo "set SDK to one of: $(sort $(SDKS)), or PROGRAM to a command" >&2; exit 1; }
	@$(MAKE) --no-print-directory suite
	@[ -n "$$PROGRAM" ] || $(MAKE) -C $(SDK) program
	@cd "$(ROOT)" && $(SUITE) suite $(if $(CASE),--case $(CASE)) "$${PROGRAM:-shared/sdk/$(SDK)/conformance/run}"

# The example brings in the tests' features, so that no dependency is built a second time.
suite:
	cargo build --workspace --bin jetjob --bin jetjob-conformance --example conformance

test: suite
	@$(NAME_SKIPPED) [ "$$CI" != true ] || [ -z "$(SKIPPED)" ] || { echo "with CI=true, nothing may be skipped" >&2; exit 1; }
	$(MAKE) -j$(JOBS) $(if $(filter output-sync,$(.FEATURES)),--output-sync=recurse) \
		$(addprefix test-,$(filter-out $(SKIPPED),$(SDKS) shell))
	$(SUITE) broadcast $(addsuffix /conformance/run,$(TESTED))
	@$(NAME_SKIPPED)

# The Rust SDK is checked with the rest of its workspace, and its program is built with the suite.
# Its installed example builds every dependency again, so `make dist-check` runs that.
test-rust:
	$(SUITE) suite rust/conformance/run

$(addprefix test-,$(filter-out rust,$(SDKS))): test-%:
	MAKEFLAGS= $(MAKE) -C $* check program
	$(SUITE) suite $*/conformance/run
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT \
		&& MAKEFLAGS= $(MAKE) -C $* example DIR="$$dir" && $(SUITE) example "'$$dir/run'"

test-shell:
	nats=$$("$(ROOT)/nats/find-cli.sh" "$(TARGET)/tmp/nats-cli") \
		&& PATH="$${nats%/*}:$$PATH" $(SUITE) example ../../docs/examples/executor.sh
