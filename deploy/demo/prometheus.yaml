global:
  scrape_interval: 5s
rule_files:
  - prometheus-rules.yaml
scrape_configs:
  - job_name: schedlog
    static_configs:
      - targets: ["schedlog:9877"]
