# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: each alert fires on its trouble
    interval: 1m
    input_series:
      - {series: 'up{job="toolchat"}', values: 0x30}
      - {series: 'toolchat_runs_total{status="failed"}', values: 0+1x30}
      - {series: 'toolchat_model_calls_total{model="a", status="provider_error"}', values: 0+1x30}
      - {series: 'toolchat_tool_executions_total{tool="a", status="timeout"}', values: 0+1x30}
      - {series: 'toolchat_tool_executions_total{tool="first", status="outcome_unknown"}', values: _x25 1x5}
      - {series: 'toolchat_tool_executions_total{tool="again", status="outcome_unknown"}', values: 1x25 2x4}
      - {series: 'toolchat_tool_source_up{source="mcp:a"}', values: 0x30}
      - {series: toolchat_config_last_reload_successful, values: 0x30}
      - {series: 'toolchat_http_requests_total{route="/v1/chat", status="429"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ToolchatDown"}', value: 1}
          - {labels: '{alertname="ToolchatRunsFailing"}', value: 1}
          - {labels: '{alertname="ToolchatModelFailing"}', value: 1}
          - {labels: '{alertname="ToolchatToolFailing"}', value: 1}
          - {labels: '{alertname="ToolchatWriteOutcomeUnknown"}', value: 2}
          - {labels: '{alertname="ToolchatToolSourceDown"}', value: 1}
          - {labels: '{alertname="ToolchatConfigRefused"}', value: 1}
          - {labels: '{alertname="ToolchatRefusingRequests"}', value: 1}

  - name: a healthy service with a few failures is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="toolchat"}', values: 1x30}
      - {series: 'toolchat_runs_total{status="completed"}', values: 0+100x30}
      - {series: 'toolchat_runs_total{status="failed"}', values: 0+1x30}
      - {series: 'toolchat_model_calls_total{model="a", status="ok"}', values: 0+10x30}
      - {series: 'toolchat_model_calls_total{model="a", status="cancelled"}', values: 0+10x30}
      - {series: 'toolchat_tool_executions_total{tool="a", status="invalid_arguments"}', values: 0+1x30}
      - {series: 'toolchat_tool_executions_total{tool="long_ago", status="outcome_unknown"}', values: 1x30}
      - {series: 'toolchat_tool_source_up{source="mcp:a"}', values: 1x27 0x2}
      - {series: toolchat_config_last_reload_successful, values: 1x30}
      - {series: 'toolchat_http_requests_total{route="/readyz", status="503"}', values: 0+1x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}
