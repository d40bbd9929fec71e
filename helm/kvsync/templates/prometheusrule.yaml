{{- if (.Values.prometheusRule).enabled }}
{{- $spec := .Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- $unknown := .Values.prometheusRule.without | default list }}
{{- range $group := $spec.groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- if has .alert $unknown }}
{{- $unknown = without $unknown .alert }}
{{- else }}
{{- with $.Values.prometheusRule.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (replace "docs/runbook.md" . $rule.annotations.runbook_url) }}
{{- end }}
{{- $kept = append $kept . }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "prometheusRule.without: there is no alert %q; docs/reference/metrics.md lists them" (first .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "kvsync.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "kvsync.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
