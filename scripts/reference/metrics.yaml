# What docs/reference/metrics.md says beyond the declarations in metrics/*.cc and the alerts' summaries. Labels are
# here because the code gives them where it records a value; test_monitoring_dashboard.py compares them with what
# kvsync serves. A note is Markdown, and follows the help text or the summary.
metrics:
  From the controller:
    kvsync_leader:
      note: See [Availability](../explanation/availability.md).
    kvsync_resource_ready:
      labels: &resource [kind, namespace, name]
      note: A SecretProviderClass is included while kvsync writes its `secretObjects`.
    kvsync_resource_failure:
      labels: [kind, namespace, name, reason]
    kvsync_resource_suspended_timestamp_seconds:
      labels: *resource
    kvsync_outdated_workloads:
      labels: [namespace, workload, object]
      note: >-
        It covers pods whose environment variables date from before the object's last delivery. A scrape prompts the
        controller to list pods: every 5 seconds after a rotation, slowing to every 10 minutes, until no pod is
        outdated. The chart does not let the controller list pods if `providerClasses.syncSecrets` is `false`.
    kvsync_last_success_timestamp_seconds:
      labels: *resource
      note: >-
        An age of up to the resource's `refreshInterval` is normal. After a change of leader, the series is absent
        until the resource matches again.
    kvsync_object_expiry_timestamp_seconds:
      labels: [vault, object, kind, namespace, name]
      note: >-
        The value is the earlier of the object's expiry date and its certificate's. There is a series for each resource
        and each namespace that the resource delivers to. Objects that are named only by a volume's
        SecretProviderClass or by a FlexVolume are not covered.
    kvsync_sync_duration_seconds:
      labels: [result]
      note: Pushes are included. Polls that find nothing new, and retries that fail in the same way, are not.
    kvsync_propagation_seconds: {}
    kvsync_restarts_total:
      labels: [kind]
    kvsync_rollouts_in_progress: {}
    kvsync_refused_lists_total:
      labels: [namespace]
      note: The label is empty for a list across the whole cluster.
    kvsync_event_queue_up:
      labels: *resource
      note: See [Refresh on events](../how-to/events.md).
    kvsync_event_notices_total:
      labels: [result]
      note: "`result` is `accepted`, `ignored` or `malformed`."
  From node agents and `kvsync mount`:
    kvsync_mount_duration_seconds:
      labels: [backend, result]
      note: "`backend` is `csi`, `flexvolume` or `directory`. `result` can also be `cancelled`."
    kvsync_volumes: {}
  From every process:
    kvsync_vault_requests_total:
      labels: [vault, operation, code]
      note: >-
        `vault` is the host name. `operation` is `get`, `list`, `set`, `update` or `delete`. `code` is the HTTP status,
        or `none` if there was no reply.
    kvsync_vault_request_duration_seconds: {}
    kvsync_vault_budget_requests:
      labels: [vault]
      note: Each process has its own budget.
    kvsync_token_requests_total:
      labels: [credential, result]
      note: "`credential` is the kind of `auth`, or `nmi` for pod identity."
    kvsync_queue_depth:
      labels: [queue]
      note: "`queue` is `vault` or, in the controller, `kubernetes`."
    kvsync_cached_objects: {}
    kvsync_build_info:
      labels: [version]
    process_resident_memory_bytes: {}
    process_cpu_seconds_total: {}
    process_open_fds: {}
    process_threads: {}

alerts:
  KvsyncReleaseMissing: This applies when you run several releases, such as shards.
  KvsyncSecretStale: The alert ends a day after a change of leader, because the new leader does not know the last match.
  KvsyncVaultThrottled: The vault is answering with HTTP 429.
  KvsyncBacklog: The queue holds over 100 items.
