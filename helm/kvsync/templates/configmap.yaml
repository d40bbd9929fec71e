{{- if and .Values.caBundle .Values.config.caFile }}
{{- fail "caBundle and config.caFile both name the extra roots: set only one" }}
{{- end }}
{{- if and .Values.caBundle (not (contains "-----BEGIN CERTIFICATE-----" .Values.caBundle)) }}
{{- fail "caBundle must be PEM text, not a path or base64: try --set-file caBundle=FILE" }}
{{- end }}
{{- if contains "PRIVATE KEY-----" (.Values.caBundle | default "") }}
{{- fail "caBundle holds a private key, and is stored in a ConfigMap: give it certificates only" }}
{{- end }}
{{- if regexMatch `^(127\.|localhost:|\[::1\])|:0$` (.Values.config.metricsAddress | default "") }}
{{- fail "the kubelet cannot probe config.metricsAddress: give it a fixed port and no host, as in :8080" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kvsync.metadata" . | nindent 2 }}
  annotations:
    {{- /* For the next upgrade, as a template cannot read the previous revision. */}}
    kvsync.io/has-class-definition: {{ include "kvsync.classDefinition" . | empty | not | quote }}
data:
  config.yaml: |
    {{- include "kvsync.settings" . | nindent 4 }}
  {{- with .Values.caBundle }}
  ca.crt: {{ quote . }}
  {{- end }}
