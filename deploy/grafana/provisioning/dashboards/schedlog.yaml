# Written by `python3 -m deploy.alerts`. Edit deploy/alerts/settings.toml instead.
apiVersion: 1
providers:
  - name: "schedlog"
    type: "file"
    folder: "schedlog"
    options:
      path: "/etc/grafana/dashboards/schedlog"
