groups:
  - name: podfit
    rules:
      - alert: PodfitDown
        expr: absent(podfit_build_info)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus finds no replica of podfit.
          description: If none runs, new pods are neither sized nor checked.

      # A binding's time is mostly the API server's, and has a deadline of its own: see the next
      # alert. The policy check is rare, and no pod waits for it.
      - alert: PodfitSlowAdmissions
        expr: >-
          histogram_quantile(0.99, sum by (le, name) (rate(
          podfit_webhook_admission_duration_seconds_bucket{name!~"(bind|policy)\\.podfit\\.io"}[5m]
          ))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} takes over 100 ms for one request in a hundred."
          description: The API server waits for podfit. Look for CPU throttling, or add replicas.

      # The controller repairs a missed binding, and has alerts of its own for what stays wrong.
      # Without it, one failure is enough. `increase` cannot see a series that starts above 0, so
      # each of these alerts also looks for one that is new.
      - alert: PodfitBindingsFailing
        expr: >-
          sum(increase(podfit_bindings_total{outcome="failed"}[15m]) > 0
          or (podfit_bindings_total{outcome="failed"} > 0
          unless podfit_bindings_total{outcome="failed"} offset 15m))
          unless on () podfit_containers
        labels: {severity: warning}
        annotations:
          summary: Pods were bound without getting the memory limit for their own node.
          description: podfit's log names each pod and the cause. Run `podfit fix`.

      - alert: PodfitFailingOpen
        expr: >-
          sum by (name) (
          increase(apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.io"}[15m]) > 0
          or (apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.io"} > 0
          unless apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.io"} offset 15m))
          unless on (name) label_replace(count(podfit_containers), "name", "bind.podfit.io", "", "")
        labels: {severity: warning}
        annotations:
          summary: "The API server got no answer from {{ $labels.name }}, and went on without it."
          description: Check that podfit is ready, and that the API server can reach its pods on ports.https.

      - alert: PodfitCallsFailing
        expr: >-
          sum by (name) (
          increase(apiserver_admission_webhook_rejection_count{name=~".+\\.podfit\\.io", error_type!="no_error"}[15m]) > 0
          or (apiserver_admission_webhook_rejection_count{name=~".+\\.podfit\\.io", error_type!="no_error"} > 0
          unless apiserver_admission_webhook_rejection_count{name=~".+\\.podfit\\.io"} offset 15m))
        labels: {severity: critical}
        annotations:
          summary: "The API server cannot use {{ $labels.name }}, and refuses pods."
          description: Bring podfit back, or set webhooks.enabled=false in its chart to let pods through.

      - alert: PodfitCertificateExpiring
        expr: >-
          min by (certificate) (podfit_certificate_expiration_timestamp_seconds) - time()
          < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "podfit's {{ $labels.certificate }} certificate expires within a week."
          description: It should have been renewed by now. podfit's log says what stops that.

      - alert: PodfitCertificateErrors
        expr: sum(rate(podfit_certificate_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: podfit keeps failing to update its certificate or its webhook configurations.
          description: The API server may stop trusting podfit. podfit's log names the cause.

      - alert: PodfitPolicyInvalid
        expr: min(podfit_policy_valid) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The ConfigMap podfit-policy is invalid or missing.
          description: Running replicas keep the last good settings; new ones only audit. Run `podfit policy`.

      # podfit stops rejecting after 30 s without news of the nodes. The rest allows for clock skew.
      - alert: PodfitCacheStale
        expr: >-
          max by (resource) (timestamp(podfit_watch_last_confirmed_timestamp_seconds)
          - podfit_watch_last_confirmed_timestamp_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "podfit cannot confirm its copy of {{ $labels.resource }}."
          description: With stale nodes it only warns. podfit's log names the cause.

      - alert: PodfitHeadRoomUnmeasured
        expr: max(podfit_head_room_nodes{measured="false"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Some nodes have had no memory sample for 3 minutes, and offer no more head room.
          description: Pods that ask for head room may wait. Check metrics-server with `kubectl top nodes`.

      - alert: PodfitHeadRoomStuck
        expr: >-
          max(up{job="podfit-head-room"}) == 0 or min(podfit_head_room_paused) == 1
          or sum(rate(podfit_head_room_writes_total{result="error"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The nodes' offers of head room are not being kept up to date.
          description: Pods may start on full nodes, or wait beside free ones. See the controller's log.

  # The chart leaves this group out under controller.enabled=false.
  - name: podfit-controller
    rules:
      - alert: PodfitContainersUnprotected
        expr: >-
          sum(max by (state) (podfit_containers{mode="enforce", state=~"resizable|needs_restart"})) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some containers lack the memory limit that podfit would give them.
          description: Run `podfit fix` to see which, and `podfit fix --apply` to resize them.

      # The controller shows no counts while it cannot keep them current.
      - alert: PodfitControllerDown
        expr: absent(podfit_containers)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: podfit's controller is down, or cannot read the cluster.
          description: Pods that the webhook misses are neither repaired nor counted. See the log of podfit-controller.
