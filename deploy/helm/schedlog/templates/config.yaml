apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "schedlog.metadata" . | nindent 2 }}
data:
  schedlog.toml: {{ toJson .Values.config }}
