# The operator's image, which also holds the sidecar for workspace pods.
# `make images push REGISTRY=…` publishes both images and prints the values to set.
image:
  repository: localhost/ptyard-operator
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:…; wins over the tag.
  digest: ""

# The image of a Workspace that names none.
workspaceImage:
  repository: localhost/ptyard-workspace
  tag: ""
  digest: ""

# Where a Workspace gets the agent that its spec.agent.name names. With an empty repository, the workspace's own image
# must have that agent.
agentImages:
  opencode: {repository: localhost/ptyard-agent-opencode, tag: "", digest: ""}
  codex: {repository: localhost/ptyard-agent-codex, tag: "", digest: ""}
  gemini: {repository: localhost/ptyard-agent-gemini, tag: "", digest: ""}
  # Claude Code may not be redistributed. Build this one yourself, from images/agent.
  claude: {repository: "", tag: "", digest: ""}

# For the images above.
imagePullPolicy: IfNotPresent
# Such as [{name: my-registry}]. Workspace pods get them too, so each namespace with workspaces
# needs a Secret of that name.
imagePullSecrets: []

# Every replica serves the gateway; one at a time reconciles.
replicas: 2

# Serve only these namespaces, and hold no rights to pods, claims or workspaces in any other. They
# must exist before the chart is installed. Default: every namespace.
watchNamespaces: []

# Of the certificates that ptyard's CA issues. Each is renewed at half of it, without a restart.
certificateLifetime: 8760h

crds:
  # Install and upgrade the CRDs with the chart. Uninstalling keeps them, and so every workspace.
  install: true

apiService:
  # Serve sessions through the API server, so that any kubeconfig reaches them. While this API is
  # unavailable, deleting a namespace stalls anywhere in the cluster. Without it, clients need a
  # route to the gateway's Service.
  enabled: true

gateway:
  # More DNS names or IP addresses for the serving certificate, such as a load balancer's.
  extraNames: []
  # A kubernetes.io/tls Secret in the release's namespace: your own certificate for direct clients.
  certificateSecret: ""
  # Web origins whose pages may call the gateway, such as https://ide.example.com. With none, any
  # page may open a WebSocket with a ticket, and make no other call.
  allowedOrigins: []
  # How often the rights of an open stream are checked again.
  recheckInterval: 60s
  # Per user and replica. Session calls bypass the API server's own fairness limits.
  maxCallsPerUser: 2048
  callsPerSecond: 500

# A second copy of histories, output and setup logs, which can be read while a workspace has no pod.
# It holds whatever terminals and agents have shown, secrets included.
archive:
  enabled: true
  # How long the records of an expired workspace are kept. Those of a deleted object go at the next sweep.
  retention: 720h
  sweepInterval: 5m
  # The most that one workspace may keep there.
  workspaceLimit: 1Gi
  # The claim ptyard-archive, which the operator makes when there is no url. Uninstalling keeps it.
  storage:
    size: 10Gi
    # Default: the cluster's default class.
    storageClassName: ""
  # A bucket in place of the claim, such as s3://records/ptyard.
  url: ""
  # A Secret in the release's namespace with variables such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  secretName: ""
  # More variables, as in a container, such as AWS_REGION and AWS_ENDPOINT.
  env: []
  # A ConfigMap whose ca.crt is the authority of a private endpoint.
  caConfigMap: ""
  # For a cloud's workload identity, such as {eks.amazonaws.com/role-arn: …}.
  serviceAccountAnnotations: {}
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 256Mi

service:
  type: ClusterIP
  annotations: {}

# Two ways to give direct clients a route to the gateway. It speaks only HTTPS, with a certificate
# for ptyard.NAMESPACE.svc from the CA in the ConfigMap ptyard-ca, and its WebSockets and calls can
# last for hours.
ingress:
  enabled: false
  className: ""
  # Required, such as ptyard.example.com.
  host: ""
  # A kubernetes.io/tls Secret for the host. Default: the controller's own certificate.
  tlsSecret: ""
  # These suit ingress-nginx, which does not verify the backend unless proxy-ssl-secret and
  # proxy-ssl-verify are added. Other controllers need their equivalents, here or on the Service.
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-read-timeout: "86400"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "86400"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
httpRoute:
  enabled: false
  # Required, such as [{name: public, namespace: gateways, sectionName: https}]. Choose an HTTPS
  # listener, since calls carry bearer tokens.
  parentRefs: []
  hostnames: []
  annotations: {}
  # Have the Gateway use HTTPS to ptyard and verify it, with a BackendTLSPolicy (Gateway API 1.4).
  backendTLSPolicy: true

# Each port of a workspace at an HTTPS origin of its own, which `ptyard preview` opens.
previews:
  # Such as preview.example.net, with :PORT if browsers do not reach it on 443. Empty turns previews
  # off. It needs wildcard DNS. Previews run workspaces' code, so choose a registered domain that no
  # other site of yours is under.
  domain: ""
  # A kubernetes.io/tls Secret for *.DOMAIN in the release's namespace, for browsers that reach the
  # Service with no proxy between. Default: a certificate from ptyard's CA.
  certificateSecret: ""
  # The Service ptyard-previews, which speaks only HTTPS.
  service:
    type: ClusterIP
    annotations: {}
  # Two ways to route *.DOMAIN to that Service. The proxy must keep the Host header.
  ingress:
    enabled: false
    className: ""
    # A kubernetes.io/tls Secret for *.DOMAIN. Default: the controller's own certificate.
    tlsSecret: ""
    # Added to those that ingress-nginx needs, which the chart sets.
    annotations: {}
  httpRoute:
    enabled: false
    # Required: an HTTPS listener with a certificate for *.DOMAIN, such as
    # [{name: public, namespace: gateways, sectionName: previews}].
    parentRefs: []
    annotations: {}
    # Have the Gateway use HTTPS to ptyard and verify it, with a BackendTLSPolicy (Gateway API 1.4).
    backendTLSPolicy: true

# The web console at a host name, with OpenID Connect sign-in. Every call is made with the person's
# own ID token, so the API server must trust the provider. One pod holds the sessions in memory:
# replacing it signs everybody out.
console:
  enabled: false
  # Required, such as console.example.com, with :PORT if browsers do not reach it on 443. The
  # provider must allow the redirect URI https://HOST/auth/callback.
  host: ""
  oidc:
    # Required, such as https://login.example.com, exactly as the API server has it.
    issuer: ""
    # Required. The API server must accept it as an audience.
    clientId: ""
    # A Secret in the release's namespace. Leave the name empty for a public client.
    clientSecret:
      name: ""
      key: client-secret
    # Asked for beside openid. Without a refresh token, a session ends when its ID token does.
    scopes: [email, profile, offline_access]
    # More parameters of the authorization request, such as {prompt: consent}.
    authParams: {}
    # A ConfigMap whose ca.crt is the authority of a private provider.
    caConfigMap: ""
  # Offered to people who may not list namespaces. The first is where everybody starts.
  # Default: watchNamespaces.
  namespaces: []
  # After this long a person must sign in again.
  sessionLifetime: 12h
  # A kubernetes.io/tls Secret for the host, in the release's namespace. With it the pod speaks HTTPS,
  # on the Service's port 443. Without, it speaks HTTP on port 80, and needs a proxy that ends TLS.
  certificateSecret: ""
  # The Service ptyard-console.
  service:
    type: ClusterIP
    annotations: {}
  # Two ways to route the host to that Service.
  ingress:
    enabled: false
    className: ""
    # A kubernetes.io/tls Secret for the host. Default: the controller's own certificate.
    tlsSecret: ""
    # Added to those that ingress-nginx needs, which the chart sets.
    annotations: {}
  httpRoute:
    enabled: false
    # Required: an HTTPS listener, such as [{name: public, namespace: gateways, sectionName: https}].
    parentRefs: []
    annotations: {}
    # With certificateSecret, have the Gateway use HTTPS to the pod and verify it (Gateway API 1.4).
    backendTLSPolicy: true
    # A ConfigMap whose ca.crt issued that certificate. Default: the system's authorities.
    caConfigMap: ""
  networkPolicy:
    # If set, a NetworkPolicy admits only these peers to the pod, such as
    # [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress-nginx}}}].
    from: []
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 512Mi

# Admit only the operator to the sidecar's port on workspace pods. The port demands the operator's
# client certificate either way. Previews travel through that port, and need no other.
networkPolicy:
  enabled: false
  # Default: watchNamespaces. For a namespace created later, see examples/network-policy.yaml.
  namespaces: []
  # Leave the pods' other ports open to everyone. Policies add up, so this also overrides a
  # namespace's own default deny: turn it off there.
  allowOtherPorts: true

# Every replica serves /metrics, without authentication, on port 8080 of the Service ptyard-metrics.
metrics:
  # For the Prometheus Operator.
  serviceMonitor:
    enabled: false
    # Those that your Prometheus selects, such as {release: prometheus}.
    labels: {}
    # Default: Prometheus' own.
    interval: ""

rbac:
  # Add ptyard's roles to Kubernetes' built-in ones.
  aggregate:
    # ptyard-view into view. Off because terminal output can hold secrets, which view does not show.
    view: false
    # ptyard-use into edit.
    edit: true
    # ptyard-manage into admin.
    admin: true

# For OpenShift: set no uid or group on the operator's and the workspaces' pods.
platformAssignsUid: false

log:
  # json or text.
  format: json
  level: info

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

podDisruptionBudget:
  # Takes effect with more than one replica.
  enabled: true

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: prefer different nodes and zones.
topologySpreadConstraints: []
