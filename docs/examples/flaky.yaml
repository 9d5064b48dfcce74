# Retries. Try:  jetjob job run demo/flaky --wait
app: demo
name: flaky
description: Fails on its first attempt and succeeds on its second
retries: 2
retry_backoff: 2s
script:
  language: shell
  source: |
    if (( JETJOB_ATTEMPT == 1 )); then
      echo "the other side is not answering" >&2
      exit 1
    fi
    echo "done on attempt $JETJOB_ATTEMPT, with the same key as before: $JETJOB_IDEMPOTENCY_KEY"
