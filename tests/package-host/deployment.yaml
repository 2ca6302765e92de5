# The script `deploy` makes the ConfigMap and the Secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: package-host
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: package-host}
  template:
    metadata:
      labels: {app.kubernetes.io/name: package-host}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: localhost/ptyard-workspace:dev
          imagePullPolicy: Never
          command: [python3, /opt/scripts/package_host.py]
          ports:
            - {name: https, containerPort: 8443}
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {port: http, path: /hello}
            periodSeconds: 1
            failureThreshold: 60
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scripts, mountPath: /opt/scripts}
            - {name: tls, mountPath: /etc/tls}
      volumes:
        - name: scripts
          configMap: {name: scripts}
        - name: tls
          secret: {secretName: server}
