#!/usr/bin/env bash
# Starts the stack under a name of its own, kills each kind of container, and checks by the handlers' own
# records that every tick ran and none twice. Removes all that it made.
#
# JETJOB_BINARY names a Linux binary to use in place of a build from source. The image names in
# compose.yaml and the Dockerfiles can be set as variables.
set -euo pipefail
cd "$(dirname "$0")/.."

export COMPOSE_PROJECT_NAME=jetjob-check-$$ JETJOB_IMAGE=jetjob:check-$$ JETJOB_PORT=0 NATS_PORT=0
work=$(mktemp -d)

clean_up() {
    [[ $? == 0 ]] || docker compose logs --tail 25 >&2 || true
    docker compose --profile tools down --volumes --timeout 5 >/dev/null 2>&1 || true
    docker image rm "$JETJOB_IMAGE" "$COMPOSE_PROJECT_NAME"-{python,java} >/dev/null 2>&1 || true
    rm -rf "$work"
}
trap clean_up EXIT

say() { echo "[${SECONDS}s] $*"; }
fail() { echo "FAILED: $*" >&2; exit 1; }
compose() { docker compose --progress quiet "$@"; }
tool() { compose run --rm -T "$@"; }

await() {
    local what=$1 deadline=$((SECONDS + 180))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "waited in vain for $what"
        sleep 1
    done
}

is_healthy() { [[ $(docker inspect -f '{{.State.Health.Status}}' "$(compose ps -aq "$1")") == healthy ]]; }
status_of() { curl -s --noproxy '*' -m 10 -o /dev/null -w '%{http_code}' "http://$(compose port nginx 8480)$1" || true; }
api_is_ready() { [[ $(status_of /readyz) == 200 ]]; }

# A line for each start of the handler: its due time in seconds, and the attempt's number.
starts() {
    for executor in executor-1 executor-2; do
        docker cp "$(compose ps -aq $executor):/data/starts" - 2>/dev/null | tar -xO 2>/dev/null || true
    done | sort -n
}
has_fired_after() { starts | awk -v time="$1" '$1 > time { found = 1 } END { exit !found }'; }
has_no_gap() { starts | awk 'NR > 1 && $1 > last + 1 { gap = 1 } { last = $1 } END { exit gap }'; }

runs_on() { tool jetjob job run billing/statements --executor "$1" --wait >/dev/null 2>&1; }
await_sdks() { for name in python java; do await "a run on the $name executor" runs_on $name; done; }

await_service() {
    await "a new tick" has_fired_after $(($(date +%s) + 2))
    await "the API" api_is_ready
}

revive() {
    compose ps -aq "$@" | xargs docker start >/dev/null
    for service; do await "$service to be healthy" is_healthy "$service"; done
}

say "building the images"
if [[ -n ${JETJOB_BINARY:-} ]]; then
    cp "$JETJOB_BINARY" "$work/jetjob"
    docker build -q -f services/jetjob/Dockerfile --target prebuilt --build-arg RUNTIME_IMAGE -t "$JETJOB_IMAGE" "$work"
    docker compose build python java
else
    docker compose build
fi

say "starting the stack"
compose up --wait --no-build
[[ $(status_of /api/v1/runs) == 401 ]] || fail "the API answers without a token"
[[ $(compose exec -T admin-1 id -u) != 0 ]] || fail "jetjob runs as root"
[[ $(compose exec -T executor-1 cat /secrets/env) != *admin* ]] || fail "an executor can read the admins' secrets"
compose exec -T admin-1 test -s /etc/ssl/certs/ca-certificates.crt || fail "the image has no CA certificates"
published=$(compose ps -q | xargs -n1 docker port)
if grep -v -- '-> 127.0.0.1:' <<<"$published"; then fail "a port is open beyond loopback"; fi
[[ $(tool nats stream info JETJOB_JOURNAL --json) == *'"num_replicas": 3'* ]] || fail "the journal is not replicated"
tool jetjob job run demo/report --wait >/dev/null
await_sdks

tool jetjob apply -f - <<'END'
app: demo
name: check
schedule: {cron: "* * * * * ?"}
overlap: parallel
misfire: fire_all
max_waiting: 1000
retries: 5
retry_backoff: 1s
lost_after: 15s
script:
  language: shell
  source: echo "$(date -d "$JETJOB_SCHEDULED_AT" +%s) $JETJOB_ATTEMPT" >> /data/starts
END
await_service

for victims in admin-1 "admin-2 admin-3" nats-1 nats-2 nats-3 executor-1 executor-2; do
    say "killing $victims"
    compose kill $victims
    await_service
    revive $victims
done

everything="nats-1 nats-2 nats-3 admin-1 admin-2 admin-3 nginx executor-1 executor-2 python java"
say "killing everything"
compose kill $everything
revive $everything
await_service
await_sdks

say "making the containers anew, on the same volumes"
compose down
compose up --wait --no-build
await_service
tool jetjob backup /data/check.backup 2>/dev/null

await "every tick to have run" has_no_gap
starts >"$work/starts"
doubled=$(uniq -d "$work/starts")
[[ -z $doubled ]] || fail "these attempts started twice: $doubled"
say "passed: $(cut -d' ' -f1 "$work/starts" | uniq | wc -l) ticks, none missed, no attempt started twice"
