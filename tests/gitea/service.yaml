apiVersion: v1
kind: Service
metadata:
  name: gitea
spec:
  selector: {app.kubernetes.io/name: gitea}
  ports:
    - {name: https, port: 443, targetPort: https}
