{{- /* Each group of executors with its defaults filled in, as YAML. */}}
{{- define "jetjob.executors" -}}
{{- $groups := dict }}
{{- range $name, $given := .Values.executors }}
{{- $group := deepCopy $.Values.executorDefaults }}
{{- range $field, $value := $given }}{{ $_ := set $group $field $value }}{{ end }}
{{- $_ := set $groups $name (set $group "app" ($group.app | default $name)) }}
{{- end }}
{{- toYaml $groups }}
{{- end }}

{{- define "jetjob.image" -}}
{{ .Values.image | required "image is not set: build one from services/jetjob/Dockerfile" }}
{{- end }}

{{- /* The names of the chart's NATS servers, with spaces between. */}}
{{- define "jetjob.natsHosts" -}}
{{- range until (int .Values.nats.replicas) }}
{{- if . }} {{ end }}{{ $.Release.Name }}-nats-{{ . }}.{{ $.Release.Name }}-nats.{{ $.Release.Namespace }}.svc
{{- end }}
{{- end }}

{{- define "jetjob.natsUrl" -}}
{{- $urls := list }}
{{- range include "jetjob.natsHosts" . | splitList " " }}{{ $urls = append $urls (printf "nats://%s:4222" .) }}{{ end }}
{{- .Values.nats.url | default (join "," $urls) }}
{{- end }}

{{- /* A container's variables, for a part with env, keys of the Secret by variable, natsUser and natsKey. */}}
{{- define "jetjob.env" -}}
{{- $all := .root.Values }}
{{- $own := merge (dict "JETJOB_NATS" (include "jetjob.natsUrl" .root)) .env }}
{{- $keys := .keys | default dict }}
{{- if not $all.nats.url }}
{{- $_ := set $own "JETJOB_NATS_USER" .natsUser }}
{{- $_ = set $keys "JETJOB_NATS_PASSWORD" .natsKey }}
{{- end }}
{{- $given := mergeOverwrite (dict) (.defaults | default dict) $all.env .values.env }}
{{- range concat (keys $own) (keys $keys) }}
{{- if hasKey $given . }}{{ fail (printf "env of %s: the chart sets %s from its other values" $.name .) }}{{ end }}
{{- end -}}
env:
  {{- range $name, $value := merge $given $own }}
  {{- /* Kubernetes would expand $(NAME). */}}
  - {name: {{ quote $name }}, value: {{ toString $value | replace "$" "$$" | toJson }}}
  {{- end }}
  {{- range $name, $key := $keys }}
  - {name: {{ $name }}, valueFrom: {secretKeyRef: {name: {{ quote $all.secret }}, key: {{ $key }}}}}
  {{- end }}
{{- with .values.envSecrets }}
envFrom:
  {{- range . }}
  - secretRef: {name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
