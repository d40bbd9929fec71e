# For `promtool test rules`. Samples are a minute apart. Series beside the one that fires are near misses.
rule_files: [../../metrics/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a restart of the controller is silent, and node agents do not stand in for it
    interval: 1m
    input_series:
      - {series: 'kvsync_leader{instance="a"}', values: 1x5 stale}
      - {series: 'kvsync_leader{instance="b"}', values: _x9 0x5 stale}
      - {series: 'kvsync_queue_depth{instance="node", queue="vault"}', values: 0x25}
    alert_rule_test:
      - {eval_time: 8m, alertname: KvsyncNoController}
      - {eval_time: 19m, alertname: KvsyncNoController}
      - eval_time: 21m
        alertname: KvsyncNoController
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              reason: NoController
              runbook_url: docs/runbook.md#kvsyncnocontroller
              summary: No kvsync controller answers, so Secrets may be neither created nor updated.

  - name: a standby and a failover are silent, and another shard's leader does not stand in
    interval: 1m
    input_series:
      - {series: 'kvsync_leader{job="kvsync", instance="a"}', values: 1x4 0x15}
      - {series: 'kvsync_leader{job="kvsync", instance="b"}', values: 0x5 1x4 0x9}
      - {series: 'kvsync_leader{job="kvsync-shard", instance="c"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: KvsyncNoLeader}
      - {eval_time: 5m, alertname: KvsyncNoLeader}
      - {eval_time: 12m, alertname: KvsyncNoLeader}
      - eval_time: 14m
        alertname: KvsyncNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: kvsync}
            exp_annotations:
              reason: NoLeader
              runbook_url: docs/runbook.md#kvsyncnoleader
              summary: No controller of kvsync holds the Lease, so Secrets are neither created nor updated.

  - name: a shard's restart is silent, and its absence is not hidden by another shard
    interval: 1m
    input_series:
      - {series: 'kvsync_leader{job="kvsync", instance="a"}', values: 1x25 stale}
      - {series: 'kvsync_leader{job="kvsync-blue", instance="b"}', values: 1x5 stale}
      - {series: 'kvsync_leader{job="kvsync-blue", instance="c"}', values: _x9 0x5 stale}
    alert_rule_test:
      - {eval_time: 8m, alertname: KvsyncReleaseMissing}
      - {eval_time: 19m, alertname: KvsyncReleaseMissing}
      - eval_time: 21m
        alertname: KvsyncReleaseMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: kvsync-blue}
            exp_annotations:
              reason: NoController
              runbook_url: docs/runbook.md#kvsyncreleasemissing
              summary: No controller of kvsync-blue answers, though another release's does.
      - {eval_time: 40m, alertname: KvsyncReleaseMissing} # KvsyncNoController covers that.

  - name: a revoked role counts, and the refusals of a starting API server do not
    interval: 1m
    input_series:
      - {series: 'kvsync_refused_lists_total{job="kvsync", namespace="shop"}', values: 0+20x20}
      - {series: 'kvsync_refused_lists_total{job="kvsync"}', values: 0 3x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: KvsyncListRefused}
      - eval_time: 12m
        alertname: KvsyncListRefused
        exp_alerts:
          - exp_labels: {severity: critical, job: kvsync, namespace: shop}
            exp_annotations:
              reason: Forbidden
              runbook_url: docs/runbook.md#kvsynclistrefused
              summary: kvsync may not list shop, so it misses changes there.

  - name: a target that never answered counts, and other programs do not
    interval: 1m
    input_series:
      - {series: 'kvsync_build_info{job="kvsync-node", instance="a", version="1"}', values: 1x20}
      - {series: 'up{job="kvsync-node", instance="a"}', values: 1x20}
      - {series: 'up{job="kvsync-node", instance="b"}', values: 0x20}
      - {series: 'up{job="shop", instance="c"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: KvsyncDown}
      - eval_time: 11m
        alertname: KvsyncDown
        exp_alerts:
          - exp_labels: {severity: warning, job: kvsync-node, instance: b}
            exp_annotations:
              reason: ScrapeFailed
              runbook_url: docs/runbook.md#kvsyncdown
              summary: kvsync-node at b does not answer scrapes.

  - name: a failure outlasts a restart, and ends with recovery
    interval: 1m
    input_series:
      - series: kvsync_resource_ready{instance="a", kind="KeyVaultSecret", namespace="shop", name="env"}
        values: 0x9 stale
      - series: kvsync_resource_ready{instance="b", kind="KeyVaultSecret", namespace="shop", name="env"}
        values: _x11 0x8 1x10
      - series: kvsync_resource_ready{instance="b", kind="ClusterKeyVault", name="platform"}
        values: 0x19 stale
      - series: kvsync_resource_ready{instance="b", kind="KeyVaultSecret", namespace="shop", name="blip"}
        values: 0x9 1x20
      - series: kvsync_resource_failure{kind="KeyVaultSecret", namespace="shop", name="env", reason="Throttled"}
        values: 1x9 stale
      - series: kvsync_resource_failure{kind="KeyVaultSecret", namespace="shop", name="env", reason="AccessDenied"}
        values: _x11 1x8
      - series: kvsync_resource_failure{kind="ClusterKeyVault", name="platform", reason="CredentialRejected"}
        values: 1x19
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncResourceNotReady}
      - eval_time: 16m
        alertname: KvsyncResourceNotReady
        exp_alerts:
          - exp_labels: {severity: warning, kind: KeyVaultSecret, namespace: shop, name: env}
            exp_annotations:
              reason: AccessDenied
              runbook_url: docs/runbook.md#kvsyncresourcenotready
              summary: KeyVaultSecret shop/env is not ready.
          - exp_labels: {severity: warning, kind: ClusterKeyVault, name: platform}
            exp_annotations:
              reason: CredentialRejected
              runbook_url: docs/runbook.md#kvsyncresourcenotready
              summary: ClusterKeyVault platform is not ready.
      - {eval_time: 24m, alertname: KvsyncResourceNotReady}

  - name: stale means failing and old, even when a restarted controller does not know how old
    interval: 1m
    input_series:
      - series: kvsync_last_success_timestamp_seconds{instance="a", kind="KeyVaultSecret", namespace="shop", name="env"}
        values: 0x29 stale
      - series: kvsync_resource_ready{instance="a", kind="KeyVaultSecret", namespace="shop", name="env"}
        values: 0x29 stale
      - series: kvsync_resource_ready{instance="b", kind="KeyVaultSecret", namespace="shop", name="env"}
        values: _x30 0x60
      - series: kvsync_last_success_timestamp_seconds{instance="b", kind="KeyVaultSecret", namespace="shop", name="daily"}
        values: 0x90
      - series: kvsync_resource_ready{instance="b", kind="KeyVaultSecret", namespace="shop", name="daily"}
        values: 1x90
      - series: kvsync_last_success_timestamp_seconds{instance="b", kind="KeyVault", namespace="shop", name="shop"}
        values: 0x90
      - series: kvsync_resource_ready{instance="b", kind="KeyVault", namespace="shop", name="shop"}
        values: 0x90
    alert_rule_test:
      - {eval_time: 74m, alertname: KvsyncSecretStale}
      - eval_time: 77m
        alertname: KvsyncSecretStale
        exp_alerts:
          - exp_labels: {severity: critical, kind: KeyVaultSecret, namespace: shop, name: env}
            exp_annotations:
              reason: NotReady
              runbook_url: docs/runbook.md#kvsyncsecretstale
              summary: KeyVaultSecret shop/env is failing, and has not matched its vault for over an hour.

  - name: a suspension counts once it is a week old, and until it ends
    interval: 1m
    input_series:
      - series: kvsync_resource_suspended_timestamp_seconds{kind="KeyVaultSecret", namespace="shop", name="env"}
        values: -604200x19 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: KvsyncResourceSuspended}
      - eval_time: 11m
        alertname: KvsyncResourceSuspended
        exp_alerts:
          - exp_labels: {severity: warning, kind: KeyVaultSecret, namespace: shop, name: env}
            exp_annotations:
              reason: Suspended
              runbook_url: docs/runbook.md#kvsyncresourcesuspended
              summary: KeyVaultSecret shop/env has been suspended for over a week, and takes no new version.
      - {eval_time: 24m, alertname: KvsyncResourceSuspended}

  - name: an object is about to expire, expires, and is renewed
    interval: 1m
    input_series:
      - {series: 'kvsync_object_expiry_timestamp_seconds{vault="shop", object="cert", kind="KeyVaultSecret", namespace="web", name="tls"}', values: 1200x24 9000000x10}
      - {series: 'kvsync_object_expiry_timestamp_seconds{vault="shop", object="in-15-days"}', values: 1296000x35}
    alert_rule_test:
      - eval_time: 16m
        alertname: KvsyncObjectExpiresSoon
        exp_alerts:
          - exp_labels: {severity: warning, vault: shop, object: cert, kind: KeyVaultSecret, namespace: web, name: tls}
            exp_annotations:
              reason: ExpiringSoon
              runbook_url: docs/runbook.md#kvsyncobjectexpiressoon
              summary: cert in shop expires within 14 days. KeyVaultSecret tls delivers it to web.
      - {eval_time: 16m, alertname: KvsyncObjectExpired}
      - {eval_time: 21m, alertname: KvsyncObjectExpiresSoon}
      - eval_time: 21m
        alertname: KvsyncObjectExpired
        exp_alerts:
          - exp_labels: {severity: critical, vault: shop, object: cert, kind: KeyVaultSecret, namespace: web, name: tls}
            exp_annotations:
              reason: Expired
              runbook_url: docs/runbook.md#kvsyncobjectexpired
              summary: "cert in shop has expired. KeyVaultSecret tls still delivers it to web."
      - {eval_time: 26m, alertname: KvsyncObjectExpired}

  - name: mounts that keep failing count, and one failure does not
    interval: 1m
    input_series:
      - {series: 'kvsync_mount_duration_seconds_count{backend="csi", result="AccessDenied"}', values: 1+1x20}
      - {series: 'kvsync_mount_duration_seconds_count{backend="csi", result="Throttled"}', values: 1 2x20}
      - {series: 'kvsync_mount_duration_seconds_count{backend="csi", result="success"}', values: 0+5x20}
      - {series: 'kvsync_mount_duration_seconds_count{backend="csi", result="cancelled"}', values: 0+5x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncMountsFailing}
      - eval_time: 17m
        alertname: KvsyncMountsFailing
        exp_alerts:
          - exp_labels: {severity: warning, backend: csi, result: AccessDenied}
            exp_annotations:
              reason: AccessDenied
              runbook_url: docs/runbook.md#kvsyncmountsfailing
              summary: "csi mounts keep failing with AccessDenied, so pods cannot start."

  - name: a fifth of mounts being slow counts, and a twentieth or none at all does not
    interval: 1m
    input_series:
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="csi", result="success", le="10"}', values: 0+16x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="csi", result="success", le="30"}', values: 0+20x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="csi", result="success", le="+Inf"}', values: 0+20x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="flexvolume", result="success", le="10"}', values: 0+19x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="flexvolume", result="success", le="30"}', values: 0+20x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="flexvolume", result="success", le="+Inf"}', values: 0+20x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="directory", result="success", le="30"}', values: 0x20}
      - {series: 'kvsync_mount_duration_seconds_bucket{backend="directory", result="success", le="+Inf"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncMountsSlow}
      - eval_time: 17m
        alertname: KvsyncMountsSlow
        exp_alerts:
          - exp_labels: {severity: warning, backend: csi}
            exp_annotations:
              reason: SlowMounts
              runbook_url: docs/runbook.md#kvsyncmountsslow
              summary: Over a tenth of csi mounts take more than 10 seconds.

  - name: a new federation that takes minutes to work is silent
    interval: 1m
    input_series:
      - series: kvsync_token_requests_total{job="kvsync-node", credential="clientSecret", result="CredentialRejected"}
        values: 0+2x20
      - series: kvsync_token_requests_total{job="kvsync", credential="workloadIdentity", result="IdentityNotReady"}
        values: 0+2x5 10x15
      - series: kvsync_token_requests_total{job="kvsync", credential="workloadIdentity", result="success"}
        values: 0+1x20
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncSignInFailing}
      - eval_time: 17m
        alertname: KvsyncSignInFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: kvsync-node, credential: clientSecret, result: CredentialRejected}
            exp_annotations:
              reason: CredentialRejected
              runbook_url: docs/runbook.md#kvsyncsigninfailing
              summary: clientSecret sign-ins of kvsync-node keep failing with CredentialRejected.

  - name: each vault is judged by its own replies, from all processes together
    interval: 1m
    input_series:
      - {series: 'kvsync_vault_requests_total{vault="broken", code="200"}', values: 0+70x20}
      - {series: 'kvsync_vault_requests_total{vault="broken", code="503"}', values: 0+15x20}
      - {series: 'kvsync_vault_requests_total{vault="broken", code="none"}', values: 0+15x20}
      - {series: 'kvsync_vault_requests_total{vault="busy", instance="a", code="200"}', values: 0+7000x20}
      - {series: 'kvsync_vault_requests_total{vault="busy", instance="b", code="200"}', values: 0+7000x20}
      - {series: 'kvsync_vault_requests_total{vault="busy", instance="b", code="429"}', values: 0+3x20}
      - {series: 'kvsync_vault_requests_total{vault="sound", code="200"}', values: 0+5000x20}
      - {series: 'kvsync_vault_requests_total{vault="sound", code="404"}', values: 0+5000x20}
      - {series: 'kvsync_vault_requests_total{vault="sound", code="none"}', values: 0+100x20}
      - {series: 'kvsync_vault_requests_total{vault="sound", code="429"}', values: 0 50x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: KvsyncVaultUnreachable}
      - {eval_time: 9m, alertname: KvsyncVaultThrottled}
      - {eval_time: 14m, alertname: KvsyncVaultNearLimit}
      - eval_time: 20m
        alertname: KvsyncVaultUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, vault: broken}
            exp_annotations:
              reason: VaultUnreachable
              runbook_url: docs/runbook.md#kvsyncvaultunreachable
              summary: Over a quarter of the requests to broken get no reply or a server error.
      - eval_time: 20m
        alertname: KvsyncVaultThrottled
        exp_alerts:
          - exp_labels: {severity: warning, vault: busy}
            exp_annotations:
              reason: Throttled
              runbook_url: docs/runbook.md#kvsyncvaultthrottled
              summary: busy keeps throttling kvsync.
      - eval_time: 20m
        alertname: KvsyncVaultNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, vault: busy}
            exp_annotations:
              reason: NearRequestLimit
              runbook_url: docs/runbook.md#kvsyncvaultnearlimit
              summary: "kvsync uses over half of the 4,000 requests in 10 seconds that busy allows."

  - name: the burst at a start is no backlog
    interval: 1m
    input_series:
      - {series: 'kvsync_queue_depth{instance="a", queue="vault"}', values: 150x20}
      - {series: 'kvsync_queue_depth{instance="a", queue="kubernetes"}', values: 5000x3 20x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncBacklog}
      - eval_time: 16m
        alertname: KvsyncBacklog
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, queue: vault}
            exp_annotations:
              reason: Backlog
              runbook_url: docs/runbook.md#kvsyncbacklog
              summary: Work keeps waiting in the vault queue of a.

  - name: one event queue is down
    interval: 1m
    input_series:
      - {series: 'kvsync_event_queue_up{kind="KeyVault", namespace="shop", name="down"}', values: 0x20}
      - {series: 'kvsync_event_queue_up{kind="KeyVault", namespace="shop", name="up"}', values: 0x5 1x15}
    alert_rule_test:
      - {eval_time: 14m, alertname: KvsyncEventQueueDown}
      - eval_time: 16m
        alertname: KvsyncEventQueueDown
        exp_alerts:
          - exp_labels: {severity: warning, kind: KeyVault, namespace: shop, name: down}
            exp_annotations:
              reason: EventQueueFailed
              runbook_url: docs/runbook.md#kvsynceventqueuedown
              summary: "The event queue of shop/down cannot be read or gets no events, so changes wait for the next poll."
