apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolchat
  labels: {app.kubernetes.io/name: toolchat}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: toolchat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolchat}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # preStop, limits.drain_timeout, and time to store what is left.
      terminationGracePeriodSeconds: 635
      automountServiceAccountToken: false
      # Links would fill the environment with TOOLCHAT_* variables named after the Service.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: toolchat}
      containers:
        - name: toolchat
          image: toolchat
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          env:
            - {name: TOOLCHAT_CONFIG, value: /etc/toolchat/toolchat.yaml}
            # Named here so that no pod starts without it: replicas must share a database.
            - name: TOOLCHAT_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: toolchat, key: TOOLCHAT_DATABASE_URL}
          envFrom:
            - secretRef: {name: toolchat}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive for a moment after a pod is told to end.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder: a subPath is never updated.
            - {name: config, mountPath: /etc/toolchat, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: toolchat}}
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolchat
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: toolchat}
