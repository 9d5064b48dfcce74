# A check on a cron schedule, with a timeout. Any exit code but 0 fails the attempt.
# See it fail:  jetjob job run demo/disk-space --params 0 --wait
app: demo
name: disk-space
description: Fails when the temporary directory's disk is fuller than the params allow
schedule: {cron: "*/15 * * * *", tz: UTC}
timeout: 30s
params: "98"
script:
  language: shell
  source: |
    set -euo pipefail
    [[ $1 =~ ^[0-9]+$ ]] || { echo "the params must be a percentage" >&2; exit 65; }
    used=$(df -P "${TMPDIR:-/tmp}" | awk 'NR == 2 { print $5 + 0 }')
    echo "the disk is $used% full"
    (( used <= 10#$1 ))
