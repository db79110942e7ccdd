groups:
  - name: toolchat
    rules:
      - alert: ToolchatDown
        expr: up{job="toolchat"} == 0 or absent(up{job="toolchat"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach toolchat.

      - alert: ToolchatRunsFailing
        expr: sum(rate(toolchat_runs_total{status="failed"}[5m])) / sum(rate(toolchat_runs_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of runs fail. Their log lines give the cause."

      - alert: ToolchatModelFailing
        expr: >-
          sum by (model) (rate(toolchat_model_calls_total{status!~"ok|cancelled"}[5m]))
          / sum by (model) (rate(toolchat_model_calls_total[5m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.model }} fail. Retries or a fallback may be hiding it."

      - alert: ToolchatToolFailing
        expr: >-
          sum by (tool) (rate(toolchat_tool_executions_total{status=~"error|timeout"}[10m]))
          / sum by (tool) (rate(toolchat_tool_executions_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.tool }} fail or time out."

      # A series that is new starts at 1, which increase() alone would miss.
      - alert: ToolchatWriteOutcomeUnknown
        expr: >-
          sum by (tool) (
            increase(toolchat_tool_executions_total{status="outcome_unknown"}[15m]) > 0
            or toolchat_tool_executions_total{status="outcome_unknown"}
            unless last_over_time(toolchat_tool_executions_total{status="outcome_unknown"}[1h] offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "A write by {{ $labels.tool }} may or may not have happened. Find its run in the log and check."

      - alert: ToolchatToolSourceDown
        expr: toolchat_tool_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is down. GET /v1/tools says why."

      - alert: ToolchatConfigRefused
        expr: toolchat_config_last_reload_successful == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The changed config was refused, and the next start will fail. The log names the line.

      - alert: ToolchatRefusingRequests
        expr: >-
          sum(rate(toolchat_http_requests_total{route=~"/v1/.*", status=~"429|503"}[5m]))
          / sum(rate(toolchat_http_requests_total{route=~"/v1/.*"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests meet a limit or find no model."
