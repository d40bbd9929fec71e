{{- /*
A CEL test that the object at `path` changed in no key but those for which `except` holds. It walks
the keys instead of naming fields, so it also covers fields that later Kubernetes versions add.
*/ -}}
{{- define "kvsync.unchanged" -}}
[dyn(object).?{{ .path }}.orValue({})].all(after, [dyn(oldObject).?{{ .path }}.orValue({})].all(before,
  after.all(key, {{ .except }} || (key in before && after[key] == before[key])) &&
  before.all(key, {{ .except }} || key in after)))
{{- end -}}

{{- /* RBAC's `patch` would let the controller run any image in any namespace. */ -}}
{{- define "kvsync.policy.workloads" -}}
{{- $ours := "key.startsWith('kvsync.io/')" -}}
{{- /* The API server itself moves generation, managedFields and this annotation. */ -}}
{{- $counter := "(request.kind.kind == 'DaemonSet' && key == 'deprecated.daemonset.template.generation')" -}}
matchConstraints:
  resourceRules:
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [deployments, statefulsets, daemonsets]
    - apiGroups: [argoproj.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [rollouts]
validations:
  {{- range $path, $except := dict
    "metadata" "key in ['annotations', 'generation', 'managedFields']"
    "metadata.annotations" (printf "%s || %s" $ours $counter)
    "spec" "key in ['template', 'restartAt']"
    "spec.template" "key == 'metadata'"
    "spec.template.metadata" "key == 'annotations'"
    "spec.template.metadata.annotations" $ours
  }}
  - expression: |-
      {{- include "kvsync.unchanged" (dict "path" $path "except" $except) | nindent 6 }}
    reason: Forbidden
    message: kvsync may change only kvsync.io/ annotations on a workload, and this changes more in {{ $path }}
  {{- end }}
{{- end -}}
{{ include "kvsync.policy" (dict "root" . "name" "workloads" "spec" "kvsync.policy.workloads") }}
