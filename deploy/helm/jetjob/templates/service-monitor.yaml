{{- with .Values.serviceMonitor }}
{{- if .tokenSecret }}
{{- $labels := include "jetjob.labels" (dict "root" $ "name" "admin") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $.Release.Name }}-admin
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ merge (dict) $labels .labels | toJson }}
spec:
  {{- /* The release's name becomes the label `job`. */}}
  jobLabel: app.kubernetes.io/instance
  selector: {matchLabels: {{ toJson $labels }}}
  endpoints:
    - port: api
      interval: 15s
      authorization: {credentials: {name: {{ quote .tokenSecret }}, key: token}}
      {{- if $.Values.admin.tlsSecret }}
      {{- if not .tlsConfig }}{{ fail "with admin.tlsSecret, serviceMonitor.tlsConfig needs the certificate's serverName" }}{{ end }}
      scheme: https
      tlsConfig: {{ toJson .tlsConfig }}
      {{- end }}
{{- end }}
{{- end }}
