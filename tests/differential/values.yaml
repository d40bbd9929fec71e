# Each case is the spec of an ExternalSecret, less its store. `stock.py` says what the vault holds. Beside the spec:
#   refused: words of kvsync's message, where it refuses what the operator delivers
#   fails:   the operator delivers nothing either
#   random:  the bytes differ from run to run, so none are recorded
plain: {data: [{secretKey: A, remoteRef: {key: password}}]}
prefixed: {data: [{secretKey: A, remoteRef: {key: secret/password}}]}
any-letter-case: {data: [{secretKey: A, remoteRef: {key: PassWord}}]}
further-segments: {data: [{secretKey: A, remoteRef: {key: secret/password/ignored}}]}
several: {data: [{secretKey: a.b, remoteRef: {key: user}}, {secretKey: c-d, remoteRef: {key: password}}]}
older-version: {data: [{secretKey: A, remoteRef: {key: rotated, version: "00000000000000000000000000000001"}}]}
empty-value: {data: [{secretKey: A, remoteRef: {key: empty}}, {secretKey: B, remoteRef: {key: user}}]}
windows-lines: {data: [{secretKey: A, remoteRef: {key: windows}}]}
unicode-value: {data: [{secretKey: A, remoteRef: {key: unicode}}]}
store-of-an-item:
  data: [{secretKey: A, remoteRef: {key: user}, sourceRef: {storeRef: {kind: ClusterSecretStore, name: shared}}}]
store-with-each-namespaces-credential:
  secretStoreRef: {kind: ClusterSecretStore, name: referent}
  data: [{secretKey: A, remoteRef: {key: user}}]
missing-object: {fails: true, data: [{secretKey: A, remoteRef: {key: absent}}]}
missing-object-skipped:
  target: {deletionPolicy: Merge}
  data: [{secretKey: A, remoteRef: {key: absent}}, {secretKey: B, remoteRef: {key: user}}]
disabled-object: {fails: true, data: [{secretKey: A, remoteRef: {key: app-off}}]}

base64: {data: [{secretKey: A, remoteRef: {key: binary, decodingStrategy: Base64}}]}
base64-in-lines: {data: [{secretKey: A, remoteRef: {key: wrapped, decodingStrategy: Base64}}]}
base64-url: {data: [{secretKey: A, remoteRef: {key: url-safe, decodingStrategy: Base64URL}}]}
auto:
  data:
  - {secretKey: A, remoteRef: {key: binary, decodingStrategy: Auto}}
  - {secretKey: B, remoteRef: {key: url-safe, decodingStrategy: Auto}}
  - {secretKey: C, remoteRef: {key: password, decodingStrategy: Auto}}
  - {secretKey: D, remoteRef: {key: user, decodingStrategy: Auto}}
  - {secretKey: E, remoteRef: {key: wrapped, decodingStrategy: Auto}}
not-base64: {fails: true, data: [{secretKey: A, remoteRef: {key: password, decodingStrategy: Base64}}]}
nul-refused:
  fails: true
  data: [{secretKey: A, remoteRef: {key: binary, decodingStrategy: Base64, nullBytePolicy: Fail}}]
nul-absent: {data: [{secretKey: A, remoteRef: {key: password, nullBytePolicy: Fail}}]}

property: {data: [{secretKey: A, remoteRef: {key: config, property: db.host}}]}
property-kinds:
  data:
  - {secretKey: number, remoteRef: {key: config, property: db.port}}
  - {secretKey: fraction, remoteRef: {key: config, property: ratio}}
  - {secretKey: large, remoteRef: {key: config, property: id}}
  - {secretKey: flag, remoteRef: {key: config, property: debug}}
  - {secretKey: none, remoteRef: {key: config, property: nothing}}
  - {secretKey: object, remoteRef: {key: config, property: db}}
  - {secretKey: list, remoteRef: {key: config, property: zones}}
property-with-dots:
  data:
  - {secretKey: A, remoteRef: {key: config, property: tls.mode}}
  - {secretKey: B, remoteRef: {key: config, property: 'tls\.mode'}}
property-decoded: {data: [{secretKey: A, remoteRef: {key: coded, property: first, decodingStrategy: Base64}}]}
property-missing: {fails: true, data: [{secretKey: A, remoteRef: {key: config, property: db.absent}}]}
query-positions:
  data:
  - {secretKey: A, remoteRef: {key: config, property: zones.1}}
  - {secretKey: B, remoteRef: {key: config, property: "zones.#"}}
  - {secretKey: C, remoteRef: {key: config, property: users.0.roles.1}}
query-each:
  data:
  - {secretKey: A, remoteRef: {key: config, property: "users.#.name"}}
  - {secretKey: B, remoteRef: {key: config, property: "users.#.roles.#"}}
  - {secretKey: C, remoteRef: {key: config, property: "users.#.absent"}}
query-first-match:
  data:
  - {secretKey: A, remoteRef: {key: config, property: 'users.#(name=="web").token'}}
  - {secretKey: B, remoteRef: {key: config, property: 'users.#(quota>10).name'}}
  - {secretKey: C, remoteRef: {key: config, property: 'users.#(name!="api")'}}
  - {secretKey: D, remoteRef: {key: config, property: 'zones.#(=="west")'}}
query-all-matches:
  data:
  - {secretKey: A, remoteRef: {key: config, property: 'users.#(quota<=20)#.name'}}
  - {secretKey: B, remoteRef: {key: config, property: 'users.#(name%"*b*")#.token'}}
  - {secretKey: C, remoteRef: {key: config, property: 'users.#(name!%"a*")#.quota'}}
  - {secretKey: D, remoteRef: {key: config, property: 'users.#(roles.#(=="write"))#.name'}}
  - {secretKey: E, remoteRef: {key: config, property: 'users.#(quota>99)#'}}
query-wildcards:
  data:
  - {secretKey: A, remoteRef: {key: config, property: "d?.ho*"}}
  - {secretKey: B, remoteRef: {key: config, property: "zon*.0"}}
query-pipes:
  data:
  - {secretKey: A, remoteRef: {key: config, property: "users.#.name|0"}}
  - {secretKey: B, remoteRef: {key: config, property: 'users.#(quota>1)#|#'}}
query-modifiers:
  data:
  - {secretKey: A, remoteRef: {key: config, property: "zones|@reverse"}}
  - {secretKey: B, remoteRef: {key: config, property: "db.@keys"}}
  - {secretKey: C, remoteRef: {key: config, property: "db|@values"}}
  - {secretKey: D, remoteRef: {key: config, property: "@this"}}
  - {secretKey: E, remoteRef: {key: config, property: "users.#.roles|@flatten"}}
query-multipath:
  refused: spec.data[0].remoteRef.property
  data: [{secretKey: A, remoteRef: {key: config, property: "{db.host,db.port}"}}]

extract: {dataFrom: [{extract: {key: config}}]}
extract-property: {dataFrom: [{extract: {key: config, property: db}}]}
extract-query: {dataFrom: [{extract: {key: config, property: 'users.#(name=="api")'}}]}
extract-decoded: {dataFrom: [{extract: {key: coded, decodingStrategy: Base64}}]}
extract-auto: {dataFrom: [{extract: {key: coded, decodingStrategy: Auto}}]}
extract-odd-names: {dataFrom: [{extract: {key: odd-names}}]}
extract-escaped-names: {dataFrom: [{extract: {key: odd-names, conversionStrategy: Unicode}}]}
extract-of-text: {fails: true, dataFrom: [{extract: {key: password}}]}
later-items-win:
  dataFrom: [{extract: {key: layer-a}}, {extract: {key: layer-c}}]
  data: [{secretKey: region, remoteRef: {key: user}}]

find-by-name: {dataFrom: [{find: {name: {regexp: "^app-"}}}]}
find-unanchored: {dataFrom: [{find: {name: {regexp: "db-"}}}]}
find-minds-case: {dataFrom: [{find: {name: {regexp: "^App-|^user$"}}}]}
find-by-tags: {dataFrom: [{find: {tags: {team: shop, stage: live}}}]}
find-by-both: {dataFrom: [{find: {name: {regexp: "host$"}, tags: {team: shop}}}]}
find-ignores-path: {dataFrom: [{find: {path: other, name: {regexp: "^layer-"}}}]}
find-decoded: {dataFrom: [{find: {name: {regexp: "^(binary|wrapped)$"}, decodingStrategy: Base64}}]}

rewrite-prefix: {dataFrom: [{find: {name: {regexp: "^app-"}}, rewrite: [{regexp: {source: "^app-(.*)", target: "$1"}}]}]}
rewrite-each-match: {dataFrom: [{find: {name: {regexp: "^app-"}}, rewrite: [{regexp: {source: "-", target: "_"}}]}]}
rewrite-named-groups:
  dataFrom:
  - find: {name: {regexp: "^app-db"}}
    rewrite: [{regexp: {source: '(?P<part>\w+)-(?P<field>\w+)$', target: "${field}.${part}"}}]
rewrite-extracted: {dataFrom: [{extract: {key: odd-names}, rewrite: [{regexp: {source: "[^a-z]", target: "."}}]}]}
rewrite-transform:
  dataFrom:
  - find: {name: {regexp: "^app-"}}
    rewrite: [{transform: {template: '{{ .value | trimPrefix "app-" | snakecase | upper }}'}}]
rewrite-in-turn:
  dataFrom:
  - extract: {key: config, property: db}
    rewrite: [{regexp: {source: "(.*)", target: "db-$1"}}, {transform: {template: "{{ camelcase .value }}"}}]
merge: {dataFrom: [{find: {name: {regexp: "^layer-[ab]"}}, rewrite: [{merge: {}}]}]}
merge-conflict: {fails: true, dataFrom: [{find: {name: {regexp: "^layer-"}}, rewrite: [{merge: {}}]}]}
merge-overwriting: {dataFrom: [{find: {name: {regexp: "^layer-"}}, rewrite: [{merge: {conflictPolicy: Ignore}}]}]}
merge-priority:
  dataFrom:
  - find: {name: {regexp: "^layer-"}}
    rewrite: [{merge: {conflictPolicy: Ignore, priority: [layer-z, layer-a], priorityPolicy: IgnoreNotFound}}]
merge-into: {dataFrom: [{find: {name: {regexp: "^layer-[ab]"}}, rewrite: [{merge: {strategy: JSON, into: all.json}}]}]}

metadata: {data: [{secretKey: A, remoteRef: {key: tagged, metadataPolicy: Fetch}}]}
metadata-tag:
  data:
  - {secretKey: A, remoteRef: {key: tagged, metadataPolicy: Fetch, property: owner}}
  - {secretKey: B, remoteRef: {key: tagged, metadataPolicy: Fetch, property: contact.room}}
  - {secretKey: C, remoteRef: {key: tagged, metadataPolicy: Fetch, property: attribute.expires}}
metadata-extracted: {dataFrom: [{extract: {key: tagged, metadataPolicy: Fetch}}]}
metadata-missing-tag: {fails: true, data: [{secretKey: A, remoteRef: {key: tagged, metadataPolicy: Fetch, property: x}}]}

certificate: {random: true, data: [{secretKey: A, remoteRef: {key: cert/site}}]}
certificates-secret: {random: true, data: [{secretKey: A, remoteRef: {key: site, decodingStrategy: Base64}}]}
certificate-metadata: {random: true, data: [{secretKey: A, remoteRef: {key: cert/site, metadataPolicy: Fetch}}]}
rsa-key: {random: true, data: [{secretKey: A, remoteRef: {key: key/site}}]}
ec-key: {random: true, data: [{secretKey: A, remoteRef: {key: key/signer}}]}
key-property: {random: true, data: [{secretKey: A, remoteRef: {key: key/site, property: "n"}}]}

orphan: {target: {creationPolicy: Orphan}, data: &user [{secretKey: A, remoteRef: {key: user}}]}
create-or-merge: {target: {creationPolicy: CreateOrMerge}, data: *user}
immutable: {target: {immutable: true}, data: *user}
created-once: {refreshPolicy: CreatedOnce, data: *user}
on-change: {refreshPolicy: OnChange, data: *user}
never-refreshed: {refreshInterval: "0", data: *user}
sync-windows:
  refused: spec.syncWindows
  syncWindows: {kind: deny, windows: [{schedule: "0 3 * * *", duration: 1h}]}
  data: *user
