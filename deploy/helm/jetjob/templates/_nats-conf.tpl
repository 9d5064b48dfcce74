{{- /* nats/cluster.conf and nats/apps.conf of the repository, which explain it, for these apps. */}}
{{- define "jetjob.natsConf" -}}
server_name: $NATS_NAME
listen: "0.0.0.0:4222"
http: "127.0.0.1:8222"
store_dir: "/data"
jetstream {sync_interval: always}
{{- if gt (int .values.replicas) 1 }}

cluster {
  name: jetjob
  listen: "0.0.0.0:6222"
  # Clients have every server's name, which outlasts a pod's address.
  no_advertise: true
  routes: $NATS_ROUTES
  authorization {user: route, password: $NATS_ROUTE}
}
{{- end }}

accounts {
  "$SYS" {users: [{user: system, password: $NATS_SYSTEM}]}

  JETJOB {
    jetstream: enabled
    users: [{user: admin, password: $NATS_ADMIN}]
    exports: [
      {service: "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster"}
      {service: "$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS.*", response_type: stream}
      {{- range list "callback" "heartbeat" "log" }}
      {service: "jetjob.relay.{{ . }}.*.*"}
      {{- end }}
      {stream: "jetjob.executor.*.*"}
      {stream: "jetjob.inbox.*.>"}
    ]
    imports: [
      {{- range .apps }}
      {stream: {account: {{ quote . }}, subject: "jetjob.start.{{ . }}.*"}}
      {{- end }}
    ]
  }
  {{- range $index, $app := .apps }}

  {{ quote $app }} {
    users: [{user: {{ quote $app }}, password: $NATS_APP_{{ $index }}}]
    exports: [{stream: "jetjob.start.{{ $app }}.*"}]
    imports: [
      {service: {account: JETJOB, subject: "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster"}}
      {service: {account: JETJOB, subject: "$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS.{{ $app }}"}}
      {{- range list "callback" "heartbeat" "log" }}
      {service: {account: JETJOB, subject: "jetjob.relay.{{ . }}.{{ $app }}.*"}, to: "jetjob.{{ . }}.{{ $app }}.*"}
      {{- end }}
      {stream: {account: JETJOB, subject: "jetjob.executor.{{ $app }}.*"}}
      {stream: {account: JETJOB, subject: "jetjob.inbox.{{ $app }}.>"}}
    ]
  }
  {{- end }}
}
{{- end }}
