{{- if eq .Values.mode "api" }}
{{- $namespace := (include "schedlog.target" . | fromYaml).namespace }}
{{- /* Releases of one name in different namespaces may share a target. */}}
{{- $role := printf "schedlog:%s:%s" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "schedlog.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "schedlog.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "schedlog.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "schedlog.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
