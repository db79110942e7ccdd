apiVersion: v1
kind: ConfigMap
metadata:
  name: toolchat
data:
  # A change here applies without a restart, once the kubelet has delivered it.
  toolchat.yaml: |
    metrics_listen: 0.0.0.0:9464
    limits:
      run_timeout: 10m # If you raise it, raise terminationGracePeriodSeconds too.
      max_buffered_bytes: 256MiB # Well within the container's memory.
