apiVersion: v1
kind: Service
metadata:
  name: listed
spec:
  selector: {app.kubernetes.io/name: package-host}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: unlisted
spec:
  selector: {app.kubernetes.io/name: package-host}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: http, port: 80, targetPort: http}
