#!/usr/bin/env bash
# Installs what `make dist` built in a temporary directory, and runs a job on the .deb's binary and on each SDK.
# Then installs jetjob with `cargo install --git`, and runs a job on that.
set -euo pipefail
cd "$(dirname "$0")/../.."

checkout=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
dist=$target/dist
work=$(mktemp -d)
stop_all() { jobs -p | xargs -r kill 2>/dev/null || true; wait; }
clean_up() {
    [[ $? == 0 ]] || tail -n 20 "$work"/*.log >&2 || true
    stop_all
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
unset "${!JETJOB_@}"
export XDG_STATE_HOME=$work/state

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "FAILED: $*" >&2; exit 1; }
await() {
    local deadline=$((SECONDS + 120))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "waited in vain for $1"
        sleep 0.2
    done
}

# Starts `jetjob dev` from the binary $1, and checks its console and a script job.
try_binary() {
    jetjob=$1
    "$jetjob" dev --listen 127.0.0.1:0 --data-dir "$(mktemp -dp .)" --for 30m >dev.log 2>&1 &
    await "jetjob dev" grep -qs '^Try ' dev.log
    dev=$(awk '$1 == "tokens:" { print $2 }' dev.log)
    [[ $(curl -fsS --noproxy '*' "$(jq -r .url "$dev")/") == *'<div id="root">'* ]] || fail "$jetjob has no console"
    "$jetjob" job run demo/report --wait
}

# The first block of code in the language $2, from the README of the SDK $1.
example() { awk -v fence="\`\`\`$2" '/^```/ && inside { exit } inside; $0 == fence { inside = 1 }' "$sdks/$1/README.md"; }

is_online() { "$jetjob" executor list --app billing | grep -q "$1 .*online"; }
try_sdk() {
    JETJOB_NAME=$1 JETJOB_NATS=$(jq -r .nats_url "$dev") JETJOB_NATS_TOKEN=$(jq -r .nats_token "$dev") "${@:2}" >"$1.log" 2>&1 &
    await "the $1 executor" is_online "$1"
    [[ $("$jetjob" job run billing/statements --executor "$1" --wait) == *'wrote 3'* ]] || fail "the job's result on $1"
    say "a job ran on the $1 SDK"
}

(cd "$dist" && sha256sum --check --quiet SHA256SUMS)
for part in pkg:cargo/async-nats@ pkg:npm/react@; do grep -q "$part" "$dist"/*.cdx.json || fail "the bill lacks $part"; done

mkdir -p root/var/lib/dpkg
PATH=$PATH:/usr/sbin:/sbin dpkg --root="$work/root" --force-not-root --log=/dev/null --install "$dist"/*.deb
tar -xzf "$dist"/*-musl.tar.gz
cmp jetjob-*-musl/jetjob root/usr/bin/jetjob
if readelf --dynamic root/usr/bin/jetjob | grep NEEDED; then fail "the binary is not static"; fi

mkdir units
for unit in root/lib/systemd/system/*; do sed "s,=/usr/bin/,=$work/root/usr/bin/," "$unit" >"units/${unit##*/}"; done
complaints=$(systemd-analyze verify --recursive-errors=no units/jetjob-{admin,executor@billing}.service 2>&1) || fail "$complaints"
[[ $complaints != *jetjob* ]] || fail "$complaints"

try_binary "$work/root/usr/bin/jetjob"
say "a job ran on the .deb's binary"
"$jetjob" apply -f - <<<'{"app": "billing", "name": "statements", "handler": "statements", "params": "3"}' 2>/dev/null
mkdir source
tar -xzf "$dist"/*-source.tar.gz -C source --strip-components 1
sdks=$work/source/shared/sdk

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$dist"/*.whl
example python python >billing.py
try_sdk python venv/bin/python billing.py

npm install --prefix . --silent --no-audit --no-fund "$dist"/*.tgz
example node js >billing.mjs
try_sdk node node billing.mjs

# A repository of its own, since the user's may have the jars from a clone.
mkdir -p repository java/src/main/java
tar -xzf "$dist"/*-maven.tar.gz -C repository
example java java >java/src/main/java/Billing.java
example java xml | sed '/<dependencies>/r /dev/stdin' "$sdks/java/example/pom.xml" >java/pom.xml
mvn --batch-mode --quiet --file java -Dmaven.repo.local="$work/repository" compiler:compile dependency:copy-dependencies
try_sdk java java -cp 'java/target/classes:java/target/dependency/*' Billing

make --silent -C "$sdks/go" example DIR="$work/go"
try_sdk go go/run

# The checkout's target directory spares much of the build.
CARGO_TARGET_DIR=$target make --silent -C "$sdks/rust" example DIR="$work/rust"
try_sdk rust rust/run
stop_all
rm dev.log

cargo install --quiet --locked --debug --root cargo --target-dir "$target/installed" \
    --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" jetjob
try_binary "$work/cargo/bin/jetjob"
say "passed: a job ran on the binary from cargo install --git"
