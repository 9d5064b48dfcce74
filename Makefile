SEEDS ?= 100000
FAULTS ?= 300
RELEASE ?= 57b30de

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
JETJOB := $(TARGET)/debug/jetjob
# End-to-end tests mostly wait, so more of them fit than a small machine has cores.
export RUST_TEST_THREADS ?= 4

.PHONY: chaos compose-check conformance dist dist-check fixture helm-check licences portable-check simulate test test-bridge test-console test-others test-rust test-sdks tools upgrade-test

# What needs a toolchain that is absent is named and skipped, or with CI=true fails.
# Tests that mostly wait go on beside the other languages' builds.
# Clippy is the compiler of our own crates here, so one build both lints and makes the tests.
test: export RUSTC_WORKSPACE_WRAPPER := clippy-driver
test: export CLIPPY_ARGS := -Dwarnings
test: tools
	cargo fmt --all --check
	cargo test --workspace --no-run
	cargo test --workspace --no-run --test upgrade --test real
	@# Installs nats-server and the nats CLI now, so that no test has to wait for that.
	"$(JETJOB)" dev --listen 127.0.0.1:0 --data-dir "$(TARGET)/tmp/first-dev" --no-examples --for 1ms >/dev/null
	nats/find-cli.sh "$(TARGET)/tmp/nats-cli"
	$(MAKE) -j2 $(if $(filter output-sync,$(.FEATURES)),--output-sync=recurse) test-rust test-others

test-rust:
	MAKEFLAGS= cargo test --workspace

test-others:
	MAKEFLAGS= $(MAKE) licences test-console test-sdks test-bridge

licences:
	@if command -v npm >/dev/null; then deploy/dist/check-licences.sh; \
	else echo "skipped: the licences, for lack of npm" >&2; [ "$$CI" != true ]; fi

test-console:
	@if command -v npm >/dev/null; then $(MAKE) -C services/console check browser-test JETJOB="$(JETJOB)"; \
	else echo "skipped: the console, for lack of npm" >&2; [ "$$CI" != true ]; fi

test-sdks:
	$(MAKE) -C shared/sdk test

test-bridge:
	$(MAKE) -C services/xxl/bridge test JETJOB="$(JETJOB)"

# SDK=NAME, or PROGRAM=COMMAND for an executor of your own.
conformance:
	$(MAKE) -C shared/sdk conformance

simulate:
	cargo run --release -p jetjob-simulator -- --seeds $(SEEDS)

# Judges lateness, so it needs a quiet machine. SEED repeats an earlier run's faults.
chaos:
	cargo build --release -p jetjob -p jetjob-loadtest
	$(TARGET)/release/jetjob-loadtest chaos --faults $(FAULTS) $(if $(SEED),--seed $(SEED))

# Builds the release from the git history, and runs its admin, executor and SDKs beside today's binary.
upgrade-test: OLD := $(TARGET)/release-$(RELEASE)
upgrade-test: tools
	[ -d "$(OLD)" ] || git clone --quiet --no-checkout . "$(OLD)"
	git -C "$(OLD)" checkout --quiet $(RELEASE)
	CARGO_TARGET_DIR="$(OLD)/target" $(MAKE) -C "$(OLD)/shared/sdk" suite
	RELEASED_JETJOB="$(OLD)/target/debug/jetjob" RUST_TEST_THREADS=1 cargo test --workspace --test upgrade
	export CARGO_TARGET_DIR="$(OLD)/target" && cd "$(OLD)/shared/sdk" && for sdk in rust python node go java; do \
		{ [ $$sdk = rust ] || $(MAKE) -C $$sdk program; } \
		&& "$(OLD)/target/debug/jetjob-conformance" --jetjob "$(JETJOB)" suite $$sdk/conformance/run || exit 1; \
	done

# Needs Docker with its compose plugin, and curl. compose/check.sh has the settings.
compose-check:
	compose/check.sh

# docs/install.md has what these two need.
dist:
	deploy/dist/build.sh

dist-check: dist
	deploy/dist/check.sh

# Type-checks the binary for other systems, with Zig as their C compiler. Nothing is linked or run.
portable-check: ZIG := $(TARGET)/tmp/zig
portable-check: SYSTEMS := aarch64-apple-darwin x86_64-pc-windows-gnu
portable-check:
	rustup target add $(SYSTEMS)
	[ -x "$(ZIG)/bin/cargo-zigbuild" ] || { python3 -m venv "$(ZIG)" && "$(ZIG)/bin/pip" install cargo-zigbuild==0.24.0 ziglang==0.17.1; }
	PATH="$(ZIG)/bin:$$PATH" cargo-zigbuild clippy --locked -p jetjob $(addprefix --target ,$(SYSTEMS)) -- -D warnings

# Needs micromamba for Helm and Kubernetes, and Python 3.11, curl and openssl. docs/kubernetes.md says what it checks.
helm-check: KUBERNETES := $(TARGET)/tmp/kubernetes
helm-check: tools
	[ -x "$(KUBERNETES)/bin/helm" ] || micromamba create --yes --quiet --prefix "$(KUBERNETES)" --override-channels \
		--channel conda-forge kubernetes-helm=4.2 kubernetes-server=1.34 kubernetes-client=1.34 etcd
	$(if $(filter file,$(origin JETJOB)),cargo build --workspace --bin jetjob)
	PATH="$(dir $(JETJOB)):$(KUBERNETES)/bin:$$PATH" python3 -B deploy/helm/check/main.py

# Stores the current format for later versions to open. A released format's fixture must stay as it is.
fixture:
	STORE_FIXTURE=1 cargo test -p jetjob --test operations data_written_now_opens

tools:
	@command -v cargo >/dev/null || { echo "cargo is missing: install Rust from https://rustup.rs" >&2; exit 1; }
	@cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
	@cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
	@.ci/packages
