# The script `deploy` makes the ConfigMap and the Secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitea
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gitea}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gitea}
      annotations: {kubectl.kubernetes.io/default-container: gitea}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # So that Gitea is not process 1, which would have to reap git's orphans.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: copy
          image: localhost/ptyard-test-gitea:dev
          imagePullPolicy: Never
          command: [/busybox, cp, /gitea, /opt/programs]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: programs, mountPath: /opt/programs}
      containers:
        - name: gitea
          image: localhost/ptyard-workspace:dev
          imagePullPolicy: Never
          command: [/opt/scripts/start]
          env:
            - {name: GITEA_WORK_DIR, value: /srv/gitea}
          ports:
            - {name: https, containerPort: 8443}
          startupProbe:
            tcpSocket: {port: https}
            periodSeconds: 1
            failureThreshold: 180
          securityContext: *restricted
          volumeMounts:
            - {name: data, mountPath: /srv/gitea}
            - {name: programs, mountPath: /opt/programs}
            - {name: scripts, mountPath: /opt/scripts}
            - {name: tls, mountPath: /etc/tls}
            - {name: admin, mountPath: /etc/admin}
      volumes:
        - name: data
          emptyDir: {}
        - name: programs
          emptyDir: {}
        - name: scripts
          configMap: {name: scripts, defaultMode: 0555}
        - name: tls
          secret: {secretName: server}
        - name: admin
          secret: {secretName: gitea}
