# Written by `python3 -m deploy.alerts`. Edit deploy/alerts/settings.toml instead.
apiVersion: 1
datasources:
  - name: "Prometheus"
    uid: "prometheus"
    type: "prometheus"
    access: "proxy"
    url: "http://prometheus:9090"
