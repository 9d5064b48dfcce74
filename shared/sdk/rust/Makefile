ROOT := $(abspath ../../..)
TARGET := $(or $(CARGO_TARGET_DIR),$(ROOT)/target)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/Cargo.toml)
CRATES := jetjob-schedule jetjob-protocol jetjob-connect jetjob-sdk

.PHONY: check example program

check:
	cargo fmt --check -p jetjob-sdk
	cargo clippy -p jetjob-sdk --all-targets -- -D warnings
	cargo test -p jetjob-sdk

# With --workspace, the dependencies are those that the tests were built with.
program:
	cargo build --workspace --example conformance

# The patches stand in for a registry. The workspace's lock file and target directory spare much of the build.
example:
	@test -n "$(DIR)" || { echo "name a directory outside the checkout: make example DIR=..." >&2; exit 1; }
	cargo package --quiet --no-verify --allow-dirty --exclude-lockfile $(addprefix -p ,$(CRATES))
	mkdir -p "$(DIR)/src"
	awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' README.md >"$(DIR)/src/main.rs"
	printf '%s\n' '[package]' 'name = "jetjob-readme-example"' 'edition = "2024"' '[profile.dev]' 'debug = false' \
		'[dependencies]' 'jetjob-sdk = "$(VERSION)"' 'tracing-subscriber = "0.3"' \
		'tokio = { version = "1", features = ["macros", "rt-multi-thread"] }' '[patch.crates-io]' \
		$(foreach crate,$(CRATES),'$(crate).path = "$(crate)-$(VERSION)"') >"$(DIR)/Cargo.toml"
	for crate in $(CRATES); do tar -xmzf "$(TARGET)/package/$$crate-$(VERSION).crate" -C "$(DIR)" || exit; done
	cp $(ROOT)/Cargo.lock "$(DIR)"
	cd "$(DIR)" && cargo build --target-dir "$(TARGET)"
	cp "$(TARGET)/debug/jetjob-readme-example" "$(DIR)/run"
