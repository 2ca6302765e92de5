{{- $console := include "ptyard.console" . | fromYaml }}
{{- if $console.enabled }}
{{- include "ptyard.console.check" . }}
{{- $labels := include "ptyard.console.labels" . | fromYaml }}
{{- $oidc := $console.oidc }}
{{- $scheme := ternary "http" "https" (empty $console.certificateSecret) }}
{{- $apiServerCADir := "/etc/ptyard/api-server-ca" }}
{{- $certificateDir := "/etc/ptyard/certificate" }}
{{- $clientDir := "/etc/ptyard/oidc-client" }}
{{- $providerCADir := "/etc/ptyard/oidc-ca" -}}
# It has no rights and no token: every call carries the ID token of the person who made it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  {{- with $console.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $console.service.type }}
  selector: {{- include "ptyard.console.selector" . | nindent 4 }}
  ports:
    - {name: {{ $scheme }}, port: {{ ternary 443 80 (eq $scheme "https") }}, targetPort: console}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  # Sessions are in memory, so a second replica would not know those of the first.
  replicas: 1
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- include "ptyard.console.selector" . | nindent 6 }}
  strategy:
    # A pod that cannot start leaves the old one serving.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{- merge (deepCopy $labels) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: ptyard-console
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.platformAssignsUid }}
        runAsUser: 65532
        runAsGroup: 65532
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: {{ include "ptyard.image" (list .Values.image .Chart) | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - console
            - --url={{ $console.url }}
            {{- if $console.certificateSecret }}
            - --tls-folder={{ $certificateDir }}
            {{- end }}
            - --api-server-ca={{ $apiServerCADir }}/ca.crt
            - {{ printf "--oidc-issuer=%s" $oidc.issuer | quote }}
            - {{ printf "--oidc-client-id=%s" $oidc.clientId | quote }}
            {{- if $oidc.clientSecret.name }}
            - --oidc-client-secret-file={{ $clientDir }}/secret
            {{- end }}
            {{- range $oidc.scopes }}
            - {{ printf "--oidc-scope=%s" . | quote }}
            {{- end }}
            {{- range $name, $value := $oidc.authParams }}
            - {{ printf "--oidc-auth-param=%s=%s" $name $value | quote }}
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - --oidc-ca={{ $providerCADir }}/ca.crt
            {{- end }}
            {{- range $console.namespaces | default .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --session-lifetime={{ $console.sessionLifetime }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
          ports:
            - {name: console, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: console, scheme: {{ upper $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: console, scheme: {{ upper $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- with $console.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: api-server-ca, mountPath: {{ $apiServerCADir }}, readOnly: true}
            {{- if $console.certificateSecret }}
            - {name: certificate, mountPath: {{ $certificateDir }}, readOnly: true}
            {{- end }}
            {{- if $oidc.clientSecret.name }}
            - {name: oidc-client, mountPath: {{ $clientDir }}, readOnly: true}
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - {name: oidc-ca, mountPath: {{ $providerCADir }}, readOnly: true}
            {{- end }}
      # Naming the keys makes the kubelet say so when one is missing.
      volumes:
        - name: api-server-ca
          configMap:
            name: kube-root-ca.crt
            items:
              - {key: ca.crt, path: ca.crt}
        {{- with $console.certificateSecret }}
        - name: certificate
          secret:
            secretName: {{ quote . }}
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        {{- end }}
        {{- with $oidc.clientSecret.name }}
        - name: oidc-client
          secret:
            secretName: {{ quote . }}
            items:
              - {key: {{ quote $oidc.clientSecret.key }}, path: secret}
        {{- end }}
        {{- with $oidc.caConfigMap }}
        - name: oidc-ca
          configMap:
            name: {{ quote . }}
            items:
              - {key: ca.crt, path: ca.crt}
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
{{- with $console.networkPolicy.from }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ptyard-console
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "ptyard.console.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports:
        - {protocol: TCP, port: 8080}
{{- end }}
{{- end }}
