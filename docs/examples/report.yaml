# Shards, progress and a child job. Try:  jetjob job run demo/report --wait
app: demo
name: report
description: Works through six regions in three shards, every night
schedule: {cron: "0 30 2 * * ?", tz: Europe/Berlin}
shards: 3
children: [demo/send-report]
script:
  language: shell
  source: |
    # The day in Berlin for which the run is due, however late it starts. A run by hand has none.
    echo "the report for ${JETJOB_SCHEDULED_DATE:-today}"
    regions=(north south east west coast islands)
    done=()
    for (( i = JETJOB_SHARD_INDEX; i < ${#regions[@]}; i += JETJOB_SHARD_TOTAL )); do
      echo "::progress $(( 100 * i / ${#regions[@]} )) ${regions[i]}"
      sleep 1
      done+=("${regions[i]}")
    done
    echo "${done[*]}"
---
# With no schedule, a job runs by hand or as a child.
app: demo
name: send-report
description: Runs once after all shards of demo/report have succeeded
script:
  language: shell
  source: echo "sending the report on:" $JETJOB_PARENT_RESULT
