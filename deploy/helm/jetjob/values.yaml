# docs/kubernetes.md shows how to use these.

# Required. None is published: build it from services/jetjob/Dockerfile.
image: ""

# The Secret that you make. It has the key root-token. For the chart's own NATS it also has nats-admin, nats-route,
# nats-system, and nats-app-APP for each app. Each pod gets only its own keys.
secret: jetjob

# Variables for admins and executors alike, such as JETJOB_NATS_DOMAIN or JETJOB_LOG_FORMAT.
env: {}

nats:
  # The NATS that you have, as URL[,URL]. The chart then runs none, and takes nothing else from this section.
  url: ""
  image: nats:2.15.3-alpine
  # 1, 3 or 5. To go from 1 to more, back up and restore.
  replicas: 3
  # Apps that need an account, beside those under `executors`.
  apps: []
  storage: {size: 20Gi, class: ""}
  resources: {requests: {cpu: 250m, memory: 512Mi}}
  podAnnotations: {}
  podSpec: {}

admin:
  replicas: 2
  # Set one of these two: a Secret with tls.crt and tls.key, or plain HTTP behind an ingress or a mesh that adds TLS.
  tlsSecret: ""
  plainHttp: false
  # Any flag of `jetjob admin`, as its variable, and OTEL_EXPORTER_OTLP_ENDPOINT for tracing.
  env: {}
  # Secrets whose keys become variables.
  envSecrets: []
  # Secrets whose keys become files, in /etc/jetjob/files/SECRET.
  fileSecrets: []
  storage: {size: 10Gi, class: ""}
  resources: {requests: {cpu: 250m, memory: 256Mi}}
  podAnnotations: {}
  # Replaces fields of the pod's spec, such as nodeSelector, tolerations, imagePullSecrets or serviceAccountName.
  podSpec: {}

# Groups of executors, by name. Each field of a group replaces that of executorDefaults.
executors: {}

executorDefaults:
  # By default, the group's name.
  app: ""
  replicas: 2
  # By default, jetjob's image. It has bash and no other interpreter.
  image: ""
  # Or a program of your own, on an SDK.
  command: [jetjob, executor]
  # Whoever can save a job of the app can then run anything in these pods.
  allowScripts: false
  # The text of the executor's config file, with named commands and HTTP calls.
  config: ""
  # A Secret with the secrets that this app's jobs may name.
  jobSecrets: ""
  concurrency: 64
  # Work survives a deploy, a node's drain or scaling down for this long. Then it is stopped, and repeated only if its
  # job's `retries` is above 0. So checkpoints need that too. Kubernetes is told to wait 15 s longer.
  graceSeconds: 30
  # Above `replicas`, KEDA adds executors up to this number. It needs serviceMonitor and prometheusUrl.
  maxReplicas: 0
  env: {}
  envSecrets: []
  fileSecrets: []
  # Results wait here while NATS is away.
  storage: {size: 1Gi, class: ""}
  resources: {requests: {cpu: 100m, memory: 128Mi}}
  podAnnotations: {}
  podSpec: {}

ingress:
  # With a host, there is an Ingress.
  host: ""
  className: ""
  # Without one, the controller shows its default certificate.
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  # With a Secret whose key `token` has a viewer's API token, there is a ServiceMonitor.
  tokenSecret: ""
  labels: {}
  # With admin.tlsSecret: how Prometheus checks that certificate.
  tlsConfig: {}

# Where KEDA reads the metrics.
prometheusUrl: ""
