{{ include "kvsync.classDefinition" . }}
