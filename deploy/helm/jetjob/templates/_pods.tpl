{{- /* What NATS, admins and executors have in common. A `part` has root, name, values and its own fields. */}}

{{- define "jetjob.labels" -}}
app.kubernetes.io/name: jetjob
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "jetjob.metadata" -}}
name: {{ .root.Release.Name }}-{{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "jetjob.labels" . | nindent 2 }}
{{- end }}

{{- /* The pod's spec, for a part with container, volumes and stopSeconds. */}}
{{- define "jetjob.podSpec" -}}
automountServiceAccountToken: false
{{- /* A Service's variables, such as JETJOB_NATS_PORT, would be read as settings. */}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ .stopSeconds }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "jetjob.labels" $ | nindent 8 }}
  {{- end }}
{{- $volumes := merge (dict "/tmp" (dict "emptyDir" (dict "sizeLimit" "1Gi"))) .volumes }}
{{- range .values.fileSecrets }}
{{- $_ := set $volumes (print "/etc/jetjob/files/" .) (dict "secret" (dict "secretName" .)) }}
{{- end }}
containers:
  - {{- .container | nindent 4 }}
    workingDir: /data
    resources: {{ toJson .values.resources }}
    securityContext:
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    volumeMounts:
      - {name: data, mountPath: /data}
      {{- range $path, $_ := $volumes }}
      - {name: v{{ sha256sum $path | trunc 8 }}, mountPath: {{ quote $path }}}
      {{- end }}
volumes:
  {{- range $path, $source := $volumes }}
  - {{ merge (dict "name" (print "v" (sha256sum $path | trunc 8))) $source | toJson }}
  {{- end }}
{{- end }}

{{- /* A StatefulSet and its disruption budget. A change of the part's `config` restarts the pods. */}}
{{- define "jetjob.pods" -}}
{{- $name := print .root.Release.Name "-" .name }}
{{- if gt (len $name) 52 }}{{ fail (print $name " is longer than the 52 characters that a StatefulSet's name can have") }}{{ end }}
{{- $spec := include "jetjob.podSpec" . | fromYaml }}
{{- range $field, $value := .values.podSpec }}{{ $_ := set $spec $field $value }}{{ end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "jetjob.metadata" . | nindent 2 }}
spec:
  serviceName: {{ $name }}
  {{- if not .isScaled }}
  replicas: {{ .values.replicas }}
  {{- end }}
  podManagementPolicy: Parallel
  {{- /* An executor has no port to probe, so it counts as available once it has lasted this long. */}}
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "jetjob.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "jetjob.labels" . | nindent 8 }}
      annotations: {{ merge (dict "checksum/config" (sha256sum (.config | default ""))) .values.podAnnotations | toJson }}
    spec: {{- toYaml $spec | nindent 6 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .values.storage.size }}}}
        {{- with .values.storage.class }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "jetjob.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "jetjob.labels" . | nindent 6 }}
{{- end }}
