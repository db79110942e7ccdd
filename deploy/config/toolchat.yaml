# Settings for compose.yaml. A change here applies without a restart.
metrics_listen: 0.0.0.0:9464 # Only the Compose network reaches this port.
limits:
  run_timeout: 10m # If you raise it, raise stop_grace_period too.
