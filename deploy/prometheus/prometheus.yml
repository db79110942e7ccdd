global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: toolchat
    dns_sd_configs:
      - names: [toolchat-metrics]
        type: A
        port: 9464
