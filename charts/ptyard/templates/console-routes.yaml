{{- $console := include "ptyard.console" . | fromYaml }}
{{- $port := ternary 80 443 (empty $console.certificateSecret) }}
{{- $ingress := $console.ingress }}
{{- if and $console.enabled $ingress.enabled }}
{{- $annotations := include "ptyard.console.ingressAnnotations" $console | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ptyard.console.labels" . | nindent 4 }}
  annotations: {{- mergeOverwrite $annotations ($ingress.annotations | default dict) | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Always, since a browser keeps the session's cookie only over HTTPS.
  tls:
    - hosts: [{{ quote $console.dnsName }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $console.dnsName }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: ptyard-console
                port: {number: {{ $port }}}
{{- end }}
{{- $route := $console.httpRoute }}
{{- if and $console.enabled $route.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ptyard.console.labels" . | nindent 4 }}
  {{- with $route.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml $route.parentRefs | nindent 4 }}
  hostnames: [{{ quote $console.dnsName }}]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /}
      backendRefs:
        - {group: "", kind: Service, name: ptyard-console, port: {{ $port }}, weight: 1}
      # No limit: a terminal stays attached.
      timeouts: {request: 0s}
{{- if and $console.certificateSecret $route.backendTLSPolicy }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata:
  name: ptyard-console
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ptyard.console.labels" . | nindent 4 }}
spec:
  targetRefs:
    - {group: "", kind: Service, name: ptyard-console}
  validation:
    hostname: {{ quote $console.dnsName }}
    {{- with $route.caConfigMap }}
    caCertificateRefs:
      - {group: "", kind: ConfigMap, name: {{ quote . }}}
    {{- else }}
    wellKnownCACertificates: System
    {{- end }}
{{- end }}
{{- end }}
