# A workflow. Try it now: `jetjob job run demo/month-end`, then `jetjob run approve ID`.
app: demo
name: month-end
description: Writes a statement for each region, and sends them once someone has signed off.
schedule: {cron: "0 0 2 1 * ?"}
steps:
  extract:
    retries: 3
    script:
      language: shell
      source: |
        echo "reading the ledger"
        echo '{"entries": 1200}' > "$JETJOB_OUTPUT"
  regions:
    script:
      language: shell
      source: echo '["east", "north", "west"]' > "$JETJOB_OUTPUT"
  statement:
    after: [extract, regions]
    for_each: regions
    max_parallel: 2
    script:
      language: shell
      source: |
        echo "writing the statement for $JETJOB_ITEM"
        echo "{\"region\": $JETJOB_ITEM, \"pages\": 4}" > "$JETJOB_OUTPUT"
  sign-off:
    after: [statement]
    description: Check the totals.
    approval: true
    timeout: 2d
  send:
    after: [statement, sign-off]
    script:
      language: shell
      source: echo "sending $(cat "$JETJOB_INPUTS")"
  clean-up:
    after: [send]
    when: always
    script:
      language: shell
      source: echo "removing the drafts"
