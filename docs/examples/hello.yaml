# The smallest job. The last line that a script prints is its result.
app: demo
name: hello
description: Says hello every five seconds
schedule: {every: 5s}
misfire: skip
params: world
script:
  language: shell
  source: echo "hello, $1, due at $JETJOB_SCHEDULED_LOCAL"
