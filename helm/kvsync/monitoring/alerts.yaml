# Prometheus alert rules for kvsync. docs/runbook.md says what to do about each, and runbook_url names the entry.
#
# Only the leader reports on resources, and a new one is another instance. Rules on those gauges drop the instance
# and look back three minutes, so that a failover does not reset their clocks.
groups:
  - name: kvsync
    rules:
      - alert: KvsyncNoController
        expr: absent(sum(kvsync_leader))
        for: 5m
        labels: {severity: critical}
        annotations:
          reason: NoController
          runbook_url: docs/runbook.md#kvsyncnocontroller
          summary: No kvsync controller answers, so Secrets may be neither created nor updated.

      # Each shard is a job of its own.
      - alert: KvsyncNoLeader
        expr: max by (namespace, job) (kvsync_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          reason: NoLeader
          runbook_url: docs/runbook.md#kvsyncnoleader
          summary: "No controller of {{ $labels.job }} holds the Lease, so Secrets are neither created nor updated."

      - alert: KvsyncReleaseMissing
        expr: >-
          (max by (namespace, job) (last_over_time(kvsync_leader[1d])) unless max by (namespace, job) (kvsync_leader))
          and on () kvsync_leader
        for: 5m
        labels: {severity: critical}
        annotations:
          reason: NoController
          runbook_url: docs/runbook.md#kvsyncreleasemissing
          summary: "No controller of {{ $labels.job }} answers, though another release's does."

      - alert: KvsyncListRefused
        expr: sum by (namespace, job) (rate(kvsync_refused_lists_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          reason: Forbidden
          runbook_url: docs/runbook.md#kvsynclistrefused
          summary: "{{ $labels.job }} may not list {{ or $labels.namespace `the cluster` }}, so it misses changes there."

      - alert: KvsyncDown
        expr: up == 0 and on (namespace, job) last_over_time(kvsync_build_info[1d])
        for: 10m
        labels: {severity: warning}
        annotations:
          reason: ScrapeFailed
          runbook_url: docs/runbook.md#kvsyncdown
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer scrapes."

      # The reason is looked up, since as a label it would restart the clock whenever it changes.
      - alert: KvsyncResourceNotReady
        expr: min by (kind, namespace, name) (last_over_time(kvsync_resource_ready[3m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: >-
            {{ with printf "kvsync_resource_failure{kind=%q, namespace=%q, name=%q}" $labels.kind $labels.namespace
            $labels.name | query }}{{ . | first | label "reason" }}{{ else }}NotReady{{ end }}
          runbook_url: docs/runbook.md#kvsyncresourcenotready
          summary: "{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} is not ready."

      # Age alone is no fault, since a refreshInterval may be long. A restarted controller does not know the last
      # success of what is failing, so its predecessor's is used.
      - alert: KvsyncSecretStale
        expr: |
          time() - max by (kind, namespace, name) (
            last_over_time(kvsync_last_success_timestamp_seconds{kind!~".*KeyVault"}[1d])
          ) > 3600
          and min by (kind, namespace, name) (last_over_time(kvsync_resource_ready[3m])) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          reason: >-
            {{ with printf "kvsync_resource_failure{kind=%q, namespace=%q, name=%q}" $labels.kind $labels.namespace
            $labels.name | query }}{{ . | first | label "reason" }}{{ else }}NotReady{{ end }}
          runbook_url: docs/runbook.md#kvsyncsecretstale
          summary: >-
            {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} is failing, and has
            not matched its vault for over an hour.

      - alert: KvsyncResourceSuspended
        expr: |
          time() - min by (kind, namespace, name) (last_over_time(kvsync_resource_suspended_timestamp_seconds[3m]))
          > 7 * 86400
        labels: {severity: warning}
        annotations:
          reason: Suspended
          runbook_url: docs/runbook.md#kvsyncresourcesuspended
          summary: >-
            {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} has been suspended
            for over a week, and takes no new version.

      - alert: KvsyncObjectExpiresSoon
        expr: |
          min by (vault, object, kind, namespace, name) (last_over_time(kvsync_object_expiry_timestamp_seconds[3m]))
          - time() > 0 < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: ExpiringSoon
          runbook_url: docs/runbook.md#kvsyncobjectexpiressoon
          summary: >-
            {{ $labels.object }} in {{ $labels.vault }} expires within 14 days. {{ $labels.kind }} {{ $labels.name }}
            delivers it to {{ $labels.namespace }}.

      - alert: KvsyncObjectExpired
        expr: |
          min by (vault, object, kind, namespace, name) (last_over_time(kvsync_object_expiry_timestamp_seconds[3m]))
          - time() <= 0
        labels: {severity: critical}
        annotations:
          reason: Expired
          runbook_url: docs/runbook.md#kvsyncobjectexpired
          summary: >-
            {{ $labels.object }} in {{ $labels.vault }} has expired. {{ $labels.kind }} {{ $labels.name }} still
            delivers it to {{ $labels.namespace }}.

      - alert: KvsyncMountsFailing
        expr: |
          sum by (backend, result) (rate(kvsync_mount_duration_seconds_count{result!~"success|cancelled"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: "{{ $labels.result }}"
          runbook_url: docs/runbook.md#kvsyncmountsfailing
          summary: "{{ $labels.backend }} mounts keep failing with {{ $labels.result }}, so pods cannot start."

      - alert: KvsyncMountsSlow
        expr: |
          histogram_quantile(0.9,
            sum by (backend, le) (rate(kvsync_mount_duration_seconds_bucket{result="success"}[10m]))
          ) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: SlowMounts
          runbook_url: docs/runbook.md#kvsyncmountsslow
          summary: "Over a tenth of {{ $labels.backend }} mounts take more than 10 seconds."

      - alert: KvsyncSignInFailing
        expr: sum by (job, credential, result) (rate(kvsync_token_requests_total{result!="success"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: "{{ $labels.result }}"
          runbook_url: docs/runbook.md#kvsyncsigninfailing
          summary: "{{ $labels.credential }} sign-ins of {{ $labels.job }} keep failing with {{ $labels.result }}."

      - alert: KvsyncVaultUnreachable
        expr: |
          sum by (vault) (rate(kvsync_vault_requests_total{code=~"none|5.."}[5m]))
          / sum by (vault) (rate(kvsync_vault_requests_total[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          reason: VaultUnreachable
          runbook_url: docs/runbook.md#kvsyncvaultunreachable
          summary: "Over a quarter of the requests to {{ $labels.vault }} get no reply or a server error."

      - alert: KvsyncVaultThrottled
        expr: sum by (vault) (rate(kvsync_vault_requests_total{code="429"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          reason: Throttled
          runbook_url: docs/runbook.md#kvsyncvaultthrottled
          summary: "{{ $labels.vault }} keeps throttling kvsync."

      - alert: KvsyncVaultNearLimit
        expr: 10 * sum by (vault) (rate(kvsync_vault_requests_total[5m])) > 2000
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: NearRequestLimit
          runbook_url: docs/runbook.md#kvsyncvaultnearlimit
          summary: "kvsync uses over half of the 4,000 requests in 10 seconds that {{ $labels.vault }} allows."

      - alert: KvsyncBacklog
        expr: kvsync_queue_depth > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: Backlog
          runbook_url: docs/runbook.md#kvsyncbacklog
          summary: "Work keeps waiting in the {{ $labels.queue }} queue of {{ $labels.instance }}."

      - alert: KvsyncEventQueueDown
        expr: min by (kind, namespace, name) (last_over_time(kvsync_event_queue_up[3m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          reason: EventQueueFailed
          runbook_url: docs/runbook.md#kvsynceventqueuedown
          summary: >-
            The event queue of {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} cannot be read or gets no
            events, so changes wait for the next poll.
