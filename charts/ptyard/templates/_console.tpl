{{- define "ptyard.console.selector" -}}
app.kubernetes.io/name: ptyard-console
{{- end }}

{{- define "ptyard.console.labels" -}}
{{- merge (include "ptyard.console.selector" . | fromYaml) (include "ptyard.labels" . | fromYaml) | toYaml -}}
{{- end }}

{{/*
The console's values, as YAML. `helm upgrade --reuse-values` from a release that had no console brings none of
values.yaml's defaults, so they are repeated here. `dnsName` is the host without its port, and `url` its origin.
*/}}
{{- define "ptyard.console" -}}
{{- $oidc := dict "scopes" (list "email" "profile" "offline_access") "clientSecret" (dict "key" "client-secret") -}}
{{- $defaults := dict "enabled" false "host" "" "sessionLifetime" "12h" "oidc" $oidc -}}
{{- $_ := set $defaults "service" (dict "type" "ClusterIP") -}}
{{- $_ := set $defaults "ingress" (dict "enabled" false) -}}
{{- $_ := set $defaults "httpRoute" (dict "enabled" false "backendTLSPolicy" true) -}}
{{- $_ := set $defaults "networkPolicy" (dict "from" list) -}}
{{- $console := mergeOverwrite $defaults (deepCopy (.Values.console | default dict)) -}}
{{- if not (hasKey $console "resources") -}}
{{- $_ := set $console "resources" (dict "requests" (dict "cpu" "10m" "memory" "32Mi") "limits" (dict "memory" "512Mi")) -}}
{{- end -}}
{{- $_ := set $console "dnsName" (regexReplaceAll ":[0-9]+$" $console.host "") -}}
{{- $_ := set $console "url" (printf "https://%s" (trimSuffix ":443" $console.host)) -}}
{{- toYaml $console -}}
{{- end }}

{{/* Fails for values with which nobody could sign in. */}}
{{- define "ptyard.console.check" -}}
{{- $console := include "ptyard.console" . | fromYaml -}}
{{- if not .Values.apiService.enabled -}}
{{- fail "console.enabled needs apiService.enabled, since the console makes every call through the API server" -}}
{{- end -}}
{{- include "ptyard.console.checkHost" $console -}}
{{- include "ptyard.console.checkOtherHosts" (list $console.dnsName .) -}}
{{- if not $console.oidc.issuer -}}
{{- fail "console.enabled needs console.oidc.issuer: the URL of an OpenID provider that the API server trusts" -}}
{{- end -}}
{{- if not (regexMatch "^https://[^/?#\\s]+[^?#\\s]*$" $console.oidc.issuer) -}}
{{- fail (printf "console.oidc.issuer must be an https URL with no query, such as https://login.example.com; it is %q" $console.oidc.issuer) -}}
{{- end -}}
{{- if not $console.oidc.clientId -}}
{{- fail "console.enabled needs console.oidc.clientId: a client of the provider, which the API server accepts as an audience" -}}
{{- end -}}
{{- end }}

{{/* Takes the console's values. */}}
{{- define "ptyard.console.checkHost" -}}
{{- if not .host -}}
{{- fail "console.enabled needs console.host: the name that browsers use, such as console.example.com" -}}
{{- end -}}
{{- $label := "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?" -}}
{{- $isName := regexMatch (printf "^%s(\\.%s)*$" $label $label) .dnsName -}}
{{- $isAddress := regexMatch "(^|\\.)[0-9]+$" .dnsName -}}
{{- if or (not $isName) $isAddress (gt (len .dnsName) 253) -}}
{{- fail (printf "console.host must be a DNS name in lower case, with no scheme, wildcard or path, such as console.example.com; it is %q" .host) -}}
{{- end -}}
{{- $port := trimPrefix .dnsName .host | trimPrefix ":" | default "443" -}}
{{- if or (not (regexMatch "^[1-9][0-9]{0,4}$" $port)) (gt (atoi $port) 65535) -}}
{{- fail (printf "the port in console.host must be from 1 to 65535; it is %s" $port) -}}
{{- end -}}
{{- end }}

{{/* Takes (list DNS_NAME ROOT). A cookie goes to every port of its host, so ports make no difference here. */}}
{{- define "ptyard.console.checkOtherHosts" -}}
{{- $dnsName := index . 0 -}}
{{- $values := (index . 1).Values -}}
{{- $previews := include "ptyard.previews" (index . 1) | fromYaml -}}
{{- if and $previews.domain (hasSuffix (printf ".%s" $previews.dnsName) (printf ".%s" $dnsName)) -}}
{{- fail (printf "console.host is %s, which previews.domain covers; previews run workspaces' code, so give them a domain of their own" $dnsName) -}}
{{- end -}}
{{- $isIngressHost := and $values.ingress.enabled (eq $dnsName $values.ingress.host) -}}
{{- $isRouteHost := and $values.httpRoute.enabled (has $dnsName ($values.httpRoute.hostnames | default list)) -}}
{{- if or $isIngressHost $isRouteHost -}}
{{- fail (printf "console.host is %s, which is also the gateway's host; give the console a name of its own" $dnsName) -}}
{{- end -}}
{{- end }}

{{/*
What ingress-nginx needs to pass on WebSockets, uploads and streams. Other controllers ignore them.
Takes the console's values.
*/}}
{{- define "ptyard.console.ingressAnnotations" -}}
nginx.ingress.kubernetes.io/backend-protocol: {{ if .certificateSecret }}HTTPS{{ else }}HTTP{{ end }}
nginx.ingress.kubernetes.io/proxy-read-timeout: "86400"
nginx.ingress.kubernetes.io/proxy-send-timeout: "86400"
nginx.ingress.kubernetes.io/proxy-body-size: "0"
nginx.ingress.kubernetes.io/proxy-buffer-size: 16k
nginx.ingress.kubernetes.io/proxy-buffering: "off"
nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
{{- end }}
