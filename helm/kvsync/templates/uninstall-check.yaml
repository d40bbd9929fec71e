{{- define "kvsync.check.name" -}}
{{ include "kvsync.name" . | trunc 47 | trimSuffix "-" }}-uninstall-check
{{- end -}}

{{- define "kvsync.check.labels" -}}
{{ include "kvsync.relabel" (dict "root" . "labels" "kvsync.labels" "component" "uninstall-check") }}
{{- end -}}

{{- /* The account and its role exist only while the check runs. */ -}}
{{- define "kvsync.check.accessMetadata" -}}
name: {{ include "kvsync.check.name" . }}
labels:
  {{- include "kvsync.check.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: "-1"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}

{{- if and .Values.node.enabled .Values.node.uninstallCheck }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "kvsync.check.accessMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kvsync.check.accessMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kvsync.check.accessMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "kvsync.check.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kvsync.check.name" . }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "kvsync.check.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kvsync.check.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 240
  # A refusal stays for a while, as older versions of Helm do not print it.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        {{- include "kvsync.check.labels" . | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "kvsync.check.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      {{- include "kvsync.placement" (dict "values" .Values "image" .Values.image) | nindent 6 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: check
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - check-uninstall
            {{- range include "kvsync.node.drivers" . | fromJsonArray }}
            - --driver={{ . }}
            {{- end }}
            {{- if .Values.flexVolume.enabled }}
            - --driver=azure/kv
            {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
