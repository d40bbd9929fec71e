{{- /* A pod's own node can always reach it, so the kubelet's probes need no rule. */ -}}
{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kvsync.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- omit (include "kvsync.selectorLabels" . | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with $policy.from }}
  ingress:
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - {port: metrics, protocol: TCP}
  {{- end }}
{{- end }}
