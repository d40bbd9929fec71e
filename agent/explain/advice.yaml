# The advice for each reason, and for each of its causes in base/causes.h. `explain` prints the fixes, and
# scripts/reference makes the tables of docs/reference/troubleshooting.md.
#
#   means, do  are for the page.
#   link       is the broken link. `except` gives another for a cause, or for a report that has a certain fact.
#   fixes      are each "advice: command". They stand in for a cause that has none that applies.
#
# $name is a fact, or a word from advice_values.cc; in a command it is quoted as one shell word. $Name is a command
# line, or a part of one, from there. A fix is left out if it names a value that is unknown, if its `when` is unknown,
# or if any of its `unless` is known or has the value given. The first fix that is left drops a leading "Or".

InvalidSpec:
  means: A fault that the API server cannot see, such as a template's syntax
  do: Edit the field named. [`kvsync validate`](commands.md#validate) finds these beforehand.
  link: resource
  except: {vaultKind: vault reference}
  fixes:
  - {Correct the field named: $EditVault, when: vaultKind}
  - {Correct the field named: $Edit, unless: [vaultKind]}
  causes:
    VolumeAttributeInvalid: [Correct the field named: $EditPod]
    SuspendedSpecUnknown: [Undo the edit: $Edit, "Or resume, which delivers it": kvsync resume $Resource]

VaultRefNotFound:
  means: No such KeyVault in the resource's namespace
  do: "Create it there, or set `vaultRef.kind: ClusterKeyVault`."
  link: vault reference
  except: {ResourceMissing: resource}
  causes:
    ResourceMissing:
    - Create it: kubectl apply -n $namespace -f FILE
    - Or mount $nearest: $EditPod
    - {Or correct volumeAttributes: $EditPod, unless: [nearest]}
    KeyVaultMissing:
    - Use the ClusterKeyVault of that name: $UseClusterVault
    - Use the KeyVault $nearest: $UseNearest
    - Or create the KeyVault $vaultName: kubectl apply -n $namespace -f FILE
    StoreMissing:
    - Use the store $nearest: $Edit
    - Or create the $vaultKind $vaultName: kubectl apply -n $namespace -f FILE
    ClusterKeyVaultMissing:
    - Use the ClusterKeyVault $nearest: $UseNearest
    - Or create the ClusterKeyVault $vaultName: kubectl apply -f FILE

NotAllowed:
  means: The URL is in no configured cloud, or the namespace may not use this shared vault, object or node identity
  do: See [Identities](../how-to/identities.md).
  link: identity
  except: {NamespaceNotAdmitted: vault reference, ObjectNotGranted: vault reference, GrantWithdrawn: vault reference,
           UnknownCloud: vault reference, StoreDoesNotAdmit: vault reference, SecretGrantsAccess: Secret,
           WriteNotGranted: vault reference, VaultMoved: vault reference}
  fixes: [&otherIdentity {Choose another identity: $EditVault}]
  causes:
    NamespaceNotAdmitted: &grant
    - As an administrator, let namespace $namespace read what it asks for: $Grant
    - As an administrator, let namespace $namespace read what it asks for, under spec.allow: $EditVault
      unless: [Grant]
    StoreDoesNotAdmit: ["As an administrator, add namespace $namespace to spec.conditions": $EditVault]
    ObjectNotGranted: *grant
    GrantWithdrawn: *grant
    WriteNotGranted: ["As an administrator, let namespace $namespace write $object": $GrantWrite]
    VaultMoved:
    - If the Secret may go to $vault, confirm that: kvsync refresh $Resource
    - Or point the $vaultKind back: $EditVault
    NodeIdentityReadOnly:
    - *otherIdentity
    - &saveValues {"Or, as an administrator, save the chart's present values": $SaveValues}
    - "Add write: true there to the rule in config.nodeIdentity.allow, and apply them": $Upgrade -f VALUES_FILE
    UnknownCloud:
    - Use the vault's own URL: $EditVault
    - *saveValues
    - Add to config.clouds there, and apply them: $Upgrade -f VALUES_FILE
    NodeIdentityNotAllowed:
    - *otherIdentity
    - *saveValues
    - Add to config.nodeIdentity.allow there, and apply them: $Upgrade -f VALUES_FILE
    PodIdentityOff:
    - *otherIdentity
    - Or, as an administrator, turn pod identity on: $Upgrade --set node.podIdentity=true
    OtherServiceAccount:
    - Run the pod as that account, which restarts it with that account's rights:
        kubectl set serviceaccount WORKLOAD $account -n $namespace
    PublishSecretNeeded: ["Give the volume nodePublishSecretRef: {name: $secret}": $EditPod]
    SecretGrantsAccess: [Choose another name for the Secret: $Edit]

CredentialNotFound:
  means: The Secret, key, service account or annotation is missing, or the certificate is unusable
  do: "Create it in the namespace named. If the kubelet says `invalid UTF-8`, a volume's Secret holds a binary PFX:
    store it as base64."
  link: identity
  fixes: [Point spec.auth at a usable credential: $EditVault]
  causes:
    SecretMissing:
    - Create the Secret, from a file that holds the credential:
        kubectl create secret generic $secret -n $secretNamespace --from-file=$key=FILE
    SecretKeyMissing: ["Add the key, from a file that holds the credential": $StoreKey]
    ServiceAccountMissing: [Create the service account: kubectl create serviceaccount $account -n $accountNamespace]
    AnnotationMissing:
    - Say which identity the account stands for:
        kubectl annotate serviceaccount $account -n $accountNamespace --overwrite $annotation=$idPlaceholder
    TenantMissing:
    - Set tenantId: $EditVault
    - Or, as an administrator, give all a default: $Upgrade --set config.azure.tenantId=TENANT_ID
    VolumeCredentialMissing: [Give the volume its credential: $EditPod]

CredentialRejected:
  means: Entra ID refused the sign-in, or the vault refused the token
  do: Follow the advice for the AADSTS code. For a 401 from the vault, set `tenantId` to the vault's.
  link: token
  fixes:
  - &checkIdentity
    Check that the identity exists in the tenant that you are signed in to: az ad sp show --id $client
  - &checkTenant
    Check that this is the vault's tenant, and that tenantId says the same:
      az keyvault show --name $azureName --query properties.tenantId -o tsv
  causes:
    SignInRefused: [*checkIdentity, *checkTenant]
    OtherTenant: [Set tenantId to $vaultTenant: $EditVault, *checkIdentity, *checkTenant]
    ClientSecretRejected:
    - Make a new client secret: az ad app credential reset --id $client --append --query password -o tsv > FILE
    - Store it, and delete the file: $StoreClientSecret
    - Store it in the volume's Secret, and delete the file: $StoreVolumeSecret
    CertificateRejected:
    - Register the certificate, from a file without its key: az ad app credential reset --id $client --append --cert @PEM_FILE
    ApplicationDisabled:
    - If it was disabled by mistake, enable the application: az ad sp update --id $client --set accountEnabled=true
    ServicePrincipalMissing: [Create the service principal: az ad sp create --id $client]

IdentityNotReady:
  means: No federated credential or identity binding matches, the issuer's keys are out of reach, or the node has no
    such identity for pods
  do: Wait a few minutes after creating one. The message has the issuer, subject and audience to register, and
    `explain` the command.
  link: token
  causes:
    FederatedCredentialMissing:
    - &findIdentity {Find the managed identity's name and group: az identity list --query $clientQuery -o tsv}
    - Register the credential, which takes a few minutes to work:
        az identity federated-credential create --identity-name IDENTITY --resource-group GROUP
        --name $federationName --issuer $issuer --subject $subject --audiences $audience
    - Or, for an app registration: az ad app federated-credential create --id $client --parameters $federationJson
    SubjectCaseDiffers:
    - *findIdentity
    - See which credential it is: az identity federated-credential list --identity-name IDENTITY --resource-group GROUP
        -o table
    - Give that one the exact subject: az identity federated-credential update --identity-name IDENTITY
        --resource-group GROUP --name NAME --issuer $issuer --subject $subject --audiences $audience
    IssuerUnreachable:
    - "From outside the cluster's network, check that this answers, and so does its jwks_uri": curl -fsS $discoveryUrl
    - On AKS, turn the public issuer on, which restarts the API server and cannot be undone:
        az aks update --resource-group GROUP --name CLUSTER --enable-oidc-issuer
    IssuerKeyUnknown:
    - Print the cluster's present keys: kubectl get --raw /openid/v1/jwks
    - Add them to the file at the jwks_uri that this shows, and keep the keys that are there: curl -fsS $discoveryUrl
    IdentityBindingRefused:
    - &listBindings
      See which identities are bound to the cluster: az aks identity-binding list --resource-group GROUP
        --cluster-name CLUSTER -o table
    - &bind
      If this one is not, bind it: az aks identity-binding create --resource-group GROUP --cluster-name CLUSTER
        --name $bindingName --managed-identity-resource-id "$(az identity list --query $clientIdQuery -o tsv)"
    - As an administrator, let the service account use it: echo $bindingRoles | kubectl create -f -
    TokenProxyUnreachable: [*listBindings, *bind]
    MetadataUnreachable:
    - With the extension aks-preview, this prints None if AKS keeps pods from the service:
        az aks show --resource-group GROUP --name CLUSTER --query networkProfile.podLinkLocalAccess -o tsv
    - Look for a policy that does: kubectl get networkpolicies -A
    - Use workloadIdentity or identityBinding, which do not need it: $EditVault
    IdentityNotOnNode:
    - *findIdentity
    - Assign it to the node pool: az vmss identity assign --resource-group NODE_GROUP --name SCALE_SET
        --identities "$(az identity show --name IDENTITY --resource-group GROUP --query id -o tsv)"
    NmiRefused: &checkBinding
    - Check that an identity is bound to the pod's label: kubectl get azureidentitybindings,azureassignedidentities -A
    NmiSilent: *checkBinding
    NmiUnreachable: *checkBinding

AccessDenied:
  means: The identity lacks a role or an access policy
  do: Grant [the role](../how-to/identities.md#roles).
  link: permission
  fixes: &grantRole
  - Grant the role, which takes a few minutes to work: az role assignment create --assignee $client --role $role
      --scope "$(az keyvault show --name $azureName --query id -o tsv)"
    unless: [code=AccessDenied, code=ForbiddenByPolicy]
  - Grant the other role too: az role assignment create --assignee $client --role $secondRole
      --scope "$(az keyvault show --name $azureName --query id -o tsv)"
    unless: [code=AccessDenied, code=ForbiddenByPolicy]
  - If the vault uses access policies, add to the identity's:
      az keyvault set-policy --name $azureName --spn $client $permissionsFlag $Permissions $PresentPermissions
    unless: [code=ForbiddenByRbac]
  causes:
    RoleMissing: *grantRole

FirewallBlocked:
  means: The vault's firewall or its network security perimeter, or public access is off
  do: Allow the cluster's outbound address, or [fix the private endpoint's DNS](../how-to/network.md#private-endpoints).
  link: network
  fixes: &firewall
  - Allow the cluster's outbound address: az keyvault network-rule add --name $azureName --ip-address OUTBOUND_ADDRESS
  # Without the policy, the link would hide other vaults that have a private endpoint elsewhere.
  - &linkZone
    If the vault has a private endpoint, link its DNS zone to the cluster's network:
      az network private-dns link vnet create --resource-group GROUP --zone-name $privateZone --name LINK
      --virtual-network NETWORK --registration-enabled false --resolution-policy NxDomainRedirect
  causes:
    AddressNotAllowed: *firewall
    PublicAccessOff:
    - &resolve
      See what the name resolves to in the cluster:
        kubectl run kvsync-dns --rm -i --restart=Never --image=busybox -- nslookup $server
    - Check that a private endpoint is approved: az keyvault private-endpoint-connection list --vault-name $azureName
        -o table
    - *linkZone
    OutsidePerimeter:
    - Find the vault's perimeter and profile: az network perimeter list -o table
    - Admit the cluster's outbound address to all that has this profile:
        az network perimeter profile access-rule create --resource-group GROUP --perimeter-name PERIMETER
        --profile-name PROFILE --name NEW_RULE --direction Inbound --address-prefixes '[OUTBOUND_ADDRESS/32]'

Throttled:
  means: The vault has had more than 4,000 requests in 10 s, from all its clients
  do: Find the other clients, or lower `vault.budget`.
  link: network
  except: {authority: token}
  fixes:
  - Read less often: $SlowDown
  - {$logAdvice: $ReadLog, unless: [SlowDown]}
  - See how many requests the vault gets, from all its clients: az monitor metrics list --metric ServiceApiHit
      --aggregation Count -o table --resource "$(az keyvault show --name $azureName --query id -o tsv)"
    unless: [authority]

VaultUnreachable:
  means: No answer, a server error, or a reply that is not Key Vault's; also from Entra ID
  do: Check the address and the proxy in the message. See [Network](../how-to/network.md).
  link: network
  except: {authority: token}
  fixes: &checkRoute
  - *resolve
  - Look for a policy that stops kvsync's pods from reaching it: kubectl get networkpolicies -A
  - Check that the vault exists at that URL: az keyvault show --name $azureName --query properties.vaultUri -o tsv
    unless: [authority]
  causes:
    SignInSilent: *checkRoute
    ProxyUnusable:
    - Save the chart's present values: $SaveValues
    - Correct $variable under extraEnv there, and apply them: $Upgrade -f VALUES_FILE
    UnknownAuthority:
    - Trust the CA of the proxy on the way, in one file with any that caBundle has now: $Upgrade --set-file caBundle=PEM_FILE

ObjectNotFound:
  means: No such object or version
  do: Create or recover it, or mark the entry `optional`.
  link: object
  fixes:
  - If the name or the version is wrong, correct it: $Edit
  - See which versions there are: az keyvault $objectType list-versions $ObjectFlags --query '[].id' -o tsv
    when: version
  - {"If it was deleted, recover it": az keyvault $objectType recover $ObjectFlags, unless: [version]}
  - {Otherwise create it: $StoreObject, unless: [version]}
  - &list {See what the vault holds: az keyvault secret list --vault-name $azureName -o table, unless: [object]}
  causes:
    NoPreviousVersion: ["Mark the entry optional": $Edit]
    NotGeneratedYet: [See why the controller has not generated it: kvsync explain $Resource]
    GeneratedObjectGone:
    - &recover {Recover it: az keyvault $objectType recover $ObjectFlags}
    - If it has been purged, store the value that was delivered: $StoreObject
    - Or have a new value generated, under another objectName: $Edit
    GeneratedAnew: [Store the value that all should have: $StoreObject]
    NameSoftDeleted: [*recover, Or choose another name: $Edit]

ObjectDisabled:
  means: The latest version of a secret, key or certificate is disabled, or a certificate is still being issued
  do: If it is bad, [roll back](../runbook.md#a-bad-value-has-been-delivered) or use `active`. Else enable it, add a version,
    or wait for the issuer.
  link: object
  fixes:
  - If the disabled version is the delivered one, $deliveredVersion, return to the one before: kvsync rollback $Resource
  - Or always take the newest version that is enabled, with objectVersion active: $UseActive
  - If it was disabled by mistake, enable it: az keyvault $objectType set-attributes $ObjectFlags --version $version --enabled true
  - {"If it was disabled by mistake, enable it": az keyvault $objectType set-attributes $ObjectFlags --enabled true,
    unless: [version]}
  - *list
  causes:
    CertificatePending:
    - Wait, or see what its issuer is waiting for: az keyvault certificate pending show $ObjectFlags
    NoActiveVersion:
    - Add a version: $StoreObject
    - &versions
      See the versions and their dates: az keyvault $objectType list-versions $ObjectFlags
    VersionTooNew: ["Remove rotation.minAge, to deliver the new version now": $Edit]
    HeldVersionGone:
    - {"Resume, to follow the vault again": kvsync resume $Resource, when: suspended}
    - {"End the rollback, which delivers the rejected version again": kvsync refresh $Resource, unless: [suspended]}
    - *versions

InvalidValue:
  means: The value does not parse, lacks the property, does not suit the Secret's type or size, or is
    [worse than the last good data](../explanation/gate.md)
  do: Fix the value or the entry, and try it with [`kvsync render`](commands.md#render). See [Values](../how-to/values.md).
  link: object
  fixes: ["If the value is right, make the entry fit it": $Edit, Or store a value that fits: $StoreObject, *list]
  except: {TemplateMissing: resource, SourceMissing: resource, ValueUnfit: resource}
  causes:
    SourceMissing:
    - See what there is: kubectl get $sourceType -n $namespace
    - Create the $sourceKind, or correct its name: $Edit
    ValueUnfit:
    - See the keys and their sizes: kubectl describe secret $source -n $namespace
    - Make the resource fit them: $Edit
    TemplateMissing:
    - Add the key $key, or create the $sourceKind: kubectl edit $sourceType $source -n $namespace
    - Or correct the reference: $Edit

CheckFailed:
  means: A key fails one of [the checks](../how-to/rotation.md#check-new-values) in `rotation.checks`
  do: Store a value that passes, or correct the check.
  link: object
  fixes:
  - Store a version that passes: az keyvault secret set --vault-name $azureName --name NAME --file FILE
  - Or, if the value is right, correct the check: $Edit

RolledBack:
  means: The versions before are delivered, on request or because [the canary](../how-to/rotation.md#roll-one-workload-first) failed
  do: Disable the bad version, and store a good one. If other objects stay rolled back, run `kvsync refresh`. See the runbook for [a bad value](../runbook.md#a-bad-value-has-been-delivered) or [a failed canary](../runbook.md#a-canary-has-failed).
  link: object
  fixes:
  - See what was rolled back: kvsync history $Resource
  - Disable the bad version, so that it cannot return:
      az keyvault secret set-attributes --vault-name $azureName --name NAME --version BAD_VERSION --enabled false
  - Store a good version, which ends the rollback of its delivery: az keyvault secret set --vault-name $azureName --name NAME --file FILE
  - If other objects stay rolled back, or the rejected version is right after all, deliver the newest versions: kvsync refresh $Resource

RolloutFailed:
  means: The canary failed, and no rollback was possible. The other workloads keep their pods.
  do: Store a good version, or repair the canary. See [the runbook](../runbook.md#a-canary-has-failed).
  link: object
  fixes:
  - See what was delivered: kvsync history $Resource
  - Store a good version: az keyvault secret set --vault-name $azureName --name NAME --file FILE
  - Or enable the versions before, and return to them: kvsync rollback $Resource
  - Or, if the data is right, let the other workloads roll by setting rotation.onFailure to Keep: $Edit

TargetConflict:
  means: The Secret or a merged key is someone else's, or the Secret is immutable, of another type, or fought over.
    For a push, the vault's object is someone else's
  do: See [Who owns the Secret](../how-to/resources.md#who-owns-the-secret), or [the object](../how-to/writing.md#who-owns-the-object).
  link: Secret
  except: {NameTaken: object, ObjectNotAdopted: object, ObjectTakenOver: object, ObjectUnmarked: object, PushLoop: object}
  fixes:
  - &seeWriters
    See who writes the Secret: kubectl get $targetType $target -n $namespace -o 'jsonpath={.metadata.managedFields[*].manager}'
  - Stop that writer, or choose another name for the Secret: $Edit
  causes:
    SecretNotAdopted:
    - *seeWriters
    - Take it over, which replaces its content: $Adopt
    - Or add to it, and leave its other keys: $Merge
    ObjectNotAdopted:
    - &seeTags {See its tags: az keyvault $objectType show $ObjectFlags --query tags}
    - Take it over, which replaces its value: $Adopt
    - &otherName {Or choose another name: $Edit}
    ObjectTakenOver: [*seeTags, "Take it back, which stops the other": kvsync refresh $Resource, *otherName]
    ObjectUnmarked: [*seeTags, *otherName]
    NameTaken: [*otherName]
    PushLoop: [*otherName]
    SecretUnchangeable:
    - Have the Secret made again, without the keys that others wrote; pods cannot start while it is gone:
        kubectl delete $targetType $target -n $namespace

TargetRejected:
  means: "The API server refused the write: a quota, a policy, a webhook or an invalid field"
  do: Lift that. A policy's own words are withheld, as they can quote the data. For a volume, the node could not write
    the files.
  link: Secret
  fixes:
  - Raise the quota: kubectl edit resourcequota $quota -n $namespace
  - Meet the policy, or have it changed: kubectl get validatingadmissionpolicy $policy -o yaml
  - Find the webhook, and meet its rules or have them changed:
      kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations
    when: webhook
  - Correct what the resource puts in the Secret's $invalidField: $Edit
