{{- $archive := include "ptyard.archive" . | fromYaml }}
{{- if $archive.enabled }}
{{- $labels := merge (include "ptyard.archive.selector" . | fromYaml) (include "ptyard.labels" . | fromYaml) }}
{{- $authorityDir := "/etc/ptyard/authority" }}
{{- $bucketCADir := "/etc/ptyard/bucket-ca" }}
{{- $recordsDir := "/var/lib/ptyard/archive" -}}
# It has no rights. A cloud's workload identity can be bound to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ptyard-archive
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  {{- with $archive.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: ptyard-archive
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector: {{- include "ptyard.archive.selector" . | nindent 4 }}
    # A store must have one writer, even if somebody scales the StatefulSet.
    statefulset.kubernetes.io/pod-name: ptyard-archive-0
  ports:
    - {name: https, port: 443, targetPort: archive}
    - {name: metrics, port: 8080, targetPort: health}
---
# An archive that cannot start must not fail `helm upgrade --wait`. Helm waits for every claim and Deployment of a
# release, but not for a StatefulSet with the strategy OnDelete. So the operator makes the claim, and replaces the pod
# when this template changes.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ptyard-archive
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: 1
  serviceName: ptyard-archive
  revisionHistoryLimit: 3
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {{- include "ptyard.archive.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (deepCopy $labels) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: ptyard-archive
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.platformAssignsUid }}
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: archive
          image: {{ include "ptyard.image" (list .Values.image .Chart) | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - archive
            - {{ printf "--url=%s" ($archive.url | default (printf "file://%s" $recordsDir)) | quote }}
            - --authority={{ $authorityDir }}
            {{- if $archive.caConfigMap }}
            - --bucket-ca={{ $bucketCADir }}/ca.crt
            {{- end }}
            - --workspace-limit={{ $archive.workspaceLimit }}
            - --certificate-lifetime={{ .Values.certificateLifetime }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
          {{- with $archive.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $archive.secretName }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: archive, containerPort: 10250}
            - {name: health, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- with $archive.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: authority, mountPath: {{ $authorityDir }}, readOnly: true}
            {{- if $archive.caConfigMap }}
            - {name: bucket-ca, mountPath: {{ $bucketCADir }}, readOnly: true}
            {{- end }}
            {{- if not $archive.url }}
            - {name: records, mountPath: {{ $recordsDir }}}
            {{- end }}
      volumes:
        # The operator makes it at its first start.
        - name: authority
          secret: {secretName: ptyard-ca}
        {{- with $archive.caConfigMap }}
        - name: bucket-ca
          configMap:
            name: {{ quote . }}
            items:
              - {key: ca.crt, path: ca.crt}
        {{- end }}
        {{- if not $archive.url }}
        - name: records
          persistentVolumeClaim: {claimName: ptyard-archive}
        {{- end }}
      nodeSelector: {{- merge (deepCopy (.Values.nodeSelector | default dict)) (dict "kubernetes.io/os" "linux") | toYaml | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with (.Values.affinity | default dict).nodeAffinity }}
      affinity:
        nodeAffinity: {{- toYaml . | nindent 10 }}
      {{- end }}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: ptyard-archive
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (deepCopy (.Values.metrics.serviceMonitor.labels | default dict)) $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ptyard.archive.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      path: /metrics
      {{- with .Values.metrics.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
