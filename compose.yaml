# Three NATS servers, three admins behind nginx, two stock executors with the example jobs, and one executor each
# on the Python and the Java SDK.
#
#   docker compose up --wait
#   docker compose run --rm jetjob run list
#   docker compose run --rm nats stream ls
#
# docs/production.md has the settings.
name: jetjob

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-jetjob: &jetjob
  <<: *confined
  image: ${JETJOB_IMAGE:-jetjob:local}
  pull_policy: never
  entrypoint: [sh, /compose/with-secrets.sh, jetjob]

x-nats-urls: &nats-urls nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
x-scripts: &scripts ./compose:/compose:ro

x-nats: &nats
  image: ${NATS_IMAGE:-nats:2.15.3-alpine}
  entrypoint: [sh, /compose/with-secrets.sh, nats-server, -c, /compose/nats.conf]
  command: []
  restart: unless-stopped
  depends_on:
    secrets: {condition: service_completed_successfully}
  healthcheck: &health
    test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 3s
    timeout: 5s
    retries: 5
    start_period: 2m

x-admin: &admin
  <<: *jetjob
  command: [admin, --stream-replicas, "3"]
  # Only nginx is published, and only on loopback.
  environment: {JETJOB_NATS: *nats-urls, JETJOB_PLAIN_HTTP: "true"}
  restart: unless-stopped
  networks:
    default: {aliases: [admins]}
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, bash, /compose/admin-ready.sh]

x-any-executor: &any-executor
  environment: {JETJOB_NATS: *nats-urls}
  restart: unless-stopped
  # Longer than the executor's own --grace.
  stop_grace_period: 45s
  depends_on:
    examples: {condition: service_completed_successfully}
  healthcheck:
    <<: *health
    # An executor has no port. This looks for an established connection to port 4222.
    test: [CMD, grep, -qs, ":107E 01 ", /proc/net/tcp, /proc/net/tcp6]

x-executor: &executor
  <<: [*jetjob, *any-executor]
  command: [executor, --app, demo, --allow-scripts]

x-sdk-executor: &sdk-executor
  <<: [*confined, *any-executor]
  entrypoint: [sh, /compose/with-secrets.sh]

x-client: &client
  <<: *jetjob
  environment: {JETJOB_URL: "http://nginx:8480", JETJOB_NATS: *nats-urls}

services:
  # Everything waits for this one, so it is also where the image is built.
  secrets:
    image: ${JETJOB_IMAGE:-jetjob:local}
    pull_policy: never
    build:
      context: .
      dockerfile: services/jetjob/Dockerfile
      args: [NODE_IMAGE, RUST_IMAGE, RUNTIME_IMAGE]
    user: "0"
    network_mode: none
    entrypoint: [sh, /compose/make-secrets.sh]
    volumes:
      - *scripts
      - nats-secrets:/secrets/nats
      - admin-secrets:/secrets/admin
      - executor-secrets:/secrets/executor
      - billing-secrets:/secrets/billing

  nats-1:
    <<: *nats
    environment: {NATS_NAME: nats-1}
    volumes: [*scripts, ./nats:/nats:ro, nats-secrets:/secrets:ro, nats-1:/data]
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]
  nats-2:
    <<: *nats
    environment: {NATS_NAME: nats-2}
    volumes: [*scripts, ./nats:/nats:ro, nats-secrets:/secrets:ro, nats-2:/data]
  nats-3:
    <<: *nats
    environment: {NATS_NAME: nats-3}
    volumes: [*scripts, ./nats:/nats:ro, nats-secrets:/secrets:ro, nats-3:/data]

  admin-1:
    <<: *admin
    volumes: [*scripts, admin-secrets:/secrets:ro, admin-1:/data]
  admin-2:
    <<: *admin
    volumes: [*scripts, admin-secrets:/secrets:ro, admin-2:/data]
  admin-3:
    <<: *admin
    volumes: [*scripts, admin-secrets:/secrets:ro, admin-3:/data]

  nginx:
    image: ${NGINX_IMAGE:-nginx:1.28-alpine}
    entrypoint: [nginx, -c, /compose/nginx.conf]
    command: []
    restart: unless-stopped
    volumes: [*scripts]
    ports: ["127.0.0.1:${JETJOB_PORT:-8480}:8480"]
    depends_on:
      admin-1: {condition: service_healthy}
      admin-2: {condition: service_healthy}
      admin-3: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8480/readyz"]

  examples:
    <<: *client
    command: [apply, -f, /examples, -f, /compose/billing.yaml]
    volumes: [*scripts, admin-secrets:/secrets:ro, ./docs/examples:/examples:ro]
    depends_on:
      nginx: {condition: service_healthy}

  executor-1:
    <<: *executor
    hostname: executor-1
    volumes: [*scripts, executor-secrets:/secrets:ro, executor-1:/data]
  executor-2:
    <<: *executor
    hostname: executor-2
    volumes: [*scripts, executor-secrets:/secrets:ro, executor-2:/data]

  python:
    <<: *sdk-executor
    build: {context: ., dockerfile: compose/python.Dockerfile, args: [PYTHON_IMAGE]}
    command: [python3, /billing.py]
    hostname: python
    volumes: [*scripts, billing-secrets:/secrets:ro, python:/data]
  java:
    <<: *sdk-executor
    build: {context: ., dockerfile: compose/java.Dockerfile, args: [MAVEN_IMAGE, JAVA_IMAGE]}
    command: [/billing/run]
    hostname: java
    volumes: [*scripts, billing-secrets:/secrets:ro, java:/data]

  jetjob:
    <<: *client
    profiles: [tools]
    volumes: [*scripts, admin-secrets:/secrets:ro, backups:/data]

  nats:
    image: ${NATS_BOX_IMAGE:-natsio/nats-box:0.19.7}
    profiles: [tools]
    entrypoint: [sh, /compose/with-secrets.sh, nats]
    environment: {NATS_URL: *nats-urls}
    volumes: [*scripts, admin-secrets:/secrets:ro]

volumes:
  nats-secrets:
  admin-secrets:
  executor-secrets:
  billing-secrets:
  nats-1:
  nats-2:
  nats-3:
  admin-1:
  admin-2:
  admin-3:
  executor-1:
  executor-2:
  python:
  java:
  backups:
