{{- if .Values.node.enabled }}
{{- range $name := include "kvsync.node.drivers" . | fromJsonArray }}
{{- $found := lookup "storage.k8s.io/v1" "CSIDriver" "" $name }}
{{- if and $found (not (include "kvsync.owns" (dict "root" $ "object" $found))) }}
{{- fail (printf "another installation serves the CSI driver %s, and a name can have only one: uninstall that first" $name) }}
{{- end }}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: {{ $name }}
  labels:
    {{- include "kvsync.node.labels" $ | nindent 4 }}
spec:
  attachRequired: false
  volumeLifecycleModes: [Ephemeral]
  # Without this, a pod's author could name any namespace in volumeAttributes.
  podInfoOnMount: true
  # Brings fresh credentials, and tells a restarted agent which volumes to rotate.
  requiresRepublish: true
  fsGroupPolicy: File
  {{- if semverCompare ">=1.35.0-0" $.Capabilities.KubeVersion.Version }}
  # Keeps the tokens out of the volume context, which tools may log.
  serviceAccountTokenInSecrets: true
  {{- end }}
  tokenRequests:
    {{- range include "kvsync.audiences" $ | fromJsonArray }}
    - audience: {{ quote . }}
    {{- end }}
{{- end }}
{{- end }}
