#!/usr/bin/env bash
# Builds the packages for this machine's kind of processor, in target/dist. docs/install.md lists them.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in cargo musl-gcc dpkg-deb git jq npm python3 mvn; do
    command -v $tool >/dev/null || { echo "$tool is missing: see docs/install.md" >&2; exit 1; }
done
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
triple=$(uname -m)-unknown-linux-musl
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
dist=$work/dist
mkdir "$dist"

[[ -d $(rustc --print target-libdir --target "$triple") ]] || rustup target add "$triple"
cargo build --release --locked --target "$triple" -p jetjob
binary=$work/jetjob
strip -o "$binary" "$target/$triple/release/jetjob"
# Cargo only warns of this.
grep -qF '<div id="root">' "$binary" || { echo "the binary has no console: see the warning above" >&2; exit 1; }
version=$("$binary" --version | cut -d' ' -f2)
deploy/dist/parts.sh --target "$triple" >"$work/parts"

bill_of_materials() {
    jq -Rn --arg version "$version" --arg rust "$(rustc --version | cut -d' ' -f2)" '{
        bomFormat: "CycloneDX",
        specVersion: "1.5",
        version: 1,
        metadata: {component: {type: "application", name: "jetjob", $version, licenses: [{expression: "Apache-2.0"}]}},
        components: [
            {type: "library", name: "rust-std", version: $rust, licenses: [{expression: "MIT OR Apache-2.0"}]},
            {type: "library", name: "musl", licenses: [{expression: "MIT"}]},
            (inputs | split("\t") as [$kind, $name, $version, $licence] | {
                type: "library", $name, $version,
                purl: "pkg:\($kind)/\($name | sub("@"; "%40"))@\($version | @uri)",
                licenses: [{expression: ($licence | gsub(" */ *"; " OR "))}]
            })
        ]
    }' "$work/parts"
}

# Most licences ask that their text goes with a binary.
notices() {
    cp services/console/{package.json,package-lock.json,.npmrc} "$work"
    npm ci --prefix "$work" --omit=dev --ignore-scripts --no-audit --no-fund >&2
    {
        cargo metadata --locked --format-version 1 --filter-platform "$triple" \
            | jq -r '.packages[] | ["cargo", .name, .version, (.manifest_path | rtrimstr("/Cargo.toml"))] | @tsv'
        npm query --prefix "$work" '*' | jq -r '.[] | ["npm", .name, .version, .path] | @tsv'
    } >"$work/places"
    printf '\n======== musl: MIT\n'
    cat /usr/share/doc/musl/copyright
    awk -F'\t' -v OFS='\t' 'NR == FNR { place[$1, $2, $3] = $4; next } { print $2 " " $3 ": " $4, place[$1, $2, $3] }' \
        "$work/places" "$work/parts" | while IFS=$'\t' read -r title place; do
        printf '\n======== %s\n' "$title"
        find "$place" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -print0 \
            | sort -z | xargs -0r cat
    done
}

pack() { tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$dist/$1" --directory "${@:2}"; }

bill_of_materials >"$dist/jetjob-$version-$triple.cdx.json"

name=jetjob-$version-$triple
install -D "$binary" "$work/$name/jetjob"
install -m 644 -t "$work/$name" LICENSE deploy/systemd/*.service
notices >"$work/$name/THIRD-PARTY.txt"
pack "$name.tar.gz" "$work" "$name"

deb=$work/deb
install -D -t "$deb/usr/bin" "$binary"
install -D -m 644 -t "$deb/lib/systemd/system" deploy/systemd/*.service
install -D -m 644 -t "$deb/usr/share/doc/jetjob" "$work/$name/THIRD-PARTY.txt"
install -m 644 LICENSE "$deb/usr/share/doc/jetjob/copyright"
install -D -m 644 -t "$deb/usr/share/jetjob/nats" nats/*.conf
install -d "$deb/DEBIAN" "$deb/etc/jetjob/executors"
cat >"$deb/DEBIAN/control" <<END
Package: jetjob
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The jetjob authors
Installed-Size: $(du -sk "$deb" | cut -f1)
Recommends: ca-certificates
Section: admin
Priority: optional
Description: distributed job scheduler on NATS JetStream
 The admin with its console, the stock executor and the command line.
END
dpkg-deb --root-owner-group -Zgzip --build "$deb" "$dist"

make -C shared/sdk/python wheel
cp shared/sdk/python/dist/*.whl "$dist"
make -C shared/sdk/node program
(cd shared/sdk/node && npm pack --ignore-scripts --loglevel warn --pack-destination "$dist")
mvn --batch-mode --quiet --file shared/sdk/java -Dmaven.test.skip \
    -DaltDeploymentRepository="dist::file://$work/maven" package org.apache.maven.plugins:maven-deploy-plugin:3.1.4:deploy
pack "jetjob-$version-maven.tar.gz" "$work/maven" io
# The packages of Go and Rust are their source.
git archive --prefix "jetjob-$version/" --output "$dist/jetjob-$version-source.tar.gz" HEAD

(cd "$dist" && sha256sum -- * >"$work/SHA256SUMS" && mv "$work/SHA256SUMS" .)
rm -rf "$target/dist"
mv "$dist" "$target/dist"
ls -l "$target/dist"
