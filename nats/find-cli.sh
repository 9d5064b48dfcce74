#!/bin/sh
# Prints the path of the nats CLI in the version that docs/inspecting.md is tested with.
# If there is none, installs it in the directory $1: with Go, or else from the official release.
set -eu
version=0.5.0
dir=$1
releases=${NATS_CLI_DOWNLOAD_URL:-https://github.com/nats-io/natscli/releases/download}

for candidate in "$(command -v nats || true)" "${HOME:-}/go/bin/nats" "$dir/nats"; do
    case $("$candidate" --version 2>&1 || true) in
    "$version" | "v$version") echo "$candidate" && exit ;;
    esac
done

mkdir -p "$dir"
cd "$dir"
if ! { command -v go >/dev/null && GOBIN=$PWD go install "github.com/nats-io/natscli/nats@v$version" >&2; }; then
    trap 'echo "the nats CLI $version could not be installed: put it on PATH, or install Go" >&2' EXIT
    name=nats-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
    curl -fsSL -O "$releases/v$version/$name.zip" -O "$releases/v$version/SHA256SUMS"
    grep " $name.zip\$" SHA256SUMS | sha256sum -c >&2
    unzip -joq "$name.zip" "$name/nats"
    trap - EXIT
fi
echo "$PWD/nats"
