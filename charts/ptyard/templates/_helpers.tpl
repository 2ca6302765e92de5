{{/* A cluster has one ptyard, since CRDs and the APIService are cluster-wide, so names are fixed. */}}

{{- define "ptyard.selector" -}}
app.kubernetes.io/name: ptyard
{{- end }}

{{- define "ptyard.labels" -}}
{{ include "ptyard.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "ptyard.apiService" -}}
v1alpha1.connect.ptyard.dev
{{- end }}

{{/* Takes (list IMAGE_VALUES CHART). */}}
{{- define "ptyard.image" -}}
{{- $image := index . 0 -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default (index . 1).AppVersion }}
{{- end -}}
{{- end }}

{{- define "ptyard.archive.selector" -}}
app.kubernetes.io/name: ptyard-archive
{{- end }}

{{/*
The archive's values, as YAML. `helm upgrade --reuse-values` from a release that had no archive brings none of
values.yaml's defaults, so they are repeated here.
*/}}
{{- define "ptyard.archive" -}}
{{- $defaults := dict "enabled" true "retention" "720h" "sweepInterval" "5m" "workspaceLimit" "1Gi" -}}
{{- $_ := set $defaults "storage" (dict "size" "10Gi") -}}
{{- $archive := mergeOverwrite $defaults (deepCopy (.Values.archive | default dict)) -}}
{{- if not (hasKey $archive "resources") -}}
{{- $_ := set $archive "resources" (dict "requests" (dict "cpu" "10m" "memory" "32Mi") "limits" (dict "memory" "256Mi")) -}}
{{- end -}}
{{- toYaml $archive -}}
{{- end }}
