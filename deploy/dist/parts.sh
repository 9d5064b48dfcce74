#!/usr/bin/env bash
# Lists the crates and npm packages that go into the binary, one on each line: cargo or npm, name, version and
# licence, with tabs between. Arguments, such as --target, are for cargo.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Only the workspace's own crates have a path after their version. webpki has its licence only as a file.
cargo tree --quiet --locked -p jetjob --edges normal,no-proc-macro --prefix none --format '{p}|{l}|' "$@" \
    | sed 's/^webpki v0.22.4||/webpki v0.22.4|ISC AND BSD-3-Clause|/' \
    | awk -F'|' -v OFS='\t' '$1 !~ / \(\// { split($1, crate, " "); print "cargo", crate[1], substr(crate[2], 2), $2 }' \
    | sort -u

# Vite only builds the console.
used=':root > .prod:not(#vite)'
npm query --prefix services/console --package-lock-only "$used, $used *" \
    | jq -r '.[] | ["npm", .name, .version, .license] | @tsv' | sort -u
