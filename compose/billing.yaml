# For the stack's Python and Java executors.
app: billing
name: statements
description: Runs on the Python and the Java executor in turn
schedule: {every: 10s}
misfire: skip
route: round
handler: statements
params: "3"
