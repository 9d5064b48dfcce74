SEEDS ?= 100000

.PHONY: test simulate tools

# The tests find or install nats-server themselves.
test: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo test --workspace

simulate:
	cargo run --release -p jetjob-simulator -- --seeds $(SEEDS)

tools:
	@command -v cargo >/dev/null || { echo "cargo is missing: install Rust from https://rustup.rs" >&2; exit 1; }
	@cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
	@cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
