{{/* Non-empty if another installer has written over a definition that still has the release's annotations. */}}
{{- define "kvsync.redefined" -}}
{{- $entries := dig "metadata" "managedFields" list . -}}
{{- $ours := list -}}
{{- range $entries -}}
{{- if hasKey (dig "fieldsV1" "f:metadata" "f:annotations" dict .) "f:meta.helm.sh/release-name" -}}
{{- $ours = append $ours .manager -}}
{{- end -}}
{{- end -}}
{{- range $entries -}}
{{- if and (hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions") (not (has .manager $ours)) -}}
true
{{- end -}}
{{- end -}}
{{- dig "metadata" "annotations" "kvsync.io/handed-over" "" . -}}
{{- end -}}

{{/*
The SecretProviderClass definition that belongs in this revision, if any. Another installer's is left alone, also
when it was written over ours. Offline, as in `helm template`, none is ever found.

Helm deletes what leaves a release unless the live object says `keep`, and every class would go with the definition.
Other installers can erase that annotation; Helm 4 does when it installs a chart's crds/. Such a definition stays in
the release for one more revision, exactly as it is, to get the annotation back.
*/}}
{{- define "kvsync.classDefinition" -}}
{{- $definition := .Files.Get "definitions/compat/provider-class.yaml" | fromYaml -}}
{{- $wanted := and .Values.crds.enabled .Values.crds.secretProviderClass -}}
{{- $settings := lookup "v1" "ConfigMap" .Release.Namespace (include "kvsync.name" .) -}}
{{- $record := dig "metadata" "annotations" "kvsync.io/has-class-definition" "" $settings -}}
{{- $found := dict -}}
{{- if or $wanted (eq $record "true") -}}
{{- $found = lookup $definition.apiVersion $definition.kind "" $definition.metadata.name -}}
{{- end -}}
{{- $held := eq $record "true" -}}
{{- if and $found $settings (not $record) -}}
{{- /* Without a record, a definition that is no older than the release is one that it made. */ -}}
{{- $held = ge $found.metadata.creationTimestamp $settings.metadata.creationTimestamp -}}
{{- end -}}
{{- $annotations := dig "metadata" "annotations" dict $found -}}
{{- if and $wanted (or (not $found) (and (include "kvsync.owns" (dict "root" . "object" $found)) (not (include "kvsync.redefined" $found)))) -}}
{{- toYaml $definition -}}
{{- else if and $found $held (ne (get $annotations "helm.sh/resource-policy") "keep") -}}
{{- $annotations = merge (dict "helm.sh/resource-policy" "keep" "kvsync.io/handed-over" "true") $annotations -}}
{{- $metadata := set (pick $found.metadata "name" "labels") "annotations" $annotations -}}
{{- set (pick $found "apiVersion" "kind" "spec") "metadata" $metadata | toYaml -}}
{{- end -}}
{{- end -}}
