{{- /*
The controller writes with its own rights. So whoever points it at a Secret that something else may have made needs
the right to write that Secret. Admission cannot look the Secret up, and so judges by what the spec asks for.
*/ -}}
{{- define "kvsync.policy.authors" -}}
{{- /* The API server's cost limits allow two authorizer calls in an expression, and 28 in a policy. */ -}}
{{- $named := 8 -}}
{{- $kind := .targetKind -}}
matchConstraints:
  {{- include "kvsync.policy.scope" . | nindent 2 }}
  resourceRules:
    - apiGroups: [kvsync.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [keyvaultsecrets{{ if not (include "kvsync.limited" .) }}, clusterkeyvaultsecrets{{ end }}]
    {{- if and (eq $kind "Secret") (dig "providerClasses" "syncSecrets" true .Values.config) }}
    - apiGroups: [secrets-store.csi.x-k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [secretproviderclasses]
    {{- end }}
matchConditions:
  {{- /* The annotation makes the controller act on a class that no pod mounts. */}}
  - name: changes-what-is-written
    expression: >-
      request.operation != 'UPDATE' || dyn(object).?spec != dyn(oldObject).?spec ||
      object.metadata.?annotations[?'kvsync.io/service-account'] !=
      oldObject.metadata.?annotations[?'kvsync.io/service-account']
variables:
  {{- /* Each Secret that may be another's, and whether it is deleted with the resource. */}}
  {{- range $variable, $object := dict "after" "dyn(object)" "before" "dyn(oldObject)" }}
  - name: {{ $variable }}
    expression: >-
      {{ $object }} == null ? [] :
      request.resource.group == 'kvsync.io' ?
        [{{ $object }}.spec.?secret.orValue({{ $object }}.spec).?target.orValue({})]
        .filter(target, target.?kind.orValue('Secret') == '{{ $kind }}')
        .filter(target, target.?policy.orValue('Own') == 'Merge' ||
                        (target.?policy.orValue('Own') == 'Own' && target.?adopt.orValue(false)))
        .map(target, {
          'name': dyn(target.?name.orValue({{ $object }}.metadata.name)),
          'owns': dyn(target.?policy.orValue('Own') == 'Own'),
          'deletes': dyn(target.?policy.orValue('Own') == 'Own' && target.?onDelete.orValue('Delete') == 'Delete')}) :
      {{ $object }}.?spec.?provider.orValue('').trim() == 'azure' ?
        {{ $object }}.spec.?secretObjects.orValue([])
        .map(item, {'name': dyn(item.?secretName.orValue('').trim()), 'owns': dyn(true), 'deletes': dyn(true)}) :
      []
  {{- end }}
  {{- /* The old object counts too: an edit that drops `adopt` keeps the Secret that was adopted. */}}
  - name: claims
    expression: variables.after + variables.before.filter(claim, !(claim in variables.after))
  {{- /* A cluster resource has no namespace, so its author needs the right in all of them. */}}
  - name: secrets
    expression: authorizer.group('').resource('{{ lower $kind }}s').namespace(request.?namespace.orValue(''))
  {{- /*
  Deleting a resource that retains an adopted Secret hands that Secret to the next resource of its name. Whoever may
  delete every Secret, as the namespace controller may, gains nothing by that.
  */}}
  - name: written
    expression: >-
      request.operation != 'DELETE' ? variables.claims.map(claim, claim.name) :
      variables.claims.filter(claim, claim.owns && !claim.deletes).map(claim, claim.name)
  - name: deleted
    expression: variables.claims.filter(claim, claim.deletes).map(claim, claim.name)
  - name: mayDeleteAll
    expression: variables.secrets.check('delete').allowed()
  - name: mayWriteAny
    expression: >-
      size(variables.written) == 0 || (request.operation == 'DELETE' && variables.mayDeleteAll) ||
      ['patch', 'update'].exists(verb, variables.secrets.check(verb).allowed())
  - name: mayDeleteAny
    expression: size(variables.deleted) == 0 || variables.mayDeleteAll
validations:
  - expression: >-
      (size(variables.written) <= {{ $named }} || variables.mayWriteAny) &&
      (size(variables.deleted) <= {{ $named }} || variables.mayDeleteAny)
    reason: Forbidden
    message: a class with more than {{ $named }} secretObjects needs the right to write and delete all Secrets in its namespace
  {{- range $index := until $named }}
  - expression: >-
      size(variables.written) <= {{ $index }} || variables.mayWriteAny ||
      ['patch', 'update'].exists(verb, variables.secrets.name(variables.written[{{ $index }}]).check(verb).allowed())
    reason: Forbidden
    messageExpression: >-
      'you may not update or patch {{ $kind }} ' + string(variables.written[{{ $index }}]) +
      ', and kvsync could overwrite it through target.adopt, policy Merge or secretObjects'
  - expression: >-
      size(variables.deleted) <= {{ $index }} || variables.mayDeleteAny ||
      variables.secrets.name(variables.deleted[{{ $index }}]).check('delete').allowed()
    reason: Forbidden
    messageExpression: >-
      'you may not delete {{ $kind }} ' + string(variables.deleted[{{ $index }}]) +
      ', and it would go with this resource through secretObjects, or target.adopt without onDelete: Retain'
  {{- end }}
{{- end -}}
{{- range $name, $kind := dict "authors" "Secret" "configmap-authors" "ConfigMap" }}
{{- $root := dict "targetKind" $kind "Values" $.Values "Release" $.Release "Chart" $.Chart "Capabilities" $.Capabilities }}
---
{{ include "kvsync.policy" (dict "root" $root "name" $name "spec" "kvsync.policy.authors" "everyone" true) }}
{{- end }}
