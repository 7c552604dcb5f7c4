{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "schedlog.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "schedlog.labels" . | fromYaml | merge (deepCopy .Values.podMonitor.labels) | toYaml | nindent 4 }}
spec:
  # This label's value is schedlog, the job that the alerts look for.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "schedlog.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
{{- end }}
