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
    alert_rule_test:
      - {eval_time: 5m, alertname: PodfitSlowAdmissions}
      - eval_time: 15m
        alertname: PodfitSlowAdmissions
        exp_alerts:
          - exp_labels: {severity: warning, name: slow}
            exp_annotations:
              summary: slow takes over 100 ms for one request in a hundred.
              description: Every new pod waits for podfit. Look for CPU throttling, or add replicas.

  - interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="mutate.podfit.io"}', values: 0+1x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="validate.podfit.io"}', values: 7x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 10m
        alertname: PodfitFailingOpen
        exp_alerts:
          - exp_labels: {severity: warning, name: mutate.podfit.io}
            exp_annotations:
              summary: The API server gets no answer from mutate.podfit.io, and admits unchecked.
              description: Check that podfit is ready, and that the API server can reach its port 8443.

  - interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_rejection_count{name="mutate.podfit.io",error_type="calling_webhook_error"}'
        values: 0+1x30
      - series: 'apiserver_admission_webhook_rejection_count{name="validate.podfit.io",error_type="no_error"}'
        values: 0+1x30
    alert_rule_test:
      - eval_time: 5m
        alertname: PodfitCallsFailing
        exp_alerts:
          - exp_labels: {severity: critical, name: mutate.podfit.io}
            exp_annotations:
              summary: The API server cannot use mutate.podfit.io, and refuses pods.
              description: Bring podfit back, or delete its webhook configurations to let pods through.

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
              summary: The ConfigMap podfit-policy is invalid.
              description: Running replicas keep the last good settings; new ones only audit. Run `podfit policy`.

  - interval: 1m
    input_series:
      - {series: 'podfit_watch_last_confirmed_timestamp_seconds{resource="nodes"}', values: 0x30}
      - {series: 'podfit_watch_last_confirmed_timestamp_seconds{resource="namespaces"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: PodfitCacheStale}
      - eval_time: 12m
        alertname: PodfitCacheStale
        exp_alerts:
          - exp_labels: {severity: warning, resource: nodes}
            exp_annotations:
              summary: podfit cannot confirm its copy of nodes.
              description: With stale nodes it only warns. podfit's log names the cause.
