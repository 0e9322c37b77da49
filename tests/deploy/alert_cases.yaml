# For `promtool test rules`. Each case has a healthy series beside the one that must fire.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="slow",le="0.1"}', values: 0+90x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="slow",le="0.5"}', values: 0+100x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="slow",le="+Inf"}', values: 0+100x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="quick",le="0.1"}', values: 0+100x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="quick",le="+Inf"}', values: 0+100x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="bind.podfit.io",le="0.1"}', values: 0+50x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="bind.podfit.io",le="0.5"}', values: 0+100x30}
      - {series: 'podfit_webhook_admission_duration_seconds_bucket{name="bind.podfit.io",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: PodfitSlowAdmissions}
      - eval_time: 15m
        alertname: PodfitSlowAdmissions
        exp_alerts:
          - exp_labels: {severity: warning, name: slow}
            exp_annotations:
              summary: slow takes over 100 ms for one request in a hundred.
              description: The API server waits for podfit. Look for CPU throttling, or add replicas.

  - interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="mutate.podfit.io"}', values: 0+1x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="validate.podfit.io"}', values: 7x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: PodfitFailingOpen
        exp_alerts: &failing-open
          - exp_labels: {severity: warning, name: mutate.podfit.io}
            exp_annotations:
              summary: The API server got no answer from mutate.podfit.io, and went on without it.
              description: Check that podfit is ready, and that the API server can reach its pods on ports.https.

  - interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_rejection_count{name="mutate.podfit.io",error_type="calling_webhook_error"}'
        values: 0+1x30
      - series: 'apiserver_admission_webhook_rejection_count{name="validate.podfit.io",error_type="no_error"}'
        values: 0+1x30
    alert_rule_test:
      - eval_time: 5m
        alertname: PodfitCallsFailing
        exp_alerts: &calls-failing
          - exp_labels: {severity: critical, name: mutate.podfit.io}
            exp_annotations:
              summary: The API server cannot use mutate.podfit.io, and refuses pods.
              description: Bring podfit back, or set webhooks.enabled=false in its chart to let pods through.

  - interval: 1m
    input_series:
      - {series: 'podfit_certificate_expiration_timestamp_seconds{certificate="serving"}', values: 86400x30}
      - {series: 'podfit_certificate_expiration_timestamp_seconds{certificate="ca"}', values: 2592000x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: PodfitCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, certificate: serving}
            exp_annotations:
              summary: podfit's serving certificate expires within a week.
              description: It should have been renewed by now. podfit's log says what stops that.

  - interval: 1m
    input_series:
      - {series: podfit_policy_valid, values: 1x10 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: PodfitPolicyInvalid}
      - eval_time: 15m
        alertname: PodfitPolicyInvalid
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The ConfigMap podfit-policy is invalid or missing.
              description: Running replicas keep the last good settings; new ones only audit. Run `podfit policy`.

  - interval: 1m
    input_series:
      - {series: 'podfit_watch_last_confirmed_timestamp_seconds{resource="nodes"}', values: 0x30}
      - {series: 'podfit_watch_last_confirmed_timestamp_seconds{resource="namespaces"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 3m, alertname: PodfitCacheStale}
      - eval_time: 4m
        alertname: PodfitCacheStale
        exp_alerts:
          - exp_labels: {severity: warning, resource: nodes}
            exp_annotations:
              summary: podfit cannot confirm its copy of nodes.
              description: With stale nodes it only warns. podfit's log names the cause.

  - interval: 1m
    input_series:
      - {series: 'podfit_bindings_total{outcome="resized"}', values: 0+50x30}
      - {series: 'podfit_bindings_total{outcome="failed"}', values: 0x10 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: PodfitBindingsFailing}
      - {eval_time: 30m, alertname: PodfitBindingsFailing}
      - eval_time: 12m
        alertname: PodfitBindingsFailing
        exp_alerts: &bindings-failing
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Pods were bound without getting the memory limit for their own node.
              description: podfit's log names each pod and the cause. Run `podfit fix`.

  - interval: 1m
    input_series:
      - {series: 'podfit_build_info', values: 1x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: PodfitDown}
      - eval_time: 20m
        alertname: PodfitDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Prometheus finds no replica of podfit.
              description: If none runs, new pods are neither sized nor checked.

  - interval: 1m
    input_series:
      - {series: 'podfit_certificate_errors_total', values: 0 2x19 3+1x30}
    alert_rule_test:
      - {eval_time: 17m, alertname: PodfitCertificateErrors}
      - eval_time: 40m
        alertname: PodfitCertificateErrors
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: podfit keeps failing to update its certificate or its webhook configurations.
              description: The API server may stop trusting podfit. podfit's log names the cause.

  - interval: 1m
    input_series:
      - {series: 'podfit_head_room_nodes{measured="true"}', values: 9x30}
      - {series: 'podfit_head_room_nodes{measured="false"}', values: 0x10 1x19}
      - {series: 'podfit_head_room_paused', values: 0x10 1x19}
      - {series: 'podfit_head_room_writes_total{result="ok"}', values: 0+9x30}
      - {series: 'podfit_head_room_writes_total{result="error"}', values: 3x30}
      - {series: 'up{job="podfit-head-room"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: PodfitHeadRoomUnmeasured}
      - {eval_time: 10m, alertname: PodfitHeadRoomStuck}
      - eval_time: 20m
        alertname: PodfitHeadRoomUnmeasured
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some nodes have had no memory sample for 3 minutes, and offer no more head room.
              description: Pods that ask for head room may wait. Check metrics-server with `kubectl top nodes`.
      - eval_time: 20m
        alertname: PodfitHeadRoomStuck
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The nodes' offers of head room are not being kept up to date.
              description: Pods may start on full nodes, or wait beside free ones. See the controller's log.

  - name: one step of a counter, as from one burst or a stall
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="mutate.podfit.io"}', values: 7x20 8x30}
      - series: 'apiserver_admission_webhook_rejection_count{name="mutate.podfit.io",error_type="calling_webhook_error"}'
        values: 7x20 8x30
    alert_rule_test:
      - {eval_time: 20m, alertname: PodfitFailingOpen}
      - {eval_time: 20m, alertname: PodfitCallsFailing}
      - {eval_time: 21m, alertname: PodfitFailingOpen, exp_alerts: *failing-open}
      - {eval_time: 21m, alertname: PodfitCallsFailing, exp_alerts: *calls-failing}
      - {eval_time: 40m, alertname: PodfitFailingOpen}

  - name: a series that is first scraped above 0, as after a short outage
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="mutate.podfit.io"}', values: _x20 18x30}
      - series: 'apiserver_admission_webhook_rejection_count{name="mutate.podfit.io",error_type="calling_webhook_error"}'
        values: _x20 18x30
      - {series: 'podfit_bindings_total{outcome="failed"}', values: _x20 18x30}
    alert_rule_test:
      - {eval_time: 21m, alertname: PodfitFailingOpen, exp_alerts: *failing-open}
      - {eval_time: 21m, alertname: PodfitCallsFailing, exp_alerts: *calls-failing}
      - {eval_time: 21m, alertname: PodfitBindingsFailing, exp_alerts: *bindings-failing}
      - {eval_time: 40m, alertname: PodfitFailingOpen}
      - {eval_time: 40m, alertname: PodfitBindingsFailing}

  - name: missed bindings that the controller repairs wake nobody
    interval: 1m
    input_series:
      - {series: 'podfit_bindings_total{outcome="failed"}', values: 0x10 40x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="bind.podfit.io"}', values: _x10 40x30}
      - {series: 'podfit_containers{mode="enforce",state="resizable"}', values: 0x10 40 0x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: PodfitBindingsFailing}
      - {eval_time: 12m, alertname: PodfitFailingOpen}
      - {eval_time: 11m, alertname: PodfitContainersUnprotected}
      - {eval_time: 30m, alertname: PodfitContainersUnprotected}
      - {eval_time: 30m, alertname: PodfitControllerDown}

  - name: what stays wrong in enforce mode, and then the controller itself is gone
    interval: 1m
    input_series:
      - {series: 'podfit_containers{mode="enforce",state="needs_restart"}', values: 0x20 1x20 stale}
      - {series: 'podfit_containers{mode="enforce",state="left_alone"}', values: 9x41 stale}
      - {series: 'podfit_containers{mode="audit",state="resizable"}', values: 9x41 stale}
    alert_rule_test:
      - {eval_time: 30m, alertname: PodfitContainersUnprotected}
      - eval_time: 40m
        alertname: PodfitContainersUnprotected
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some containers lack the memory limit that podfit would give them.
              description: Run `podfit fix` to see which, and `podfit fix --apply` to resize them.
      - {eval_time: 44m, alertname: PodfitControllerDown}
      - eval_time: 50m
        alertname: PodfitControllerDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: podfit's controller is down, or cannot read the cluster.
              description: Pods that the webhook misses are neither repaired nor counted. See the log of podfit-controller.
