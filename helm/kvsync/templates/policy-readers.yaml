{{- /*
The controller reads with its own rights. So whoever has it copy a template needs the right to read that, and whoever
has it put values in a ConfigMap needs the right to read them in a Secret.
*/ -}}
{{- define "kvsync.policy.readers" -}}
{{- $named := 8 -}}
matchConstraints:
  {{- include "kvsync.policy.scope" . | nindent 2 }}
  resourceRules:
    - apiGroups: [kvsync.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [keyvaultsecrets{{ if not (include "kvsync.limited" .) }}, clusterkeyvaultsecrets{{ end }}]
matchConditions:
  - name: changes-the-spec
    expression: request.operation != 'UPDATE' || dyn(object).?spec != dyn(oldObject).?spec
variables:
  - name: target
    expression: dyn(object).spec.?secret.orValue(dyn(object).spec).?target.orValue({})
  - name: sources
    expression: variables.target.?template.?from.orValue([])
  - name: mayGetAll
    expression: >-
      ['secrets', 'configmaps'].filter(resource,
        authorizer.group('').resource(resource).namespace(request.?namespace.orValue('')).check('get').allowed())
  {{- /* Each a resource and a name. A message may use no variable that asks the authorizer. */}}
  - name: read
    expression: >-
      (variables.sources.filter(item, has(item.secret)).map(item, ['secrets', string(item.secret.name)]) +
       variables.sources.filter(item, has(item.configMap)).map(item, ['configmaps', string(item.configMap.name)]) +
       (variables.target.?kind.orValue('') == 'ConfigMap' ?
         [['secrets', string(variables.target.?name.orValue(object.metadata.name))]] : []))
validations:
  - expression: size(variables.read) <= {{ $named }} || variables.read.all(item, item[0] in variables.mayGetAll)
    reason: Forbidden
    message: more than {{ $named }} templates need the right to get all Secrets or ConfigMaps in the namespace
  {{- range $index := until $named }}
  - expression: >-
      size(variables.read) <= {{ $index }} || variables.read[{{ $index }}][0] in variables.mayGetAll ||
      authorizer.group('').resource(variables.read[{{ $index }}][0]).namespace(request.?namespace.orValue(''))
      .name(variables.read[{{ $index }}][1]).check('get').allowed()
    reason: Forbidden
    messageExpression: >-
      'you may not get ' + variables.read[{{ $index }}][0] + '/' + variables.read[{{ $index }}][1] +
      ', which target.template.from and target.kind: ConfigMap need'
  {{- end }}
{{- end -}}
{{ include "kvsync.policy" (dict "root" . "name" "readers" "spec" "kvsync.policy.readers" "everyone" true) }}
