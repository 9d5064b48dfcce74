{{- define "jetjob.adminContainer" -}}
name: admin
image: {{ include "jetjob.image" .root | quote }}
command: [jetjob, admin]
{{ include "jetjob.env" . }}
ports: [{name: api, containerPort: 8480}]
{{- $scheme := ternary "HTTP" "HTTPS" .values.plainHttp }}
readinessProbe: {httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}, periodSeconds: 3, timeoutSeconds: 3}
{{- /* Not /readyz: a restart does not bring NATS back. */}}
livenessProbe: {httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}, timeoutSeconds: 5, failureThreshold: 6}
{{- /* Requests still arrive until every proxy has heard that the pod stops. */}}
lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
{{- end }}

{{- $admin := .Values.admin }}
{{- if eq $admin.plainHttp (not (empty $admin.tlsSecret)) }}
{{- fail "set either admin.tlsSecret, or admin.plainHttp=true if an ingress or a mesh adds TLS" }}
{{- end }}
{{- $part := dict "root" . "name" "admin" "values" $admin "stopSeconds" 45 "volumes" dict "defaults" dict }}
{{- $_ := merge $part (dict "natsUser" "admin" "natsKey" "nats-admin" "keys" (dict "JETJOB_ROOT_TOKEN" "root-token")) }}
{{- $_ = set $part "env" (dict "JETJOB_LISTEN" "0.0.0.0:8480" "JETJOB_DATA_DIR" "/data/admin") }}
{{- with $admin.tlsSecret }}
{{- $_ = merge $part.env (dict "JETJOB_TLS_CERT" "/etc/jetjob/tls/tls.crt" "JETJOB_TLS_KEY" "/etc/jetjob/tls/tls.key") }}
{{- $_ = set $part.volumes "/etc/jetjob/tls" (dict "secret" (dict "secretName" .)) }}
{{- else }}
{{- $_ = set $part.env "JETJOB_PLAIN_HTTP" "true" }}
{{- end }}
{{- if not .Values.nats.url }}{{ $_ = set $part.env "JETJOB_STREAM_REPLICAS" .Values.nats.replicas }}{{ end }}
{{- with .Values.ingress.host }}{{ $_ = set $part.defaults "JETJOB_PUBLIC_URL" (print "https://" .) }}{{ end }}
{{- include "jetjob.pods" (set $part "container" (include "jetjob.adminContainer" $part)) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "jetjob.metadata" $part | nindent 2 }}
spec:
  selector: {{- include "jetjob.labels" $part | nindent 4 }}
  ports: [{name: api, port: 8480, targetPort: api, appProtocol: {{ ternary "http" "https" $admin.plainHttp }}}]
