{{- define "jetjob.natsContainer" -}}
name: nats
image: {{ quote .values.image }}
command: [nats-server, --config, /etc/jetjob/config/nats.conf]
env:
  - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: NATS_NAME, value: '"$(POD)"'}
  {{- $keys := dict "ADMIN" "nats-admin" "ROUTE" "nats-route" "SYSTEM" "nats-system" }}
  {{- range $index, $app := .apps }}{{ $_ := set $keys (print "APP_" $index) (print "nats-app-" $app) }}{{ end }}
  {{- /* NATS reads a variable as a config value. In quotes, a password that begins with a digit stays text. */}}
  {{- range $name, $key := $keys }}
  - {name: RAW_{{ $name }}, valueFrom: {secretKeyRef: {name: {{ quote $.root.Values.secret }}, key: {{ $key }}}}}
  - {name: NATS_{{ $name }}, value: '"$(RAW_{{ $name }})"'}
  {{- end }}
  {{- $routes := list }}
  {{- range include "jetjob.natsHosts" .root | splitList " " }}
  {{- $routes = append $routes (printf "nats://route:$(RAW_ROUTE)@%s:6222" .) }}
  {{- end }}
  - {name: NATS_ROUTES, value: {{ toJson $routes | quote }}}
ports: [{name: nats, containerPort: 4222}, {name: routes, containerPort: 6222}]
{{- /* The monitoring port has no login, so it is on loopback. An update goes on once this server's streams are current. */}}
startupProbe: {exec: {command: [wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz"]}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 360}
livenessProbe: {exec: {command: [wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]}, timeoutSeconds: 5, failureThreshold: 6}
{{- end }}

{{- if not .Values.nats.url }}
{{- $apps := .Values.nats.apps }}
{{- range include "jetjob.executors" . | fromYaml }}{{ $apps = append $apps .app }}{{ end }}
{{- range $apps }}
{{- if has . (list "admin" "system" "JETJOB") }}{{ fail (printf "an app cannot be named %s, which the chart's NATS uses" .) }}{{ end }}
{{- end }}
{{- $part := dict "root" . "name" "nats" "values" .Values.nats "stopSeconds" 60 "apps" (uniq $apps | sortAlpha) }}
{{- $_ := set $part "config" (include "jetjob.natsConf" $part) }}
{{- $_ = set $part "volumes" (dict "/etc/jetjob/config" (dict "configMap" (dict "name" (print .Release.Name "-nats")))) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "jetjob.metadata" $part | nindent 2 }}
data:
  nats.conf: | {{- $part.config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "jetjob.metadata" $part | nindent 2 }}
spec:
  clusterIP: None
  {{- /* Servers become ready only once they have found each other. */}}
  publishNotReadyAddresses: true
  selector: {{- include "jetjob.labels" $part | nindent 4 }}
  ports: [{name: nats, port: 4222, appProtocol: tcp}, {name: routes, port: 6222, appProtocol: tcp}]
{{- include "jetjob.pods" (set $part "container" (include "jetjob.natsContainer" $part)) }}
{{- end }}
