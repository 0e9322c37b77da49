groups:
  - name: podfit
    rules:
      - alert: PodfitSlowAdmissions
        expr: >-
          histogram_quantile(0.99,
          sum by (le, name) (rate(podfit_webhook_admission_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} takes over 100 ms for one request in a hundred."
          description: Every new pod waits for podfit. Look for CPU throttling, or add replicas.

      - alert: PodfitFailingOpen
        expr: >-
          sum by (name)
          (rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.io"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The API server gets no answer from {{ $labels.name }}, and admits unchecked."
          description: Check that podfit is ready, and that the API server can reach its port 8443.

      - alert: PodfitCallsFailing
        expr: >-
          sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".+\\.podfit\\.io",
          error_type!="no_error"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The API server cannot use {{ $labels.name }}, and refuses pods."
          description: Bring podfit back, or delete its webhook configurations to let pods through.

      - alert: PodfitCertificateExpiring
        expr: >-
          min by (certificate) (podfit_certificate_expiration_timestamp_seconds) - time()
          < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "podfit's {{ $labels.certificate }} certificate expires within a week."
          description: It should have been renewed by now. podfit's log says what stops that.

      - alert: PodfitPolicyInvalid
        expr: min(podfit_policy_valid) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The ConfigMap podfit-policy is invalid.
          description: Running replicas keep the last good settings; new ones only audit. Run `podfit policy`.

      - alert: PodfitCacheStale
        expr: time() - min by (resource) (podfit_watch_last_confirmed_timestamp_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "podfit cannot confirm its copy of {{ $labels.resource }}."
          description: With stale nodes it only warns. podfit's log names the cause.
