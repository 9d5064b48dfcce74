# What the page's first example leaves out. NATS is that of the first release.
image: jetjob
nats: {url: "nats://jetjob-nats-0.jetjob-nats.jetjob.svc:4222"}
admin:
  replicas: 1
  tlsSecret: admin-tls
  envSecrets: [nats-admin]
executors:
  commands:
    app: billing
    replicas: 1
    graceSeconds: 1
    envSecrets: [nats-billing]
    jobSecrets: billing-secrets
    env: {GREETING: "costs $(JETJOB_APP) $5"}
    config: |
      [commands.greet]
      run = ["printenv", "GREETING"]

      [commands.leak]
      run = ["printenv", "DB_PASSWORD"]

      [commands.sleep]
      run = ["sleep", "600"]
