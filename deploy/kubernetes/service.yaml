apiVersion: v1
kind: Service
metadata:
  name: toolchat
  labels: {app.kubernetes.io/name: toolchat}
spec:
  selector: {app.kubernetes.io/name: toolchat}
  ports:
    - {name: http, port: 80, targetPort: http}
