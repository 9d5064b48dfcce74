#!/usr/bin/env bash
# A minimal executor on the nats CLI and jq: the app `billing`, with the handler `statements` and one slot.
#
#   JETJOB_NATS=nats://127.0.0.1:4222 docs/examples/executor.sh
#
# It keeps the three rules of docs/protocol.md and leaves out the rest: it listens for no directives, so it serves
# only the route `queue` and stops no handler, it keeps no result on disk, and it checks the cluster only once.
set -u
export NATS_URL=${JETJOB_NATS:?name the NATS server}
app=billing
instance=$(od -An -N10 -tx1 /dev/urandom | tr -d ' \n')
work=$(mktemp -d)

# What it prints is the attempt's log, and the last line is also its message.
statements() {
    echo "writing $1 statements"
    echo "wrote $1"
}

# SUBJECT PAYLOAD [FLAG...]. Prints the reply, or nothing.
request() {
    nats request --raw --no-templates --timeout 2s --inbox-prefix "jetjob.inbox.$app.$instance" "$@" </dev/null 2>/dev/null
}

# SUBJECT PAYLOAD ID
store() {
    [[ $(request "$1" "$2" --header "Nats-Msg-Id:$instance.$3" | jq '.error == null and .seq > 0') == true ]]
}

# NONCE [ATTEMPT]. One file, so that a heartbeat never has a nonce without its attempt.
hold() {
    jq -nc '{nonce: ($ARGS.positional[0] | tonumber), holding: $ARGS.positional[1:]}' --args "$@" >"$work/next"
    mv "$work/next" "$work/held"
}

# STATE NUMBER
heartbeat() {
    store "jetjob.heartbeat.$app.$instance" "$(jq -c --arg name "$HOSTNAME" --arg state "$1" '. + {
        format: 1, name: $name, state: $state, handlers: ["statements"], slots: 1, free: (1 - (.holding | length)),
        sdk: "shell/0.1.0"}' "$work/held")" "heartbeat.$2"
}

# TRIGGER NONCE. Asks for its first offer and hands the others back. Prints the grant, if there is one.
ask() {
    local question asked_at reply
    question=$(jq -c --arg executor "$instance" --arg name "$HOSTNAME" --argjson nonce "$2" '[.offers[].attempt] | {
        executor: $executor, name: $name, nonce: $nonce, free: 0, start: .[:1], hand_back: .[1:]}' <<<"$1")
    while true; do
        asked_at=$SECONDS
        reply=$(request "$(jq -r .start <<<"$1")" "$question")
        if [[ $(jq '.granted + .refused | length > 0' <<<"$reply") == true ]] && ((SECONDS - asked_at < 3)); then
            jq -c '.granted[0] // empty' <<<"$reply"
            return
        fi
        sleep 0.25
    done
}

# TRIGGER NONCE GRANT
run() {
    local outcome=handed_back output='' log result
    if [[ $(jq -r .handler <<<"$3") == statements ]]; then
        output=$(statements "$(jq -r '.params // ""' <<<"$3")" 2>&1) && outcome=succeeded || outcome=failed
        # This many characters fit in 16 KiB.
        ((${#output} <= 4000)) || output="[cut] ${output: -4000}"
        log=$(jq -c --arg output "$output" '[{run_id, shard: .shard_index, attempt: .number, offset: 0,
            lines: [$output | split("\n")[] | {at: (now | todate), text: .}]}]' <<<"$3")
        store "jetjob.log.$(jq -r '.job | sub("/"; ".")' <<<"$3")" "$log" "log.$2"
    fi
    result=$(jq -c --arg executor "$instance" --argjson nonce "$2" --arg outcome $outcome --arg last "${output##*$'\n'}" \
        '{executor: $executor, results: [{attempt, nonce: $nonce, outcome: $outcome, message: $last}]}' <<<"$3")
    until store "$(jq -r .callback <<<"$1")" "$result" "callback.$2"; do sleep 0.5; done
}

trap 'rm -rf "$work"' EXIT
echo "looking for a cluster"
until format=$(request "\$JS.API.DIRECT.GET.KV_jetjob_meta.\$KV.jetjob_meta.cluster" '' | jq .format) && [[ $format ]]; do
    sleep 1
done
[[ $format == 1 ]] || { echo "the cluster has the newer format $format" >&2 && exit 1; }

nonce=0 stopping=
hold $nonce
trap 'stopping=yes' TERM INT
(
    beats=0
    while kill -0 $$ 2>/dev/null && [[ ! -e $work/stopped ]]; do
        heartbeat online $((++beats))
        sleep 2
    done
) &

until [[ $stopping ]]; do
    trigger=$(request "\$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS.$app" '{"batch": 1, "expires": 1500000000}' |
        jq -c --arg app $app '.trigger | select(.start + " " + .callback
            | test("\\Ajetjob\\.start\\.\($app)\\.[\\w-]+ jetjob\\.callback\\.\($app)\\.[\\w-]+\\z"))' 2>/dev/null)
    [[ $trigger ]] || { sleep 0.25 && continue; }
    hold $((++nonce)) "$(jq -r '.offers[0].attempt' <<<"$trigger")"
    grant=$(ask "$trigger" $nonce)
    [[ -z $grant ]] || run "$trigger" $nonce "$grant"
    hold $nonce
done
touch "$work/stopped"
wait
heartbeat stopped last
