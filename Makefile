SEEDS ?= 100000
FAULTS ?= 300

.PHONY: chaos compose-check fixture test simulate tools

# The tests find or install nats-server themselves.
test: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo test --workspace

simulate:
	cargo run --release -p jetjob-simulator -- --seeds $(SEEDS)

# Judges lateness, so it needs a quiet machine. SEED repeats an earlier run's faults.
chaos:
	cargo build --release -p jetjob -p jetjob-loadtest
	$(or $(CARGO_TARGET_DIR),target)/release/jetjob-loadtest chaos --faults $(FAULTS) $(if $(SEED),--seed $(SEED))

# Needs Docker with its compose plugin, and curl. compose/check.sh has the settings.
compose-check:
	compose/check.sh

# Stores the current format for later versions to open. A released format's fixture must stay as it is.
fixture:
	STORE_FIXTURE=1 cargo test -p jetjob --test operations data_written_now_opens

tools:
	@command -v cargo >/dev/null || { echo "cargo is missing: install Rust from https://rustup.rs" >&2; exit 1; }
	@cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
	@cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
	@[ "$$(uname)" != Linux ] || ls /usr/lib/*/faketime /usr/lib*/faketime /usr/local/lib/faketime 2>/dev/null | grep -q libfaketimeMT \
		|| { as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); $$as_root apt-get update && $$as_root apt-get install -y libfaketime; } \
		|| { echo "libfaketime is missing: install it with this system's package manager" >&2; exit 1; }
