{{- define "jetjob.executorContainer" -}}
name: executor
image: {{ .values.image | default (include "jetjob.image" .root) | quote }}
command: {{ toJson .values.command }}
{{ include "jetjob.env" . }}
{{- end }}

{{- range $name, $group := include "jetjob.executors" . | fromYaml }}
{{- if and (eq (join " " $group.command) "jetjob executor") (not $group.allowScripts) (not $group.config) }}
{{- fail (printf "executors.%s has nothing to run: set allowScripts, config or command" $name) }}
{{- end }}
{{- $part := dict "root" $ "name" (print "executor-" $name) "values" $group "config" $group.config "volumes" dict }}
{{- $_ := merge $part (dict "natsUser" $group.app "natsKey" (print "nats-app-" $group.app)) }}
{{- /* After its grace, an executor takes up to 13 s to stop its work and store the results. */}}
{{- $_ = set $part "stopSeconds" (add $group.graceSeconds 15) }}
{{- $_ = set $part "isScaled" (gt (int $group.maxReplicas) (int $group.replicas)) }}
{{- $env := dict "JETJOB_APP" $group.app "JETJOB_DATA_DIR" "/data/executor" "JETJOB_CONCURRENCY" (int $group.concurrency) }}
{{- $_ = set $part "env" (set $env "JETJOB_GRACE" (printf "%ds" (int $group.graceSeconds))) }}
{{- if $group.allowScripts }}{{ $_ = set $env "JETJOB_ALLOW_SCRIPTS" "true" }}{{ end }}
{{- with $group.jobSecrets }}
{{- $_ = set $env "JETJOB_SECRETS_DIR" "/etc/jetjob/secrets" }}
{{- $_ = set $part.volumes "/etc/jetjob/secrets" (dict "secret" (dict "secretName" .)) }}
{{- end }}
{{- with $group.config }}
{{- $_ = set $env "JETJOB_CONFIG" "/etc/jetjob/config/executor.toml" }}
{{- $_ = set $part.volumes "/etc/jetjob/config" (dict "configMap" (dict "name" (print $.Release.Name "-" $part.name))) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "jetjob.metadata" $part | nindent 2 }}
data:
  executor.toml: {{ toJson . }}
{{- end }}
{{- include "jetjob.pods" (set $part "container" (include "jetjob.executorContainer" $part)) }}
{{- if $part.isScaled }}
{{- if not (and $.Values.prometheusUrl $.Values.serviceMonitor.tokenSecret) }}
{{- fail (printf "executors.%s.maxReplicas needs prometheusUrl and serviceMonitor.tokenSecret" $name) }}
{{- end }}
{{- $series := printf "namespace=%q,job=%q,app=%q" $.Release.Namespace $.Release.Name $group.app }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "jetjob.metadata" $part | nindent 2 }}
spec:
  scaleTargetRef: {kind: StatefulSet, name: {{ $.Release.Name }}-{{ $part.name }}}
  minReplicaCount: {{ $group.replicas }}
  maxReplicaCount: {{ $group.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.prometheusUrl }}
        {{- /* Without the runs that are running, executors would be removed as soon as they had taken the work. */}}
        query: >-
          sum({__name__=~"jetjob_runs_waiting|jetjob_tasks_due|jetjob_runs_running",{{ $series }}})
        threshold: {{ int $group.concurrency | quote }}
        {{- /* A failed scrape does not mean that there is no work. */}}
        ignoreNullValues: "false"
{{- end }}
{{- end }}
