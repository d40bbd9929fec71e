# Each case is the `target.template` of an ExternalSecret that fetches the keys in `stock.TEMPLATE_KEYS`. See values.yaml
# for the other fields. `salted` names keys whose bytes only the first writer can give.
type-alone: {random: true, type: example.com/custom}
replace: {data: {url: "postgres://{{ .user }}:{{ .password | urlquery }}@db/shop"}}
merge-policy: {random: true, mergePolicy: Merge, data: {user: "{{ .user | upper }}", again: "{{ .user }}"}}
basic-auth: {type: kubernetes.io/basic-auth, data: {username: "{{ .user }}", password: "{{ .password }}"}}
registry:
  type: kubernetes.io/dockerconfigjson
  data:
    .dockerconfigjson: >-
      {"auths":{"registry.example":{"auth":"{{ printf "%s:%s" .user .password | b64enc }}"}}}
labels:
  metadata: {labels: {owner: "{{ .user }}", fixed: "yes"}, annotations: {digest: "{{ .password | sha256sum }}"}}
  data: {A: x}
missing-key: {fails: true, data: {A: '{{ .absent | default "x" }}'}}
missing-index: {data: {A: '[{{ index . "absent" }}]', B: '{{ index . "absent" | default "x" }}'}}
fail: {fails: true, data: {A: '{{ fail "no" }}'}}
clock: {refused: now, data: {A: '{{ now | date "2006" }}'}}
chance: {refused: randAlphaNum, data: {A: "{{ randAlphaNum 8 }}"}}

from-config-map: {templateFrom: [{configMap: {name: templates, items: [{key: app.conf}]}}]}
from-config-map-as-keys: {templateFrom: [{configMap: {name: templates, items: [{key: keys, templateAs: KeysAndValues}]}}]}
from-secret: {templateFrom: [{secret: {name: templates, items: [{key: app.conf, templateAs: Values}]}}]}
from-literal: {templateFrom: [{literal: '{{ range $k, $v := (fromJson .config).db }}{{ $k }}: {{ $v | quote }}{{ "\n" }}{{ end }}'}]}
from-literal-decoded: {templateFrom: [{literal: "A: {{ .password | b64enc }}", valuesDecodingStrategy: Base64}]}
from-into-metadata:
  templateFrom: [{target: Labels, literal: "owner: {{ .user }}"}, {target: annotations, literal: "note: {{ quote .unicode }}"}]
  data: {A: x}
from-then-data: {templateFrom: [{literal: "A: first\nB: first"}, {literal: "B: second\nC: second"}], data: {C: third}}

define:
  data:
    A: '{{ define "pair" }}{{ .k }}={{ .v }};{{ end }}{{ template "pair" dict "k" "u" "v" .user }}{{ template "pair" dict "k" 1 "v" 2 }}'
    B: '{{ define "plain" }}x{{ end }}{{ template "plain" }}'
block: {data: {A: '<{{ block "inner" .user }}{{ . }}/{{ $ }}{{ end }}>{{ template "inner" "again" }}'}}
recursion:
  data: {A: '{{ define "down" }}{{ . }}{{ if gt . 0 }} {{ template "down" sub . 1 }}{{ end }}{{ end }}{{ template "down" 4 }}'}
conditions:
  data:
    A: '{{ if eq .user "x" "shop" }}a{{ else if .empty }}b{{ else }}c{{ end }}'
    B: '{{ with .empty }}a{{ else with .user }}{{ . }}{{ end }}'
    C: '{{ and .user .empty }}|{{ or .empty .user }}|{{ not .user }}|{{ lt 1 2 }}|{{ ge "a" "b" }}|{{ ne 1.5 2.5 }}'
ranges:
  data:
    A: '{{ range $i, $z := (fromJson .config).zones }}{{ if $i }},{{ end }}{{ $z }}{{ end }}'
    B: '{{ range 5 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ if eq . 4 }}{{ break }}{{ end }}{{ . }}{{ end }}'
    C: '{{ range list }}x{{ else }}none{{ end }}'
    D: '{{ range $k, $_ := . }}{{ $k }} {{ end }}'
variables: {data: {A: '{{ $n := 1 }}{{ range until 3 }}{{ $n = mul $n 2 }}{{ end }}{{ $n }}{{ with $n := 7 }}{{ $n }}{{ end }}{{ $n }}'}}
literals:
  data:
    A: "{{ 'a' }} {{ '\\n' }} {{ 'é' }} {{ 0x1F }} {{ 0o17 }} {{ 0b11 }} {{ 1_000 }} {{ 1e3 }} {{ -2.50 }} {{ true }}"
    B: '{{ "\u00e9\t\x41\101" }}{{ `a\n"b` }}'
white-space: {data: {A: "a \n {{- /* gone */ -}} \n b {{- 1 }} {{ 2 -}}\n c"}}
built-ins:
  data:
    A: '{{ len .unicode }} {{ index .user 1 }} {{ html .password }} {{ js .password }} {{ urlquery .unicode }}'
    B: '{{ print 1 2 "a" "b" 3 }}{{ println "a" 1 }}'
printf: {data: {A: '{{ printf "%q|%5s|%-5s|%05d|%x|%X|%.2f|%v|%t|%[1]s|%%" .unicode "a" "b" 42 .user 255 1.005 (list 1 "a") true }}'}}

letter-case: {data: {A: "{{ upper .unicode }}|{{ lower .unicode }}|{{ title .unicode }}|{{ untitle .words }}|{{ swapcase .unicode }}"}}
word-case:
  data:
    A: '{{ range list "HTTPServer" "db_host" "api-key 2" "s3Bucket" "ÉtéChaud" "http2xx" "_x__y" }}{{ snakecase . }} {{ kebabcase . }} {{ camelcase . }};{{ end }}'
trimming:
  data:
    A: '{{ trim " \t a b\n" }}|{{ trimAll "$é" "$éa$b$" }}|{{ trimPrefix "sh" .user }}|{{ trimSuffix "op" .user }}|{{ nospace .words }}'
cutting:
  data: {A: '{{ trunc 3 .words }}|{{ trunc -3 .words }}|{{ substr 2 7 .words }}|{{ abbrev 10 .words }}|{{ abbrevboth 8 12 .words }}|{{ initials .words }}'}
wrapping: {data: {A: "{{ wrap 10 .words }}", B: '{{ wrapWith 4 "|" .words }}'}}
indenting: {data: {A: 'a:{{ "b: 1\nc: 2" | nindent 2 }}', B: "{{ indent 3 .user }}"}}
quoting: {data: {A: '{{ quote .password .unicode 1 }} {{ squote .user 2 }} {{ cat "a" 1 .user }}'}}
searching:
  data: {A: '{{ contains "ho" .user }} {{ hasPrefix "s" .user }} {{ hasSuffix "s" .user }} {{ replace " " "_" .words }} {{ repeat 2 .user }} {{ plural "one" "many" 2 }}'}
splitting:
  data: {A: '{{ (split " " .words)._1 }} {{ splitn " " 2 .words }} {{ splitList " " .words | join "," }} {{ splitList "" "é1" }}'}
defaults:
  data: {A: '{{ default "d" .empty }} {{ empty 0 }} {{ coalesce .empty 0 "c" }} {{ ternary "y" "n" (empty .user) }} {{ all 1 "" }} {{ any 1 "" }}'}
kinds: {data: {A: '{{ kindOf .user }} {{ kindIs "map" (fromJson .config) }} {{ kindOf (fromJson .config).ratio }} {{ kindOf list }} {{ deepEqual (list 1) (list 1) }}'}}

list-ends: {data: {A: '{{ $l := list 1 "b" 3 }}{{ first $l }} {{ last $l }} {{ rest $l }} {{ initial $l }} {{ mustFirst $l }}'}}
list-edits:
  data: {A: '{{ $l := list "b" "" "a" "b" }}{{ append $l 1 }} {{ prepend $l 0 }} {{ reverse $l }} {{ uniq $l }} {{ compact $l }} {{ without $l "b" }} {{ $l }}'}
list-parts:
  data: {A: '{{ $l := until 5 }}{{ slice $l 1 3 }} {{ slice $l 3 }} {{ chunk 2 $l }} {{ concat $l (list "x") }} {{ has 4 $l }} {{ sortAlpha (list 10 9 "a") }} {{ toStrings $l | toJson }}'}
dict-reads:
  data:
    A: '{{ $d := fromJson .config }}{{ get $d "debug" }} {{ hasKey $d "x" }} {{ keys $d | sortAlpha }} {{ dig "db" "port" 0 $d }} {{ dig "db" "x" "none" $d }}'
    B: '{{ $d := dict "a" 1 "b" 2 }}{{ pick $d "a" }} {{ omit $d "a" }} {{ pluck "a" $d (dict "a" 3) }} {{ values $d | sortAlpha }}'
dict-edits:
  data: {A: '{{ $d := dict }}{{ $_ := set $d "a" 1 }}{{ $c := deepCopy $d }}{{ $_ = set $d "b" 2 }}{{ $_ = unset $d "a" }}{{ $d }} {{ $c }}'}
dict-merges:
  data:
    A: '{{ merge (dict "db" (dict "host" "mine") "debug" "") (fromJson .config) | toJson }}'
    B: '{{ mergeOverwrite (dict "a" (dict "x" 1 "y" 2) "b" 1) (dict "a" (dict "y" 3) "b" 0) | toJson }}'

regex-finding:
  data: {A: '{{ regexMatch "^s.+p$" .user }} {{ regexFind "[a-z]{5}" .words }} {{ regexFindAll "\\w+" .words 2 }} {{ regexFindAll "o*" .user -1 }}'}
regex-replacing:
  data:
    A: '{{ regexReplaceAll "(\\w+) (\\w+)" .words "${2}_$1" }}|{{ regexReplaceAllLiteral "o" .user "$1" }}|{{ regexReplaceAll "x*" "aéb" "-" }}'
    B: '{{ regexSplit " +" .words -1 | toJson }} {{ regexSplit "" "abc" 2 }} {{ regexQuoteMeta .password }}'
arithmetic:
  data: {A: '{{ add 1 "2" 3 }} {{ add1 .port }} {{ sub 1 5 }} {{ mul 2 3 4 }} {{ div -7 2 }} {{ mod -7 2 }} {{ max 1 9 3 }} {{ min 4 2 }}'}
conversions: {data: {A: '{{ int .port }} {{ int64 "010" }} {{ atoi "010" }} {{ toDecimal "0755" }} {{ float64 "1.50" }} {{ int 2.9 }} {{ toString 5 }}'}}
rounding: {data: {A: '{{ floor 1.7 }} {{ ceil "1.2" }} {{ round 1.2345 2 }} {{ maxf 1 2.5 }} {{ minf 1 2.5 }}'}}
sequences: {data: {A: "{{ until 3 }} {{ untilStep 9 0 -4 }} {{ seq 3 }}|{{ seq 2 -1 }}|{{ seq 0 5 10 }}"}}

encodings: {data: {A: '{{ b64enc .unicode }} {{ b32enc .unicode }} {{ "MFRGG===" | b32dec }} {{ "00ff41" | hexdec }}', B: "{{ b64dec .binary }}"}}
hashes: {data: {A: "{{ sha1sum .unicode }} {{ sha256sum .empty }} {{ sha512sum .user }} {{ adler32sum .words }}"}}
json:
  data:
    A: "{{ fromJson .config | toJson }}"
    B: "{{ fromJson .config | toPrettyJson }}"
    C: '{{ dict "p" .password "u" .unicode | toRawJson }} {{ toJson .password }}'
    D: "{{ (fromJson .config).id }} {{ (fromJson .config).ratio }} {{ (fromJson .config).db.port }}"
to-yaml:
  data:
    A: "{{ fromJson .config | toYaml }}"
    B: '{{ dict "a" "yes" "b" "010" "c" "" "d" "x\ny\n" "e" .password "f" .unicode "g" (list) "h" "a: b" "i" "null" "k10" 1 "k9" 1.5 | toYaml }}'
    C: '{{ dict "long" (repeat 6 (print .words " ")) "plain" (repeat 6 .words) | toYaml }}'
from-yaml: {data: {A: "{{ fromYaml .yaml | toJson }}", B: "{{ (fromYaml .yaml).db.port }} {{ (fromYaml .yaml).enabled }}"}}
url-parts: {data: {A: "{{ urlParse .url | toJson }}", B: '{{ urlParse "mailto:a@b.example" | toJson }}'}}
url-joined:
  data:
    A: "{{ urlParse .url | urlJoin }}"
    B: '{{ urlJoin (dict "scheme" "https" "host" "a.example" "path" "b c/é" "query" "x=1" "fragment" "f g") }}'
paths: {data: {A: '{{ range list "/a/b/../c.tar.gz" "a//b/" "" "/" }}{{ base . }} {{ dir . }} {{ clean . }} {{ ext . }} {{ isAbs . }};{{ end }}'}}

tls-from-pfx:
  random: true
  type: kubernetes.io/tls
  data: {tls.crt: "{{ .pfx | b64dec | pkcs12cert }}", tls.key: "{{ .pfx | b64dec | pkcs12key }}"}
pfx-with-password:
  random: true
  data: {A: "{{ .locked | b64dec | pkcs12certPass .user }}", B: "{{ .locked | b64dec | pkcs12keyPass .user }}"}
filter-pem: {random: true, data: {A: '{{ filterPEM "certificate" .pem }}', B: '{{ filterPEM "PRIVATE KEY" .pem }}'}}
filter-chain:
  random: true
  data:
    A: '{{ filterPEM "CERTIFICATE" .pem | filterCertChain "leaf" }}'
    B: '{{ filterPEM "CERTIFICATE" .pem | filterCertChain "intermediate" }}'
    C: '{{ filterPEM "CERTIFICATE" .pem | filterCertChain "root" }}'
subject-names: {data: {A: '{{ filterPEM "CERTIFICATE" .pem | certSANs | join "," }}'}}
jwk: {random: true, data: {A: "{{ jwkPublicKeyPem .jwk }}", B: "{{ jwkPrivateKeyPem .privateJwk }}"}}
decrypt: {data: {A: '{{ rsaDecrypt "RSA-OAEP" "SHA256" (b64dec .sealed) (filterPEM "PRIVATE KEY" .pem) }}'}}
keystore-read-back:
  random: true
  data:
    A: '{{ fullPemToPkcs12Pass (filterPEM "CERTIFICATE" .pem) (filterPEM "PRIVATE KEY" .pem) "pw" | b64dec | pkcs12certPass "pw" }}'
    B: '{{ pemToPkcs12 (filterPEM "CERTIFICATE" .pem) (filterPEM "PRIVATE KEY" .pem) | b64dec | pkcs12cert }}'
salted:
  random: true
  salted: [auth, hash, trust.p12]
  data:
    auth: '{{ htpasswd .user .password "bcrypt" }}'
    hash: "{{ bcrypt .password }}"
    trust.p12: '{{ pemTruststoreToPKCS12Pass (filterPEM "CERTIFICATE" .pem) "pw" | b64dec }}'
    plain: "{{ .user }}"
