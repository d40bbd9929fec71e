{{/* The name of the release's objects, short enough for a Service. */}}
{{- define "kvsync.name" -}}
{{- $name := ternary .Release.Name (printf "%s-kvsync" .Release.Name) (contains "kvsync" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "kvsync.selectorLabels" -}}
app.kubernetes.io/name: kvsync
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: controller
{{- end -}}

{{- define "kvsync.labels" -}}
{{ include "kvsync.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "kvsync.metadata" -}}
name: {{ include "kvsync.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kvsync.labels" . | nindent 2 }}
{{- end -}}

{{/* It stays the same when the scope changes, so that old and new pods never both lead. */}}
{{- define "kvsync.lease" -}}
{{ dig "lease" "name" "" .Values.config | default (include "kvsync.name" .) }}
{{- end -}}

{{/* Non-empty if the controller is limited to named namespaces. */}}
{{- define "kvsync.limited" -}}
{{- if dig "scope" "namespaces" list .Values.config -}}
true
{{- end -}}
{{- end -}}

{{/* Non-empty if the controller serves the resources of External Secrets Operator. */}}
{{- define "kvsync.external" -}}
{{- if dig "externalSecrets" "enabled" false .Values.config -}}
true
{{- end -}}
{{- end -}}

{{/*
A role for the controller, and its binding. Takes `root`, `rules` (the name of the template that gives them), a
`namespace` unless it is for the whole cluster, and perhaps a `suffix` for its name.
*/}}
{{- define "kvsync.role" -}}
{{- $account := include "kvsync.name" .root -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := dict "name" (print $account (.suffix | default "")) "labels" (include "kvsync.labels" .root | fromYaml) -}}
{{- $metadata = merge $metadata (pick . "namespace") -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- include .rules .root | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{/* The token audiences of the built-in clouds, of identity bindings and of the configured clouds, in JSON. */}}
{{- define "kvsync.audiences" -}}
{{- $audiences := list "api://AzureADTokenExchange" "api://AzureADTokenExchangeUSGov" "api://AzureADTokenExchangeChina" "api://AKSIdentityBinding" -}}
{{- range .Values.config.clouds }}
{{- $audiences = append $audiences .tokenAudience | compact | uniq }}
{{- end }}
{{- toJson $audiences -}}
{{- end -}}

{{/*
The placement of a pod, from the `nodeSelector`, `affinity` and `tolerations` in `values`. Whatever those say, it
keeps to Linux nodes of the architectures in `image`, and off virtual ones. Set `daemon` for the node agent.
*/}}
{{- define "kvsync.placement" -}}
{{- $needs := list
  (dict "key" "kubernetes.io/os" "operator" "In" "values" (list "linux"))
  (dict "key" "kubernetes.io/arch" "operator" "In" "values" (.image.architectures | default (list "amd64" "arm64")))
  (dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet"))
  (dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate"))
-}}
{{- if not .daemon }}
{{- /* Fargate runs ordinary pods. */}}
{{- $needs = initial $needs }}
{{- end }}
{{- $affinity := deepCopy (.values.affinity | default dict) -}}
{{- $nodes := $affinity.nodeAffinity | default dict -}}
{{- $required := $nodes.requiredDuringSchedulingIgnoredDuringExecution | default dict -}}
{{- $terms := list -}}
{{- /* Any one term admits a node, so each needs these. */ -}}
{{- range $required.nodeSelectorTerms | default (list dict) -}}
{{- $terms = append $terms (set . "matchExpressions" (concat (.matchExpressions | default list) $needs)) -}}
{{- end -}}
{{- $nodes = set $nodes "requiredDuringSchedulingIgnoredDuringExecution" (set $required "nodeSelectorTerms" $terms) -}}
{{- $placement := dict "affinity" (set $affinity "nodeAffinity" $nodes) -}}
{{- range $field, $value := pick .values "nodeSelector" "tolerations" -}}
{{- if $value -}}
{{- $placement = set $placement $field $value -}}
{{- end -}}
{{- end -}}
{{- toYaml $placement -}}
{{- end -}}

{{/* The part of a policy's matchConstraints that keeps it to the controller's namespaces. */}}
{{- define "kvsync.policy.scope" -}}
{{- with dig "scope" "namespaces" list .Values.config -}}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ uniq . | toJson }}}
{{- end -}}
{{- end -}}

{{/*
An admission policy and its binding. Takes `root`, a `name`, and `spec` (the name of the template that gives its rules
and validations). It judges the requests of the controller's account, or of another `account`, or of `everyone`.
*/}}
{{- define "kvsync.policy" -}}
{{- if .root.Values.admissionPolicies.enabled -}}
{{- /* Offline, as in `helm template`, Helm knows of no kinds at all, not even Deployment. */ -}}
{{- $apis := .root.Capabilities.APIVersions -}}
{{- if and ($apis.Has "apps/v1/Deployment") (not ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy")) -}}
{{- fail "this cluster does not serve ValidatingAdmissionPolicy, without which kvsync's account can become a cluster administrator: turn that API on" -}}
{{- end -}}
{{- $account := .account | default (include "kvsync.name" .root) -}}
{{- $user := printf "system:serviceaccount:%s:%s" .root.Release.Namespace $account -}}
{{- $name := printf "%s-%s" $account .name -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "kvsync.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  {{- if not .everyone }}
  matchConditions:
    - name: from-kvsync
      expression: request.userInfo.username == {{ toJson $user }}
  {{- end }}
  {{- include .spec .root | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "kvsync.labels" .root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end -}}
{{- end -}}
