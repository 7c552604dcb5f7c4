# Scrapes the sidecars and the static pod, in any namespace. The Helm chart has its own.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: schedlog-sidecars
spec:
  namespaceSelector:
    any: true
  selector:
    matchExpressions:
      - {key: schedlog, operator: Exists}
  podMetricsEndpoints:
    # Not `metrics`, which Kueue's pod already has.
    - port: schedlog
      relabelings:
        - {action: replace, targetLabel: job, replacement: schedlog}
