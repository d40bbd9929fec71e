{{- if .Values.node.enabled }}
{{- $node := .Values.node }}
{{- $kubelet := clean $node.kubeletDir }}
{{- $drivers := include "kvsync.node.drivers" . | fromJsonArray }}
{{- /*
Where /usr is read-only, a volume for a missing directory in it would keep the pod from starting, and CSI
from working. So the agent gets /usr, makes the directory itself, and carries on without FlexVolume if it cannot.
*/}}
{{- $plugins := clean .Values.flexVolume.pluginDir }}
{{- $plugins = ternary "/usr" $plugins (hasPrefix "/usr/" $plugins) }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "kvsync.node.metadata" . | nindent 2 }}
spec:
  # No surge: two agents on a node would take each other's sockets.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ $node.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "kvsync.node.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "kvsync.node.labels" . | fromYaml) ($node.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ list (include "kvsync.node.settings" .) .Values.caBundle | toJson | sha256sum | quote }}
        {{- with $node.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "kvsync.node.name" . }}
      enableServiceLinks: false
      {{- if $node.podIdentity }}
      # NMI answers only on the host's loopback. Names still resolve as they do for the controller.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "kvsync.placement" (dict "values" $node "image" .Values.image "daemon" true) | nindent 6 }}
      {{- range $field, $value := merge (pick .Values "imagePullSecrets" "hostAliases") (pick $node "priorityClassName") }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: node
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - node
            - --config
            - /etc/kvsync/config.yaml
            - --kubelet-dir
            - {{ quote $kubelet }}
            {{- if .Values.flexVolume.replaceExisting }}
            - --replace-flex-driver
            {{- end }}
          env:
            - name: KVSYNC_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if .Values.caBundle }}
            - name: KVSYNC_CA_FILE
              value: /etc/kvsync/ca.crt
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ include "kvsync.node.port" . }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 5
          {{- with $node.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            # Kubernetes allows Bidirectional propagation to privileged containers only.
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/kvsync
              readOnly: true
            - name: pods
              mountPath: {{ printf "%s/pods" $kubelet | quote }}
              mountPropagation: Bidirectional
            - name: registration
              mountPath: {{ printf "%s/plugins_registry" $kubelet | quote }}
            {{- range $drivers }}
            - name: {{ replace "." "-" . }}
              mountPath: {{ printf "%s/plugins/%s" $kubelet . | quote }}
            {{- end }}
            {{- if .Values.flexVolume.enabled }}
            - name: flexvolume
              mountPath: {{ printf "/host%s" $plugins | quote }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "kvsync.node.name" . }}
        # The kubelet makes these two, so a wrong node.kubeletDir stops the pod, with an Event that names it.
        - name: pods
          hostPath: {path: {{ printf "%s/pods" $kubelet | quote }}, type: Directory}
        - name: registration
          hostPath: {path: {{ printf "%s/plugins_registry" $kubelet | quote }}, type: Directory}
        {{- range $drivers }}
        - name: {{ replace "." "-" . }}
          hostPath: {path: {{ printf "%s/plugins/%s" $kubelet . | quote }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if .Values.flexVolume.enabled }}
        - name: flexvolume
          hostPath: {path: {{ quote $plugins }}, type: DirectoryOrCreate}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
