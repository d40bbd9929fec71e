{{- /* Another installer's are left alone. Offline, as in `helm template`, none is ever found. */ -}}
{{- if and .Values.crds.enabled .Values.crds.externalSecrets }}
{{- range (.Files.Get "definitions/compat/external-secrets.yaml" | fromYaml).items }}
{{- $found := lookup .apiVersion .kind "" .metadata.name }}
{{- if or (not $found) (and (include "kvsync.owns" (dict "root" $ "object" $found)) (not (include "kvsync.redefined" $found))) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
