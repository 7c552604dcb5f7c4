# The demo, with Prometheus and Grafana. See docs/deploy/alerts.md.
name: schedlog-demo

services:
  schedlog:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [demo, --stay, --metrics-listen, "0.0.0.0:9877"]
    read_only: true
    cap_drop: [ALL]
    ports: ["127.0.0.1:9877:9877"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/schedlog/prometheus.yaml, --storage.tsdb.path=/prometheus]
    volumes: ["./demo:/etc/schedlog:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/schedlog/schedlog.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./demo/grafana-rules.yaml:/etc/grafana/provisioning/alerting/schedlog.yaml:ro
      - ./grafana/dashboards:/etc/grafana/dashboards/schedlog:ro
    ports: ["127.0.0.1:3000:3000"]
